// PostgreSQL has a function behind each operator, such as `int4pl` for `+`.
import type { Expr } from "../../plan/expr.ts";
import { sqlOperator } from "./operators.ts";
import { sqlAssign, sqlCast, sqlType } from "./types.ts";

const symbols: ReadonlyMap<string, string> = new Map(
  Object.entries({
    eq: "=",
    ne: "<>",
    lt: "<",
    le: "<=",
    gt: ">",
    ge: ">=",
    cat: "||",
    pl: "+",
    add: "+",
    mi: "-",
    sub: "-",
    mul: "*",
    div: "/",
    mod: "%",
  }),
);

/** Undefined if the name is not one of those. */
export function callOperatorFunction(name: string, args: readonly Expr[]): Expr | undefined {
  const [, type = "", ending = ""] = /^(int[248]|float[48]|bool|text|numeric(?=_))_?(\w+)$/.exec(name) ?? [];
  const symbol = symbols.get(ending);
  if (!symbol || args.length !== 2) return undefined;
  return sqlOperator(
    symbol,
    args.map((arg) => (type === "numeric" ? sqlCast : sqlAssign)(arg, sqlType(type, []))),
  );
}
