// DECLARE, and the parameters that replace its values.
import { present } from "#lib/errors/assert.ts";
import { badParameter, duplicateName, invalidQuery, notSupported } from "#lib/errors/codes/compile.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { isNested, types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { evaluate } from "../emit/evaluate.ts";
import { functionExpr } from "../functions/core/lambda.ts";
import { type Expr, isVolatile, literal } from "../plan/expr.ts";
import { type Declare, type Expression, type TypeName, walkSyntax } from "../syntax/ast.ts";
import { bindConstant } from "./constants.ts";
import { type Binding, blaming, blamingAsync, rootContext } from "./context.ts";
import { bindFunc, isFuncType } from "./csharp/functions.ts";
import { isNullable } from "./nullability.ts";
import { Scope } from "./scope.ts";
import { admitsNull, bindStatedType } from "./types.ts";

export async function declare(node: Declare, parameters: ReadonlyMap<string, string>, binding: Binding): Promise<void> {
  const { library, variables } = binding;
  const name = node.name.text;
  // An EXTERNAL declaration is only a default.
  if (node.external && variables.has(name)) return;
  if (variables.has(name) || binding.rowsets.has(name)) throw duplicateName("variable", name).at(node.name.span);

  if (node.type && isFuncType(node.type)) {
    variables.set(name, declaredFunction(node.value, node.type, binding));
    return;
  }
  const written = bindConstant(node.value, "a variable's value", binding);
  const type = bindStatedType(node.type, binding) ?? library.settle(written).type;
  const initial = blaming(node.value.span, () => library.assign(written, type));
  const passed = node.external ? parameters.get(name.slice(1)) : undefined;
  const value = await (passed === undefined
    ? blamingAsync(node.value.span, () => settle(initial, binding))
    : parse(passed, initial, node, binding));
  if (node.type && value.kind === "literal" && value.value === null && !admitsNull(node.type, type, library)) {
    throw invalidQuery(`${name} cannot be null`).at(node.value.span).hinting(`declare it as ${node.type.name}?`);
  }
  const nullable = node.type
    ? admitsNull(node.type, type, library)
    : isNullable(node.value, { ...rootContext(binding), scope: Scope.empty, clause: "DECLARE" });
  variables.set(name, { ...value, nullable });
}

/** It keeps the variables and aliases as they are now, wherever and whenever it is called. */
function declaredFunction(node: Expression, type: TypeName, binding: Binding): Expr {
  const variables = new Map<string, Expr>();
  walkSyntax(node, (part) => {
    const value = part.kind === "variable" && binding.variables.get(part.name);
    if (value) variables.set(part.name, value);
  });
  const closure = { ...binding, variables, typeAliases: new Map(binding.typeAliases) };
  const value = bindFunc(node, type, { ...rootContext(closure), scope: Scope.empty, clause: "a Func" });
  blaming(node.span, value.check);
  return functionExpr(value);
}

/** Evaluates now, so that every use sees one value. A collection stays the expression that builds it. */
async function settle(expr: Expr, binding: Binding): Promise<Expr> {
  if (isNested(expr.type) && isVolatile(expr))
    throw notSupported("a variable that holds a seeded Random, or a collection of random values");
  return isNested(expr.type) ? expr : present((await evaluate([expr], binding.surroundings))[0]);
}

async function parse(text: string, { type }: Expr, { name }: Declare, binding: Binding): Promise<Expr> {
  try {
    return await settle(binding.library.assign({ ...literal(text, types.text), untyped: true }, type), binding);
  } catch (error) {
    if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
    throw badParameter(
      `the parameter ${name.text.slice(1)} is ${JSON.stringify(text)}, which is not a valid ${typeName(type, "scope")}`,
    ).at(name.span);
  }
}
