import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { arithmetic, decimalArithmetic, withoutOverflow } from "../core/arithmetic.ts";
import { toBareDecimal } from "../core/conversions.ts";
import { decimalRemainder, roundDecimal, roundDecimalBy } from "../core/decimal.ts";
import { isGiven, kernel, lower, message, type Template, type Traits, total } from "../core/lowering.ts";
import { decimalOf } from "../core/numbers.ts";
import { alias, type Row, row, rule } from "../core/overloads.ts";

export function power(base: Expr, exponent: Expr): Expr {
  const template: Template = (x, y) => withoutOverflow(`pow(${x}, ${y})`, [x, y], message`${x} ^ ${y}`);
  return lower("^", [base, exponent], types.float64, template, {
    checks: (x, y) => [
      [
        `(${x} = 0 AND ${y} < 0) OR (${x} < 0 AND ${y} <> trunc(${y}))`,
        invalidValue,
        message`${x} ^ ${y} is not a real number`,
      ],
    ],
  });
}

/** Fails where `outside` holds of an argument. The kernel would give NaN or infinity. */
function domain(name: string, outside: Template): Traits {
  const check = (x: string) => [outside(x), outOfRange, message`${`'${name}'`} is not defined for ${x}`] as const;
  return { checks: (...args) => args.map(check) };
}

function real(name: string, outside?: Template): Row {
  return row(`${name}(float64): float64`, kernel(name), outside ? domain(name, outside) : total);
}

function toPlaces(rounding: "round" | "trunc", value: Expr, places: Expr): Expr {
  if (places.kind !== "literal" || !isGiven(places)) return roundDecimalBy(rounding, value, places);
  return roundDecimal(rounding, value, Number(places.value));
}

const rounding = (["round", "trunc", "floor", "ceil"] as const).flatMap((name) => [
  row(`${name}(float64): float64`, name === "round" ? (x) => `round_even(${x}, 0)` : kernel(name), total),
  rule(`${name}(decimal)`, (value) => roundDecimal(name, value, 0)),
]);

const toPlacesRows = (["round", "trunc"] as const).flatMap((name) => [
  rule(`${name}(decimal, int64)`, (value, places) => toPlaces(name, value, places)),
  // PostgreSQL lacks this form, but its sqrt and stddev give decimals where ours give doubles.
  rule(`${name}(float64, int64)`, (value, places) => toPlaces(name, toBareDecimal(value, "sql"), places)),
]);

const notPositive: Template = (x) => `${x} <= 0`;
const beyondOne: Template = (x) => `abs(${x}) > 1 AND NOT isnan(${x})`;

function truncatedQuotient(a: Expr, b: Expr): Expr {
  const multiple = decimalArithmetic("-", a, decimalRemainder(a, b), "sql");
  return roundDecimal("round", decimalArithmetic("/", multiple, b, "sql"), 0);
}

export const mathFunctions: readonly Row[] = alias(
  [
    ...rounding,
    ...toPlacesRows,
    ...["int16", "int32", "int64"].map((kind) => row(`abs(${kind}): ${kind}`, kernel("abs"))),
    ...["float64", "float32", "uint64"].map((kind) => row(`abs(${kind}): ${kind}`, kernel("abs"), total)),
    rule("abs(decimal)", (value) => lower("abs", [value], value.type, kernel("abs"), total)),
    row("sign(float64): float64", kernel("sign"), total),
    rule("sign(decimal)", (value) =>
      lower("sign", [value], decimalOf(1, 0), (x) => `CAST(${x} > 0 AS INTEGER) - CAST(${x} < 0 AS INTEGER)`, total),
    ),
    ...["int16", "int32", "int64"].map((kind) => rule(`mod(${kind}, ${kind})`, (a, b) => arithmetic("%", a, b, "sql"))),
    rule("mod(decimal, decimal)", decimalRemainder),
    rule("div(decimal, decimal)", truncatedQuotient),
    ...["gcd", "lcm"].flatMap((name) => ["int32", "int64"].map((k) => row(`${name}(${k}, ${k}): ${k}`, kernel(name)))),
    rule("power(float64, float64)", power),
    row("exp(float64): float64", (x) => withoutOverflow(`exp(${x})`, [x], message`exp(${x})`)),
    real("sqrt", (x) => `${x} < 0`),
    ...["ln", "log10", "log2"].map((name) => real(name, notPositive)),
    row("log(float64): float64", kernel("log10"), domain("log", notPositive)),
    row("log(float64, float64): float64", (base, x) => `log2(${x}) / log2(${base})`, {
      checks: (base, x) => [
        [`${base} <= 0 OR ${base} = 1 OR ${x} <= 0`, outOfRange, message`log(${base}, ${x}) is not defined`],
      ],
    }),
    ...["sin", "cos", "tan"].map((name) => real(name, (x) => `isinf(${x})`)),
    ...["asin", "acos"].map((name) => real(name, beyondOne)),
    ...["atan", "cbrt", "sinh", "cosh", "tanh", "degrees", "radians"].map((name) => real(name)),
    row("atan2(float64, float64): float64", kernel("atan2"), total),
    row("pi(): float64", kernel("pi"), total),
    row("random(): float64", kernel("random"), { total: true, volatile: true }),
  ],
  { ceiling: "ceil", pow: "power" },
);
