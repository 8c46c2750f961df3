// Functions of any type, and of arrays.
import { type DataType, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { eachOf, joined } from "#lib/types/text-sql.ts";
import { call, type Expr } from "../../plan/expr.ts";
import { coalesceOperation } from "../../plan/operations.ts";
import { unify } from "../core/coercion.ts";
import { mapElements } from "../core/conversions.ts";
import { textLiteral } from "../core/literals.ts";
import { kernel, lower, nullAware, type Template, total } from "../core/lowering.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import { printed } from "./text-functions.ts";
import { sqlRules } from "./types.ts";

function ofOneType(name: string, template: Template): (...args: Expr[]) => Expr {
  return (...args) => {
    const unified = unify(args, name, sqlRules);
    return lower(name, unified, unified[0]?.type ?? types.null, template, nullAware);
  };
}

function coalesce(...args: Expr[]): Expr {
  const unified = unify(args, "coalesce", sqlRules);
  const [first] = unified;
  return first && unified.length === 1 ? first : call(coalesceOperation, unified, first?.type ?? types.null);
}

function arrayToString(array: Expr, separator: Expr, forNull?: Expr): Expr {
  const texts = mapElements(array, array.type.kind === "array" ? array.type.element : types.null, printed);
  const template: Template = (list, between, filler) => {
    const items = filler ? eachOf(list, (item) => `COALESCE(${item}, ${filler})`) : list;
    return `CASE WHEN ${between} IS NOT NULL THEN ${joined(items, between)} END`;
  };
  return lower(
    "array_to_string",
    forNull ? [texts, separator, forNull] : [texts, separator],
    types.text,
    template,
    nullAware,
  );
}

function flattened(list: string, type: DataType): string {
  return type.kind === "array" && type.element.kind === "array" ? flattened(`flatten(${list})`, type.element) : list;
}

export const generalFunctions: readonly Row[] = [
  rule("coalesce(...any)", coalesce),
  rule(
    "nullif(any, any)",
    ofOneType("nullif", (a, b) => `CASE WHEN ${a} = ${b} THEN NULL ELSE ${a} END`),
  ),
  rule("greatest(...any)", ofOneType("greatest", kernel("greatest"))),
  rule("least(...any)", ofOneType("least", kernel("least"))),
  rule("pg_typeof(any)", ({ type }) => textLiteral(typeName(type).replace(/\(.*\)/, ""))),
  row("gen_random_uuid(): uuid", kernel("uuid"), { total: true, volatile: true }),
  rule("cardinality(array)", (array) =>
    lower("cardinality", [array], types.int32, (list) => `len(${flattened(list, array.type)})`, total),
  ),
  row(
    "array_length(array, int64): int32",
    (list, dimension) => `CASE WHEN ${dimension} = 1 AND len(${list}) > 0 THEN len(${list}) END`,
    total,
  ),
  rule("array_to_string(array, text, text?)", arrayToString),
];
