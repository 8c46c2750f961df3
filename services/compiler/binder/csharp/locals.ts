// The variables of a lambda. Each maps to an expression for its present value, so an assignment only changes the map.
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Name } from "../../syntax/ast.ts";

export class Locals {
  constructor(
    readonly outer: Locals | undefined,
    readonly own = new Map<string, Expr>(),
  ) {}

  find(name: string): Expr | undefined {
    return this.own.get(name) ?? this.outer?.find(name);
  }

  /** The present value of a variable that is about to be assigned. */
  assignable({ text, span }: Name): Expr {
    const value = this.own.get(text);
    if (value) return value;
    if (this.find(text)) throw invalidQuery(`a lambda cannot change "${text}", which is declared outside it`).at(span);
    throw unknownName("local variable", text).at(span);
  }

  copy(): Locals {
    return new Locals(this.outer, new Map(this.own));
  }

  /** The variables whose values differ from those in an earlier copy. */
  changedSince(earlier: Locals): [name: string, value: Expr][] {
    return [...this.own].filter(([name, value]) => earlier.own.get(name) !== value);
  }
}
