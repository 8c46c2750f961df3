// Calls whose last argument is `VARIADIC array`.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import type { Expr } from "../../plan/expr.ts";
import { convert, mapElements } from "../core/conversions.ts";
import { elementOf } from "../core/lambda.ts";
import { isUntyped, textLiteral } from "../core/literals.ts";
import { lower, total } from "../core/lowering.ts";
import { flattened } from "../core/nested.ts";
import { routine } from "../core/routine.ts";
import { asArray } from "./array-operators.ts";
import { spacedJsonArray } from "./json-builders.ts";
import { sqlOperator } from "./operators.ts";
import { printed } from "./text-functions.ts";

type Call = (name: string, args: readonly Expr[]) => Expr;

export function callVariadic(name: string, args: readonly Expr[], call: Call): Expr {
  const [leading, last = textLiteral("")] = [args.slice(0, -1), args.at(-1)];
  if (last.type.kind !== "array" && !isUntyped(last))
    throw typeMismatch(`VARIADIC needs an array, not ${typeName(last.type)}`);
  const array = flattened(asArray(last));
  if (array.kind === "call" && array.operation.name === "array" && array.args.length > 0)
    return call(name, [...leading, ...array.args]);
  const [first] = leading;
  const counted = (count: (list: string) => string): Expr => lower(name, [array], types.int32, count, total);
  if (leading.length === 0) {
    if (name === "concat") return call("array_to_string", [array, textLiteral("")]);
    if (name === "num_nonnulls") return counted((list) => `list_count(${list})`);
    if (name === "num_nulls") return counted((list) => `len(${list}) - list_count(${list})`);
    if (/^jsonb?_build_array$/.test(name))
      return convert(spacedJsonArray(array), name.startsWith("jsonb") ? types.jsonb : types.json, "sql");
    if (/^jsonb?_build_object$/.test(name)) {
      const object = routine("jsonFromItems", [spacedJsonArray(array)], types.json);
      return convert(object, name.startsWith("jsonb") ? types.jsonb : types.json, "sql");
    }
  } else if (first && leading.length === 1) {
    if (name === "concat_ws") return call("array_to_string", [array, first]);
    if (name === "format")
      return routine(
        "formatText",
        [
          printed(first),
          call("array_cat", [mapElements(array, elementOf(array), printed), { ...textLiteral("{}"), untyped: true }]),
        ],
        types.text,
      );
    const [, kind, text] = /^(jsonb?)_extract_path(_text)?$/.exec(name) ?? [];
    if (kind)
      return sqlOperator(text ? "#>>" : "#>", [
        isUntyped(first) ? convert(first, kind === "json" ? types.json : types.jsonb, "sql") : first,
        array,
      ]);
  }
  throw notSupported(`VARIADIC in this call of ${name}`);
}
