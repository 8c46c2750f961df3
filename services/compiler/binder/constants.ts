import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { evaluate } from "../emit/evaluate.ts";
import type { Expr, Literal } from "../plan/expr.ts";
import { someExpr } from "../plan/expr.ts";
import { type Expression, walkSyntax } from "../syntax/ast.ts";
import { type Binding, blamingAsync, rootContext } from "./context.ts";
import { bindExpr } from "./expression.ts";
import { Scope } from "./scope.ts";

/** An expression that the compiler can evaluate: it sees variables, and no table. With a `scope`, a vertex evaluates it. */
export function bindConstant(node: Expression, what: string, binding: Binding, scope?: Scope): Expr {
  if (hasQuery(node))
    throw invalidQuery(`${what} ${scope ? "" : "must be a constant, so it "}cannot hold a query`).at(node.span);
  const expr = bindExpr(node, { ...rootContext(binding), scope: scope ?? Scope.empty, clause: what });
  if (scope || !someExpr(expr, (part) => part.kind === "call" && part.operation.user !== undefined)) return expr;
  throw invalidQuery(
    `${what} is computed by the compiler, which never runs user code or a pattern that looks around`,
  ).at(node.span);
}

function hasQuery(node: Expression): boolean {
  let found = false;
  walkSyntax(node, ({ kind }) => {
    found ||= kind === "query";
  });
  return found;
}

export async function evaluateConstant(
  node: Expression,
  what: string,
  type: DataType | undefined,
  binding: Binding,
): Promise<Literal> {
  return blamingAsync(node.span, async () => {
    const expr = bindConstant(node, what, binding);
    const [value] = await evaluate([type ? binding.library.assign(expr, type) : expr], binding.surroundings);
    return present(value);
  });
}

export async function evaluateText(node: Expression, what: string, binding: Binding): Promise<string> {
  const { value } = await evaluateConstant(node, what, types.text, binding);
  if (value === null) throw invalidQuery(`${what} cannot be null`).at(node.span);
  return value;
}
