// SQL's type names, literals and conversions.

import { limitExceeded, notSupported, syntaxError, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import {
  arrayOf,
  type DataType,
  type DecimalType,
  decimal,
  firstSubscript,
  innermost,
  isBits,
  isBpchar,
  isInteger,
  isJson,
  isNumeric,
  isPadded,
  maxDecimalPrecision,
  rangeKinds,
  types,
  withInnermost,
} from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { isBig } from "../core/big-numeric.ts";
import { castToBits } from "../core/bits.ts";
import type { Rules } from "../core/coercion.ts";
import { convert, isTextual, mapElements, relabel, toBareDecimal, toText } from "../core/conversions.ts";
import { exactLiteral, isUntyped, numericLiteral } from "../core/literals.ts";
import { kernel, lower, type Template, total } from "../core/lowering.ts";
import { bitsOf, commonNumber, digitsOf, holds, isExact, standardDecimal, standardScale } from "../core/numbers.ts";
import { likeLiteral } from "../core/sql-input.ts";
import { bpchar, bpcharAsText, oneByte } from "../core/text-types.ts";
import { isTimeType, withinLimits } from "../core/time-limits.ts";
import { mayVanish, toStandardDecimal } from "../core/vanishing.ts";

const spellings: readonly (readonly [DataType, string])[] = [
  [types.boolean, "boolean,bool"],
  [types.int8, "tinyint,int1"],
  [types.int16, "smallint,int2"],
  [types.int32, "integer,int,int4"],
  [types.int64, "bigint,int8"],
  [types.uint8, "utinyint"],
  [types.uint16, "usmallint"],
  [types.uint32, "uinteger"],
  [{ kind: "uint32", alias: "oid" }, "oid"],
  [types.uint64, "ubigint"],
  [types.float32, "real,float4"],
  [types.float64, "double precision,double,float8,float"],
  [standardDecimal, "numeric,decimal,dec"],
  [types.text, "text,string,jsonpath,unknown"],
  [bpchar, "bpchar"],
  [{ kind: "text", alias: "varchar" }, "varchar,character varying,char varying,nchar varying"],
  [{ kind: "text", alias: "name" }, "name"],
  [{ kind: "text", maxLength: 1, padded: true }, "char,character,nchar"],
  [oneByte, '"char"'],
  [types.char, "scope_char"],
  [{ kind: "array", element: types.int16, alias: "int2vector" }, "int2vector"],
  [types.bytes, "bytea,blob,binary"],
  [types.date, "date"],
  [types.time, "time,time without time zone"],
  [types.timetz, "timetz"],
  [types.timestamp, "timestamp,timestamp without time zone"],
  [types.timestamptz, "timestamptz,timestamp with time zone"],
  [types.interval, "interval"],
  [types.uuid, "uuid"],
  [types.json, "json"],
  [types.jsonb, "jsonb"],
  [types.bignumeric, "bignumeric"],
  [{ kind: "bit", length: 1 }, "bit"],
  [types.bit, '"bit"'],
  [types.varbit, "varbit,bit varying"],
  ...rangeKinds.map((kind) => [types[kind], kind] as const),
];

const named = new Map(spellings.flatMap(([type, names]) => names.split(",").map((name) => [name, type] as const)));

/** `int4(x)` and `text(x)` are casts. */
export function typeAsFunction(name: string): DataType | undefined {
  return /^(?:int[248]|float[48]|bool|text|name|numeric|timestamp(?:tz)?|time|interval|uuid|jsonb?|bytea)$/.test(name)
    ? named.get(name)
    : undefined;
}

const maxDeclaredDigits = 1000;
const maxCharacters = 10_485_760;
const maxBits = 83_886_080;

export function sqlType(name: string, modifiers: readonly number[]): DataType {
  if (name.startsWith("_") && named.has(name.slice(1))) return arrayOf(sqlType(name.slice(1), modifiers));
  if (name === "trimmed_numeric") return { ...(sqlType("numeric", modifiers) as DecimalType), trimmed: true };
  const qualifier = /^interval (.+)/.exec(name)?.[1];
  const type = qualifier ? ({ kind: "interval", qualifier } as const) : named.get(name.toLowerCase());
  if (/^(?:money|inet|cidr|xml|point|tsvector|\w+multirange)$/.test(name)) throw notSupported(`the type ${name}`);
  if (!type) throw unknownName("type", name).hinting(didYouMean(name, named.keys()));
  const [size, scale] = modifiers;
  if (size === undefined) return type;
  const written = `${name}(${modifiers.join(",")})`;
  if (type.kind === "decimal" && modifiers.length <= 2) {
    const places = scale ?? 0;
    if (size > maxDeclaredDigits) throw limitExceeded(`the precision of ${written}`, maxDeclaredDigits);
    if (size >= 1 && size <= maxDecimalPrecision && places >= 0 && places <= size) return decimal(size, places);
    if (size >= 1 && Math.abs(places) <= maxDeclaredDigits)
      return { kind: "bignumeric", precision: size, scale: places };
  } else if (scale === undefined) {
    if (isBits(type) && size >= 1 && size <= maxBits) return { ...type, length: size };
    if (type.kind === "text" && size >= 1 && size <= maxCharacters)
      return { kind: "text", maxLength: size, ...(type.padded && { padded: true }) };
    if (name === "float" && size >= 1 && size <= 53) return size <= 24 ? types.float32 : type;
    if (isTimeType(type) && size >= 0) return size >= 6 ? type : { ...type, places: size };
  }
  throw typeMismatch(`${written} is not a valid type`);
}

export function sqlNumber(text: string): Expr {
  const integer = /^[+-]?\d+$/.test(text) && (exactLiteral(text, types.int32) ?? exactLiteral(text, types.int64));
  const number = integer || numericLiteral(text);
  if (number) return number;
  throw syntaxError(`${text} is not a valid number`);
}

/** As in PostgreSQL, an integer would rather be a double than a decimal, and a date a timestamp with a zone. */
function implicitCost({ type: from }: Expr, to: DataType): number | undefined {
  if (isInteger(from) && isInteger(to)) return holds(to, from) ? Math.log2(bitsOf(to) / bitsOf(from)) : undefined;
  if ((isNumeric(from) || isBig(from)) && to.kind === "float64") return 4;
  if (isExact(from) && isBig(to)) return isInteger(from) ? 5.5 : 2;
  if (isInteger(from) && to.kind === "decimal") return 5;
  const others: Readonly<Record<string, number>> = {
    "char text": 1,
    "bit varbit": 1,
    "varbit bit": 1,
    "date timestamp": 1,
    "date timestamptz": 2,
    "timestamp timestamptz": 1,
    "timestamptz timestamp": 3,
    "time interval": 3,
  };
  return others[`${from.kind} ${to.kind}`];
}

export const sqlRules: Rules = { dialect: "sql", implicitCost, commonNumber };

function converted(expr: Expr, type: DataType): Expr {
  if (type.kind === "decimal" && type.trimmed && type.scale === standardScale)
    return relabel(convert(toStandardDecimal(expr), type, "sql"), type);
  if (isExact(type) && digitsOf(type).scale <= standardScale && expr !== mayVanish(expr))
    return converted(mayVanish(expr), type);
  if (isBpchar(expr.type) && !isPadded(type)) return converted(bpcharAsText(expr), type);
  if (!isTimeType(type)) return relabel(convert(expr, type, "sql"), type);
  // A qualifier also says what unit a bare number has.
  const value = convert(expr, type, "sql");
  return withinLimits(value.kind === "literal" ? literal(value.value, types[type.kind]) : value, type);
}

export function sqlCast(expr: Expr, type: DataType): Expr {
  const from = expr.type;
  if (type.kind === "decimal" && type.trimmed) return toBareDecimal(expr, "sql");
  if (typeName(from) === typeName(oneByte) && type.kind === "int32")
    return lower("ascii", [expr], type, kernel("ascii"), total);
  if (isBits(type)) return castToBits(expr, type);
  const alias = "alias" in type && type.alias;
  if (alias === "oid" && /^int(?:16|32)$/.test(from.kind))
    return lower("oid", [expr], type, (number) => `CAST(${number} AS BIGINT) & ${2 ** 32 - 1}`, total);
  if (alias === "int2vector" && from.kind === "text") {
    const words: Template = (text) => `regexp_extract_all(${text}, '\\S+')`;
    const numbers = convert(lower("words", [expr], arrayOf(types.text), words, total), arrayOf(types.int16), "sql");
    return lower("vector", [numbers], type, (list) => list, total);
  }
  if (type.kind === "array" && firstSubscript(type.element) === 0) throw notSupported("an array of int2vector");
  // PostgreSQL's array types do not count dimensions, so the value decides.
  if (type.kind === "array" && from.kind === "array") {
    const element =
      from.element.kind === "array" ? type : from.element.kind === "null" ? type.element : innermost(type);
    return mapElements(expr, from.element, (item) => sqlCast(item, element));
  }
  if (type.kind === "array" && from.kind === "text" && expr.kind === "literal" && expr.value !== null) {
    return sqlCast(convert(expr, withInnermost(likeLiteral(expr, type), types.text), "sql"), type);
  }
  if (type.kind !== "text" || !type.maxLength || type.alias) return converted(expr, type);
  const text = toText(expr, "sql");
  if (type.padded) {
    if (text.kind === "literal")
      return literal(text.value && [...text.value].slice(0, type.maxLength).join("").replace(/ +$/, ""), type);
    return lower(typeName(type), [text], type, (value) => `rtrim(left(${value}, ${type.maxLength}), ' ')`, total);
  }
  if (text.kind === "literal" && (text.value?.length ?? 0) <= type.maxLength) return relabel(text, type);
  return lower(`first ${type.maxLength}`, [text], type, (value) => `left(${value}, ${type.maxLength})`, total);
}

function isAssignable(from: DataType, to: DataType): boolean {
  if (from.kind === "array" && to.kind === "array") return isAssignable(from.element, to.element);
  if (from.kind === "null" || isTextual(to) || from.kind === to.kind) return true;
  if (isJson(from) && isJson(to)) return true;
  if ([from, to].every(isBits) || [from, to].every((type) => isNumeric(type) || isBig(type))) return true;
  return [from, to].every(({ kind }) => /^(?:date$|time|interval)/.test(kind));
}

export function sqlAssign(expr: Expr, type: DataType): Expr {
  if (isUntyped(expr) || isAssignable(expr.type, type)) return converted(expr, type);
  const hint = type.kind === "boolean" ? undefined : `cast it: CAST(... AS ${typeName(type)})`;
  throw typeMismatch(`expected ${typeName(type)}, but the value is ${typeName(expr.type)}`).hinting(hint);
}
