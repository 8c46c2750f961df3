// Snapshots for REPEATABLE READ. One who may only read takes and ends them too, but must disturb no one else's transaction.
import { takingSnapshot } from "#lib/catalog/change.ts";
import { holdsChanges, type Pending } from "#lib/catalog/pending.ts";
import type { JobCommit } from "#lib/cluster/job.ts";
import { forbidden } from "#lib/errors/codes/cluster.ts";
import { changeCatalog } from "./commit.ts";
import type { Job } from "./rows.ts";
import type { State } from "./state.ts";

function pendingOf(state: State, { vc }: Job, id: string): Pending | undefined {
  return state.tables.catalogs.get(vc)?.pending?.find((each) => each.id === id);
}

export function takeSnapshot(state: State, job: Job, wish: Parameters<typeof takingSnapshot>[0]): void {
  const [reader, known] = [job.mayWrite ? undefined : job.submitter, pendingOf(state, job, wish.id)];
  // The transactions of a script are named after its job, so their names can be guessed.
  const isAnothers = known ? known.undo?.reader !== reader : wish.id.includes("/") && !wish.id.startsWith(`${job.id}/`);
  if (reader !== undefined && isAnothers) throw forbidden("act in another's transaction");
  changeCatalog(state, job.vc, { catalogChanges: [takingSnapshot(wish, reader)], tableWrites: [] });
}

/** Whether these changes only end the job's own transaction, which has done nothing but read. */
export function onlyEndsReading(state: State, job: Job, [control, ...rest]: JobCommit["catalogChanges"]): boolean {
  if (control?.kind !== "transaction" || rest.length > 0 || !["commit", "rollback"].includes(control.does))
    return false;
  const own = pendingOf(state, job, control.id);
  const isOwn = job.mayWrite || own?.undo?.reader === job.submitter;
  return own !== undefined && isOwn && !holdsChanges(own);
}

/** A reader's ROLLBACK of a transaction that has expired. Its mark must stay, since it could be a writer's, whose COMMIT is to fail. */
export function isIdleRollback(state: State, job: Job, [control, ...rest]: JobCommit["catalogChanges"]): boolean {
  if (job.mayWrite || control?.kind !== "transaction" || control.does !== "rollback" || rest.length > 0) return false;
  return pendingOf(state, job, control.id)?.steps.length === 0;
}
