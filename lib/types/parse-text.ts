// The kernel's own casts accept too much ('1.5' as an integer, '24-03-01' as a date), so each is guarded. Every cell of
// a text file comes through here: the first arm of each CASE is the cheapest test that passes the usual spelling.

import { notSupported } from "../errors/codes/compile.ts";
import { lambdaName, once, routineSql } from "../kernel/sql.ts";
import { type DataType, isNested, isRange, type RangeKind, rangeElements, types } from "./data-type.ts";
import { type Dialect, kernelType, typeName } from "./forms.ts";
import { parseDate, parseInterval, parseTime, parseTimeSpan, parseTimestamp } from "./parse-temporal.ts";
import { printText } from "./print-text.ts";
import { rangePartSql, rangeSql } from "./range-sql.ts";
import { hasDigit, isSurelyJson, matches, trimSpace, tryCast, tryDecimal } from "./text-sql.ts";

/** Kernel SQL from VARCHAR to the type, by the dialect's rules. Gives null for null or invalid text, and never fails. */
export function parseText(sql: string, type: DataType, dialect: Dialect): string {
  if (type.kind === "text" && type.alias === "name") return once(sql, cutName);
  if (type.kind === "text" && !type.maxLength) return sql;
  return once(sql, (text) => parse(text, type, dialect));
}

export const maxNameBytes = 63;

function cutName(text: string): string {
  return `CASE WHEN strlen(${text}) <= ${maxNameBytes} THEN ${text}
    ELSE left(${text}, len(list_filter(range(1, ${maxNameBytes + 1}), lambda kept: strlen(left(${text}, kept)) <= ${maxNameBytes}))) END`;
}

export function canParseText(type: DataType, dialect: Dialect): boolean {
  return !isNested(type) || (dialect === "sql" && type.kind === "array" && !isNested(type.element));
}

function parse(text: string, type: DataType, dialect: Dialect): string {
  if (!canParseText(type, dialect)) throw notSupported(`reading ${typeName(type, dialect)} from text`);
  if (isRange(type)) return parseRange(text, type.kind);
  const target = kernelType(type);
  switch (type.kind) {
    case "null":
      return `CAST(NULL AS ${target})`;
    case "json":
      return `CASE WHEN ${isSurelyJson(text)} THEN ${text} ELSE TRY(${routineSql(type.kind, text)}) END`;
    case "jsonb":
      return `TRY(${routineSql(type.kind, text)})`;
    case "bignumeric":
      return `TRY(${routineSql("toNumeric", text, `'${type.precision ?? ""}'`, `'${type.scale ?? ""}'`)})`;
    case "bit":
    case "varbit": {
      const fits = (bits: string): string =>
        `CASE WHEN strlen(${bits}) ${type.kind === "bit" ? "=" : "<="} ${type.length} THEN ${bits} END`;
      return type.length ? once(parseBits(text), fits) : parseBits(text);
    }
    case "text":
      if (type.padded) return parseText(`rtrim(${text}, ' ')`, { ...type, padded: false }, dialect);
      return `CASE WHEN strlen(${text}) <= ${type.maxLength} THEN ${text}
        WHEN length(rtrim(${text}, ' ')) <= ${type.maxLength} THEN left(${text}, ${type.maxLength}) END`;
    case "char":
      return `CASE WHEN length(${text}) = 1 AND strlen(${text}) < 4 THEN ${text} END`;
    case "boolean":
      return parseBoolean(text, dialect);
    case "float32":
    case "float64":
      return parseFloating(text, target, dialect);
    case "decimal": {
      if (dialect === "scope") return `CASE WHEN NOT (${text} GLOB '*[eE_]*') THEN ${tryCast(text, target)} END`;
      const number = `CASE WHEN NOT contains(${text}, '_') THEN ${tryDecimal(text, target)} END`;
      if (!type.trimmed) return number;
      // Nobody asked for the scale of a bare numeric, so it may not make zero of a number.
      return once(number, (x) => `CASE WHEN ${x} <> 0 THEN ${x} WHEN NOT ${hasDigit(text)} THEN ${x} END`);
    }
    case "bytes":
      return dialect === "sql" ? parseBytea(text) : parseHex(text);
    case "uuid":
      return parseUuid(text, dialect);
    case "date":
      return parseDate(text, dialect);
    case "timestamp":
    case "timestamptz":
      return parseTimestamp(text, type.kind, dialect);
    case "time":
      return parseTime(text);
    case "timetz":
      return `CAST(TRY(${routineSql("parseMoment", text, "'timetz'", "'0'")}) AS ${target})`;
    case "interval":
      return dialect === "sql" ? parseInterval(text) : parseTimeSpan(text);
    case "array":
      return parseArray(text, type.element);
    default:
      return once(
        tryCast(text, target),
        (value) =>
          `CASE WHEN CAST(${value} AS VARCHAR) = ${text} THEN ${value}
            WHEN ${matches(text, /\s*[+-]?\d+\s*/)} THEN ${value} END`,
      );
  }
}

function parseRange(text: string, kind: RangeKind): string {
  const element = types[rangeElements[kind]];
  const [lower, upper] = (["lower", "upper"] as const).map((side) => `TRY(${rangePartSql(text, side)})`) as [
    string,
    string,
  ];
  const printed = (bound: string): string => printText(parseText(bound, element, "sql"), element, "sql");
  return once(printed(lower), (from) =>
    once(
      printed(upper),
      (to) => `CASE WHEN (${from} IS NULL) = (${lower} IS NULL) AND (${to} IS NULL) = (${upper} IS NULL)
        THEN TRY(${rangeSql(kind, from, to, rangePartSql(text, "brackets"))}) END`,
    ),
  );
}

function parseBoolean(text: string, dialect: Dialect): string {
  const [yes, no] =
    dialect === "sql" ? [/t|tr|tru|true|y|ye|yes|on|1/i, /f|fa|fal|fals|false|n|no|of|off|0/i] : [/true/i, /false/i];
  const [usualYes, usualNo] = dialect === "sql" ? ["true", "false"] : ["True", "False"];
  const spelled = (word: RegExp): string => matches(text, new RegExp(`\\s*(?:${word.source})\\s*`, "i"));
  return `CASE WHEN ${text} = '${usualYes}' THEN true WHEN ${text} = '${usualNo}' THEN false
    WHEN ${spelled(yes)} THEN true WHEN ${spelled(no)} THEN false END`;
}

function parseFloating(text: string, target: string, dialect: Dialect): string {
  const named = dialect === "sql" ? /\s*[+-]?(?:nan|inf|infinity)\s*/i : /\s*(?:NaN|[+-]?Infinity)\s*/;
  // The kernel reads '1_0' and '+-1', and makes 1e400 infinite.
  const isClean = `NOT contains(${text}, '_') AND (${text} >= '-' OR NOT contains(${text}, '+-'))`;
  return once(tryCast(text, target), (value) => {
    const otherwise = `WHEN ${matches(text, named)} THEN ${value} END`;
    if (dialect === "scope") return `CASE WHEN isfinite(${value}) AND ${isClean} THEN ${value} ${otherwise}`;
    // Only .NET reads 1e-400 as 0. To be too small for a real takes a negative exponent or 45 zeros.
    return `CASE WHEN ${value} <> 0 AND isfinite(${value}) AND ${isClean} THEN ${value}
      WHEN ${value} = 0 AND strlen(${text}) < 45 AND NOT contains(${text}, '-') AND NOT contains(${text}, '_') THEN ${value}
      WHEN ${value} = 0 AND ${isClean} AND NOT ${hasDigit(text)} THEN ${value} ${otherwise}`;
  });
}

/** Spaces may stand between bytes, but not inside one. */
export function packedHex(text: string): string {
  const packed = (sql: string): string => String.raw`regexp_replace(${sql}, '(?s)\s*(\S.)?', '\1', 'g')`;
  return once(text, (sql) => `CASE WHEN regexp_matches(${sql}, '\\s') THEN ${packed(sql)} ELSE ${sql} END`);
}

function parseHex(text: string): string {
  return `CASE WHEN ${matches(text, /(?:[0-9a-f]{2})*/i)} THEN TRY(unhex(${text})) END`;
}

/** Binary digits, or hexadecimal ones after an x. */
function parseBits(text: string): string {
  const bytes = `unhex(substr(${text}, 2) || repeat('0', 1 + strlen(${text}) % 2))`;
  return `CASE WHEN ${matches(text, /b?[01]*/i)} THEN ltrim(${text}, 'bB')
    WHEN ${matches(text, /x[\da-f]*/i)} THEN left(CAST(CAST(${bytes} AS BIT) AS VARCHAR), 4 * strlen(${text}) - 4) END`;
}

function parseBytea(text: string): string {
  const piece = lambdaName();
  const digit = (position: number): string => `(ascii(${piece}[${position}]) - 48)`;
  const pieces = String.raw`regexp_extract_all(${text}, '\\\\|\\\d{3}|[^\\]+')`;
  const hex = String.raw`CASE WHEN ${piece} = '\\' THEN '5C'
    WHEN starts_with(${piece}, '\') THEN printf('%02X', ${digit(2)} * 64 + ${digit(3)} * 8 + ${digit(4)})
    ELSE hex(${piece}) END`;
  return String.raw`CASE WHEN starts_with(${text}, '\x') THEN ${once(packedHex(`substr(${text}, 3)`), parseHex)}
    WHEN NOT contains(${text}, '\') THEN encode(${text})
    WHEN ${matches(text, /(?:[^\\]|\\\\|\\[0-3][0-7]{2})*/)}
    THEN unhex(array_to_string(list_transform(${pieces}, lambda ${piece}: ${hex}), '')) END`;
}

function parseUuid(text: string, dialect: Dialect): string {
  const digits =
    dialect === "sql" ? "(?:[0-9a-f]{4}-?){7}[0-9a-f]{4}" : "[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
  const spellings = new RegExp(`\\s*(?:${digits}|\\{(?:${digits})\\})\\s*`, "i");
  return `CASE WHEN ${text} LIKE '________-____-____-____-____________' THEN ${tryCast(text, "UUID")}
    WHEN ${matches(text, spellings)} THEN ${tryCast(trimSpace(text), "UUID")} END`;
}

/** PostgreSQL's `{1,"a b",NULL}`, of one dimension. */
function parseArray(text: string, element: DataType): string {
  const item = String.raw`"(?:[^"\\]|\\.)*"|[^\s,{}"\\](?:[^,{}"\\]*[^\s,{}"\\])?`;
  const whole = new RegExp(String.raw`\s*\{\s*(?:(?:${item})\s*(?:,\s*(?:${item})\s*)*)?\}\s*`, "s");
  const [written, unquoted] = [lambdaName(), lambdaName()];
  const texts = String.raw`list_transform(regexp_extract_all(${text}, '(?s)${item}'), lambda ${written}:
    CASE WHEN starts_with(${written}, '"') THEN regexp_replace(${written}[2:-2], '(?s)\\(.)', '\1', 'g')
    WHEN upper(${written}) <> 'NULL' THEN ${written} END)`;
  const parsed = once(texts, (items) =>
    once(
      `list_transform(${items}, lambda ${unquoted}: ${parseText(unquoted, element, "sql")})`,
      (values) => `CASE WHEN list_count(${values}) = list_count(${items}) THEN ${values} END`,
    ),
  );
  return `CASE WHEN ${matches(text, whole)} THEN ${parsed} END`;
}
