// to_date and to_timestamp: text by a format, as forgiving as PostgreSQL is about spaces, separators and widths.
import { invalidValue } from "../../errors/codes/evaluation.ts";
import { excerptOf, romanNumeral } from "../shared.ts";
import {
  dateText,
  dayNames,
  daysOf,
  exists,
  fullYear,
  isInRange,
  isoNewYear,
  julianEpoch,
  momentText,
  monthNames,
  newYear,
  zoneFromText,
} from "./calendar.ts";
import { type Pattern, type Piece, piecesOf } from "./patterns.ts";

/** The slot that each numeric pattern fills, and its digits where another number follows at once. */
const numbers: Readonly<Record<string, readonly [slot: string, width: number]>> = {
  ...Object.fromEntries(["YYYY", "YYY", "YY", "Y", "IYYY", "IYY", "IY", "I"].map((f) => [f, ["year", f.length]])),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((digits) => [`FF${digits}`, ["micros", digits]])),
  HH24: ["hour", 2],
  HH12: ["hour", 2],
  HH: ["hour", 2],
  MI: ["minute", 2],
  SS: ["second", 2],
  SSSS: ["secondOfDay", 4],
  SSSSS: ["secondOfDay", 5],
  MS: ["millis", 3],
  US: ["micros", 6],
  CC: ["century", 2],
  Q: ["quarter", 1],
  MM: ["month", 2],
  WW: ["week", 2],
  IW: ["week", 2],
  W: ["weekOfMonth", 1],
  DDD: ["dayOfYear", 3],
  IDDD: ["dayOfYear", 3],
  DD: ["day", 2],
  D: ["weekday", 1],
  ID: ["weekday", 1],
  J: ["julian", 1],
  TZH: ["zoneHours", 2],
  TZM: ["zoneMinutes", 2],
};

const short = (names: readonly string[]): string[] => names.map((name) => name.slice(0, 3));

/** A word counts as its place in the list, from 1. */
const words: Readonly<Record<string, readonly [slot: string, choices: readonly string[]]>> = {
  MONTH: ["month", monthNames],
  MON: ["month", short(monthNames)],
  RM: ["month", monthNames.map((_, at) => romanNumeral(at + 1))],
  DAY: ["weekday", dayNames],
  DY: ["weekday", short(dayNames)],
  ...Object.fromEntries(
    (
      [
        ["half", ["AM", "PM"]],
        ["half", ["A.M.", "P.M."]],
        ["era", ["AD", "BC"]],
        ["era", ["A.D.", "B.C."]],
      ] as const
    ).flatMap((entry) => entry[1].map((field) => [field, entry])),
  ),
};

const isSeparator = (character: string): boolean => /^[\s!-/:-@[-`{-~]$/.test(character);

class Scanner {
  private readonly slots: Record<string, number | undefined> = {};
  private readonly used = new Set<string>();
  private at = 0;
  private zoneSign = 0;
  /** Spaces of the text that no piece of the format has accounted for. */
  private spare = 0;

  constructor(
    private readonly text: string,
    private readonly format: string,
  ) {
    const pieces = piecesOf(format);
    let exact = false;
    for (const [index, piece] of pieces.entries()) {
      if (this.at >= text.length) break;
      if (typeof piece !== "string" && piece.field === "FX") exact = true;
      else if (typeof piece === "string") {
        if (index === 0 && !exact) this.skipSpaces();
        this.skip(piece, exact);
      } else {
        if (!exact) this.skipSpaces();
        this.field(piece, pieces[index + 1]);
        this.spare = 0;
        if (!exact) this.skipSpaces();
      }
    }
  }

  private fail(): never {
    throw invalidValue(`"${excerptOf(this.text)}" does not fit the format "${this.format}"`);
  }

  private take(pattern: RegExp): string | undefined {
    const taken = pattern.exec(this.text.slice(this.at))?.[0];
    this.at += taken?.length ?? 0;
    return taken;
  }

  private skipSpaces(): void {
    this.spare += this.take(/^\s*/)?.length ?? 0;
  }

  private skip(character: string, exact: boolean): void {
    if (exact) this.at++;
    else if (isSeparator(character)) this.spare -= this.take(/^[\s!-/:-@[-`{-~]/) ? 0 : 1;
    else if (this.spare > 0) this.spare--;
    else this.take(/^./su);
  }

  private fill(slot: string, value: number): void {
    if (this.slots[slot] && this.slots[slot] !== value) this.fail();
    this.slots[slot] = value;
  }

  private field({ field, padded, ordinal }: Pattern, next: Piece | undefined): void {
    this.used.add(field);
    const [wordSlot, choices = []] = words[field] ?? [];
    if (wordSlot) {
      const rest = this.text.slice(this.at, this.at + 9).toLowerCase();
      const [found = this.fail()] = choices
        .filter((choice) => rest.startsWith(choice.toLowerCase()))
        .sort((a, b) => b.length - a.length);
      this.at += found.length;
      this.fill(wordSlot, choices.indexOf(found) + 1);
    } else if (field === "Y,YYY")
      this.fill("year", Number((this.take(/^\d+,\d{1,3}/) ?? this.fail()).replace(",", "")));
    else {
      const [slot, width] = numbers[field] ?? [];
      if (!slot || !width) throw invalidValue(`the pattern ${field} is only for to_char`);
      if (field === "TZH") {
        // A separator of the format may have swallowed the minus.
        const sign = this.take(/^[-+ ]/) ?? (this.spare > 0 && this.text[this.at - 1]);
        this.zoneSign = sign === "-" ? -1 : 1;
      }
      const crowded =
        padded && !ordinal && (typeof next === "string" ? /\d/.test(next) : next && next.field in numbers);
      this.skipSpaces();
      const digits =
        this.take(crowded ? new RegExp(`^(?:\\d{${width}}|-\\d{${width - 1}})`) : /^[+-]?\d+/) ?? this.fail();
      const value = Number(digits);
      if (slot === "year" && width < 4 && digits.length < 4) {
        this.fill(slot, value < 100 ? fullYear(value) : value + (value < 520 ? 2000 : 1000));
      } else if (slot === "millis" || slot === "micros") {
        this.fill(slot, value * 10 ** Math.max(0, (slot === "millis" ? 3 : 6) - digits.length));
      } else this.fill(slot, field === "ID" ? (Math.min(value, 7) % 7) + 1 : value);
    }
    if (ordinal) this.at += 2;
  }

  private year(): number {
    const { year = 0, century = 0, era } = this.slots;
    const sign = era === 2 ? -1 : 1;
    if (century === 0 || (year !== 0 && !["YY", "Y", "IY", "I"].some((field) => this.used.has(field)))) {
      return year * sign < 0 ? year * sign + 1 : year * sign;
    }
    const within = year === 0 ? 1 : year % 100 || 100;
    const size = (Math.abs(century) - 1) * 100 + within;
    return century * sign > 0 ? size : 1 - size;
  }

  days(): number {
    const { month, weekday, week, weekOfMonth, dayOfYear, julian } = this.slots;
    const uses = (pattern: RegExp): boolean => [...this.used].some((field) => pattern.test(field));
    const [year, iso] = [this.year(), uses(/^I/)];
    if (iso && uses(/^(?:Y|MM|MON|RM|W|DD|D$)/)) this.fail();
    if (julian) return julian - julianEpoch;
    if (iso && week) return isoNewYear(year) + (week - 1) * 7 + (weekday ? (weekday + 5) % 7 : 0);
    const day = weekOfMonth ? weekOfMonth * 7 - 6 : this.slots.day;
    const ordinal = week ? week * 7 - 6 : dayOfYear;
    if (ordinal && !(month && day)) {
      if (iso) return isoNewYear(year) + ordinal - 1;
      return ordinal >= 1 && newYear(year) + ordinal <= newYear(year + 1) ? newYear(year) + ordinal - 1 : this.fail();
    }
    const date = { year, month: month || 1, day: day || 1 };
    return exists(date) ? daysOf(date) : this.fail();
  }

  micros(): number {
    const { secondOfDay = 0, half, millis = 0, micros = 0 } = this.slots;
    const { minute = Math.floor(secondOfDay / 60) % 60, second = secondOfDay % 60 } = this.slots;
    let { hour = Math.floor(secondOfDay / 3600) } = this.slots;
    if (half || this.used.has("HH") || this.used.has("HH12")) {
      if (hour < 1 || hour > 12) this.fail();
      hour = (hour % 12) + (half === 2 ? 12 : 0);
    }
    const fraction = millis * 1000 + micros;
    if (Math.min(hour, minute, second) < 0 || hour > 23 || minute > 59 || second > 59 || fraction >= 1e6) this.fail();
    const places = [...this.used].find((field) => field.startsWith("FF"))?.charAt(2) ?? 6;
    const step = 10 ** (6 - Number(places));
    return ((hour * 60 + minute) * 60 + second) * 1e6 + Math.round(fraction / step) * step;
  }

  result(target: string, sessionZone: string): string {
    const [days, micros] = [this.days(), this.micros()];
    const { zoneHours = 0, zoneMinutes } = this.slots;
    if (!isInRange(days, target) || zoneHours > 15 || (zoneMinutes ?? 0) > 59) this.fail();
    const sign = this.zoneSign || Number(zoneMinutes !== undefined);
    const zone = sign ? sign * (zoneHours * 3600 + (zoneMinutes ?? 0) * 60) : zoneFromText(sessionZone);
    return target === "date" ? dateText(days) : momentText(days, micros, zone);
  }
}

/** Gives text that the kernel casts to the target, a date or a timestamptz. */
export function scanMoment(text: string, format: string, target: string, sessionZone: string): string {
  return new Scanner(text, format).result(target, sessionZone);
}
