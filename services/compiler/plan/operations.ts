// The operations and reducers that the optimiser recognises and builds. Operands already have one type.
import { raise } from "#lib/kernel/sql.ts";
import { type DataType, types } from "#lib/types/data-type.ts";
import { kernelType, sameKernelType } from "#lib/types/forms.ts";
import { call, type Expr, falseLiteral, isCall, isLiteral, type Operation, type Reducer, trueLiteral } from "./expr.ts";

function infix(name: string, symbol: string, strict: boolean): Operation {
  return { name, strict, total: true, emit: (args) => `(${args.join(` ${symbol} `)})` };
}

export const andOperation = infix("AND", "AND", false);
export const orOperation = infix("OR", "OR", false);
export const notOperation: Operation = { name: "NOT", strict: true, total: true, emit: ([arg]) => `(NOT ${arg})` };
export const isNullOperation: Operation = { name: "IS NULL", total: true, emit: ([arg]) => `(${arg} IS NULL)` };

/** `==` is the equality under which null equals null. */
export type Comparison = "=" | "<>" | "<" | "<=" | ">" | ">=" | "==";

export const comparisons: Readonly<Record<Comparison, Operation>> = {
  "=": infix("=", "=", true),
  "<>": infix("<>", "<>", true),
  "<": infix("<", "<", true),
  "<=": infix("<=", "<=", true),
  ">": infix(">", ">", true),
  ">=": infix(">=", ">=", true),
  "==": infix("==", "IS NOT DISTINCT FROM", false),
};

export const inListOperation: Operation = {
  name: "IN",
  total: true,
  emit: ([value, ...list]) => `(${value} IN (${list.join(", ")}))`,
};

/** Later arguments are evaluated only where the earlier ones are null. */
export const coalesceOperation: Operation = {
  name: "coalesce",
  total: true,
  emit: (args) => `COALESCE(${args.join(", ")})`,
};

/** Conditions and results in turn, then the result for when none holds. Only what is reached is evaluated. */
export const caseOperation: Operation = {
  name: "case",
  total: true,
  emit(args) {
    const arms = args.slice(0, -1).map((arg, index) => `${index % 2 === 0 ? "WHEN" : "THEN"} ${arg}`);
    return `CASE ${arms.join(" ")} ELSE ${args.at(-1)} END`;
  },
};

/** A conversion that cannot fail and keeps different values different and in order. */
export const widenOperation: Operation = {
  name: "widen",
  strict: true,
  total: true,
  emit: ([arg], { type }) => `CAST(${arg} AS ${kernelType(type)})`,
};

function connect(operation: Operation, identity: Expr, terms: readonly Expr[]): Expr {
  const neutral = identity === trueLiteral;
  const args = terms
    .flatMap((term) => (isCall(term, operation) ? term.args : [term]))
    .filter((term) => !isLiteral(term, neutral));
  return args.length > 1 ? call(operation, args, types.boolean) : (args[0] ?? identity);
}

export const random: Operation = { name: "random", volatile: true, total: true, emit: () => "random()" };

export function and(terms: readonly Expr[]): Expr {
  return connect(andOperation, trueLiteral, terms);
}

export function or(terms: readonly Expr[]): Expr {
  return connect(orOperation, falseLiteral, terms);
}

export function conjuncts(expr: Expr): readonly Expr[] {
  if (isLiteral(expr, true)) return [];
  return isCall(expr, andOperation) ? expr.args.flatMap(conjuncts) : [expr];
}

export function not(expr: Expr): Expr {
  return call(notOperation, [expr], types.boolean);
}

export function isNull(expr: Expr): Expr {
  return call(isNullOperation, [expr], types.boolean);
}

export function compare(comparison: Comparison, left: Expr, right: Expr): Expr {
  return call(comparisons[comparison], [left, right], types.boolean);
}

export function inList(value: Expr, list: readonly Expr[]): Expr {
  return call(inListOperation, [value, ...list], types.boolean);
}

export function coalesce(first: Expr, ...rest: readonly Expr[]): Expr {
  return call(coalesceOperation, [first, ...rest], first.type);
}

export function caseWhen(arms: readonly (readonly [condition: Expr, result: Expr])[], otherwise: Expr): Expr {
  return call(caseOperation, [...arms.flat(), otherwise], otherwise.type);
}

export function widen(expr: Expr, type: DataType): Expr {
  return sameKernelType(expr.type, type) ? expr : call(widenOperation, [expr], type);
}

/** Fails the job with a user error when evaluated. `message` is text and never null. */
export function fail(kind: { readonly code: string }, message: Expr, type: DataType): Expr {
  const emit: Operation["emit"] = ([text = ""]) => `CAST(${raise(kind, text)} AS ${kernelType(type)})`;
  return call({ name: `fail:${kind.code}`, emit }, [message], type);
}

/** The cast matters: the kernel's 128-bit sums would become doubles in a shuffle. */
export function kernelReducer(name: string, properties: Omit<Reducer, "name" | "emit"> = {}): Reducer {
  return { name, emit: (args, apply, type) => `CAST(${apply(name, args)} AS ${kernelType(type)})`, ...properties };
}

export const exactSum: Reducer = kernelReducer("sum", { merge: () => exactSum });

const sumOfCounts: Reducer = {
  name: "sum",
  whenEmpty: "0",
  emit: (args, apply) => `CAST(COALESCE(${apply("sum", args)}, 0) AS BIGINT)`,
  merge: () => sumOfCounts,
};

/** With no argument, counts rows. */
export const count: Reducer = kernelReducer("count", { whenEmpty: "0", merge: () => sumOfCounts });

/** Some value of the group that is not null. */
export const anyValue: Reducer = kernelReducer("any_value", {
  orderSensitive: true,
  ignoresDuplicates: true,
  merge: () => anyValue,
});

export const rowNumber: Reducer = kernelReducer("row_number", { orderSensitive: true });

export const rank: Reducer = kernelReducer("rank");
