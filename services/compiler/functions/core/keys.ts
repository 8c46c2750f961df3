// The kernel holds JSON and big numerics as text, which it would compare by its bytes.

import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { routineSql } from "#lib/kernel/sql.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { isBig, orderSql, trimmedSql } from "./big-numeric.ts";
import { mapElements } from "./conversions.ts";
import { enumerationOf, enumerationsIn, ranked, unranked } from "./enumerations.ts";
import { lower, total } from "./lowering.ts";
import { routine } from "./routine.ts";

function isJsonb({ type }: Expr): boolean {
  if (type.kind === "json") throw typeMismatch("json values cannot be compared").hinting("cast them to jsonb");
  return type.kind === "jsonb";
}

export function holdsBig(type: DataType): boolean {
  if (type.kind === "record") return type.fields.some((field) => holdsBig(field.type));
  return type.kind === "array" ? holdsBig(type.element) : isBig(type);
}

function eachBig(expr: Expr, key: (big: Expr) => Expr): Expr {
  const { type } = expr;
  if (type.kind === "record") throw notSupported("comparing records with a bignumeric field");
  return type.kind === "array" ? mapElements(expr, type.element, (item) => eachBig(item, key)) : key(expr);
}

/** Those of a declared scale have one text each. */
const withoutZeros = (big: Expr): Expr =>
  "scale" in big.type ? big : lower("equatable", [big], big.type, trimmedSql, total);

/** An equal value, in a form that all equal values share: in jsonb, 1.50 becomes 1.5. */
export function equatable(expr: Expr): Expr {
  if (holdsBig(expr.type)) return eachBig(expr, withoutZeros);
  if (!isJsonb(expr)) return expr;
  const template = (json: string): string =>
    String.raw`CASE WHEN regexp_matches(${json}, '\.\d*0\b') THEN ${routineSql("jsonbTrimmed", json)} ELSE ${json} END`;
  return lower("equatable", [expr], expr.type, template);
}

/** A value that the kernel orders as PostgreSQL orders this one. */
export function sortable(expr: Expr): Expr {
  if (enumerationsIn(expr.type).length > 0) return sortable(ranked(expr));
  if (holdsBig(expr.type)) return eachBig(expr, (big) => lower("numericKey", [big], types.text, orderSql, total));
  return isJsonb(expr) ? routine("jsonbKey", [expr], types.text) : expr;
}

/** What `sortable` was given. */
export function sortedValue(key: Expr): Expr {
  return (key.kind === "call" && /^(?:jsonb|numeric)Key$|^rank in /.test(key.operation.name) && key.args[0]) || key;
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
  if (holdsBig(expr.type)) throw notSupported("the least or greatest of arrays or records of bignumerics");
  if (isJsonb(expr)) throw typeMismatch("jsonb values have no least or greatest").hinting("use ORDER BY and LIMIT");
  return expr;
}
