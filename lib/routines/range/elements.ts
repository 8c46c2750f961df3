// The order of a range's bounds, which are texts as PostgreSQL prints them in UTC.
import { outOfRange } from "../../errors/codes/evaluation.ts";
import type { RangeKind } from "../../types/data-type.ts";
import { dateText, daysOf, isInRange } from "../time/calendar.ts";

function daysIn(moment: string): number {
  const [year = 0, month = 1, day = 1] = moment.split(/[- ]/, 3).map(Number);
  return daysOf({ year: moment.endsWith("BC") ? 1 - year : year, month, day });
}

const fixedKeys = new Map([
  ["-infinity", "0"],
  ["infinity", "3"],
  ["nan", "4"],
]);

function numberKey(text: string): string {
  const [whole = "", fraction = ""] = text.split(".");
  const digits = whole.replace("-", "") + fraction.slice(0, [...fraction].findLastIndex((digit) => digit !== "0") + 1);
  if (!text.startsWith("-")) return `${2_000_000 + whole.length}${digits}`;
  return `${1_999_999 - whole.length}${digits.replace(/\d/g, (digit) => String(9 - Number(digit)))}~`;
}

/** A text that sorts as the value does. */
export function keyOf(kind: RangeKind, value: string): string {
  const fixed = fixedKeys.get(value.toLowerCase());
  if (fixed) return fixed;
  if (!/^(?:date|ts)/.test(kind)) return numberKey(value);
  return `${15e9 + daysIn(value)}${/ ([\d:.]+)/.exec(value)?.[1] ?? ""}`;
}

/** Undefined where no value comes next. */
export function successorOf(kind: RangeKind, value: string): string | undefined {
  if (kind === "daterange" && !value.endsWith("infinity")) {
    if (!isInRange(daysIn(value) + 1, "date")) throw outOfRange(`the day after ${value} is out of range`);
    return dateText(daysIn(value) + 1).replace("(BC)", "BC");
  }
  if (kind !== "int4range" && kind !== "int8range") return undefined;
  const next = BigInt(value) + 1n;
  if (BigInt.asIntN(kind === "int4range" ? 32 : 64, next) !== next)
    throw outOfRange(`${next} is out of range for type ${kind}`);
  return String(next);
}
