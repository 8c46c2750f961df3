// The catalog as a deterministic state machine: a state and a transaction give the next state, or a conflict.

import { commitConflict } from "../errors/codes/store.ts";
import type { CatalogChange, CatalogSnapshot, Table } from "./table.ts";
import type { Intent, TableWrite, Transaction } from "./transaction.ts";

/** A file that no table holds any more, but that a job which started earlier may still read. */
export interface RetiredFile {
  readonly path: string;
  readonly time: number;
}

export interface CatalogState {
  readonly tables: CatalogSnapshot;
  readonly retired: readonly RetiredFile[];
  /** That of the last transaction. No other can be unfinished, since a writer finishes it before adding its own. */
  readonly lastIntent: (Intent & { readonly job: string }) | undefined;
}

export const emptyCatalog: CatalogState = { tables: new Map(), retired: [], lastIntent: undefined };

type Retire = (files: readonly { readonly path: string }[]) => void;

function applyChange(tables: Map<string, Table>, change: CatalogChange, retire: Retire): void {
  switch (change.kind) {
    case "create-table": {
      const { name } = change.table;
      if (!tables.has(name)) tables.set(name, { ...change.table, version: 0, files: [] });
      else if (!change.ifNotExists) throw commitConflict(name, "created");
      break;
    }
    case "drop-table": {
      const table = tables.get(change.name);
      if (!table && change.ifExists) break;
      if (table?.id !== change.tableId) throw commitConflict(change.name, table ? "replaced" : "dropped");
      tables.delete(change.name);
      // An external table lists no files, so the user's own are never retired.
      retire(table.files);
      break;
    }
  }
}

function applyWrite(tables: Map<string, Table>, write: TableWrite, before: CatalogSnapshot, retire: Retire): void {
  const table = tables.get(write.name);
  if (table?.id !== write.tableId) throw commitConflict(write.name, table ? "replaced" : "dropped");
  const replaces = write.replacesVersion !== undefined;
  if (replaces) {
    // The job's own earlier writes are no conflict.
    const earlier = before.get(write.name);
    if (earlier?.id === table.id && earlier.version !== write.replacesVersion)
      throw commitConflict(write.name, "changed");
    retire(table.files);
  }
  const files = replaces ? write.files : [...table.files, ...write.files];
  tables.set(write.name, { ...table, version: table.version + 1, files });
}

export function applyTransaction(state: CatalogState, transaction: Transaction): CatalogState {
  const { job, time, catalogChanges, tableWrites, intent } = transaction;
  const tables = new Map(state.tables);
  const collected = new Set(transaction.collected);
  const retired = state.retired.filter(({ path }) => !collected.has(path));
  const retire: Retire = (files) => {
    for (const { path } of files) retired.push({ path, time });
  };
  const forestalled = new Set<string>();
  for (const change of catalogChanges) {
    if (change.kind === "create-table" && tables.has(change.table.name)) forestalled.add(change.table.id);
    applyChange(tables, change, retire);
  }
  for (const write of tableWrites) {
    // CREATE TABLE IF NOT EXISTS ... AS does nothing where another job has created the table first.
    if (forestalled.has(write.tableId)) retire(write.files);
    else applyWrite(tables, write, state.tables, retire);
  }
  return { tables, retired, lastIntent: intent && { ...intent, job } };
}

/** The tables as they would be after a plan's changes, for compiling what follows it without running anything. */
export function previewCatalog(catalog: CatalogSnapshot, changes: readonly CatalogChange[]): CatalogSnapshot {
  const tables = new Map(catalog);
  for (const change of changes) applyChange(tables, change, () => undefined);
  return tables;
}
