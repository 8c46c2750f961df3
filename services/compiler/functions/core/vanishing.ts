// Where nobody named a decimal's scale, its places may round a number, but not make zero of it.
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { type DataType, decimal, isNumeric } from "#lib/types/data-type.ts";
import { printText } from "#lib/types/print-text.ts";
import { hasDigit } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert, excerpt, relabel } from "./conversions.ts";
import { letValue } from "./lambda.ts";
import { type Check, lower, message } from "./lowering.ts";
import { digitsOf, isExact, standardDecimal, standardScale } from "./numbers.ts";

const unguarded = new WeakMap<Expr, Expr>();

export function guarding(plain: Expr, guarded: Expr): Expr {
  unguarded.set(guarded, plain);
  return guarded;
}

/** For what rounds to fewer places anyway, as `round(x::numeric, 2)` does. */
export function mayVanish(expr: Expr): Expr {
  return unguarded.get(expr) ?? expr;
}

/** `shown` is SQL for the text of what was computed. */
export function vanishes(condition: string, shown: string): Check {
  return [
    condition,
    outOfRange,
    message`${shown} would be 0 in the places of a numeric; round it, or use the type bignumeric`,
  ];
}

function nonzero(sql: string, type: DataType): string {
  return isNumeric(type) ? `${sql} <> 0` : hasDigit(sql);
}

/** To SQL's bare numeric. */
export function toStandardDecimal(expr: Expr): Expr {
  const from = expr.type;
  if (from.kind === "null" || (isExact(from) && digitsOf(from).scale <= standardScale))
    return convert(expr, standardDecimal, "sql");
  const places = isNumeric(from) ? standardDecimal : decimal(standardDecimal.precision, standardScale);
  const rounded = (given: Expr): Expr => relabel(convert(given, places, "sql"), standardDecimal);
  const plain = rounded(expr);
  if (plain.kind === "literal") return plain;
  const checks = (result: string, given: string): Check[] => [
    vanishes(`${result} = 0 AND ${nonzero(given, from)}`, excerpt(printText(given, from, "sql"))),
  ];
  return guarding(
    plain,
    letValue(expr, (given) => lower("unless vanished", [rounded(given), given], standardDecimal, (x) => x, { checks })),
  );
}
