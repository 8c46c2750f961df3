// `x op ANY (rows)` is true if some row matches, else null if some comparison is null, else false.
import { present } from "#lib/errors/assert.ts";
import { isNested, types } from "#lib/types/data-type.ts";
import { type ColumnSet, columnsIn, isCorrelated, isOver, mentionsAny, outputOf } from "../../plan/columns.ts";
import {
  argsOf,
  type Column,
  type Expr,
  falseLiteral,
  isLiteral,
  literal,
  type Reducer,
  type Subquery,
  trueLiteral,
} from "../../plan/expr.ts";
import {
  and,
  coalesce,
  coalesceOperation,
  compare,
  conjuncts,
  count,
  isNull,
  kernelReducer,
  or,
} from "../../plan/operations.ts";
import { aggregate, compute, filter, type Plan, type Reduction, type Shared } from "../../plan/plan.ts";
import type { Ids } from "../../plan/program.ts";
import { substitute } from "../../plan/traverse.ts";
import { asComparison, type Compared, isMovable, mirrored } from "../predicates.ts";
import { type Rewriter, share, useAgain } from "./apply.ts";

export interface AnyAsScalars {
  /** Whether some row matches; null counts as no. May hold scalar subqueries. */
  readonly found: Expr;
  /** Given that none matches, whether some comparison is null. Never null itself. */
  readonly unknown: Expr;
  /** A one-row plan whose columns the two mention. */
  readonly summarize?: Plan;
  /** The matching rows, for a caller that would rather join with them than use `found`. */
  readonly matches?: Plan;
}

const least: Reducer = kernelReducer("min", { merge: () => least });
const greatest: Reducer = kernelReducer("max", { merge: () => greatest });
const zero = literal(0, types.int64);

export function isTwoValued(test: Expr): boolean {
  return conjuncts(test).every((term) => {
    const fallback = argsOf(term, coalesceOperation)?.at(-1);
    return asComparison(term)?.symbol === "==" || (fallback !== undefined && isLiteral(fallback, false));
  });
}

export function anyAsScalars({ plan, value }: Subquery, rewriter: Rewriter): AnyAsScalars {
  const { ids } = rewriter;
  if (isTwoValued(value)) return { found: exists(filter(plan, [value]), ids), unknown: falseLiteral };
  const pairs = conjuncts(value).map((term) => outerAgainstInner(term, outputOf(plan)));
  const [first, second] = pairs;
  if (isCorrelated(plan) || !first || pairs.some((pair) => !pair || (second && pair.symbol !== "=")))
    return byCounting(plan, value, ids);
  if (first.symbol !== "=") return byExtremes(plan, first, ids);

  // A hash join finds the matches; only nulls can make the rest unknown.
  const rows = share(rewriter.flatten(plan), "subquery", rewriter);
  const matches = filter(rows, [value]);
  const found = exists(matches, ids);
  if (!second) return { ...summary(useAgainWith(rows, first, ids), ids), found, matches };
  const withNulls = (side: "left" | "right"): Expr => {
    const { plan: again, renamed } = useAgain(rows, ids);
    const hasNull = or(pairs.map((pair) => isNull(present(pair)[side])));
    return exists(
      filter(
        again,
        [hasNull, isNull(value)].map((condition) => substitute(condition, renamed)),
      ),
      ids,
    );
  };
  return { found, matches, unknown: or([withNulls("left"), withNulls("right")]) };
}

/** The comparison with the enclosing query's value on the left and the subquery's on the right. */
function outerAgainstInner(term: Expr, inner: ColumnSet): Compared | undefined {
  const compared = isMovable(term) ? asComparison(term) : undefined;
  if (!compared || compared.symbol === "==" || isNested(compared.left.type)) return undefined;
  return [compared, mirrored(compared)].find(
    ({ left, right }) => !mentionsAny(left, inner) && columnsIn(right).size > 0 && isOver(right, inner),
  );
}

function exists(plan: Plan, ids: Ids): Expr {
  const column = ids.column("matches", types.int64);
  const counted = aggregate(plan, [], [{ column, reducer: count, args: [] }]);
  return compare(">", { kind: "subquery", mode: "scalar", plan: counted, value: column, type: types.int64 }, zero);
}

function useAgainWith(rows: Shared, compared: Compared, ids: Ids): [Plan, Compared] {
  const { plan, renamed } = useAgain(rows, ids);
  return [plan, { ...compared, right: substitute(compared.right, renamed) }];
}

/** Counts the rows and their nulls, and reduces the compared value by each of `more`. */
function summary(
  [plan, { left, right }]: [Plan, Compared],
  ids: Ids,
  more: readonly Omit<Reduction, "args">[] = [],
): { summarize: Plan; unknown: Expr } {
  const [value, rows, values] = [
    ids.column("value", right.type),
    ids.column("rows", types.int64),
    ids.column("values", types.int64),
  ];
  const reductions = [
    { column: rows, reducer: count, args: [] },
    ...[{ column: values, reducer: count }, ...more].map((part) => ({ ...part, args: [value] })),
  ];
  return {
    summarize: aggregate(compute(plan, [{ column: value, expr: right }]), [], reductions),
    unknown: and([compare(">", rows, zero), or([isNull(left), compare(">", rows, values)])]),
  };
}

function byExtremes(plan: Plan, compared: Compared, ids: Ids): AnyAsScalars {
  const { symbol, left, right } = compared;
  const extreme = (reducer: Reducer): { column: Column; reducer: Reducer } => ({
    column: ids.column(reducer.name, right.type),
    reducer,
  });
  const extremes = [extreme(least), extreme(greatest)];
  return {
    ...summary([plan, compared], ids, extremes),
    found: or(extremes.map(({ column }) => compare(symbol, left, column))),
  };
}

function byCounting(plan: Plan, test: Expr, ids: Ids): AnyAsScalars {
  const [outcome, possible, certain] = [
    ids.column("outcome", types.boolean),
    ids.column("possible", types.int64),
    ids.column("certain", types.int64),
  ];
  const candidates = filter(compute(plan, [{ column: outcome, expr: test }]), [coalesce(outcome, trueLiteral)]);
  const reductions = [
    { column: possible, reducer: count, args: [] },
    { column: certain, reducer: count, args: [outcome] },
  ];
  return {
    summarize: aggregate(candidates, [], reductions),
    found: compare(">", certain, zero),
    unknown: compare(">", possible, zero),
  };
}
