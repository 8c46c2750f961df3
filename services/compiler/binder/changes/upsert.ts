// INSERT with ON CONFLICT or RETURNING, or beside other changes.
import { logKeyOf, primaryKeyOf } from "#lib/catalog/keyed/key.ts";
import { present } from "#lib/errors/assert.ts";
import { changedTwice } from "#lib/errors/codes/catalog.ts";
import { invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { filter, join, type Plan } from "../../plan/plan.ts";
import type { Insert, OnConflict } from "../../syntax/ast.ts";
import { checked, clashes, comparedKeys, expectUnchanged, refusing, withCopies } from "../catalog/constraints.ts";
import { asTableRows, offeredRows } from "../catalog/insert.ts";
import { uniqueIndexes } from "../catalog/written-indexes.ts";
import { bindCondition } from "../expression.ts";
import { type Relation, sequenceOf } from "../scope.ts";
import { type Arbiter, arbiters } from "./arbiters.ts";
import { firstComers } from "./first-comers.ts";
import { asWholes, placeAsColumn } from "./insert-parts.ts";
import { kept, type Rows, rowsOf, valuesAt } from "./rows.ts";
import { namedColumn, storedColumn } from "./target.ts";
import { type Affected, alter, type ChangeContext, nothingBeside, scopeOf } from "./update.ts";

export async function insert(
  rows: Rows,
  { target, pending, binding }: ChangeContext,
  beside = nothingBeside,
): Promise<Affected> {
  const use = kept("inserted rows", { plan: rows.plan, values: rows.values, beside }, binding);
  await pending.insert(target.table, use);
  return use;
}

/** Both have keys for their values. */
function meeting(type: "inner" | "anti", left: Rows, right: Rows, key: Arbiter): Plan {
  return join(type, left.plan, right.plan, clashes(left.values, right.values, key));
}

async function upsert(
  offered: () => Rows,
  key: Arbiter,
  node: OnConflict,
  context: ChangeContext,
): Promise<Affected[]> {
  const { target, pending, binding } = context;
  const { table } = target;
  const message = `ON CONFLICT DO UPDATE cannot change a row of "${table.name}" twice, but several rows have the key `;
  const once = (plan: Plan, { values }: Rows): Plan => {
    const { counted, isRepeated } = withCopies(plan, values, key, binding);
    return refusing(counted, isRepeated, changedTwice, message, values, binding);
  };
  const [stored, proposed, fresh] = [pending.untouched(table), offered(), offered()];
  const [storedKeys, freshKeys] = [await key.keyed(stored), await key.keyed(fresh)];
  const unclashed = meeting("anti", freshKeys, await key.keyed(pending.result(table)), key);

  const own = target.show({ ...stored, plan: meeting("inner", storedKeys, await key.keyed(proposed), key) });
  const { plan, range } = target.show({ ...proposed, plan: own.plan });
  const excluded = { name: { text: "excluded", exact: true, span: node.span }, columns: range.columns };
  const scope = scopeOf(own.range, { ranges: [excluded], columns: excluded.columns });
  const where = node.where ? [bindCondition(node.where, { ...context, scope, clause: "WHERE" })] : [];
  const chosen = { ...stored, plan: once(filter(plan, where), storedKeys) };
  return [
    await alter(chosen, { scope, beside: nothingBeside }, present(node.assignments), context),
    await insert({ ...fresh, plan: once(unclashed, freshKeys) }, context),
  ];
}

async function onConflict(rows: Relation, node: OnConflict, context: ChangeContext): Promise<Affected[]> {
  const { target, pending, binding } = context;
  const { table } = target;
  const keys = await arbiters(node, context);
  // As in PostgreSQL, a row that is then left out must pass the checks too.
  let offered = rowsOf(await checked(rows, table, binding));
  if (keys.length > 0) expectUnchanged(table, binding);
  if (node.assignments) return upsert(kept("offered rows", offered, binding), present(keys[0]), node, context);
  const sides: { key: Arbiter; own: Rows; held: Rows }[] = [];
  for (const key of keys) {
    const own = await key.keyed(offered);
    sides.push({ key, own, held: await key.keyed(pending.result(table)) });
    offered = { ...offered, plan: own.plan };
  }
  const unclashed = (all: Plan): Plan =>
    sides.reduce((plan, { key, own, held }) => meeting("anti", { ...own, plan }, held, key), all);
  const values = sides.map(({ key, own }) => ({ values: own.values, nullsClash: key.nullsClash }));
  return [await insert(firstComers(offered, sequenceOf(rows), values, unclashed, binding), context)];
}

/** UPSERT. Where only the primary key must be unique, it need not read the table. */
async function replaceRows(rows: Rows, context: ChangeContext): Promise<Affected[]> {
  const { target, pending, binding } = context;
  const { table } = target;
  const [key, { constraints = [], columns }] = [primaryKeyOf(table), table];
  if (!key) throw invalidQuery(`UPSERT needs a primary key that is not deferrable, and "${table.name}" has none`);
  const offered = kept("offered rows", { ...rows, beside: nothingBeside }, binding);
  if (logKeyOf(table) && constraints.filter(({ check }) => !check).length + uniqueIndexes(table).length === 1) {
    pending.replace(table, offered);
    return [offered];
  }
  const matched = (type: "inner" | "anti", own: Rows, stored: Rows): Plan => {
    const keyed = ({ plan, values }: Rows): Rows => comparedKeys(plan, valuesAt(values, table, key), binding);
    const [left, right] = [keyed(own), keyed(stored)];
    return join(type, left.plan, right.plan, clashes(left.values, right.values, {}));
  };
  const [stored, known, fresh] = [pending.untouched(table), offered(), offered()];
  const unmatched = { ...fresh, plan: matched("anti", fresh, pending.untouched(table)) };
  const replaced = { ...known, plan: matched("inner", known, stored), id: stored.id, old: stored.values };
  const updated = kept("updated rows", replaced, binding);
  await pending.alter(table, { kind: "update", assigned: columns.map(({ id }) => id), rows: updated });
  return [updated, await insert(unmatched, context)];
}

export async function bindUpsert(node: Insert, context: ChangeContext): Promise<Affected[]> {
  const [{ target, binding }, { places }] = [context, node];
  const { table } = target;
  if (node.overwrite) throw notSupported("INSERT OVERWRITE with other changes, ON CONFLICT, RETURNING or a view");
  const listed =
    places?.map((place) => placeAsColumn(place, context)) ?? node.columns.map((name) => namedColumn(target, name));
  const offered = await offeredRows(node, table, context, (given) =>
    listed.length > 0 ? listed : target.columns.slice(0, node.spec ? undefined : given).map(storedColumn),
  );
  const { relation, targets } = places ? asWholes(offered.relation, offered.targets, places, context) : offered;
  const rows = await asTableRows(relation, table, targets, binding, offered.fixed);
  if (node.replaces) return replaceRows(rowsOf(rows), context);
  return node.onConflict ? onConflict(rows, node.onConflict, context) : [await insert(rowsOf(rows), context)];
}
