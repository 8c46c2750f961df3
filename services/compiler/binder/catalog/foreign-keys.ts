// Foreign keys: their definitions, and what may not be done to the tables that they refer to.

import { seenFiles } from "#lib/catalog/editor.ts";
import { isTemporary, localName } from "#lib/catalog/names.ts";
import type { Enforcement, ForeignKey, Table, TableDefinition } from "#lib/catalog/table.ts";
import { rowsIn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { stillUsed } from "#lib/errors/codes/catalog.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { comparePair } from "../../functions/core/coercion.ts";
import { sqlRules } from "../../functions/sql/types.ts";
import type { Expr } from "../../plan/expr.ts";
import { trueLiteral } from "../../plan/expr.ts";
import type { ConstraintDefinition, ObjectName } from "../../syntax/ast.ts";
import { type Binding, blaming } from "../context.ts";
import { requireColumn } from "../scope.ts";
import { redefine } from "./alter-table.ts";
import { refusing } from "./constraints.ts";
import { leavesOf } from "./divided/tree.ts";
import { findTable, newPlace, partsOf, writableTable } from "./lookup.ts";
import { storedRows } from "./table-rows.ts";
import { writeCount } from "./validation.ts";

export function tableWithId(id: string, tables: ReadonlyMap<string, Table>): Table | undefined {
  return [...tables.values()].find((table) => table.id === id);
}

export const matches = (value: Expr, key: Expr): Expr => comparePair("=", key, value, sqlRules);

export function hasKey({ constraints = [] }: TableDefinition, ids: readonly number[]): boolean {
  return constraints.some(
    ({ check, timing, columns }) =>
      !check && !timing && columns.length === ids.length && columns.every((id) => ids.includes(id)),
  );
}

/** `table` may not be in the catalog yet, and may refer to itself. */
function referredTable(name: ObjectName, table: TableDefinition, binding: Binding): TableDefinition {
  const found = findTable(name, binding);
  const isOwnName = (): boolean =>
    partsOf(name).length === 1 ? name.text === localName(table) : newPlace(name, binding).name === table.name;
  return (found ? found.name === table.name : isOwnName()) ? table : writableTable(name, binding);
}

export function withForeignKey(
  table: TableDefinition,
  rule: Enforcement & { name: string },
  node: ConstraintDefinition,
  binding: Binding,
): TableDefinition {
  const { table: written, keys: named, sets, ...actions } = present(node.references);
  const parent = referredTable(written, table, binding);
  if (isTemporary(parent.home) !== isTemporary(table.home))
    throw invalidQuery("a foreign key cannot join a temporary table and a lasting one").at(node.span);
  if (parent === table && table.partitionedBy) throw notSupported("a partitioned table that refers to itself");
  const primary = parent.constraints?.find(({ kind }) => kind === "primary key")?.columns ?? [];
  const keys = named.length > 0 ? named.map((key) => requireColumn(parent.columns, key).id) : primary;
  if (!hasKey(parent, keys))
    throw invalidQuery(
      `a foreign key must name a primary or unique key, and no deferrable one, of "${parent.name}"`,
    ).at(node.span);
  const own = node.columns.map((column) => requireColumn(table.columns, column));
  if (own.length !== keys.length)
    throw invalidQuery(`the foreign key has ${own.length} column(s) for a key of ${keys.length}`).at(node.span);
  for (const [at, { type }] of own.entries()) {
    const key = present(parent.columns.find(({ id }) => id === keys[at]));
    blaming(node.span, () => matches(binding.ids.column(rule.name, type), binding.ids.column(key.name, key.type)));
  }
  const onDeleteSets = sets?.map((column) => requireColumn(own, column).id);
  const writes = /SET/.test(actions.onDelete ?? "") || /SET|CASCADE/.test(actions.onUpdate ?? "");
  if (writes && own.some(({ generated }) => generated))
    throw invalidQuery("the action of a foreign key cannot give a generated column a value").at(node.span);
  const columns = own.map(({ id }) => id);
  const key = { ...rule, columns, table: parent.id, keys, ...actions, ...(onDeleteSets && { onDeleteSets }) };
  return { ...table, foreignKeys: [...(table.foreignKeys ?? []), key] };
}

/** Before a change that gives a column other values. */
export function refuseReferred(table: Table, column: number, { catalog }: Binding): void {
  const all = [...catalog.tables.values()].flatMap(({ foreignKeys = [] }) => foreignKeys);
  const user = all.find((key) => key.table === table.id && key.keys.includes(column));
  if (user) throw stillUsed(table.name, user.name, "foreign key").hinting("drop the constraint first");
}

/** A rewrite also empties a table, but puts every row back. */
export function losesRows({ id }: Table, { catalog }: Binding): boolean {
  const removes = catalog.changes.some((change) => {
    if (!("tableId" in change) || change.tableId !== id) return false;
    return change.kind === "truncate" ? change.cause === "truncated" : /^(?:drop-partition|restore)$/.test(change.kind);
  });
  return removes || !!catalog.newRows.get(id)?.some(({ overwrites }) => overwrites);
}

function stillHolds(key: ForeignKey, child: Table, cascade: boolean, binding: Binding): boolean {
  const { catalog } = binding;
  if (!key.columns.every((id) => child.columns.some((column) => column.id === id))) return false;
  const [before, parent] = [binding.surroundings.catalog, catalog].map(({ tables }) => tableWithId(key.table, tables));
  const used = ({ name }: Table) => stillUsed(name, key.name, "foreign key");
  if (before && hasKey(before, key.keys) && !(parent && hasKey(parent, key.keys))) {
    if (!cascade) throw used(before).hinting(`drop it from "${child.name}" first, or add CASCADE`);
    binding.warnings.push(`the foreign key "${key.name}" of "${child.name}" is dropped too`);
    return false;
  }
  if (!parent || parent.id === child.id || parent.divided || !losesRows(parent, binding)) return true;
  if (rowsIn(child.files) > 0 || catalog.newRows.get(child.id)?.length)
    throw used(parent).hinting(`truncate "${child.name}" too`);
  if (child.files.length > 0) {
    // Only reading tells whether its tombstones have left a row.
    const { plan } = storedRows(child, child.files, binding);
    writeCount(refusing(plan, trueLiteral, stillUsed, used(parent).message, [], binding), binding);
  }
  catalog.change({ kind: "expect", name: child.name, tableId: child.id, seen: seenFiles(child.files) });
  return true;
}

/** After all of a job's changes. */
export function settleForeignKeys(cascade: boolean, binding: Binding): void {
  const { changes, newRows, tables } = binding.catalog;
  if (changes.length + newRows.size === 0) return;
  for (const child of [...tables.values()]) {
    const { foreignKeys: all = [] } = child;
    const foreignKeys = all.filter((key) => stillHolds(key, child, cascade, binding));
    if (foreignKeys.length < all.length) redefine(child, { foreignKeys }, binding);
  }
  markNewlyReferred(binding);
}

/** A job that is deleting a table's rows, and knows nothing of a new foreign key, must then fail. */
function markNewlyReferred(binding: Binding): void {
  const { catalog, surroundings } = binding;
  const spelled = ({ columns, table, keys }: ForeignKey): string => [columns, table, keys].join(" ");
  const defined = catalog.changes.flatMap((change) =>
    "table" in change ? change.table.id : change.kind === "restore" ? change.tableId : [],
  );
  for (const id of new Set(defined)) {
    const [before, now] = [surroundings.catalog, catalog].map(
      ({ tables }) => tableWithId(id, tables)?.foreignKeys ?? [],
    );
    for (const key of present(now).filter((own) => !before?.some((other) => spelled(other) === spelled(own)))) {
      const parent = tableWithId(key.table, catalog.tables);
      for (const leaf of parent ? leavesOf(parent, catalog.tables) : []) {
        const stored = surroundings.catalog.tables.get(leaf.name);
        if (stored?.id === leaf.id && stored.revision === leaf.revision) redefine(leaf, {}, binding);
      }
    }
  }
}
