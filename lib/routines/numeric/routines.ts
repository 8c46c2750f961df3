// PostgreSQL's numeric, on the texts that it prints.
import { divisionByZero, invalidValue, outOfRange } from "../../errors/codes/evaluation.ts";
import { excerptOf, notA } from "../shared.ts";
import { exp, isWhole, logarithm, naturalLog, power, squareRoot } from "./elementary.ts";
import {
  aligned,
  difference,
  digitCount,
  type Exact,
  maxPlaces,
  maxWholeDigits,
  product,
  quotient,
  type Rounding,
  readExact,
  remainder,
  rounded,
  size,
  sum,
  tooLong,
  whole,
  writeExact,
} from "./exact.ts";

/** A double is NaN or infinite, or the outcome of those. */
type Numeric = Exact | number;

const read = (text: string): Numeric => readExact(text) ?? Number(text);
const write = (value: Numeric): string => (typeof value === "number" ? String(value) : writeExact(value));
const isExact = (value: Numeric): value is Exact => typeof value !== "number";
const signOf = (value: Numeric): number => Math.sign(isExact(value) ? Number(value.units) : value);

/** Beside NaN or infinity, only a number's sign counts. */
const standIn = (value: Numeric): number => (isExact(value) ? signOf(value) : value);

function unary(exactly: (x: Exact) => Exact, otherwise: (x: number) => number = (x) => x) {
  return (x: Numeric): Numeric => (isExact(x) ? exactly(x) : otherwise(x));
}

function binary(exactly: (a: Exact, b: Exact) => Exact, otherwise: (a: number, b: number) => number) {
  return (a: Numeric, b: Numeric): Numeric =>
    isExact(a) && isExact(b) ? exactly(a, b) : otherwise(standIn(a), standIn(b));
}

function ratio(a: number, b: number): number {
  if (b === 0 && !Number.isNaN(a)) throw divisionByZero("division by zero");
  return a / b;
}

function within(name: string, least: number, x: Numeric): Numeric {
  if (signOf(x) < least) throw outOfRange(`${name} is not defined for ${excerptOf(write(x))}`);
  return x;
}

function toPlaces(rounding: Rounding) {
  return (x: Numeric, places: Numeric = 0): Numeric =>
    isExact(x) ? rounded(x, Math.max(-maxWholeDigits - 1, Math.min(Number(write(places)), maxPlaces)), rounding) : x;
}

function raised(base: Numeric, exponent: Numeric): Numeric {
  if ((signOf(base) === 0 && signOf(exponent) < 0) || (signOf(base) < 0 && isExact(exponent) && !isWhole(exponent)))
    throw invalidValue(`${excerptOf(write(base))} ^ ${excerptOf(write(exponent))} is not a real number`);
  if (isExact(base) && isExact(exponent)) return power(base, exponent);
  const beyondOne = isExact(base) ? signOf(difference({ ...base, units: size(base.units) }, whole(1))) : 1;
  if (beyondOne === 0 && (signOf(base) > 0 || !Number.isNaN(exponent))) return 1;
  const isOdd = isExact(exponent) && rounded(exponent, 0).units % 2n !== 0n;
  return (standIn(base) * 2 ** beyondOne) ** (standIn(exponent) * (isOdd ? 1 : 2));
}

function commonDivisor(a: bigint, b: bigint): bigint {
  while (b !== 0n) [a, b] = [b, a % b];
  return size(a);
}

/** The last one that has at most 131,072 digits. */
const maxFactorial = 32_177n;

function factorial({ units }: Exact): Exact {
  if (units > maxFactorial) throw tooLong();
  let result = 1n;
  for (let factor = 2n; factor <= units; factor++) result *= factor;
  return whole(result);
}

const plus = binary(sum, (a, b) => a + b);
const divided = binary(quotient, ratio);
const never = (): number => Number.NaN;
const log = (base: Numeric, x: Numeric): Numeric =>
  binary(logarithm, (a, b) => (Number.isFinite(a) ? b : Number.isFinite(b) ? b / a : Number.NaN))(
    within("log", 1, base),
    within("log", 1, x),
  );

function bucket(x: Numeric, low: Numeric, high: Numeric, count: Numeric): Numeric {
  const way = isExact(low) && isExact(high) ? signOf(difference(high, low)) : 0;
  if (!isExact(low) || !isExact(high) || !isExact(count) || way === 0 || signOf(count) <= 0 || Number.isNaN(x))
    throw invalidValue("width_bucket needs a number, two different finite bounds and a positive count");
  const past = (bound: Exact): number => way * signOf(isExact(x) ? difference(x, bound) : x);
  if (past(low) < 0) return 0;
  const before =
    isExact(x) && past(high) < 0
      ? quotient(product(difference(x, low), count), difference(high, low), 0, "trunc")
      : count;
  return sum(before, whole(1));
}

function variance(count: Numeric, total: Numeric, squares: Numeric, lost: Numeric): Numeric {
  if (!isExact(count) || !isExact(total) || !isExact(squares) || !isExact(lost)) return Number.NaN;
  const spread = difference(product(count, squares), product(total, total));
  return spread.units > 0n ? quotient(spread, product(count, difference(count, lost))) : 0;
}

const operations = {
  "+": plus,
  "-": binary(difference, (a, b) => a - b),
  "*": binary(product, (a, b) => a * b),
  "/": divided,
  "%": (a, b) =>
    isExact(a) && !isExact(b) && !Number.isNaN(b) ? a : binary(remainder, (x, y) => ratio(x, y) * Number.NaN)(a, b),
  quotient: (a, b, places) => binary((x, y) => quotient(x, y, Number(write(places))), ratio)(a, b),
  div: binary((a, b) => quotient(a, b, 0, "trunc"), ratio),
  gcd: binary((a, b) => aligned(a, b, commonDivisor), never),
  lcm: binary((a, b) => aligned(a, b, (x, y) => x && y && size(x * y) / commonDivisor(x, y)), never),
  negate: unary(
    (x) => ({ ...x, units: -x.units }),
    (x) => -x,
  ),
  abs: unary((x) => ({ ...x, units: size(x.units) }), Math.abs),
  sign: signOf,
  round: toPlaces("round"),
  trunc: toPlaces("trunc"),
  floor: toPlaces("floor"),
  ceil: toPlaces("ceil"),
  sqrt: (x) => unary(squareRoot)(within("sqrt", 0, x)),
  exp: unary(exp, Math.exp),
  ln: (x) => unary(naturalLog)(within("ln", 1, x)),
  log,
  log10: (x) => log(whole(10), x),
  power: raised,
  factorial: unary(factorial),
  width_bucket: bucket,
  variance,
  stddev: (...sums) => unary((x) => squareRoot(x, x.scale))(variance(sums[0], sums[1], sums[2], sums[3])),
} satisfies Record<string, (a: Numeric, b: Numeric, c: Numeric, d: Numeric) => Numeric>;

export type NumericOperation = keyof typeof operations;

export function numeric(name: NumericOperation, ...args: string[]): string {
  const operate: (...operands: Numeric[]) => Numeric = operations[name];
  return write(operate(...args.map(read)));
}

/** As PostgreSQL prints the number that the text spells. Undefined if it spells none. */
export function numericText(written: string): string | undefined {
  const text = written.trim();
  if (/^nan$/i.test(text)) return "NaN";
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith("-") ? "-Infinity" : "Infinity";
  const exact = readExact(text);
  return exact && writeExact(exact);
}

/** The precision and scale are empty where the type has none. */
export function toNumeric(written: string, precision: string, scale: string): string {
  const text = numericText(written);
  if (text === undefined) throw notA("numeric", written);
  if (!precision || text === "NaN") return text;
  const exact = readExact(text);
  const value = exact && rounded(exact, Number(scale));
  if (!value || (value.units !== 0n && digitCount(value.units) - value.scale > Number(precision) - Number(scale)))
    throw outOfRange(`${excerptOf(text)} is out of range for type numeric(${precision},${scale})`);
  return writeExact(value);
}

export const numericRoutines = {
  numeric,
  toNumeric,
  /** Of numbers with spaces between them. */
  numericSum: (list: string): string => write(list.split(" ").map(read).reduce(plus)),
};
