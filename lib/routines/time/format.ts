// to_char for timestamps and intervals.
import { invalidValue } from "../../errors/codes/evaluation.ts";
import { ordinalSuffix, romanNumeral, zeroPadded } from "../shared.ts";
import {
  civilOf,
  dayNames,
  daysOf,
  isoNewYear,
  isoYearOf,
  julianEpoch,
  monthNames,
  newYear,
  weekdayOf,
} from "./calendar.ts";
import { type Pattern, piecesOf } from "./patterns.ts";
import { abbreviationAt } from "./zone-names.ts";

interface Parts {
  readonly year: number;
  readonly month: number;
  readonly day: number;
  readonly hour: number;
  readonly minute: number;
  /** Within the minute. */
  readonly micros: number;
  /** Since 1970. An interval has none. */
  readonly days?: number;
  readonly offset: number;
  zoneName(): string;
}

function daysOfDate({ days }: Parts): number {
  if (days === undefined) throw invalidValue("this format needs a date, not an interval or a time");
  return days;
}

/** There is no year 0 in dates. */
const shownYear = (year: number, { days }: Parts): number => (days !== undefined && year <= 0 ? 1 - year : year);
const year = (parts: Parts): number => shownYear(parts.year, parts);
/** For ISO's weeks PostgreSQL reads an interval's fields as a date. */
const dayNumber = (parts: Parts): number => parts.days ?? daysOf(parts);
const isoYear = (parts: Parts): number => shownYear(isoYearOf(dayNumber(parts)), parts);
const isoDay = (parts: Parts): number => dayNumber(parts) - isoNewYear(isoYearOf(dayNumber(parts))) + 1;
const dayOfYear = (parts: Parts): number =>
  parts.days === undefined ? (parts.year * 12 + parts.month) * 30 + parts.day : parts.days - newYear(parts.year) + 1;
const second = ({ micros }: Parts): number => Math.trunc(micros / 1e6);
const secondOfDay = (parts: Parts): number => parts.hour * 3600 + parts.minute * 60 + second(parts);
const century = ({ year, days }: Parts): number =>
  days === undefined ? Math.trunc(year / 100) : year > 0 ? Math.ceil(year / 100) : Math.trunc(year / 100) - 1;

type Numeric = readonly [width: number, value: (parts: Parts) => number];

const fraction = (digits: number): Numeric => [digits, ({ micros }) => Math.trunc((micros % 1e6) / 10 ** (6 - digits))];
const lastDigits = (digits: number, of: Numeric[1]): Numeric => [digits, (parts) => of(parts) % 10 ** digits];
const twelveHour: Numeric = [2, ({ hour }) => hour % 12 || 12];

const numbers: Readonly<Record<string, Numeric>> = {
  HH24: [2, ({ hour }) => hour],
  HH12: twelveHour,
  HH: twelveHour,
  MI: [2, ({ minute }) => minute],
  SS: [2, second],
  SSSS: [1, secondOfDay],
  SSSSS: [1, secondOfDay],
  MS: fraction(3),
  US: fraction(6),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((digits) => [`FF${digits}`, fraction(digits)])),
  YYYY: [4, year],
  YYY: lastDigits(3, year),
  YY: lastDigits(2, year),
  Y: lastDigits(1, year),
  IYYY: [4, isoYear],
  IYY: lastDigits(3, isoYear),
  IY: lastDigits(2, isoYear),
  I: lastDigits(1, isoYear),
  CC: [2, century],
  Q: [1, ({ month }) => Math.trunc((month - 1) / 3) + 1],
  MM: [2, ({ month }) => month],
  WW: [2, (parts) => Math.trunc((dayOfYear(parts) - 1) / 7) + 1],
  IW: [2, (parts) => Math.ceil(isoDay(parts) / 7)],
  W: [1, ({ day }) => Math.trunc((day - 1) / 7) + 1],
  DDD: [3, dayOfYear],
  IDDD: [3, isoDay],
  DD: [2, ({ day }) => day],
  D: [1, (parts) => weekdayOf(daysOfDate(parts)) + 1],
  ID: [1, (parts) => weekdayOf(daysOfDate(parts)) || 7],
  J: [1, (parts) => daysOfDate(parts) + julianEpoch],
};

const monthName = (parts: Parts): string => monthNames[civilOf(daysOfDate(parts)).month - 1] ?? "";
const dayName = (parts: Parts): string => dayNames[weekdayOf(daysOfDate(parts))] ?? "";
const offsetHours = ({ offset }: Parts, width = 2): string =>
  (offset < 0 ? "-" : "+") + zeroPadded(Math.floor(Math.abs(offset) / 3600), width);
const offsetMinutes = ({ offset }: Parts): string => zeroPadded(Math.floor(Math.abs(offset) / 60) % 60, 2);

function word({ field, padded }: Pattern, parts: Parts): string {
  const filled = (text: string, width: number): string => (padded ? text.padEnd(width) : text);
  const dotted = (text: string): string => (field.includes(".") ? text.replace(/./g, "$&.") : text);
  switch (field.replaceAll(".", "")) {
    case "MONTH":
      return filled(monthName(parts), 9);
    case "MON":
      return monthName(parts).slice(0, 3);
    case "DAY":
      return filled(dayName(parts), 9);
    case "DY":
      return dayName(parts).slice(0, 3);
    case "RM":
      return parts.month || parts.year
        ? filled(romanNumeral((parts.month + 13) % 13 || (parts.year < 0 ? 1 : 12)), 4)
        : "";
    case "AM":
    case "PM":
      return dotted(parts.hour % 24 >= 12 ? "PM" : "AM");
    case "AD":
    case "BC":
      return dotted(civilOf(daysOfDate(parts)).year > 0 ? "AD" : "BC");
    case "Y,YYY":
      return `${Math.trunc(year(parts) / 1000)},${zeroPadded(year(parts) % 1000, 3)}`;
    case "TZ":
      return parts.zoneName();
    case "TZH":
      return offsetHours(parts);
    case "TZM":
      return offsetMinutes(parts);
    case "OF":
      return offsetHours(parts, padded ? 2 : 1) + (parts.offset % 3600 === 0 ? "" : `:${offsetMinutes(parts)}`);
    default:
      return "";
  }
}

function print(pattern: Pattern, parts: Parts): string {
  const { field, written, padded, ordinal } = pattern;
  const [width, read] = numbers[field] ?? [];
  if (/^(?:TZ|OF)/.test(field)) daysOfDate(parts);
  if (field === "Q" && parts.month === 0) return "";
  let text: string;
  if (width && read) {
    const value = read(parts);
    const leader =
      parts.days !== undefined ? value : /^HH/.test(field) ? parts.hour : /^I?Y|^I$/.test(field) ? parts.year : value;
    const signed = leader < 0 && field !== "DD" && field !== "DDD";
    text = zeroPadded(value, padded || /^(?:[MU]S|FF)/.test(field) ? width + Number(signed) : 1);
  } else {
    text = word(pattern, parts);
    if (written === field && field !== "TZ") text = text.toUpperCase();
    else if (written === field.toLowerCase()) text = text.toLowerCase();
  }
  if (!ordinal || !(read || field === "Y,YYY")) return text;
  return text + (ordinal === "TH" ? ordinalSuffix(text).toUpperCase() : ordinalSuffix(text));
}

function format(parts: Parts, written: string): string | undefined {
  if (written === "") return undefined;
  return piecesOf(written).reduce<string>(
    (text, piece) => text + (typeof piece === "string" ? piece : print(piece, parts)),
    "",
  );
}

function abbreviation(zone: string, instant: number, parts: Parts): string {
  if (zone === "0") return "UTC";
  const name = /^-?\d/.test(zone) || Math.abs(instant) > 864e13 ? undefined : abbreviationAt(zone, instant);
  return name ?? offsetHours(parts) + (parts.offset % 3600 === 0 ? "" : offsetMinutes(parts));
}

function clockOf(micros: bigint): Pick<Parts, "hour" | "minute" | "micros"> {
  const minutes = Number(micros / 60_000_000n);
  return { hour: Math.trunc(minutes / 60), minute: minutes % 60, micros: Number(micros % 60_000_000n) };
}

/** The clock's reading is in microseconds since 1970. The zone is empty for a timestamp without one. */
export function formatMoment(reading: string, written: string, offset: string, zone: string): string | undefined {
  const perDay = 86_400_000_000n;
  const clock = ((BigInt(reading) % perDay) + perDay) % perDay;
  const days = Number((BigInt(reading) - clock) / perDay);
  const parts: Parts = {
    ...civilOf(days),
    ...clockOf(clock),
    days,
    offset: Number(offset),
    zoneName: () => zone && abbreviation(zone, Number(reading) / 1e3 - Number(offset) * 1e3, parts),
  };
  return format(parts, written);
}

export function formatInterval(months: string, days: string, micros: string, written: string): string | undefined {
  const date = { year: Math.trunc(Number(months) / 12), month: Number(months) % 12, day: Number(days) };
  return format({ ...date, ...clockOf(BigInt(micros)), offset: 0, zoneName: () => "" }, written);
}
