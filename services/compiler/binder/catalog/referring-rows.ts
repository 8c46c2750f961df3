// The test that a table's new rows refer only to rows that are there.
import type { ForeignKey, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { foreignKeyViolated } from "#lib/errors/codes/catalog.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, trueLiteral } from "../../plan/expr.ts";
import { and, isNull, not, or } from "../../plan/operations.ts";
import { filter } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import type { Relation } from "../scope.ts";
import { expectUnchanged, isDeferred, keysOf, refusing } from "./constraints.ts";
import { matches, tableWithId } from "./foreign-keys.ts";
import { tableRowset } from "./table-rows.ts";

export type RowTest = (rows: Relation) => Relation;

export function referredTable(key: ForeignKey, binding: Binding): Table {
  const parent = tableWithId(key.table, binding.catalog.tables);
  if (!parent || !key.keys.every((id) => parent.columns.some((column) => column.id === id)))
    throw invalidQuery(`the key that "${key.name}" refers to is gone`).hinting("drop the constraint");
  expectUnchanged(parent, binding);
  return parent;
}

/** `referred` are the parent's rows. */
export function referringOnly(
  rows: Relation,
  table: Table,
  key: ForeignKey,
  parent: Table,
  referred: Relation,
  binding: Binding,
): Relation {
  const values = keysOf(rows, table, key);
  const equal = keysOf(referred, parent, { columns: key.keys }).map((each, at) => matches(present(values[at]), each));
  const plan = filter(referred.plan, equal);
  const isThere: Expr = { kind: "subquery", mode: "any", plan, value: trueLiteral, type: types.boolean };
  const refers = (key.matchesFully ? or : and)(values.map((value) => not(isNull(value))));
  const message = `a row breaks the foreign key "${key.name}" of table "${table.name}": "${parent.name}" has no `;
  return {
    ...rows,
    plan: refusing(rows.plan, and([refers, not(isThere)]), foreignKeyViolated, message, values, binding),
  };
}

async function testOf(key: ForeignKey, table: Table, binding: Binding): Promise<RowTest> {
  const parent = referredTable(key, binding);
  const isReplaced = binding.catalog.newRows.get(parent.id)?.some(({ overwrites }) => overwrites);
  const name = { text: parent.name, exact: true, span: { start: 0, end: 0 } };
  const rowset = await tableRowset(isReplaced ? { ...parent, files: [] } : parent, name, binding);
  return (rows) => referringOnly(rows, table, key, parent, rowset.use(), binding);
}

/** By the table's id. They come before any write is planned, since they also read the rows that the job adds. */
export async function referenceTests(binding: Binding): Promise<Map<string, RowTest[]>> {
  const { tables, newRows } = binding.catalog;
  const tests = new Map<string, RowTest[]>();
  for (const table of tables.values()) {
    for (const key of newRows.get(table.id)?.length ? (table.foreignKeys ?? []) : [])
      if (!isDeferred(key, binding))
        tests.set(table.id, [...(tests.get(table.id) ?? []), await testOf(key, table, binding)]);
  }
  return tests;
}
