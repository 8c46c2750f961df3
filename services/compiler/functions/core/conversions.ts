// How a value becomes another type. Which conversions a script may ask for is each dialect's business.

import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { invalidValue, outOfRange } from "#lib/errors/codes/evaluation.ts";
import { lambdaName, once, quoteText, raise } from "#lib/kernel/sql.ts";
import {
  type DataType,
  hasPart,
  hasTimeLimits,
  isBits,
  isBpchar,
  isFloat,
  isInteger,
  isJson,
  isNumeric,
  isRange,
  types,
} from "#lib/types/data-type.ts";
import { type Dialect, kernelType, sameKernelType, typeName } from "#lib/types/forms.ts";
import { parseText } from "#lib/types/parse-text.ts";
import { printText } from "#lib/types/print-text.ts";
import { asText, clockMicros, matches, microsPer, timeOfMicros, tryCast, tryDecimal } from "#lib/types/text-sql.ts";
import { instantSql, localSql, offsetSql, ownClockSql, zonedTimeSql } from "#lib/types/zones.ts";
import { exprSql } from "../../emit/expr-sql.ts";
import { call, canFail, type Expr, exprKey, literal } from "../../plan/expr.ts";
import { caseWhen, isNull, widen, widenOperation } from "../../plan/operations.ts";
import { digitsOfConstant, fromBig, isBig, isConstant, toBig } from "./big-numeric.ts";
import { convertBits } from "./bits.ts";
import { asLabel, enumerationOf, mapLabels } from "./enumerations.ts";
import { elementOf, letValue } from "./lambda.ts";
import { convertLiteral, decimalLiteral, noteUse, numericLiteral } from "./literals.ts";
import { castTo, lower, lowerPlain, message, type Template, total } from "./lowering.ts";
import { recordField, recordOf } from "./nested.ts";
import { bitsOf, decimalOf, digitsOf, holds, isExact, standardDecimal, tenTo, wholeDigits } from "./numbers.ts";
import { routine } from "./routine.ts";
import { currentPrinting, currentZone, inZone, offsetNow } from "./session.ts";
import { sqlInput } from "./sql-input.ts";
import { toSpecialText, withoutPadding } from "./text-types.ts";
import { isTimeType, withinLimits } from "./time-limits.ts";
import { toStandardDecimal } from "./vanishing.ts";

/** The same value under exactly this type, which the kernel holds like its present one. */
export function relabel(expr: Expr, type: DataType): Expr {
  if (expr.kind === "literal") return literal(expr.value, type);
  const alike = (dialect: Dialect): boolean => typeName(expr.type, dialect) === typeName(type, dialect);
  return alike("sql") && alike("scope") && !hasTimeLimits(expr.type) ? expr : call(widenOperation, [expr], type);
}

export function isTextual(type: DataType): boolean {
  return type.kind === "text" || type.kind === "char";
}

/** Converts to the type's kernel form; `relabel` adds what only we see, such as a length limit. */
export function convert(expr: Expr, type: DataType, dialect: Dialect): Expr {
  noteUse(expr, type);
  const from = expr.type;
  const known = convertLiteral(expr, type, dialect);
  if (known) return known;
  if (from.kind === "null") return call(widenOperation, [expr], type);
  if (type.kind === "text" && type.enumeration && from.kind === "text")
    return enumerationOf(from)?.labels === type.enumeration.labels ? expr : asLabel(expr, type.enumeration);
  if (type.kind === "text" && !type.enumeration)
    return toSpecialText(expr, type) ?? limitLength(toText(expr, dialect), type);
  if (from.kind === "array" && type.kind === "array") {
    return mapElements(expr, from.element, (element) => convertPart(element, type.element, dialect));
  }
  if (isBig(type) && (isNumeric(from) || isBig(from) || from.kind === "text")) return toBig(expr, type);
  if (isBig(from) && isNumeric(type)) return fromBig(expr, type);
  if (isBits(from) || isBits(type)) return convertBits(expr, type);
  if (from.kind === "text")
    return mapLabels((dialect === "sql" && sqlInput(expr, type)) || fromText(expr, type, dialect), asLabel);
  if (isJson(from) || isJson(type)) return convertJson(expr, type);
  if (dialect === "sql" && from.kind === "record" && type.kind === "record")
    return convertRecord(expr, from.fields, type);
  if (from.kind !== type.kind && (isRange(from) || isRange(type)))
    throw typeMismatch(`cannot convert ${typeName(from)} to ${typeName(type)}`);
  if (sameKernelType(from, type)) return expr;
  if (isNumeric(from) && isNumeric(type)) return convertNumber(expr, type, dialect);
  if (from.kind === "char" && isNumeric(type)) {
    return convert(
      lower("code", [expr], types.uint16, (char) => `unicode(${char})`, total),
      type,
      dialect,
    );
  }
  if (isNumeric(from) && type.kind === "char") {
    const character: Template = (code) => `chr(CASE WHEN ${code} BETWEEN 55296 AND 57343 THEN 65533 ELSE ${code} END)`;
    return lower("character", [convert(expr, types.uint16, dialect)], type, character, total);
  }
  if (from.kind === "date" && type.kind === "timestamp") return widen(expr, type);
  if (type.kind === "timetz" && /^time(?:stamptz)?$/.test(from.kind)) return toZonedTime(expr);
  if (from.kind === "timestamp" && type.kind === "timestamptz") return toInstant(expr);
  if (from.kind === "timestamptz" && type.kind === "timestamp") return toLocal(expr);
  const template =
    otherConversions[`${isInteger(from) ? "integer" : from.kind} ${isInteger(type) ? "integer" : type.kind}`];
  if (template) return lower("cast", [expr], type, template, total);
  if (from.kind === "timestamptz" || type.kind === "timestamptz") {
    const bridged = /^(?:date|time|timestamptz)$/.test(type.kind) && /^(?:date|timestamptz)$/.test(from.kind);
    if (bridged) return convert(convert(expr, types.timestamp, dialect), type, dialect);
  }
  throw typeMismatch(`cannot convert ${typeName(from, dialect)} to ${typeName(type, dialect)}`);
}

const asItIs: Template = (value) => value;

export function toLocal(instant: Expr, zone = currentZone()): Expr {
  return lower(inZone("cast", zone), [instant], types.timestamp, (sql) => localSql(sql, zone), total);
}

export function toInstant(local: Expr, zone = currentZone()): Expr {
  return lower(inZone("cast", zone), [local], types.timestamptz, (sql) => instantSql(sql, zone), total);
}

function toZonedTime(expr: Expr): Expr {
  const zone = expr.type.kind === "time" ? offsetNow() : currentZone();
  const template: Template = (sql) =>
    expr.type.kind === "time"
      ? zonedTimeSql(`epoch_us(${sql})`, `(${zone})`)
      : zonedTimeSql(`epoch_us(${tryCast(localSql(sql, zone), "TIME")})`, offsetSql(sql, zone));
  return lower(inZone("cast", zone), [expr], types.timetz, template, total);
}

function convertJson(expr: Expr, type: DataType): Expr {
  const from = expr.type;
  if (from.kind === "json" && type.kind === "jsonb") return routine("jsonb", [expr], type);
  if (isJson(from) && isJson(type)) return relabel(expr, type);
  if (from.kind !== "jsonb" || !(isNumeric(type) || isBig(type) || type.kind === "boolean"))
    throw typeMismatch(`cannot convert ${typeName(from)} to ${typeName(type)}`);
  const fits = type.kind === "boolean" ? /true|false/ : /[-\d.]+/;
  const text = lower(`jsonb as ${type.kind}`, [expr], types.text, asItIs, {
    checks: (json) => [
      [
        `NOT ${matches(json, fits)}`,
        invalidValue,
        message`the jsonb ${excerpt(json)} is no ${quoteText(typeName(type))}`,
      ],
    ],
  });
  return convert(isInteger(type) ? convert(text, standardDecimal, "sql") : text, type, "sql");
}

/** An element or a field keeps no more of a time than its type declares. */
function convertPart(part: Expr, type: DataType, dialect: Dialect): Expr {
  const value = convert(part, type, dialect);
  return isTimeType(type) ? withinLimits(value, type) : value;
}

/** By position, whatever the fields are called. */
function convertRecord(expr: Expr, from: readonly { name: string }[], type: DataType & { kind: "record" }): Expr {
  if (typeName(expr.type) === typeName(type)) return expr;
  if (from.length !== type.fields.length)
    throw typeMismatch(`cannot convert ${typeName(expr.type)} to ${typeName(type)}`);
  return letValue(expr, (record) => {
    const fields = type.fields.map(({ name, type }, at) => {
      const value = convertPart(recordField(record, from[at]?.name ?? name), type, "sql");
      return [name, relabel(value, type)] as const;
    });
    return unlessNull(record, recordOf(fields));
  });
}

export function unlessNull(value: Expr, result: Expr): Expr {
  return caseWhen([[isNull(value), literal(null, result.type)]], result);
}

const otherConversions: Readonly<Record<string, Template>> = {
  "boolean integer": asItIs,
  "integer boolean": (number) => `${number} <> 0`,
  "timestamp date": asItIs,
  "timestamp time": (moment) => tryCast(moment, "TIME"),
  "timetz time": (time) => timeOfMicros(ownClockSql(time)),
  "time interval": (time) => `to_microseconds(epoch_us(${time}))`,
  "interval time": (interval) => `TIME '00:00' + to_microseconds(${clockMicros(interval)} % ${microsPer.day})`,
};

export function toText(expr: Expr, dialect: Dialect, printing = dialect === "sql" ? currentPrinting() : {}): Expr {
  const { type } = expr;
  if (isBpchar(type)) return withoutPadding(expr);
  if (isTextual(type)) return expr;
  if (isBig(type) || isBits(type)) return relabel(expr, types.text);
  if (expr.kind === "literal" && (expr.value === null || isInteger(type))) return literal(expr.value, types.text);
  const zone = /timestamptz|tstzrange/.test(typeName(type)) ? currentZone() : 0;
  const name = inZone(dialect === "sql" ? "text" : "Text", zone);
  const trimmed = type.kind === "decimal" && type.trimmed;
  return lower(
    trimmed ? `trimmed ${name}` : name,
    [expr],
    types.text,
    (value) => printText(value, type, dialect, printing),
    total,
  );
}

function limitLength(text: Expr, type: DataType & { kind: "text" }): Expr {
  const { maxLength } = type;
  const known = text.kind === "literal" ? text.value?.length : text.type.kind === "text" ? text.type.maxLength : 1;
  const trims = type.padded && !(text.type.kind === "text" && text.type.padded);
  if (!maxLength || (known !== undefined && known <= maxLength && !trims)) return text;
  const tooLong = (value: string): string =>
    raise(outOfRange, message`value "${excerpt(value)}" is too long for type ${quoteText(typeName(type))}`);
  return lower(
    typeName(type),
    [text],
    type,
    (value) => `COALESCE(${parseText(value, type, "sql")}, ${tooLong(value)})`,
  );
}

/** Enough of a text to find it by. */
export function excerpt(text: string): string {
  return `regexp_replace(${text}, '(?s)^(.{100}).+', '\\1...')`;
}

export function fromText(expr: Expr, type: DataType, dialect: Dialect): Expr {
  const invalid = (text: string): string =>
    raise(invalidValue, message`"${excerpt(text)}" is not a valid ${quoteText(typeName(type, dialect))}`);
  // Refuses now, rather than when code is generated, a type that has no text form.
  if (type.kind === "map" || type.kind === "record" || type.kind === "array") parseText("NULL", type, dialect);
  const name = dialect === "sql" ? "parse" : "Parse";
  return lower(name, [expr], type, (text) => `COALESCE(${parseText(text, type, dialect)}, ${invalid(text)})`);
}

/** A float's first 15 digits (6 or 7 of a single), which is all that both dialects carry into a decimal. */
export function significantDigits(sql: string, type: DataType, dialect: Dialect): string {
  return `printf('%.${type.kind === "float64" ? 15 : dialect === "sql" ? 6 : 7}g', ${sql})`;
}

function toFloat(expr: Expr, type: DataType): Expr {
  const from = expr.type;
  if (from.kind !== "decimal") {
    return bitsOf(from) < bitsOf(type) ? widen(expr, type) : lower("cast", [expr], type, asItIs, total);
  }
  // The kernel divides two floats, which rounds correctly only while it holds both exactly.
  const safeDigits = type.kind === "float64" ? 15 : 7;
  const template: Template = (value) => {
    const throughText = castTo(asText(value), type);
    if (from.precision <= safeDigits) return value;
    if (from.scale >= safeDigits) return throughText;
    return `CASE WHEN abs(${value}) < ${tenTo(safeDigits - from.scale)} THEN ${castTo(value, type)} ELSE ${throughText} END`;
  };
  return lower("cast", [expr], type, template, total);
}

/** Null for a float that is 0 though it came from something else. */
function unlessVanished(float: string, wasNonzero: string): string {
  return once(float, (value) => `CASE WHEN ${value} = 0 AND ${wasNonzero} THEN NULL ELSE ${value} END`);
}

/** To an integer, SQL rounds and C# truncates. */
function convertNumber(expr: Expr, type: DataType, dialect: Dialect): Expr {
  const from = expr.type;
  if (isFloat(type) && from.kind !== "float64") return toFloat(expr, type);
  if (isExact(from) && holds(type, from)) return widen(expr, type);
  if (from.kind === "decimal" && type.kind === "decimal" && wholeDigits(type) > wholeDigits(from)) {
    return lower("cast", [expr], type, asItIs, total);
  }
  const truncates = dialect === "scope" && isInteger(type) && !isInteger(from);
  const template: Template = (value) => {
    const [shown, name] = [printText(value, from, dialect), quoteText(typeName(type, dialect))];
    const overflow = raise(outOfRange, message`${shown} is out of range for type ${name}`);
    const result =
      isFloat(from) && type.kind === "decimal"
        ? tryDecimal(significantDigits(value, from, dialect), kernelType(type))
        : tryCast(truncates ? `trunc(${value})` : value, kernelType(type));
    return `COALESCE(${isFloat(type) && dialect === "sql" ? unlessVanished(result, `${value} <> 0`) : result}, ${overflow})`;
  };
  return lower(truncates ? "truncate" : "cast", [expr], type, template);
}

/** An exact number as a decimal of no more digits than it needs, so that arithmetic stays in 64 bits where it can. */
export function asDecimal(expr: Expr): Expr {
  const type = isExact(expr.type) ? digitsOf(expr.type) : decimalOf(1, 0);
  const own = expr.kind === "literal" && expr.value !== null && decimalLiteral(expr.value, type.trimmed);
  if (own && own.type.kind === "decimal" && (type.trimmed || own.type.scale === type.scale)) return own;
  return convert(expr, type, "sql");
}

/** A cast to a decimal of no stated scale, which keeps every digit of an exact value. */
export function toBareDecimal(expr: Expr, dialect: Dialect): Expr {
  if (isExact(expr.type)) {
    const exact = asDecimal(expr);
    return relabel(exact, { ...digitsOf(exact.type), trimmed: true });
  }
  if (dialect === "sql") {
    if (isBig(expr.type)) return toBig(expr);
    const isNumber = isConstant(expr) && (isFloat(expr.type) || expr.type.kind === "text");
    return (isNumber && numericLiteral(digitsOfConstant(expr), true)) || toStandardDecimal(expr);
  }
  const written = expr.kind === "literal" && expr.type.kind === "text" && /^-?[\d.]+$/.test(expr.value ?? "");
  return (written && decimalLiteral(expr.value ?? "", true)) || convert(expr, standardDecimal, dialect);
}

/** An array of `map` of each element. */
export function mapElements(array: Expr, elementType: DataType, map: (element: Expr) => Expr): Expr {
  const name = lambdaName();
  const element = lowerPlain("element", [], elementType, () => name, total);
  const mapped = map(element);
  if (mapped === element) return array;
  const emit = ([list]: readonly string[]): string => `list_transform(${list}, lambda ${name}: ${exprSql(mapped)})`;
  const type: DataType = { kind: "array", element: mapped.type };
  return lowerPlain(`each ${exprKey(mapped)}`, [array], type, emit, { total: !canFail(mapped) });
}

/** Maps the value if its type is wanted, and else its outermost elements and fields that are. */
export function mapParts(value: Expr, isWanted: (type: DataType) => boolean, map: (part: Expr) => Expr): Expr {
  const { type } = value;
  if (!hasPart(type, isWanted)) return value;
  if (isWanted(type)) return map(value);
  const inner = (part: Expr): Expr => mapParts(part, isWanted, map);
  if (type.kind !== "record") return mapElements(value, elementOf(value), inner);
  return letValue(value, (record) =>
    unlessNull(record, recordOf(type.fields.map(({ name }) => [name, inner(recordField(record, name))]))),
  );
}
