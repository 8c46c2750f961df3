import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { settle, unify } from "../core/coercion.ts";
import { constant } from "../core/literals.ts";
import { recordField, recordOf } from "../core/nested.ts";
import { Overloads } from "../core/overloads.ts";
import { localNow } from "../core/session.ts";
import type { CallContext, Library } from "../library.ts";
import { sqlAggregates } from "./aggregates.ts";
import { arrayFunctions } from "./array-functions.ts";
import { arrayConstructor } from "./array-operators.ts";
import { bitFunctions } from "./bit-functions.ts";
import { byteFunctions } from "./byte-functions.ts";
import { enumFunctions } from "./enum-functions.ts";
import { formatFunctions } from "./format-functions.ts";
import { generalFunctions } from "./general-functions.ts";
import { jsonFunctions } from "./json-functions.ts";
import { mathFunctions } from "./math-functions.ts";
import { callOperatorFunction } from "./operator-functions.ts";
import { sqlOperator } from "./operators.ts";
import { rangeFunctions } from "./range-functions.ts";
import { regexFunctions } from "./regex-functions.ts";
import { sessionFunctions } from "./session-functions.ts";
import { tajoFunctions } from "./tajo-functions.ts";
import { textFunctions } from "./text-functions.ts";
import { fieldFunctions } from "./time-fields.ts";
import { timeFunctions } from "./time-functions.ts";
import { sqlAssign, sqlCast, sqlNumber, sqlRules, sqlType, typeAsFunction } from "./types.ts";
import { callVariadic } from "./variadic.ts";

// `substring(text, '2')` is a pattern, so the regular expressions come first.
export const sqlFunctions = new Overloads(
  [
    ...regexFunctions,
    ...textFunctions,
    ...mathFunctions,
    ...timeFunctions,
    ...fieldFunctions,
    ...formatFunctions,
    ...generalFunctions,
    ...byteFunctions,
    ...bitFunctions,
    ...arrayFunctions,
    ...jsonFunctions,
    ...tajoFunctions,
    ...sessionFunctions,
    ...enumFunctions,
    ...rangeFunctions,
  ],
  sqlRules,
);

const instant = (now: string): Expr => literal(`${now}+00`, types.timestamptz);

export const clockFunctions: ReadonlyMap<string, (now: string) => Expr> = new Map([
  ["now", instant],
  ["current_timestamp", instant],
  ["transaction_timestamp", instant],
  ["statement_timestamp", instant],
  ["clock_timestamp", instant],
  ["localtimestamp", () => literal(localNow(), types.timestamp)],
  ["current_date", () => literal(localNow().slice(0, 10), types.date)],
  ["localtime", () => literal(localNow().slice(11), types.time)],
  ["current_time", () => sqlCast(literal(localNow().slice(11), types.time), types.timetz)],
]);

function callFunction(name: string, args: readonly Expr[] = [], context: CallContext): Expr {
  if (name === "array") return arrayConstructor(args);
  if (name === "row")
    return recordOf(args.map((arg, at) => [`f${at + 1}`, arg.type.kind === "null" ? arg : settle(arg, "sql")]));
  if (name.startsWith("variadic "))
    return callVariadic(name.slice(9), args, (each, given) => callFunction(each, given, context));
  const [only, other] = args;
  const type = only && !other && typeAsFunction(name);
  if (type) return sqlCast(only, type);
  const operated = callOperatorFunction(name, args);
  if (operated) return operated;
  const clock = clockFunctions.get(name);
  if (!clock) return sqlFunctions.call("function", name, args, [...clockFunctions.keys(), ...sqlAggregates.keys()]);
  if (other || (only && !/^(?:current_|local)time/.test(name))) throw invalidQuery(`${name} takes no arguments`);
  const reading = clock((/^(?:statement|clock)_/.test(name) && context.clock.statementNow) || context.clock.now);
  return only ? sqlCast(reading, sqlType(reading.type.kind, [Number(constant(only, "a precision"))])) : reading;
}

const prefixFunctions: Readonly<Record<string, string>> = { "@": "abs", "|/": "sqrt", "||/": "cbrt" };

function field(record: Expr, name: string, args: readonly Expr[] | undefined): Expr {
  if (record.type.kind !== "record" || args) throw typeMismatch(`${typeName(record.type)} has no member "${name}"`);
  return recordField(record, name);
}

export const sqlLibrary: Library = {
  dialect: "sql",
  number: sqlNumber,
  type: sqlType,
  operator: (symbol, operands) =>
    prefixFunctions[symbol]
      ? sqlFunctions.call("operator", prefixFunctions[symbol], operands)
      : sqlOperator(symbol, operands),
  call: callFunction,
  member: field,
  aggregates: sqlAggregates,
  cast: sqlCast,
  assign: sqlAssign,
  unify: (exprs, what) => unify(exprs, what, sqlRules),
  settle: (expr) => settle(expr, "sql"),
};
