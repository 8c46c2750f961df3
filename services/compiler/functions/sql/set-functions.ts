// Functions that give rows. Each form lowers to an array with an element for each row; a null array gives none.
// Elements that are records give a column for each field, and a record of one field only names its column.
// A list of column definitions, `f(x) AS t (a int)`, arrives as one more argument: a null of that record type.
import { types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { lower, total } from "../core/lowering.ts";
import { Overloads, rule } from "../core/overloads.ts";
import { seriesFunctions } from "./series.ts";
import { splittingFunctions } from "./splitting-functions.ts";
import { sqlRules } from "./types.ts";

/** An array of several dimensions gives the elements of its last. */
function flattened(array: Expr): Expr {
  const { type } = array;
  if (type.kind !== "array" || type.element.kind !== "array") return array;
  return flattened(lower("flatten", [array], type.element, (list) => `flatten(${list})`, total));
}

function lengthIn(list: string, dimension: string, { type }: Expr, depth = 1): string {
  if (type.kind !== "array") return "0";
  const deeper = lengthIn(`${list}[1]`, dimension, { kind: "literal", type: type.element, value: null }, depth + 1);
  return `CASE WHEN ${dimension} = ${depth} THEN len(${list}) ELSE ${deeper} END`;
}

function subscripts(array: Expr, ...rest: Expr[]): Expr {
  const template = (list: string, dimension: string, reversed = "false"): string => {
    const length = lengthIn(list, dimension, array);
    return `CASE ${reversed} WHEN true THEN range(${length}, 0, -1) WHEN false THEN range(1, ${length} + 1) END`;
  };
  return lower("subscripts", [array, ...rest], { kind: "array", element: types.int32 }, template, total);
}

export const sqlSetFunctions = new Overloads(
  [
    rule("unnest(array)", flattened),
    rule("generate_subscripts(array, int32, boolean?)", subscripts),
    ...seriesFunctions,
    ...splittingFunctions,
  ],
  sqlRules,
);
