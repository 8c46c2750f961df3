// Numbers that no decimal holds. The kernel keeps their text, and lib/routines/numeric computes with it.
import { OrreryError } from "#lib/errors/error.ts";
import { type NumericOperation, numeric, toNumeric } from "#lib/routines/numeric/routines.ts";
import { type DataType, isFloat, types } from "#lib/types/data-type.ts";
import { type Expr, type Literal, literal } from "../../plan/expr.ts";
import { convert, relabel, significantDigits, toText } from "./conversions.ts";
import { numericLiteral, textLiteral } from "./literals.ts";
import { lower, total } from "./lowering.ts";
import { isExact } from "./numbers.ts";
import { routine } from "./routine.ts";

export function isBig({ kind }: DataType): boolean {
  return kind === "bignumeric";
}

export function isConstant(expr: Expr): expr is Literal & { readonly value: string } {
  return expr.kind === "literal" && expr.value !== null;
}

/** A constant that fails is left to the kernel: it may lie in a branch that no row takes. */
function unlessFailing<T>(compute: () => T): T | undefined {
  try {
    return compute();
  } catch (error) {
    if (error instanceof OrreryError) return undefined;
    throw error;
  }
}

/** The digits that a cast to numeric takes from a constant. */
export function digitsOfConstant({ value, type }: Literal & { readonly value: string }): string {
  if (type.kind === "decimal" && type.trimmed) return value.replace(/(?:(\.\d*[1-9])|\.)0*$/, "$1");
  if (!isFloat(type) || !Number.isFinite(Number(value))) return value;
  const digits = type.kind === "float32" ? Math.fround(Number(value)).toPrecision(6) : Number(value).toPrecision(15);
  return String(Number(digits));
}

/** From any number, or from text. */
export function toBig(expr: Expr, type: DataType = types.bignumeric): Expr {
  const from = expr.type;
  const sizes = type.kind === "bignumeric" && type.precision ? [`${type.precision}`, `${type.scale}`] : ["", ""];
  if (expr.kind === "literal" && expr.value === null) return literal(null, type);
  const [precision = "", scale = ""] = sizes;
  const known = isConstant(expr) && unlessFailing(() => toNumeric(digitsOfConstant(expr), precision, scale));
  if (known) return literal(known, type);
  const text = isFloat(from)
    ? lower("digits", [expr], types.text, (x) => `replace(${significantDigits(x, from, "sql")}, '-nan', 'nan')`, total)
    : toText(expr, "sql");
  if (!precision && (isExact(from) || isBig(from))) return relabel(text, type);
  return routine("toNumeric", [text, ...sizes.map(textLiteral)], type);
}

/** To a type of number that the kernel has. */
export function fromBig(expr: Expr, type: DataType): Expr {
  const value = isExact(type) && type.kind !== "decimal" ? toBig(computeBig("round", [expr])) : expr;
  return convert(relabel(value, types.text), type, "sql");
}

/** Of exact numbers. The result for constants is a constant, and a decimal where it can be one. */
export function computeBig(name: NumericOperation, args: readonly Expr[], trimmed = false): Expr {
  const known = args.every(isConstant) && unlessFailing(() => numeric(name, ...args.map(digitsOfConstant)));
  return (
    (known && numericLiteral(known, trimmed)) ||
    routine("numeric", [textLiteral(name), ...args.map((arg) => toBig(arg))], types.bignumeric)
  );
}

/** Of a number, or of a range of them. */
export const trimmedSql = (text: string): string =>
  String.raw`regexp_replace(${text}, '(?:(\.\d*[1-9])|\.)0*($|[,)\]])', '\1\2', 'g')`;

/** A text that sorts as the number does: its class, the count of its whole digits, and its digits. */
export function orderSql(text: string): string {
  const count = `strlen(split_part(${text}, '.', 1))`;
  const digits = `rtrim(translate(${text}, '-.', ''), '0')`;
  return `CASE ${text} WHEN '-Infinity' THEN '0' WHEN 'Infinity' THEN '3' WHEN 'NaN' THEN '4'
    ELSE CASE WHEN prefix(${text}, '-') THEN (1999999 - ${count}) || translate(${digits}, '0123456789', '9876543210') || '~'
    ELSE (2000000 + ${count}) || ${digits} END END`;
}
