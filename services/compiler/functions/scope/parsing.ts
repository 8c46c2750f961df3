// Parse and TryParse.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText, raise } from "#lib/kernel/sql.ts";
import { type DataType, isFloat, isInteger, isNumeric, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { parseText } from "#lib/types/parse-text.ts";
import { tryCast, tryDecimal } from "#lib/types/text-sql.ts";
import { type Expr, isLiteral } from "../../plan/expr.ts";
import { excerpt } from "../core/conversions.ts";
import { letValue } from "../core/lambda.ts";
import { constant } from "../core/literals.ts";
import { lower, message, type Template, total } from "../core/lowering.ts";
import { Overloads, type Row, rule } from "../core/overloads.ts";
import { enumerations, withCurrentCulture } from "./enumerations.ts";
import { tryParseExact } from "./parse-exact.ts";
import { scopeConvert, scopeName, scopeRules, systemTypes } from "./types.ts";
import { wrappedSql } from "./unchecked.ts";

/** Unlike an extractor, Parse of a real number skips separators of thousands. */
function withoutCommas(text: Expr, type: DataType): Expr {
  const separated =
    (isFloat(type) || type.kind === "decimal") && !(text.kind === "literal" && !text.value?.includes(","));
  const template: Template = (s) =>
    String.raw`CASE WHEN contains(${s}, ',') AND regexp_matches(${s}, '^\s*[+-]?\d[\d,]*[^,]*$') THEN replace(${s}, ',', '') ELSE ${s} END`;
  return separated ? lower("without commas", [text], types.text, template, total) : text;
}

export function parse(text: Expr, type: DataType): Expr {
  return scopeConvert(withoutCommas(text, type), type);
}

const [white, signs] = ["AllowLeadingWhite AllowTrailingWhite", "AllowLeadingSign AllowTrailingSign"];
const composites: Readonly<Record<string, string>> = {
  Integer: `${white} AllowLeadingSign`,
  HexNumber: `${white} AllowHexSpecifier`,
  Number: `${white} ${signs} AllowDecimalPoint AllowThousands`,
  Float: `${white} AllowLeadingSign AllowDecimalPoint AllowExponent`,
  Currency: `${white} ${signs} AllowParentheses AllowDecimalPoint AllowThousands AllowCurrencySymbol`,
  Any: `${white} ${signs} AllowParentheses AllowDecimalPoint AllowThousands AllowCurrencySymbol AllowExponent`,
};

/** Kernel SQL for a number in the spellings that NumberStyles allow, or null. */
function styled(text: string, type: DataType, styles: string, invariant: boolean): string {
  const flags = styles.split(", ").flatMap((style) => (composites[style] ?? style).split(" "));
  const when = (flag: string, pattern: string): string => (flags.includes(`Allow${flag}`) ? pattern : "");
  const spelled = (pattern: string): string =>
    `regexp_full_match(${text}, ${quoteText(`${when("LeadingWhite", "\\s*")}(?:${pattern})${when("TrailingWhite", "\\s*")}`)})`;
  if (flags.includes("AllowHexSpecifier")) {
    if (!isInteger(type)) throw typeMismatch(`${scopeName(type)} cannot be parsed from hexadecimal digits`);
    const unsigned = tryCast(`'0x' || regexp_extract(${text}, '\\w+')`, `U${kernelType(type).replace(/^U/, "")}`);
    return `CASE WHEN ${spelled("[0-9a-fA-F]+")} THEN ${wrappedSql(unsigned, type)} END`;
  }
  const currency = when("CurrencySymbol", `(?:${invariant ? "¤" : "\\$"} *)?`);
  const digits = `(?:\\d[\\d${when("Thousands", ",")}]*${when("DecimalPoint", "(?:\\.\\d*)?|\\.\\d+")})`;
  const size = `${currency}${digits}${when("Exponent", "(?:[eE][+-]?\\d+)?")}${currency}`;
  const forms = [
    size,
    when("LeadingSign", `${currency}[+-]${size}`),
    when("TrailingSign", `${size}[+-]`),
    when("Parentheses", `\\(${size}\\)`),
  ];
  const sign = `CASE WHEN regexp_matches(${text}, '\\(|(?:^|[^eE])-') THEN '-' ELSE '' END`;
  return once(`${sign} || replace(regexp_extract(${text}, '[\\d.][\\d,.]*(?:[eE][+-]?\\d+)?'), ',', '')`, (plain) => {
    const exact = tryDecimal(plain, "DECIMAL(38,16)");
    const value = isInteger(type)
      ? `CASE WHEN ${exact} % 1 = 0 THEN ${tryCast(exact, kernelType(type))} END`
      : isFloat(type)
        ? parseText(plain, type, "scope")
        : tryDecimal(plain, kernelType(type));
    const named = isFloat(type) ? ` WHEN ${spelled("NaN|-?Infinity")} THEN ${parseText(text, type, "scope")}` : "";
    return `CASE WHEN ${spelled(forms.filter(Boolean).join("|"))} THEN ${value}${named} END`;
  });
}

function tryStyled(type: DataType, text: Expr, styles: Expr, culture: Expr | undefined): Expr {
  const [written, invariant] = [
    constant(styles, "NumberStyles"),
    culture !== undefined && isLiteral(culture, "InvariantCulture"),
  ];
  return lower(`TryParse ${written} ${invariant}`, [text], type, (s) => styled(s, type, written, invariant), total);
}

function parseStyled(type: DataType, text: Expr, styles: Expr, culture: Expr | undefined): Expr {
  return letValue(text, (same) => {
    const invalid = (s: string): string =>
      raise(invalidValue, message`"${excerpt(s)}" is not a valid ${quoteText(scopeName(type))}`);
    return lower(
      "Parse",
      [tryStyled(type, same, styles, culture), same],
      type,
      (value, s) => `COALESCE(${value}, ${invalid(s)})`,
      { strict: false },
    );
  });
}

const parsable = [...systemTypes].filter(([name]) => name !== "String");
const optionsOf = (name: string): string => `CultureInfo?${name === "DateTime" ? ", DateTimeStyles?" : ""}`;

export const parsingMembers: readonly Row[] = parsable.flatMap(([name, type]) => [
  rule(`${name}.Parse(text, ${optionsOf(name)})`, (text) => parse(text, type)),
  ...(isNumeric(type)
    ? [
        rule(`${name}.Parse(text, NumberStyles, CultureInfo?)`, (text, styles, culture) =>
          parseStyled(type, text, styles, culture),
        ),
      ]
    : []),
]);

/** Without their `out` parameter. Each gives the value, or null. */
export const attempts = new Overloads(
  [
    ...parsable.flatMap(([name, type]) => [
      rule(`${name}.TryParse(text, ${optionsOf(name)})`, (text) =>
        lower("TryParse", [withoutCommas(text, type)], type, (s) => parseText(s, type, "scope"), total),
      ),
      ...(isNumeric(type)
        ? [
            rule(`${name}.TryParse(text, NumberStyles, CultureInfo)`, (text, styles, culture) =>
              tryStyled(type, text, styles, culture),
            ),
          ]
        : []),
    ]),
    ...["text", "text[]"].map((format) =>
      rule(`DateTime.TryParseExact(text, ${format}, CultureInfo, DateTimeStyles)`, tryParseExact),
    ),
  ],
  scopeRules,
  enumerations,
);

export function tryParse(name: string, args: readonly Expr[]): Expr {
  if (!attempts.has(name)) throw notSupported(`an out argument of ${name}`);
  return attempts.call("member", name, withCurrentCulture(attempts, name, args));
}
