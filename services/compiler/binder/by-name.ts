// Lines up the columns of a set operation BY NAME.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { type DataType, isNumeric, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { type Expr, literal } from "../plan/expr.ts";
import type { SetOperation } from "../syntax/ast.ts";
import { type NamedColumn, refuseDuplicates } from "./scope.ts";

const defaults: Partial<Record<DataType["kind"], string>> = {
  boolean: "false",
  char: "\0",
  timestamp: "0001-01-01 00:00:00",
  uuid: "00000000-0000-0000-0000-000000000000",
};

export function defaultOf(type: DataType): string | undefined {
  return isNumeric(type) ? "0" : defaults[type.kind];
}

/** Null, or as in C# the default of a type without a `?`. */
export function fillerFor({ name, column: { type }, nullable }: NamedColumn): Expr {
  const value = defaultOf(type);
  if (value === undefined || nullable) return literal(null, types.null);
  if (nullable === false) return literal(value, type);
  const written = typeName(type, "scope");
  throw invalidQuery(`OUTER UNION cannot tell whether "${name}" admits null`).hinting(
    `cast it to (${written}?) to fill its gaps with null, or to (${written}) to fill them with the default`,
  );
}

export function namesOfResult(
  { outer, on, span }: NonNullable<SetOperation["byName"]>,
  sides: readonly (readonly NamedColumn[])[],
): string[] {
  const [left, right] = sides.map((columns) => columns.map(({ name }) => name));
  const all = [...new Set([...present(left), ...present(right)])];
  const shared = all.filter((name) => left?.includes(name) && right?.includes(name));
  if (!on) {
    const lone = all.find((name) => !shared.includes(name));
    if (lone === undefined || outer) return all;
    throw invalidQuery(`only one side has the column "${lone}"`)
      .at(span)
      .hinting("add ON (*) to keep the shared columns, or use OUTER UNION");
  }
  refuseDuplicates("column", on.names);
  const absent = on.names.find(({ text }) => !shared.includes(text));
  if (absent) throw invalidQuery(`both sides must have the column "${absent.text}"`).at(absent.span);
  const unlisted = on.open ? undefined : shared.find((name) => !on.names.some(({ text }) => text === name));
  if (unlisted)
    throw invalidQuery(`both sides have "${unlisted}", which ON does not list`)
      .at(span)
      .hinting("list it, or end the list with *");
  if (!outer && shared.length === 0) throw invalidQuery("the sides have no column in common").at(span);
  return outer ? all : shared;
}
