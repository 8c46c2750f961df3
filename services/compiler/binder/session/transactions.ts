// What a transaction means to the statement that is being compiled.
import type { CatalogChange } from "#lib/catalog/change.ts";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { holdsChanges, played, stepsOf } from "#lib/catalog/pending.ts";
import { atSnapshot, hasSnapshot } from "#lib/catalog/snapshots.ts";
import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { readOnlyTransaction, uncommitted } from "#lib/errors/codes/store.ts";
import { changesStore } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { targetName } from "#lib/plan/output.ts";
import type { Settings } from "#lib/session/settings.ts";
import { type Control, isEnding, savepointOf, transactionOf } from "#lib/session/transaction.ts";
import type { Binding } from "../context.ts";

/** With the transaction's own changes, except for a statement that takes them back, which must work even if they conflict. */
export function catalogWithin(catalog: CatalogSnapshot, settings: Settings, control?: Control): CatalogSnapshot {
  const state = transactionOf(settings);
  if (!state || state.hasFailed || control?.does === "rollback" || control?.does === "rollback-to") return catalog;
  const steps = stepsOf(catalog, state.id);
  // Played even where the snapshot is read, so that a transaction which can no longer commit fails now.
  const latest = played(catalog, steps);
  return hasSnapshot(catalog, state.id) ? played(atSnapshot(catalog, state.id), steps) : latest;
}

export function transactionStart({ pending }: CatalogSnapshot, settings: Settings): number | undefined {
  const state = transactionOf(settings);
  return state && (state.began ?? pending.find(({ id }) => id === state.id)?.steps[0]?.began);
}

export function bindControl(control: Control, { settings, catalog, warnings }: Binding): void {
  const state = transactionOf(settings);
  if (!state) return;
  const { id, hasFailed } = state;
  if (control.does === "commit" && hasFailed) warnings.push("the transaction had failed, so it is rolled back");
  if (!catalog.pending.some((each) => each.id === id)) return;
  if (control.does === "commit" && !hasFailed) catalog.change({ kind: "transaction", does: "commit", id, mark: 0 });
  else if (isEnding(control) || control.does === "rollback-to") {
    const mark = "name" in control ? present(savepointOf(state, control.name)).mark : 0;
    catalog.change({ kind: "transaction", does: "rollback", id, mark });
  }
}

export function changesAnything({ catalog, writes }: Binding): boolean {
  return (
    catalog.changes.length + catalog.newRows.size > 0 || writes.some(({ output }) => output.target.kind !== "result")
  );
}

/** Nothing could commit them afterwards. */
export function refuseEndWithChanges(binding: Binding, control: Control | undefined): void {
  const state = transactionOf(binding.settings);
  if (!state || isEnding(control)) return;
  if (
    changesAnything(binding) ||
    binding.catalog.pending.some((each) => each.id === state.id && (!each.undo || holdsChanges(each)))
  )
    throw uncommitted();
}

/** Makes the plan's changes a step of the open transaction. As in PostgreSQL, `COPY TO` writes its file at once. */
export function heldBack(plan: JobPlan, settings: Settings, command: string, began: number): JobPlan {
  const state = transactionOf(settings);
  if (!changesStore(plan) || (command.startsWith("DISCARD") && !state)) return plan;
  const file = plan.outputs.find(({ target }) =>
    ["file", "file-set", "split", "folder", "postgres"].includes(target.kind),
  );
  if (file && command === "COPY" && !["folder", "postgres"].includes(file.target.kind)) return plan;
  if (isReadOnly(settings)) throw readOnlyTransaction(command);
  if (!state) return plan;
  if (plan.registrations) throw notSupported("changing a Hive metastore inside a transaction");
  if (file) {
    throw notSupported(`writing ${targetName(file.target)} inside a transaction`).hinting(
      file.target.kind === "postgres"
        ? "write it after the COMMIT"
        : "files cannot be rolled back: write them after the COMMIT",
    );
  }
  const hold: CatalogChange = { kind: "transaction", does: "hold", id: state.id, mark: state.mark, began };
  return { ...plan, catalogChanges: [hold, ...plan.catalogChanges] };
}

function isReadOnly(settings: Settings): boolean {
  return (settings.transaction_read_only ?? settings.default_transaction_read_only) === "on";
}

export function mayWriteFiles(settings: Settings): boolean {
  return !transactionOf(settings) && !isReadOnly(settings);
}
