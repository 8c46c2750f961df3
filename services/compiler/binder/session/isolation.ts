// What REPEATABLE READ adds to a statement's plan.
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { atSnapshot, hasSnapshot } from "#lib/catalog/snapshots.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { Settings } from "#lib/session/settings.ts";
import type { ParsedStatement } from "#lib/session/statement.ts";
import { type Control, snapshotLevel, transactionOf } from "#lib/session/transaction.ts";

export function committedWithin(catalog: CatalogSnapshot, settings: Settings): CatalogSnapshot {
  const state = transactionOf(settings);
  return state ? atSnapshot(catalog, state.id) : catalog;
}

export function checkLevelChange(committed: CatalogSnapshot, settings: Settings, control: Control | undefined): void {
  const [state, level] = [
    transactionOf(settings),
    control && "modes" in control && control.modes.transaction_isolation,
  ];
  if (!state || !level || level === settings.transaction_isolation) return;
  if (state.savepoints.length > 0 || committed.pending.some(({ id }) => id === state.id))
    throw invalidQuery("the isolation level must be set before the transaction's first query or savepoint");
}

/** Whether the plan rests on something that has changed since the snapshot, so that no second try could commit. */
function isOutdated({ catalogChanges, outputs }: JobPlan, then: CatalogSnapshot, now: CatalogSnapshot): boolean {
  return [...catalogChanges, ...outputs.map(({ target }) => target)].some((change) => {
    if (!("tableId" in change && "name" in change)) return false;
    const [was, is] = [then.tables.get(change.name), now.tables.get(change.name)];
    const needsSameRows = ["removal", "claim", "expect"].includes(change.kind);
    const isSameTable = was?.id === is?.id && was?.revision === is?.revision;
    const lostPartition = (was?.partitions?.length ?? 0) > (is?.partitions?.length ?? 0);
    return !isSameTable || lostPartition || (needsSameRows && was?.version !== is?.version);
  });
}

/** As in PostgreSQL, the snapshot is taken by the first statement that can read a table. */
export function isolated(
  plan: JobPlan,
  { command, control }: Pick<ParsedStatement, "command" | "control">,
  committed: CatalogSnapshot,
  settings: Settings,
  now: Date,
): JobPlan {
  const state = transactionOf(settings);
  if (!state || control) return plan;
  const { id, began = now.getTime() } = state;
  if (hasSnapshot(committed, id))
    return plan.mayRepeat && isOutdated(plan, atSnapshot(committed, id), committed)
      ? { ...plan, mayRepeat: false }
      : plan;
  const awaits = settings.transaction_isolation === snapshotLevel && !/^(?:SET|RESET|SHOW)$/.test(command);
  return awaits ? { ...plan, awaitsSnapshot: { id, began } } : plan;
}
