// Lambdas and Func values. A call is bound anew where it stands, with the types of its arguments.
import { present } from "#lib/errors/assert.ts";
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import type { DataType } from "#lib/types/data-type.ts";
import { abstraction, type FunctionValue, functionOf, letValues } from "../../functions/core/lambda.ts";
import { recordField } from "../../functions/core/nested.ts";
import { systemName } from "../../functions/scope/types.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Expression, Lambda, TypeName } from "../../syntax/ast.ts";
import { blaming } from "../context.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { refuseDuplicates } from "../scope.ts";
import { bindStatedType, bindType } from "../types.ts";
import { bindBlock } from "./blocks.ts";
import { Locals } from "./locals.ts";
import { isMethodGroup } from "./members.ts";

export function isFuncType(type: TypeName): boolean {
  return systemName(type.name) === "Func" && type.arguments.length > 0;
}

function ofLambda(node: Lambda, returns: DataType | undefined, context: ExprContext): FunctionValue {
  const { library } = context.binding;
  refuseDuplicates(
    "parameter",
    node.parameters.flatMap(({ names }) => names),
  );
  const apply = (...args: Expr[]): Expr => {
    const locals = new Locals(context.locals);
    for (const [at, { names, type }] of node.parameters.entries()) {
      const arg = present(args[at]);
      const stated = bindStatedType(type, context.binding);
      const value = type && stated ? blaming(type.span, () => library.assign(arg, stated)) : arg;
      for (const { text } of names) locals.own.set(text, names.length > 1 ? recordField(value, text) : value);
    }
    return bindBlock(node.body, node.span, locals, { context: { ...context, inLambda: true }, returns });
  };
  return { arity: node.parameters.length, apply: (args) => letValues(args, apply) };
}

/** `int.Parse` or the name of a user's function, without arguments. */
function ofMethodGroup(node: Expression & { kind: "member" | "name" }, context: ExprContext): FunctionValue {
  const { span } = node;
  const apply = (values: readonly Expr[]): Expr => {
    const locals = new Locals(context.locals, new Map(values.map((value, at) => [`argument ${at}`, value])));
    const args = [...locals.own.keys()].map(
      (text): Expression => ({ kind: "name", name: { text, exact: true, span }, span }),
    );
    return bindExpr(node.kind === "member" ? { ...node, args } : { ...node, kind: "call", args }, {
      ...context,
      locals,
    });
  };
  return { arity: undefined, apply };
}

/** The function that the expression denotes, if it denotes one. */
export function bindFunction(node: Expression, context: ExprContext, returns?: DataType): FunctionValue | undefined {
  if (node.kind === "lambda") return ofLambda(node, returns, context);
  if (node.kind === "variable") return functionOf(context.binding.variables.get(node.name));
  if (node.kind === "cast" && isFuncType(node.type)) return bindFunc(node.operand, node.type, context);
  const [only] = node.kind === "creation" ? node.args : [];
  if (node.kind === "creation" && only && isFuncType(node.type)) return bindFunc(only, node.type, context);
  const named = node.kind === "member" || node.kind === "name";
  return named && isMethodGroup(node, context) ? ofMethodGroup(node, context) : undefined;
}

/** A function of the type `Func<..., TResult>`. */
export function bindFunc(node: Expression, type: TypeName, context: ExprContext): FunctionValue & { check(): void } {
  const { library, typeAliases } = context.binding;
  // A parameter that is an `object` keeps the type of each call's argument.
  const isObject = (each: TypeName): boolean => /^[oO]bject$/.test(systemName(each.name));
  const parameters = type.arguments
    .slice(0, -1)
    .map((each) => (isObject(each) ? undefined : bindType(each, library, typeAliases)));
  const returns = bindType(present(type.arguments.at(-1)), library, typeAliases);
  const inner = bindFunction(node, context, returns);
  if (!inner || (inner.arity ?? parameters.length) !== parameters.length) {
    throw typeMismatch(`expected a lambda of ${parameters.length} parameter(s)`).at(node.span);
  }
  const apply = (args: readonly Expr[]): Expr => {
    if (args.length !== parameters.length) {
      throw typeMismatch(`the function takes ${parameters.length} argument(s), not ${args.length}`);
    }
    const typed = args.map((arg, at) => library.assign(arg, parameters[at] ?? library.settle(arg).type));
    return library.assign(inner.apply(typed), returns);
  };
  const check = (): void => {
    if (parameters.every((each) => each !== undefined)) abstraction(parameters, (...args) => apply(args));
  };
  return { arity: parameters.length, apply, check };
}
