// Functions that give rows. Each form lowers to an array with an element for each row; a null array gives none.
// Elements that are records give a column for each field, and a record of one field only names its column.
// A list of column definitions, `f(x) AS t (a int)`, arrives as one more argument: a null of that record type.

import { arrayOf, type DataType, firstSubscript, types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { sqlReserved } from "../../syntax/sql/tokens.ts";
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
    const first = firstSubscript(array.type);
    const end = `${lengthIn(list, dimension, array)} + ${first}`;
    return `CASE ${reversed} WHEN true THEN range(${end} - 1, ${first - 1}, -1) WHEN false THEN range(${first}, ${end}) END`;
  };
  return lower("subscripts", [array, ...rest], { kind: "array", element: types.int32 }, template, total);
}

/** JDBC lists a key's columns with it. */
function numbered(array: Expr): Expr {
  const x = array.type.kind === "array" ? array.type.element : types.null;
  const element: DataType = {
    kind: "record",
    fields: [
      { name: "x", type: x },
      { name: "n", type: types.int32 },
    ],
  };
  return lower(
    "numbered",
    [array],
    arrayOf(element),
    (list) => `list_transform(${list}, lambda x, n: {'x': x, 'n': CAST(n AS INTEGER)})`,
    total,
  );
}

function keywords(): Expr {
  const words = [...sqlReserved].map((word) => `{word: '${word.toLowerCase()}'}`);
  return literal(`[${words}]`, arrayOf({ kind: "record", fields: [{ name: "word", type: types.text }] }));
}

export const sqlSetFunctions = new Overloads(
  [
    rule("unnest(array)", flattened),
    rule("generate_subscripts(array, int32, boolean?)", subscripts),
    rule("_pg_expandarray(array)", numbered),
    rule("pg_get_keywords()", keywords),
    ...seriesFunctions,
    ...splittingFunctions,
  ],
  sqlRules,
);
