// PostgreSQL's ranges, on the texts that it prints.
import { invalidValue } from "../../errors/codes/evaluation.ts";
import type { RangeKind } from "../../types/data-type.ts";
import { excerptOf } from "../shared.ts";
import { keyOf, successorOf } from "./elements.ts";
import { readRange, type WrittenRange, writeRange } from "./text.ts";

interface Bound {
  readonly value: string | undefined;
  readonly isClosed: boolean;
  /** Its place among all bounds. An open one lies just inside its value. */
  readonly at: string;
}

/** Undefined stands for the empty range. */
type Range = { readonly lower: Bound; readonly upper: Bound } | undefined;

function boundOf(kind: RangeKind, side: "lower" | "upper", value: string | undefined, isClosed: boolean): Bound {
  if (value === undefined) return { value, isClosed: false, at: side === "lower" ? "/" : "9" };
  return { value, isClosed, at: `${keyOf(kind, value)} ${isClosed ? 1 : side === "lower" ? 2 : 0}` };
}

function rangeOf(kind: RangeKind, { lower, upper, brackets }: WrittenRange): Range {
  if (brackets === "empty") return undefined;
  return {
    lower: boundOf(kind, "lower", lower, brackets[0] === "["),
    upper: boundOf(kind, "upper", upper, brackets[1] === "]"),
  };
}

const read = (kind: RangeKind, text: string): Range => rangeOf(kind, readRange(text));

/** Where values have successors, the lower bound is closed and the upper one open. */
function write(kind: RangeKind, range: Range): string {
  if (!range || range.lower.at > range.upper.at) return "empty";
  const [lower, upper] = (["lower", "upper"] as const).map((side) => {
    const { value, isClosed } = range[side];
    const next = value !== undefined && isClosed === (side === "upper") && successorOf(kind, value);
    return next ? boundOf(kind, side, next, !isClosed) : range[side];
  }) as [Bound, Bound];
  if (lower.at > upper.at) return "empty";
  const brackets = (lower.isClosed ? "[" : "(") + (upper.isClosed ? "]" : ")");
  return writeRange({ lower: lower.value, upper: upper.value, brackets });
}

type Whole = NonNullable<Range>;

const overlap = (a: Whole, b: Whole): boolean => a.lower.at <= b.upper.at && b.lower.at <= a.upper.at;
const meet = (upper: Bound, lower: Bound): boolean =>
  upper.isClosed !== lower.isClosed && upper.at.slice(0, -1) === lower.at.slice(0, -1);
const adjacent = (a: Whole, b: Whole): boolean => meet(a.upper, b.lower) || meet(b.upper, a.lower);

const tests = {
  "@>": (a, b) => a.lower.at <= b.lower.at && a.upper.at >= b.upper.at,
  "&&": overlap,
  "<<": (a, b) => a.upper.at < b.lower.at,
  ">>": (a, b) => a.lower.at > b.upper.at,
  "&<": (a, b) => a.upper.at <= b.upper.at,
  "&>": (a, b) => a.lower.at >= b.lower.at,
  "-|-": adjacent,
} satisfies Record<string, (a: Whole, b: Whole) => boolean>;

export const rangeTests = Object.keys(tests);

const merged = (a: Whole, b: Whole): Range => ({
  lower: a.lower.at < b.lower.at ? a.lower : b.lower,
  upper: a.upper.at > b.upper.at ? a.upper : b.upper,
});

function inTwoPieces(what: string): never {
  throw invalidValue(`the ${what} of these ranges would be in two pieces`);
}

const combinations = {
  range_merge: merged,
  "+": (a, b) => (overlap(a, b) || adjacent(a, b) ? merged(a, b) : inTwoPieces("union")),
  "*": (a, b) => ({
    lower: a.lower.at >= b.lower.at ? a.lower : b.lower,
    upper: a.upper.at <= b.upper.at ? a.upper : b.upper,
  }),
  "-"(a, b, kind) {
    if (!overlap(a, b)) return a;
    const [startsSooner, endsLater] = [a.lower.at < b.lower.at, a.upper.at > b.upper.at];
    if (startsSooner && endsLater) inTwoPieces("difference");
    if (startsSooner) return { lower: a.lower, upper: boundOf(kind, "upper", b.lower.value, !b.lower.isClosed) };
    return endsLater ? { lower: boundOf(kind, "lower", b.upper.value, !b.upper.isClosed), upper: a.upper } : undefined;
  },
} satisfies Record<string, (a: Whole, b: Whole, kind: RangeKind) => Range>;

export const rangeRoutines = {
  /** An empty text is a missing bound. */
  range(kind: RangeKind, lower: string, upper: string, brackets: string): string {
    if (lower && upper && keyOf(kind, lower) > keyOf(kind, upper))
      throw invalidValue(`a range cannot start at ${excerptOf(lower)} and end at ${excerptOf(upper)}, before it`);
    return write(kind, rangeOf(kind, { lower: lower || undefined, upper: upper || undefined, brackets }));
  },
  rangePart: (text: string, part: keyof WrittenRange): string | undefined => readRange(text)[part],
  rangeKey(text: string, kind: RangeKind): string {
    const range = read(kind, text);
    return range ? `${range.lower.at} ${range.upper.at}` : "";
  },
  rangeHolds(kind: RangeKind, text: string, value: string): boolean {
    const [range, { at }] = [read(kind, text), boundOf(kind, "lower", value, true)];
    return range !== undefined && range.lower.at <= at && at <= range.upper.at;
  },
  rangeTest(kind: RangeKind, symbol: keyof typeof tests, left: string, right: string): boolean {
    const [a, b] = [read(kind, left), read(kind, right)];
    return a && b ? tests[symbol](a, b) : symbol === "@>" && !b;
  },
  rangeCombined(kind: RangeKind, symbol: keyof typeof combinations, left: string, right: string): string {
    const [a, b] = [read(kind, left), read(kind, right)];
    if (a && b) return write(kind, combinations[symbol](a, b, kind));
    return symbol === "*" ? "empty" : a || symbol === "-" ? left : right;
  },
};
