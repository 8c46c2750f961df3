// INSERT with ON CONFLICT or RETURNING, or beside other changes.
import { present } from "#lib/errors/assert.ts";
import { changedTwice } from "#lib/errors/codes/catalog.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { filter, join, type Plan } from "../../plan/plan.ts";
import type { Insert, OnConflict } from "../../syntax/ast.ts";
import { checked, clashes, expectUnchanged, refusing, withCopies } from "../catalog/constraints.ts";
import { asTableRows, offeredRows } from "../catalog/insert.ts";
import { bindCondition } from "../expression.ts";
import { type Relation, sequenceOf } from "../scope.ts";
import { type Arbiter, arbiters } from "./arbiters.ts";
import { firstComers } from "./first-comers.ts";
import { asWholes, placeAsColumn } from "./insert-parts.ts";
import { kept, type Rows, rowsOf } from "./rows.ts";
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
  return node.onConflict ? onConflict(rows, node.onConflict, context) : [await insert(rowsOf(rows), context)];
}
