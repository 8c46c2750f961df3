// The arguments of a call in C#: values, functions, names and `out`.
import { notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { functionExpr } from "../../functions/core/lambda.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Expression } from "../../syntax/ast.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { bindFunction } from "./functions.ts";

/** Puts named arguments in their places, by the first list of parameters that they fit. */
export function inOrder(
  nodes: readonly Expression[],
  callee: string,
  forms: readonly (readonly string[])[],
): Expression[] {
  const first = nodes.find((node) => node.kind === "named-argument");
  if (!first) return [...nodes];
  if (forms.length === 0)
    throw notSupported(`a named argument of ${callee}`).at(first.span).hinting("pass them in order");
  for (const names of forms) {
    const placed: Expression[] = [];
    for (const [at, node] of nodes.entries()) {
      const place = node.kind === "named-argument" ? names.indexOf(node.name.text) : at;
      if (place >= 0) placed[place] = node.kind === "named-argument" ? node.value : node;
    }
    if (placed.length === nodes.length && placed.filter(Boolean).length === nodes.length) return placed;
  }
  const known = forms.map((names) => `(${names.join(", ")})`).join(" or ");
  throw typeMismatch(`these arguments do not fit ${callee}`).at(first.span).hinting(`its parameters are ${known}`);
}

export function bindArguments(nodes: readonly Expression[], context: ExprContext): Expr[] {
  return nodes.map((node) => {
    const value = bindFunction(node, context);
    return value ? functionExpr(value) : bindExpr(node, context);
  });
}
