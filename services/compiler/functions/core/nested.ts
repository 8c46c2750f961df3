// Arrays and records, as both dialects have them.
import { duplicateName, typeMismatch, unknownName } from "#lib/errors/codes/compile.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { quoteName, quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import type { Expr } from "../../plan/expr.ts";
import { type Rules, unify } from "./coercion.ts";
import { elementOf, underLets } from "./lambda.ts";
import { castTo, lower, lowerPlain, nullAware, total } from "./lowering.ts";

export function arrayOfItems(items: readonly Expr[], rules: Rules): Expr {
  const unified = unify(items, "an array", rules, true);
  const type = arrayOf(unified[0]?.type ?? types.null);
  return lowerPlain("array", unified, type, (sqls) => castTo(`[${sqls.join(", ")}]`, type), nullAware);
}

/** The elements of all dimensions in one. */
export function flattened(array: Expr): Expr {
  const element = elementOf(array);
  return element.kind === "array"
    ? flattened(lower("flatten", [array], element, (list) => `flatten(${list})`, total))
    : array;
}

/** A row may have two columns of one name, which the kernel's records may not. Each repeat gains this mark. */
const repeatMark = "\u2063";

export function namedApart(names: readonly string[]): string[] {
  const counts = new Map<string, number>();
  return names.map((name) => {
    const earlier = counts.get(name) ?? 0;
    counts.set(name, earlier + 1);
    return name + repeatMark.repeat(earlier);
  });
}

export const shownName = (field: string): string => field.replaceAll(repeatMark, "");

export function recordOf(fields: readonly (readonly [name: string, value: Expr])[]): Expr {
  // The kernel ignores the case of a field's name.
  const seen = new Set<string>();
  for (const [name] of fields) {
    if (seen.has(name.toLowerCase()))
      throw duplicateName("field", name).hinting("names must differ by more than their case");
    seen.add(name.toLowerCase());
  }
  if (fields.length === 0) throw typeMismatch("an object needs a field");
  const type: DataType = { kind: "record", fields: fields.map(([name, value]) => ({ name, type: value.type })) };
  const emit = (sqls: readonly string[]): string =>
    `struct_pack(${fields.map(([name], at) => `${quoteName(name)} := ${sqls[at]}`).join(", ")})`;
  return lowerPlain(
    "record",
    fields.map(([, value]) => value),
    type,
    emit,
    nullAware,
  );
}

/** Whether the type is that of an instance of a .NET class, which a field `<Class>` marks. */
export function isInstance(type: DataType, className: string): boolean {
  return type.kind === "record" && type.fields.some(({ name }) => name === `<${className}>`);
}

export function recordField(record: Expr, name: string): Expr {
  const fields = record.type.kind === "record" ? record.type.fields : [];
  const names = fields.map((field) => field.name);
  const found =
    fields.find((field) => field.name === name) ?? fields.find((field) => field.name.toLowerCase() === name);
  if (!found) throw unknownName("field", name).hinting(didYouMean(name, names));
  const template = (sql: string): string => `struct_extract(${sql}, ${quoteText(found.name)})`;
  return underLets(record, (inner) => {
    const written = inner.kind === "call" && inner.operation.name === "record" && !inner.operation.user;
    return (
      (written && inner.args[fields.indexOf(found)]) || lower(`.${found.name}`, [inner], found.type, template, total)
    );
  });
}
