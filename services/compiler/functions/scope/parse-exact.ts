import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText, raise } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import { type DateToken, dateTokens, specifierOf } from "#lib/types/dotnet-format.ts";
import type { Expr } from "../../plan/expr.ts";
import { coalesce } from "../../plan/operations.ts";
import { excerpt } from "../core/conversions.ts";
import { letValue } from "../core/lambda.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { lower, message, type Template, total } from "../core/lowering.ts";
import type { Build } from "../core/overloads.ts";
import { cultureOf } from "./enumerations.ts";

const tenthsOfMicroseconds = "fffffff";

/** Goes inside one group, which a seventh digit of a second leaves for a second group. */
function patternOf(token: DateToken): string {
  if ("text" in token) return token.text.replace(/[^\w\s\u0080-\uffff]/g, "\\$&");
  const { field } = token;
  if (/^(?:ddd|MMM|tt)/.test(field)) return field.length === 3 ? "[A-Za-z]{3}" : "[A-Za-z]+";
  if (field === "zzz") return String.raw`[+-]\d\d:?\d\d`;
  if (field === tenthsOfMicroseconds) return String.raw`\d{6})\d(`;
  if (/^[dMHhms]$/.test(field)) return String.raw`\d\d?`;
  if (/^(?:[dMHhmsy]{2}|yyyy|f+)$/.test(field)) return String.raw`\d{${field.length}}`;
  throw notSupported(`"${field}" in a format of ParseExact`);
}

function readerOf(token: DateToken): string | undefined {
  if ("field" in token && token.field.startsWith("f")) return "%f";
  return "field" in token && token.field === "zzz" ? "%z" : specifierOf(token);
}

/** The kernel reads fields of any width, so a pattern checks the widths first. */
function readAs(text: Expr, format: Expr, culture: Expr): Expr {
  const written = constant(format, "the format of ParseExact");
  const tokens = dateTokens(written, cultureOf(culture));
  const fields = tokens.flatMap((token) => ("field" in token ? [token.field] : []));
  if (!fields.some((field) => field.startsWith("y"))) throw notSupported("ParseExact of a format without a year");
  const pattern = quoteText(`^(${tokens.map(patternOf).join("")})${/^o$/i.test(written) ? "Z?" : ""}$`);
  const template: Template = (s) => {
    const usable = fields.includes(tenthsOfMicroseconds) ? String.raw`regexp_replace(${s}, ${pattern}, '\1\2')` : s;
    const parsed = `make_timestamp(epoch_us(try_strptime(${usable}, ${quoteText(tokens.map(readerOf).join(""))})))`;
    // .NET puts two-digit years in 1930 to 2029, the kernel in 1969 to 2068.
    const moment = fields.includes("yy")
      ? once(parsed, (value) => `CASE WHEN year(${value}) > 2029 THEN ${value} - INTERVAL 100 YEAR ELSE ${value} END`)
      : parsed;
    return `CASE WHEN regexp_matches(${s}, ${pattern}) THEN ${moment} END`;
  };
  return lower(`TryParseExact ${cultureOf(culture)}`, [text, textLiteral(written)], types.timestamp, template, total);
}

function formatsOf(formats: Expr): readonly Expr[] {
  return formats.kind === "call" && formats.operation.name === "array" && formats.args.length > 0
    ? formats.args
    : [formats];
}

/** By the first of the formats that fits, or null. */
export const tryParseExact: Build = (input, formats, culture) =>
  letValue(input, (text) =>
    formatsOf(formats)
      .map((format) => readAs(text, format, culture))
      .reduce((a, b) => coalesce(a, b)),
  );

export const parseExact: Build = (input, formats, culture) =>
  letValue(input, (text) => {
    const shown = formatsOf(formats)
      .map((format) => constant(format, "the format of ParseExact"))
      .join('" or "');
    const template: Template = (moment, s) =>
      `COALESCE(${moment}, ${raise(invalidValue, message`"${excerpt(s)}" is not a DateTime of the format "${quoteText(shown)}"`)})`;
    return lower("ParseExact", [tryParseExact(text, formats, culture), text], types.timestamp, template, {
      strict: false,
    });
  });
