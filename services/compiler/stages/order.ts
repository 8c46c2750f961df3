// Top-N and sorting across vertices.

import { present } from "#lib/errors/assert.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { directionSql } from "../emit/plan-sql.ts";
import type { ColumnSet } from "../plan/columns.ts";
import { type Column, call, type Expr, literal, type Operation, type Reducer } from "../plan/expr.ts";
import { caseWhen, compare, random } from "../plan/operations.ts";
import { aggregate, compute, join, type Limit, largestRowCount, type Plan, type SortKey } from "../plan/plan.ts";
import { useShared } from "../plan/program.ts";
import { above, exchange, gathered, type Placed, type Placer } from "./placement.ts";
import { keySource } from "./sort-sample.ts";

/** Each vertex keeps as many rows as could matter; one picks among those. */
export function placeLimit(node: Limit, input: Placed, placer: Placer): Placed {
  const most = node.count === undefined ? undefined : node.count + node.offset;
  const candidates =
    input.spread && most !== undefined && most <= largestRowCount
      ? above({ ...node, count: most, offset: 0n }, input)
      : input;
  return above(node, gathered(candidates, placer));
}

const [samplesPerPartition, leastSamples] = [200, 5000];

const sortedList: Reducer = { name: "sorted_list", emit: (args, apply) => `list_sort(${apply("list", args)})` };

/** Bytes that compare as the rows do. */
function sortKeyOf(order: readonly SortKey[]): Expr {
  const directions = order.map((key) => quoteText(directionSql(key)));
  // The last, empty text keeps the kernel from packing a short key into an integer.
  const emit: Operation["emit"] = (args) =>
    `create_sort_key(${args.map((arg, index) => `${arg}, ${directions[index]}`).join(", ")}, '', 'ASC NULLS LAST')`;
  return call(
    { name: "sort_key", total: true, emit },
    order.map(({ column }) => column),
    types.bytes,
  );
}

function quantileOf(sorted: Column, index: number, parts: number): Expr {
  const emit: Operation["emit"] = ([list]) => `${list}[1 + len(${list}) * ${index} // ${parts}]`;
  return call({ name: `quantile_${index}_of_${parts}`, total: true, emit }, [sorted], types.bytes);
}

/** A binary search among the bounds. */
function partitionOf(key: Column, bounds: readonly Column[], first = 0): Expr {
  if (bounds.length === 0) return literal(first, types.int32);
  const middle = bounds.length >> 1;
  const lower = partitionOf(key, bounds.slice(0, middle), first);
  return caseWhen(
    [[compare("<", key, present(bounds[middle])), lower]],
    partitionOf(key, bounds.slice(middle + 1), first + middle + 1),
  );
}

/** Gives each vertex one range of the keys, so that sorting each and joining them end to end sorts the whole. */
export function sortedAcrossVertices(
  input: Placed,
  order: readonly SortKey[],
  needed: ColumnSet,
  placer: Placer,
): Placed {
  const { width, forced, estimator, bytesPerVertex } = placer;
  // The kernel's sort keys put '1 day' after '25 hours'.
  const hasSortKey = order.every(({ column }) => !kernelType(column.type).includes("INTERVAL"));
  if (!input.spread || !hasSortKey || (!forced && estimator.bytes(input.plan, needed) <= bytesPerVertex))
    return gathered(input, placer);
  const keyOf = (columns: readonly Column[]): Expr =>
    sortKeyOf(order.map((key, index) => ({ ...key, column: present(columns[index]) })));
  const columns = order.map(({ column }) => column);
  const { plan, partition } = inRanges(
    input,
    { columns, keyOf, ranges: width, sample: forced ? undefined : keySource(input.plan, columns, placer) },
    needed,
    placer,
  );
  return { plan: exchange({ plan, spread: true }, { kind: "range", order, partition }, placer), spread: true };
}

interface RangeRequest {
  readonly columns: readonly Column[];
  /** Bytes that compare as the rows do. */
  keyOf(columns: readonly Column[]): Expr;
  readonly ranges: number;
  /** Rows with the same `columns` to take the bounds from, in place of the input itself. */
  readonly sample?: Placed | undefined;
}

/** The rows are written where they are, and read once for the sample and once more to be sent. */
function keptWaiting(
  input: Placed,
  columns: readonly Column[],
  needed: ColumnSet,
  { ids, define }: Placer,
): { waiting: Plan; source: Placed; sampled: readonly Column[] } {
  const id = ids.rowset();
  define({ id, name: "unsorted rows" }, input);
  const plan = useShared(id, columns, (column) => ids.like(column));
  const sampled = plan.reads.map(({ column }) => column);
  return { waiting: useShared(id, [...needed.values()]), source: { plan, spread: input.spread }, sampled };
}

/** The rows, where they are, and an expression that divides them into ranges of about the same size. */
export function inRanges(
  input: Placed,
  { columns, keyOf, ranges, sample: standIn }: RangeRequest,
  needed: ColumnSet,
  placer: Placer,
): { plan: Plan; partition: Expr } {
  const { ids } = placer;
  const { waiting, source, sampled } = standIn
    ? { waiting: input.plan, source: standIn, sampled: columns }
    : keptWaiting(input, columns, needed, placer);
  const [key, sampledKey, draw] = [
    ids.column("sort key", types.bytes),
    ids.column("sort key", types.bytes),
    ids.column("draw", types.float64),
  ];

  // A uniform sample, the rows with the lowest random numbers, gives the bounds.
  const drawn = compute(source.plan, [
    { column: sampledKey, expr: keyOf(sampled) },
    { column: draw, expr: call(random, [], types.float64) },
  ]);
  const byDraw = [{ column: draw, descending: false, nullsFirst: false }];
  const lowest: Limit = {
    kind: "limit",
    input: drawn,
    order: byDraw,
    count: BigInt(Math.max(leastSamples, samplesPerPartition * ranges)),
    offset: 0n,
  };
  const sample = placeLimit(lowest, { plan: drawn, spread: source.spread }, placer);

  const sorted = ids.column("sample", arrayOf(types.bytes));
  const quantiles = Array.from({ length: ranges - 1 }, (_, index) => ({
    column: ids.column(`bound ${index + 1}`, types.bytes),
    expr: quantileOf(sorted, index + 1, ranges),
  }));
  const bounds = compute(
    aggregate(sample.plan, [], [{ column: sorted, reducer: sortedList, args: [sampledKey] }]),
    quantiles,
  );

  const rows = compute(waiting, [{ column: key, expr: keyOf(columns) }]);
  const copied = input.spread ? exchange({ plan: bounds, spread: false }, { kind: "broadcast" }, placer) : bounds;
  const partition = partitionOf(
    key,
    quantiles.map(({ column }) => column),
  );
  return { plan: join("inner", rows, copied), partition };
}
