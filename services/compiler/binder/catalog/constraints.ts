// CHECK, UNIQUE and PRIMARY KEY: their definitions, and the tests that a table's new rows must pass.

import { seenFiles } from "#lib/catalog/editor.ts";
import { localName } from "#lib/catalog/names.ts";
import type { Constraint, Enforcement, Table, TableDefinition } from "#lib/catalog/table.ts";
import { hideValuesSetting } from "#lib/cluster/erasure.ts";
import { present } from "#lib/errors/assert.ts";
import { checkViolated, duplicateKey } from "#lib/errors/codes/catalog.ts";
import { alreadyExists, invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { constraintsPrefix } from "#lib/session/settings.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { printText } from "#lib/types/print-text.ts";
import { equatable, hasSpellings } from "../../functions/core/keys.ts";
import { columnsIn, outputOf } from "../../plan/columns.ts";
import { type Column, call, type Expr, literal, type Operation, trueLiteral } from "../../plan/expr.ts";
import { and, caseWhen, compare, count, fail, isNull, not, or } from "../../plan/operations.ts";
import { compute, filter, type Plan } from "../../plan/plan.ts";
import type { ConstraintDefinition } from "../../syntax/ast.ts";
import type { Binding } from "../context.ts";
import { Projection } from "../projection.ts";
import { type NamedColumn, type Relation, refuseDuplicates, requireColumn, Scope } from "../scope.ts";
import { withinBounds } from "./divided/bounds.ts";
import { membersOf } from "./divided/tree.ts";
import { withForeignKey } from "./foreign-keys.ts";
import { bindStoredExpression, storedText } from "./stored-sql.ts";
import { storedRows } from "./table-rows.ts";
import { withinTypes } from "./user-types.ts";
import { uniqueIndexes, uniquelyBy } from "./written-indexes.ts";

function bindCheck(text: string, name: string, columns: readonly NamedColumn[], binding: Binding): Promise<Expr> {
  return bindStoredExpression(text, `the check "${name}"`, types.boolean, binding, new Scope([], columns, undefined));
}

function isTaken(name: string, { constraints = [], foreignKeys = [] }: TableDefinition): boolean {
  return [...constraints, ...foreignKeys].some((other) => other.name === name);
}

/** As PostgreSQL names one. */
export function freeName(
  sort: ConstraintDefinition["sort"],
  columns: readonly string[],
  table: TableDefinition,
): string {
  const ending =
    sort === "primary key" ? ["pkey"] : [...columns, { check: sort, unique: "key", "foreign key": "fkey" }[sort]];
  for (let number = 0; ; number++) {
    const name = [localName(table), ...ending].join("_") + (number || "");
    if (!isTaken(name, table)) return name;
  }
}

export async function withConstraint(
  table: TableDefinition,
  node: ConstraintDefinition,
  binding: Binding,
): Promise<TableDefinition> {
  const { sort: kind, span } = node;
  const { constraints = [], partitionedBy = [] } = table;
  if (table.external) throw notSupported("a constraint on files that others may write").at(span);
  const name =
    node.name?.text ??
    freeName(
      kind,
      node.columns.map(({ text }) => text),
      table,
    );
  if (isTaken(name, table)) throw alreadyExists("constraint", name).at(span);
  const { timing, unvalidated, nullsClash } = node;
  const rule = { name, ...(timing && { timing }), ...(unvalidated && { unvalidated }) };
  if (kind === "foreign key") return withForeignKey(table, rule, node, binding);
  if (node.check) {
    const all = table.columns.map(({ id, name, type }) => ({ id, name, column: binding.ids.column(name, type) }));
    const text = await storedText(
      node.check,
      `the check "${name}"`,
      types.boolean,
      binding,
      new Scope([], all, undefined),
    );
    const mentioned = columnsIn(await bindCheck(text, name, all, binding));
    const used = all.filter(({ column }) => mentioned.has(column.id));
    const check = { text, names: used.map((each) => each.name) };
    return { ...table, constraints: [...constraints, { ...rule, kind, columns: used.map(({ id }) => id), check }] };
  }
  refuseDuplicates("column", node.columns);
  const ids = node.columns.map((column) => requireColumn(table.columns, column).id);
  if (partitionedBy.some((id) => !ids.includes(id)))
    throw invalidQuery("a key of a partitioned table must hold all of its partition columns").at(span);
  if (table.columns.some(({ id, type }) => ids.includes(id) && type.kind === "bignumeric" && !type.precision))
    throw notSupported("a key on a bignumeric").at(span).hinting("declare its scale, as in numeric(80, 2)");
  if (table.columns.some(({ id, type }) => ids.includes(id) && type.kind === "numrange"))
    throw notSupported("a key on a numrange").at(span);
  const isPrimary = kind === "primary key";
  if (isPrimary && constraints.some((other) => other.kind === kind))
    throw invalidQuery("a table can have only one primary key").at(span);
  const columns = table.columns.map((each) =>
    isPrimary && ids.includes(each.id) ? { ...each, nullable: false } : each,
  );
  return {
    ...table,
    columns,
    constraints: [...constraints, { ...rule, kind, columns: ids, ...(nullsClash && { nullsClash }) }],
  };
}

/** Its first argument, and the others as `(1, a)`. */
const withValues: Operation = {
  name: "message with values",
  total: true,
  emit([message, ...values], { args }) {
    const texts = values.map((sql, at) => `COALESCE(${printText(sql, present(args[at + 1]).type, "sql")}, 'null')`);
    return `concat(${message}, '(', concat_ws(', ', NULL, ${[...texts, "NULL"].join(", ")}), ')')`;
  },
};

export function failure(kind: { code: string }, message: string, values: readonly Column[], type: DataType): Expr {
  const opening = literal(message, types.text);
  return fail(kind, values.length > 0 ? call(withValues, [opening, ...values], types.text) : opening, type);
}

/** It counts as volatile, so that nothing moves a test to rows that a filter or join would have left out. */
const inPlace: Operation = { name: "in place", volatile: true, emit: ([sql]) => `${sql}` };

/** As a filter, the test holds even where nothing reads the columns. */
export function refusing(
  plan: Plan,
  broken: Expr,
  kind: { code: string },
  message: string,
  values: readonly Column[],
  { ids, settings }: Binding,
): Plan {
  const column = ids.column("passes", types.boolean);
  const [opening, shown] =
    settings[hideValuesSetting] && values.length > 0 ? [`${message}(hidden)`, []] : [message, values];
  const expr = call(
    inPlace,
    [caseWhen([[broken, failure(kind, opening, shown, column.type)]], trueLiteral)],
    column.type,
  );
  return filter(compute(plan, [{ column, expr }]), [column]);
}

export function keysOf({ columns }: Relation, table: Table, constraint: Pick<Constraint, "columns">): Column[] {
  return constraint.columns.map((id) => present(columns[table.columns.findIndex((each) => each.id === id)]).column);
}

/** Whether the open transaction leaves the test to its COMMIT. */
export function isDeferred(
  { name, timing, unvalidated }: Enforcement & { name: string },
  { settings }: Binding,
): boolean {
  const mode = settings[`${constraintsPrefix}"${name}"`] ?? settings[`${constraintsPrefix}*`] ?? timing;
  return !!settings.transaction && !!timing && !unvalidated && mode?.toLowerCase() === "deferred";
}

/** One of these holds where a row's key cannot clash with any. */
export function exemptions(values: readonly Column[], { nullsClash }: Pick<Constraint, "nullsClash">): Expr[] {
  return nullsClash ? [] : values.map(isNull);
}

/** In a form that equal keys share. */
export function comparedKeys(plan: Plan, keys: readonly Column[], { ids }: Binding): { plan: Plan; values: Column[] } {
  const projection = new Projection(ids, outputOf(plan));
  const values = keys.map((key) => (hasSpellings(key.type) ? projection.column(equatable(key)) : key));
  return { plan: projection.over(plan), values };
}

export function clashes(
  left: readonly Column[],
  right: readonly Column[],
  { nullsClash }: Pick<Constraint, "nullsClash">,
): Expr[] {
  return left.map((column, at) => compare(nullsClash ? "==" : "=", column, present(right[at])));
}

/** The job then fails if another changes the table's rows meanwhile. */
export function expectUnchanged(table: Table, binding: Binding): void {
  const [{ name, id: tableId, files }, { catalog, surroundings }] = [table, binding];
  for (const member of membersOf(table, catalog.tables)) expectUnchanged(member, binding);
  const isKnown = catalog.changes.some((change) => change.kind === "expect" && change.tableId === tableId);
  if (!isKnown && surroundings.catalog.tables.has(name))
    catalog.change({ kind: "expect", name, tableId, seen: seenFiles(files) });
}

export function withCopies(
  input: Plan,
  keys: readonly Column[],
  key: Pick<Constraint, "nullsClash">,
  { ids }: Binding,
): { counted: Plan; isRepeated: Expr } {
  const copies = ids.column("copies", types.int64);
  const reductions = [{ column: copies, reducer: count, args: [] }];
  return {
    counted: { kind: "window", input, partitionBy: keys, order: [], reductions },
    isRepeated: and([compare(">", copies, literal(1, types.int64)), ...exemptions(keys, key).map(not)]),
  };
}

/** `stored` are the table's rows that stay beside these, unless these replace all that they could clash with. */
export function uniquely(
  rows: Relation,
  table: Table,
  constraint: Constraint,
  stored: Relation | undefined,
  binding: Binding,
): Relation {
  const { plan, values: keys } = comparedKeys(rows.plan, keysOf(rows, table, constraint), binding);
  const { counted, isRepeated } = withCopies(plan, keys, constraint, binding);
  const repeats = [isRepeated];
  if (stored) expectUnchanged(table, binding);
  if (stored && table.files.length > 0) {
    const held = comparedKeys(stored.plan, keysOf(stored, table, constraint), binding);
    repeats.push({
      kind: "subquery",
      mode: "any",
      plan: filter(held.plan, clashes(held.values, keys, constraint)),
      value: trueLiteral,
      type: types.boolean,
    });
  }
  const names = constraint.columns.map((id) => table.columns.find((each) => each.id === id)?.name).join(", ");
  const message = `the key "${constraint.name}" of table "${table.name}" would be repeated: (${names}) = `;
  return { ...rows, plan: refusing(counted, or(repeats), duplicateKey, message, keys, binding) };
}

export async function checked(given: Relation, table: Table, binding: Binding): Promise<Relation> {
  const rows = await withinTypes(given, table, binding);
  let plan = await withinBounds(rows, table, binding);
  for (const { check, name, columns } of table.constraints ?? []) {
    if (!check) continue;
    const keys = keysOf(rows, table, { columns });
    const named = keys.map((column, at) => ({ name: present(check.names[at]), column }));
    const holds = await bindCheck(check.text, name, named, binding);
    const message = `a row breaks the check "${name}" of table "${table.name}": (${check.names.join(", ")}) = `;
    plan = refusing(plan, not(holds), checkViolated, message, keys, binding);
  }
  return { ...rows, plan };
}

/** `joinsStored` is false where the rows replace all that they could clash with. */
export async function constrained(
  rows: Relation,
  table: Table,
  joinsStored: boolean,
  binding: Binding,
): Promise<Relation> {
  const stored = (): Relation | undefined => (joinsStored ? storedRows(table, table.files, binding) : undefined);
  const keys = (table.constraints ?? []).filter((key) => !key.check && !isDeferred(key, binding));
  let tested = await checked(rows, table, binding);
  for (const index of uniqueIndexes(table)) tested = await uniquelyBy(index, tested, table, stored(), binding);
  return keys.reduce((own, key) => uniquely(own, table, key, stored(), binding), tested);
}
