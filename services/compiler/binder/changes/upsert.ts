// INSERT with ON CONFLICT or RETURNING, or beside other changes.

import type { Constraint, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { changedTwice } from "#lib/errors/codes/catalog.ts";
import { invalidQuery, notSupported, unknownName } from "#lib/errors/codes/compile.ts";
import type { Expr } from "../../plan/expr.ts";
import { filter, join, type Plan } from "../../plan/plan.ts";
import type { Insert, OnConflict } from "../../syntax/ast.ts";
import { checked, clashes, expectUnchanged, refusing, withCopies } from "../catalog/constraints.ts";
import { asTableRows, offeredRows } from "../catalog/insert.ts";
import { uniqueIndexes } from "../catalog/written-indexes.ts";
import { bindCondition } from "../expression.ts";
import { type Relation, sequenceOf } from "../scope.ts";
import { firstComers } from "./first-comers.ts";
import { kept, type Rows, rowsOf, valuesAt } from "./rows.ts";
import { namedColumn, storedColumn } from "./target.ts";
import { type Affected, alter, type ChangeContext, nothingBeside, scopeOf } from "./update.ts";

export function insert(rows: Rows, { target, pending, binding }: ChangeContext, beside = nothingBeside): Affected {
  const use = kept("inserted rows", { plan: rows.plan, values: rows.values, beside }, binding);
  pending.of(target.table).insertions.push(use);
  return use;
}

/** The keys on which a clash is no error. */
function arbiters({ columns, constraint, span }: OnConflict, { target }: ChangeContext): Constraint[] {
  const { constraints = [], name } = target.table;
  const keys = constraints.filter(({ check }) => !check);
  if (constraint) {
    const key = keys.find((each) => each.name === constraint.text);
    if (key) return [key];
    throw unknownName("primary or unique key", constraint.text).at(constraint.span);
  }
  if (columns.length === 0 && uniqueIndexes(target.table).length > 0)
    throw notSupported("ON CONFLICT with a unique index that is partial or on expressions").at(span);
  if (columns.length === 0) return keys;
  const ids = new Set(columns.map((column) => namedColumn(target, column).id));
  const key = keys.find(({ columns }) => columns.length === ids.size && columns.every((id) => ids.has(id)));
  if (key) return [key];
  throw invalidQuery(`ON CONFLICT names no primary or unique key of "${name}"`).at(span);
}

function clashing(rows: Rows, others: Rows, key: Constraint, table: Table): Expr[] {
  return clashes(valuesAt(rows.values, table, key.columns), valuesAt(others.values, table, key.columns), key);
}

function unclashing(rows: Rows, key: Constraint, { target: { table }, pending }: ChangeContext): Rows {
  const others = pending.of(table).result();
  return { ...rows, plan: join("anti", rows.plan, others.plan, clashing(rows, others, key, table)) };
}

async function upsert(
  offered: () => Rows,
  key: Constraint,
  node: OnConflict,
  context: ChangeContext,
): Promise<Affected[]> {
  const { target, pending, binding } = context;
  const { table } = target;
  const [stored, proposed] = [pending.of(table).untouched(), offered()];
  const fresh = unclashing(offered(), key, context);
  const own = target.show({
    ...stored,
    plan: join("inner", stored.plan, proposed.plan, clashing(stored, proposed, key, table)),
  });
  const { plan, range } = target.show({ ...proposed, plan: own.plan });
  const excluded = { name: { text: "excluded", exact: true, span: node.span }, columns: range.columns };
  const scope = scopeOf(own.range, { ranges: [excluded], columns: excluded.columns });
  const where = node.where ? [bindCondition(node.where, { ...context, scope, clause: "WHERE" })] : [];
  const message = `ON CONFLICT DO UPDATE cannot change a row of "${table.name}" twice, but several rows have the key `;
  const once = (rows: Rows): Plan => {
    const values = valuesAt(rows.values, table, key.columns);
    const { counted, isRepeated } = withCopies(rows.plan, values, key, binding);
    return refusing(counted, isRepeated, changedTwice, message, values);
  };
  const chosen = { ...stored, plan: once({ ...stored, plan: filter(plan, where) }) };
  return [
    await alter(chosen, { scope, beside: nothingBeside }, present(node.assignments), context),
    insert({ ...fresh, plan: once(fresh) }, context),
  ];
}

async function onConflict(rows: Relation, node: OnConflict, context: ChangeContext): Promise<Affected[]> {
  const { target, binding } = context;
  const { table } = target;
  const keys = arbiters(node, context);
  const deferrable = keys.find(({ timing }) => timing);
  if (deferrable) throw invalidQuery(`ON CONFLICT cannot use "${deferrable.name}", which is DEFERRABLE`).at(node.span);
  // As in PostgreSQL, a row that is then left out must pass the checks too.
  const offered = rowsOf(await checked(rows, table, binding));
  if (keys.length > 0) expectUnchanged(table, binding);
  if (node.assignments) return upsert(kept("offered rows", offered, binding), present(keys[0]), node, context);
  const keyValues = keys.map(({ columns, nullsClash }) => ({
    values: valuesAt(offered.values, table, columns),
    nullsClash,
  }));
  const unclashed = (plan: Plan): Plan =>
    keys.reduce((left, key) => unclashing(left, key, context), { ...offered, plan }).plan;
  return [insert(firstComers(offered, sequenceOf(rows), keyValues, unclashed, binding), context)];
}

export async function bindUpsert(node: Insert, context: ChangeContext): Promise<Affected[]> {
  const { target, binding } = context;
  const { table } = target;
  if (node.overwrite) throw notSupported("INSERT OVERWRITE with other changes, ON CONFLICT, RETURNING or a view");
  const listed = node.columns.map((name) => namedColumn(target, name));
  const { relation, targets, fixed } = await offeredRows(node, table, context, (given) =>
    listed.length > 0 ? listed : target.columns.slice(0, node.spec ? undefined : given).map(storedColumn),
  );
  const rows = await asTableRows(relation, table, targets, binding, fixed);
  return node.onConflict ? onConflict(rows, node.onConflict, context) : [insert(rowsOf(rows), context)];
}
