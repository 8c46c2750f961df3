// Exact decimal arithmetic. The kernel computes in the width of its operands, so one is widened first where needed.

import { once } from "#lib/kernel/sql.ts";
import { type DecimalType, decimal, maxDecimalPrecision } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert } from "./conversions.ts";
import { castTo, checked, lower, message, type Template, total } from "./lowering.ts";
import { commonDecimal, decimalOf, digitsOf, fittingScale, wholeDigits } from "./numbers.ts";
import { guarding, vanishes } from "./vanishing.ts";

/** The most digits that the kernel holds in 64 bits. */
export const narrowPrecision = 18;

function wide(sql: string, scale: number): string {
  return castTo(sql, decimal(maxDecimalPrecision, scale));
}

export function addDecimals(symbol: "+" | "-", a: Expr, b: Expr): Expr {
  const [x, y] = [digitsOf(a.type), digitsOf(b.type)];
  const common = commonDecimal(x, y);
  const whole = Math.max(wholeDigits(x), wholeDigits(y)) + 1;
  const type = decimalOf(whole, common.scale, common.trimmed);
  const operands = [a, b].map((operand) => convert(operand, common, "sql"));
  return lower(symbol, operands, type, (p, q) => `${p} ${symbol} ${q}`, { total: wholeDigits(type) === whole });
}

export function decimalRemainder(a: Expr, b: Expr): Expr {
  const common = commonDecimal(digitsOf(a.type), digitsOf(b.type));
  const operands = [a, b].map((operand) => convert(operand, common, "sql"));
  return lower("%", operands, common, (p, q) => `${p} % ${q}`);
}

export function multiplyDecimals(a: Expr, b: Expr, vanishesQuietly = false): Expr {
  const [x, y] = [digitsOf(a.type), digitsOf(b.type)];
  const whole = wholeDigits(x) + wholeDigits(y);
  const type = decimalOf(whole, fittingScale(whole, x.scale + y.scale), x.trimmed || y.trimmed);
  if (type.scale < x.scale + y.scale) return roundedProduct(a, b, type, vanishesQuietly);
  const widens = type.precision > narrowPrecision && Math.max(x.precision, y.precision) <= narrowPrecision;
  const left = (sql: string): string => (widens ? castTo(sql, decimal(narrowPrecision + 1, x.scale)) : sql);
  const fits = x.precision + y.precision <= maxDecimalPrecision;
  return lower("*", [a, b], type, (p, q) => `${left(p)} * ${q}`, { total: fits });
}

/** A product with more places than 38 digits leave room for, put together from whole parts and fractions. */
function roundedProduct(a: Expr, b: Expr, type: DecimalType, vanishesQuietly: boolean): Expr {
  const [x, y] = [digitsOf(a.type), digitsOf(b.type)];
  const yPlaces = Math.min(y.scale, type.scale, Math.max(narrowPrecision, maxDecimalPrecision - 1 - x.scale));
  const xPlaces = Math.min(x.scale, type.scale, maxDecimalPrecision - 1 - yPlaces);
  const split = (sql: string, places: number, body: (whole: string, fraction: string) => string): string =>
    once(wide(sql, places), (value) =>
      once(`trunc(${value})`, (whole) => body(whole, wide(`${value} - ${whole}`, places))),
    );
  // All four terms have one sign, so rounding the last rounds the sum.
  const template: Template = (p, q) =>
    split(p, xPlaces, (pWhole, pFraction) =>
      split(q, yPlaces, (qWhole, qFraction) =>
        [`${pWhole} * ${qWhole}`, `${pWhole} * ${qFraction}`, `${pFraction} * ${qWhole}`, `${pFraction} * ${qFraction}`]
          .map((term) => wide(term, type.scale))
          .join(" + "),
      ),
    );
  const plain = lower("*", [a, b], type, template);
  if (vanishesQuietly) return plain;
  const guarded: Template = (p, q) =>
    once(template(p, q), (result) =>
      checked([vanishes(`${result} = 0 AND ${p} <> 0 AND ${q} <> 0`, message`${p} * ${q}`)], result),
    );
  return guarding(plain, lower("nonzero *", [a, b], type, guarded));
}

export type Rounding = "round" | "round_even" | "trunc" | "floor" | "ceil";

function roundingSql(rounding: Rounding, value: string, from: DecimalType, places: number): string {
  if (places >= from.scale) return value;
  if (rounding === "floor" || rounding === "ceil") return `${rounding}(${value})`;
  if (-places > wholeDigits(from)) return `${value} * 0`;
  // Rounding up can add a digit, which the kernel has no room for in 0.99.
  const roomy = castTo(value, decimalOf(wholeDigits(from) + 1, from.scale));
  return `${rounding}(${roomy}, ${places})`;
}

/** To a constant number of places, which may be negative. */
export function roundDecimal(rounding: Rounding, value: Expr, places: number, trimmed = false): Expr {
  const from = digitsOf(value.type);
  const whole = wholeDigits(from) + (rounding !== "trunc" && places < from.scale ? 1 : 0);
  const scale = Math.max(0, Math.min(places, from.scale), fittingScale(whole, places));
  const type = decimalOf(whole, scale, trimmed);
  const name = places === 0 ? rounding : `${rounding} to ${places}`;
  const traits = wholeDigits(type) >= whole ? total : {};
  return lower(name, [value], type, (sql) => roundingSql(rounding, sql, from, places), traits);
}

/** To a number of places that each row gives. The kernel takes only constants, so every case is listed. */
export function roundDecimalBy(rounding: Rounding, value: Expr, places: Expr): Expr {
  const from = digitsOf(value.type);
  const type = decimalOf(wholeDigits(from) + 1, from.scale, true);
  const template: Template = (sql, count) => {
    const arms = Array.from({ length: from.precision + 2 }, (_, index) => from.scale - index).map(
      (each, index, all) =>
        `WHEN ${count} ${index === all.length - 1 ? "<=" : ">="} ${each} THEN ${castTo(roundingSql(rounding, sql, from, each), type)}`,
    );
    return `CASE ${arms.join(" ")} END`;
  };
  return lower(rounding, [value, places], type, template);
}
