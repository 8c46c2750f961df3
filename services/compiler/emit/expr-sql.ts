import { present } from "#lib/errors/assert.ts";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { kernelType } from "#lib/types/forms.ts";
import { type Call, type Column, canFail, type Expr, isCall, type Literal, someExpr } from "../plan/expr.ts";
import { andOperation, coalesceOperation, orOperation } from "../plan/operations.ts";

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

/** For each operation that may stop early, the test by which an argument settles it, and what may then stand for the rest. */
const shortCircuits = new Map([
  [andOperation, { settles: "IS FALSE", rest: "false" }],
  [orOperation, { settles: "IS TRUE", rest: "true" }],
  [coalesceOperation, { settles: "IS NOT NULL", rest: "NULL" }],
]);

/** A guard repeats the earlier arguments, so nested ones would double at each level. */
const maxGuardLength = 4000;

/** The kernel may compute any argument of these for every row, unless it stands in a CASE. */
function argumentsSql({ operation, args }: Call): string[] {
  const [sqls, rule] = [args.map(exprSql), shortCircuits.get(operation)];
  if (!rule) return sqls;
  let guard = "";
  return args.map((arg, at) => {
    const sql = present(sqls[at]);
    const guarded = guard && canFail(arg) ? `CASE ${guard}ELSE ${sql} END` : sql;
    const isRepeatable = !someExpr(
      arg,
      (part) => part.kind === "call" && (!!part.operation.volatile || !!part.operation.user),
    );
    if (isRepeatable && guard.length + sql.length < maxGuardLength)
      guard += `WHEN (${sql}) ${rule.settles} THEN ${rule.rest} `;
    return guarded;
  });
}

/** Its terms stay apart, so that the kernel can make keys of a join or filters of a scan of them. */
export function conditionSql(condition: Expr): string {
  return isCall(condition, andOperation)
    ? andOperation.emit(condition.args.map(conditionSql), condition)
    : exprSql(condition);
}

export function exprSql(expr: Expr): string {
  switch (expr.kind) {
    case "column":
      return aliasOf(expr);
    case "literal":
      return literalSql(expr);
    case "call":
      return expr.operation.emit(argumentsSql(expr), expr);
    case "subquery":
      throw internalError("a subquery survived decorrelation");
  }
}
