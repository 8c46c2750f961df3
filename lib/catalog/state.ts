// The catalog as a deterministic state machine: a state and a transaction give the next state, or a conflict.

import type { CatalogChange } from "./change.ts";
import { CatalogEditor, type CatalogSnapshot, catalogOf } from "./editor.ts";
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
  const { job, time, catalogChanges, tableWrites, intent } = transaction;
  const editor = new CatalogEditor(state, time);
  editor.purge((entry) => hasExpired(entry, time));
  for (const change of catalogChanges) editor.apply(change);
  for (const write of tableWrites) editor.write(write);
  const collected = new Set(transaction.collected);
  const retired = [
    ...state.retired.filter(({ path }) => !collected.has(path)),
    ...editor.retired.map(({ path }) => ({ path, time })),
  ];
  const { tables, objects, trash } = editor;
  return { tables, objects, trash, retired, lastIntent: intent && { ...intent, job } };
}

/** The catalog as it would be after a plan's changes, for compiling what follows it without running anything. */
export function previewCatalog(catalog: CatalogSnapshot, changes: readonly CatalogChange[]): CatalogSnapshot {
  const editor = new CatalogEditor(catalog);
  for (const change of changes) editor.apply(change);
  return editor;
}
