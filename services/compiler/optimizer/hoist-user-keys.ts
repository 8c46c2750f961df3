import { columnsIn, isOver, outputOf } from "../plan/columns.ts";
import { type Expr, mapArgs, someExpr } from "../plan/expr.ts";
import { and, conjuncts } from "../plan/operations.ts";
import { type Computed, compute, type Join } from "../plan/plan.ts";
import { type Ids, mapProgram } from "../plan/program.ts";
import { hasSubquery, transformUp } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";
import { asComparison } from "./predicates.ts";

function callsUser(expr: Expr): boolean {
  return someExpr(expr, (part) => part.kind === "call" && part.operation.user !== undefined);
}

function hoist(join: Join, ids: Ids): Join {
  const sides = [join.left, join.right].map((plan) => ({ plan, items: [] as Computed[] }));
  const sideOf = (expr: Expr): (typeof sides)[number] | undefined =>
    columnsIn(expr).size > 0 && !hasSubquery(expr) ? sides.find(({ plan }) => isOver(expr, outputOf(plan))) : undefined;
  const terms = conjuncts(join.condition).map((term) => {
    const compared = asComparison(term);
    if (
      !compared?.symbol.startsWith("=") ||
      new Set([compared.left, compared.right].map(sideOf).filter(Boolean)).size < 2
    )
      return term;
    return mapArgs(term, (expr) => {
      if (!callsUser(expr)) return expr;
      const column = ids.column("key", expr.type);
      sideOf(expr)?.items.push({ column, expr });
      return column;
    });
  });
  const [left = join.left, right = join.right] = sides.map(({ plan, items }) => compute(plan, items));
  return { ...join, left, right, condition: and(terms) };
}

/** A key that the user's function computes becomes a column, once a row, so that the join can be hashed on it. */
export const hoistUserKeys: Pass = {
  name: "hoist-user-keys",
  run: (program, { ids }) =>
    mapProgram(program, (plan) =>
      transformUp(plan, (node) => (node.kind === "join" && callsUser(node.condition) ? hoist(node, ids) : node)),
    ),
};
