import { type ColumnSet, columnsIn, isOver, outputOf } from "../plan/columns.ts";
import { argsOf, type Column, canFail, type Expr } from "../plan/expr.ts";
import { conjuncts, inListOperation } from "../plan/operations.ts";
import type { Join, JoinType } from "../plan/plan.ts";
import { substitute } from "../plan/traverse.ts";
import { asComparison, impliedOver, isMovable, joinKeys, rejectsNulls, simplifyCondition } from "./predicates.ts";

export interface SplitConditions {
  readonly type: JoinType;
  readonly left: Expr[];
  readonly right: Expr[];
  readonly on: Expr[];
  readonly above: Expr[];
}

/** Decides where a join's own conditions, and those that filter its result, are evaluated. */
export function splitAtJoin(join: Join, filters: readonly Expr[]): SplitConditions {
  const [left, right] = [outputOf(join.left), outputOf(join.right)];
  const removesPadding = (side: ColumnSet): boolean => filters.some((condition) => rejectsNulls(condition, side));
  let { type } = join;
  if (type === "full" && removesPadding(left)) type = "left";
  if (type === "left" && removesPadding(right)) type = "inner";

  const split: SplitConditions = { type, left: [], right: [], on: [], above: [] };
  const place = (condition: Expr, mayGo: { left: boolean; right: boolean }, otherwise: Expr[]): void => {
    const sides = (["left", "right"] as const).filter((side) => mayGo[side]);
    const columnsOf = { left, right };
    const home = sides.find((side) => isMovable(condition) && isOver(condition, columnsOf[side]));
    (home ? split[home] : otherwise).push(condition);
    if (home) return;
    for (const side of sides)
      split[side].push(...conjuncts(impliedOver(condition, columnsOf[side], (part) => !canFail(part))));
  };
  for (const condition of conjuncts(simplifyCondition(join.condition))) {
    place(condition, { left: type === "inner" || type === "semi", right: type !== "full" }, split.on);
  }
  for (const condition of filters) {
    place(
      condition,
      { left: type !== "full", right: type === "inner" },
      type === "inner" && isMovable(condition) ? split.on : split.above,
    );
  }

  for (const key of split.on.flatMap((condition) => joinKeys(condition, left, right))) {
    if (key.left.kind !== "column" || key.right.kind !== "column") continue;
    const [toRight, toLeft] = [restated(split.left, key.left, key.right), restated(split.right, key.right, key.left)];
    if (type !== "full") split.right.push(...toRight);
    if (type === "inner" || type === "semi") split.left.push(...toLeft);
  }
  return split;
}

/** What comparisons of a key with constants say of the key that it equals. */
function restated(conditions: readonly Expr[], key: Column, equal: Column): Expr[] {
  const isPlain = (condition: Expr): boolean =>
    condition.kind === "call" &&
    (asComparison(condition) !== undefined || argsOf(condition, inListOperation) !== undefined) &&
    condition.args.every((arg) => arg.kind === "literal" || (arg.kind === "column" && arg.id === key.id));
  return conditions
    .filter((condition) => columnsIn(condition).has(key.id) && isPlain(condition))
    .map((condition) => substitute(condition, new Map([[key.id, equal]])));
}
