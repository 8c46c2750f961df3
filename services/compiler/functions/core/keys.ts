// The kernel holds JSON, big numerics, ranges and labels as text, which it would compare by its bytes.

import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { routineSql } from "#lib/kernel/sql.ts";
import { type DataType, dimensionsOf, hasPart, isBpchar, isRange, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { isBig, orderSql, trimmedSql } from "./big-numeric.ts";
import { mapElements, mapParts, unlessNull } from "./conversions.ts";
import { enumerationOf, ranked, unranked } from "./enumerations.ts";
import { elementOf, letValue } from "./lambda.ts";
import { textLiteral } from "./literals.ts";
import { lower, total } from "./lowering.ts";
import { flattened, recordField, recordOf } from "./nested.ts";
import { routine } from "./routine.ts";
import { withoutPadding } from "./text-types.ts";

function refuseJson({ type }: Expr): void {
  if (type.kind === "json") throw typeMismatch("json values cannot be compared").hinting("cast them to jsonb");
}

/** A bignumeric of a declared scale has one text for each value, and so has a range of anything else. */
function isSpelledFreely(type: DataType): boolean {
  return isBig(type) ? !("scale" in type) : type.kind === "numrange" || type.kind === "jsonb" || isBpchar(type);
}

function needsSortKey(type: DataType): boolean {
  return isSpelledFreely(type) || isBig(type) || isRange(type) || !!enumerationOf(type) || dimensionsOf(type) > 1;
}

/** Whether equal values may be held differently, as 1.5 and 1.50 are in jsonb. */
export const hasSpellings = (type: DataType): boolean => hasPart(type, isSpelledFreely);

export const comparesByKey = (type: DataType): boolean => hasPart(type, needsSortKey);

function plainestSpelling(expr: Expr): Expr {
  if (isBpchar(expr.type)) return withoutPadding(expr, expr.type);
  if (expr.type.kind !== "jsonb") return lower("equatable", [expr], expr.type, trimmedSql, total);
  const template = (json: string): string =>
    String.raw`CASE WHEN regexp_matches(${json}, '\.\d*0\b') THEN ${routineSql("jsonbTrimmed", json)} ELSE ${json} END`;
  return lower("equatable", [expr], expr.type, template);
}

/** An equal value, in a form that all equal values share. */
export function equatable(expr: Expr): Expr {
  refuseJson(expr);
  return mapParts(expr, isSpelledFreely, plainestSpelling);
}

function shapeOf(array: Expr): Expr {
  const length = lower("array length", [array], types.int64, (list) => `len(${list})`, total);
  if (dimensionsOf(array.type) === 1) return length;
  return recordOf([
    ["length", length],
    ["inner", mapElements(array, elementOf(array), shapeOf)],
  ]);
}

/** PostgreSQL orders by the elements of all dimensions in a row, and only then by the dimensions. */
function elementsThenShape(array: Expr): Expr {
  const key = recordOf([
    ["elements", sortable(flattened(array))],
    ["shape", shapeOf(array)],
  ]);
  return unlessNull(array, key);
}

function sortKey(expr: Expr): Expr {
  const { type } = expr;
  if (type.kind === "array") return letValue(expr, elementsThenShape);
  if (enumerationOf(type)) return ranked(expr);
  if (isBpchar(type)) return withoutPadding(expr);
  if (isRange(type)) return routine("rangeKey", [expr, textLiteral(type.kind)], types.text);
  if (isBig(type)) return lower("numericKey", [expr], types.text, orderSql, total);
  return routine("jsonbKey", [expr], types.text);
}

const sortedValues = new WeakMap<Expr, Expr>();

/** A value that the kernel orders as PostgreSQL orders this one. */
export function sortable(expr: Expr): Expr {
  refuseJson(expr);
  const key = mapParts(expr, needsSortKey, sortKey);
  if (key !== expr) sortedValues.set(key, expr);
  return key;
}

/** What `sortable` was given. */
export function sortedValue(key: Expr): Expr {
  return sortedValues.get(key) ?? key;
}

/** Applies a function that takes the least or greatest of its arguments, which have one type. */
export function extreme(args: readonly Expr[], pick: (...args: Expr[]) => Expr): Expr {
  const type = args[0]?.type ?? types.null;
  args.forEach(refuseJson);
  if (isRange(type)) throw notSupported("the least or greatest of ranges");
  if (type.kind === "jsonb")
    throw typeMismatch("jsonb values have no least or greatest").hinting("use ORDER BY and LIMIT");
  return unkeyed(pick(...args.map(keyed)), type);
}

/** What sorts as the value does, and what `unkeyed` takes it from again. */
export function keyed(expr: Expr): Expr {
  if (enumerationOf(expr.type)) return ranked(expr);
  if (isBig(expr.type)) return lower("keyed", [expr], types.text, (x) => `${orderSql(x)} || ' ' || ${x}`, total);
  if (!comparesByKey(expr.type)) return expr;
  return letValue(expr, (value) =>
    unlessNull(
      value,
      recordOf([
        ["key", sortable(value)],
        ["value", value],
      ]),
    ),
  );
}

export function unkeyed(expr: Expr, type: DataType): Expr {
  const enumeration = enumerationOf(type);
  if (enumeration) return unranked(expr, enumeration);
  if (isBig(type)) return lower("unkeyed", [expr], type, (text) => `split_part(${text}, ' ', 2)`, total);
  return comparesByKey(type) ? recordField(expr, "value") : expr;
}
