// Dates, times and timestamps in all of PostgreSQL's spellings, with the month before the day.
import { outOfRange } from "../../errors/codes/evaluation.ts";
import { findZone, moscowOffset, moscowStandard, offsetAt, type Zone, zoneNamed } from "../../types/zones.ts";
import { excerptOf, notA, roundHalfEven } from "../shared.ts";
import {
  civilOf,
  dateText,
  daysOf,
  exists,
  fullYear,
  isInRange,
  julianEpoch,
  momentText,
  monthNames,
  newYear,
  timeText,
  zoneFromText,
} from "./calendar.ts";

type Target = "date" | "time" | "timetz" | "timestamp" | "timestamptz";

interface Fields {
  year?: number;
  month?: number;
  day?: number;
  dayOfYear?: number;
  hour?: number;
  /** Past the hour. */
  micros?: number;
  zone?: Zone;
  half?: string;
  era?: string;
  summer?: boolean;
}

const fieldPattern = new RegExp(
  [
    String.raw`\d+:[\d:.]*`,
    String.raw`\d+([-/.])\d+(?:\1(?:\d|\1)*)?`,
    String.raw`\d+([-/.])(?:[a-z\d]|\2)*`,
    String.raw`\.?\d+`,
    String.raw`(?:[jtymdhs]|mm|jd|ad|bc|am|pm|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?=\d)`,
    String.raw`[a-z]+[-+/.\d][-+/.:\w]*`,
    "[a-z]+",
    String.raw`[+-]\s*\d[\d:.-]*`,
    String.raw`[+-]|[^\s!-~]`,
  ].join("|"),
  "g",
);

const months = new Map(
  monthNames.flatMap((name, at) => [name, name.slice(0, 3)].map((word) => [word.toLowerCase(), at + 1] as const)),
).set("sept", 9);
const ignored = /^(?:at|on|(?:sun|mon|tues?|wed(?:s|nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:day)?)$/;
const fractionMicros = (fraction = ""): number => roundHalfEven(Number(`0${fraction}`) * 1e6);

class MomentReader {
  private readonly fields: Fields = {};
  private namedMonth = false;
  private shortYear = false;
  private julian = false;

  constructor(
    private readonly text: string,
    private readonly target: Target,
  ) {}

  read(sessionZone: Zone): string {
    const words = this.text.toLowerCase().match(fieldPattern) ?? [];
    for (let word = words.shift(); word !== undefined; word = words.shift()) {
      if (/^(?:j|jd|julian)$/.test(word)) this.julianDay(words.shift() ?? "");
      else if (word === "t" && !words[0]?.includes(":")) this.runTogetherClock(words.shift() ?? "");
      else if (word !== "t") this.word(word, words.length);
    }
    const { half, micros = 0, summer, zone = sessionZone } = this.fields;
    let { hour = 0 } = this.fields;
    if (half && hour > 12) this.fail();
    if (half) hour = (hour % 12) + (half === "pm" ? 12 : 0);
    const clock = hour * 36e8 + micros;
    if (clock > 864e8) this.fail();
    if (this.isClock && this.fields.hour === undefined) this.fail();
    if (this.target === "time") return timeText(clock);
    if (this.target === "timetz") {
      // A place has an offset only at some date.
      const east =
        typeof zone === "number"
          ? zone
          : offsetAt(zone, this.days() * 864e5 + clock / 1e3 - offsetAt(zone, this.days() * 864e5) * 1e3);
      return `{utc: ${clock - east * 1e6}, west: ${0 - east}}`;
    }
    const days = this.days();
    if (!isInRange(days, this.target))
      throw outOfRange(`"${excerptOf(this.text)}" is out of range for a ${this.target}`);
    if (this.target === "date") return dateText(days);
    if (this.target === "timestamp") return momentText(days, clock);
    if (zone === moscowStandard && !summer)
      return momentText(days, clock, moscowOffset(days * 864e5 + clock / 1e3, "local"));
    return momentText(days, clock, !summer ? zone : typeof zone === "number" ? zone + 3600 : this.fail());
  }

  private fail(): never {
    throw notA(this.target, this.text);
  }

  private set(values: Fields): void {
    if (Object.keys(values).some((name) => name in this.fields)) this.fail();
    Object.assign(this.fields, values);
  }

  private get isClock(): boolean {
    return this.target === "time" || this.target === "timetz";
  }

  private get hasDate(): boolean {
    const { year, month, day, dayOfYear } = this.fields;
    return year !== undefined && (dayOfYear !== undefined || (month !== undefined && day !== undefined));
  }

  private days(): number {
    if (!this.hasDate) this.fail();
    const { year: written = 0, month = 1, day = 1, dayOfYear, era } = this.fields;
    const expands = this.shortYear && era !== "bc";
    if (written <= 0 && !this.julian && !expands) this.fail();
    const year = era === "bc" ? 1 - written : expands ? fullYear(written) : written;
    if (dayOfYear !== undefined) return newYear(year) + dayOfYear - 1;
    return exists({ year, month, day }) ? daysOf({ year, month, day }) : this.fail();
  }

  private word(word: string, following: number): void {
    const month = months.get(word);
    const clockIsNext = this.hasDate || (this.isClock && (following === 0 || !/[-/]/.test(word)));
    if (month) this.monthName(month);
    else if (/^[ap]m$/.test(word)) this.set({ half: word });
    else if (word === "bc" || word === "ad") this.set({ era: word });
    else if (word === "dst") this.set({ summer: true });
    else if (word === "allballs") this.set({ hour: 0, zone: 0 });
    else if (/^[+-]/.test(word)) this.offset(word);
    else if (/^\d+:/.test(word)) this.clock(word);
    else if (/^\d/.test(word) && clockIsNext) this.runTogetherClock(word);
    else if (/^\d{6,}$/.test(word) && this.fields.month === undefined) this.runTogetherDate(word);
    else if (/^\d{6}$/.test(word) && this.fields.hour === undefined) this.runTogetherClock(word);
    else if (/^\d+$/.test(word)) this.number(word);
    else if (/^\d/.test(word) || months.has(word.split(/[-/.]/)[0] ?? "")) this.date(word);
    else if (!ignored.test(word)) this.set({ zone: findZone(word) ?? this.fail() });
  }

  private monthName(month: number): void {
    const { fields } = this;
    // In `8 Jan 1999` the 8 was taken for a month.
    if (fields.month !== undefined && !this.namedMonth) {
      this.set({ day: fields.month });
      fields.month = month;
    } else this.set({ month });
    this.namedMonth = true;
  }

  private date(word: string): void {
    // PostgreSQL skips the character after the month, so that `08-Jan99` would be in 2009.
    if (/[a-z]\d/.test(word)) this.fail();
    const parts = word.match(/\d+|[a-z]+/g) ?? [];
    for (const part of parts) if (!/\d/.test(part)) this.monthName(months.get(part) ?? this.fail());
    for (const part of parts) if (/\d/.test(part)) this.number(part);
    if (!this.hasDate) this.fail();
  }

  /** Which field a number is depends on those before it, and on its length. */
  private number(digits: string): void {
    const { year, month, day } = this.fields;
    const [value, long] = [Number(digits), digits.length > 2];
    if (this.hasDate) this.fail();
    if (year !== undefined && month === undefined) {
      this.set(digits.length === 3 && value >= 1 && value <= 366 ? { dayOfYear: value } : { month: value });
    } else if (year !== undefined) this.set({ day: value });
    else if (day !== undefined || (long && (month === undefined || this.namedMonth))) {
      this.set({ year: value });
      this.shortYear = !long;
    } else this.set(month === undefined ? { month: value } : { day: value });
  }

  private runTogetherDate(digits: string): void {
    this.set({ year: Number(digits.slice(0, -4)), month: Number(digits.slice(-4, -2)), day: Number(digits.slice(-2)) });
    this.shortYear = digits.length === 6;
  }

  private runTogetherClock(word: string): void {
    const [, hour, minute, second = "0", fraction = "", offset] =
      /^(\d\d)(\d\d)(\d\d)?(\.\d*)?(-[\d:]+)?$/.exec(word) ?? this.fail();
    this.clock(`${hour}:${minute}:${second}${fraction}`);
    if (offset) this.offset(offset);
  }

  private clock(word: string): void {
    // Two numbers and a fraction are minutes and seconds.
    const full = /^\d+:\d+\./.test(word) ? `0:${word}` : word;
    const [, hour, minute, second = 0, fraction] = /^(\d+):(\d*)(?::(\d*)(\.\d*)?)?$/.exec(full) ?? this.fail();
    if (Number(minute) > 59 || Number(second) > 60) this.fail();
    this.set({ hour: Number(hour), micros: (Number(minute) * 60 + Number(second)) * 1e6 + fractionMicros(fraction) });
  }

  private offset(word: string): void {
    const [, sign, hours, minutes = 0, seconds = 0] =
      /^([+-])\s*(\d\d?)(?::?(\d\d)(?::(\d\d))?)?$/.exec(word) ?? /^([+-])\s*(\d+):(\d)$/.exec(word) ?? this.fail();
    if (Number(hours) > 15 || Number(minutes) > 59 || Number(seconds) > 59) this.fail();
    this.set({ zone: (sign === "-" ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) });
  }

  private julianDay(word: string): void {
    const [, day, fraction, offset] = /^(\d+)(\.\d+)?(-[\d:]+)?$/.exec(word) ?? this.fail();
    this.set(civilOf(Number(day) - julianEpoch));
    this.julian = true;
    if (fraction) this.set({ hour: 0, micros: Math.trunc(Number(fraction) * 864e8) });
    if (offset) this.offset(offset);
  }
}

/** Gives text that the kernel casts to the target. */
export function parseMoment(text: string, target: Target, sessionZone: string): string {
  const special = /^\s*(-?infinity|epoch)\s*$/i.exec(text)?.[1];
  if (special && target !== "time" && target !== "timetz") return special.toLowerCase();
  return new MomentReader(text, target).read(zoneFromText(sessionZone));
}

export const resolveZone: (name: string) => Zone = zoneNamed;
