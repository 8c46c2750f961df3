// Calls of functions that a vertex registers with its kernel.
import { createHash } from "node:crypto";
import { type DataType, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { type Crossing, type ExportRef, type UserFunction, wireSql } from "#lib/user-code/plan.ts";
import { call, type Expr } from "../../plan/expr.ts";

export function userFunction(
  { module, name }: ExportRef,
  role: UserFunction["role"],
  parameters: readonly Crossing[],
  returns: Crossing,
): UserFunction {
  const digest = createHash("sha1")
    .update(JSON.stringify([module, name, role, parameters, returns]))
    .digest("hex");
  return { module, name, role, parameters: [...parameters], returns, kernelName: `user_${digest.slice(0, 16)}` };
}

export function userCallSql(user: UserFunction, args: readonly string[], argTypes: readonly DataType[]): string {
  const wired = args.map((arg, at) => wireSql(arg, argTypes[at] ?? types.null));
  return `CAST(${user.kernelName}(${wired.join(", ")}) AS ${kernelType(user.returns.type)})`;
}

/** Volatile, so that it is evaluated just where the script says, and never by the compiler. */
export function userCall(user: UserFunction, args: readonly Expr[]): Expr {
  const argTypes = args.map(({ type }) => type);
  const emit = (sqls: readonly string[]): string => userCallSql(user, sqls, argTypes);
  return call({ name: user.name, volatile: true, user, emit }, args, user.returns.type);
}
