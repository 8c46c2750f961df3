// A folder's history is a row of segments. Each has a file for every record, and an index to which all processes append.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isAbsent } from "../errors/system.ts";
import { storeFolderName } from "../volume/path.ts";

const usualDays = 30;

export const indexName = "index.jsonl";

export const historyFolder = (root: string): string => join(root, storeFolderName, "history");

/** 0 means that nothing is recorded. */
export function retentionMs(): number {
  const days = Number(process.env.ORRERY_HISTORY_DAYS || usualDays);
  return 86_400_000 * (days >= 0 ? days : usualDays);
}

export const dayOf = (time: number): string => new Date(Math.max(0, time)).toISOString().slice(0, 10);

/** Oldest first. A name is a day in UTC and a number, as in `2027-01-04.0000`. */
export function segmentsIn(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => /^\d{4}-\d\d-\d\d\.\d{4}$/.test(name))
      .sort();
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}
