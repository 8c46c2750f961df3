// SQL's type names, literals and conversions.
import { limitExceeded, notSupported, syntaxError, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import {
  type DataType,
  decimal,
  isFloat,
  isInteger,
  isNumeric,
  maxDecimalPrecision,
  types,
} from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Rules } from "../core/coercion.ts";
import { convert, isTextual, mapElements, relabel, toBareDecimal, toText } from "../core/conversions.ts";
import { decimalLiteral, exactLiteral, floatLiteral, isUntyped } from "../core/literals.ts";
import { lower, total } from "../core/lowering.ts";
import { bitsOf, commonNumber, holds, standardDecimal } from "../core/numbers.ts";

const spellings: readonly (readonly [DataType, string])[] = [
  [types.boolean, "boolean,bool"],
  [types.int8, "tinyint,int1"],
  [types.int16, "smallint,int2"],
  [types.int32, "integer,int,int4"],
  [types.int64, "bigint,int8"],
  [types.uint8, "utinyint"],
  [types.uint16, "usmallint"],
  [types.uint32, "uinteger"],
  [types.uint64, "ubigint"],
  [types.float32, "real,float4"],
  [types.float64, "double precision,double,float8,float"],
  [standardDecimal, "numeric,decimal,dec"],
  [types.text, "text,string,varchar,character varying,char varying,bpchar"],
  [{ kind: "text", maxLength: 1 }, "char,character"],
  [types.bytes, "bytea,blob,binary"],
  [types.date, "date"],
  [types.time, "time,time without time zone"],
  [types.timestamp, "timestamp,timestamp without time zone"],
  [types.timestamptz, "timestamptz,timestamp with time zone"],
  [types.interval, "interval"],
  [types.uuid, "uuid"],
];

const named = new Map(spellings.flatMap(([type, names]) => names.split(",").map((name) => [name, type] as const)));

export function sqlType(name: string, modifiers: readonly number[]): DataType {
  const type = named.get(name.toLowerCase());
  if (!type) throw unknownName("type", name).hinting(didYouMean(name, named.keys()));
  const [size, scale] = modifiers;
  if (size === undefined) return type;
  const written = `${name}(${modifiers.join(",")})`;
  if (type.kind === "decimal" && modifiers.length <= 2) {
    if (size > maxDecimalPrecision) throw limitExceeded(`the precision of ${written}`, maxDecimalPrecision);
    if (size >= 1 && (scale ?? 0) >= 0 && (scale ?? 0) <= size) return decimal(size, scale ?? 0);
  } else if (scale === undefined) {
    if (type.kind === "text" && size >= 1) return { kind: "text", maxLength: size };
    if (name === "float" && size >= 1 && size <= 53) return size <= 24 ? types.float32 : type;
    if (/^(?:time|interval)/.test(type.kind)) {
      if (size >= 6) return type;
      throw notSupported(`the type ${written}`).hinting("times keep microseconds: leave out the precision");
    }
  }
  throw typeMismatch(`${written} is not a valid type`);
}

export function sqlNumber(text: string): Expr {
  const integer = /^[+-]?\d+$/.test(text) && (exactLiteral(text, types.int32) ?? exactLiteral(text, types.int64));
  const number = integer || decimalLiteral(text) || (/e/i.test(text) && floatLiteral(text, types.float64));
  if (number) return number;
  if (/^[+-]?\d*\.?\d*$/.test(text)) throw limitExceeded(`the number of digits in ${text}`, maxDecimalPrecision);
  throw syntaxError(`${text} is not a valid number`);
}

/** As in PostgreSQL, an integer would rather be a double than a decimal, and a date a timestamp with a zone. */
function implicitCost({ type: from }: Expr, to: DataType): number | undefined {
  if (isInteger(from) && isInteger(to)) return holds(to, from) ? Math.log2(bitsOf(to) / bitsOf(from)) : undefined;
  if (isNumeric(from) && to.kind === "float64") return 4;
  if (isInteger(from) && to.kind === "decimal") return 5;
  const others: Readonly<Record<string, number>> = {
    "char text": 1,
    "date timestamp": 1,
    "date timestamptz": 2,
    "timestamp timestamptz": 1,
    "timestamptz timestamp": 3,
    "time interval": 3,
  };
  return others[`${from.kind} ${to.kind}`];
}

export const sqlRules: Rules = { dialect: "sql", implicitCost, commonNumber };

export function sqlCast(expr: Expr, type: DataType): Expr {
  const from = expr.type;
  if (type.kind === "decimal" && type.trimmed) return toBareDecimal(expr, "sql");
  if (type.kind === "array" && from.kind === "array" && type.element.kind === "text") {
    return relabel(
      mapElements(expr, from.element, (element) => sqlCast(element, type.element)),
      type,
    );
  }
  if (type.kind !== "text" || !type.maxLength) return relabel(convert(expr, type, "sql"), type);
  const text = toText(expr, "sql");
  if (text.kind === "literal" && (text.value?.length ?? 0) <= type.maxLength) return relabel(text, type);
  return lower(`first ${type.maxLength}`, [text], type, (value) => `left(${value}, ${type.maxLength})`, total);
}

function isAssignable(from: DataType, to: DataType): boolean {
  if (from.kind === "array" && to.kind === "array") return isAssignable(from.element, to.element);
  if (from.kind === "null" || isTextual(to) || from.kind === to.kind) return true;
  if (isNumeric(from) || isFloat(to)) return isNumeric(from) && isNumeric(to);
  return [from, to].every(({ kind }) => /^(?:date|time|interval)/.test(kind));
}

export function sqlAssign(expr: Expr, type: DataType): Expr {
  if (isUntyped(expr) || isAssignable(expr.type, type)) return relabel(convert(expr, type, "sql"), type);
  const hint = type.kind === "boolean" ? undefined : `cast it: CAST(... AS ${typeName(type)})`;
  throw typeMismatch(`expected ${typeName(type)}, but the value is ${typeName(expr.type)}`).hinting(hint);
}
