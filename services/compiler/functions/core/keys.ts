// The kernel holds JSON as text, which it would compare by its bytes.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { routineSql } from "#lib/kernel/sql.ts";
import { types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower } from "./lowering.ts";
import { routine } from "./routine.ts";

function isJsonb({ type }: Expr): boolean {
  if (type.kind === "json") throw typeMismatch("json values cannot be compared").hinting("cast them to jsonb");
  return type.kind === "jsonb";
}

/** An equal value, in a form that all equal values share: in jsonb, 1.50 becomes 1.5. */
export function equatable(expr: Expr): Expr {
  if (!isJsonb(expr)) return expr;
  const template = (json: string): string =>
    String.raw`CASE WHEN regexp_matches(${json}, '\.\d*0\b') THEN ${routineSql("jsonbTrimmed", json)} ELSE ${json} END`;
  return lower("equatable", [expr], expr.type, template);
}

/** A value that the kernel orders as PostgreSQL orders this one. */
export function sortable(expr: Expr): Expr {
  return isJsonb(expr) ? routine("jsonbKey", [expr], types.text) : expr;
}

/** What `sortable` was given. */
export function sortedValue(key: Expr): Expr {
  return (key.kind === "call" && key.operation.name === "jsonbKey" && key.args[0]) || key;
}

/** For a function that takes the least or greatest of some values. */
export function refuseJson(expr: Expr): Expr {
  if (isJsonb(expr)) throw typeMismatch("jsonb values have no least or greatest").hinting("use ORDER BY and LIMIT");
  return expr;
}
