// A divided table holds no rows. Its members do, or theirs: each has the same columns, in any order.
import type { Table, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";

type Tables = ReadonlyMap<string, Table>;

export function membersOf({ name, divided }: TableDefinition, tables: Tables): Table[] {
  if (!divided) return [];
  const byId = new Map([...tables.values()].map((table) => [table.id, table]));
  return divided.members.map(({ table: id }) => {
    const member = byId.get(id);
    if (!member) throw invalidQuery(`a partition of "${name}" is gone, or was not granted with it`);
    return member;
  });
}

export function parentOf({ id }: TableDefinition, tables: Tables): Table | undefined {
  for (const table of tables.values()) if (table.divided?.members.some((member) => member.table === id)) return table;
  return undefined;
}

/** The table, its parent and so on. */
export function lineOf(table: Table, tables: Tables): Table[] {
  const parent = parentOf(table, tables);
  return [table, ...(parent ? lineOf(parent, tables) : [])];
}

/** The table and all below it, parents first. */
export function treeOf(table: Table, tables: Tables): Table[] {
  return [table, ...membersOf(table, tables).flatMap((member) => treeOf(member, tables))];
}

export function leavesOf(table: Table, tables: Tables): Table[] {
  return treeOf(table, tables).filter(({ divided }) => !divided);
}

/** `items` go with the columns of `from`. */
export function inOrderOf<Item>(to: TableDefinition, items: readonly Item[], from: TableDefinition): Item[] {
  return to.columns.map(({ name }) => present(items[from.columns.findIndex((column) => column.name === name)]));
}

/** The same part of a definition, with the ids that `to` has for the columns. */
export function movedTo<Part extends { columns: number[] }>(
  to: TableDefinition,
  part: Part,
  from: TableDefinition,
): Part {
  const nameOf = (id: number): string | undefined => from.columns.find((column) => column.id === id)?.name;
  return { ...part, columns: part.columns.map((id) => to.columns.find(({ name }) => name === nameOf(id))?.id ?? -1) };
}

/** Whether two constraints of one table ask the same. */
export function isSameRule(...rules: [object, object]): boolean {
  const [a, b] = rules.map((rule) =>
    JSON.stringify(
      Object.entries(rule)
        .filter(([key, value]) => key !== "name" && value !== undefined)
        .sort(),
    ),
  );
  return a === b;
}

export function isInherited(rule: { columns: number[] }, table: Table, tables: Tables): boolean {
  const parent = parentOf(table, tables);
  const rules = [...(parent?.constraints ?? []), ...(parent?.foreignKeys ?? [])];
  return rules.some((other) => isSameRule(rule, movedTo(table, other, present(parent))));
}
