// The Gregorian calendar for all years. The year before 1 is 0, and days count from 1 January 1970.
import type { Zone } from "../../types/zones.ts";
import { zeroPadded } from "../shared.ts";

export interface Civil {
  readonly year: number;
  readonly month: number;
  readonly day: number;
}

export const monthNames = "January February March April May June July August September October November December".split(
  " ",
);
export const dayNames = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

export const julianEpoch = 2_440_588;
const msPerDay = 864e5;

// JavaScript's dates end sooner than ours, but the calendar repeats every 400 years.
const daysPerCycle = 146_097;

export function daysOf({ year, month, day }: Civil): number {
  const cycles = Math.floor((year - 2000) / 400);
  return Date.UTC(year - cycles * 400, month - 1, day) / msPerDay + cycles * daysPerCycle;
}

export function civilOf(days: number): Civil {
  const cycles = Math.floor(days / daysPerCycle);
  const date = new Date((days - cycles * daysPerCycle) * msPerDay);
  return { year: date.getUTCFullYear() + cycles * 400, month: date.getUTCMonth() + 1, day: date.getUTCDate() };
}

export const newYear = (year: number): number => daysOf({ year, month: 1, day: 1 });

export function exists(date: Civil): boolean {
  const { month, day } = civilOf(daysOf(date));
  return month === date.month && day === date.day;
}

/** From 0 for Sunday. */
export const weekdayOf = (days: number): number => (((days + 4) % 7) + 7) % 7;

const mondayOf = (days: number): number => days - ((weekdayOf(days) + 6) % 7);

export const isoNewYear = (year: number): number => mondayOf(newYear(year) + 3);
export const isoYearOf = (days: number): number => civilOf(mondayOf(days) + 3).year;

/** PostgreSQL's dates run from 24 November 4714 BC to the end of the year 5874897. */
export const [firstDay, lastDay] = [-julianEpoch, 2_145_042_905];

/** Timestamps end with the kernel's. */
export function isInRange(days: number, type: string): boolean {
  return days >= firstDay && days <= (type === "date" ? lastDay : 106_751_990);
}

function clockText(seconds: number): string {
  return [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60]
    .map((part) => zeroPadded(part, 2))
    .join(":");
}

export function timeText(micros: number): string {
  return `${clockText(Math.floor(micros / 1e6))}.${zeroPadded(micros % 1e6, 6)}`;
}

export function dateText(days: number): string {
  const { year, month, day } = civilOf(days);
  const date = `${zeroPadded(year > 0 ? year : 1 - year, 4)}-${zeroPadded(month, 2)}-${zeroPadded(day, 2)}`;
  return year > 0 ? date : `${date} (BC)`;
}

/** As the kernel reads a timestamp, or with a zone an instant. */
export function momentText(days: number, micros: number, zone?: Zone): string {
  const utc = typeof zone === "number" ? micros - zone * 1e6 : micros;
  const carry = Math.floor(utc / 864e8);
  const suffix = zone === undefined ? "" : typeof zone === "number" ? "+00" : ` ${zone}`;
  return `${dateText(days + carry)} ${timeText(utc - carry * 864e8)}${suffix}`;
}

export function zoneFromText(text: string): Zone {
  return /^-?\d/.test(text) ? Number(text) : text;
}

export const fullYear = (twoDigits: number): number => twoDigits + (twoDigits < 70 ? 2000 : 1900);
