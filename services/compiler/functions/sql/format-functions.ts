// to_char, to_date and to_timestamp, for the common patterns.
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText, raise } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert, excerpt } from "../core/conversions.ts";
import { constant } from "../core/literals.ts";
import { lower, message, type Template, total } from "../core/lowering.ts";
import { withDigits } from "../core/number-format.ts";
import { type Row, rule } from "../core/overloads.ts";

/** Patterns that the kernel's strftime and strptime have too. */
const specifiers: Readonly<Record<string, string>> = {
  HH24: "%H",
  HH12: "%I",
  HH: "%I",
  MI: "%M",
  SS: "%S",
  MS: "%g",
  US: "%f",
  AM: "%p",
  PM: "%p",
  YYYY: "%Y",
  YY: "%y",
  IYYY: "%G",
  IW: "%V",
  ID: "%u",
  MONTH: "%B",
  MON: "%b",
  MM: "%m",
  DAY: "%A",
  DY: "%a",
  DDD: "%j",
  DD: "%d",
};

const computed: Readonly<Record<string, Template>> = {
  D: (moment) => `CAST(dayofweek(${moment}) + 1 AS VARCHAR)`,
  Q: (moment) => `CAST(quarter(${moment}) AS VARCHAR)`,
  WW: (moment) => `printf('%02d', (dayofyear(${moment}) + 6) // 7)`,
};

/** PostgreSQL's other patterns, which must not pass for plain text. */
const refused = String.raw`SSSS|FF\d|FX|TM|TZ|OF|[AP]\.M\.|Y,YYY|YYY(?!Y)|IY(?!YY)|IDDD|BC|AD|B\.C\.|A\.D\.|CC|RM`;
const fieldPattern = [...Object.keys(specifiers), "WW", "D", "Q"].join("|");
const tokenPattern = new RegExp(`(${refused})|(FM)?(${fieldPattern})(TH)?|"([^"]*)"?|([YIJW])|(.)`, "gisu");

type Token = { readonly text: string } | { readonly field: string; readonly written: string; readonly fill: boolean };

function tokensOf(format: Expr, name: string): Token[] {
  const matches = [...constant(format, `the format of ${name}`).matchAll(tokenPattern)];
  return matches.map(([all, other, fillMode, written, ordinal, quoted, letter, plain]) => {
    if (other || ordinal || letter)
      throw notSupported(`the pattern "${all}" in ${name}`).hinting('put plain text in "quotes"');
    return written ? { field: written.toUpperCase(), written, fill: !fillMode } : { text: quoted ?? plain ?? "" };
  });
}

function printToken(moment: string, token: Token): string {
  if ("text" in token) return quoteText(token.text);
  const { field, written, fill } = token;
  const text = computed[field]?.(moment) ?? `strftime(${moment}, '${specifiers[field]}')`;
  if (!/^(?:MON|DAY|DY|.M$)/.test(field) || field === "MM") {
    return fill || /^[MU]S$/.test(field) ? text : `CAST(CAST(${text} AS INTEGER) AS VARCHAR)`;
  }
  const cased = written === field ? `upper(${text})` : written === field.toLowerCase() ? `lower(${text})` : text;
  return fill && /^(?:MONTH|DAY)$/.test(field) ? `rpad(${cased}, 9, ' ')` : cased;
}

function printMoment(moment: Expr, format: Expr): Expr {
  const tokens = tokensOf(format, "to_char");
  const template: Template = (sql) =>
    `CASE WHEN isfinite(${sql}) THEN ${tokens.map((token) => printToken(sql, token)).join(" || ") || "CAST(NULL AS VARCHAR)"} END`;
  return lower("to_char", [moment, format], types.text, template, total);
}

function parseMoment(name: string, text: Expr, format: Expr): Expr {
  const parts = tokensOf(format, name).map((token) => {
    if ("text" in token) return token.text.replaceAll("%", "%%");
    // The kernel turns two-digit years at 69, PostgreSQL at 70.
    const specifier = token.field === "YY" ? undefined : specifiers[token.field];
    if (!specifier) throw notSupported(`the pattern "${token.written}" in ${name}`);
    return specifier;
  });
  const template: Template = (sql, written) => {
    const mismatch = raise(invalidValue, message`"${excerpt(sql)}" does not fit the format "${written}"`);
    return `COALESCE(try_strptime(${sql}, ${quoteText(parts.join(""))}), ${mismatch})`;
  };
  return lower("parse by format", [text, format], types.timestamp, template);
}

/** Formats of `9`, `0`, `,` and `.`, perhaps after `FM`. */
function printNumber(value: Expr, format: Expr): Expr {
  const written = constant(format, "the format of to_char");
  const pattern = /^(FM)?([90]{1,3}(?:[,G][90]{3})+|[90]+)(?:[.D]([90]+))?$/i;
  const [, fillMode, whole, places = ""] = pattern.exec(written) ?? [];
  if (!whole) throw notSupported(`the number format "${written}"`).hinting("use 9, 0, commas, a point and FM");
  const digits = whole.replace(/\D/g, "");
  const zeros = digits.includes("0") ? digits.length - digits.indexOf("0") : 0;
  const minPlaces = fillMode ? places.lastIndexOf("0") + 1 : places.length;
  const layout = {
    minWhole: places ? zeros : Math.max(1, zeros),
    minPlaces,
    maxPlaces: places.length,
    grouped: whole !== digits,
  };
  const template: Template = (sql) =>
    withDigits(sql, value.type, layout, "sql", (digitsSql, negative) =>
      once(digitsSql, (text) => {
        const overflow = quoteText(`${whole}${places && "."}${places}`.replace(/\d/g, "#").replace(/g/gi, ","));
        const shown = `CASE WHEN strpos(${text} || '.', '.') > ${whole.length + 1} THEN ${overflow}
          ${places && `WHEN NOT contains(${text}, '.') THEN CASE ${text} WHEN '' THEN '0' ELSE ${text} END || '.'`} ELSE ${text} END`;
        const signed = `CASE WHEN ${negative} THEN '-' ELSE '' END || ${shown}`;
        return fillMode ? signed : `lpad(${signed}, ${written.length + 1}, ' ')`;
      }),
    );
  return lower("to_char", [value, format], types.text, template);
}

export const formatFunctions: readonly Row[] = [
  rule("to_char(timestamp, text)", printMoment),
  ...["int64", "decimal", "float64"].map((kind) => rule(`to_char(${kind}, text)`, printNumber)),
  rule("to_date(text, text)", (text, format) => convert(parseMoment("to_date", text, format), types.date, "sql")),
  rule("to_timestamp(text, text)", (text, format) =>
    convert(parseMoment("to_timestamp", text, format), types.timestamptz, "sql"),
  ),
];
