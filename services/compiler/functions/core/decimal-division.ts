// The kernel divides decimals as doubles, so quotients are long division of their digits as integers.

import { divisionByZero, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { lambdaName, once, raise } from "#lib/kernel/sql.ts";
import { type DecimalType, decimal, maxDecimalPrecision } from "#lib/types/data-type.ts";
import { asText, tryCast } from "#lib/types/text-sql.ts";
import type { Expr } from "../../plan/expr.ts";
import { narrowPrecision } from "./decimal.ts";
import { type Check, castTo, checked, lower, message, type Template } from "./lowering.ts";
import { decimalOf, digitsOf, fittingScale, standardScale, tenTo, wholeDigits } from "./numbers.ts";
import { guarding, vanishes } from "./vanishing.ts";

export function nonZero(divisor: string): Check {
  return [`${divisor} = 0`, divisionByZero, "'division by zero'"];
}

const hugeTen = (exponent: number): string => `CAST('${tenTo(exponent)}' AS HUGEINT)`;

/** `numerator / divisor`, rounded half away from zero. */
function rounded(numerator: string, divisor: string): string {
  return once(numerator, (n) => `(${n} + sign(${n}) * (abs(${divisor}) >> 1)) // ${divisor}`);
}

/** n * 10^shift / d in 64 bits, which is ten times as fast as in 128: the whole part, then two groups of places. */
function narrowQuotient(n: string, d: string, shift: number): string {
  const [first, second] = [Math.ceil(shift / 2), Math.floor(shift / 2)];
  const places = once(
    `${n} % ${d} * ${tenTo(first)}`,
    (rest) => `${rest} // ${d} * ${tenTo(second)} + ${rounded(`${rest} % ${d} * ${tenTo(second)}`, d)}`,
  );
  return `CAST(${n} // ${d} AS HUGEINT) * ${hugeTen(shift)} + (${places})`;
}

/**
 * n * 10^shift / d for any digits: at one stroke where the remainder has room for the shift, else digit by digit.
 * Null if it is too large.
 */
function wideQuotient(n: string, d: string, shift: number, divisorDigits: number): string {
  return once(`${n} // ${d}`, (whole) =>
    once(`${n} - ${whole} * ${d}`, (rest) => {
      const [state, idle] = [lambdaName(), lambdaName()];
      const step = `{'q': ${state}.q * 10 + ${state}.r * 10 // ${d}, 'r': ${state}.r * 10 % ${d}}`;
      const steps = `list_resize([{'q': ${whole}, 'r': ${rest}}], ${shift + 1})`;
      const slowly = once(
        `list_reduce(${steps}, lambda ${state}, ${idle}: ${step})`,
        (last) => `${last}.q + ${rounded(`${last}.r`, d)}`,
      );
      const room = maxDecimalPrecision - shift;
      if (room < 0) return slowly;
      const atOnce = `${whole} * ${hugeTen(shift)} + ${rounded(`${rest} * ${hugeTen(shift)}`, d)}`;
      const otherwise =
        divisorDigits <= room ? atOnce : `CASE WHEN abs(${rest}) < ${hugeTen(room)} THEN ${atOnce} ELSE ${slowly} END`;
      return `CASE WHEN abs(${whole}) < ${hugeTen(room)} THEN ${otherwise} END`;
    }),
  );
}

function narrowUnits(sql: string, { scale }: DecimalType): string {
  return `CAST(${scale === 0 ? sql : `${castTo(sql, decimal(narrowPrecision, scale))} * ${tenTo(scale)}`} AS BIGINT)`;
}

function wideUnits(sql: string, { scale }: DecimalType): string {
  return `CAST(${scale === 0 ? sql : `replace(${asText(sql)}, '.', '')`} AS HUGEINT)`;
}

/** The quotient's digits as an integer, by the narrowest arithmetic that the operands' values allow. */
function quotientUnits(a: string, x: DecimalType, b: string, y: DecimalType, shift: number): string {
  const by = (units: typeof wideUnits, quotient: typeof wideQuotient): string =>
    once(units(a, x), (n) => once(units(b, y), (d) => quotient(n, d, shift, y.precision)));
  const aDigits = narrowPrecision - 2 * x.scale;
  const bDigits = narrowPrecision - y.scale - Math.max(y.scale, Math.ceil(shift / 2));
  // A sum is divided once a group, where planning the second way would cost more than it saves.
  const isSum = x.precision === maxDecimalPrecision;
  if (isSum || shift > narrowPrecision || aDigits <= 0 || bDigits <= 0) return by(wideUnits, wideQuotient);
  const small = [
    ...(wholeDigits(x) > aDigits ? [`abs(${a}) < ${tenTo(aDigits)}`] : []),
    ...(wholeDigits(y) > bDigits ? [`abs(${b}) < ${tenTo(bDigits)}`] : []),
  ];
  const narrow = by(narrowUnits, narrowQuotient);
  if (small.length === 0) return narrow;
  return `CASE WHEN ${small.join(" AND ")} THEN ${narrow} ELSE ${by(wideUnits, wideQuotient)} END`;
}

/** `whole` bounds the quotient's whole digits, where more is known than the operands' types say. */
export function divideDecimals(a: Expr, b: Expr, trimmed: boolean, whole?: number): Expr {
  const [x, y] = [digitsOf(a.type), digitsOf(b.type)];
  const most = whole ?? wholeDigits(x) + y.scale;
  const scale = Math.max(standardScale, fittingScale(most, x.scale), x.scale - y.scale);
  const type = decimalOf(most, scale, trimmed);
  const template: Template = (p, q) => {
    const units = tryCast(quotientUnits(p, x, q, y, scale + y.scale - x.scale), "DECIMAL(38,0)");
    const overflow = raise(outOfRange, message`the quotient of ${p} and ${q} has more than 38 digits`);
    return `COALESCE(${units}, ${overflow}) * ${castTo(`'${tenTo(-scale)}'`, decimal(scale, scale))}`;
  };
  const quotient = (name: string, body: Template): Expr =>
    lower(name, [a, b], type, body, { checks: (_, divisor) => [nonZero(divisor)] });
  const plain = quotient("/", template);
  // A mean may be the rest of values that all but cancel, and C# lets a quotient vanish.
  if (trimmed || whole !== undefined || x.scale + wholeDigits(y) <= scale) return plain;
  const guarded: Template = (p, q) =>
    once(template(p, q), (result) => checked([vanishes(`${result} = 0 AND ${p} <> 0`, message`${p} / ${q}`)], result));
  return guarding(plain, quotient("nonzero /", guarded));
}
