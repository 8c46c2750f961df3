import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { isCorrelated, isOver, outerColumnsOf, outputOf } from "../../plan/columns.ts";
import { type Column, call, canFail, type Expr, isLiteral, trueLiteral } from "../../plan/expr.ts";
import { compare, conjuncts, random } from "../../plan/operations.ts";
import { aggregate, compute, filter, type JoinType, join, type Plan, type Shared } from "../../plan/plan.ts";
import { type Ids, type SharedRowset, useShared } from "../../plan/program.ts";
import { isVolatilePlan, substitute } from "../../plan/traverse.ts";
import { isMovable } from "../predicates.ts";
import { pushDomain } from "./domain.ts";

export interface Rewriter {
  readonly ids: Ids;
  define(rowset: SharedRowset): void;
  /** Decorrelates a plan that mentions no enclosing query. */
  flatten(closed: Plan): Plan;
}

/** Makes a flat plan a rowset that is computed once, and gives the use that keeps its columns. */
export function share(plan: Plan, name: string, { ids, define }: Rewriter): Shared {
  if (plan.kind === "shared") return plan;
  const id = ids.rowset();
  define({ id, name, plan });
  return useShared(id, [...outputOf(plan).values()]);
}

/** Another use of the same rowset, and what its columns are called there. */
export function useAgain(use: Shared, ids: Ids): { plan: Shared; renamed: Map<Column["id"], Column> } {
  const renamed = new Map(use.reads.map(({ column }) => [column.id, ids.like(column)]));
  const reads = use.reads.map(({ column, source }) => ({ column: present(renamed.get(column.id)), source }));
  return { plan: { ...use, reads }, renamed };
}

/**
 * Joins each row of the flat plan `left` with the rows that `right` gives for it. Where `guard` does not hold, the
 * result is not looked at, and `right` must not fail.
 */
export function applyJoin(
  type: JoinType,
  left: Plan,
  right: Plan,
  rewriter: Rewriter,
  guard: Expr = trueLiteral,
): Plan {
  const pulled = pullCorrelation(right);
  if (pulled) return join(type, left, rewriter.flatten(pulled.plan), pulled.conditions);

  const grafted = type === "inner" && isLiteral(guard, true) ? graft(right, left) : undefined;
  if (grafted) return rewriter.flatten(grafted);

  // In general: compute `right` for all distinct values of the columns it mentions at once, then join by those.
  const { ids } = rewriter;
  // Rows with equal values must not share random results, so a draw of their own tells them apart.
  const draws = isVolatilePlan(right)
    ? [{ column: ids.column("draw", types.float64), expr: call(random, [], types.float64) }]
    : [];
  const outer = [...outerColumnsOf(right).values(), ...draws.map(({ column }) => column)];
  const rows = share(compute(left, draws), "outer rows", rewriter);
  const { plan: again, renamed } = useAgain(rows, ids);
  const keys = outer.map(({ id }) => present(renamed.get(id)));
  const distinct = aggregate(filter(again, [substitute(guard, renamed)]), keys);
  const id = ids.rowset();
  rewriter.define({ id, name: "outer values", plan: distinct });
  const result = pushDomain(right, { outer, use: () => useShared(id, keys, (key) => ids.like(key)) }, ids);
  const matches = outer.map((column, index) => compare("==", column, present(result.keys[index])));
  return join(type, rows, rewriter.flatten(result.plan), matches);
}

/** A plan that only makes rows out of the outer row, as a function in FROM does, can work on all of `rows` in place. */
function graft(plan: Plan, rows: Plan): Plan | undefined {
  if (plan.kind === "values") return plan.columns.length === 0 && plan.rows.length === 1 ? rows : undefined;
  if (plan.kind !== "compute" && plan.kind !== "filter" && plan.kind !== "unnest") return undefined;
  const input = graft(plan.input, rows);
  return input && { ...plan, input };
}

/** The plan without its correlated conditions, if only filters are correlated and they can wait until the join. */
function pullCorrelation(plan: Plan): { plan: Plan; conditions: Expr[] } | undefined {
  if (!isCorrelated(plan)) return { plan, conditions: [] };
  if (plan.kind === "compute") {
    // Its items would be computed for rows that the pulled conditions used to keep from them.
    const isSafe = plan.items.every(
      ({ expr }) => isOver(expr, outputOf(plan.input)) && isMovable(expr) && !canFail(expr),
    );
    const below = isSafe ? pullCorrelation(plan.input) : undefined;
    return below && { ...below, plan: { ...plan, input: below.plan } };
  }
  const pullFrom = (input: Plan, condition: Expr, pulled: readonly Expr[]): ReturnType<typeof pullCorrelation> => {
    const terms = conjuncts(condition);
    const correlated = terms.filter((term) => !isOver(term, outputOf(input)));
    if (!correlated.every(isMovable)) return undefined;
    return {
      plan: filter(
        input,
        terms.filter((term) => !correlated.includes(term)),
      ),
      conditions: [...pulled, ...correlated],
    };
  };
  if (plan.kind === "filter") {
    const below = pullCorrelation(plan.input);
    return below && pullFrom(below.plan, plan.predicate, below.conditions);
  }
  if (plan.kind !== "join" || plan.type !== "inner") return undefined;
  const [left, right] = [pullCorrelation(plan.left), pullCorrelation(plan.right)];
  return (
    left &&
    right &&
    pullFrom(join("inner", left.plan, right.plan), plan.condition, [...left.conditions, ...right.conditions])
  );
}
