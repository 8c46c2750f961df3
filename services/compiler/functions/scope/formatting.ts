// ToString and String.Format.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { once } from "#lib/kernel/sql.ts";
import { isNested, isNumeric, types } from "#lib/types/data-type.ts";
import { type Culture, formatDateTime } from "#lib/types/dotnet-format.ts";
import { microsPer } from "#lib/types/text-sql.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, isNull } from "../../plan/operations.ts";
import { convert, isTextual, toText } from "../core/conversions.ts";
import { letValue } from "../core/lambda.ts";
import { constant, textLiteral } from "../core/literals.ts";
import { lower, type Template, total } from "../core/lowering.ts";
import { recordField } from "../core/nested.ts";
import { concatenate } from "../core/text.ts";
import { formatNumber } from "./number-formats.ts";
import { scopeName } from "./types.ts";
import { padded } from "./utf16.ts";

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
  if (/^(?:date$|timestamp)/.test(type.kind)) {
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
  if (isNumeric(type)) return formatNumber(value, format, culture);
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
