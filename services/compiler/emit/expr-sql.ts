import { internalError } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { kernelType } from "#lib/types/forms.ts";
import type { Column, Expr, Literal } from "../plan/expr.ts";

/** Users' names never reach the kernel, which would confuse `a` with `A`. */
export function aliasOf(column: Column): string {
  return `c${column.id}`;
}

function literalSql({ value, type }: Literal): string {
  if (value !== null) {
    if (type.kind === "boolean") return value === "true" ? "true" : "false";
    if (type.kind === "text") return quoteText(value);
  }
  return `CAST(${value === null ? "NULL" : quoteText(value)} AS ${kernelType(type)})`;
}

export function exprSql(expr: Expr): string {
  switch (expr.kind) {
    case "column":
      return aliasOf(expr);
    case "literal":
      return literalSql(expr);
    case "call":
      return expr.operation.emit(expr.args.map(exprSql), expr);
    case "subquery":
      throw internalError("a subquery survived decorrelation");
  }
}
