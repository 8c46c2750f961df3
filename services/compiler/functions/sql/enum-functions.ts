// The functions of enumerations, which go by their argument's type.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { arrayOf, type Enumeration } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { unify } from "../core/coercion.ts";
import { enumerationOf, labelList, ranked } from "../core/enumerations.ts";
import { lower, nullAware } from "../core/lowering.ts";
import { type Row, rule } from "../core/overloads.ts";
import { sqlRules } from "./types.ts";

function required({ type }: Expr): Enumeration {
  const enumeration = enumerationOf(type);
  if (!enumeration) throw typeMismatch(`${typeName(type)} is no enumeration`);
  return enumeration;
}

function range(...args: Expr[]): Expr {
  const ends = unify(args, "enum_range", sqlRules);
  const [first = literal(null, { kind: "null" })] = ends;
  const enumeration = required(first);
  const template = (from = "NULL", to = "NULL"): string =>
    `list_slice(${labelList(enumeration)}, COALESCE(${from}, 1), COALESCE(${to}, ${enumeration.labels.length}))`;
  return lower(
    `range of ${enumeration.name}`,
    ends.length > 1 ? ends.map(ranked) : [],
    arrayOf(first.type),
    template,
    nullAware,
  );
}

export const enumFunctions: readonly Row[] = [
  rule("enum_first(any)", (value) => literal(required(value).labels[0] ?? null, value.type)),
  rule("enum_last(any)", (value) => literal(required(value).labels.at(-1) ?? null, value.type)),
  rule("enum_range(any, any?)", range),
];
