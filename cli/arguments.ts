// Parsers for the values of options.
import bytes from "bytes";
import { InvalidArgumentError } from "commander";
import parseDuration from "parse-duration";
import { type TimeForm, timeForms } from "#lib/schedule/run.ts";
import { minimumMemoryBytes } from "./embedded/budget.ts";

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^-?\d+$/.test(text) && value >= least && value <= most) return value;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function count(most: number): (text: string) => number {
  return wholeNumber(1, most);
}

export function position(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a number of bytes, from 0.");
  return Number(text);
}

/** In milliseconds. The library alone would skip what it cannot read, and take a bare 30 for milliseconds. */
export function duration(text: string): number {
  const parts = text.match(/\d+(?:\.\d+)? ?[a-z]+ ?/g) ?? [];
  const isWhole = parts.length > 0 && parts.join("") === text && parts.every((part) => parseDuration(part) !== null);
  if (!isWhole) throw new InvalidArgumentError("Give a time with its unit, such as 45s, 10m, 12h or 30d.");
  return parseDuration(text) ?? 0;
}

export function seconds(least: number): (text: string) => number {
  return (text) => {
    const value = duration(text) / 1000;
    if (Number.isInteger(value) && value >= least && value <= 3650 * 86_400) return value;
    throw new InvalidArgumentError(`Give whole seconds, from ${least}s to 3650d.`);
  };
}

/** 2G, 2GB, 2Gi and 2GiB all mean the same. */
const sizePattern = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?)?b?$/i;

/** A size as Kubernetes writes it. */
export function quantity(text: string): string {
  const [, amount, unit] = sizePattern.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("Give a size such as 512MB or 100GB.");
  return unit ? `${amount}${unit.toUpperCase()}i` : amount;
}

export function cores(text: string): string {
  if (!/^(\d+(\.\d+)?|\d+m)$/.test(text)) throw new InvalidArgumentError("Give cores, such as 2, 0.5 or 500m.");
  return text;
}

export function names(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...(text.match(/[^,\s]+/g) ?? [])];
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

/** 0 for what is no size. */
export function byteCount(text: string): number {
  const [, amount, unit] = sizePattern.exec(text) ?? [];
  return amount ? (bytes.parse(unit ? `${amount}${unit}b` : amount) ?? 0) : 0;
}

export function memorySize(text: string): number {
  const size = byteCount(text);
  if (size < minimumMemoryBytes || size > 2 ** 50) {
    throw new InvalidArgumentError(`Give a size such as 512MB or 4GB, of at least ${bytes(minimumMemoryBytes)}.`);
  }
  return size;
}

export function parameter(text: string, earlier: ReadonlyMap<string, string> = new Map()): Map<string, string> {
  const [, name, value] = /^[@:]?([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  if (earlier.has(name)) throw new InvalidArgumentError(`"${name}" is already set.`);
  return new Map([...earlier, [name, value]]);
}

/** For an option whose earlier value must not be dropped in silence. */
export function single(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("Give this option only once.");
  return text;
}

export function timeParameter(text: string, earlier?: ReadonlyMap<string, string>): Map<string, string> {
  const all = parameter(text, earlier);
  if ([...all.values()].every((form) => timeForms.includes(form as TimeForm))) return all;
  throw new InvalidArgumentError(`Write it as NAME=FORM, where FORM is one of ${timeForms.join(", ")}.`);
}

/** What a zone's clocks show, in milliseconds as if it were UTC. */
export interface LocalPeriod {
  readonly first: number;
  readonly last: number;
}

/** A whole day, or one moment of it. */
export function localPeriod(text: string): LocalPeriod {
  const [, date, time] = /^((?:19[7-9]|2\d\d)\d-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?$/.exec(text) ?? [];
  const first = Date.parse(`${date}T${time ?? "00:00"}Z`);
  // The parser takes 30 February for a day in March.
  if (!date || Number.isNaN(first) || !new Date(first).toISOString().startsWith(date)) {
    throw new InvalidArgumentError("Give a date such as 2027-01-31, or a time such as 2027-01-31T06:00, with no zone.");
  }
  return { first, last: time ? first : first + 86_400_000 - 1 };
}

/** A time ago, or a date or time in UTC, as milliseconds since 1970. */
export function sinceTime(text: string): number {
  return /^\d{4}-/.test(text) ? localPeriod(text).first : Date.now() - duration(text);
}
