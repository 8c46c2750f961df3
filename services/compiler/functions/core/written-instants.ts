// Which quoted texts of a script were read as instants, and so in the session's zone.
import type { Expr } from "../../plan/expr.ts";

const origins = new WeakMap<Expr, object>();
const instants = new WeakSet<object>();

/** `node` is the syntax that the literal stands for. */
export function written(literal: Expr, node: object): Expr {
  origins.set(literal, node);
  return literal;
}

export function readAsInstant(literal: Expr): void {
  const node = origins.get(literal);
  if (node) instants.add(node);
}

export function wasReadAsInstant(node: object): boolean {
  return instants.has(node);
}
