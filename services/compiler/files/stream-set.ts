// Classic SCOPE's stream sets: the files that a pattern names for each value of some ranges.
import { present } from "#lib/errors/assert.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { badFileSet, fileNotFound, noFilesMatch, shown } from "#lib/errors/codes/data.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import { type DataType, type Field, isInteger, types } from "#lib/types/data-type.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";
import { isMoment } from "./virtual-values.ts";
import { filesAmong } from "./walk.ts";

/** Both ends are included. */
export interface NamedRange {
  readonly name: string;
  readonly from: string;
  readonly to: string;
  readonly step?: string | undefined;
}

export interface StreamPattern {
  readonly path: string;
  readonly ranges: readonly NamedRange[];
  readonly sparse: boolean;
}

/** One value of a range, and the text that it gives each of its placeholders. */
interface Point {
  readonly value: string;
  readonly texts: Readonly<Record<string, string>>;
}

const maxNames = 100_000;
const placeholder = /%(Year|Month|Day|Hour|Minute|Second|[Ymdhn])/g;
const longForms: Readonly<Record<string, string>> = { Y: "Year", m: "Month", d: "Day", h: "Hour" };
const timeParts = ["Year", "Month", "Day", "Hour", "Minute", "Second"];

export function rangeType(name: string): DataType {
  return name.startsWith("__date") ? types.timestamp : types.int32;
}

/** The older form, `/p%n.txt?serialnum=0...9`, if the path has it. */
export function parseQueryForm(written: string): StreamPattern | undefined {
  const [, path, query] = /^(.*)\?((?:serialnum|date|datetime|hour|sparsestreamset)=.*)$/i.exec(written) ?? [];
  if (!path || !query) return undefined;
  const terms = query.split("&");
  const ranges = terms
    .filter((term) => !/^sparsestreamset=(?:true|false)$/i.test(term))
    .map((term) => {
      const [, name, from, to] = /^(\w+)=(.+)\.\.\.(.+)$/.exec(term) ?? [];
      if (!name || !from || !to) throw badFileSet(written, `${shown(term)} is no range such as serialnum=0...9`);
      return { name: `__${name.toLowerCase()}`, from, to };
    });
  return { path, ranges, sparse: terms.some((term) => /^sparsestreamset=true$/i.test(term)) };
}

/** Each of `virtualFields` is named after a range. */
export async function matchStreamPattern(
  volume: VolumeReader,
  pattern: StreamPattern,
  virtualFields: readonly Field[],
): Promise<ScanFile[]> {
  const positions = virtualFields.map(({ name, type }) => {
    const fits = type.kind === "text" || (isMoment(rangeType(name)) ? isMoment(type) : isInteger(type));
    if (!fits) throw badFileSet(pattern.path, `the type of the column "${name}" does not fit its range`);
    return pattern.ranges.findIndex((range) => range.name === name);
  });
  const names = namesOf(pattern);
  const folders = new Set([...names.keys()].map((path) => path.slice(0, path.lastIndexOf("/") + 1)));
  const listed = await Promise.all([...folders].map((folder) => volume.list(folder)));
  const stored = new Map(filesAmong(listed.flat()).map((file) => [file.path, file]));
  const files = [...names].flatMap(([path, points]) => {
    const file = stored.get(path);
    if (file) return [{ ...file, virtualValues: positions.map((position) => present(points[position]).value) }];
    if (pattern.sparse) return [];
    throw fileNotFound(volume.describe(path)).hinting("to pass over missing files, write SPARSE STREAMSET");
  });
  if (files.length > 0 || pattern.sparse) return files;
  throw noFilesMatch(volume.describe(pattern.path));
}

/** Every path, with the first values that give it. */
function namesOf({ path, ranges }: StreamPattern): Map<string, Point[]> {
  const used = [...path.matchAll(placeholder)].map(([, part = ""]) => longForms[part] ?? part);
  const hasHours = ranges.some(({ name }) => name === "__hour");
  const owners = new Map<string, string>();
  let combinations: Point[][] = [[]];
  for (const range of ranges) {
    const own = partsOf(range, path, hasHours).filter((part) => used.includes(part));
    if (own.length === 0) throw badFileSet(path, `the pattern has no placeholder for the range ${range.name}`);
    const rival = own.map((part) => owners.get(part)).find(Boolean);
    if (rival) throw badFileSet(path, `the ranges ${rival} and ${range.name} fill the same placeholder`);
    for (const part of own) owners.set(part, range.name);
    const points = isMoment(rangeType(range.name)) ? moments(range, own, path) : numbers(range, own, path);
    checkCount(points.length * combinations.length);
    combinations = combinations.flatMap((earlier) => points.map((point) => [...earlier, point]));
  }
  const unfilled = used.find((part) => !owners.has(part));
  if (unfilled) throw badFileSet(path, `no range fills %${unfilled}`);
  const names = new Map<string, Point[]>();
  for (const points of combinations) {
    const texts = Object.assign({}, ...points.map((point) => point.texts));
    const name = path.replace(placeholder, (_, part: string) => texts[longForms[part] ?? part]);
    if (!names.has(name)) names.set(name, points);
  }
  return names;
}

function partsOf({ name }: NamedRange, path: string, hasHours: boolean): string[] {
  if (name === "__serialnum") return ["n"];
  if (name === "__hour") return ["Hour"];
  if (name === "__date") return timeParts.slice(0, 3);
  if (name === "__datetime") return timeParts.filter((part) => !(hasHours && part === "Hour"));
  throw badFileSet(path, `${name} is no range`).hinting("the ranges are __date, __datetime, __hour and __serialnum");
}

function checkCount(count: number): void {
  if (count > maxNames) throw limitExceeded("the number of names in a stream set", maxNames);
}

function steps({ name }: NamedRange, path: string, first: number, last: number, step: number): number[] {
  if (!(step > 0))
    throw badFileSet(path, `the step of ${name} is not valid`).hinting('write it as "2", or "1.12:00:00"');
  if (last < first) throw badFileSet(path, `the range ${name} ends before it starts`);
  const length = Math.floor((last - first) / step) + 1;
  checkCount(length);
  return Array.from({ length }, (_, index) => first + index * step);
}

/** Serial numbers are padded like the first, and hours to two digits. */
function numbers(range: NamedRange, [part = ""]: readonly string[], path: string): Point[] {
  const [first = 0, last = 0, step = 0] = [range.from, range.to, range.step ?? "1"].map((text) => {
    if (/^\d{1,9}$/.test(text)) return Number(text);
    throw badFileSet(path, `${shown(text)} in the range ${range.name} is not a whole number`);
  });
  const digits = part === "Hour" ? 2 : range.from.length;
  return steps(range, path, first, last, step).map((value) => ({
    value: String(value),
    texts: { [part]: String(value).padStart(digits, "0") },
  }));
}

/** Without a step, every value of the finest placeholder is taken. */
function moments(range: NamedRange, parts: readonly string[], path: string): Point[] {
  const [first = 0, last = 0] = [range.from, range.to].map((text) => {
    const [, ...numbers] = /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d))?)?/.exec(text) ?? [];
    const [year, month, day, hour, minute, second] = numbers.map((digits = "0") => digits.padStart(2, "0"));
    const iso = `${year}-${month}-${day}T${hour}:${minute}:${second}.000Z`;
    if (new Date(iso).toJSON() === iso && !/[ap]m|[+-]\d\d:\d\d$/i.test(text)) return Date.parse(iso) / 1000;
    throw badFileSet(path, `${shown(text)} in the range ${range.name} is not a date such as 2024-03-01T08:30:00`);
  });
  const unit = { Hour: 3600, Minute: 60, Second: 1 }[parts.at(-1) ?? ""] ?? 86_400;
  const start = range.step ? first : Math.floor(first / unit) * unit;
  return steps(range, path, start, last, range.step ? secondsOf(range.step) : unit).map((seconds) => {
    const value = new Date(seconds * 1000).toJSON().slice(0, 19).replace("T", " ");
    const digits = value.split(/\D/);
    return { value, texts: Object.fromEntries(parts.map((part) => [part, present(digits[timeParts.indexOf(part)])])) };
  });
}

/** A TimeSpan's text: days, or `[d.]hh:mm:ss`. */
function secondsOf(span: string): number {
  const [, ...numbers] = /^(?:(\d+)(?:\.|$))?(?:(\d\d?):(\d\d):(\d\d))?$/.exec(span) ?? [];
  return [86_400, 3600, 60, 1].reduce((total, unit, index) => total + unit * Number(numbers[index] ?? 0), 0);
}
