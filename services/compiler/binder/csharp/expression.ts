// The expressions that only C# has.
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, syntaxError, typeMismatch } from "#lib/errors/codes/compile.ts";
import type { DataType } from "#lib/types/data-type.ts";
import { sameKernelType } from "#lib/types/forms.ts";
import { letValue } from "../../functions/core/lambda.ts";
import { recordOf } from "../../functions/core/nested.ts";
import { extended } from "../../functions/scope/collection-members.ts";
import { construct, initialise, sizedArray } from "../../functions/scope/construction.ts";
import { typeObject } from "../../functions/scope/objects.ts";
import { defaultOf, required, scopeName, systemName } from "../../functions/scope/types.ts";
import { type Expr, falseLiteral, literal } from "../../plan/expr.ts";
import { caseWhen, isNull, not } from "../../plan/operations.ts";
import type { Creation, CSharpExpression, TypeName } from "../../syntax/ast.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { admitsNull, bindType } from "../types.ts";
import { inOrder } from "./arguments.ts";
import { bindFunction } from "./functions.ts";
import { Locals } from "./locals.ts";

function typeOf(node: TypeName, { binding }: ExprContext): DataType {
  return bindType(node, binding.library, binding.typeAliases);
}

function bindDefault(node: TypeName, context: ExprContext): Expr {
  const type = typeOf(node, context);
  return admitsNull(node, type, context.binding.library) ? literal(null, type) : defaultOf(type);
}

function bindCreation(node: Creation, context: ExprContext): Expr {
  const { binding } = context;
  if (systemName(node.type.name) === "HashSet") {
    const list = bindCreation({ ...node, type: { ...node.type, name: "List" } }, context);
    return binding.library.member(list, "Distinct", [], binding);
  }
  const type = typeOf(node.type, context);
  const names = type.kind === "record" ? [type.fields.map(({ name }) => name.toLowerCase())] : [];
  const args = inOrder(node.args, `new ${node.type.name}`, names).map((arg) => bindExpr(arg, context));
  const items = node.items?.map((item) =>
    (item.kind === "row" ? item.items : [item]).map((part) => bindExpr(part, context)),
  );
  const [first] = args;
  if (node.type.name === "[]" && first) {
    if (!items) return sizedArray(type, first, bindDefault(present(node.type.arguments[0]), context));
    if (first.kind !== "literal" || Number(first.value) !== items.length)
      throw typeMismatch("the array's size differs from the number of its items");
  } else if (items && first) {
    return extended(required(construct(type, args), `the argument of new ${node.type.name}`), initialise(type, items));
  }
  return items ? initialise(type, items) : construct(type, args);
}

export function bindCSharp(node: CSharpExpression, context: ExprContext): Expr {
  switch (node.kind) {
    case "lambda":
      throw typeMismatch("a lambda is not a value").hinting("pass it to a LINQ method, or DECLARE it with a Func type");
    case "named-argument":
    case "out":
      throw invalidQuery(`${node.kind === "out" ? "an out" : "a named"} argument is not allowed here`);
    case "sql-comparison":
      throw syntaxError(`${node.symbol} does not compare in SCOPE`)
        .at(node.at)
        .hinting(`did you mean "${node.symbol === "=" ? "==" : "!="}"?`);
    case "creation":
      return bindCreation(node, context);
    case "object":
      return recordOf(node.fields.map(({ name, value }) => [name.text, bindExpr(value, context)]));
    case "invocation": {
      const callee = bindFunction(node.callee, context);
      if (callee) return callee.apply(node.args.map((arg) => bindExpr(arg, context)));
      throw typeMismatch(`${scopeName(bindExpr(node.callee, context).type)} is not a function`).at(node.callee.span);
    }
    case "null-conditional":
      return letValue(bindExpr(node.receiver, context), (receiver) => {
        const locals = new Locals(context.locals, new Map([[node.name.text, receiver]]));
        const value = bindExpr(node.access, { ...context, locals });
        return caseWhen([[isNull(receiver), literal(null, value.type)]], value);
      });
    case "default":
      return bindDefault(node.type, context);
    case "typeof":
      return typeObject(typeOf(node.type, context));
    case "is": {
      // Every value has the type that it is declared with.
      const [value, type] = [bindExpr(node.operand, context), typeOf(node.type, context)];
      return scopeName(value.type) === scopeName(type) ? not(isNull(value)) : falseLiteral;
    }
    case "as": {
      const [value, type] = [bindExpr(node.operand, context), typeOf(node.type, context)];
      if (value.type.kind === "null") return literal(null, type);
      if (value.type.kind === type.kind && (type.kind === "decimal" || sameKernelType(value.type, type))) return value;
      throw typeMismatch(`as cannot make ${scopeName(type)} of ${scopeName(value.type)}`).hinting(
        "use a cast or Convert",
      );
    }
    case "checked":
    case "unchecked":
      return bindExpr(node.operand, { ...context, wraps: node.kind === "unchecked" });
  }
}
