// Brings several values to one type, by a dialect's rules.

import { typeMismatch } from "#lib/errors/codes/compile.ts";
import {
  arrayOf,
  type DataType,
  hasTimeLimits,
  innermost,
  isBits,
  isBpchar,
  isHeldAsText,
  isInteger,
  isJson,
  isNested,
  isNumeric,
  isPadded,
  maxDecimalPrecision,
  type SimpleKind,
  types,
  withInnermost,
} from "#lib/types/data-type.ts";
import { type Dialect, kernelType, sameKernelType, typeName } from "#lib/types/forms.ts";
import { tryCast } from "#lib/types/text-sql.ts";
import { type Expr, literal, someExpr } from "../../plan/expr.ts";
import { type Comparison, compare } from "../../plan/operations.ts";
import { isBig, isConstant } from "./big-numeric.ts";
import { asDecimal, convert, isTextual, relabel } from "./conversions.ts";
import { enumerationOf } from "./enumerations.ts";
import { comparesByKey, equatable, sortable } from "./keys.ts";
import { convertLiteral, decimalLiteral, isUntyped, noteUse, numericLiteral } from "./literals.ts";
import { castTo, lower, total } from "./lowering.ts";
import { decimalOf, digitsOf, holds, isExact, standardDecimal } from "./numbers.ts";
import { likeLiteral } from "./sql-input.ts";
import { bpchar, commonText, toSpecialText, withoutPadding } from "./text-types.ts";

export interface Rules {
  readonly dialect: Dialect;
  /** How far the dialect goes to convert a value unasked; undefined if it will not. The types differ in kind. */
  implicitCost(expr: Expr, type: DataType): number | undefined;
  /** The type in which two numbers meet, if any. */
  commonNumber(a: DataType, b: DataType): DataType | undefined;
}

const moments = ["date", "timestamp", "timestamptz"];

function commonType(a: DataType, b: DataType, rules: Rules): DataType | undefined {
  if (a === b || b.kind === "null") return a;
  if (a.kind === "null") return b;
  const [one, two] = [enumerationOf(a), enumerationOf(b)];
  // A table from the trash may lack the latest labels.
  if (one && one.name === two?.name) return one.labels.length < two.labels.length ? b : a;
  if ((one || two) && rules.dialect === "sql") return undefined;
  if (isTextual(a) && isTextual(b)) {
    if (a.kind === b.kind && typeName(a) === typeName(b)) return a;
    return rules.dialect === "sql" ? commonText(a, b) : types.text;
  }
  const [x, y] = [a.kind === "char" ? types.uint16 : a, b.kind === "char" ? types.uint16 : b];
  if (isNumeric(x) && isNumeric(y)) return rules.commonNumber(x, y);
  if (a.kind === "array" && b.kind === "array") {
    const element = commonPart(a.element, b.element, rules);
    return element && arrayOf(element);
  }
  if (isBig(a) && isNumeric(b)) return isExact(b) ? types.bignumeric : b;
  if (isBig(b) && isNumeric(a)) return commonType(b, a, rules);
  if (isBits(a) && isBits(b)) return typeName(a) === typeName(b) ? a : types[a.kind === b.kind ? a.kind : "varbit"];
  if (isBig(a) && isBig(b)) return typeName(a) === typeName(b) ? a : types.bignumeric;
  if (isHeldAsText(a) || isHeldAsText(b)) return a.kind === b.kind ? a : undefined;
  if (rules.dialect === "sql" && a.kind === "record" && b.kind === "record" && a.fields.length === b.fields.length) {
    const fields = a.fields.flatMap(({ name, type }, at) => {
      const common = commonPart(type, b.fields[at]?.type ?? type, rules);
      return common ? [{ name, type: common }] : [];
    });
    return fields.length === a.fields.length ? { kind: "record", fields } : undefined;
  }
  const [first, second] = [moments.indexOf(a.kind), moments.indexOf(b.kind)];
  if (first >= 0 && second >= 0) return first > second ? a : b;
  const [clock, other] = a.kind === "time" ? [a, b] : [b, a];
  if (clock.kind === "time" && (other.kind === "interval" || other.kind === "timetz")) return other;
  return sameKernelType(a, b) ? a : undefined;
}

/** Each number in an array or record keeps its own places, which is nearest to printing none with trailing zeros. */
function commonPart(a: DataType, b: DataType, rules: Rules): DataType | undefined {
  const common = commonType(a, b, rules);
  const differ = isExact(a) && isExact(b) && digitsOf(a).scale !== digitsOf(b).scale;
  return differ && common?.kind === "decimal" ? { ...common, trimmed: true } : common;
}

type Mismatch = (a: string, b: string) => string;

function commonOf(exprs: readonly Expr[], rules: Rules, mismatch: Mismatch): DataType {
  return exprs.reduce<DataType>((type, expr) => {
    const common = commonType(type, expr.type, rules);
    if (!common) throw typeMismatch(mismatch(typeName(type, rules.dialect), typeName(expr.type, rules.dialect)));
    return hasTimeLimits(common) ? types[common.kind] : common;
  }, types.null);
}

/** An untyped literal as a value of the type, except that it keeps its own length or digits. */
export function adopt(expr: Expr, type: DataType, dialect: Dialect): Expr {
  if (!isUntyped(expr)) return expr;
  noteUse(expr, type);
  if (enumerationOf(type)) return convert(expr, type, dialect);
  if (type.kind === "null" || type.kind === "text") {
    const text = literal(expr.value, types.text);
    return toSpecialText(text, isPadded(type) ? bpchar : type) ?? text;
  }
  if (type.kind === "array") return convert(expr, likeLiteral(expr, type), dialect);
  if (isHeldAsText(type)) return convert(expr, types[type.kind as SimpleKind], dialect);
  if (type.kind !== "decimal") return convert(expr, type, dialect);
  return (
    (dialect === "sql" ? numericLiteral : decimalLiteral)(expr.value?.trim() ?? "") ??
    convert(expr, standardDecimal, dialect)
  );
}

/** Lets literals take after their neighbours: `0` beside a decimal has one digit, and beside a ulong is one. */
export function inContext(exprs: readonly Expr[], rules: Rules, mismatch: Mismatch): Expr[] {
  const typed = exprs.filter((expr) => !isUntyped(expr));
  const hasDecimal = typed.some(({ type }) => type.kind === "decimal");
  const unsigned = typed.find(({ type }) => type.kind === "uint64" || type.kind === "uint32")?.type;
  const fitted = (expr: Expr): Expr => {
    if (expr.kind !== "literal" || !isInteger(expr.type)) return expr;
    if (hasDecimal) return asDecimal(expr);
    return (unsigned && !holds(expr.type, unsigned) && convertLiteral(expr, unsigned, rules.dialect)) || expr;
  };
  if (typed.length === exprs.length) return exprs.map(fitted);
  const context = commonOf(typed.map(fitted), rules, mismatch);
  return exprs.map((expr) => (isUntyped(expr) ? adopt(expr, context, rules.dialect) : fitted(expr)));
}

/** Whether the decimal in which some numbers would meet lacks room for a digit that one of them is written with. */
export function losesConstant(exprs: readonly Expr[], type: DataType): boolean {
  return type.kind === "decimal" && exprs.some((expr) => isConstant(expr) && !convertLiteral(expr, type, "sql"));
}

export function unify(exprs: readonly Expr[], what: string, rules: Rules, areItems = false): Expr[] {
  const mismatch: Mismatch = (a, b) => `${what} cannot mix ${a} and ${b}`;
  const typed = inContext(exprs, rules, mismatch);
  let type = commonOf(typed, rules, mismatch);
  if (rules.dialect === "sql" && losesConstant(typed, type)) type = types.bignumeric;
  // Each of C#'s decimals has a scale of its own, so none may gain zeros from its neighbours. Nor need an array's constants.
  const common = type;
  const padded = (expr: Expr): boolean => isExact(expr.type) && digitsOf(expr.type).scale !== digitsOf(common).scale;
  const isPlain = (expr: Expr): boolean => expr.kind === "literal" && !/\.\d*0$/.test(expr.value ?? "");
  const keepsOwn = rules.dialect === "scope" || (areItems && typed.every(isPlain));
  if (keepsOwn && type.kind === "decimal" && typed.some(padded)) type = { ...type, trimmed: true };
  return typed.map((expr) => relabel(convert(expr, type, rules.dialect), type));
}

/** A value too large for the type becomes its greatest or least, and so still compares rightly with what fits. */
function clamp(expr: Expr, scale: number): Expr {
  const type = decimalOf(maxDecimalPrecision, scale);
  if (holds(type, expr.type)) return convert(expr, type, "sql");
  const nines = `${"9".repeat(maxDecimalPrecision - scale)}.${"9".repeat(scale)}`;
  const template = (value: string): string =>
    `COALESCE(${tryCast(value, kernelType(type))}, CASE WHEN ${value} > 0 THEN ${castTo(`'${nines}'`, type)}
      WHEN ${value} < 0 THEN ${castTo(`'-${nines}'`, type)} END)`;
  return convertLiteral(expr, type, "sql") ?? lower("clamp", [expr], type, template, total);
}

const incomparable: Mismatch = (a, b) => `cannot compare ${a} with ${b}`;

/** Beside a char(n), the trailing spaces of a varchar do not count either. */
function unpadded(exprs: readonly Expr[]): readonly Expr[] {
  if (!exprs.some(({ type }) => isPadded(type))) return exprs;
  return exprs.map((expr) => {
    if (!isBpchar(expr.type) && !/^varchar[^[]*$/.test(typeName(expr.type))) return expr;
    return expr.kind === "literal" ? literal(expr.value?.replace(/ +$/, "") ?? null, types.text) : withoutPadding(expr);
  });
}

/** Gives the values one kernel type without changing how they compare. Literals yield to columns where they can. */
export function comparable(exprs: readonly Expr[], rules: Rules, key = equatable): Expr[] {
  const { dialect } = rules;
  const typed = unpadded(inContext(exprs, rules, incomparable));
  let type = commonOf(typed, rules, incomparable);
  if (type.kind === "text" && !type.enumeration) type = types.text;
  if (isJson(type)) return typed.map((expr) => key(convert(expr, type, dialect)));
  if (comparesByKey(type)) return typed.map((expr) => key(relabel(convert(expr, type, dialect), type)));
  const computed = typed.filter((expr) => expr.kind !== "literal");
  const own = computed[0]?.type;
  if (own && computed.every((expr) => sameKernelType(expr.type, own))) {
    const yielding = (expr: Expr): Expr | undefined =>
      expr.kind !== "literal" || sameKernelType(expr.type, own) ? expr : convertLiteral(expr, own, dialect);
    const yielded = typed.map(yielding);
    if (yielded.every((expr) => expr !== undefined)) return yielded;
  }
  if (type.kind === "decimal") {
    const scale = typed.reduce((most, expr) => Math.max(most, isExact(expr.type) ? digitsOf(expr.type).scale : 0), 0);
    const common = type;
    if (typed.some((expr) => isExact(expr.type) && !holds(common, expr.type))) {
      return typed.map((expr) => clamp(isExact(expr.type) ? expr : convert(expr, common, dialect), scale));
    }
  }
  if (dialect === "sql" && type.kind === "float32" && typed.some((expr) => isExact(expr.type))) type = types.float64;
  return typed.map((expr) => convert(expr, type, dialect));
}

const mirrored: Partial<Record<Comparison, Comparison>> = { "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

/** `day < date '1995-01-01' + interval '1' year` stays a comparison of dates, which a scan can use. */
function compareDayWithConstant(comparison: Comparison, day: Expr, moment: Expr): Expr | undefined {
  if (day.type.kind !== "date" || day.kind === "literal" || moment.type.kind !== "timestamp") return undefined;
  if (moment.kind === "literal" && convertLiteral(moment, types.date, "sql")) return undefined;
  if (someExpr(moment, (part) => part.kind === "column" || part.kind === "subquery")) return undefined;
  if (comparison === "<=" || comparison === ">") return compare(comparison, day, convert(moment, types.date, "sql"));
  const ceiling = (value: string): string => `CAST(${value} - INTERVAL 1 MICROSECOND AS DATE) + 1`;
  return compare(comparison, day, lower("day ceiling", [moment], types.date, ceiling, total));
}

export function comparePair(comparison: Comparison, left: Expr, right: Expr, rules: Rules): Expr {
  const mirror = mirrored[comparison];
  const byDay =
    mirror && (compareDayWithConstant(comparison, left, right) ?? compareDayWithConstant(mirror, right, left));
  if (byDay) return byDay;
  const [a = left, b = right] = comparable([left, right], rules, mirror ? sortable : equatable);
  // The kernel would join two such comparisons into a BETWEEN, which it cannot compute.
  if (mirror && (isNested(a.type) || a.type.kind === "timetz")) {
    return lower(
      `nested ${comparison}`,
      [a, b],
      types.boolean,
      (x, y) => `invoke(lambda a, b: a ${comparison} b, ${x}, ${y})`,
      total,
    );
  }
  return compare(comparison, a, b);
}

/** What a value's type is as a column. A decimal of no stated scale gets room for the rows that may join it later. */
export function settle(expr: Expr, dialect: Dialect): Expr {
  const { type } = expr;
  if (isUntyped(expr)) return literal(expr.value, type);
  if (type.kind === "null") return convert(expr, types.text, dialect);
  if (type.kind === "array" && innermost(type).kind === "null")
    return convert(expr, withInnermost(type, types.text), dialect);
  if (type.kind === "record" && dialect === "sql" && type.fields.some((field) => field.type.kind === "null")) {
    const fields = type.fields.map((field) => (field.type.kind === "null" ? { ...field, type: types.text } : field));
    return convert(expr, { kind: "record", fields }, dialect);
  }
  const roomy = type.kind === "decimal" && type.trimmed && holds(standardDecimal, type);
  return roomy ? convert(expr, standardDecimal, dialect) : expr;
}
