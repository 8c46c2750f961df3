// Kernel SQL that tells how a value from a text file is spelled.
import { clearDate, numberIn, openDate, shortDate, usualSigns } from "#lib/formats/text/notations.ts";
import { once, quoteText } from "#lib/kernel/sql.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { matches, patternSql } from "#lib/types/text-sql.ts";

/** The spellings that a value can have, as bits. */
export const seen = {
  text: 1,
  boolean: 2,
  integer: 4,
  hugeInteger: 8,
  fraction: 16,
  /** With an exponent, or NaN or Infinity. */
  scientific: 32,
  /** A number that a double would round. */
  tooPrecise: 64,
  date: 128,
  timestamp: 256,
  timestamptz: 512,
  time: 1024,
  /** A number whose point or comma cannot be a mark between thousands. */
  surePoint: 2 ** 11,
  sureComma: 2 ** 12,
  /** `1,234` */
  eitherMark: 2 ** 13,
  /** `1,234.5`, or with a typographic minus. */
  otherNumber: 2 ** 14,
  /** `1.234.567`, `1 234` or `(12)` */
  groupedCode: 2 ** 15,
  /** With the year first, or the month by name. */
  otherDate: 2 ** 16,
  dayFirst: 2 ** 17,
  monthFirst: 2 ** 18,
  /** `01/02/2024` */
  eitherOrder: 2 ** 19,
  /** `01.02.2024`, which no country writes with the month first. */
  dottedDate: 2 ** 20,
  shortYear: 2 ** 21,
} as const;

export const numbers =
  seen.integer | seen.hugeInteger | seen.fraction | seen.scientific | seen.tooPrecise | seen.surePoint;

export const doubleDigits = 15;

/** Leading zeros and plus signs mark codes and phone numbers, and only ISO dates say which part is the month. */
export function spellingOf(v: string, dialect: Dialect): string {
  const is = (pattern: string): string => `regexp_full_match(${v}, ${quoteText(pattern)})`;
  const casts = (type: string): string => `TRY_CAST(${v} AS ${type}) IS NOT NULL`;
  const whole = String.raw`-?(?:0|[1-9]\d*)`;
  const clock = String.raw`(?:[01]\d|2[0-3]):[0-5]\d`;
  const seconds = String.raw`:[0-5]\d(?:\.\d{1,6}0{0,3})?`;
  const moment = String.raw`\d{4}-\d\d-\d\d[T ]${clock}(?:${seconds})?`;
  const digitsOf = (text: string): string => `trim(regexp_replace(${text}, '[eE].*|[-.]', '', 'g'), '0')`;
  const double = `TRY_CAST(${v} AS DOUBLE)`;
  const precision = `CASE WHEN strlen(${v}) <= ${doubleDigits} OR CAST(${double} AS VARCHAR) = ${v}
    OR ${digitsOf(v)} = ${digitsOf(`CAST(${double} AS VARCHAR)`)} THEN 0 ELSE ${seen.tooPrecise} END`;
  const inRange = `isfinite(${double}) AND (abs(${double}) > 1e-307 OR ${digitsOf(v)} = '')`;
  return `CASE WHEN ${is(whole)} THEN CASE WHEN strlen(${v}) <= ${doubleDigits} THEN ${seen.integer}
      WHEN ${casts("BIGINT")} THEN ${seen.integer} | ${precision} ELSE ${seen.hugeInteger} | ${precision} END
    WHEN ${is(String.raw`(?:${whole}|-?)\.\d+`)} THEN ${seen.fraction} | ${precision}
      | CASE WHEN ${is(String.raw`-?[1-9]\d{0,2}\.\d{3}`)} THEN 0 ELSE ${seen.surePoint} END
    WHEN ${v} LIKE '____-__-%' AND ${v} >= '0001' THEN CASE
      WHEN ${is(String.raw`\d{4}-\d\d-\d\d`)} AND ${casts("DATE")} THEN ${seen.date}
      WHEN ${is(moment)} AND ${casts("TIMESTAMP")} THEN ${seen.timestamp}
      WHEN ${is(String.raw`${moment}(?:Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)`)} AND ${casts("TIMESTAMPTZ")} THEN ${seen.timestamptz}
      ELSE ${otherSpellingOf(v)} END
    WHEN ${is("(?i)true|false")} THEN ${seen.boolean}
    WHEN ${is(String.raw`${whole}(?:\.\d+[eE][+-]?|[eE][+-])\d{1,3}`)} AND ${inRange} THEN ${seen.scientific | seen.surePoint} | ${precision}
    WHEN ${is(`NaN|-?(?:Infinity${dialect === "sql" ? "|inf" : ""})`)} THEN ${seen.scientific}
    WHEN ${is(clock + seconds)} THEN ${seen.time}
    ELSE ${otherSpellingOf(v)} END`;
}

function otherSpellingOf(v: string): string {
  const isDay = (group: number): string =>
    `CAST(regexp_extract(${v}, ${patternSql(openDate)}, ${group}) AS INTEGER) > 12`;
  return `CASE WHEN strlen(${v}) > 60 THEN ${seen.text}
    WHEN ${matches(v, clearDate)} THEN ${seen.otherDate}
    WHEN ${matches(v, shortDate)} THEN ${seen.shortYear}
    WHEN ${matches(v, openDate)} THEN CASE WHEN ${isDay(1)} AND ${isDay(2)} THEN ${seen.text}
      WHEN ${isDay(1)} THEN ${seen.dayFirst} WHEN ${isDay(2)} THEN ${seen.monthFirst}
      WHEN ${matches(v, /\d+\..*/)} THEN ${seen.dottedDate} ELSE ${seen.eitherOrder} END
    ELSE ${once(usualSigns(v), (signed) => otherNumberOf(signed, v))} END`;
}

function otherNumberOf(signed: string, written: string): string {
  const [point, comma] = [matches(signed, numberIn(".")), matches(signed, numberIn(","))];
  return `CASE WHEN ${matches(signed, /-?0\d.*|\+.*/)} THEN ${seen.text}
    WHEN ${point} THEN CASE WHEN NOT ${comma} THEN ${seen.otherNumber | seen.surePoint}
      WHEN ${signed} GLOB '*[.,]*' THEN ${seen.eitherMark}
      WHEN ${matches(written, /−?[\d０-９]+/)} THEN ${seen.otherNumber} ELSE ${seen.groupedCode} END
    WHEN ${comma} THEN CASE WHEN contains(${signed}, ',') THEN ${seen.sureComma} ELSE ${seen.groupedCode} END
    ELSE ${seen.text} END`;
}
