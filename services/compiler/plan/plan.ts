// The relational plan of both dialects. Rows have no order except where a limit, a window or a sink states one.

import type { Segment } from "#lib/catalog/table-index.ts";
import type { Clustering, Run } from "#lib/plan/clustering.ts";
import type { FileScan } from "#lib/plan/scan.ts";
import type { Statistics } from "#lib/plan/statistics.ts";
import type { Column, Expr, Reducer } from "./expr.ts";
import { and, conjuncts } from "./operations.ts";
import type { UserOperator } from "./user-operator.ts";

export interface SortKey {
  readonly column: Column;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface ScanIndex {
  readonly name: string;
  readonly fields: readonly number[];
  /** By the path of the file that each indexes. */
  readonly segments: ReadonlyMap<string, Segment>;
}

export interface Scan {
  readonly kind: "scan";
  /** The table or path, as the script names it. */
  readonly name: string;
  readonly source: Omit<FileScan, "columns">;
  /** `field` indexes the source's fields followed by its virtual fields. */
  readonly reads: readonly { readonly column: Column; readonly field: number }[];
  /** Set for a structured stream or a clustered table. With a partitioning, every file has sections that follow it. */
  readonly clustering?: Clustering | undefined;
  /** What a clustered table's manifest says of each file, by path. */
  readonly runs?: Readonly<Record<string, Run>> | undefined;
  /** How many of those that hold rows are read, where a filter has ruled some out. */
  readonly kept?: Readonly<Partial<Record<"partitions" | "row groups", readonly [read: number, of: number]>>>;
  /** What ANALYZE counted of the whole table, with `distinct` by field. */
  readonly analysis?:
    | { readonly rows: number; readonly distinct: Readonly<Record<number, number | undefined>> }
    | undefined;
  readonly indexes?: readonly ScanIndex[] | undefined;
  /** Set for a change feed. Each file's one virtual value is its position. */
  readonly feed?: { readonly tableId: string; readonly lostUpTo: number } | undefined;
  /** The one that has chosen the row groups. */
  readonly index?: string;
  /** Known once files are pruned. */
  readonly statistics?: Statistics;
  readonly prunedFiles?: number;
  /** Vertex i must read exactly its stored partitions, so the stage keeps its number of vertices. */
  readonly pinned?: true;
}

/** Its expressions mention no column and hold no subquery. */
export interface Values {
  readonly kind: "values";
  readonly columns: readonly Column[];
  readonly rows: readonly (readonly Expr[])[];
}

/** The bigints from 0 up to `count`. */
export interface Series {
  readonly kind: "series";
  readonly column: Column;
  readonly count: bigint;
}

/** One use of a rowset that the program defines once. */
export interface Shared {
  readonly kind: "shared";
  readonly id: number;
  readonly reads: readonly { readonly column: Column; readonly source: Column }[];
}

export interface Filter {
  readonly kind: "filter";
  readonly input: Plan;
  readonly predicate: Expr;
}

export interface Computed {
  readonly column: Column;
  readonly expr: Expr;
}

/** Adds columns and keeps the input's. No node drops any: what nobody mentions is never read or shuffled. */
export interface Compute {
  readonly kind: "compute";
  readonly input: Plan;
  /** Each mentions only the input's columns. */
  readonly items: readonly Computed[];
}

export interface Reduction {
  readonly column: Column;
  readonly reducer: Reducer;
  /** Columns and literals. */
  readonly args: readonly Expr[];
  readonly distinct?: boolean | undefined;
  readonly filter?: Column | undefined;
  readonly order?: readonly SortKey[] | undefined;
}

/** Without keys it gives exactly one row. */
export interface Aggregate {
  readonly kind: "aggregate";
  readonly input: Plan;
  readonly keys: readonly Column[];
  readonly reductions: readonly Reduction[];
  /** Set on the two halves of one that is split around an exchange. */
  readonly phase?: "partial" | "final";
  /** Set to group one range of a key at a time. The key is never null. */
  readonly slices?: { readonly key: Column; readonly lowest: readonly Expr[] } | undefined;
}

export interface FrameBound {
  readonly kind: "unbounded preceding" | "preceding" | "current row" | "following" | "unbounded following";
  /** A constant, or a column that has one value in a partition. */
  readonly offset?: Expr;
}

export interface Frame {
  readonly unit: "rows" | "range" | "groups";
  readonly start: FrameBound;
  readonly end: FrameBound;
  readonly exclude?: "current row" | "group" | "ties" | undefined;
}

export interface Window {
  readonly kind: "window";
  readonly input: Plan;
  readonly partitionBy: readonly Column[];
  readonly order: readonly SortKey[];
  readonly reductions: readonly (Reduction & { readonly frame?: Frame | undefined })[];
}

/** A row for each element of the row's list. */
export interface Unnest {
  readonly kind: "unnest";
  readonly input: Plan;
  readonly list: Column;
  readonly element: Column;
  /** The element's position, a bigint from 1. */
  readonly ordinal?: Column | undefined;
}

export type JoinType = "inner" | "left" | "full" | "semi" | "anti";

export interface Join {
  readonly kind: "join";
  readonly type: JoinType;
  readonly left: Plan;
  /** Until decorrelation, it may mention the left side's columns. */
  readonly right: Plan;
  readonly condition: Expr;
}

/** Unions keep duplicates; an aggregate above removes them. */
export interface SetOperation {
  readonly kind: "set";
  readonly operator: "union all" | "intersect" | "intersect all" | "except" | "except all";
  readonly columns: readonly Column[];
  readonly branches: readonly { readonly plan: Plan; readonly columns: readonly Column[] }[];
}

/** The rows of the first branch, then those that the second makes of each round's new rows, until it makes none. */
export interface Recursive extends Pick<SetOperation, "columns" | "branches"> {
  readonly kind: "recursive";
  readonly id: number;
  /** A row that has been made before is dropped. */
  readonly distinct: boolean;
  /** The ids of any further branches: rowsets that the second one reads, computed anew in each round. */
  readonly locals: readonly number[];
}

/** All columns of the last round of a recursion, or of one of its locals. */
export interface Working {
  readonly kind: "working";
  readonly id: number;
  readonly columns: readonly Column[];
}

/** The kernel takes no larger limit, and no table has as many rows. */
export const largestRowCount = 2n ** 61n;

export interface Limit {
  readonly kind: "limit";
  readonly input: Plan;
  readonly order: readonly SortKey[];
  readonly count: bigint | undefined;
  readonly offset: bigint;
  /** Rows that sort with the last one are kept too. */
  readonly ties?: true;
}

export type Routing =
  | { readonly kind: "gather" | "broadcast" }
  | { readonly kind: "hash"; readonly keys: readonly Expr[] }
  /** `partition` gives each row's partition, from 0. */
  | { readonly kind: "range"; readonly order: readonly SortKey[]; readonly partition: Expr }
  /** `partition` gives each row's stored partition, from `keys`. It goes to the vertex that a scan would give that. */
  | { readonly kind: "stored"; readonly keys: readonly Expr[]; readonly partition: Expr; readonly dealt: number };

/** Moves rows between vertices: the boundary of two stages. */
export interface Exchange {
  readonly kind: "exchange";
  readonly input: Plan;
  readonly routing: Routing;
  /** How many vertices compute the input. */
  readonly producers: number;
  /** Vertex i must get exactly partition i, which meets stored partitions or becomes some. */
  readonly pinned?: true;
}

export type Plan =
  | Scan
  | Values
  | Series
  | Shared
  | Filter
  | Compute
  | Aggregate
  | Window
  | Join
  | SetOperation
  | Recursive
  | Working
  | Limit
  | Exchange
  | Unnest
  | UserOperator;

export const singleRow: Values = { kind: "values", columns: [], rows: [[]] };

export function filter(input: Plan, predicates: readonly Expr[]): Plan {
  const predicate = and(predicates);
  return conjuncts(predicate).length === 0 ? input : { kind: "filter", input, predicate };
}

export function compute(input: Plan, items: readonly Computed[]): Plan {
  return items.length === 0 ? input : { kind: "compute", input, items };
}

export function aggregate(input: Plan, keys: readonly Column[], reductions: readonly Reduction[] = []): Aggregate {
  return { kind: "aggregate", input, keys: uniqueColumns(keys), reductions };
}

export function join(type: JoinType, left: Plan, right: Plan, conditions: readonly Expr[] = []): Join {
  return { kind: "join", type, left, right, condition: and(conditions) };
}

export function uniqueColumns(columns: Iterable<Column>): Column[] {
  return [...new Map([...columns].map((column) => [column.id, column])).values()];
}
