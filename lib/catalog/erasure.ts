// What an erasure takes from the catalog besides the rows: every way back to the earlier files of its tables.
import { commitConflict } from "../errors/codes/store.ts";
import type { FileVersion } from "../volume/volume.ts";
import type { ErasedTable } from "./change.ts";
import { CatalogEditor, type CatalogSnapshot, filesByPartition } from "./editor.ts";
import { forgetfulLog } from "./keyed/log.ts";
import { filesOfSteps, type Pending } from "./pending.ts";
import { heldFiles, partitionKey, type Table } from "./table.ts";

/** Its earlier selves may have had another name, or been dropped and made again. */
export function isAmong(
  tables: readonly Pick<Table, "id" | "name">[],
  { id, name }: Pick<Table, "id" | "name">,
): boolean {
  return tables.some((table) => table.id === id || table.name === name);
}

function dropPartitions(editor: CatalogEditor, { id: tableId, name, partitions }: ErasedTable): void {
  if (!partitions) return;
  const table = editor.tables.get(name);
  if (table?.id !== tableId || table.partitions?.length !== partitions.of) throw commitConflict(name, "changed");
  const [goes, filled] = [new Set(partitions.at), filesByPartition(table)];
  for (const partition of table.partitions.filter((_, at) => goes.has(at))) {
    if (filled.has(partitionKey(partition))) throw commitConflict(name, "changed");
    editor.apply({ kind: "drop-partition", name, tableId, partition, ifExists: false });
  }
}

/** Those that have written to one of the tables, or whose snapshot shows files that it no longer has. */
function transactionsInTheWay(catalog: CatalogSnapshot, tables: readonly ErasedTable[]): Set<Pending> {
  const current = [...catalog.tables.values()].filter((table) => isAmong(tables, table));
  const live = new Set(current.flatMap(heldFiles).map(({ path }) => path));
  const isOutdated = (was: Table | undefined): boolean =>
    was !== undefined && isAmong(tables, was) && heldFiles(was).some(({ path }) => !live.has(path));
  // A snapshot looks through all that were taken after it, and would be left with the partitions that go now.
  const lastOutdated = tables.some(({ partitions }) => partitions)
    ? Infinity
    : catalog.pending.findLastIndex(({ undo }) => undo?.tables.some(({ was }) => isOutdated(was)));
  const hasWritten = ({ steps }: Pending): boolean =>
    steps.some(({ tableWrites }) => tableWrites.some(({ tableId: id, name }) => isAmong(tables, { id, name })));
  return new Set(catalog.pending.filter((each, at) => (each.undo && at <= lastOutdated) || hasWritten(each)));
}

export function afterErasure(
  catalog: CatalogSnapshot,
  erased: readonly ErasedTable[],
  retire: (files: readonly FileVersion[]) => void = () => undefined,
): CatalogSnapshot {
  const editor = new CatalogEditor(catalog);
  editor.purge(({ table }) => isAmong(erased, table));
  for (const table of erased) dropPartitions(editor, table);
  for (const table of catalog.tables.values()) if (isAmong(erased, table)) editor.changeLog(table.name, forgetfulLog);
  retire(editor.retired);
  const ended = transactionsInTheWay(editor, erased);
  for (const { steps } of ended) retire(filesOfSteps(steps));
  const pending = catalog.pending.map((each) => (ended.has(each) ? { id: each.id, steps: [] } : each));
  return { tables: editor.tables, objects: editor.objects, trash: editor.trash, pending };
}

/** What went between two states of the catalog. */
export function lossesBetween(
  before: Partial<Pick<CatalogSnapshot, "trash" | "pending">> = {},
  after: typeof before = {},
): { trash: number; transactions: number } {
  const open = ({ pending = [] }: typeof before): number => pending.filter(({ steps }) => steps.length > 0).length;
  return { trash: (before.trash?.length ?? 0) - (after.trash?.length ?? 0), transactions: open(before) - open(after) };
}
