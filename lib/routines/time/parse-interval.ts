// Intervals in PostgreSQL's, the SQL standard's and ISO 8601's spellings.
import { outOfRange } from "../../errors/codes/evaluation.ts";
import { unitNamed } from "../../types/time-units.ts";
import { excerptOf, notA, roundHalfEven } from "../shared.ts";

const monthsIn: Readonly<Record<string, number>> = {
  month: 1,
  year: 12,
  decade: 120,
  century: 1200,
  millennium: 12000,
};
const daysIn: Readonly<Record<string, number>> = { day: 1, week: 7 };
const microsIn: Readonly<Record<string, number>> = {
  microsecond: 1,
  millisecond: 1e3,
  second: 1e6,
  minute: 6e7,
  hour: 36e8,
};

const roundHalfDown = (micros: number): number => Math.sign(micros) * Math.ceil(Math.abs(micros) - 0.5);

class IntervalReader {
  private months = 0n;
  private days = 0n;
  private micros = 0n;
  private readonly seen = new Set<string>();

  constructor(private readonly text: string) {}

  read(qualifier: string): string {
    const trimmed = this.text.trim();
    if (trimmed.startsWith("P")) this.iso(trimmed);
    else this.words(trimmed.toLowerCase(), qualifier);
    if (this.seen.size === 0) this.fail();
    const { months, days, micros } = this;
    if (
      BigInt.asIntN(32, months) !== months ||
      BigInt.asIntN(32, days) !== days ||
      BigInt.asIntN(64, micros) !== micros
    )
      throw outOfRange(`"${excerptOf(this.text)}" is out of range for an interval`);
    // The kernel cannot read the least value of a field in one piece.
    const halves = (count: bigint, unit: string): string => `${count / 2n} ${unit} ${count - count / 2n} ${unit}`;
    return `${halves(months, "months")} ${halves(days, "days")} ${halves(micros, "microseconds")}`;
  }

  private fail(): never {
    throw notA("interval", this.text);
  }

  private claim(unit: string): void {
    if (this.seen.has(unit)) this.fail();
    this.seen.add(unit);
  }

  /** A fraction spills into the smaller units, with 30 days to a month. */
  private add(amount: string, unit: string, round = roundHalfDown): void {
    const [, sign = "", digits, decimals = ""] = /^([+-]?)(?=\.?\d)(\d*)(\.\d*)?$/.exec(amount) ?? this.fail();
    this.claim(unit);
    const [whole, fraction] = [BigInt(`${sign}0${digits}`), Number(`${sign}0${decimals}`)];
    if (unit === "second" && fraction !== 0) for (const part of ["millisecond", "microsecond"]) this.claim(part);
    const [months, days, micros] = [monthsIn[unit], daysIn[unit], microsIn[unit]];
    if (micros) this.micros += whole * BigInt(micros) + BigInt(round(fraction * micros));
    else if (days) this.days += whole * BigInt(days);
    else this.months += whole * BigInt(months ?? this.fail());
    if (months && months > 1) this.months += BigInt(roundHalfEven(fraction * months));
    else if (!micros) {
      const spilt = fraction * (days ?? 30);
      this.days += BigInt(Math.trunc(spilt));
      this.micros += BigInt(round((spilt % 1) * 864e8));
    }
  }

  private clock(word: string, qualifier: string): void {
    const [, sign, first, second, third] =
      /^([+-]?)(\d+):(\d*(?:\.\d*)?)(?::(\d*(?:\.\d*)?))?$/.exec(word) ?? this.fail();
    const short = !third && (second?.includes(".") || qualifier === "minute to second");
    const [hours, minutes, seconds] = short ? ["0", first, second] : [first, second || "0", third || "0"];
    if (Number(minutes) > 59 || Number(seconds) >= 61) this.fail();
    this.add(`${sign}${hours}`, "hour");
    this.add(`${sign}${minutes}`, "minute");
    this.add(`${sign}${seconds}`, "second", roundHalfEven);
  }

  /** From the right, since a number without a unit is days before a time, and at the end has the qualifier's unit. */
  private words(text: string, qualifier: string): void {
    const words =
      text.match(/[+-]?\s*(?:\d+-\d*(?![\w:.])|\d+-\d+(?![\d:.])|[\d.][\d:.]*)|[a-z]+|[+-]|[^\s!-~]/g) ?? [];
    let unit: string | undefined = qualifier.split(" ").at(-1) || "second";
    let ago = false;
    for (const word of words.reverse().map((each) => each.replace(/\s/g, ""))) {
      const [, sign, years, months] = /^([+-]?)(\d+)-(\d*)$/.exec(word) ?? [];
      if (word === "ago") ago = true;
      else if (/^[a-z]/.test(word)) unit = unitNamed(word) ?? this.fail();
      else if (word.includes(":")) {
        this.clock(word, qualifier);
        unit = "day";
      } else if (years) {
        if (Number(months) > 11) this.fail();
        this.add(`${sign}${BigInt(years) * 12n + BigInt(months ?? 0)}`, "month");
        unit = undefined;
      } else {
        this.add(word, unit ?? this.fail());
        unit = unit === "hour" ? "day" : undefined;
      }
    }
    if (ago) [this.months, this.days, this.micros] = [-this.months, -this.days, -this.micros];
  }

  private iso(text: string): void {
    const [, date = "", clock = ""] = /^P([^T]*)(?:T(.*))?$/.exec(text) ?? [];
    const part = (written: string, letters: Record<string, string>, positional: RegExp[], units: string[]): void => {
      const amounts = positional.map((pattern) => pattern.exec(written)).find(Boolean);
      if (amounts) {
        for (const [at, unit] of units.entries()) this.add(amounts[at + 1] ?? "0", unit);
        return;
      }
      for (const piece of written.match(/[^A-Z]*[A-Z]|.+/g) ?? []) {
        const unit = letters[piece.slice(-1)] ?? this.fail();
        this.seen.delete(unit);
        this.add(piece.slice(0, -1), unit);
      }
    };
    const dateForms = [/^(\d{4})(\d\d)(\d\d)$/, /^(-?[\d.]+)(?:-([\d.]+)(?:-([\d.]+))?)?$/];
    const clockForms = [/^(\d\d)(\d\d)(\d\d(?:\.\d+)?)$/, /^(-?[\d.]+)(?::([\d.]+)(?::([\d.]+))?)?$/];
    part(date, { Y: "year", M: "month", W: "week", D: "day" }, dateForms, ["year", "month", "day"]);
    part(clock, { H: "hour", M: "minute", S: "second" }, clockForms, ["hour", "minute", "second"]);
  }
}

/** Gives text that the kernel casts to an interval. The qualifier is as in `day to second`, or empty. */
export function parseInterval(text: string, qualifier: string): string {
  return new IntervalReader(text).read(qualifier);
}
