// The parts of SQL's expressions in which a row or an array stands for several values.

import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { type DataType, innermost, types } from "#lib/types/data-type.ts";
import { letValue } from "../functions/core/lambda.ts";
import { recordField } from "../functions/core/nested.ts";
import { type Expr, literal } from "../plan/expr.ts";
import { and, isNull, or } from "../plan/operations.ts";
import type { CallExpression, Expression } from "../syntax/ast.ts";
import { printed } from "./catalog/describe/registered.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import { expandStar, isStar } from "./whole-row.ts";

/** The values of `ROW(a, t.*)`. Any other expression is a row of one. */
export function bindFields(node: Expression, context: ExprContext): Expr[] {
  return (node.kind === "row" ? node.items : [node]).flatMap((item) =>
    isStar(item) ? expandStar(item, context).map(({ expr }) => expr) : [bindExpr(item, context)],
  );
}

export function bindNullTest(operand: Expression, ofAnyField: boolean, context: ExprContext): Expr {
  const { library } = context.binding;
  const test = (fields: readonly Expr[]): Expr =>
    (ofAnyField ? or : and)(fields.map((field) => isNull(library.settle(field))));
  if (operand.kind === "row") return test(bindFields(operand, context));
  const value = bindExpr(operand, context);
  const { type } = value;
  if (library.dialect !== "sql" || type.kind !== "record") return test([value]);
  return letValue(value, (record) => test(type.fields.map(({ name }) => recordField(record, name))));
}

/** An array without elements has no dimensions either, however many brackets it was written with. */
function holdsNothing(node: Expression): boolean {
  return node.kind === "array" && node.items.every(holdsNothing);
}

/** In `ARRAY['1', 2]::text[]` the cast applies to each item, so they need not have one type. */
export function bindCastOperand(node: Expression, type: DataType, context: ExprContext): Expr {
  if (type.kind === "text") return printed(bindExpr(node, context));
  if (node.kind !== "array" || type.kind !== "array") return bindExpr(node, context);
  const { binding } = context;
  const items = (holdsNothing(node) ? [] : node.items).map((each) => {
    const item = bindCastOperand(each, type, context);
    return binding.library.cast(item, item.type.kind === "array" ? type : innermost(type), true);
  });
  return binding.library.call("array", items, binding);
}

const [zero, no, yes] = [literal(0, types.int32), literal(false, types.boolean), literal(true, types.boolean)];

/** The functions whose arguments may be named, with the defaults that a call may skip. */
const parameters: Readonly<Record<string, Readonly<Record<string, Expr | undefined>>>> = {
  make_interval: { years: zero, months: zero, weeks: zero, days: zero, hours: zero, mins: zero, secs: zero },
  make_date: { year: undefined, month: undefined, day: undefined },
  jsonb_set: { jsonb_in: undefined, path: undefined, replacement: undefined, create_if_missing: yes },
  jsonb_insert: { jsonb_in: undefined, path: undefined, replacement: undefined, insert_after: no },
  jsonb_set_lax: {
    jsonb_in: undefined,
    path: undefined,
    replacement: undefined,
    create_if_missing: yes,
    null_value_treatment: literal("use_json_null", types.text),
  },
  ...Object.fromEntries(
    ["query", "query_array", "query_first", "exists", "match"].map((name) => [
      `jsonb_path_${name}`,
      { target: undefined, path: undefined, vars: literal("{}", types.jsonb), silent: no },
    ]),
  ),
  parse_ident: { str: undefined, strict: yes },
};

function bindNamed({ name, args }: CallExpression, context: ExprContext): Expr[] {
  const known = Object.hasOwn(parameters, name.text) ? parameters[name.text] : undefined;
  if (!known) throw notSupported(`a named argument of ${name.text}`).hinting("pass them in order");
  const names = Object.keys(known);
  const given = new Map(
    args.map((arg, at) => (arg.kind === "named-argument" ? [arg.name.text, arg.value] : [names[at] ?? "", arg])),
  );
  const misfit = (): never => {
    throw typeMismatch(`these arguments do not fit ${name.text}`).hinting(`its parameters are (${names.join(", ")})`);
  };
  if (given.size < args.length || [...given.keys()].some((each) => !names.includes(each))) misfit();
  return names.map((each) => {
    const node = given.get(each);
    return node ? bindExpr(node, context) : (known[each] ?? misfit());
  });
}

export function bindSqlArguments(node: CallExpression, context: ExprContext): Expr[] {
  if (node.args.some(({ kind }) => kind === "named-argument")) return bindNamed(node, context);
  return node.args.map((arg) => bindExpr(arg, context));
}
