import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { settle, unify } from "../core/coercion.ts";
import { arrayOfItems, recordField } from "../core/nested.ts";
import { Overloads } from "../core/overloads.ts";
import type { CallContext, Library } from "../library.ts";
import { sqlAggregates } from "./aggregates.ts";
import { formatFunctions } from "./format-functions.ts";
import { generalFunctions } from "./general-functions.ts";
import { mathFunctions } from "./math-functions.ts";
import { sqlOperator } from "./operators.ts";
import { regexFunctions } from "./regex-functions.ts";
import { textFunctions } from "./text-functions.ts";
import { timeFunctions } from "./time-functions.ts";
import { sqlAssign, sqlCast, sqlNumber, sqlRules, sqlType } from "./types.ts";

// `substring(text, '2')` is a pattern, so the regular expressions come first.
export const sqlFunctions = new Overloads(
  [...regexFunctions, ...textFunctions, ...mathFunctions, ...timeFunctions, ...formatFunctions, ...generalFunctions],
  sqlRules,
);

const instant = (now: string): Expr => literal(`${now}+00`, types.timestamptz);

export const clockFunctions: ReadonlyMap<string, (now: string) => Expr> = new Map([
  ["now", instant],
  ["current_timestamp", instant],
  ["transaction_timestamp", instant],
  ["statement_timestamp", instant],
  ["localtimestamp", (now) => literal(now, types.timestamp)],
  ["current_date", (now) => literal(now.slice(0, 10), types.date)],
  ["localtime", (now) => literal(now.slice(11), types.time)],
  ["current_time", (now) => literal(now.slice(11), types.time)],
]);

function callFunction(name: string, args: readonly Expr[] = [], context: CallContext): Expr {
  if (name === "array") return arrayOfItems(args, sqlRules);
  const clock = clockFunctions.get(name);
  if (!clock) return sqlFunctions.call("function", name, args, [...clockFunctions.keys(), ...sqlAggregates.keys()]);
  if (args.length > 0) throw invalidQuery(`${name} takes no arguments`);
  return clock(context.now);
}

function field(record: Expr, name: string, args: readonly Expr[] | undefined): Expr {
  if (record.type.kind !== "record" || args) throw typeMismatch(`${typeName(record.type)} has no member "${name}"`);
  return recordField(record, name);
}

export const sqlLibrary: Library = {
  dialect: "sql",
  number: sqlNumber,
  type: sqlType,
  operator: sqlOperator,
  call: callFunction,
  member: field,
  aggregates: sqlAggregates,
  cast: sqlCast,
  assign: sqlAssign,
  unify: (exprs, what) => unify(exprs, what, sqlRules),
  settle: (expr) => settle(expr, "sql"),
};
