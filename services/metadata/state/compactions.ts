// Submits an ordinary job for each keyed table whose log has grown long.
import { compactingSql, hasManyWrites, isCompactionDue } from "#lib/catalog/keyed/compaction.ts";
import type { Table } from "#lib/catalog/table.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import { command } from "./context.ts";
import { submit } from "./jobs.ts";
import type { Job } from "./rows.ts";
import type { State } from "./state.ts";

/** What makes one fail, such as a full quota, will not soon be gone. */
const restAfterFailureMs = 300_000;

/** Under a stream of large writes, checkpoints would else run back to back. So they take a tenth of the time. */
const restFactor = 9;

const compactor = "compaction";

function lastJobOf({ tables }: State, vc: string, table: Table): Job | undefined {
  return tables.jobs.get(tables.compactions.get(`${vc}/${table.id}`)?.job ?? "");
}

function isWanted(state: State, vc: string, table: Table, now: number): boolean {
  if (!isCompactionDue(table) || state.tables.vcs.get(vc)?.closed) return false;
  const last = lastJobOf(state, vc, table);
  if (!last) return true;
  const { state: phase, ended = now, started = ended } = last;
  if (phase !== "Succeeded") return hasEnded(phase) && ended + restAfterFailureMs <= now;
  return hasManyWrites(table) || ended + restFactor * (ended - started) <= now;
}

export function dueCompactions(state: State, now: number): { vc: string; name: string }[] {
  return [...state.tables.catalogs.values()].flatMap(({ id: vc, tables }) =>
    tables.filter((table) => isWanted(state, vc, table, now)).map(({ name }) => ({ vc, name })),
  );
}

export const compactionCommands = {
  startCompaction: command("upkeep", ({ vc, name, id }: { vc: string; name: string; id: string }, context) => {
    const { state } = context;
    const table = state.tables.catalogs.get(vc)?.tables.find((each) => each.name === name);
    const last = table && lastJobOf(state, vc, table);
    // Whether it is due is not asked again: a later version must play this record alike, whatever its thresholds.
    if (!table || state.tables.vcs.get(vc)?.closed || (last && !hasEnded(last.state))) return {};
    for (const { id: key, job } of [...state.tables.compactions.values()])
      if (!state.tables.jobs.get(job)) state.tables.compactions.delete(key);
    const request = { id, name: `compaction of ${name}`, language: "sql", script: compactingSql(table) } as const;
    submit(request, { ...context, caller: { role: "writer", vc, id: compactor } });
    state.tables.compactions.set({ id: `${vc}/${table.id}`, job: id });
    return {};
  }),
};
