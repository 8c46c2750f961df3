// When a keyed table is compacted, and which of its files.
import { quoteName } from "../../kernel/sql.ts";
import { defaultHome, localName } from "../names.ts";
import type { Table, TableFile } from "../table.ts";
import { logKeyOf } from "./key.ts";

const maxWrites = 32;
/** Rewriting fewer rows takes less than starting the job. */
const fewRows = 50_000;
/** Merging a long log costs a scan a tenth of what a checkpoint does. A short one must be a larger share to be worth a job. */
const manyDead = [
  { rows: fewRows, share: 0.02 },
  { rows: fewRows / 10, share: 0.05 },
];
/** An older file is taken along unless it is this much larger than all the newer ones, so a row is rewritten only as its file grows. */
const growth = 4;

const total = (files: readonly TableFile[]): number => files.reduce((sum, { rows }) => sum + rows, 0);

function hasManyDead({ files }: Table): boolean {
  const dead = total(files.filter(({ tombstones }) => tombstones));
  return manyDead.some(({ rows, share }) => dead >= rows && dead > share * (total(files) - dead));
}

export function hasManyWrites({ log }: Table): boolean {
  return (log?.writes ?? 0) >= maxWrites;
}

export function isCompactionDue(table: Table): boolean {
  return hasManyWrites(table) || (!!table.log?.writes && hasManyDead(table));
}

/** Always the newest ones. All of them give a checkpoint, which has no tombstones. */
export function filesToCompact(table: Table, isFull: boolean): TableFile[] {
  const { files } = table;
  if (!logKeyOf(table)) return [];
  let [first, taken] = [files.length, 0];
  for (const { rows } of files.toReversed()) {
    if (!isFull && first < files.length && rows > Math.max(fewRows, growth * taken)) break;
    [first, taken] = [first - 1, taken + rows];
  }
  return files.slice(hasManyDead(table) ? 0 : first);
}

export function compactingSql(table: Table): string {
  const { database, schema } = table.home ?? defaultHome;
  return `VACUUM ${[database, schema, localName(table)].map(quoteName).join(".")}`;
}
