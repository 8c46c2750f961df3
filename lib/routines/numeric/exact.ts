// Arithmetic on decimals of any length, with the places that PostgreSQL gives each result.
import { divisionByZero, outOfRange } from "../../errors/codes/evaluation.ts";
import type { OrreryError } from "../../errors/error.ts";

/** The number `units` / 10^`scale`. */
export interface Exact {
  readonly units: bigint;
  readonly scale: number;
}

export const maxWholeDigits = 131_072;
export const maxPlaces = 16_383;

/** The most places of a result that has no last digit. */
export const maxComputedPlaces = 1000;

export const tooLong = (): OrreryError =>
  outOfRange(`a numeric has at most ${maxWholeDigits} digits before its point and ${maxPlaces} after it`);

export const whole = (units: bigint | number): Exact => ({ units: BigInt(units), scale: 0 });
export const size = (units: bigint): bigint => (units < 0n ? -units : units);
export const ten = (exponent: number): bigint => 10n ** BigInt(exponent);
export const digitCount = (units: bigint): number => String(size(units)).length;

/** Undefined for what is no finite number. */
export function readExact(text: string): Exact | undefined {
  const [, sign, integer = "", fraction = "", exponent = "0"] =
    /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (!integer && !fraction) return undefined;
  const scale = fraction.length - Number(exponent);
  if (scale > maxPlaces || -scale >= maxWholeDigits) throw tooLong();
  return { units: BigInt(`${sign}${integer}${fraction}`) * ten(Math.max(0, -scale)), scale: Math.max(0, scale) };
}

export function writeExact({ units, scale }: Exact): string {
  const digits = String(size(units)).padStart(scale + 1, "0");
  if (digits.length - scale > maxWholeDigits) throw tooLong();
  return (units < 0n ? "-" : "") + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

export type Rounding = "round" | "trunc" | "floor" | "ceil";

function ratio(above: bigint, below: bigint, rounding: Rounding): bigint {
  if (below === 0n) throw divisionByZero("division by zero");
  const [near, rest] = [above / below, above % below];
  const away = above < 0n === below < 0n ? 1n : -1n;
  const goesAway =
    rounding === "round" ? 2n * size(rest) >= size(below) : rounding === (away > 0n ? "ceil" : "floor") && rest !== 0n;
  return goesAway ? near + away : near;
}

/** `places` may be negative. */
export function rounded({ units, scale }: Exact, places: number, rounding: Rounding = "round"): Exact {
  if (places >= scale) return { units: units * ten(places - scale), scale: places };
  return { units: ratio(units, ten(scale - places), rounding) * ten(Math.max(0, -places)), scale: Math.max(0, places) };
}

/** Applies an operation of integers to both at the larger scale. */
export function aligned(a: Exact, b: Exact, operate: (x: bigint, y: bigint) => bigint): Exact {
  const scale = Math.max(a.scale, b.scale);
  return { units: operate(rounded(a, scale).units, rounded(b, scale).units), scale };
}

export const sum = (a: Exact, b: Exact): Exact => aligned(a, b, (x, y) => x + y);
export const difference = (a: Exact, b: Exact): Exact => aligned(a, b, (x, y) => x - y);
export const remainder = (a: Exact, b: Exact): Exact => aligned(a, b, (x, y) => x - y * ratio(x, y, "trunc"));

export function product(a: Exact, b: Exact): Exact {
  return rounded({ units: a.units * b.units, scale: a.scale + b.scale }, Math.min(a.scale + b.scale, maxPlaces));
}

/** The place and value of the first group of four digits, by which PostgreSQL estimates a result. */
export function leadingGroup({ units, scale }: Exact): readonly [place: number, value: number] {
  if (units === 0n) return [0, 0];
  const digits = String(size(units));
  const place = Math.floor((digits.length - scale - 1) / 4);
  return [place, Number(digits.padEnd(4, "0").slice(0, digits.length - scale - place * 4))];
}

/** Enough for 16 significant digits of a result near 10^`magnitude`, and no fewer than an operand has. */
export function placesFor(magnitude: number, ...operands: Exact[]): number {
  return Math.min(Math.max(16 - magnitude, ...operands.map(({ scale }) => scale)), maxComputedPlaces);
}

function quotientPlaces(a: Exact, b: Exact): number {
  const [[placeA, firstA], [placeB, firstB]] = [leadingGroup(a), leadingGroup(b)];
  return placesFor(4 * (placeA - placeB - Number(firstA <= firstB)), a, b);
}

export function quotient(a: Exact, b: Exact, scale = quotientPlaces(a, b), rounding: Rounding = "round"): Exact {
  return { units: ratio(a.units * ten(scale + b.scale), b.units * ten(a.scale), rounding), scale };
}
