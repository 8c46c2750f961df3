// Exact arithmetic on the numbers of jsonb, which have no exponent, with the places that PostgreSQL gives a result.
import { plainNumber } from "../document.ts";

interface Exact {
  readonly units: bigint;
  readonly scale: number;
}

function read(text: string): Exact {
  const [whole, fraction = ""] = text.split(".");
  return { units: BigInt(whole + fraction), scale: fraction.length };
}

const size = (units: bigint): bigint => (units < 0n ? -units : units);
const at = ({ units, scale }: Exact, wanted: number): bigint => units * 10n ** BigInt(wanted - scale);
const written = (units: bigint, scale: number): string => plainNumber(`${units}e-${scale}`);

/** The place and value of the first group of four digits, in which PostgreSQL estimates a quotient. */
function leadingGroup({ units, scale }: Exact): readonly [place: number, value: number] {
  const digits = String(size(units));
  const place = units === 0n ? 0 : Math.floor((digits.length - scale - 1) / 4);
  return [place, Number(digits.padEnd(4, "0").slice(0, digits.length - scale - place * 4))];
}

function quotient(a: Exact, b: Exact): string {
  const [[placeA, firstA], [placeB, firstB]] = [leadingGroup(a), leadingGroup(b)];
  const scale = Math.max(16 - 4 * (placeA - placeB - Number(firstA <= firstB)), a.scale, b.scale);
  const doubled = (2n * at(a, scale + b.scale)) / b.units;
  return written((doubled + (doubled < 0n ? -1n : 1n)) / 2n, scale);
}

/** Undefined for a division by zero. */
export function calculate(symbol: string, left: string, right: string): string | undefined {
  const [a, b] = [read(left), read(right)];
  if (symbol === "*") return written(a.units * b.units, a.scale + b.scale);
  if (b.units === 0n && (symbol === "/" || symbol === "%")) return undefined;
  if (symbol === "/") return quotient(a, b);
  const scale = Math.max(a.scale, b.scale);
  const [x, y] = [at(a, scale), at(b, scale)];
  return written(symbol === "+" ? x + y : symbol === "-" ? x - y : x % y, scale);
}

export function toWhole(text: string, direction: "floor" | "ceiling"): string {
  const { units, scale } = read(text);
  const unit = 10n ** BigInt(scale);
  const [whole, rest] = [units / unit, units % unit];
  return String(direction === "floor" ? whole - BigInt(rest < 0n) : whole + BigInt(rest > 0n));
}
