import { present } from "#lib/errors/assert.ts";
import { invalidQuery, limitExceeded } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { types } from "#lib/types/data-type.ts";
import { unlessNull } from "../functions/core/conversions.ts";
import { hasSpellings } from "../functions/core/keys.ts";
import { mayVanish } from "../functions/core/vanishing.ts";
import type { AggregateFunction } from "../functions/library.ts";
import { columnSet, columnsIn, isCorrelated, mentionsAny, outputOf } from "../plan/columns.ts";
import {
  argsOf,
  type Column,
  call,
  type Expr,
  exprKey,
  literal,
  mapArgs,
  type Operation,
  type Reducer,
} from "../plan/expr.ts";
import { anyValue, kernelReducer, widenOperation } from "../plan/operations.ts";
import { aggregate, compute, type Plan } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { mapExprs, substituteInPlan, transformUp } from "../plan/traverse.ts";
import type { Select } from "../syntax/ast.ts";
import { groupingBy } from "./equal-rows.ts";
import { groupBySets } from "./grouping-sets.ts";
import { Projection } from "./projection.ts";
import { type Reductions, toReduction } from "./reductions.ts";
import type { NamedColumn, Range } from "./scope.ts";

export interface Grouped {
  readonly plan: Plan;
  /** Restates an expression over the input's rows as one over the groups. */
  lift(expr: Expr): Expr;
}

export interface Collected {
  readonly aggregates: Reductions;
  readonly windows: Reductions;
  /** The input as the script names it. */
  readonly columns: readonly NamedColumn[];
  readonly ranges?: readonly Range[];
  readonly mentions: ReadonlyMap<Column["id"], Span>;
  readonly groupingSets?: Select["groupingSets"];
}

export interface GroupKey {
  readonly expr: Expr;
  readonly span: Span;
  /** The selected item that it names. */
  readonly item?: Expr | undefined;
}

const groupingReducer = kernelReducer("grouping");
const onlyValue: Reducer = { ...anyValue, orderSensitive: false, merge: () => onlyValue };
const maxGroupingArguments = 31;

/** GROUPING(...) belongs to a query as an aggregate does, so it is collected as one. */
export const groupingFunction: AggregateFunction = {
  use: "aggregate",
  build(args, reduce) {
    if (args.length === 0) throw invalidQuery("GROUPING needs a key");
    if (args.length > maxGroupingArguments) throw limitExceeded("the number of keys in GROUPING", maxGroupingArguments);
    return reduce(groupingReducer, args, types.int32);
  },
};

function distinctSets(sets: readonly ReadonlySet<number>[]): ReadonlySet<number>[] {
  return [...new Map(sets.map((set) => [[...set].sort().join(), set])).values()];
}

/** A bit for each of the keys, set where the group's set lacks it. */
function groupingBits(keys: readonly number[], sets: readonly ReadonlySet<number>[], set: Column): Expr {
  const bits = sets.map((members) => keys.reduce((value, key) => value * 2 + Number(!members.has(key)), 0));
  return call(
    { name: `grouping ${bits.join()}`, total: true, emit: ([at]) => `([${bits}][${at} + 1])` },
    [set],
    types.int32,
  );
}

const narrowing: Operation = { ...widenOperation, name: "narrow" };

function underWidening(expr: Expr): Expr[] {
  const [inner] = expr.type.kind === "decimal" ? (argsOf(expr, widenOperation) ?? []) : [];
  return inner ? [inner, ...underWidening(inner)] : [];
}

export function group(input: Plan, keys: readonly GroupKey[], collected: Collected, ids: Ids): Grouped {
  const { aggregates, windows, groupingSets } = collected;
  const reduced = columnSet([...aggregates.pending, ...windows.pending].map(({ column }) => column));
  const misplaced = keys.find(({ expr }) => mentionsAny(expr, reduced));
  if (misplaced) throw invalidQuery("an aggregate or window function is not allowed in GROUP BY").at(misplaced.span);

  const projection = new Projection(ids, outputOf(input));
  const unique = new Map(keys.map(({ expr }) => [exprKey(expr), expr]));
  const positions = new Map([...unique.keys()].map((key, at) => [key, at]));
  const positionOf = (expr: Expr): number => {
    const at = positions.get(exprKey(expr));
    if (at === undefined) throw invalidQuery("GROUPING takes only what is in GROUP BY");
    return at;
  };
  const keyValues = [...unique.values()].map((expr) => projection.column(expr));
  const reductions = aggregates.pending
    .filter(({ reducer }) => reducer !== groupingReducer)
    .map((pending) => toReduction(pending, (expr) => projection.column(expr)));

  const written = groupingSets?.sets.map((set) => new Set(set.map((at) => positionOf(present(keys[at]).expr)))) ?? [];
  const sets = groupingSets?.distinct ? distinctSets(written) : written;
  const isAlwaysKey = (column: Column): boolean =>
    positions.has(exprKey(column)) && sets.every((set) => set.has(positionOf(column)));
  // A primary key decides the rest of its row.
  const dependents = (collected.ranges ?? [])
    .flatMap(({ primaryKey, columns }) => (primaryKey?.every(isAlwaysKey) ? columns : []))
    .filter(({ column }) => !positions.has(exprKey(column)))
    .map(({ column }) => ({ column: ids.like(column), reducer: onlyValue, args: [column] as const }));
  const {
    plan: rows,
    keys: keyColumns,
    ...own
  } = groupingBy({ plan: projection.over(input), columns: keyValues }, ids);
  reductions.push(...dependents, ...own.reductions);
  const bySets = sets.length > 1 ? groupBySets(rows, keyColumns, sets, reductions, ids) : undefined;
  const groupings = aggregates.pending
    .filter(({ reducer }) => reducer === groupingReducer)
    .map(({ column, args }) => {
      const asked = args.map(positionOf);
      return { column, expr: bySets ? groupingBits(asked, sets, bySets.set) : literal(0, types.int32) };
    });
  const groups = compute(bySets?.plan ?? aggregate(rows, keyColumns, reductions), groupings);
  const masks = new Projection(ids, outputOf(groups));
  const shown = own.shown.map((value, at) => {
    const key = bySets?.keys[at];
    return !key ? value : value === keyColumns[at] ? key : masks.column(unlessNull(key, value));
  });
  const plan = masks.over(groups);

  const inGroup = (expr: Expr): Column | undefined => shown[positions.get(exprKey(expr)) ?? -1];
  const renamed = new Map(dependents.map(({ column, args: [source] }) => [source.id, column]));
  for (const { expr } of keys)
    if (expr.kind === "column" && (bySets || hasSpellings(expr.type))) renamed.set(expr.id, present(inGroup(expr)));
  // Arithmetic on `n::numeric` looks through the cast, so that key must give `n` back.
  const widened = new Map(keys.flatMap(({ expr }) => underWidening(expr).map((inner) => [exprKey(inner), expr])));
  // Nor does `round(key, 2)` keep the test that the key has not vanished.
  const untested = new Map(keys.map(({ expr }) => [exprKey(mayVanish(expr)), expr]));
  const replaceKeys = (expr: Expr): Expr => {
    // A literal may be a function's option, which must stay one.
    if (expr.kind === "literal") {
      const named = bySets && keys.find(({ item }) => item === expr);
      return named ? present(inGroup(named.expr)) : expr;
    }
    const key =
      inGroup(expr) ?? inGroup(untested.get(exprKey(expr)) ?? expr) ?? (expr.kind === "column" && renamed.get(expr.id));
    if (key) return key;
    const wider = widened.get(exprKey(expr));
    if (wider) return call(narrowing, [present(inGroup(wider))], expr.type);
    if (expr.kind !== "subquery") return mapArgs(expr, replaceKeys);
    // The query of an inlined function has its arguments in it.
    const inKeys = (part: Expr): Expr => (part.kind === "call" && inGroup(part)) || mapArgs(part, inKeys);
    const inner = isCorrelated(expr.plan) ? transformUp(expr.plan, (node) => mapExprs(node, inKeys)) : expr.plan;
    return {
      ...expr,
      plan: renamed.size > 0 ? substituteInPlan(inner, renamed) : inner,
      value: replaceKeys(expr.value),
    };
  };
  return { plan, lift: (expr) => checkGrouped(replaceKeys(expr), input, plan, collected) };
}

function checkGrouped(expr: Expr, input: Plan, groups: Plan, { columns, mentions }: Collected): Expr {
  for (const { id, name } of columnsIn(expr).values()) {
    if (!outputOf(input).has(id) || outputOf(groups).has(id)) continue;
    const written = columns.find(({ column }) => column.id === id)?.name ?? name;
    const error = invalidQuery(`the column "${written}" must be in GROUP BY or inside an aggregate`);
    const span = mentions.get(id);
    throw span ? error.at(span) : error;
  }
  return expr;
}
