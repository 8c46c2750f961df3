// The aggregates and window functions that mean the same in both dialects.
import { outOfRange } from "#lib/errors/codes/evaluation.ts";
import { arrayOf, type DataType, isInteger, maxDecimalPrecision, types } from "#lib/types/data-type.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { Expr, Reducer } from "../../plan/expr.ts";
import { anyValue, count, exactSum, kernelReducer, rowNumber } from "../../plan/operations.ts";
import type { AggregateFunction, Reduce } from "../library.ts";
import { type Rules, settle, unify } from "./coercion.ts";
import { asDecimal, convert } from "./conversions.ts";
import { divideDecimals } from "./decimal-division.ts";
import { extreme } from "./keys.ts";
import { lower, message, total } from "./lowering.ts";
import { bitsOf, decimalOf, digitsOf, wholeDigits } from "./numbers.ts";
import { Overloads, type Row, rule } from "./overloads.ts";

type Reduction = (reduce: Reduce, ...args: Expr[]) => Expr;

/** A signature as in overloads.ts, and what it computes. */
export type ReducerRow = readonly [signature: string, build: Reduction];

export function aggregateTable(
  rules: Rules,
  aggregates: readonly ReducerRow[],
  windows: readonly ReducerRow[],
): ReadonlyMap<string, AggregateFunction> {
  const table = new Map<string, AggregateFunction>();
  for (const [use, rows] of [["aggregate", aggregates] as const, ["window", windows] as const]) {
    const nameOf = (signature: string): string => signature.slice(0, signature.indexOf("("));
    for (const name of new Set(rows.map(([signature]) => nameOf(signature)))) {
      const forms = (reduce: Reduce): Row[] =>
        rows
          .filter(([signature]) => nameOf(signature) === name)
          .map(([signature, build]) => rule(signature, (...args) => build(reduce, ...args)));
      table.set(name, { use, build: (args, reduce) => new Overloads(forms(reduce), rules).call(use, name, args) });
    }
  }
  return table;
}

/** A reducer that gives the same when applied to its own partial results. */
export function selfMerging(name: string, properties: Omit<Reducer, "name" | "emit" | "merge">): Reducer {
  const reducer: Reducer = kernelReducer(name, { ...properties, merge: () => reducer });
  return reducer;
}

const floatSum = selfMerging("sum", { orderSensitive: true });
const ordered = (name: string): Reducer => kernelReducer(name, { orderSensitive: true });

export const countOf: Reduction = (reduce, ...args) => reduce(count, args, types.int64);

/** A bigint for integers of up to 32 bits, and otherwise 38 digits. */
export function sumExact(reduce: Reduce, value: Expr): Expr {
  const { scale, trimmed } = digitsOf(value.type);
  const small = isInteger(value.type) && bitsOf(value.type) <= 32;
  return reduce(exactSum, [value], small ? types.int64 : decimalOf(maxDecimalPrecision, scale, trimmed));
}

export function sumFloat(reduce: Reduce, value: Expr): Expr {
  return reduce(floatSum, [value], types.float64);
}

export function averageExact(reduce: Reduce, value: Expr, dialect: Dialect): Expr {
  const [sum, rows] = [asDecimal(sumExact(reduce, value)), asDecimal(countOf(reduce, value))];
  return divideDecimals(sum, rows, dialect === "scope", wholeDigits(digitsOf(value.type)));
}

export function averageFloat(reduce: Reduce, value: Expr, sum = sumFloat(reduce, value)): Expr {
  const parts = [sum, countOf(reduce, value)];
  return lower("mean", parts, types.float64, (sum, rows) => `${sum} / ${rows}`, total);
}

/** A function whose result is one of its first argument's values. */
export function picking(reducer: Reducer, dialect: Dialect): Reduction {
  return (reduce, value, ...rest) => {
    const settled = settle(value, dialect);
    return reduce(reducer, [settled, ...rest], settled.type);
  };
}

export function giving(reducer: Reducer, type: DataType): Reduction {
  return (reduce, ...args) => reduce(reducer, args, type);
}

/** These do not merge: sums of squares would, but lose their digits when the mean is large. */
export function statistic(name: string): Reduction {
  return giving(ordered(name), types.float64);
}

export function collecting(dialect: Dialect): Reduction {
  return (reduce, value) => {
    const element = settle(value, dialect);
    return reduce(ordered("array_agg"), [element], arrayOf(element.type));
  };
}

/** By their names in SQL. */
export function commonAggregates({ dialect }: Rules): ReducerRow[] {
  return [
    ["count(any?)", countOf],
    ...["min", "max"].map((name): ReducerRow => {
      const pick = picking(selfMerging(name, { ignoresDuplicates: true }), dialect);
      return [`${name}(any)`, (reduce, value) => extreme([value], (key) => pick(reduce, key))];
    }),
    ["any_value(any)", picking(anyValue, dialect)],
    ["array_agg(any)", collecting(dialect)],
  ];
}

function place(n: Expr): Expr {
  if (n.kind === "literal" && Number(n.value) > 0) return n;
  return lower("place", [n], n.type, String, {
    checks: (sql) => [[`${sql} < 1`, outOfRange, message`nth_value counts from 1, not ${sql}`]],
  });
}

export function commonWindows(rules: Rules): ReducerRow[] {
  const { dialect } = rules;
  const neighbour =
    (name: string): Reduction =>
    (reduce, value, ...rest) => {
      const [offset, fallback] = rest;
      if (!offset || !fallback) return picking(ordered(name), dialect)(reduce, value, ...rest);
      const [unified = value, otherwise = fallback] = unify([value, fallback], name, rules);
      return reduce(ordered(name), [unified, offset, otherwise], unified.type);
    };
  const tiles = giving(ordered("ntile"), types.int64);
  return [
    ["row_number()", giving(rowNumber, types.int64)],
    ["rank()", giving(kernelReducer("rank"), types.int64)],
    ["dense_rank()", giving(kernelReducer("dense_rank"), types.int64)],
    ["ntile(int64)", (reduce, n) => convert(tiles(reduce, n), dialect === "sql" ? types.int32 : types.int64, dialect)],
    ["percent_rank()", giving(kernelReducer("percent_rank"), types.float64)],
    ["cume_dist()", giving(kernelReducer("cume_dist"), types.float64)],
    ["lag(any, int64?, any?)", neighbour("lag")],
    ["lead(any, int64?, any?)", neighbour("lead")],
    ["first_value(any)", picking(ordered("first_value"), dialect)],
    ["last_value(any)", picking(ordered("last_value"), dialect)],
    ["nth_value(any, int64)", (reduce, value, n) => picking(ordered("nth_value"), dialect)(reduce, value, place(n))],
  ];
}
