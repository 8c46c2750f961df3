// The test that a table's new rows refer only to rows that are there.
import { seenFiles } from "#lib/catalog/editor.ts";
import type { ForeignKey, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { foreignKeyViolated } from "#lib/errors/codes/catalog.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, trueLiteral } from "../../plan/expr.ts";
import { and, isNull, not } from "../../plan/operations.ts";
import { filter } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import type { Relation } from "../scope.ts";
import { keysOf, refusing } from "./constraints.ts";
import { matches, tableWithId } from "./foreign-keys.ts";
import { tableRowset } from "./table-rows.ts";

export type RowTest = (rows: Relation) => Relation;

async function testOf(key: ForeignKey, table: Table, binding: Binding): Promise<RowTest> {
  const { catalog } = binding;
  const parent = tableWithId(key.table, catalog.tables);
  if (!parent || !key.keys.every((id) => parent.columns.some((column) => column.id === id)))
    throw invalidQuery(`the key that "${key.name}" refers to is gone`).hinting("drop the constraint");
  const isReplaced = catalog.newRows.get(parent.id)?.some(({ overwrites }) => overwrites);
  const name = { text: parent.name, exact: true, span: { start: 0, end: 0 } };
  const rowset = await tableRowset(isReplaced ? { ...parent, files: [] } : parent, name, binding);
  if (binding.surroundings.catalog.tables.has(parent.name))
    catalog.change({ kind: "expect", name: parent.name, tableId: parent.id, seen: seenFiles(parent.files) });
  return (rows) => {
    const [referred, values] = [rowset.use(), keysOf(rows, table, key)];
    const equal = keysOf(referred, parent, { columns: key.keys }).map((each, at) => matches(present(values[at]), each));
    const plan = filter(referred.plan, equal);
    const isThere: Expr = { kind: "subquery", mode: "any", plan, value: trueLiteral, type: types.boolean };
    const broken = and([...values.map((value) => not(isNull(value))), not(isThere)]);
    const message = `a row breaks the foreign key "${key.name}" of table "${table.name}": "${parent.name}" has no `;
    return { ...rows, plan: refusing(rows.plan, broken, foreignKeyViolated, message, values) };
  };
}

/** By the table's id. They come before any write is planned, since they also read the rows that the job adds. */
export async function referenceTests(binding: Binding): Promise<Map<string, RowTest[]>> {
  const { tables, newRows } = binding.catalog;
  const tests = new Map<string, RowTest[]>();
  for (const table of tables.values()) {
    for (const key of newRows.get(table.id)?.length ? (table.foreignKeys ?? []) : [])
      tests.set(table.id, [...(tests.get(table.id) ?? []), await testOf(key, table, binding)]);
  }
  return tests;
}
