// Finding and deleting single records of a folder's history, while other processes add to it.
import { closeSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from "node:fs";
import { basename, join } from "node:path";
import { isAbsent } from "../errors/system.ts";
import { historyFolder, indexName, segmentsIn } from "./folder-layout.ts";

/** Another process may prune a segment at any time. */
function unlessGone<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

function segmentsOf(root: string): string[] {
  return segmentsIn(historyFolder(root)).map((name) => join(historyFolder(root), name));
}

/** One that is cut short stays text. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return { script: text };
  }
}

/** The ids of the jobs whose records pass the test, also those past their retention. */
export function findRecords(root: string, test: (record: unknown) => boolean): string[] {
  return segmentsOf(root).flatMap((segment) =>
    (unlessGone(() => readdirSync(segment)) ?? [])
      .filter((name) => name.endsWith(".json"))
      .filter((name) => unlessGone(() => test(parsed(readFileSync(join(segment, name), "utf8")))))
      .map((name) => basename(name, ".json")),
  );
}

/** Lines are blanked where they lie, since a new index would lose what others are appending. */
function blankLines(index: string, ids: ReadonlySet<string>): void {
  const descriptor = openSync(index, "r+");
  try {
    for (const { 0: line, index: start } of readFileSync(descriptor, "latin1").matchAll(/[^\n]+/g))
      if (ids.has(/"id":"([\w-]+)"/.exec(line)?.[1] ?? "")) writeSync(descriptor, " ".repeat(line.length), start);
  } finally {
    closeSync(descriptor);
  }
}

export function deleteRecords(root: string, ids: readonly string[]): void {
  const wanted = new Set(ids);
  for (const segment of wanted.size > 0 ? segmentsOf(root) : []) {
    // The record goes last, so that it is found again after a kill.
    unlessGone(() => blankLines(join(segment, indexName), wanted));
    for (const name of unlessGone(() => readdirSync(segment)) ?? [])
      if (wanted.has(basename(name, ".json"))) rmSync(join(segment, name), { force: true });
  }
}
