// SQL's ALTER TABLE, TRUNCATE, ANALYZE and COMMENT.

import { type CatalogEntry, defaultHome, isTemporary, localName, placed } from "#lib/catalog/names.ts";
import type { CatalogObject } from "#lib/catalog/object.ts";
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import type { ChangeTables, ObjectName, TableChange } from "../../syntax/ast.ts";
import { type Binding, blamingAsync } from "../context.ts";
import { requireColumn } from "../scope.ts";
import { changeColumns } from "./alter-columns.ts";
import { changeConstraint, changeIdentity } from "./alter-rules.ts";
import { emptyFiles, rebuild } from "./alter-table.ts";
import { analyze } from "./analyze.ts";
import { restartCounters } from "./counters.ts";
import { attach, detach } from "./divided/members.ts";
import { lineOf, treeOf } from "./divided/tree.ts";
import { changeLocation } from "./external/definition.ts";
import { addFoundPartitions, folderFor, refuseDiscovered } from "./external/partitions.ts";
import { renameClashingIndexes } from "./indexes.ts";
import { compact } from "./keyed/log-writes.ts";
import {
  checkFreePlace,
  checkSort,
  findObject,
  findTable,
  homeOf,
  missingHome,
  newPlace,
  partsOf,
  refuseGranted,
  refuseProgress,
  unknownTable,
  writableTable,
} from "./lookup.ts";
import { bindWholeSpec, matchingPartitions } from "./partition-spec.ts";
import { describePartition, requirePartitions } from "./partitions.ts";
import { followSequence } from "./sequences.ts";
import { checkDependents, followRename } from "./views.ts";

type Move = TableChange & { readonly action: "rename" | "schema" };

export function placeAfter(
  entry: CatalogEntry,
  { action, to }: Pick<Move, "action" | "to">,
  binding: Binding,
): ReturnType<typeof placed> {
  const { home = defaultHome } = entry;
  if (action === "rename") return newPlace(to, binding, partsOf(to).length === 1 ? home : undefined);
  const next = homeOf(partsOf(to), binding);
  const missing = missingHome(next, binding);
  if (missing) throw missing.at(to.span);
  if (isTemporary(home)) throw invalidQuery("what is temporary cannot move to another schema");
  return placed(next, localName(entry));
}

export async function changeView(view: CatalogObject, change: TableChange, binding: Binding): Promise<void> {
  const { catalog } = binding;
  if (change.action === "comment" && !change.name)
    return catalog.change({ kind: "create", object: { ...view, comment: change.comment }, ifPresent: "replace" });
  if (change.action === "comment" && change.name && view.bound) {
    const old = requireColumn(view.bound.columns, change.name);
    const columns = view.bound.columns.map((each) => (each === old ? { ...old, comment: change.comment } : each));
    return catalog.change({
      kind: "create",
      object: { ...view, bound: { ...view.bound, columns } },
      ifPresent: "replace",
    });
  }
  if (change.action === "rename column" && view.bound) {
    const [{ columns }, { to }] = [view.bound, change];
    const old = requireColumn(columns, change.name);
    if (columns.some(({ name }) => name === to.text)) throw alreadyExists("column", to.text).at(to.span);
    await followRename(view.name, view.name, [old.name, to.text], binding);
    const bound = { ...view.bound, columns: columns.map((each) => (each === old ? { ...old, name: to.text } : each)) };
    return catalog.change({ kind: "create", object: { ...view, bound }, ifPresent: "replace" });
  }
  if (change.action !== "rename" && change.action !== "schema")
    throw invalidQuery(`"${view.name}" is a view, not a table`);
  if (!view.bound) throw notSupported("moving a view of SCOPE's");
  const { home, ...object } = view;
  const place = placeAfter(view, change, binding);
  checkFreePlace(place, false, change.to, binding);
  await followRename(view.name, place.name, undefined, binding);
  catalog.change({ kind: "drop", object: { kind: "view", name: view.name, id: view.id }, ifExists: false });
  catalog.change({ kind: "create", object: { ...object, ...place }, ifPresent: "fail" });
  await checkDependents(place.name, binding);
}

function refuseExternal({ external }: Table, statement: string): void {
  if (external) throw notSupported(`${statement} an external table`).hinting("INSERT OVERWRITE replaces its files");
}

export async function changeTable(table: Table, change: TableChange, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const own = { name: table.name, tableId: table.id };
  switch (change.action) {
    case "rename":
    case "schema": {
      const to = placeAfter(table, change, binding);
      checkFreePlace(to, false, change.to, binding);
      await followRename(table.name, to.name, undefined, binding);
      if (table.sequence) followSequence(table, to, binding);
      catalog.change({ kind: "rename-table", ...own, to });
      renameClashingIndexes(to.name, binding);
      return checkDependents(to.name, binding);
    }
    case "location":
      return changeLocation(table, change.location, binding);
    case "add partition": {
      refuseDiscovered(table);
      const partition = await bindWholeSpec(change.partition, table, binding);
      const folder = await folderFor(table, partition, change.location, binding);
      if (!catalog.hasPartition(table, partition))
        return catalog.change({ kind: "add-partition", ...own, partition, folder, ifNotExists: change.lenient });
      if (change.lenient) return;
      throw alreadyExists("partition", describePartition(table, partition));
    }
    case "drop partition":
      refuseDiscovered(table);
      for (const partition of await matchingPartitions(change.partition, table, change.lenient, binding))
        catalog.change({ kind: "drop-partition", ...own, partition, ifExists: change.lenient, toTrash: !change.purge });
      return;
    case "repair":
      requirePartitions(table, change.span);
      return addFoundPartitions(table, binding);
    case "truncate": {
      refuseExternal(table, "truncating");
      const partitions = change.partition
        ? await matchingPartitions(change.partition, table, false, binding)
        : [undefined];
      for (const partition of partitions) emptyFiles(table, partition, "truncated", binding);
      if (change.restarts) restartCounters(table, binding);
      if (change.cascade) await truncateReferring(table, change, binding);
      return;
    }
    case "rebuild":
      refuseExternal(table, "rebuilding");
      return rebuild(table, undefined, binding);
    case "vacuum":
      if (change.purges) return (await import("./keyed/purge.ts")).purgeDeadRows(table, binding);
      return compact(table, change.isFull, binding);
    case "change feed":
      return (await import("./keyed/feed.ts")).switchFeed(table, change.isOn, binding);
    case "analyze":
      return analyze(table, binding);
    case "add constraint":
    case "drop constraint":
    case "rename constraint":
    case "alter constraint":
    case "validate constraint":
      return changeConstraint(table, change, binding);
    case "attach":
      return attach(table, writableTable(change.member, binding), change.bound, binding);
    case "detach":
      return detach(table, writableTable(change.member, binding), binding);
    case "add identity":
    case "alter identity":
    case "drop identity":
      return changeIdentity(table, change, binding);
    default:
      return changeColumns(table, change, binding);
  }
}

async function truncateReferring(
  table: Table,
  change: TableChange & { action: "truncate" },
  binding: Binding,
): Promise<void> {
  const { catalog, warnings } = binding;
  const ids = lineOf(table, catalog.tables).map(({ id }) => id);
  for (const child of catalog.tables.values()) {
    const isDone = catalog.changes.some((done) => done.kind === "truncate" && done.tableId === child.id);
    if (isDone || !child.foreignKeys?.some((key) => ids.includes(key.table))) continue;
    if (change.partition) throw notSupported("TRUNCATE of a partition with CASCADE");
    warnings.push(`the table "${child.name}" is truncated too`);
    await changeTable(child, change, binding);
  }
}

/** Partitions get their parent's constraints in the end, and these changes at once. */
async function changeTree(table: Table, change: TableChange, binding: Binding): Promise<void> {
  const { tables } = binding.catalog;
  const descends = /column|^(?:type|nullable|default|drop expression|truncate|rebuild|analyze|vacuum)$/.test(
    change.action,
  );
  const tree = descends ? treeOf(table, tables) : [table];
  // Views can be bound only while the whole tree has the same columns.
  if (change.action === "rename column") {
    for (const { name, columns } of tree)
      await followRename(name, name, [requireColumn(columns, change.name).name, change.to.text], binding);
  }
  if (change.action === "add column" && !table.columns.some(({ name }) => name === change.column.name.text))
    for (const { name } of tree) await followRename(name, name, ["", change.column.name.text], binding);
  for (const { name } of tree) await changeTable(present(tables.get(name)), change, binding);
  if (!/column|type/.test(change.action)) return;
  for (const { name } of tree) await checkDependents(name, binding, "cascade" in change && change.cascade);
}

/** Besides tables. */
function sortsTaking({ action }: TableChange): string[] {
  if (/^(?:rename|schema|comment)$/.test(action)) return ["materialized view", "sequence"];
  return /^(?:rename column|analyze|vacuum)$/.test(action) ? ["materialized view"] : [];
}

async function changeNamed(
  name: ObjectName,
  { changes, ifExists, command }: ChangeTables,
  binding: Binding,
): Promise<void> {
  for (const change of changes) {
    const [table, view] = [findTable(name, binding), findObject("view", name, binding)];
    if (!table && !view && ifExists) return;
    if (!table && !view) throw unknownTable(name, binding);
    if (table) refuseGranted("table", table);
    const stated = /^ALTER (SEQUENCE|MATERIALIZED VIEW)$/.exec(command)?.[1]?.toLowerCase();
    if (stated && !table) throw invalidQuery(`"${name.text}" is a view, not a ${stated}`).at(name.span);
    if (table) refuseProgress(table, name);
    if (table && stated) checkSort(table, name, stated);
    if (table) checkSort(table, name, "table", ...sortsTaking(change));
    await blamingAsync(change.span, () =>
      table ? changeTree(table, change, binding) : changeView(present(view), change, binding),
    );
  }
}

export async function bindChangeTables(node: ChangeTables, binding: Binding): Promise<void> {
  for (const name of node.tables) await changeNamed(name, node, binding);
  if (node.tables.length > 0) return;
  for (const table of binding.catalog.tables.values()) {
    const { owner, home = defaultHome } = table;
    if (!owner && !table.sequence && !isTemporary(home) && home.database === binding.home.database)
      for (const change of node.changes) await changeTable(table, change, binding);
  }
}
