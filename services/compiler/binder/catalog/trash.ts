// RESTORE TABLE and PURGE.

import { randomUUID } from "node:crypto";
import { defaultHome, isSameHome, localName } from "#lib/catalog/names.ts";
import { type Partition, partitionKey } from "#lib/catalog/table.ts";
import { hasExpired, type TrashedRows } from "#lib/catalog/trash.ts";
import { present } from "#lib/errors/assert.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { ObjectName, Purge, Restore } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { matchName } from "../scope.ts";
import { rebuild, redefine } from "./alter-table.ts";
import { hasKey, tableWithId } from "./foreign-keys.ts";
import { renameClashingIndexes } from "./indexes.ts";
import { checkFreePlace, findTable, homeOf, missingHome, newPlace, partsOf } from "./lookup.ts";
import { bindWholeSpec } from "./partition-spec.ts";
import { checkDependents } from "./views.ts";

export function trashOf({ catalog, clock }: Binding): TrashedRows[] {
  return catalog.trash.filter((entry) => !hasExpired(entry, Date.parse(`${clock.now}Z`)));
}

/** Oldest first. A table that was renamed keeps its entries. */
function entriesOf(name: ObjectName, binding: Binding): TrashedRows[] {
  const [parts, trash, id] = [partsOf(name), trashOf(binding), findTable(name, binding)?.id];
  const home = homeOf(parts.slice(0, -1), binding);
  const local = trash.filter(({ table }) => isSameHome(table.home, home));
  const named = new Set(matchName(local, ({ table }) => localName(table), present(parts.at(-1))));
  return trash.filter((entry) => named.has(entry) || entry.table.id === id);
}

async function entryFor(node: Restore, binding: Binding): Promise<TrashedRows> {
  const all = entriesOf(node.table, binding);
  const latest = all.findLast(({ partition }) => partition);
  const wanted = node.partition && latest && partitionKey(await bindWholeSpec(node.partition, latest.table, binding));
  const fits = ({ id, partition }: TrashedRows): boolean =>
    node.entry !== undefined
      ? id === node.entry
      : node.partition
        ? !!partition && partitionKey(partition) === wanted
        : !partition;
  const entry = all.findLast(fits);
  if (entry) return entry;
  const hint = findTable(node.table, binding)?.external
    ? "the files that an INSERT OVERWRITE replaced are in `orrery fs trash`"
    : `${latest && !node.partition ? "name a PARTITION; " : ""}see SHOW TRASH`;
  throw notFound(`${node.partition ? "such partition of" : "table"} "${node.table.text}" in the trash`).hinting(hint);
}

export async function bindRestore(node: Restore, binding: Binding): Promise<void> {
  const { catalog } = binding;
  const { id: entry, table: old, partition } = await entryFor(node, binding);
  const current = [...catalog.tables.values()].find(({ id }) => id === old.id);
  const hint = "restore it AS another table";
  if (current && !node.as) {
    if (partition && (current.revision ?? 0) !== (old.revision ?? 0))
      throw invalidQuery(`the table "${current.name}" has been altered since`).hinting(hint);
    const to = { name: current.name, ...(current.home && { home: current.home }) };
    catalog.change({ kind: "restore", entry, to, tableId: current.id, inPlace: true });
    renameClashingIndexes(to.name, binding);
    retestReferences(to.name, partition, binding);
    return checkDependents(current.name, binding);
  }
  if (partition && !node.as) throw invalidQuery(`the table "${old.name}" has been dropped since`).hinting(hint);
  const missing = !node.as && missingHome(old.home ?? defaultHome, binding);
  if (missing) throw missing.hinting(`create it again, or ${hint}`);
  const to = node.as ? newPlace(node.as, binding) : { name: old.name, ...(old.home && { home: old.home }) };
  checkFreePlace(to, false, node.as ?? node.table, binding, hint);
  catalog.change({ kind: "restore", entry, to, tableId: node.as ? randomUUID() : old.id, inPlace: false });
  renameClashingIndexes(to.name, binding);
  if (!node.as) retestReferences(to.name, undefined, binding);
  // So rows that would break one can still be had.
  else if (old.foreignKeys) redefine(present(catalog.tables.get(to.name)), { foreignKeys: undefined }, binding);
}

/** What restored rows refer to may have gone meanwhile. Writing them again tests them. */
function retestReferences(name: string, partition: Partition | undefined, binding: Binding): void {
  const { tables } = binding.catalog;
  const table = present(tables.get(name));
  const { foreignKeys: all = [] } = table;
  const foreignKeys = all.filter((key) => {
    const parent = tableWithId(key.table, tables);
    if (parent && hasKey(parent, key.keys)) return true;
    binding.warnings.push(`the foreign key "${key.name}" is left out, as the key that it refers to is gone`);
    return false;
  });
  if (foreignKeys.length < all.length) redefine(table, { foreignKeys }, binding);
  if (foreignKeys.length > 0) rebuild(present(tables.get(name)), partition, binding);
}

export function bindPurge({ table }: Purge, binding: Binding): void {
  const entries = table ? entriesOf(table, binding) : binding.catalog.trash;
  if (table && entries.length === 0) throw notFound(`table "${table.text}" in the trash`).hinting("see SHOW TRASH");
  if (entries.length > 0) binding.catalog.change({ kind: "purge", entries: entries.map(({ id }) => id) });
}
