// Functions of any type.
import { type DataType, innermost, isPadded, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { call, type Expr, literal } from "../../plan/expr.ts";
import { caseWhen, coalesceOperation } from "../../plan/operations.ts";
import { adopt, comparePair, unify } from "../core/coercion.ts";
import { extreme, hasSpellings } from "../core/keys.ts";
import { letValue } from "../core/lambda.ts";
import { isUntyped, textLiteral } from "../core/literals.ts";
import { kernel, lower, nullAware, type Template } from "../core/lowering.ts";
import { type Row, row, rule } from "../core/overloads.ts";
import { sqlAssign, sqlRules } from "./types.ts";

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

function nullIfEqual(value: Expr, other: Expr): Expr {
  return letValue(value, (same) =>
    caseWhen([[comparePair("=", same, other, sqlRules), literal(null, same.type)]], same),
  );
}

function nullIf(first: Expr, second: Expr): Expr {
  if (isPadded(first.type) || isPadded(second.type)) {
    // Beside text, a char(n) is compared and given as text.
    const isBesideText = isPadded(first.type) && typeName(second.type) === "text" && !isUntyped(second);
    return nullIfEqual(isBesideText ? sqlAssign(first, types.text) : adopt(first, second.type, "sql"), second);
  }
  const [value = first, other = second] = unify([first, second], "nullif", sqlRules);
  if (hasSpellings(value.type)) return nullIfEqual(value, other);
  return ofOneType("nullif", (a, b) => `CASE WHEN ${a} = ${b} THEN NULL ELSE ${a} END`)(first, second);
}

function counting(name: string, test: string): (...args: Expr[]) => Expr {
  const template: Template = (...values) => `list_sum([${values.map((value) => `CAST(${value} ${test} AS INTEGER)`)}])`;
  return (...args) => lower(name, args, types.int32, template, nullAware);
}

const longNames: Readonly<Record<string, string>> = {
  varchar: "character varying",
  char: "character",
  bpchar: "character",
  varbit: "bit varying",
  time: "time without time zone",
  timetz: "time with time zone",
  timestamp: "timestamp without time zone",
  timestamptz: "timestamp with time zone",
};

function standardName(type: DataType): string {
  if (type.kind === "array" && type.alias) return type.alias;
  const name = typeName(innermost(type)).replace(/\(.*\)/s, "");
  return (longNames[name] ?? name) + (type.kind === "array" ? "[]" : "");
}

export const generalFunctions: readonly Row[] = [
  rule("coalesce(...any)", coalesce),
  rule("nullif(any, any)", nullIf),
  ...["greatest", "least"].map((name) =>
    rule(`${name}(...any)`, (...args) => extreme(unify(args, name, sqlRules), ofOneType(name, kernel(name)))),
  ),
  rule("num_nulls(...any)", counting("num_nulls", "IS NULL")),
  rule("num_nonnulls(...any)", counting("num_nonnulls", "IS NOT NULL")),
  rule("pg_typeof(any)", (value) => textLiteral(isUntyped(value) ? "unknown" : standardName(value.type))),
  row("gen_random_uuid(): uuid", kernel("uuid"), { total: true, volatile: true }),
];
