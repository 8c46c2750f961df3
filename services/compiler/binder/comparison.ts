import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { letValue } from "../functions/core/lambda.ts";
import type { Library } from "../functions/library.ts";
import { type Expr, isVolatile, sizeOf } from "../plan/expr.ts";
import { and, or } from "../plan/operations.ts";
import { hasSubquery } from "../plan/traverse.ts";

/** Compares rows field by field, the first difference deciding. A single value is a row of one. */
export function compareRows(symbol: string, left: readonly Expr[], right: readonly Expr[], library: Library): Expr {
  if (left.length !== right.length) throw typeMismatch(`${left.length} value(s) are compared with ${right.length}`);
  const field = (operator: string, index: number): Expr =>
    library.operator(operator, [present(left[index]), present(right[index])]);
  const each = (operator: string, count = left.length): Expr[] =>
    left.slice(0, count).map((_, index) => field(operator, index));
  if (symbol === "=" || symbol === "==") return and(each("="));
  if (symbol === "IS NOT DISTINCT FROM") return and(each(symbol));
  if (symbol === "<>" || symbol === "!=") return or(each("<>"));
  if (!/^[<>]=?$/.test(symbol)) throw invalidQuery(`${symbol} does not apply to a row of values`);
  const last = left.length - 1;
  return or(
    left.map((_, index) => and([...each("=", index), field(index === last ? symbol : symbol.charAt(0), index)])),
  );
}

const largestRepeated = 40;

/**
 * For BETWEEN and CASE, which mention their operand several times. It is simply repeated, where the optimiser can see
 * it, unless that would change a random value, run a query twice or let nested uses grow without bound.
 */
export function evaluatedOnce(value: Expr, body: (same: Expr) => Expr): Expr {
  if (!isVolatile(value) && !hasSubquery(value) && sizeOf(value) <= largestRepeated) return body(value);
  return letValue(value, body);
}
