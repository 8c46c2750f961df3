// What Orrery keeps of a Parquet file's footer, shared by the compiler and the vertices of one process.
import { setImmediate } from "node:timers/promises";
import QuickLru from "quick-lru";
import { present } from "../../errors/assert.ts";
import { damagedFile } from "../../errors/codes/data.ts";
import { cancelled } from "../../errors/codes/evaluation.ts";
import type { OrreryError } from "../../errors/error.ts";
import { type DataType, isFloat, isNested, isNumeric } from "../../types/data-type.ts";
import { fromKernelType } from "../../types/from-kernel.ts";
import type { FileVersion } from "../../volume/volume.ts";
import { concurrentFetches, type FileIo, type Workspace, withFiles } from "../file-io.ts";
import { isAboutFiles, textList } from "../scan-sql.ts";
import { type ChunkMap, chunkMapOf } from "./chunks.ts";
import { decodeFooter, fetchFooter, type Metadata, type SchemaNode, trailerBytes } from "./metadata.ts";

export interface ParquetColumn extends SchemaNode {
  /** Unset where Orrery has no such type. */
  readonly type: DataType | undefined;
  /** The kernel's name for the type that it reads. */
  readonly kernelName: string;
  /** Its place among the file's leaf columns, unless it is nested. */
  readonly leaf: number | undefined;
  /** The leaf columns that hold it. */
  readonly leaves: readonly number[];
}

/** What the row groups state about a column. NaN where some do not. */
export interface StatedValues {
  readonly min: number;
  readonly max: number;
  readonly nulls: number;
  /** The most distinct values in one row group. */
  readonly distinct: number;
}

export interface Footer {
  /** Files with equal schemas share this object. */
  readonly columns: readonly ParquetColumn[];
  readonly rows: number;
  readonly rowGroups: readonly number[];
  /** One entry per column. */
  readonly stated: readonly StatedValues[];
  readonly chunks: ChunkMap;
  /** Where the footer begins. */
  readonly dataEnd: number;
  /** The description of a structured stream. */
  readonly own: string | undefined;
}

const footers = new QuickLru<string, Footer>({ maxSize: 20_000 });
const schemas = new QuickLru<string, readonly ParquetColumn[]>({ maxSize: 500 });

export const keyOf = (name: string, file: FileVersion): string => `${name}\0${file.size}\0${file.version}`;

export function readParquet(paths: readonly string[]): string {
  return `read_parquet(${textList(paths)}, hive_partitioning = false)`;
}

/** Renaming every column keeps a user's own `file_row_number` from hiding the kernel's. */
export function renamedParquet(paths: readonly string[], { columns }: Footer): string {
  return `${readParquet(paths)} AS stored(${columns.map((_, position) => `p${position}`).join(", ")})`;
}

/** The files' footers. Borrows a kernel only if some are new. */
export async function loadFooters(
  workspace: Workspace,
  files: readonly FileVersion[],
  signal?: AbortSignal,
): Promise<Footer[]> {
  const known = files.flatMap((file) => footers.get(keyOf(workspace.volume.describe(file.path), file)) ?? []);
  return known.length === files.length ? known : withFiles(workspace, files, { signal }, (io) => footersOf(files, io));
}

/** Fetches the footers of several files at once, and decodes them in order, so that the first fault is reported. */
export async function* metadataOf(
  files: readonly FileVersion[],
  io: FileIo,
): AsyncGenerator<{ file: FileVersion; metadata: Metadata; dataEnd: number }> {
  for (let first = 0; first < files.length; first += concurrentFetches) {
    const batch = files.slice(first, first + concurrentFetches);
    for (const [index, fetched] of (await Promise.allSettled(batch.map((file) => fetchFooter(file, io)))).entries()) {
      if (fetched.status === "rejected") throw fetched.reason;
      const file = present(batch[index]);
      const dataEnd = file.size - trailerBytes - fetched.value.length;
      yield { file, metadata: decodeFooter(fetched.value, io.nameOf(file)), dataEnd };
    }
    if (batch.length === concurrentFetches) await setImmediate();
    if (io.signal?.aborted) throw cancelled();
  }
}

export async function footersOf(files: readonly FileVersion[], io: FileIo): Promise<Footer[]> {
  const found = new Map(files.map((file) => [file.path, footers.get(keyOf(io.nameOf(file), file))]));
  const unknown = new Map(files.filter(({ path }) => !found.get(path)).map((file) => [file.path, file]));
  for await (const { file, metadata, dataEnd } of metadataOf([...unknown.values()], io)) {
    const columns = schemas.get(metadata.signature) ?? (await columnsOf(file, metadata, io));
    const footer = summarize(metadata, columns, dataEnd);
    footers.set(keyOf(io.nameOf(file), file), footer);
    found.set(file.path, footer);
  }
  return files.map(({ path }) => present(found.get(path)));
}

/** The kernel's complaint about a file, as the user's error. Trouble with the disk stays a system fault. */
export function unreadable(file: FileVersion, cause: OrreryError, io: FileIo): OrreryError {
  if (/Input\/output error|Too many open files|No such file/.test(cause.message)) return cause;
  const name = io.nameOf(file);
  const detail = cause.message.replace(/^the kernel failed: /, "").replaceAll(io.pathOf(file), () => name);
  return damagedFile(name, "Parquet", detail);
}

/** The types are the kernel's. The names are the file's, since the kernel renames those that differ only in case. */
async function columnsOf(file: FileVersion, metadata: Metadata, io: FileIo): Promise<readonly ParquetColumn[]> {
  const { types } = await io.kernel.query(`SELECT * FROM ${readParquet([io.pathOf(file)])} LIMIT 0`).catch((error) => {
    throw isAboutFiles(error) ? unreadable(file, error, io) : error;
  });
  const nodes = metadata.schema();
  let [position, leaves] = [1, 0];
  const nextNode = (): SchemaNode => {
    const node = nodes[position++];
    if (!node) throw damagedFile(io.nameOf(file), "Parquet", "its schema is damaged");
    if (node.children === 0) leaves++;
    return node;
  };
  const columns = types.map((held): ParquetColumn => {
    const [firstLeaf, node, type] = [leaves, nextNode(), fromKernelType(held)];
    for (let pending = node.children; pending > 0; ) pending += nextNode().children - 1;
    const leaf = type && !isNested(type) ? leaves - 1 : undefined;
    const own = Array.from({ length: leaves - firstLeaf }, (_, index) => firstLeaf + index);
    return { ...node, type, kernelName: held.alias ?? held.toString(), leaf, leaves: own };
  });
  schemas.set(metadata.signature, columns);
  return columns;
}

export const nothingStated: StatedValues = { min: Infinity, max: -Infinity, nulls: 0, distinct: 0 };

export function mergeStated(a: StatedValues, b: StatedValues): StatedValues {
  return {
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
    nulls: a.nulls + b.nulls,
    distinct: Math.max(a.distinct, b.distinct),
  };
}

function summarize(metadata: Metadata, columns: readonly ParquetColumn[], dataEnd: number): Footer {
  const stated = columns.map((column) => {
    const onLine = boundReader(column);
    let merged = nothingStated;
    for (const { chunks } of metadata.rowGroups) {
      const { min, max, nulls, distinct } = chunks[column.leaf ?? -1] ?? {};
      const own = { min: onLine(min), max: onLine(max), nulls: Number(nulls), distinct: Number(distinct) };
      merged = mergeStated(merged, own);
    }
    return merged;
  });
  const rowGroups = metadata.rowGroups.map(({ rows }) => rows);
  const rows = rowGroups.reduce((total, group) => total + group, 0);
  return { columns, rows, rowGroups, stated, chunks: chunkMapOf(metadata, dataEnd), dataEnd, own: metadata.own };
}

const secondsPerDay = 86_400;

/** Reads a column's bounds as numbers, or as days since 1970. They are only hints, so they may be rounded. */
function boundReader({ type, bigEndian, ticksPerSecond }: ParquetColumn): (bound: Uint8Array | undefined) => number {
  const moment = type?.kind.startsWith("timestamp");
  if (!type || !(isNumeric(type) || moment || type.kind === "date")) return () => NaN;
  const [float, signed] = [isFloat(type), !type.kind.startsWith("uint")];
  const unit = type.kind === "decimal" ? 10 ** type.scale : moment ? ticksPerSecond * secondsPerDay : 1;
  return (bound) => {
    if (!(bound instanceof Uint8Array) || (!bigEndian && bound.length !== 4 && bound.length !== 8)) return NaN;
    if (float) {
      const view = new DataView(bound.buffer, bound.byteOffset, bound.length);
      return bound.length === 4 ? view.getFloat32(0, true) : bound.length === 8 ? view.getFloat64(0, true) : NaN;
    }
    let value = 0;
    for (let index = 0; index < bound.length; index++) {
      const byte = bound[bigEndian ? index : bound.length - 1 - index] ?? 0;
      value = value * 256 + (index === 0 && signed && byte > 127 ? byte - 256 : byte);
    }
    return value / unit;
  };
}
