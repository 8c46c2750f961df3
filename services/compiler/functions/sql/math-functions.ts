import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import type { NumericOperation } from "#lib/routines/numeric/routines.ts";
import { maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { arithmetic, decimalArithmetic, withinRange } from "../core/arithmetic.ts";
import { computeBig, isBig, isConstant } from "../core/big-numeric.ts";
import { unify } from "../core/coercion.ts";
import { toBareDecimal, toText } from "../core/conversions.ts";
import { decimalRemainder, roundDecimal, roundDecimalBy } from "../core/decimal.ts";
import { isGiven, kernel, lower, message, type Template, type Traits, total } from "../core/lowering.ts";
import { decimalOf, digitsOf, standardScale, tenTo } from "../core/numbers.ts";
import { alias, type Row, row, rule } from "../core/overloads.ts";
import { mayVanish } from "../core/vanishing.ts";
import { big, bigFunctions, elementary } from "./big-functions.ts";
import { degreeFunctions } from "./degree-functions.ts";
import { beyondOne, domain, isInfinite } from "./math-domains.ts";
import { sqlRules } from "./types.ts";

function power(base: Expr, exponent: Expr): Expr {
  const template: Template = (x, y) => withinRange(`pow(${x}, ${y})`, [x, y], message`${x} ^ ${y}`, [x]);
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

export const powers = (name: string): Row[] => [
  rule(`${name}(float64, float64)`, power),
  rule(`${name}(decimal, decimal)`, elementary("power", power)),
  big(`${name}(N, N)`, "power"),
];

function real(name: string, outside?: Template): Row {
  return row(`${name}(float64): float64`, kernel(name), outside ? domain(name, outside) : total);
}

function toPlaces(rounding: "round" | "trunc", value: Expr, places: Expr): Expr {
  if (isBig(value.type)) return computeBig(rounding, [value, places]);
  if (places.kind !== "literal" || !isGiven(places)) return roundDecimalBy(rounding, value, places);
  const count = Number(places.value);
  const result = roundDecimal(rounding, count <= standardScale ? mayVanish(value) : value, count);
  const lacksRoom = digitsOf(result.type).scale < count || digitsOf(result.type).precision === maxDecimalPrecision;
  return isConstant(value) && lacksRoom ? computeBig(rounding, [value, places]) : result;
}

const rounding = (["round", "trunc", "floor", "ceil"] as const).flatMap((name) => [
  row(`${name}(float64): float64`, name === "round" ? (x) => `round_even(${x}, 0)` : kernel(name), total),
  rule(`${name}(decimal)`, (value) => roundDecimal(name, name === "round" ? mayVanish(value) : value, 0)),
]);

const toPlacesRows = (["round", "trunc"] as const).flatMap((name) => [
  rule(`${name}(decimal, int64)`, (value, places) => toPlaces(name, value, places)),
  // PostgreSQL lacks this form, but its sqrt and stddev give decimals where ours give doubles.
  rule(`${name}(float64, int64)`, (value, places) => toPlaces(name, toBareDecimal(value, "sql"), places)),
]);

const notPositive: Template = (x) => `${x} <= 0`;

function truncatedQuotient(a: Expr, b: Expr): Expr {
  if (isConstant(a) && isConstant(b)) return computeBig("div", [a, b]);
  const multiple = decimalArithmetic("-", a, decimalRemainder(a, b), "sql");
  return roundDecimal("round", decimalArithmetic("/", multiple, b, "sql"), 0);
}

function placesOf(name: string, value: Expr): Expr {
  return lower(name, [toText(value, "sql")], types.int32, (text) => `strlen(split_part(${text}, '.', 2))`, total);
}

/** A decimal in steps of its last place. */
const unitsOf: Template = (x) => `CAST(replace(CAST(${x} AS VARCHAR), '.', '') AS HUGEINT)`;

function ofUnits(name: string, args: readonly Expr[]): Expr {
  const unified = unify(args, name, sqlRules);
  const { scale, trimmed } = digitsOf(unified[0]?.type ?? types.int32);
  const template: Template = (a, b) =>
    `CAST(${name}(${unitsOf(a)}, ${unitsOf(b)}) AS DECIMAL(38,0)) * ${tenTo(-scale)}`;
  return lower(name, unified, decimalOf(38, scale, trimmed), template);
}

function bucket(x: string, low: string, high: string, count: string, before: string): string {
  return `CASE WHEN ${count} IS NULL THEN NULL WHEN (${low} < ${high} AND ${x} < ${low}) OR (${low} > ${high} AND ${x} > ${low}) THEN 0
    WHEN (${low} < ${high} AND ${x} >= ${high}) OR (${low} > ${high} AND ${x} <= ${high}) THEN ${count} + 1 ELSE ${before} + 1 END`;
}

const bucketChecks: Traits = {
  checks: (x, low, high, count) => [
    [
      `${count} <= 0 OR ${low} = ${high} OR isnan(${x}) OR NOT isfinite(${low}) OR NOT isfinite(${high})`,
      invalidValue,
      "'width_bucket needs a number, two different finite bounds and a positive count'",
    ],
  ],
};

function exactBucket(value: Expr, from: Expr, to: Expr, buckets: Expr): Expr {
  const template: Template = (x, low, high, count) =>
    bucket(x, low, high, count, `(${unitsOf(x)} - ${unitsOf(low)}) * ${count} // (${unitsOf(high)} - ${unitsOf(low)})`);
  return lower(
    "width_bucket",
    [...unify([value, from, to], "width_bucket", sqlRules), buckets],
    types.int32,
    template,
    bucketChecks,
  );
}

const logOfDoubles = row("log(float64, float64): float64", (base, x) => `log2(${x}) / log2(${base})`, {
  checks: (base, x) => [
    [`${base} <= 0 OR ${base} = 1 OR ${x} <= 0`, outOfRange, message`log(${base}, ${x}) is not defined`],
  ],
});

const ofDoubles: readonly Row[] = [
  row("exp(float64): float64", (x) => withinRange(`exp(${x})`, [x], message`exp(${x})`, [])),
  real("sqrt", (x) => `${x} < 0`),
  ...["ln", "log10"].map((name) => real(name, notPositive)),
  row("log(float64): float64", kernel("log10"), domain("log", notPositive)),
  logOfDoubles,
];

const ofDecimals: readonly Row[] = [
  ...ofDoubles.map(({ name, parameters, build }) => {
    const operation = name === "log" && parameters.length === 1 ? "log10" : (name as NumericOperation);
    return rule(`${name}(${parameters.map(() => "decimal").join(", ")})`, elementary(operation, build));
  }),
  rule("log(integer, integer)", elementary("log", logOfDoubles.build)),
];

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
    ...powers("power"),
    ...ofDoubles,
    ...ofDecimals,
    ...bigFunctions,
    real("log2", notPositive),
    ...["sin", "cos", "tan"].map((name) => real(name, isInfinite)),
    ...["asin", "acos"].map((name) => real(name, beyondOne)),
    ...["atan", "cbrt", "sinh", "cosh", "tanh", "degrees", "radians"].map((name) => real(name)),
    real("asinh"),
    real("acosh", (x) => `${x} < 1`),
    real("atanh", beyondOne),
    row(
      "cot(float64): float64",
      (x) => `CASE WHEN ${x} = 0 THEN 'inf' ELSE 1 / tan(${x}) END`,
      domain("cot", isInfinite),
    ),
    ...degreeFunctions,
    rule("factorial(int64)", (count) =>
      isConstant(count) && Number(count.value) > 33
        ? computeBig("factorial", [count])
        : lower("factorial", [count], decimalOf(38, 0), (n) => `factorial(CAST(${n} AS INTEGER))`, {
            checks: (n) => [[`${n} NOT BETWEEN 0 AND 33`, outOfRange, message`factorial takes 0 to 33, not ${n}`]],
          }),
    ),
    rule("scale(decimal)", (value) => placesOf("scale", value)),
    rule("min_scale(decimal)", (value) => placesOf("min_scale", toBareDecimal(value, "sql"))),
    rule("trim_scale(decimal)", (value) => toBareDecimal(value, "sql")),
    ...["gcd", "lcm"].map((name) => rule(`${name}(decimal, decimal)`, (...args) => ofUnits(name, args))),
    rule("width_bucket(decimal, decimal, decimal, int64)", exactBucket),
    row(
      "width_bucket(float64, float64, float64, int64): int32",
      (x, low, high, count) =>
        bucket(x, low, high, count, `floor(${count} * ((${x} / 2 - ${low} / 2) / (${high} / 2 - ${low} / 2)))`),
      bucketChecks,
    ),
    row("atan2(float64, float64): float64", kernel("atan2"), total),
    row("pi(): float64", kernel("pi"), total),
    row("random(): float64", kernel("random"), { total: true, volatile: true }),
  ],
  { ceiling: "ceil", pow: "power" },
);
