// Dates, times and intervals from text. Each `text` is a plain name, which may be mentioned many times.
import { once, routineSql } from "../kernel/sql.ts";
import type { Dialect } from "./forms.ts";
import { groups, matches, microsPer, timeOfMicros, trimSpace, tryCast } from "./text-sql.ts";

const isoDay = String.raw`[1-9]\d{3}-\d\d-\d\d`;
const isoMinute = String.raw`[ T](?:[01]\d|2[0-3]):\d\d`;
const isoClock = String.raw`${isoMinute}:\d\d`;

// A year has four digits: with two, nothing tells it from the day.
const day = [
  String.raw`\d{4}[-/.]\d\d?[-/.]\d\d?`,
  String.raw`\d\d?[-/.]\d\d?[-/.]\d{4}`,
  String.raw`[a-z]{3,9}[- ]+\d\d?[-, ]+\d{4}`,
  String.raw`\d\d?[- ]+[a-z]{3,9}[-, ]+\d{4}`,
].join("|");
const dayFormats = ["%Y %m %d", "%m %d %Y", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y", "%Y%m%d"];
const weekday = String.raw`(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?`;
const clock = String.raw`(\d\d?):([0-5]?\d)(?::([0-5]?\d)(\.\d+)?)?\s*([ap]m)?`;
const clockParts = ["h", "m", "s", "fraction", "half"];
const zone = String.raw`(?:z|utc|gmt|([+-])(0?\d|1[0-5])(?::?([0-5]\d))?)?`;

function number(text: string): string {
  return `COALESCE(${tryCast(text, "BIGINT")}, 0)`;
}

/** PostgreSQL rounds to microseconds; .NET's seventh digit is dropped, so that no value moves to the next second. */
function fractionMicros(fraction: string, dialect: Dialect): string {
  if (dialect === "scope") return number(`rpad(${fraction}[2:7], 6, '0')`);
  return `CAST(round_even(CAST('0' || ${fraction} AS DOUBLE) * 1e6, 0) AS BIGINT)`;
}

/** Microseconds since midnight from the groups of `clock`; null if there is no such time. */
function clockOf(parts: string, dialect: Dialect): string {
  const hour = number(`${parts}.h`);
  const hourOfDay = `CASE WHEN ${parts}.half = '' THEN ${hour}
    WHEN ${hour} <= 12 THEN ${hour} % 12 + CASE WHEN lower(${parts}.half) = 'pm' THEN 12 ELSE 0 END END`;
  const seconds = `(${hourOfDay}) * 3600 + ${number(`${parts}.m`)} * 60 + ${number(`${parts}.s`)}`;
  return once(
    `(${seconds}) * ${microsPer.second} + ${fractionMicros(`${parts}.fraction`, dialect)}`,
    (micros) => `CASE WHEN ${micros} ${dialect === "sql" ? "<=" : "<"} ${microsPer.day} THEN ${micros} END`,
  );
}

/** Every spelling, slowly. `keep` says how much of what is written counts. */
function anyTimestamp(text: string, dialect: Dialect, keep: "day" | "clock" | "zone"): string {
  const days = dialect === "sql" ? String.raw`${day}|\d{8}` : day;
  const pattern = new RegExp(String.raw`^\s*${weekday}(${days})(?:(?:t|,?\s+)${clock})?\s*${zone}\s*$`, "i");
  const parsed = once(groups(text, pattern, ["d", ...clockParts, "sign", "zh", "zm"]), (parts) => {
    const words = `regexp_replace(${parts}.d, '[-/., ]+', ' ', 'g')`;
    const midnight = `try_strptime(${words}, ['${dayFormats.join("', '")}'])`;
    const minutes = `${number(`${parts}.zh`)} * 60 + ${number(`${parts}.zm`)}`;
    const offset = `(${minutes}) * CASE WHEN ${parts}.sign = '-' THEN -1 ELSE 1 END * ${microsPer.minute}`;
    const time = clockOf(parts, dialect);
    const micros = { day: `${time} * 0`, clock: time, zone: `${time} - ${offset}` }[keep];
    return `${midnight} + to_microseconds(${micros})`;
  });
  const moment = once(parsed, (value) => `CASE WHEN year(${value}) BETWEEN 1 AND 9999 THEN ${value} END`);
  if (dialect === "scope") return moment;
  const named = tryCast(`lower(${trimSpace(text)})`, "TIMESTAMP");
  return `CASE WHEN ${matches(text, /\s*(?:-?infinity|epoch)\s*/i)} THEN ${named} ELSE ${moment} END`;
}

export function parseDate(text: string, dialect: Dialect): string {
  return `CASE WHEN ${text} LIKE '____-__-__' AND ${text} >= '1' THEN ${tryCast(text, "DATE")}
    WHEN ${text} <> '' THEN CAST(${anyTimestamp(text, dialect, dialect === "sql" ? "day" : "zone")} AS DATE) END`;
}

/** An offset moves the value to UTC, except for SQL's `timestamp`, which ignores it. */
export function parseTimestamp(text: string, kind: "timestamp" | "timestamptz", dialect: Dialect): string {
  const zoned = kind === "timestamptz" || dialect === "scope";
  const fraction = String.raw`(?:\.\d{1,${dialect === "sql" ? 6 : 9}})?`;
  const plain = new RegExp(`${isoDay}(?:${isoClock}${fraction}Z?|${isoMinute})?`);
  const offset = new RegExp(String.raw`${isoDay}${isoClock}${fraction}[+-](?:0\d|1[0-4])(?::?[0-5]\d)?`);
  const american = /\d\d?\/\d\d?\/[1-9]\d{3} (?:0?[1-9]|1[0-2]):\d\d:\d\d [AP]M/;
  const moved = zoned ? `make_timestamp(epoch_us(${tryCast(text, "TIMESTAMPTZ")}))` : tryCast(text, "TIMESTAMP");
  const usual = `strlen(${text}) = 19 AND ${text} GLOB '[1-9]???-??-?????:??:??' AND NOT suffix(${text}, '24:00:00')`;
  const moment = `CASE WHEN ${usual} THEN ${tryCast(text, "TIMESTAMP")}
    WHEN ${matches(text, plain)} THEN ${tryCast(text, "TIMESTAMP")}
    WHEN ${matches(text, american)} THEN try_strptime(${text}, '%m/%d/%Y %I:%M:%S %p')
    WHEN ${matches(text, offset)} THEN ${moved}
    WHEN ${text} <> '' THEN ${anyTimestamp(text, dialect, zoned ? "zone" : "clock")} END`;
  return kind === "timestamp" ? moment : `CAST(${moment} AS TIMESTAMPTZ)`;
}

export function parseTime(text: string): string {
  const pattern = new RegExp(String.raw`^\s*(?:${isoDay}[ t])?${clock}\s*${zone}\s*$`, "i");
  const parsed = once(groups(text, pattern, clockParts), (parts) =>
    timeOfMicros(`CASE WHEN ${parts}.h <> '' THEN ${clockOf(parts, "sql")} END`),
  );
  return `CASE WHEN ${matches(text, /[0-2]\d:\d\d:\d\d(?:\.\d{1,6})?/)} THEN ${tryCast(text, "TIME")} ELSE ${parsed} END`;
}

export function parseInterval(text: string): string {
  return `CASE WHEN ${text} <> '' THEN CAST(TRY(${routineSql("parseInterval", text, "''")}) AS INTERVAL) END`;
}

/** .NET's `[-]d` or `[-][d.]hh:mm[:ss[.fffffff]]`. */
export function parseTimeSpan(text: string): string {
  const pattern = /^\s*(-?)(?:(\d{1,7})|(?:(\d{1,7})\.)?([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d)(\.\d{1,7})?)?())\s*$/;
  return once(groups(text, pattern, ["sign", "whole", "d", ...clockParts]), (parts) => {
    const micros = `${number(`${parts}.whole || ${parts}.d`)} * ${microsPer.day} + ${clockOf(parts, "scope")}`;
    return `CASE WHEN ${parts}.whole || ${parts}.h <> ''
      THEN to_microseconds((${micros}) * CASE WHEN ${parts}.sign = '-' THEN -1 ELSE 1 END) END`;
  });
}
