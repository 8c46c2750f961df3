// Reasoning about conditions.
import { type ColumnSet, columnsIn, isOver } from "../plan/columns.ts";
import { argsOf, canFail, type Expr, exprKey, falseLiteral, isLiteral, isVolatile, trueLiteral } from "../plan/expr.ts";
import {
  and,
  andOperation,
  type Comparison,
  caseOperation,
  coalesceOperation,
  compare,
  comparisons,
  conjuncts,
  inListOperation,
  isNull,
  isNullOperation,
  not,
  notOperation,
  or,
  orOperation,
} from "../plan/operations.ts";
import { hasSubquery } from "../plan/traverse.ts";

export interface Compared {
  readonly symbol: Comparison;
  readonly left: Expr;
  readonly right: Expr;
}

export function asComparison(expr: Expr): Compared | undefined {
  if (expr.kind !== "call" || !Object.hasOwn(comparisons, expr.operation.name)) return undefined;
  const [left, right] = expr.args;
  return left && right && { symbol: expr.operation.name as Comparison, left, right };
}

const mirrors: Readonly<Record<Comparison, Comparison>> = {
  "=": "=",
  "==": "==",
  "<>": "<>",
  "<": ">",
  "<=": ">=",
  ">": "<",
  ">=": "<=",
};
const negations: Partial<Record<Comparison, Comparison>> = {
  "=": "<>",
  "<>": "=",
  "<": ">=",
  "<=": ">",
  ">": "<=",
  ">=": "<",
};

export function mirrored({ symbol, left, right }: Compared): Compared {
  return { symbol: mirrors[symbol], left: right, right: left };
}

/** A comparison whose left operand is over one side of a join and whose right operand is over the other. */
export function acrossSides(expr: Expr, left: ColumnSet, right: ColumnSet): Compared | undefined {
  const compared = asComparison(expr);
  if (!compared || isVolatile(expr)) return undefined;
  const within = (operand: Expr, side: ColumnSet): boolean => columnsIn(operand).size > 0 && isOver(operand, side);
  return [compared, mirrored(compared)].find((pair) => within(pair.left, left) && within(pair.right, right));
}

/** The equalities by which a join can be hashed. */
export function joinKeys(condition: Expr, left: ColumnSet, right: ColumnSet): Compared[] {
  return conjuncts(condition).flatMap((term) => {
    const pair = acrossSides(term, left, right);
    return pair && (pair.symbol === "=" || pair.symbol === "==") ? [pair] : [];
  });
}

/** Whether it gives the same answer wherever and however often it is evaluated. */
export function isMovable(expr: Expr): boolean {
  return !isVolatile(expr) && !hasSubquery(expr);
}

export function withoutRepeats(exprs: readonly Expr[]): Expr[] {
  const seen = new Set<string>();
  return exprs.filter((expr) => isVolatile(expr) || (!seen.has(exprKey(expr)) && seen.add(exprKey(expr))));
}

/** The two sides of C#'s `a && b`, where `b` can fail and so is evaluated only if `a` holds. */
function guardedParts(expr: Expr): readonly Expr[] | undefined {
  const [guard, guarded, otherwise, more] = argsOf(expr, caseOperation) ?? [];
  return guard && guarded && otherwise && !more && isLiteral(otherwise, false) ? [guard, guarded] : undefined;
}

/** Restates a condition of which only truth matters, null being as good as false. */
export function simplifyCondition(expr: Expr): Expr {
  if (isLiteral(expr, null)) return falseLiteral;
  if (expr.kind !== "call") return expr;
  const [first, second, third] = expr.args;
  if (argsOf(expr, andOperation)) {
    const terms = expr.args.map(simplifyCondition);
    return terms.some((term) => isLiteral(term, false)) ? falseLiteral : and(withoutRepeats(terms.flatMap(conjuncts)));
  }
  // The guard is also a condition of its own, which may be a join key or reach a scan.
  const [guard] = guardedParts(expr) ?? [];
  if (guard && isMovable(guard)) return and([simplifyCondition(guard), expr]);
  if (argsOf(expr, orOperation)) {
    const terms = expr.args.map(simplifyCondition);
    return terms.some((term) => isLiteral(term, true)) ? trueLiteral : factored(terms);
  }
  if (first && argsOf(expr, notOperation)) {
    const pushed = negationOf(first);
    return pushed ? simplifyCondition(pushed) : expr;
  }
  if (first && second && !third && argsOf(expr, coalesceOperation) && isLiteral(second, false))
    return simplifyCondition(first);
  const compared = asComparison(expr);
  const decided = compared && byLabels(compared);
  if (decided) return decided;
  if (compared?.symbol !== "==") return expr;
  const pair = [compared, mirrored(compared)].find(({ right }) => right.kind === "literal");
  if (!pair) return expr;
  return isLiteral(pair.right, null) ? isNull(pair.left) : compare("=", pair.left, pair.right);
}

/** Two texts, as where a condition has reached the branch of a union that one of them labels. */
function byLabels({ symbol, left, right }: Compared): Expr | undefined {
  const [a, b] = [left, right].map((side) =>
    side.kind === "literal" && side.type.kind === "text" ? side.value : null,
  );
  if (a === null || b === null || (symbol !== "=" && symbol !== "<>")) return undefined;
  return (a === b) === (symbol === "=") ? trueLiteral : falseLiteral;
}

function negationOf(expr: Expr): Expr | undefined {
  const compared = asComparison(expr);
  const symbol = compared && negations[compared.symbol];
  if (compared && symbol) return compare(symbol, compared.left, compared.right);
  const alternatives = argsOf(expr, orOperation);
  return alternatives ? and(alternatives.map(not)) : argsOf(expr, notOperation)?.[0];
}

/** `(a AND b) OR (a AND c)` is `a AND (b OR c)`, in which `a` may be a join key. */
function factored(alternatives: readonly Expr[]): Expr {
  const terms = alternatives.map(conjuncts);
  const [first = [], ...others] = terms;
  const inAll = (term: Expr): boolean =>
    others.every((other) => other.some((candidate) => exprKey(candidate) === exprKey(term)));
  const common = first.filter((term) => isMovable(term) && !canFail(term) && inAll(term));
  if (common.length === 0) return or(alternatives);
  const keys = new Set(common.map(exprKey));
  const rests = terms.map((list) => and(list.filter((term) => !keys.has(exprKey(term)))));
  return and([...common, rests.some((rest) => isLiteral(rest, true)) ? trueLiteral : or(rests)]);
}

/** The most that a condition says about these columns alone. True if nothing. */
export function impliedOver(expr: Expr, columns: ColumnSet, allows: (part: Expr) => boolean): Expr {
  if (isOver(expr, columns) && isMovable(expr) && allows(expr)) return expr;
  const implied = (part: Expr): Expr => impliedOver(part, columns, allows);
  const required = argsOf(expr, andOperation) ?? guardedParts(expr);
  if (required) return and(required.map(implied));
  const parts = argsOf(expr, orOperation)?.map(implied) ?? [];
  return parts.length === 0 || parts.some((part) => isLiteral(part, true)) ? trueLiteral : or(parts);
}

function becomesNull(expr: Expr, columns: ColumnSet): boolean {
  if (expr.kind === "column") return columns.has(expr.id);
  if (expr.kind !== "call") return false;
  const deciding = argsOf(expr, inListOperation)?.slice(0, 1) ?? (expr.operation.strict ? expr.args : []);
  return deciding.some((arg) => becomesNull(arg, columns));
}

/** Whether the condition cannot hold for a row in which all these columns are null. */
export function rejectsNulls(expr: Expr, columns: ColumnSet): boolean {
  const negatedTest = argsOf(expr, notOperation)?.flatMap((inner) => argsOf(inner, isNullOperation) ?? []) ?? [];
  return (
    [expr, ...negatedTest].some((part) => becomesNull(part, columns)) ||
    (argsOf(expr, andOperation)?.some((part) => rejectsNulls(part, columns)) ?? false) ||
    (argsOf(expr, orOperation)?.every((part) => rejectsNulls(part, columns)) ?? false)
  );
}
