// ToString and String.Format.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once, quoteText } from "#lib/kernel/sql.ts";
import { type DataType, isFloat, isInteger, isNested, isNumeric, types } from "#lib/types/data-type.ts";
import { type Culture, formatDateTime } from "#lib/types/dotnet-format.ts";
import { printText } from "#lib/types/print-text.ts";
import { microsPer } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, isNull } from "../../plan/operations.ts";
import { asDecimal, convert, isTextual, toText } from "../core/conversions.ts";
import { multiplyDecimals } from "../core/decimal.ts";
import { letValue } from "../core/lambda.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { recordField } from "../core/nested.ts";
import { type DigitLayout, withDigits } from "../core/number-format.ts";
import { bitsOf } from "../core/numbers.ts";
import { concatenate } from "../core/text.ts";
import { scopeName, scopeNumber } from "./types.ts";
import { padded } from "./utf16.ts";

interface Picture extends DigitLayout {
  readonly prefix: string;
  readonly suffix: string;
  readonly percent: boolean;
}

function standardPicture(letter: string, digits: number | undefined, type: DataType): Picture | undefined {
  const places = digits ?? 2;
  const plain = { minWhole: 1, minPlaces: places, maxPlaces: places, prefix: "", suffix: "", percent: false };
  if (letter === "F" || letter === "N") return { ...plain, grouped: letter === "N" };
  if (letter === "P") return { ...plain, grouped: true, suffix: " %", percent: true };
  if (letter !== "D" || !isInteger(type)) return undefined;
  return { ...plain, minWhole: Math.max(1, digits ?? 1), minPlaces: 0, maxPlaces: 0, grouped: false };
}

/** One section of `0`, `#`, `,` and `.`, with plain text around it. */
function customPicture(format: string): Picture | undefined {
  const pattern = /^([^0#.,;'"\\‰]*)((?:[#0]+,)*[#0]+)?(?:\.([0#]+))?([^0#.,;'"\\‰]*)$/;
  const [, prefix = "", whole = "", places = "", suffix = ""] = pattern.exec(format) ?? [];
  const percents = format.split("%").length - 1;
  if ((!whole && !places) || percents > 1) return undefined;
  const minWhole = whole.replaceAll(",", "").replace(/^#+/, "").length;
  const layout = { minWhole, minPlaces: places.lastIndexOf("0") + 1, maxPlaces: places.length };
  return { ...layout, grouped: whole.includes(","), prefix, suffix, percent: percents === 1 };
}

function hundredfold(value: Expr): Expr {
  if (!isFloat(value.type)) return multiplyDecimals(asDecimal(value), scopeNumber("100m"));
  return lower("percent", [value], value.type, (x) => `${x} * 100`, total);
}

function formatNumber(value: Expr, format: string): Expr {
  const { type } = value;
  const [, letter = "", count] = /^([a-z])(\d\d?)?$/i.exec(format) ?? [];
  const digits = count === undefined ? undefined : Number(count);
  const name = `ToString ${format}`;
  if (/^[GR]$/i.test(format)) return toText(value, "scope");
  if (/x/i.test(letter) && isInteger(type)) {
    const bits = (x: string): string => (bitsOf(type) < 64 ? `CAST(${x} AS BIGINT) & ${2 ** bitsOf(type) - 1}` : x);
    const hex: Template = (x) => `${letter === "x" ? "lower" : "upper"}(hex(${bits(x)}))`;
    return lower(
      name,
      [value],
      types.text,
      (x) => once(hex(x), (h) => `repeat('0', ${digits ?? 0} - strlen(${h})) || ${h}`),
      total,
    );
  }
  const picture = letter ? standardPicture(letter.toUpperCase(), digits, type) : customPicture(format);
  if (!picture || picture.maxPlaces > 28) throw notSupported(`the format "${format}" for ${scopeName(type)}`);
  const shown = picture.percent ? hundredfold(value) : value;
  const finite: Template = (x) =>
    withDigits(x, shown.type, picture, "scope", (text, negative) =>
      [`CASE WHEN ${negative} THEN '-' ELSE '' END`, quoteText(picture.prefix), text, quoteText(picture.suffix)].join(
        " || ",
      ),
    );
  const any: Template = (x) => `CASE WHEN isfinite(${x}) THEN ${finite(x)} ELSE ${printText(x, type, "scope")} END`;
  return lower(name, [shown], types.text, isFloat(type) ? any : finite);
}

function formatGuid(value: Expr, format: string): Expr {
  const templates: Readonly<Record<string, Template>> = {
    D: (text) => text,
    N: (text) => `replace(${text}, '-', '')`,
    B: (text) => `'{' || ${text} || '}'`,
    P: (text) => `'(' || ${text} || ')'`,
  };
  const template = templates[format.toUpperCase()];
  if (!template) throw notSupported(`the format "${format}" for Guid`);
  return lower(`ToString ${format}`, [toText(value, "scope")], types.text, template, total);
}

/** Custom formats such as `d\.hh\:mm`, which show no sign. */
function formatTimeSpan(value: Expr, format: string): Expr {
  if (format === "c") return toText(value, "scope");
  const tokens = format.match(/d+|hh?|mm?|ss?|f{1,7}|\\.|'[^']*'|%/g) ?? [];
  if (format.length === 1 || tokens.join("") !== format) throw notSupported(`the format "${format}" for TimeSpan`);
  const template: Template = (span) =>
    once(`abs(epoch_us(${span}))`, (micros) => {
      const clock = `make_timestamp(${micros} % ${microsPer.day})`;
      const part = (token: string): string =>
        token.startsWith("d")
          ? `printf('%0${token.length}d', ${micros} // ${microsPer.day})`
          : formatDateTime(clock, `%${token.replace(/^h+/, (hours) => hours.toUpperCase())}''`);
      return tokens.map(part).join(" || ");
    });
  return lower(`ToString ${format}`, [value], types.text, template, total);
}

/** `[k, v]` of a pair, `(a, b)` of a tuple, and `{ A = 1 }` of an anonymous object. */
function formatObject(object: Expr, names: readonly string[], culture: Culture): Expr {
  const own = names.find((name) => /^<(?:Group|Type|Regex)>$/.test(name));
  if (own) return recordField(object, own);
  if (names.some((name) => name.startsWith("<"))) throw typeMismatch("this object has no text form");
  const brackets = names.join() === "Key,Value" ? ["[", "]"] : names[0] === "Item1" ? ["(", ")"] : undefined;
  const [open = "{ ", close = " }"] = brackets ?? [];
  return letValue(object, (record) => {
    const parts = names.flatMap((name, at) => [
      textLiteral((at === 0 ? open : ", ") + (brackets ? "" : `${name} = `)),
      formatted(recordField(record, name), "", culture),
    ]);
    return caseWhen([[isNull(record), literal(null, types.text)]], concatenate([...parts, textLiteral(close)]));
  });
}

/** What `ToString` gives, except that null stays null. */
export function formatted(value: Expr, format = "", culture: Culture = "en-US"): Expr {
  const { type } = value;
  if (type.kind === "record")
    return formatObject(
      value,
      type.fields.map(({ name }) => name),
      culture,
    );
  if (isNested(type) || type.kind === "bytes") {
    throw typeMismatch(`${scopeName(type)} has no text form`).hinting(
      type.kind === "array" ? "use String.Join" : undefined,
    );
  }
  if (/^(?:date|timestamp)/.test(type.kind)) {
    const moment = convert(value, types.timestamp, "scope");
    const template: Template = (sql) => formatDateTime(sql, format, culture);
    // A bad format is a compile error.
    template("NULL");
    return lower(
      `ToString ${format || "G"}${culture === "en-US" ? "" : " invariant"}`,
      [moment],
      types.text,
      template,
      total,
    );
  }
  if (!format || isTextual(type) || type.kind === "boolean" || type.kind === "null") return toText(value, "scope");
  if (isNumeric(type)) return formatNumber(value, format);
  return type.kind === "uuid"
    ? formatGuid(value, format)
    : formatTimeSpan(convert(value, types.interval, "scope"), format);
}

/** `String.Format`: text with items such as `{0}`, `{1,8}` and `{0:N2}`. */
export function compositeFormat(format: Expr, values: readonly Expr[], culture: Culture): Expr {
  const written = constant(format, "the format of String.Format");
  const pattern = /\{\{|\}\}|\{(\d+) *(?:, *(-?\d+) *)?(?::([^{}]*))?\}|[^{}]+|[{}]/g;
  const pieces = [...written.matchAll(pattern)].map(([text, index, alignment, itemFormat]) => {
    if (text === "{" || text === "}") throw invalidValue(`the format "${written}" has a stray ${text}`);
    if (index === undefined) return textLiteral(/^[{}]/.test(text) ? text.slice(1) : text);
    const value = values[Number(index)];
    if (!value) throw invalidValue(`the format "${written}" has no value for ${text}`);
    const item = formatted(value, itemFormat, culture);
    if (!alignment) return item;
    const template: Template = (s) =>
      padded(alignment.startsWith("-") ? "right" : "left", s, alignment.replace("-", ""));
    return lower(`align ${alignment}`, [concatenate([item])], types.text, template, total);
  });
  return concatenate(pieces.length > 0 ? pieces : [textLiteral("")]);
}
