import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { isFloat, types } from "#lib/types/data-type.ts";
import { type Expr, isLiteral, literal } from "../../plan/expr.ts";
import { unify } from "../core/coercion.ts";
import { type Rounding, roundDecimal, roundDecimalBy } from "../core/decimal.ts";
import { kernel, lower, message, type Template, total } from "../core/lowering.ts";
import { digitsOf } from "../core/numbers.ts";
import { type Build, type Row, row, rule } from "../core/overloads.ts";
import { scopeRules } from "./types.ts";

const roundingOf = (mode: Expr | undefined): Rounding =>
  mode && isLiteral(mode, "AwayFromZero") ? "round" : "round_even";

export function roundDouble(value: Expr, places: Expr, mode?: Expr): Expr {
  const rounding = roundingOf(mode);
  const template: Template = (x, count) =>
    isLiteral(places, "0")
      ? `${rounding}(${x}, 0)`
      : `CASE WHEN abs(${x}) >= 1e16 AND ${count} >= 0 THEN ${x} ELSE ${rounding}(${x} * pow(10, ${count}), 0) / pow(10, ${count}) END`;
  const valid = places.kind === "literal" && /^(?:\d|1[0-5])$/.test(places.value ?? "");
  if (valid) return lower(rounding, [value, places], types.float64, template, total);
  return lower(rounding, [value, places], types.float64, template, {
    checks: (_, count) => [
      [`${count} NOT BETWEEN 0 AND 15`, outOfRange, message`Math.Round cannot keep ${count} places`],
    ],
  });
}

/** C# never adds places to a decimal. */
export function roundExact(rounding: Rounding, value: Expr, places: Expr): Expr {
  const { scale, trimmed } = digitsOf(value.type);
  if (places.kind === "literal" && /^(?:1?\d|2[0-8])$/.test(places.value ?? "")) {
    return roundDecimal(rounding, value, Math.min(scale, Number(places.value)), trimmed);
  }
  const count = lower("places", [places], types.int32, (n) => n, {
    checks: (n) => [[`${n} NOT BETWEEN 0 AND 28`, outOfRange, message`Math.Round cannot keep ${n} places`]],
  });
  return roundDecimalBy(rounding, value, count);
}

export const zero = literal(0, types.int32);
const roundMoney: Build = (value, places, mode) => roundExact(roundingOf(mode), value, places);

const rounding = (["float64", "decimal"] as const).flatMap((kind) => {
  const round = kind === "float64" ? roundDouble : roundMoney;
  return [
    rule(`Math.Round(${kind}, MidpointRounding?)`, (value, mode) => round(value, zero, mode)),
    rule(`Math.Round(${kind}, int32, MidpointRounding?)`, round),
  ];
});

const towardsWhole = { Floor: "floor", Ceiling: "ceil", Truncate: "trunc" } as const;
const wholeParts = Object.entries(towardsWhole).flatMap(([name, how]) => [
  row(`Math.${name}(float64): float64`, kernel(how), total),
  rule(`Math.${name}(decimal)`, (value) => roundExact(how, value, zero)),
]);

const decimalRounding = [
  rule("Decimal.Round(decimal, MidpointRounding?)", (value, mode) => roundMoney(value, zero, mode)),
  rule("Decimal.Round(decimal, int32, MidpointRounding?)", roundMoney),
  ...Object.entries(towardsWhole).map(([name, how]) =>
    rule(`Decimal.${name}(decimal)`, (value) => roundExact(how, value, zero)),
  ),
];

const computingKinds = ["int32", "uint32", "int64", "uint64", "float64", "float32", "decimal"];

function extreme(name: string, symbol: string): Row[] {
  const build: Build = (...args) => {
    const unified = unify(args, `Math.${name}`, scopeRules);
    const type = unified[0]?.type ?? types.null;
    const template: Template = (a, b) =>
      `CASE ${isFloat(type) ? `WHEN isnan(${a}) OR isnan(${b}) THEN ${a} + ${b}` : ""}
        WHEN ${a} ${symbol} ${b} THEN ${a} WHEN ${b} ${symbol}= ${a} THEN ${b} END`;
    return lower(`Math.${name}`, unified, type, template, total);
  };
  return computingKinds.map((kind) => rule(`Math.${name}(${kind}, ${kind})`, build));
}

const reals = { Sqrt: "sqrt", Exp: "exp", Log: "ln", Log10: "log10" };
const angles = ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh"];

export const mathMembers: readonly Row[] = [
  ...rounding,
  ...wholeParts,
  ...decimalRounding,
  ...extreme("Min", "<"),
  ...extreme("Max", ">"),
  ...["int32", "int64"].map((kind) => row(`Math.Abs(${kind}): ${kind}`, kernel("abs"))),
  ...["float64", "float32"].map((kind) => row(`Math.Abs(${kind}): ${kind}`, kernel("abs"), total)),
  rule("Math.Abs(decimal)", (value) => lower("Math.Abs", [value], value.type, kernel("abs"), total)),
  ...["int64", "decimal"].map((kind) =>
    row(`Math.Sign(${kind}): int32`, (x) => `CAST(${x} > 0 AS INTEGER) - CAST(${x} < 0 AS INTEGER)`, total),
  ),
  row("Math.Sign(float64): int32", kernel("sign"), {
    checks: (x) => [[`isnan(${x})`, invalidValue, "'NaN has no sign'"]],
  }),
  ...Object.entries(reals).map(([name, same]) => row(`Math.${name}(float64): float64`, kernel(same), total)),
  ...angles.map((name) => row(`Math.${name}(float64): float64`, kernel(name.toLowerCase()), total)),
  row(
    "Math.Log(float64, float64): float64",
    (x, base) => `ln(${x}) / CASE WHEN ${base} = 1 THEN 'NaN' ELSE ln(${base}) END`,
    total,
  ),
  row("Math.Pow(float64, float64): float64", kernel("pow"), total),
  row("Math.Atan2(float64, float64): float64", kernel("atan2"), total),
  row("Math.BigMul(int32, int32): int64", (a, b) => `CAST(${a} AS BIGINT) * ${b}`, total),
  rule("Math.PI", () => literal(Math.PI, types.float64)),
  rule("Math.E", () => literal(Math.E, types.float64)),
];
