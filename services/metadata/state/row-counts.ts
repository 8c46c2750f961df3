// The row counts of recurring jobs, which are those of one virtual cluster with the same script.
import { createHash } from "node:crypto";
import type { RowCounts } from "#lib/plan/row-counts.ts";
import type { Job } from "./rows.ts";
import type { State } from "./state.ts";

const most = { scripts: 5000, counts: 200 };

function idOf({ vc, request: { language, script } }: Pick<Job, "vc" | "request">): string {
  return `${vc}/${createHash("sha1").update(`${language} ${script}`).digest("base64")}`;
}

export function rowCountsFor(state: State, job: Pick<Job, "vc" | "request">): RowCounts | undefined {
  return state.tables.rowCounts.get(idOf(job))?.counts;
}

/** A better plan may no longer count the part that it learned from, so older counts stay. */
export function learn(state: State, job: Job, latest: RowCounts): void {
  if (Object.keys(latest).length === 0) return;
  const [table, id] = [state.tables.rowCounts, idOf(job)];
  const older = Object.entries(table.get(id)?.counts ?? {}).filter(([name]) => !(name in latest));
  table.delete(id);
  table.set({ id, counts: Object.fromEntries([...older, ...Object.entries(latest)].slice(-most.counts)) });
  const [oldest] = table.values();
  if (oldest && table.size > most.scripts) table.delete(oldest.id);
}
