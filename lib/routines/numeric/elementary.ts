// Roots, logarithms and powers of exact numbers. They are computed in binary fixed point, with bits to spare.
import { outOfRange } from "../../errors/codes/evaluation.ts";
import {
  difference,
  digitCount,
  type Exact,
  leadingGroup,
  maxComputedPlaces,
  maxWholeDigits,
  placesFor,
  quotient,
  rounded,
  size,
  ten,
  whole,
  writeExact,
} from "./exact.ts";

const one = whole(1);
const bitLength = (n: bigint): number => n.toString(2).length;
const bitsFor = (digits: number): bigint => BigInt(Math.ceil(Math.max(digits, 0) * Math.log2(10)) + 64);
const toFixed = ({ units, scale }: Exact, bits: bigint): bigint => (units << bits) / ten(scale);
const fromFixed = (fixed: bigint, bits: bigint, places: number): Exact =>
  quotient(whole(fixed), whole(1n << bits), places);
const toDouble = (x: Exact): number => Number(writeExact(x));

/** PostgreSQL's bound on the argument of exp. */
const maxExponent = 6000;

function integerRoot(n: bigint): bigint {
  if (n === 0n) return n;
  let root = 1n << BigInt(Math.ceil(bitLength(n) / 2));
  for (let next = (root + n / root) >> 1n; next < root; next = (root + n / root) >> 1n) root = next;
  return root;
}

export function squareRoot(x: Exact, places = placesFor(2 * leadingGroup(x)[0] + 1, x)): Exact {
  const scale = places + 1;
  return rounded({ units: integerRoot(rounded(x, 2 * scale, "trunc").units), scale }, places);
}

/** The logarithm of (b + a) / (b - a), by the series of atanh. */
function logOfRatio(a: bigint, b: bigint, bits: bigint): bigint {
  const z = (size(a) << bits) / b;
  const square = (z * z) >> bits;
  let total = 0n;
  for (let term = z, n = 1n; term > 0n; term = (term * square) >> bits, n += 2n) total += term / n;
  return a < 0n ? -2n * total : 2n * total;
}

function fixedLog({ units, scale }: Exact, bits: bigint): bigint {
  const twos = BigInt(bitLength(units) - bitLength(ten(scale)));
  const [above, below] = twos < 0n ? [units << -twos, ten(scale)] : [units, ten(scale) << twos];
  return logOfRatio(above - below, above + below, bits) + (twos && twos * logOfRatio(1n, 3n, bits));
}

/** The series of a small part of the exponent, squared again and again. */
function fixedExp(exponent: bigint, bits: bigint): bigint {
  const halvings = BigInt(bitLength(size(exponent) >> bits) + 4);
  const small = size(exponent) >> halvings;
  let total = 0n;
  for (let term = 1n << bits, n = 1n; term > 0n; term = ((term * small) >> bits) / n++) total += term;
  for (let step = 0n; step < halvings; step++) total = (total * total) >> bits;
  return exponent < 0n ? (1n << (2n * bits)) / total : total;
}

/** Of a positive number, to a double's precision. */
function roughLog(x: Exact): number {
  const excess = toDouble(difference(x, one));
  if (Math.abs(excess) < 0.5) return Math.log1p(excess);
  return Math.log(Number(`0.${x.units}`)) + (digitCount(x.units) - x.scale) * Math.LN10;
}

function magnitudeOfLog(x: Exact): number {
  const excess = difference(x, one);
  if (excess.units === 0n) return 0;
  if (Math.abs(toDouble(excess)) <= 0.1) return digitCount(excess.units) - excess.scale - 1;
  return Math.trunc(Math.log10(Math.abs(roughLog(x))));
}

export function naturalLog(x: Exact): Exact {
  const places = placesFor(magnitudeOfLog(x), x);
  return fromFixed(fixedLog(x, bitsFor(places)), bitsFor(places), places);
}

export function logarithm(base: Exact, x: Exact): Exact {
  const places = placesFor(magnitudeOfLog(x) - magnitudeOfLog(base), base, x);
  const bits = bitsFor(places + 6 + 2 * Math.max(0, -magnitudeOfLog(base)));
  return quotient(whole(fixedLog(x, bits)), whole(fixedLog(base, bits)), places);
}

/** e to a power that is about `rough`, and that `exactly` gives to so many bits. */
function exponential(rough: number, exactly: (bits: bigint) => bigint, places: number): Exact {
  const magnitude = rough * Math.LOG10E;
  if (magnitude < -places - 2) return rounded(whole(0), places);
  if (rough >= maxExponent) throw outOfRange(`a power of numerics must be less than exp(${maxExponent})`);
  const bits = bitsFor(places + Math.max(0, magnitude));
  return fromFixed(fixedExp(exactly(bits), bits), bits, places);
}

export function exp(x: Exact): Exact {
  const rough = toDouble(x);
  return exponential(rough, (bits) => toFixed(x, bits), placesFor(Math.trunc(rough * Math.LOG10E), x));
}

export const isWhole = ({ units, scale }: Exact): boolean => units % ten(scale) === 0n;

/** The base is positive, or else the exponent is whole. Zero has no negative power. */
export function power(base: Exact, exponent: Exact): Exact {
  const count = rounded(exponent, 0).units;
  const isCount = isWhole(exponent) && count >= -(2n ** 31n) && count < 2n ** 31n;
  if (base.units === 0n) return rounded(whole(Number(exponent.units === 0n)), isCount ? placesFor(0, base) : 16);
  if (isCount && Number(size(count)) * Math.max(digitCount(base.units), base.scale) <= 3 * maxWholeDigits) {
    const raised = { units: base.units ** size(count), scale: base.scale * Number(size(count)) };
    return count < 0n ? quotient(one, raised, placesFor(0, base)) : rounded(raised, placesFor(0, base));
  }
  const positive = { ...base, units: size(base.units) };
  // Close to 1 the logarithm is the excess, which may be too small for a double.
  const excess = difference(positive, one);
  const rough =
    Math.abs(toDouble(excess)) < 1e-20
      ? Number(`${excess.units * exponent.units}e-${excess.scale + exponent.scale}`)
      : roughLog(positive) * toDouble(exponent);
  const magnitude = Math.max(Math.trunc(rough * Math.LOG10E), -maxComputedPlaces);
  const spare = bitsFor(digitCount(count));
  const { units, scale } = exponential(
    rough,
    (bits) => ((fixedLog(positive, bits + spare) * exponent.units) / ten(exponent.scale)) >> spare,
    isCount ? placesFor(0, base) : placesFor(magnitude, base, exponent),
  );
  return { units: base.units < 0n && count % 2n !== 0n ? -units : units, scale };
}
