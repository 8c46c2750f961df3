// Aggregates with DISTINCT that show their values or their order, where the kernel would compare those wrongly.
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { lambdaName, quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, type DataType } from "#lib/types/data-type.ts";
import { comparesByKey, equatable, hasSpellings, keyed, sortedValue, unkeyed } from "../functions/core/keys.ts";
import { letValue, mapItems } from "../functions/core/lambda.ts";
import { lower, type Template, total } from "../functions/core/lowering.ts";
import type { Reduce } from "../functions/library.ts";
import { type Expr, exprKey, type Reducer } from "../plan/expr.ts";
import { kernelReducer } from "../plan/operations.ts";
import type { Ordering, PendingReduction } from "./reductions.ts";

const listed = kernelReducer("array_agg", { orderSensitive: true });

export function needsDistinctList(name: string, { type }: Expr): boolean {
  // A sum has the most places of its terms.
  return /^(?:array|jsonb?)_agg$/.test(name) ? comparesByKey(type) : /^(?:sum|avg)$/.test(name) && hasSpellings(type);
}

function withoutRepeats(sorted: Expr): Expr {
  if (!hasSpellings(sorted.type)) return sorted;
  const at = lambdaName();
  const template: Template = (list, keys) =>
    `list_select(${list}, list_filter(range(1, len(${list}) + 1), lambda ${at}: ${at} = 1 OR ${keys}[${at}] IS DISTINCT FROM ${keys}[${at} - 1]))`;
  return letValue(sorted, (list) => lower("without repeats", [list, equatable(list)], list.type, template, total));
}

function reduceList(reducer: Reducer, list: Expr, type: DataType): Expr {
  const apply = (name: string, [items = "", ...options]: readonly string[]): string =>
    `list_aggr(${[items, quoteText(name), ...options].join(", ")})`;
  return lower(`${reducer.name} of a list`, [list], type, (sql) => reducer.emit([sql], apply, type));
}

/** Applies reducers of `value` alone to the sorted list of its distinct values. */
export function overDistinctList(
  value: Expr,
  order: readonly Ordering[],
  collect: (reduction: Pick<PendingReduction, "reducer" | "args" | "order">, type: DataType) => Expr,
): Reduce {
  if (order.some(({ expr }) => exprKey(sortedValue(expr)) !== exprKey(value)))
    throw invalidQuery("an aggregate with DISTINCT can be ordered only by its argument");
  // The kernel sorts distinct values only by themselves.
  const expr = keyed(value);
  const sorted = [{ descending: false, nullsFirst: false, ...order[0], expr }];
  const keys = collect({ reducer: listed, args: [expr], order: sorted }, arrayOf(expr.type));
  const values = withoutRepeats(mapItems(keys, (key) => unkeyed(key, value.type)));
  return (reducer, _, type) => (reducer.name === listed.name ? values : reduceList(reducer, values, type));
}
