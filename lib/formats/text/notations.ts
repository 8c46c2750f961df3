// Other ways to write numbers and dates, and how each becomes the plain spelling.
import { once } from "../../kernel/sql.ts";
import { types } from "../../types/data-type.ts";
import { parseText } from "../../types/parse-text.ts";
import { asText, matches, patternSql } from "../../types/text-sql.ts";
import type { Notation } from "../format.ts";

/** Between thousands, beside either decimal mark: spaces, also no-break and thin ones, and the Swiss apostrophe. */
export const neutralGroupMarks = " \u00a0\u202f\u2009'\u2019";

const fullWidth = "０１２３４５６７８９．，－";

/** Kernel SQL that gives full-width digits their usual form, and every negative number a minus sign in front. */
export function usualSigns(sql: string): string {
  const narrow = `translate(${sql}, '${fullWidth}\u2212', '0123456789.,--')`;
  return String.raw`regexp_replace(${narrow}, '^ *(?:\((\d[^()]*)\)|(\d[^-]*)-) *$', '-\1\2')`;
}

/** A number with this decimal mark, with or without marks between its thousands. */
export function numberIn(mark: "." | ","): RegExp {
  const groups = [mark === "." ? "," : ".", neutralGroupMarks].map((marks) => String.raw`(?:[${marks}]\d{3})+`);
  const whole = String.raw`\d+|[1-9]\d{0,2}(?:${groups.join("|")})`;
  return new RegExp(String.raw` *[-+]?(?:(?:${whole})(?:[${mark}]\d+)?|[${mark}]\d+)(?:[eE][+-]?\d+)? *`);
}

const clock = String.raw`(?:,? +\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?(?: ?[ap]m)?)?`;
const month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";

/** Day and month as numbers, in an order that the text does not tell. */
export const openDate = new RegExp(String.raw` *(\d\d?)[-/.](\d\d?)[-/.](\d{4})(${clock}) *`, "i");

/** With the year first, or the month by name. */
export const clearDate = new RegExp(
  String.raw` *(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]${month}[- ]\d{4}|${month} \d\d?,? \d{4})${clock} *`,
  "i",
);

/** With two digits for the year, as spreadsheets show dates. */
export const shortDate = new RegExp(String.raw` *(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?-${month}-)(\d\d)(${clock}) *`, "i");

/** Kernel SQL for the plain spelling of a text. What the notation rules out stays invalid, or becomes so. */
export function respelled(sql: string, notation: Notation): string {
  return once(sql, (text) =>
    notation === "." || notation === ","
      ? once(usualSigns(text), (signed) => plainNumber(signed, notation))
      : once(notation === "YMD" ? text : withCentury(text), (date) => plainDate(date, notation)),
  );
}

function plainNumber(text: string, mark: "." | ","): string {
  const grouping = patternSql(new RegExp(`[${mark === "." ? "," : "."}${neutralGroupMarks}]`));
  const plain = `replace(regexp_replace(${text}, ${grouping}, '', 'g'), ',', '.')`;
  return `CASE WHEN ${matches(text, numberIn(mark))} THEN ${plain}
    ${mark === "," ? `WHEN contains(${text}, '.') THEN '?'` : ""} ELSE ${text} END`;
}

/** From 1950 to 2049. */
function withCentury(text: string): string {
  const inCentury = (digits: string): string =>
    String.raw`regexp_replace(${text}, ${patternSql(shortDate)}, '\1${digits}\2\3')`;
  return `CASE WHEN NOT ${matches(text, shortDate)} THEN ${text}
    WHEN regexp_extract(${text}, ${patternSql(shortDate)}, 2) < '50' THEN ${inCentury("20")} ELSE ${inCentury("19")} END`;
}

function plainDate(text: string, order: "DMY" | "MDY" | "YMD"): string {
  const iso = (sql: string): string =>
    once(sql, (date) => {
      const [moment, day] = [types.timestamp, types.date].map((type) => asText(parseText(date, type, "sql")));
      return `COALESCE(CASE WHEN contains(${date}, ':') THEN ${moment} ELSE ${day} END, '?')`;
    });
  // Also where a zone follows, which only a declared column takes.
  const dayAndMonth = /^\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4})/;
  const reordered = String.raw`regexp_replace(${text}, ${patternSql(dayAndMonth)}, '\3-${order === "DMY" ? String.raw`\2-\1` : String.raw`\1-\2`}')`;
  const isOpen = `regexp_matches(${text}, ${patternSql(dayAndMonth)})`;
  return once(
    order === "YMD" ? `CASE WHEN ${isOpen} THEN '?' ELSE ${text} END` : reordered,
    (date) => `CASE WHEN ${matches(date, clearDate)} THEN ${iso(date)} ELSE ${date} END`,
  );
}
