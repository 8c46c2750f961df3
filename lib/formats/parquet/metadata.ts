// A file's footer as parquet.thrift defines it. The kernel's own functions for this are several times slower.
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";
import { damagedFile } from "../../errors/codes/data.ts";
import type { ByteRange, FileVersion } from "../../volume/volume.ts";
import type { FileIo } from "../file-io.ts";
import { readBytes } from "../local-bytes.ts";

/** Thrift's fields go by number. */
interface FileMetaData {
  readonly field_2: readonly SchemaElement[];
  readonly field_4?: readonly RowGroup[];
  /** Keys and values that the writer added. */
  readonly field_5?: readonly { readonly field_1: Uint8Array; readonly field_2?: Uint8Array }[];
}

interface SchemaElement {
  /** The physical type. */
  readonly field_1?: number;
  /** The repetition. */
  readonly field_3?: number;
  /** The name. */
  readonly field_4: Uint8Array;
  /** The number of children. */
  readonly field_5?: number;
  /** The converted type. */
  readonly field_6?: number;
  /** The logical type; for a timestamp, its unit. */
  readonly field_10?: { readonly field_8?: { readonly field_2: object } };
}

interface RowGroup {
  /** Per leaf column, its metadata. */
  readonly field_1: readonly { readonly field_3?: ColumnMetaData }[];
  /** The number of rows. */
  readonly field_3: bigint;
}

/** In order: its length, the offsets of its first data page and of its dictionary, and its statistics. */
interface ColumnMetaData {
  readonly field_7?: bigint;
  readonly field_9?: bigint;
  readonly field_11?: bigint;
  readonly field_12?: Statistics;
}

/** In order: the old max and min, the counts of nulls and of distinct values, the max and min. */
interface Statistics {
  readonly field_1?: Uint8Array;
  readonly field_2?: Uint8Array;
  readonly field_3?: bigint;
  readonly field_4?: bigint;
  readonly field_5?: Uint8Array;
  readonly field_6?: Uint8Array;
}

export interface SchemaNode {
  readonly name: string;
  readonly children: number;
  readonly required: boolean;
  /** Whether its numbers are big-endian, as in byte arrays. */
  readonly bigEndian: boolean;
  /** If it is a timestamp. */
  readonly ticksPerSecond: number;
}

/** One leaf column of one row group. Its range is NaN where the footer does not say. */
export interface Chunk extends ByteRange {
  /** Unset for the old bounds, whose order is not always that of the values. */
  readonly ordered: boolean;
  readonly min: Uint8Array | undefined;
  readonly max: Uint8Array | undefined;
  readonly nulls: bigint | undefined;
  readonly distinct: bigint | undefined;
}

export interface Metadata {
  /** Equal for files whose columns the kernel reads alike. */
  readonly signature: string;
  /** The tree of columns, depth first from its root. */
  schema(): SchemaNode[];
  readonly rowGroups: readonly { readonly rows: number; readonly chunks: readonly Chunk[] }[];
  /** What Orrery wrote under `ownKey`. */
  readonly own: string | undefined;
}

export const ownKey = "orrery.structured";
export const magic = "PAR1";
export const trailerBytes = 8;
/** Most footers come with the first fetch. */
const usualFooterBytes = 2 ** 13;
const maxFooterBytes = 2 ** 28;
const [required, byteArray, timestampMillis] = [0, 6, 9];
const textDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Where the footer of a local file lies, of which only the trailer is read. `name` is for messages. */
export function locateFooter(path: string, size: number, name: string): ByteRange {
  if (size === 0) throw damagedFile(name, "Parquet", "it is empty");
  const trailer = readBytes(path, Math.max(size - trailerBytes, 0), size);
  const ending = trailer.toString("latin1", 4);
  if (ending === "PARE") throw damagedFile(name, "Parquet", "it is encrypted");
  if (ending !== magic) {
    throw damagedFile(name, "Parquet", "it has no Parquet footer").hinting("is it cut short, or in another format?");
  }
  const [length, end] = [trailer.readUInt32LE(), size - trailerBytes];
  if (length > Math.min(end, maxFooterBytes)) throw damagedFile(name, "Parquet", "its footer has an impossible length");
  return { start: end - length, end };
}

/** The footer of a file that this process has just written. */
export function writtenFooter(path: string, size: number): Buffer {
  const { start, end } = locateFooter(path, size, path);
  return readBytes(path, start, end);
}

export async function fetchFooter(file: FileVersion, io: FileIo): Promise<Buffer> {
  const [path, tail] = [io.pathOf(file), Math.max(file.size - usualFooterBytes, 0)];
  if (file.size > 0) await io.fetch(file, [{ start: tail, end: file.size }]);
  const { start, end } = locateFooter(path, file.size, io.nameOf(file));
  if (start < tail) await io.fetch(file, [{ start, end: tail }]);
  return readBytes(path, start, end);
}

export function decodeFooter(bytes: Buffer, name: string): Metadata {
  try {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const decoded: object = deserializeTCompactProtocol({ view, offset: 0 });
    return interpret(decoded as FileMetaData);
  } catch {
    throw damagedFile(name, "Parquet", "its footer is damaged");
  }
}

function interpret({ field_2: elements, field_4: groups = [], field_5: pairs = [] }: FileMetaData): Metadata {
  const names = elements.map((element) => textDecoder.decode(element.field_4));
  const keys = pairs.map((pair) => textDecoder.decode(pair.field_1));
  const rowGroups = groups.map(({ field_1: chunks, field_3: rows }) => {
    if (!Number.isSafeInteger(Number(rows)) || rows < 0) throw new RangeError("no count of rows");
    return { rows: Number(rows), chunks: chunks.map((chunk) => chunkOf(chunk.field_3 ?? {})) };
  });
  const shapes = elements.map((element) => ({ ...element, field_4: undefined }));
  return {
    // GeoParquet changes a column's type from outside the schema.
    signature: JSON.stringify([names, shapes, keys.includes("geo")], (_, value) =>
      typeof value === "bigint" ? String(value) : value,
    ),
    schema: () => elements.map((element, index) => schemaNode(element, names[index] ?? "")),
    rowGroups,
    own: keys.includes(ownKey) ? textDecoder.decode(pairs[keys.indexOf(ownKey)]?.field_2) : undefined,
  };
}

function chunkOf({
  field_7: length,
  field_9: data,
  field_11: dictionary,
  field_12: stated = {},
}: ColumnMetaData): Chunk {
  // Some writers give the offset 0 for a dictionary that is not there.
  const start = Math.min(Number(data), Number(dictionary) >= magic.length ? Number(dictionary) : Infinity);
  return {
    start,
    end: start + Number(length),
    ordered: stated.field_5 !== undefined && stated.field_6 !== undefined,
    min: stated.field_6 ?? stated.field_2,
    max: stated.field_5 ?? stated.field_1,
    nulls: stated.field_3,
    distinct: stated.field_4,
  };
}

function schemaNode(element: SchemaElement, name: string): SchemaNode {
  const unit = element.field_10?.field_8?.field_2 ?? (element.field_6 === timestampMillis ? { field_1: {} } : {});
  return {
    name,
    children: element.field_5 ?? 0,
    required: element.field_3 === required,
    bigEndian: (element.field_1 ?? 0) >= byteArray,
    ticksPerSecond: "field_1" in unit ? 1e3 : "field_3" in unit ? 1e9 : 1e6,
  };
}
