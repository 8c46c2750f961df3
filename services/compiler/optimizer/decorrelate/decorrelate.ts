// Turns subqueries into joins, from the outermost inwards, so that the rows which drive one are never correlated themselves.
import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { columnsIn, isCorrelated, isOver, outputOf } from "../../plan/columns.ts";
import { argsOf, type Column, type Expr, mapArgs, someExpr, trueLiteral } from "../../plan/expr.ts";
import { compare, conjuncts, notOperation } from "../../plan/operations.ts";
import { aggregate, compute, filter, type Join, join, type Plan, singleRow } from "../../plan/plan.ts";
import { mapProgram } from "../../plan/program.ts";
import { hasSubquery, mapInputs, substitute } from "../../plan/traverse.ts";
import type { Pass } from "../pass.ts";
import { applyJoin, type Rewriter, share, useAgain } from "./apply.ts";
import { withOwnColumns } from "./copy.ts";
import { Lifter } from "./lift.ts";
import { isTwoValued } from "./quantified.ts";

export const decorrelate: Pass = {
  name: "decorrelate",
  run: (program, { ids }) =>
    mapProgram(program, (plan, define) => {
      const rewriter: Rewriter = { ids, define, flatten: (closed) => flatten(closed, rewriter) };
      return flatten(plan, rewriter);
    }),
};

function flatten(plan: Plan, rewriter: Rewriter): Plan {
  if (plan.kind === "join") return flattenJoin(plan, rewriter);
  const node = mapInputs(plan, (input) => flatten(input, rewriter));
  if (node.kind === "filter" && hasSubquery(node.predicate))
    return flattenFilter(node.input, conjuncts(node.predicate), rewriter);
  if (node.kind !== "compute" || !node.items.some(({ expr }) => hasSubquery(expr))) return node;
  const lifter = new Lifter(node.input, rewriter);
  const items = node.items.map(({ column, expr }) => ({ column, expr: lifter.lift(expr) }));
  return compute(lifter.plan, items);
}

/** EXISTS and IN keep a row or drop it, which is what semi and anti joins do. */
function asExistenceTest(condition: Expr, { ids }: Rewriter): { type: "semi" | "anti"; plan: Plan } | undefined {
  const [negated] = argsOf(condition, notOperation) ?? [];
  const subquery = negated ?? condition;
  if (subquery.kind !== "subquery" || subquery.mode !== "any" || hasSubquery(subquery.value)) return undefined;
  if (negated && !isTwoValued(subquery.value)) return undefined;
  const { plan, value } = withOwnColumns(subquery, ids);
  return { type: negated ? "anti" : "semi", plan: filter(plan, [value]) };
}

function flattenFilter(input: Plan, conditions: readonly Expr[], rewriter: Rewriter): Plan {
  let plan = filter(
    input,
    conditions.filter((condition) => !hasSubquery(condition)),
  );
  for (const condition of conditions.filter(hasSubquery)) {
    const test = asExistenceTest(condition, rewriter);
    if (test) {
      plan = applyJoin(test.type, plan, test.plan, rewriter);
      continue;
    }
    const lifter = new Lifter(plan, rewriter);
    const rest = lifter.liftCondition(condition);
    plan = filter(lifter.plan, [rest]);
  }
  return plan;
}

function flattenJoin({ type, left, right, condition }: Join, rewriter: Rewriter): Plan {
  const driving = flatten(left, rewriter);
  if (isCorrelated(right) || (hasSubquery(condition) && type !== "inner" && type !== "full")) {
    return applyJoin(type, driving, filter(right, [condition]), rewriter);
  }
  const other = flatten(right, rewriter);
  if (!hasSubquery(condition)) return join(type, driving, other, [condition]);
  if (type === "inner") {
    const plain = conjuncts(condition).filter((term) => !hasSubquery(term));
    return flattenFilter(join(type, driving, other, plain), conjuncts(condition).filter(hasSubquery), rewriter);
  }
  return flattenFullJoin(driving, other, condition, rewriter);
}

function flattenFullJoin(left: Plan, right: Plan, condition: Expr, rewriter: Rewriter): Plan {
  const sides = [left, right];
  if (someExpr(condition, (part) => part.kind === "subquery" && !sides.some((side) => isOver(part, outputOf(side)))))
    return throughMatches(left, right, condition, rewriter);
  const [leftLifter, rightLifter] = [new Lifter(left, rewriter), new Lifter(right, rewriter)];
  const lift = (expr: Expr): Expr => {
    if (expr.kind !== "subquery") return mapArgs(expr, lift);
    return (isOver(expr, outputOf(left)) ? leftLifter : rightLifter).lift(expr);
  };
  const lifted = lift(condition);
  return join("full", leftLifter.plan, rightLifter.plan, [lifted]);
}

/** An inner join finds which of the two sides' values go together, and each side is then joined with those pairs. */
function throughMatches(left: Plan, right: Plan, condition: Expr, rewriter: Rewriter): Plan {
  const { ids } = rewriter;
  const valuesOf = (side: Plan): { rows: Plan; values: Plan; copies: Map<number, Column>; same: Expr[] } => {
    const rows = share(side, "joined rows", rewriter);
    const { plan, renamed } = useAgain(rows, ids);
    const keys = [...columnsIn(condition).values()].filter(({ id }) => renamed.has(id));
    const copy = ({ id }: Column): Column => present(renamed.get(id));
    const values = keys.length > 0 ? aggregate(plan, keys.map(copy)) : singleRow;
    return { rows, values, copies: renamed, same: keys.map((key) => compare("==", key, copy(key))) };
  };
  const [a, b] = [valuesOf(left), valuesOf(right)];
  const matching = join("inner", a.values, b.values, [substitute(condition, new Map([...a.copies, ...b.copies]))]);
  const matched = ids.column("matched", types.boolean);
  const pairs = compute(flattenJoin(matching, rewriter), [{ column: matched, expr: trueLiteral }]);
  return join("full", join("left", a.rows, pairs, a.same), b.rows, [...b.same, matched]);
}
