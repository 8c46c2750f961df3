// Turns subqueries into joins, from the outermost inwards, so that the rows which drive one are never correlated themselves.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { isCorrelated, isOver, outputOf } from "../../plan/columns.ts";
import { argsOf, type Expr, mapArgs } from "../../plan/expr.ts";
import { conjuncts, notOperation } from "../../plan/operations.ts";
import { compute, filter, type Join, join, type Plan } from "../../plan/plan.ts";
import { mapProgram } from "../../plan/program.ts";
import { hasSubquery, mapInputs } from "../../plan/traverse.ts";
import type { Pass } from "../pass.ts";
import { applyJoin, type Rewriter } from "./apply.ts";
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
  const [leftLifter, rightLifter] = [new Lifter(driving, rewriter), new Lifter(other, rewriter)];
  const lift = (expr: Expr): Expr => {
    if (expr.kind !== "subquery") return mapArgs(expr, lift);
    const lifter = [leftLifter, rightLifter].find(({ plan }) => isOver(expr, outputOf(plan)));
    if (!lifter) throw notSupported("a subquery on both sides' columns in the condition of a FULL join");
    return lifter.lift(expr);
  };
  const lifted = lift(condition);
  return join(type, leftLifter.plan, rightLifter.plan, [lifted]);
}
