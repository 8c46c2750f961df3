// SequenceFile: Hive's rows as the values, or any keys and values as two columns.
import { present } from "../../errors/assert.ts";
import { badOption } from "../../errors/codes/compile.ts";
import { shown } from "../../errors/codes/data.ts";
import type { DataType, Field } from "../../types/data-type.ts";
import type { ByteRange } from "../../volume/volume.ts";
import type { Appender, BlockFormat, Scanner } from "../blocks/block-format.ts";
import { type Cursor, Damage, Output } from "../blocks/bytes.ts";
import { type Batch, Column, carriedType } from "../blocks/column.ts";
import { type Encoder, rowsOf } from "../blocks/packed.ts";
import { cutAtMarkers, FileCursor, parseAt, type StoredFile } from "../blocks/stored-file.ts";
import { heldColumn, sourceAmong, withLeaves } from "../blocks/values.ts";
import { hadoopCompressorOf } from "../codecs/hadoop.ts";
import type { HiveFormat } from "../format.ts";
import { bareEncoder, fieldsReader, misfit } from "./binary-serde.ts";
import { describeRows, type Header, markersOf, ownRowsOf, readHeader, writeHeader } from "./header.ts";
import { binaryTypeOf, hiveSelect, hiveSource, numberedColumns, ownColumns } from "./rows.ts";
import { type Framing, RecordReader, RecordWriter } from "./sequence-records.ts";
import { delimiterAt, endOfPart, type TextLayout, textEncoder, textReader } from "./text-serde.ts";
import { bytesClass, textClass, writableFor, writableNamed } from "./writables.ts";

type Format = Extract<HiveFormat, { kind: "sequencefile" }>;
type Serde = NonNullable<Format["serde"]>;

interface Work extends ByteRange, Framing, TextLayout {
  readonly serde: Serde;
  readonly classes: readonly [string, string];
  /** All that a row has. */
  readonly fields: readonly { readonly name: string; readonly type: DataType }[];
  /** Those of them that are read, in the batch's order. */
  readonly positions: readonly number[];
}

/** Steps over the length that a Text or a BytesWritable begins with. */
function enterValue(value: Cursor, className: string): void {
  if ((className === textClass ? value.vlong() : value.int32()) !== value.left)
    throw new Damage("the length of a value is wrong");
}

/** What the first record suggests. Hive leaves its keys empty, or once gave them one byte. */
async function examine(
  file: StoredFile,
  header: Header,
  format: Format,
  fields: readonly Field[] | undefined,
): Promise<{ serde: Serde | undefined; width: number }> {
  const [keyClass, valueClass] = present(header.classes);
  if (valueClass !== textClass && valueClass !== bytesClass) return { serde: "pairs", width: 2 };
  if (format.usualSerde)
    return { serde: format.usualSerde === "pairs" ? "pairs" : valueClass === textClass ? "text" : "binary", width: 0 };
  if (header.dataStart === file.size) return { serde: undefined, width: 0 };
  return parseAt(file, header.dataStart, (input) => {
    const records = new RecordReader(input, header);
    if (!records.next()) return { serde: undefined, width: 0 };
    const { key, value } = records;
    const hasKey =
      key.left > (keyClass === bytesClass ? 4 : keyClass === textClass || /hive.*ByteWritable/.test(keyClass) ? 1 : 0);
    enterValue(value, valueClass);
    const width =
      valueClass === textClass
        ? value
            .take(value.left)
            .toString()
            .split(String.fromCharCode(delimiterAt(format, 0))).length
        : 1;
    if (fields ? fields.length === 2 && hasKey && width === 1 : hasKey || valueClass === bytesClass)
      return { serde: "pairs", width: 2 };
    return { serde: valueClass === textClass ? "text" : "binary", width };
  });
}

async function open(file: StoredFile, format: Format, fields: readonly Field[] | undefined): Promise<Scanner<Work>> {
  const header = await readHeader(file);
  if (header.isRcFile) throw new Damage("it is an RCFile");
  const [own, classes] = [ownRowsOf(header), present(header.classes)];
  const found = own || (format.serde && fields) ? undefined : await examine(file, header, format, fields);
  const known = own?.serde ?? format.serde ?? found?.serde;
  const serde = known ?? (fields ? "text" : "pairs");
  const { delimiters, nullText } = own ?? format;
  if (serde !== "pairs" && classes[1] !== textClass && classes[1] !== bytesClass)
    throw new Damage(`its values are of ${classes[1]}, and no rows of Hive's`);
  const pair = classes.map((name, position) => heldColumn(position === 0 ? "key" : "value", writableNamed(name).type));
  return {
    columns: own
      ? ownColumns(own)
      : serde === "pairs"
        ? pair
        : serde === "text" && found
          ? numberedColumns(found.width)
          : undefined,
    settled: { ...format, usualSerde: known, delimiters, nullText },
    locate: (field, position) =>
      serde === "pairs"
        ? sourceAmong(pair, pair[position], field, file.name)
        : hiveSource(field, position, serde, own, file.name),
    async plan(split, sources) {
      const { codec, compressesBlocks, sync } = header;
      const positions = sources.map(({ position }) => position);
      // Text is parsed as what it is declared to be, whatever it was.
      const all = (own?.fields ?? present(fields)).map((field, at) => (serde === "text" && fields?.[at]) || field);
      const common = { codec, compressesBlocks, sync, serde, classes, delimiters, nullText, fields: all, positions };
      return (await cutAtMarkers(file, split, markersOf(header))).map((run) => ({
        work: { ...common, ...run },
        bytes: run.end - run.start,
      }));
    },
  };
}

type RowReader = (key: Cursor, value: Cursor) => void;

function pairReader({ classes, positions }: Work, { columns }: Batch): RowReader {
  const readers = positions.map((position) => writableNamed(present(classes[position])).read);
  return (key, value) => {
    for (const [index, read] of readers.entries()) {
      const [input, column] = [positions[index] === 0 ? key : value, present(columns[index])];
      read(input, column);
      if (!input.isDone) throw misfit(column);
    }
  };
}

function textRowReader(work: Work, { columns }: Batch): RowReader {
  const delimiter = delimiterAt(work, 0);
  const parts = work.fields.map(({ type }, position) => ({
    read: textReader(type, work),
    column: columns[work.positions.indexOf(position)],
  }));
  return (_, value) => {
    enterValue(value, work.classes[1]);
    const { bytes, end } = value;
    let [start, count] = [value.at, 0];
    for (; count < parts.length && start <= end; count++) {
      const { read, column } = parts[count] as (typeof parts)[number];
      const stop = endOfPart(bytes, delimiter, start, end);
      if (column) read(value, column, start, stop);
      start = stop + 1;
    }
    // A row may end with a delimiter.
    if (count === parts.length && start >= end) return;
    const text = bytes.toString("utf8", value.at, end);
    const delimited = `${text.split(String.fromCharCode(delimiter)).length} field(s) between ${shown(String.fromCharCode(delimiter))}`;
    throw new Damage(`the row ${shown(text)} has ${delimited}, where ${parts.length} are expected`);
  };
}

/** Values have no lengths to step over them by, so those that are not wanted are read into columns of their own. */
function binaryRowReader({ fields, positions, classes }: Work, batch: Batch): RowReader {
  const types = fields.map(binaryTypeOf);
  const columns = fields.map(
    ({ name }, at) =>
      batch.columns[positions.indexOf(at)] ?? new Column(withLeaves(present(types[at]), carriedType), name),
  );
  const [unwanted, read] = [columns.filter((column) => !batch.columns.includes(column)), fieldsReader(types)];
  return (_, value) => {
    if (batch.rows === 0) for (const column of unwanted) column.clear();
    enterValue(value, classes[1]);
    read(value, columns, value.end);
    if (!value.isDone)
      throw new Damage("a row has more bytes than its columns: check the SerDe and the declared types");
  };
}

function textRowEncoder(format: Format, fields: readonly Field[]): Encoder {
  const [encoders, delimiter] = [
    fields.map(({ name, type }) => textEncoder(type, name, format, 0)),
    delimiterAt(format, 0),
  ];
  return (out, values, row) => {
    for (let position = 0; position < encoders.length; position++) {
      if (position > 0) out.byte(delimiter);
      (encoders[position] as Encoder)(out, values.child(position), row);
    }
  };
}

function appender(format: Format, fields: readonly Field[]): Appender {
  const { serde = format.usualSerde ?? "text", codec = "none" } = format;
  const framing = {
    codec,
    compressesBlocks: codec !== "none" && !format.compressesRecords,
    sync: present(format.sync),
  };
  if (serde === "pairs" && fields.length !== 2) throw badOption("a SequenceFile of keys and values has two columns");
  const [key, value] = serde === "pairs" ? fields.map(writableFor) : [];
  const row = {
    kind: "record",
    fields: fields.map((field) => ({ name: field.name, type: binaryTypeOf(field) })),
  } as const;
  const encodeRow = serde === "text" ? textRowEncoder(format, fields) : bareEncoder(row);
  const classes = [
    key?.className ?? bytesClass,
    value?.className ?? (serde === "text" ? textClass : bytesClass),
  ] as const;
  return {
    blockBytes: 2 ** 22,
    select: hiveSelect(fields, serde),
    header: () =>
      writeHeader({
        ...framing,
        classes,
        metadata: new Map(serde === "pairs" ? [] : [describeRows(format, serde, fields)]),
      }),
    async encode(chunks) {
      const [records, line] = [new RecordWriter(framing, await hadoopCompressorOf(codec)), new Output()];
      const { keys, values } = records;
      for (const rows of chunks.map(rowsOf)) {
        for (let row = 0; row < rows.count; row++) {
          if (key && value) {
            key.write(keys, rows.child(0), row);
            value.write(values, rows.child(1), row);
          } else {
            line.length = 0;
            encodeRow(line, rows, row);
            keys.int32(0);
            values[serde === "text" ? "vlong" : "int32"](line.length);
            values.copy(line.view, 0, line.length);
          }
          records.endRecord();
        }
      }
      return { bytes: records.finish() };
    },
  };
}

export const sequenceFile: BlockFormat<Format, Work> = {
  title: "SequenceFile",
  open,
  *decode({ work, path }, batch) {
    const readRow = { pairs: pairReader, text: textRowReader, binary: binaryRowReader }[work.serde](work, batch);
    for (const records = new RecordReader(new FileCursor(path, work.start, work.end), work); records.next(); ) {
      const bytes = records.key.left + records.value.left;
      readRow(records.key, records.value);
      if (batch.endRow(bytes)) yield;
    }
  },
  appender,
};
