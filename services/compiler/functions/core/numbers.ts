// What the numeric types hold, and which of them holds two others.
import {
  type DataType,
  type DecimalType,
  decimal,
  isInteger,
  maxDecimalPrecision,
  types,
} from "#lib/types/data-type.ts";

/** The places of a quotient, and of a decimal whose scale nobody named. */
export const standardScale = 16;

/** SQL's bare NUMERIC and C#'s decimal. */
export const standardDecimal: DecimalType = { ...decimal(maxDecimalPrecision, standardScale), trimmed: true };

/** Where 38 digits cannot hold all that a result might need, places give way until this many whole digits fit. */
const promisedWholeDigits = 20;

export function bitsOf(type: DataType): number {
  return Number(/\d+/.exec(type.kind)?.[0]);
}

export function isUnsigned(type: DataType): boolean {
  return type.kind.startsWith("uint");
}

export function rangeOf(type: DataType): readonly [least: bigint, greatest: bigint] {
  const span = 1n << BigInt(bitsOf(type));
  return isUnsigned(type) ? [0n, span - 1n] : [-span / 2n, span / 2n - 1n];
}

export function isExact(type: DataType): boolean {
  return isInteger(type) || type.kind === "decimal";
}

/** The narrowest decimal that holds every value of an exact type. */
export function digitsOf(type: DataType): DecimalType {
  return type.kind === "decimal" ? type : decimal(String(rangeOf(type)[1]).length, 0);
}

export function wholeDigits({ precision, scale }: DecimalType): number {
  return precision - scale;
}

export function decimalOf(whole: number, scale: number, trimmed = false): DecimalType {
  return { ...decimal(Math.max(1, Math.min(whole + scale, maxDecimalPrecision)), scale), ...(trimmed && { trimmed }) };
}

export function fittingScale(whole: number, scale: number): number {
  return Math.min(scale, maxDecimalPrecision - Math.min(whole, promisedWholeDigits));
}

/** Whether every value of one exact type is a value of the other. */
export function holds(outer: DataType, inner: DataType): boolean {
  if (outer.kind === "decimal") {
    return outer.scale >= digitsOf(inner).scale && wholeDigits(outer) >= wholeDigits(digitsOf(inner));
  }
  if (!isInteger(inner)) return false;
  const [[low, high], [innerLow, innerHigh]] = [rangeOf(outer), rangeOf(inner)];
  return low <= innerLow && high >= innerHigh;
}

export function commonDecimal(a: DecimalType, b: DecimalType): DecimalType {
  const whole = Math.max(wholeDigits(a), wholeDigits(b));
  return decimalOf(whole, fittingScale(whole, Math.max(a.scale, b.scale)), a.trimmed || b.trimmed);
}

export function commonNumber(a: DataType, b: DataType): DataType {
  for (const float of [types.float64, types.float32]) if (a.kind === float.kind || b.kind === float.kind) return float;
  const integers = isInteger(a) && isInteger(b) ? [a, b, types.int16, types.int32, types.int64] : [];
  return integers.find((type) => holds(type, a) && holds(type, b)) ?? commonDecimal(digitsOf(a), digitsOf(b));
}

/** A power of ten in plain digits, which the kernel reads as an exact number. */
export function tenTo(exponent: number): string {
  return exponent >= 0 ? `1${"0".repeat(exponent)}` : `.${"0".repeat(-exponent - 1)}1`;
}
