// The catalog as a deterministic state machine: a state and a transaction give the next state, or a conflict.

import type { FileVersion } from "../volume/volume.ts";
import type { CatalogChange } from "./change.ts";
import { CatalogEditor, type CatalogSnapshot, catalogOf } from "./editor.ts";
import { afterErasure } from "./erasure.ts";
import { partDraws } from "./lasting-draws.ts";
import { filesOfSteps, isIdle, played, type Step, stepsOf, withoutIdle, withSnapshot, withSteps } from "./pending.ts";
import { carrySnapshots } from "./snapshots.ts";
import type { Intent, Transaction } from "./transaction.ts";
import { hasExpired } from "./trash.ts";

/** A file that no table holds any more, but that a job which started earlier may still read. */
export interface RetiredFile {
  readonly path: string;
  readonly time: number;
}

export interface CatalogState extends CatalogSnapshot {
  readonly retired: readonly RetiredFile[];
  /** That of the last transaction. No other can be unfinished, since a writer finishes it before adding its own. */
  readonly lastIntent: (Intent & { readonly job: string }) | undefined;
}

export const emptyCatalog: CatalogState = { ...catalogOf(), retired: [], lastIntent: undefined };

export function applyTransaction(state: CatalogState, transaction: Transaction): CatalogState {
  const { job, time, intent } = transaction;
  const collected = new Set(transaction.collected);
  const unlisted: string[] = [];
  const retire = (files: readonly FileVersion[]): void => {
    for (const { path } of files) unlisted.push(path);
  };
  const tidied = new CatalogEditor({ ...state, pending: withoutIdle(state, time) }, time);
  tidied.purge((entry) => hasExpired(entry, time));
  retire(tidied.retired);
  for (const idle of state.pending.filter((each) => isIdle(each, time))) retire(filesOfSteps(idle.steps));
  const next = changed(tidied, transaction, retire);
  const [{ tables, objects, trash }, { pending, freed }] = [next, carrySnapshots(state, next, unlisted)];
  const retired = [
    ...state.retired.filter(({ path }) => !collected.has(path)),
    ...freed.map((path) => ({ path, time })),
  ];
  return { tables, objects, trash, pending, retired, lastIntent: intent && { ...intent, job } };
}

function changed(
  catalog: CatalogSnapshot,
  { time, catalogChanges, tableWrites }: Omit<Step, "mark">,
  retire?: (files: readonly FileVersion[]) => void,
): CatalogSnapshot {
  const [control, ...rest] = catalogChanges;
  if (control?.kind === "erase") return afterErasure(catalog, control.tables, retire);
  if (control?.kind !== "transaction") return played(catalog, [{ time, catalogChanges, tableWrites }], retire);
  const { does, id, mark, began, reader } = control;
  const own = { time, mark, began, catalogChanges: rest, tableWrites };
  const steps =
    does === "rollback" && mark === 0
      ? (catalog.pending.find((each) => each.id === id)?.steps ?? [])
      : stepsOf(catalog, id);
  const keeping = (kept: readonly Step[]): CatalogSnapshot => {
    const { tables, objects, trash } = catalog;
    return { tables, objects, trash, pending: withSteps(catalog, id, kept) };
  };
  switch (does) {
    case "snapshot":
      return { ...keeping(steps), pending: withSnapshot(catalog, id, own, reader) };
    case "hold": {
      // Played only for its conflicts.
      played(catalog, [...steps, own]);
      const [lasting, held] = partDraws(own, steps, catalog);
      return played(keeping([...steps, held]), [lasting]);
    }
    case "commit":
      return played(keeping([]), [...steps, own], retire);
    case "rollback":
      retire?.(filesOfSteps(steps.filter((step) => step.mark >= mark)));
      return played(keeping(steps.filter((step) => step.mark < mark)), [own], retire);
  }
}

/** The catalog as it would be after a plan's changes, for compiling what follows it without running anything. */
export function previewCatalog(catalog: CatalogSnapshot, changes: readonly CatalogChange[]): CatalogSnapshot {
  return changed(catalog, { time: 0, catalogChanges: [...changes], tableWrites: [] });
}
