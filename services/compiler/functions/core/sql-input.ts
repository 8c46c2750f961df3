// SQL's casts from text, where they read more than the cells of a file may hold.

import { quoteText, routineSql } from "#lib/kernel/sql.ts";
import { arrayFromText } from "#lib/routines/text/nested.ts";
import {
  arrayOf,
  type DataType,
  dimensionsOf,
  innermost,
  isRange,
  types,
  withInnermost,
} from "#lib/types/data-type.ts";
import { parseText } from "#lib/types/parse-text.ts";
import { isSurelyJson, matches } from "#lib/types/text-sql.ts";
import { instantSql, type Zone } from "#lib/types/zones.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { convert, relabel, unlessNull } from "./conversions.ts";
import { letValue } from "./lambda.ts";
import { textLiteral } from "./literals.ts";
import { castTo, lower, lowerPlain, nullAware, total } from "./lowering.ts";
import { recordOf } from "./nested.ts";
import { rangeFromText } from "./ranges.ts";
import { routine } from "./routine.ts";
import { currentZone, inZone, localNow, offsetNow } from "./session.ts";
import { readAsInstant } from "./written-instants.ts";

/** The array type with as many dimensions as a literal has. */
export function likeLiteral(text: Expr, type: DataType): DataType {
  const braces = text.kind === "literal" ? /^[^{]*((?:\{\s*)+)[^{}\s]/.exec(text.value ?? "")?.[1] : undefined;
  return braces ? [...braces.replace(/\s/g, "")].reduce(arrayOf, innermost(type)) : type;
}

type Items = readonly (string | null | Items)[];

function constantArray(items: Items, type: DataType & { kind: "array" }): Expr {
  const { element } = type;
  const values = items.map((item) =>
    item && typeof item === "object" && element.kind === "array"
      ? constantArray(item, element)
      : convert(literal(item && String(item), types.text), element, "sql"),
  );
  return lowerPlain("array", values, type, (sqls) => castTo(`[${sqls.join(", ")}]`, type), nullAware);
}

function array(text: Expr, type: DataType & { kind: "array" }): Expr {
  const dimensions = String(dimensionsOf(type));
  if (text.kind === "literal") return constantArray(JSON.parse(arrayFromText(text.value ?? "", dimensions)), type);
  return convert(
    routine("arrayFromText", [text, textLiteral(dimensions)], withInnermost(type, types.text)),
    type,
    "sql",
  );
}

function record(text: Expr, { fields }: DataType & { kind: "record" }): Expr {
  return letValue(
    routine("recordFromText", [text, textLiteral(String(fields.length))], arrayOf(types.text)),
    (texts) => {
      const field = (at: number): Expr =>
        lower(`field ${at}`, [texts], types.text, (list) => `${list}[${at + 1}]`, total);
      return unlessNull(
        texts,
        recordOf(fields.map(({ name, type }, at) => [name, relabel(convert(field(at), type, "sql"), type)])),
      );
    },
  );
}

/** The usual spellings, which the kernel reads without a routine. */
function quickly(text: string, type: DataType, zone: Zone): string {
  if (zone === 0) return parseText(text, type, "sql");
  const [day, clock] = [String.raw`\d{4}-\d\d-\d\d`, String.raw`[ T][\d:.]+`];
  return `CASE WHEN ${matches(text, new RegExp(`${day}(?:${clock})?`))} THEN ${instantSql(parseText(text, types.timestamp, "sql"), zone)}
    WHEN ${matches(text, new RegExp(String.raw`${day}${clock}(?:Z|[+-]\d\d(?::\d\d)?)`))} THEN ${parseText(text, type, "sql")} END`;
}

function withClock(text: string): string {
  const days = ["yesterday", "today", "tomorrow"];
  return text.replace(/\b(?:now|yesterday|today|tomorrow)\b/i, (word) => {
    const at = days.indexOf(word.toLowerCase());
    return at < 0 ? localNow() : localNow(at - 1).slice(0, 10);
  });
}

function moment(text: Expr, type: DataType): Expr {
  const zone = type.kind === "timestamptz" ? currentZone() : 0;
  if (type.kind === "timestamptz") readAsInstant(text);
  const slowly = (sql: string): string =>
    castTo(routineSql("parseMoment", sql, quoteText(type.kind), quoteText(String(zone))), type);
  if (text.kind === "literal")
    return lower(inZone("parse", zone), [textLiteral(withClock(text.value ?? ""))], type, slowly);
  return lower(inZone("parse", zone), [text], type, (sql) => `COALESCE(${quickly(sql, type, zone)}, ${slowly(sql)})`);
}

/** Undefined for a type that is read just as from a file. */
export function sqlInput(text: Expr, type: DataType): Expr | undefined {
  if (isRange(type)) return rangeFromText(type.kind, text);
  switch (type.kind) {
    case "json":
      return lower(
        "json",
        [text],
        type,
        (sql) => `CASE WHEN ${isSurelyJson(sql)} THEN ${sql} ELSE ${routineSql("json", sql)} END`,
      );
    case "jsonb":
      return routine(type.kind, [text], type);
    case "date":
    case "time":
    case "timestamp":
    case "timestamptz":
      return moment(text, types[type.kind]);
    case "timetz": {
      const options = [type.kind, String(offsetNow())].map(textLiteral);
      return routine("parseMoment", [text, ...options], types.timetz);
    }
    case "interval":
      return routine("parseInterval", [text, textLiteral(type.qualifier ?? "")], types.interval);
    case "array":
      return array(text, type);
    case "record":
      return record(text, type);
    default:
      return undefined;
  }
}
