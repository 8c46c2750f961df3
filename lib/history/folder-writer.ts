import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dayOf, historyFolder, indexName, retentionMs, segmentsIn } from "./folder-layout.ts";
import type { StoredRecord } from "./record.ts";
import { type IndexLine, indexLineOf, joinTouched, touchedBy } from "./search.ts";

const segment = { indexBytes: 2 ** 19, largeRecordBytes: 2 ** 20 };
/** The oldest segments go once the history has more than either. */
const most = { records: 20_000, bytes: 2 ** 29 };

export function indexLineOfRecord({ job, script, statements }: StoredRecord): IndexLine {
  const touched = statements.map(({ plan }) => touchedBy(plan, job.state === "Succeeded"));
  return indexLineOf(job, script.script, joinTouched(...touched));
}

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

function prune(folder: string, now: number): void {
  const [oldestDay, kept] = [dayOf(now - retentionMs()), { records: 0, bytes: 0 }];
  for (const name of segmentsIn(folder).reverse()) {
    const path = join(folder, name);
    if (name < oldestDay || kept.records >= most.records || kept.bytes >= most.bytes) {
      rmSync(path, { recursive: true, force: true });
      continue;
    }
    const files = readdirSync(path);
    kept.records += files.length;
    // A sample of a long row keeps this quick. Large records begin segments, so they are seldom missed.
    const sample = files.filter((_, at) => at % Math.ceil(files.length / 16) === 0);
    kept.bytes +=
      (sample.reduce((bytes, file) => bytes + sizeOf(join(path, file)), 0) * files.length) / (sample.length || 1);
  }
}

/** Takes no lock and syncs nothing: a record counts once its line is in the index, and a torn line is skipped. */
export function writeRecord(root: string, record: StoredRecord): void {
  const [folder, now, text] = [historyFolder(root), Date.now(), JSON.stringify(record)];
  const last = segmentsIn(folder).findLast((name) => name.startsWith(dayOf(now)));
  const hasRoom =
    last && text.length < segment.largeRecordBytes && sizeOf(join(folder, last, indexName)) < segment.indexBytes;
  const number = last ? Math.min(9999, Number(last.slice(-4)) + Number(!hasRoom)) : 0;
  const path = join(folder, `${dayOf(now)}.${String(number).padStart(4, "0")}`);
  if (!hasRoom) mkdirSync(path, { recursive: true });
  writeFileSync(join(path, `${record.job.id}.json`), text);
  appendFileSync(
    join(path, indexName),
    `\n${JSON.stringify({ version: record.version, ...indexLineOfRecord(record) })}`,
  );
  if (!hasRoom) prune(folder, now);
}
