// The kernel holds JSON, big numerics and ranges as text, which it would compare by its bytes.

import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { routineSql } from "#lib/kernel/sql.ts";
import { type DataType, isRange, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { isBig, orderSql, trimmedSql } from "./big-numeric.ts";
import { mapElements } from "./conversions.ts";
import { enumerationOf, enumerationsIn, ranked, unranked } from "./enumerations.ts";
import { textLiteral } from "./literals.ts";
import { lower, total } from "./lowering.ts";
import { routine } from "./routine.ts";

function isJsonb({ type }: Expr): boolean {
  if (type.kind === "json") throw typeMismatch("json values cannot be compared").hinting("cast them to jsonb");
  return type.kind === "jsonb";
}

export function comparesByKey(type: DataType): boolean {
  if (type.kind === "record") return type.fields.some((field) => comparesByKey(field.type));
  return type.kind === "array" ? comparesByKey(type.element) : isBig(type) || isRange(type);
}

function eachKeyed(expr: Expr, key: (value: Expr) => Expr): Expr {
  const { type } = expr;
  if (type.kind === "record") throw notSupported("comparing records with a bignumeric or a range among their fields");
  return type.kind === "array" ? mapElements(expr, type.element, (item) => eachKeyed(item, key)) : key(expr);
}

/** Those of a declared scale have one text each, and so have ranges of anything else. */
function withoutZeros(expr: Expr): Expr {
  const isFree = isBig(expr.type) ? !("scale" in expr.type) : expr.type.kind === "numrange";
  return isFree ? lower("equatable", [expr], expr.type, trimmedSql, total) : expr;
}

function orderKey(expr: Expr): Expr {
  if (isRange(expr.type)) return routine("rangeKey", [expr, textLiteral(expr.type.kind)], types.text);
  return lower("numericKey", [expr], types.text, orderSql, total);
}

/** An equal value, in a form that all equal values share: in jsonb, 1.50 becomes 1.5. */
export function equatable(expr: Expr): Expr {
  if (comparesByKey(expr.type)) return eachKeyed(expr, withoutZeros);
  if (!isJsonb(expr)) return expr;
  const template = (json: string): string =>
    String.raw`CASE WHEN regexp_matches(${json}, '\.\d*0\b') THEN ${routineSql("jsonbTrimmed", json)} ELSE ${json} END`;
  return lower("equatable", [expr], expr.type, template);
}

/** A value that the kernel orders as PostgreSQL orders this one. */
export function sortable(expr: Expr): Expr {
  if (enumerationsIn(expr.type).length > 0) return sortable(ranked(expr));
  if (comparesByKey(expr.type)) return eachKeyed(expr, orderKey);
  return isJsonb(expr) ? routine("jsonbKey", [expr], types.text) : expr;
}

/** What `sortable` was given. */
export function sortedValue(key: Expr): Expr {
  return (
    (key.kind === "call" && /^(?:jsonb|numeric|range)Key$|^rank in /.test(key.operation.name) && key.args[0]) || key
  );
}

/** Applies a function that takes the least or greatest of its arguments, which have one type. */
export function extreme(args: readonly Expr[], pick: (...args: Expr[]) => Expr): Expr {
  const type = args[0]?.type;
  if (!type || !(isBig(type) || enumerationOf(type))) return pick(...args.map(refuseUnordered));
  return unkeyed(pick(...args.map(keyed)), type);
}

/** A bignumeric as a text that sorts as it does, and that it can be taken from again. Any other value stays. */
export function keyed(expr: Expr): Expr {
  if (enumerationOf(expr.type)) return ranked(expr);
  return isBig(expr.type) ? lower("keyed", [expr], types.text, (x) => `${orderSql(x)} || ' ' || ${x}`, total) : expr;
}

export function unkeyed(expr: Expr, type: DataType): Expr {
  const enumeration = enumerationOf(type);
  if (enumeration) return unranked(expr, enumeration);
  return isBig(type) ? lower("unkeyed", [expr], type, (text) => `split_part(${text}, ' ', 2)`, total) : expr;
}

function refuseUnordered(expr: Expr): Expr {
  if (enumerationsIn(expr.type).length > 0)
    throw notSupported("the least or greatest of arrays or records of enumerations");
  if (comparesByKey(expr.type))
    throw notSupported("the least or greatest of ranges, or of arrays or records of bignumerics,");
  if (isJsonb(expr)) throw typeMismatch("jsonb values have no least or greatest").hinting("use ORDER BY and LIMIT");
  return expr;
}
