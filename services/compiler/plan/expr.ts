import { type DataType, types } from "#lib/types/data-type.ts";
import { typeKey } from "#lib/types/forms.ts";
import type { UserFunction } from "#lib/user-code/plan.ts";
import type { Plan } from "./plan.ts";

/** A column of a plan. Its id is unique in the job; its name is only for people. */
export interface Column {
  readonly kind: "column";
  readonly id: number;
  readonly name: string;
  readonly type: DataType;
}

export interface Literal {
  readonly kind: "literal";
  readonly type: DataType;
  /** Text that the kernel casts exactly to the type: `true`, `-1.50`, `2024-03-01`. */
  readonly value: string | null;
  /** A quoted SQL literal or a parameter: text until its context asks for another type. */
  readonly untyped?: boolean;
}

/** One way of computing a value. The dialects' rules end here: the optimiser sees only these properties. */
export interface Operation {
  /** Two operations of one name and result type compute the same. Plans print it. */
  readonly name: string;
  /** Kernel SQL of exactly the call's type, safe to use as an operand. An argument is mentioned once: see `once`. */
  emit(args: readonly string[], call: Call): string;
  /** A null argument always gives null. */
  readonly strict?: boolean;
  /** No arguments can make it fail, so it may be evaluated for rows that the script would not have given it. */
  readonly total?: boolean;
  /** The same arguments may give another answer. */
  readonly volatile?: boolean;
  /** It is a lambda's parameter, and has no value outside that lambda. */
  readonly parameter?: boolean;
  /** What a vertex must register for it. */
  readonly user?: UserFunction;
}

export interface Call {
  readonly kind: "call";
  readonly operation: Operation;
  readonly args: readonly Expr[];
  readonly type: DataType;
}

/** A query inside an expression. It may mention the columns of enclosing queries. Decorrelation removes them all. */
export interface Subquery {
  readonly kind: "subquery";
  /** `scalar` gives `value` of the only row, `any` whether `value` holds for some row, with SQL's three truth values. */
  readonly mode: "scalar" | "any";
  readonly plan: Plan;
  readonly value: Expr;
  readonly type: DataType;
}

export type Expr = Column | Literal | Call | Subquery;

/** An aggregate or window function of the kernel. Those like AVG, which are built from others, never get this far. */
export interface Reducer {
  readonly name: string;
  /** Kernel SQL of exactly `type`. `apply` writes the one call of a kernel function with its DISTINCT, FILTER or OVER. */
  emit(
    args: readonly string[],
    apply: (kernelFunction: string, args: readonly string[]) => string,
    type: DataType,
  ): string;
  /** Combines the results of parts of a group, which have the result's type. Absent where that is impossible. */
  readonly merge?: () => Reducer;
  /** Its result for no rows, where that is not null. */
  readonly whenEmpty?: string;
  /** Repeated values do not change it, so DISTINCT is idle. */
  readonly ignoresDuplicates?: boolean;
  /** The order in which rows arrive can change it, as with a floating-point sum. */
  readonly orderSensitive?: boolean;
  readonly user?: UserFunction;
}

export function literal(value: string | number | boolean | null, type: DataType): Literal {
  return { kind: "literal", type, value: value === null ? null : String(value) };
}

export const trueLiteral = literal(true, types.boolean);
export const falseLiteral = literal(false, types.boolean);

export function call(operation: Operation, args: readonly Expr[], type: DataType): Call {
  return { kind: "call", operation, args, type };
}

export function isCall(expr: Expr, operation: Operation): expr is Call & { readonly operation: Operation } {
  return argsOf(expr, operation) !== undefined;
}

/** The arguments, if the expression is a call of that operation. */
export function argsOf(expr: Expr, operation: Operation): readonly Expr[] | undefined {
  return expr.kind === "call" && !expr.operation.user && expr.operation.name === operation.name ? expr.args : undefined;
}

export function isLiteral(expr: Expr, value: string | boolean | null): boolean {
  return expr.kind === "literal" && expr.value === (value === null ? null : String(value));
}

/** Whether `test` holds for the expression or any part of it, not looking into subqueries. */
export function someExpr(expr: Expr, test: (part: Expr) => boolean): boolean {
  return test(expr) || (expr.kind === "call" && expr.args.some((arg) => someExpr(arg, test)));
}

export function isVolatile(expr: Expr): boolean {
  return someExpr(expr, (part) => part.kind === "call" && part.operation.volatile === true);
}

export function canFail(expr: Expr): boolean {
  return someExpr(expr, (part) => part.kind === "subquery" || (part.kind === "call" && !part.operation.total));
}

export function sizeOf(expr: Expr): number {
  return expr.kind === "call" ? expr.args.reduce((size, arg) => size + sizeOf(arg), 1) : 1;
}

/** The same call with each argument mapped; the same object if none changed. */
export function mapArgs(expr: Expr, map: (arg: Expr) => Expr): Expr {
  if (expr.kind !== "call") return expr;
  const args = expr.args.map(map);
  return args.every((arg, index) => arg === expr.args[index]) ? expr : { ...expr, args };
}

const keys = new WeakMap<Expr, string>();
let subqueryCount = 0;

/** Equal for expressions that are written alike. */
export function exprKey(expr: Expr): string {
  if (expr.kind === "column") return `#${expr.id}`;
  let key = keys.get(expr);
  if (key === undefined) {
    if (expr.kind === "subquery") key = `subquery${subqueryCount++}`;
    else if (expr.kind === "literal") key = `${JSON.stringify(expr.value)}:${typeKey(expr.type)}`;
    else
      key = `${expr.operation.user?.kernelName ?? expr.operation.name}(${expr.args.map(exprKey).join(",")}):${typeKey(expr.type)}`;
    keys.set(expr, key);
  }
  return key;
}
