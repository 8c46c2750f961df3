// Arrays and records, as both dialects have them.
import { unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { type Rules, unify } from "./coercion.ts";
import { castTo, lower, lowerPlain, nullAware, total } from "./lowering.ts";

export function arrayOfItems(items: readonly Expr[], rules: Rules): Expr {
  const unified = unify(items, "an array", rules);
  const type = arrayOf(unified[0]?.type ?? types.null);
  return lowerPlain("array", unified, type, (sqls) => castTo(`[${sqls.join(", ")}]`, type), nullAware);
}

export function recordField(record: Expr, name: string): Expr {
  const fields = record.type.kind === "record" ? record.type.fields : [];
  const names = fields.map((field) => field.name);
  const found =
    fields.find((field) => field.name === name) ?? fields.find((field) => field.name.toLowerCase() === name);
  if (!found) throw unknownName("field", name).hinting(didYouMean(name, names));
  const template = (sql: string): string => `struct_extract(${sql}, ${quoteText(found.name)})`;
  return lower(`.${found.name}`, [record], found.type, template, total);
}
