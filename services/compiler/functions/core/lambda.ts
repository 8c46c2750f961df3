// Expressions with parameters. A body is an ordinary argument of its call, so the optimiser sees the columns in it.
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { lambdaName } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType, types } from "#lib/types/data-type.ts";
import { type Call, call, type Expr, type Operation, someExpr } from "../../plan/expr.ts";

/** A body, and the kernel's names for its parameters. */
export interface Abstraction {
  readonly body: Expr;
  /** Tells apart, in keys, lambdas of one body that bind different parameters. */
  readonly label: string;
  sql(bodySql: string | undefined): string;
}

let openParameters = 0;

/** The kernel's time to bind a lambda doubles with each one that it lies in. */
const maxNesting = 14;
const nestings = new WeakMap<Expr, number>();

/** A call with a lambda has its label at the end of its name, and its body as its last argument. */
function nestingOf(expr: Expr): number {
  if (expr.kind !== "call") return 0;
  const body = / p\d+$/.test(expr.operation.name) ? expr.args.length - 1 : -1;
  const nesting =
    nestings.get(expr) ?? expr.args.reduce((most, arg, at) => Math.max(most, nestingOf(arg) + Number(at === body)), 0);
  nestings.set(expr, nesting);
  return nesting;
}

/** Parameters are known by their depth, so that lambdas which are written alike have one key, as GROUP BY needs. */
export function abstraction(parameterTypes: readonly DataType[], build: (...parameters: Expr[]) => Expr): Abstraction {
  const outer = openParameters;
  const names = parameterTypes.map(() => lambdaName());
  const parameters = parameterTypes.map((type, at) =>
    call({ name: `p${outer + at}`, total: true, parameter: true, emit: () => names[at] ?? "" }, [], type),
  );
  openParameters += parameters.length;
  try {
    const body = build(...parameters);
    if (nestingOf(body) >= maxNesting)
      throw limitExceeded("the nesting of lambdas, with those that members need", maxNesting);
    return { body, label: `p${outer}`, sql: (sql) => `lambda ${names.join(", ")}: ${sql}` };
  } finally {
    openParameters = outer;
  }
}

export function isParameter(expr: Expr | undefined): boolean {
  return expr?.kind === "call" && expr.operation.parameter === true;
}

/** The parameters of enclosing lambdas are the shallowest ones. */
export function usesOpenParameter(expr: Expr): boolean {
  return someExpr(expr, (part) => isParameter(part) && Number((part as Call).operation.name.slice(1)) < openParameters);
}

export function isConstant(expr: Expr): boolean {
  return (
    expr.kind === "literal" || (expr.kind === "call" && expr.operation.name === "record" && expr.args.every(isConstant))
  );
}

/** `body` of values that are each computed once. Constants stay in view, since patterns and formats decide the code. */
export function letValues(values: readonly Expr[], body: (...same: Expr[]) => Expr): Expr {
  const computed = values.filter((value) => value.kind !== "column" && !isParameter(value) && !isConstant(value));
  if (computed.length === 0) return body(...values);
  const inner = abstraction(
    computed.map(({ type }) => type),
    (...parameters) => body(...values.map((value) => parameters[computed.indexOf(value)] ?? value)),
  );
  const emit: Operation["emit"] = (sqls) => `invoke(${inner.sql(sqls.at(-1))}, ${sqls.slice(0, -1).join(", ")})`;
  return call({ name: `let ${inner.label}`, total: true, emit }, [...computed, inner.body], inner.body.type);
}

export function letValue(value: Expr, body: (same: Expr) => Expr): Expr {
  return letValues([value], body);
}

/** The body, if the expression comes from `letValues`. */
export function letBody(expr: Expr): Expr | undefined {
  return expr.kind === "call" && expr.operation.name.startsWith("let p") ? expr.args.at(-1) : undefined;
}

/** Applies `map` to the result of any `letValues`, inside it. */
export function underLets(expr: Expr, map: (result: Expr) => Expr): Expr {
  const body = letBody(expr);
  if (expr.kind !== "call" || !body) return map(expr);
  const mapped = underLets(body, map);
  return call(expr.operation, [...expr.args.slice(0, -1), mapped], mapped.type);
}

export function elementOf({ type }: Expr): DataType {
  return type.kind === "array" ? type.element : types.null;
}

/** Takes an item and, if it has a second parameter, the item's position from 0. */
export type PerItem = (item: Expr, position: Expr) => Expr;

function overItems(kernelFunction: string, list: Expr, build: PerItem, type: (body: Expr) => DataType): Expr {
  const fromZero: Operation = { name: "position", total: true, emit: ([at]) => `CAST(${at} - 1 AS INTEGER)` };
  const inner = abstraction([elementOf(list), types.int64], (item, at) =>
    build(item, call(fromZero, [at], types.int32)),
  );
  const emit: Operation["emit"] = ([items, body]) => `${kernelFunction}(${items}, ${inner.sql(body)})`;
  return call({ name: `${kernelFunction} ${inner.label}`, total: true, emit }, [list, inner.body], type(inner.body));
}

export function mapItems(list: Expr, map: PerItem): Expr {
  return overItems("list_transform", list, map, (body) => arrayOf(body.type));
}

export function filterItems(list: Expr, keep: PerItem): Expr {
  return overItems("list_filter", list, keep, () => list.type);
}

/** A function as the argument of a member. It is bound anew for the values that the member gives it. */
export interface FunctionValue {
  /** Unknown for a method that is named without its arguments. */
  readonly arity: number | undefined;
  apply(args: readonly Expr[]): Expr;
}

const functions = new WeakMap<Expr, FunctionValue>();

/** Stands for the function among a call's arguments, or in a variable. It never reaches a plan. */
export function functionExpr(value: FunctionValue): Expr {
  const expr = call({ name: "lambda", emit: () => "" }, [], types.null);
  functions.set(expr, value);
  return expr;
}

export function functionOf(expr: Expr | undefined): FunctionValue | undefined {
  return expr && functions.get(expr);
}

/** Calls it with as many of the values as it takes, or with the `usual` number if that is unknown. */
export function applying(expr: Expr, usual = 1): (...args: Expr[]) => Expr {
  const value = functions.get(expr);
  if (!value) throw new Error("not a function");
  return (...args) => value.apply(args.slice(0, value.arity ?? usual));
}
