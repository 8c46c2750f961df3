// ALTER TABLE, TRUNCATE, RENAME, CREATE CLUSTERED INDEX and statistics.

import { filesOf, seenFiles } from "#lib/catalog/editor.ts";
import { logKeyOf, strandsTombstones } from "#lib/catalog/keyed/key.ts";
import { definitionOf, type Partition, type Table, type TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { AlterTable, Name, TableLayout, TypedColumn } from "../../syntax/ast.ts";
import { defaultOf } from "../by-name.ts";
import type { Binding } from "../context.ts";
import { findColumn, refuseDuplicates, requireColumn } from "../scope.ts";
import { bindField } from "../types.ts";
import { renameClashingIndexes } from "./indexes.ts";
import { laidOut } from "./layout.ts";
import { checkFreePlace, findTable, managedTable, newPlace, refuseGranted, unknownTable } from "./lookup.ts";
import { bindPartition, describePartition, existingPartition } from "./partitions.ts";
import { discardNewRows, storedRows } from "./table-rows.ts";

type Action<Name> = AlterTable & { readonly action: Name };

export function redefine(table: Table, changes: Partial<TableDefinition>, binding: Binding): void {
  const { catalog } = binding;
  const next = { ...definitionOf(table), ...changes, revision: (table.revision ?? 0) + 1 };
  const stored = catalog.tables.get(table.name);
  if (stored && strandsTombstones(stored, next)) rebuild(table, undefined, binding);
  if (next.changeFeed && !logKeyOf(next))
    throw invalidQuery(`the change feed of "${table.name}" needs its primary key`).hinting(
      "SET (change_feed = off) first",
    );
  catalog.change({ kind: "alter-table", table: next });
}

export function nextColumnId({ columns, nextColumnId = 0 }: Table): number {
  return columns.reduce((next, { id }) => Math.max(next, id + 1), nextColumnId);
}

function addColumns(table: Table, columns: readonly TypedColumn[], binding: Binding): void {
  refuseDuplicates(
    "column",
    columns.map(({ name }) => name),
  );
  const added = columns.map(({ name, type }, index) => {
    if (table.columns.some((column) => column.name === name.text))
      throw alreadyExists("column", name.text).at(name.span);
    const field = bindField(name, type, binding);
    return {
      ...field,
      id: nextColumnId(table) + index,
      added: { fill: field.nullable ? null : (defaultOf(field.type) ?? "0 days") },
    };
  });
  redefine(table, { columns: [...table.columns, ...added] }, binding);
}

export function dropColumns(table: Table, names: readonly Name[], binding: Binding): void {
  const { clustered, partitionedBy = [], statistics = [] } = table;
  const uses = {
    "the distribution": clustered?.keys ?? [],
    "the clustered index": clustered?.sortedBy.map(({ column }) => column) ?? [],
    "the partitioning": [...partitionedBy, ...(table.divided?.columns ?? [])],
    "a constraint": table.constraints?.flatMap(({ columns }) => columns) ?? [],
    "an index": table.indexes?.flatMap(({ columns }) => columns) ?? [],
    statistics: statistics.flatMap(({ columns }) => columns),
    "a generated column": table.columns.flatMap((column) =>
      names.some((name) => findColumn([column], name)) ? [] : (column.generated?.columns ?? []),
    ),
  };
  const dropped = names.map((name) => {
    const column = requireColumn(table.columns, name);
    const [use] = Object.entries(uses).find(([, ids]) => ids.includes(column.id)) ?? [];
    if (use) throw invalidQuery(`the column "${column.name}" is part of ${use}`).at(name.span);
    return column;
  });
  const columns = table.columns.filter((column) => !dropped.includes(column));
  if (columns.length === 0 && (table.external || binding.library.dialect === "scope"))
    throw invalidQuery("a table must keep a column");
  redefine(table, { columns, nextColumnId: nextColumnId(table) }, binding);
}

/** Without a `cause`, the files cannot be restored. */
export function emptyFiles(
  table: Table,
  partition: Partition | undefined,
  cause: "truncated" | "overwritten" | undefined,
  { catalog }: Binding,
): void {
  const seen = seenFiles(filesOf(present(catalog.tables.get(table.name)), partition));
  catalog.change({ kind: "truncate", name: table.name, tableId: table.id, partition, seen, cause });
}

/** Writes the stored rows again, as one file for each bucket of each partition. */
export function rebuild(table: Table, partition: Partition | undefined, binding: Binding): void {
  const files = filesOf(present(binding.catalog.tables.get(table.name)), partition);
  emptyFiles(table, partition, undefined, binding);
  if (files.length === 0) return;
  const partitions = files.flatMap((file) => (file.partition ? [file.partition] : []));
  binding.catalog.add(table.id, { relation: storedRows(table, files, binding), columns: table.columns, partitions });
}

async function addIndex(table: Table, layout: TableLayout, binding: Binding): Promise<void> {
  if (table.clustered) throw invalidQuery(`the table "${table.name}" has a clustered index already`);
  if (layout.partitionedBy && (table.files.length > 0 || binding.catalog.newRows.get(table.id)?.length))
    throw invalidQuery(`the table "${table.name}" has rows, so it cannot be given partitions`);
  const { clustered, index, partitionedBy } = await laidOut(table, layout, binding);
  rebuild(table, undefined, binding);
  redefine(table, { clustered, index, partitionedBy }, binding);
}

async function changePartitions(
  table: Table,
  node: Action<"add partitions" | "drop partitions">,
  binding: Binding,
): Promise<void> {
  const { catalog } = binding;
  const { lenient, action } = node;
  for (const values of node.partitions) {
    const bind = action === "drop partitions" && !lenient ? existingPartition : bindPartition;
    const partition = await bind(values, table, binding);
    const [change, exists] = [
      { name: table.name, tableId: table.id, partition },
      catalog.hasPartition(table, partition),
    ];
    if (action === "drop partitions") {
      if (exists) catalog.change({ kind: "drop-partition", ...change, ifExists: lenient, toTrash: true });
      discardNewRows(table, partition, binding);
    } else if (!exists) catalog.change({ kind: "add-partition", ...change, ifNotExists: lenient });
    else if (!lenient) throw alreadyExists("partition", describePartition(table, partition)).at(values.span);
  }
}

function changeStatistics(
  table: Table,
  { action, name, columns, lenient }: Action<`${string} statistics`>,
  binding: Binding,
): void {
  const { statistics = [] } = table;
  const others = statistics.filter((each) => each.name !== name.text);
  const exists = others.length < statistics.length;
  if (exists === (action === "create statistics")) {
    if (!lenient) throw (exists ? alreadyExists : unknownName)("statistic", name.text).at(name.span);
  } else if (action === "drop statistics") redefine(table, { statistics: others }, binding);
  else if (action === "create statistics") {
    const ids = columns.map((column) => requireColumn(table.columns, column).id);
    redefine(table, { statistics: [...others, { name: name.text, columns: ids }] }, binding);
  }
}

function rename({ table: name, to, ifExists, ifNotExists }: Action<"rename">, binding: Binding): void {
  const table = findTable(name, binding);
  if (!table && ifExists) return;
  if (!table) throw unknownTable(name, binding);
  refuseGranted("table", table);
  const place = newPlace(to, binding);
  if (!checkFreePlace(place, ifNotExists, to, binding)) return;
  binding.catalog.change({ kind: "rename-table", name: table.name, tableId: table.id, to: place });
  renameClashingIndexes(place.name, binding);
}

export async function bindAlterTable(node: AlterTable, binding: Binding): Promise<void> {
  if (node.action === "rename") return rename(node, binding);
  const table = managedTable(node.table, "changing", binding);
  switch (node.action) {
    case "add columns":
      return addColumns(table, node.columns, binding);
    case "drop columns":
      return dropColumns(table, node.columns, binding);
    case "index":
      return addIndex(table, node.layout, binding);
    case "add partitions":
    case "drop partitions":
      return changePartitions(table, node, binding);
    case "create statistics":
    case "update statistics":
    case "drop statistics":
      return changeStatistics(table, node, binding);
    case "truncate":
    case "rebuild":
      for (const values of node.partitions.length > 0 ? node.partitions : [undefined]) {
        const partition = values && (await existingPartition(values, table, binding));
        if (node.action === "rebuild") rebuild(table, partition, binding);
        else {
          emptyFiles(table, partition, "truncated", binding);
          discardNewRows(table, partition, binding);
        }
      }
  }
}
