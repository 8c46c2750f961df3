import * as z from "zod/mini";
import { present } from "../errors/assert.ts";
import { readFormatSchema } from "../formats/format.ts";
import { quoteText } from "../kernel/sql.ts";
import { fieldSchema } from "../types/data-type.ts";
import { keyClass } from "../types/partition-keys.ts";
import { fileVersionSchema } from "../volume/volume.ts";

/** A run of a Parquet file's row groups: its rows `from` up to `to`, which lie in the bytes `start` up to `end`. */
const sectionSchema = z.object({
  from: z.int(),
  to: z.int(),
  start: z.int(),
  end: z.int(),
  partition: z.optional(z.int()),
  /** Set where its rows straddle several of the scan's `keyRanges`. */
  lastPartition: z.optional(z.int()),
});
export type Section = z.infer<typeof sectionSchema>;

export const scanFileSchema = z.extend(fileVersionSchema, {
  /** One value per virtual field, as text that the kernel casts exactly. */
  virtualValues: z.array(z.nullable(z.string())),
  /** Set where only these are read, or where the rows are partitioned. In the order of the file. */
  sections: z.optional(z.array(sectionSchema)),
  /** Set for a file that grows. Its rows from here up to `size` are read, and more bytes may lie behind those. */
  start: z.optional(z.int()),
});
export type ScanFile = z.infer<typeof scanFileSchema>;

export const fileScanSchema = z.object({
  format: readFormatSchema,
  /** Every column that the files hold, in their order. */
  fields: z.array(fieldSchema),
  /** Columns whose values come from each file's path. */
  virtualFields: z.array(fieldSchema),
  files: z.array(scanFileSchema),
  /** What the stage reads, and its name in the generated code. `field` indexes `fields` followed by `virtualFields`. */
  columns: z.array(z.object({ alias: z.string(), field: z.int() })),
  /** The one of `fields` that a managed table's files do not hold: each row's position in its file, from 0. */
  position: z.optional(z.int()),
  /** Set where vertices get whole stored partitions: see `vertexOf`. */
  dealt: z.optional(z.int()),
  /** Set where those partitions were found in sorted files: each but the first begins at one of `lowest`, a literal. */
  keyRanges: z.optional(z.object({ field: z.int(), lowest: z.array(z.string()) })),
  /** Set for a sample: only this many short stretches are read, evenly spaced. */
  windows: z.optional(z.int()),
  /** Every vertex reads all of it. */
  whole: z.optional(z.boolean()),
  /** Set where the files are a table's. */
  table: z.optional(z.string()),
  /** Set where a filter names columns that come from the files' paths, but in a way that can rule out no file. */
  unpruned: z.optional(
    z.object({ source: z.string(), columns: z.array(z.string()), cause: z.enum(["mixed", "volatile"]) }),
  ),
});
export type FileScan = z.infer<typeof fileScanSchema>;

/** A range of a file's bytes. Its format gives each row to exactly one of the ranges that tile the file. */
export interface Split {
  readonly file: ScanFile;
  readonly start: number;
  readonly end: number;
  /** The usual distance between cuts, alike for all splits of a scan. A format may move a cut by a fraction of it. */
  readonly stride?: number;
  /** Set where the ranges tile only this part of the file. */
  readonly section?: Section;
}

export function wholeFile(file: ScanFile): Split {
  return { file, start: file.start ?? 0, end: file.size };
}

/**
 * The vertex that gets a stored partition. Partitions fall into `dealt` classes by their remainder, which lets tables
 * with different numbers of buckets meet, and each vertex gets a run of the classes.
 */
export function vertexOf(partition: number, dealt: number, vertices: number): number {
  return Math.floor(((partition % dealt) * vertices) / dealt);
}

export function vertexSql(partition: string, dealt: number, vertices: number): string {
  return `CAST(CAST(${partition} AS BIGINT) % ${dealt} * ${vertices} // ${dealt} AS INTEGER)`;
}

/** How many of the file's bytes a scan covers. */
export function scannedBytes({ size, sections, start: first = 0 }: ScanFile): number {
  return sections?.reduce((bytes, { start, end }) => bytes + end - start, 0) ?? size - first;
}

/** Joins the neighbours among sections, whatever their partitions. */
export function joinSections(sections: readonly Section[]): Section[] {
  const joined: Section[] = [];
  for (const { from, to, start, end } of sections) {
    const last = joined.at(-1);
    if (last?.to !== from) joined.push({ from, to, start, end });
    else Object.assign(last, { to, start: Math.min(start, last.start), end: Math.max(end, last.end) });
  }
  return joined;
}

function wholeSections(file: ScanFile, sections: readonly Section[]): Split[] {
  return joinSections(sections).map((section) => ({ file, start: section.start, end: section.end, section }));
}

const windowBytes = 2 ** 15;

/** What one of a stage's vertices reads. */
export function shareOf({ format, files, dealt, whole, windows }: FileScan, vertex: number, vertices: number): Split[] {
  if (windows) {
    const firsts = Array.from({ length: windows }, (_, at) => splitsOf(files, at, windows).slice(0, 1)).flat();
    return firsts.map((split) => ({ ...split, end: Math.min(split.end, split.start + windowBytes) }));
  }
  if (whole) return splitsOf(files, 0, 1);
  if (format.kind === "postgres")
    return splitsOf(files, vertex, vertices).flatMap(({ file, start }) => (start === 0 ? wholeFile(file) : []));
  if (dealt === undefined) return splitsOf(files, vertex, vertices);
  const isOwn = (section: Section): boolean => {
    const [first, last] = readersOf(section, dealt, vertices);
    return first <= vertex && vertex <= last;
  };
  return files.flatMap((file) => wholeSections(file, present(file.sections).filter(isOwn)));
}

/** The first and the last vertex that read a section. */
export function readersOf(
  { partition, lastPartition = partition }: Section,
  dealt: number,
  vertices: number,
): [number, number] {
  return [vertexOf(present(partition), dealt, vertices), vertexOf(present(lastPartition), dealt, vertices)];
}

/** The condition that keeps, of the sections that a vertex shares with its neighbours, only its own rows. */
export function keyRangeSql(scan: FileScan, vertex: number, vertices: number): string | undefined {
  const { keyRanges, dealt, whole, columns, fields } = scan;
  if (!keyRanges || dealt === undefined || whole) return undefined;
  const { alias } = present(columns.find(({ field }) => field === keyRanges.field));
  // The bound may be another table's, and too large for this key's own type.
  const type = keyClass(present(fields[keyRanges.field]).type);
  const [first, end] = [vertex, vertex + 1].map((each) => Math.ceil((each * dealt) / vertices)) as [number, number];
  if (first === end) return "false";
  const bound = (symbol: string, range: number): string[] => {
    const lowest = keyRanges.lowest[range - 1];
    return lowest === undefined ? [] : [`${alias} ${symbol} CAST(${quoteText(lowest)} AS ${type})`];
  };
  return [...bound(">=", first), ...bound("<", end)].join(" AND ") || undefined;
}

/** The share of one of `vertices` vertices: the files, or their sections, end to end, cut into equal runs of bytes. */
export function splitsOf(files: readonly ScanFile[], vertex: number, vertices: number): Split[] {
  const wholes = files.flatMap((file) => (file.sections ? wholeSections(file, file.sections) : [wholeFile(file)]));
  const total = wholes.reduce((bytes, { start, end }) => bytes + end - start, 0);
  const cut = (index: number): number => Number((BigInt(total) * BigInt(index)) / BigInt(vertices));
  const [from, to] = [cut(vertex), cut(vertex + 1)];
  const stride = total / vertices;
  const splits: Split[] = [];
  let offset = 0;
  for (const whole of wholes) {
    const start = whole.start + Math.max(from - offset, 0);
    const end = Math.min(whole.start + to - offset, whole.end);
    // An empty file goes to the first vertex, since its format may have to refuse it.
    if (start < end) splits.push({ ...whole, start, end, stride });
    else if (whole.file.size === 0 && vertex === 0) splits.push(whole);
    offset += whole.end - whole.start;
  }
  return splits;
}
