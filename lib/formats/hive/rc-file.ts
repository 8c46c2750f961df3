import { isUtf8 } from "node:buffer";
import { present } from "../../errors/assert.ts";
import { type DataType, type Field, isNested } from "../../types/data-type.ts";
import type { ByteRange } from "../../volume/volume.ts";
import type { Appender, BlockFormat, Scanner } from "../blocks/block-format.ts";
import { Damage } from "../blocks/bytes.ts";
import { Column, carriedType } from "../blocks/column.ts";
import { rowsOf } from "../blocks/packed.ts";
import { blockAt, FileCursor, parseAt, type StoredFile } from "../blocks/stored-file.ts";
import { withLeaves } from "../blocks/values.ts";
import { hadoopCompressorOf } from "../codecs/hadoop.ts";
import type { HiveFormat } from "../format.ts";
import { binaryCellEncoder, binaryCellReader } from "./binary-serde.ts";
import { describeRows, type Header, markersOf, ownRowsOf, readHeader, writeHeader } from "./header.ts";
import { type Cells, CellWriter, fetchGroups, type GroupFraming, readGroup, writeGroup } from "./row-groups.ts";
import { binaryTypeOf, hiveSelect, hiveSource, numberedColumns, ownColumns } from "./rows.ts";
import { type CellReader, type TextLayout, textEncoder, textReader } from "./text-serde.ts";

type Format = Extract<HiveFormat, { kind: "rcfile" }>;
type Serde = "text" | "binary";

interface Work extends ByteRange, GroupFraming, TextLayout {
  /** Unset where only strings have been seen, which both spell alike unless they are empty or null. */
  readonly serde: Serde | undefined;
  readonly wanted: readonly { readonly position: number; readonly type: DataType }[];
}

const widthKey = "hive.io.rcfile.column.number";
const tajoSerdeKey = "rcfile.serde";
const maxColumns = 100_000;
const sampledRows = 2000;

const undecided = (): Damage => new Damage("its values could be text or binary: set 'rcfile.serde' to one of those");

/** Which SerDes could have written the first cells of a column. */
function possibleSerdes(
  cells: Cells,
  rows: number,
  field: Field | undefined,
  nullText: string,
): Record<Serde, boolean> {
  const type = field ? binaryTypeOf(field) : ({ kind: "text" } as const);
  const [column, read] = [new Column(withLeaves(type, carriedType), ""), binaryCellReader(type)];
  const possible = { text: true, binary: true };
  for (let row = 0; row < rows; row++) {
    cells.next();
    const cell = cells.input.bytes.subarray(cells.start, cells.end);
    const text = cell.toString("latin1");
    const isFree = type.kind === "text" || type.kind === "bytes" || isNested(type);
    if (text === nullText && text !== "") possible.binary = false;
    else if (isFree ? !isUtf8(cell) || (type !== field?.type && cell.includes(0)) : !/^[\w .:+-]*$/.test(text))
      possible.text = false;
    try {
      if (possible.binary) read(cells.input, column, cells.start, cells.end);
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      possible.binary = false;
    }
  }
  return possible;
}

/** Hive does not record the SerDe, so the first row group has to show it. */
async function examine(
  file: StoredFile,
  header: Header,
  framing: GroupFraming,
  format: Format,
  fields: readonly Field[] | undefined,
): Promise<Serde | undefined> {
  if (header.dataStart === file.size) return undefined;
  const positions = Array.from(
    { length: Math.min(framing.width, fields?.length ?? Infinity) },
    (_, position) => position,
  );
  const group = await parseAt(
    file,
    header.dataStart,
    (input) => readGroup(input, framing, positions) ?? readGroup(input, framing, positions),
  );
  const rows = Math.min(group?.rows ?? 0, sampledRows);
  const possible =
    group?.columns.map((cells, position) => possibleSerdes(cells, rows, fields?.[position], format.nullText)) ?? [];
  const [mayBeText, mayBeBinary] = [possible.every(({ text }) => text), possible.every(({ binary }) => binary)];
  if (!mayBeText)
    return mayBeBinary || !fields || possible.some(({ text, binary }) => binary && !text) ? "binary" : "text";
  if (mayBeBinary && format.usualSerde) return format.usualSerde as Serde;
  // The older header is from before the binary SerDe was in use.
  if (!mayBeBinary || header.classes) return "text";
  if (rows > 0 && fields?.some(({ type }) => type.kind !== "text")) throw undecided();
  return undefined;
}

async function open(file: StoredFile, format: Format, fields: readonly Field[] | undefined): Promise<Scanner<Work>> {
  const header = await readHeader(file);
  if (!header.isRcFile) throw new Damage("it is a SequenceFile");
  const [own, width, tajos] = [
    ownRowsOf(header),
    Number(header.metadata.get(widthKey)),
    header.metadata.get(tajoSerdeKey),
  ];
  if (!(Number.isInteger(width) && width > 0 && width <= maxColumns))
    throw new Damage("it does not say how many columns it has");
  const framing = { codec: header.codec, sync: header.sync, width };
  const stated =
    own?.serde ?? (format.serde as Serde | undefined) ?? (tajos && (/Text/.test(tajos) ? "text" : "binary"));
  const serde = stated || (await examine(file, header, framing, format, fields));
  const { delimiters, nullText } = own ?? format;
  return {
    columns: own ? ownColumns(own) : serde === "binary" ? undefined : numberedColumns(width),
    settled: { ...format, usualSerde: serde, delimiters, nullText },
    locate: (field, position) =>
      position < width ? hiveSource(field, position, serde ?? "text", own, file.name) : undefined,
    async plan(split, sources) {
      const wanted = sources.map(({ position, type, spelled }) => ({
        position,
        type: spelled ? present(fields?.[position]).type : type,
      }));
      const common = { ...framing, serde, delimiters, nullText, wanted };
      const start = await blockAt(file, split.start, markersOf(header));
      if (start >= split.end) return [];
      const runs = await fetchGroups(
        file,
        start,
        split.end,
        framing,
        sources.map(({ position }) => position),
      );
      return runs.map((run) => ({
        work: { ...common, ...run },
        bytes: run.end - run.start,
      }));
    },
  };
}

function cellReader(type: DataType, work: Work): CellReader {
  if (work.serde === "binary") return binaryCellReader(type);
  const read = textReader(type, work);
  if (work.serde) return read;
  return (input, column, start, end) => {
    if (start === end) throw undecided();
    read(input, column, start, end);
  };
}

function appender(format: Format, fields: readonly Field[]): Appender {
  const [{ codec = "none" }, serde, sync] = [
    format,
    (format.serde ?? format.usualSerde ?? "binary") as Serde,
    present(format.sync),
  ];
  const encoders = fields.map((field) =>
    serde === "text"
      ? textEncoder(field.type, field.name, format, 1)
      : binaryCellEncoder(binaryTypeOf(field), field.name),
  );
  const metadata = new Map([[widthKey, String(fields.length)], describeRows(format, serde, fields)]);
  return {
    blockBytes: 2 ** 23,
    select: hiveSelect(fields, serde),
    header: () => writeHeader({ classes: undefined, codec, compressesBlocks: false, metadata, sync }),
    async encode(chunks) {
      const parts = chunks.map(rowsOf);
      const columns = encoders.map((encode, position) => {
        const writer = new CellWriter();
        for (const values of parts.map((rows) => rows.child(position))) {
          for (let row = 0; row < values.count; row++) {
            encode(writer.cells, values, row);
            writer.endCell();
          }
        }
        return writer;
      });
      const rows = parts.reduce((total, { count }) => total + count, 0);
      return { bytes: writeGroup(rows, columns, sync, await hadoopCompressorOf(codec)) };
    },
  };
}

export const rcFile: BlockFormat<Format, Work> = {
  title: "RCFile",
  open,
  *decode({ work, path }, batch) {
    const [readers, positions] = [
      work.wanted.map(({ type }) => cellReader(type, work)),
      work.wanted.map(({ position }) => position),
    ];
    const readRow = (columns: readonly Cells[]): number => {
      let bytes = 0;
      for (let index = 0; index < columns.length; index++) {
        const cells = columns[index] as Cells;
        cells.next();
        (readers[index] as CellReader)(cells.input, batch.columns[index] as Column, cells.start, cells.end);
        bytes += cells.end - cells.start;
      }
      return bytes;
    };
    for (const file = new FileCursor(path, work.start, work.end); !file.isDone; ) {
      const { rows = 0, columns = [] } = readGroup(file, work, positions) ?? {};
      for (let row = 0; row < rows; row++) if (batch.endRow(readRow(columns))) yield;
      if (!columns.every(({ isDone }) => isDone)) throw new Damage("the lengths of a column's cells are wrong");
    }
  },
  appender,
};
