import { OrreryError } from "#lib/errors/error.ts";
import { isNested } from "#lib/types/data-type.ts";
import { type Evaluator, evaluate } from "../emit/evaluate.ts";
import { type Expr, exprKey, type Literal, mapArgs, someExpr } from "../plan/expr.ts";
import { mapProgram, plansOf } from "../plan/program.ts";
import { exprsOf, mapExprs, transformUp, visitPlan } from "../plan/traverse.ts";
import type { Pass } from "./pass.ts";

function isFoldable(expr: Expr): boolean {
  if (expr.kind !== "call" || isNested(expr.type)) return false;
  return !someExpr(
    expr,
    (part) =>
      part.kind === "column" ||
      part.kind === "subquery" ||
      (part.kind === "call" && (part.operation.volatile || part.operation.parameter) === true),
  );
}

/** One that fails stays as it is: it may lie in a branch that no row takes. */
async function evaluateSome(exprs: readonly Expr[], evaluator: Evaluator): Promise<(Literal | undefined)[]> {
  try {
    return await evaluate(exprs, evaluator);
  } catch (error) {
    if (!(error instanceof OrreryError) || error.fault !== "user" || evaluator.signal?.aborted) throw error;
    if (exprs.length === 1) return [undefined];
    const half = exprs.length >> 1;
    return [
      ...(await evaluateSome(exprs.slice(0, half), evaluator)),
      ...(await evaluateSome(exprs.slice(half), evaluator)),
    ];
  }
}

/** Gives conditions the values of their constant parts, for estimates and simplification. The kernel folds the rest itself. */
export const foldConstants: Pass = {
  name: "fold-constants",
  async run(program, context) {
    const found = new Map<string, Expr>();
    const collect = (expr: Expr): void => {
      if (isFoldable(expr)) found.set(exprKey(expr), expr);
      else if (expr.kind === "call") expr.args.forEach(collect);
    };
    const hasCondition = ({ kind }: { kind: string }): boolean => kind === "filter" || kind === "join";
    for (const plan of plansOf(program))
      visitPlan(plan, (node) => hasCondition(node) && exprsOf(node).forEach(collect));
    if (found.size === 0) return program;

    const values = await evaluateSome([...found.values()], context);
    const folded = new Map([...found.keys()].map((key, index) => [key, values[index]]));
    const fold = (expr: Expr): Expr => {
      const value = isFoldable(expr) ? folded.get(exprKey(expr)) : undefined;
      return value ? { ...value, type: expr.type } : mapArgs(expr, fold);
    };
    return mapProgram(program, (plan) =>
      transformUp(plan, (node) => (hasCondition(node) ? mapExprs(node, fold) : node)),
    );
  },
};
