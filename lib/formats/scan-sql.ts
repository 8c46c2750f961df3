// What the readers of all formats share: the parts of a scan's SQL, and the search for the split that fails.
import { present } from "../errors/assert.ts";
import { cancelled, outOfMemory } from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import { quoteText } from "../kernel/sql.ts";
import type { FileScan, ScanFile, Split } from "../plan/scan.ts";
import type { Field } from "../types/data-type.ts";
import { kernelType } from "../types/forms.ts";
import type { FileIo } from "./file-io.ts";

/** What `silent` kept from a job. */
export interface Omissions {
  readonly rowsSkipped: number;
  readonly valuesNulled: number;
  readonly notes: readonly string[];
}

/** One format's reader of one scan. */
export interface ScanReader {
  /** A SELECT of the splits' rows. It or this call fails on bad data, perhaps without saying where. */
  select(splits: readonly Split[]): Promise<string>;
  /** Of the splits that were selected last. */
  omissions?(): Promise<Omissions | undefined>;
  /** The first fault in a file that is known to have one. */
  explain(file: ScanFile): Promise<OrreryError | undefined>;
}

export function textList(texts: readonly string[]): string {
  return `[${texts.map(quoteText).join(", ")}]`;
}

/** The positions of the stored fields that a scan reads. */
export function neededFields(scan: FileScan): number[] {
  return [...new Set(scan.columns.map(({ field }) => field))]
    .filter((field) => field < scan.fields.length)
    .sort((a, b) => a - b);
}

/** The select list over a kernel scan of `files`. `stored` gives the value of a field that the files hold. */
export function selectList(
  scan: FileScan,
  files: readonly ScanFile[],
  stored: (field: Field, position: number) => string,
): string {
  const items = scan.columns.map(({ alias, field }) => {
    const held = scan.fields[field];
    return `${held ? stored(held, field) : virtualValue(scan, files, field - scan.fields.length)} AS ${alias}`;
  });
  return items.join(", ") || "1 AS present";
}

function virtualValue(scan: FileScan, files: readonly ScanFile[], position: number): string {
  const type = kernelType(present(scan.virtualFields[position]).type);
  const values = files.map(({ virtualValues: { [position]: value } }) =>
    value === null ? "NULL" : quoteText(present(value)),
  );
  const [first] = values;
  if (first === undefined) return `CAST(NULL AS ${type})`;
  if (values.every((value) => value === first)) return `CAST(${first} AS ${type})`;
  return `list_extract(CAST([${values.join(", ")}] AS ${type}[]), CAST(file_index AS BIGINT) + 1)`;
}

/** Past this many kernel scans, planning them costs more than the files' order is worth. */
const maxOrderedRuns = 64;

/** Groups the items that one kernel scan can read together. Only neighbours join, unless that leaves too many. */
export function runsOf<T>(items: readonly T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const keys = items.map(keyOf);
  const changes = keys.filter((key, index) => key !== keys[index - 1]).length;
  const runs = new Map<string | number, [T, ...T[]]>();
  let runStart = 0;
  items.forEach((item, index) => {
    if (keys[index] !== keys[runStart]) runStart = index;
    const key = changes > maxOrderedRuns ? present(keys[index]) : runStart;
    const run = runs.get(key);
    if (run) run.push(item);
    else runs.set(key, [item]);
  });
  return [...runs.values()];
}

export function unionOf(scan: FileScan, selects: readonly string[]): string {
  const nothing = (field: Field): string => `CAST(NULL AS ${kernelType(field.type)})`;
  return selects.join("\nUNION ALL ") || `SELECT ${selectList(scan, [], nothing)} WHERE false`;
}

export function isAboutFiles(error: unknown): error is OrreryError {
  return error instanceof OrreryError && error.code !== cancelled.code && error.code !== outOfMemory.code;
}

/** The error of some work on files, unless it says nothing about them. */
export async function faultOf(work: () => Promise<unknown>): Promise<OrreryError | undefined> {
  try {
    await work();
    return undefined;
  } catch (error) {
    if (isAboutFiles(error)) return error;
    throw error;
  }
}

/** Reads every value of the splits, and returns what went wrong. */
export function probe(reader: ScanReader, splits: readonly Split[], io: FileIo): Promise<OrreryError | undefined> {
  return faultOf(async () => io.kernel.query(`SELECT max(hash(*COLUMNS(*))) FROM (${await reader.select(splits)})`));
}

/** The first item that fails, of some that fail together. */
export async function firstFailing<T>(
  items: readonly T[],
  fails: (some: readonly T[]) => Promise<unknown>,
): Promise<T> {
  if (items.length <= 1) return present(items[0]);
  const head = items.slice(0, items.length >> 1);
  return firstFailing((await fails(head)) ? head : items.slice(head.length), fails);
}
