// Literals that plainly have a value of another type become literals of it, so that filters reach the kernel's scans.
// All that is in doubt is left to the kernel.

import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { digitCount, readExact, writeExact } from "#lib/routines/numeric/exact.ts";
import { numericText } from "#lib/routines/numeric/routines.ts";
import {
  type DataType,
  isBits,
  isFloat,
  isInteger,
  isNumeric,
  maxDecimalPrecision,
  types,
} from "#lib/types/data-type.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { type Expr, type Literal, literal } from "../../plan/expr.ts";
import { decimalOf, isExact, rangeOf } from "./numbers.ts";
import { currentZone } from "./session.ts";

/** The number as a literal of an exact type, if it is a value of that type. */
export function exactLiteral(text: string, type: DataType): Literal | undefined {
  const exact = readExact(text);
  if (!exact) return undefined;
  const scale = type.kind === "decimal" ? type.scale : 0;
  const [scaled, divisor] = [exact.units * 10n ** BigInt(scale), 10n ** BigInt(exact.scale)];
  const units = scaled / divisor;
  const fits =
    type.kind === "decimal"
      ? digitCount(units) <= type.precision
      : units >= rangeOf(type)[0] && units <= rangeOf(type)[1];
  return fits && scaled % divisor === 0n ? literal(writeExact({ units, scale }), type) : undefined;
}

/** The number as a decimal of just the digits it is written with, if there are at most 38. */
export function decimalLiteral(text: string, trimmed = false): Literal | undefined {
  const exact = readExact(trimmed ? text.replace(/(\.\d*?)0+$/, "$1") : text);
  if (!exact) return undefined;
  const precision = Math.max(digitCount(exact.units), exact.scale);
  if (precision > maxDecimalPrecision) return undefined;
  return literal(writeExact(exact), decimalOf(precision - exact.scale, exact.scale, trimmed));
}

/** Any number that PostgreSQL's numeric holds: a decimal where it can be one. */
export function numericLiteral(written: string, trimmed = false): Literal | undefined {
  const text = numericText(written);
  return text === undefined ? undefined : (decimalLiteral(text, trimmed) ?? literal(text, types.bignumeric));
}

export function floatLiteral(text: string, type: DataType): Literal | undefined {
  if (!/^-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) return undefined;
  const value = type.kind === "float32" ? Math.fround(Number(text)) : Number(text);
  const vanishes = value === 0 && /^[^e]*[1-9]/i.test(text);
  return Number.isFinite(value) && !vanishes ? literal(text, type) : undefined;
}

function isMoment(type: DataType): boolean {
  return type.kind === "date" || type.kind === "timestamp" || type.kind === "timestamptz";
}

function momentLiteral(text: string, type: DataType): Literal | undefined {
  const pattern = /^([1-9]\d{3}-\d\d-\d\d)(?:[ T]((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)(?:\+00)?)?$/;
  const [, day, clock = "00:00:00"] = pattern.exec(text) ?? [];
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day) return undefined;
  if (type.kind === "date") return /[1-9]/.test(clock) ? undefined : literal(day, type);
  return literal(`${day} ${clock}${type.kind === "timestamptz" ? "+00" : ""}`, type);
}

function parsedLiteral(text: string, type: DataType, dialect: Dialect): Literal | undefined {
  const when = (pattern: RegExp): Literal | undefined => (pattern.test(text) ? literal(text, type) : undefined);
  if (isInteger(type)) return /^-?\d+$/.test(text) ? exactLiteral(text, type) : undefined;
  if (type.kind === "decimal") return /^-?[\d.]+$/.test(text) ? exactLiteral(text, type) : undefined;
  if (isFloat(type)) {
    const named = dialect === "sql" && /^[+-]?[a-z]+$/i.test(text) && numericText(text);
    return named ? literal(named, type) : floatLiteral(text, type);
  }
  if (isBits(type)) return type.length ? undefined : when(/^[01]*$/);
  if (isMoment(type))
    return type.kind === "timestamptz" && !text.endsWith("+00") && currentZone() !== 0
      ? undefined
      : momentLiteral(text, type);
  if (type.kind === "boolean") return when(/^(?:true|false)$/);
  if (type.kind === "uuid") return when(/^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  if (type.kind !== "interval" || dialect !== "sql") return undefined;
  return when(/^-?\d{1,7} (?:year|month|week|day|hour|minute|second)s?$/);
}

/** The literal of another type that has plainly the same value, or that text plainly spells. */
export function convertLiteral(expr: Expr, type: DataType, dialect: Dialect): Literal | undefined {
  if (expr.kind !== "literal") return undefined;
  const { value, type: from } = expr;
  if (value === null) return literal(null, type);
  if (from.kind === "text") return parsedLiteral(value, type, dialect);
  const crossesZone = (from.kind === "timestamptz") !== (type.kind === "timestamptz") && currentZone() !== 0;
  if (isMoment(from) && isMoment(type)) return crossesZone ? undefined : momentLiteral(value, type);
  if (isExact(from) && isExact(type)) return exactLiteral(value, type);
  if (!isNumeric(from) || !isFloat(type)) return undefined;
  if (from.kind === type.kind) return literal(value, type);
  const number = from.kind === "float32" ? Math.fround(Number(value)) : Number(value);
  if (type.kind === "float32" && Math.fround(number) !== number) return undefined;
  return floatLiteral(from.kind === "float32" && number !== 0 ? String(number) : value, type);
}

export function textLiteral(text: string): Literal {
  return literal(text, types.text);
}

const watchers = new WeakMap<Expr, (type: DataType) => void>();

/** `onUse` learns each type that the literal is converted to. */
export function watchUses(expr: Literal, onUse: (type: DataType) => void): Literal {
  watchers.set(expr, onUse);
  return expr;
}

export function noteUse(expr: Expr, type: DataType): void {
  if (type.kind !== "null") watchers.get(expr)?.(type);
}

export function isUntyped(expr: Expr): expr is Literal & { readonly untyped: true } {
  return expr.kind === "literal" && expr.untyped === true;
}

/** The text of an argument that decides what code is generated. */
export function constant(expr: Expr, what: string): string {
  const joins = expr.kind === "call" && expr.operation.name === "concat";
  if (joins) return expr.args.map((part) => constant(part, what)).join("");
  if (expr.kind !== "literal" || expr.value === null) throw invalidQuery(`${what} must be a constant other than null`);
  return expr.value;
}
