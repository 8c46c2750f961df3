// ORC holds a timestamp as an instant, and means what the clocks of the writer's zone showed then.
import { Damage } from "../blocks/bytes.ts";
import { epochSeconds } from "./layout.ts";

export const secondsPerDay = 86_400;
/** 15 October 1582. */
export const firstGregorianDay = -141_427;
/** Java knows no changes of the clocks before 1900. */
const firstKnownSecond = -2_208_988_800;
/** No zone changes its clocks twice within this. */
const spanSeconds = 4 * secondsPerDay;
const lastKnownSecond = 2 ** 38;

/** The day that has the same name in the Gregorian calendar as this one in the Julian. */
export function fromJulian(day: number): number {
  const year = Math.floor((4 * (day + 719_470) + 3) / 1461);
  return day + 2 - Math.floor(year / 100) + Math.floor(year / 400);
}

export const isUtc = (zone: string | undefined): boolean =>
  !zone || /^(?:Etc\/)?(?:UTC|GMT|UCT|Universal|Zulu|Z)$/.test(zone);

export class Clock {
  /** The instant at which it showed ORC's epoch. */
  readonly epoch: number;
  private readonly format: Intl.DateTimeFormat | undefined;
  private readonly fixed: number = 0;
  private readonly spans = new Map<number, readonly [before: number, change: number, after: number]>();

  constructor(
    zone: string | undefined,
    private readonly isJavas: boolean,
  ) {
    if (/^GMT[+-]\d/.test(zone ?? "")) this.fixed = secondsIn(zone ?? "");
    else if (!isUtc(zone)) {
      try {
        this.format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
      } catch {
        throw new Damage(`it was written in the unknown time zone ${JSON.stringify(zone)}`);
      }
    }
    this.epoch = epochSeconds - this.offsetAt(epochSeconds - this.offsetAt(epochSeconds));
  }

  /** How many seconds it was ahead of UTC. */
  offsetAt(instant: number): number {
    if (!this.format) return this.fixed;
    if (this.isJavas && instant < firstKnownSecond)
      return Math.min(this.offsetAt(epochSeconds), this.offsetAt(epochSeconds + 182 * secondsPerDay));
    const number = Math.floor(Math.max(-lastKnownSecond, Math.min(instant, lastKnownSecond)) / spanSeconds);
    let span = this.spans.get(number);
    if (!span) {
      span = this.examine(number * spanSeconds);
      this.spans.set(number, span);
    }
    return instant < span[1] ? span[0] : span[2];
  }

  private examine(start: number): [number, number, number] {
    const ask = (instant: number): number => secondsIn(this.format?.format(1000 * instant) ?? "");
    let end = start + spanSeconds;
    const [before, after] = [ask(start), ask(end)];
    while (before !== after && end - start > 1) {
      const middle = Math.floor((start + end) / 2);
      if (ask(middle) === before) start = middle;
      else end = middle;
    }
    return [before, end, after];
  }
}

function secondsIn(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+\u2212-])(\d+)(?::(\d+))?(?::(\d+))?/.exec(text) ?? [];
  return (sign === "+" ? 1 : -1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds)) || 0;
}
