// The one place that writes relational SQL for the kernel. Aliases are unique in a job, so none needs qualifying.

import { present } from "#lib/errors/assert.ts";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { kernelType } from "#lib/types/forms.ts";
import type { Expr } from "../plan/expr.ts";
import { compare } from "../plan/operations.ts";
import type {
  Aggregate,
  FrameBound,
  Join,
  Limit,
  Plan,
  Recursive,
  Reduction,
  SetOperation,
  SortKey,
  Values,
  Window,
  Working,
} from "../plan/plan.ts";
import { filter } from "../plan/plan.ts";
import { partsOf } from "../plan/recursion.ts";
import { inputsOf } from "../plan/traverse.ts";
import { aliasOf, conditionSql, exprSql } from "./expr-sql.ts";

/** The name under which the vertex supplies a scan, an exchange, a shared rowset or the rows of an earlier step. */
export type InputNames = ReadonlyMap<Plan, string>;

/** Stands in for the columns of a relation that has none. */
export const placeholderAlias = "present";

export interface Selection {
  /** SQL of the select list. */
  readonly selected: readonly string[];
  readonly order?: readonly SortKey[] | undefined;
  readonly inputs?: InputNames | undefined;
}

export function selectSql(plan: Plan, { selected, order = [], inputs = new Map() }: Selection): string {
  const list = selected.length > 0 ? selected.join(", ") : `true AS ${placeholderAlias}`;
  if (plan.kind === "limit" && (order.length === 0 || order === plan.order))
    return `SELECT ${list} FROM ${limited(plan, inputs)}`;
  return `SELECT ${list} FROM ${rowsOf(plan, inputs)}${orderSql(order)}`;
}

export function orderSql(order: readonly SortKey[]): string {
  if (order.length === 0) return "";
  return ` ORDER BY ${order.map((key) => `${aliasOf(key.column)} ${directionSql(key)}`).join(", ")}`;
}

export function directionSql({ descending, nullsFirst }: SortKey): string {
  return `${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
}

/** What follows FROM, with a WHERE if the plan ends in a filter. */
function rowsOf(plan: Plan, inputs: InputNames): string {
  return plan.kind === "filter"
    ? `${relationOf(plan.input, inputs)} WHERE ${conditionSql(plan.predicate)}`
    : relationOf(plan, inputs);
}

/** Whether the plan can give more rows than the product of its inputs' rows, which the kernel takes for a bound. */
function mayAddRows(plan: Plan): boolean {
  if (plan.kind === "exchange" || plan.kind === "user") return false;
  if (plan.kind === "unnest" || plan.kind === "recursive" || plan.kind === "working") return true;
  if (plan.kind === "join" && (plan.type === "left" || plan.type === "full")) return true;
  return (plan.kind === "aggregate" && plan.keys.length === 0) || inputsOf(plan).some(mayAddRows);
}

/** The kernel bounds a sum by its input's rows, and drops groups by that bound. It knows none for a VALUES. */
function reducedRows(plan: Plan, inputs: InputNames): string {
  const rows = rowsOf(plan, inputs);
  return mayAddRows(plan) ? `(SELECT kept.* FROM (SELECT * FROM ${rows}) AS kept, (VALUES (true)))` : rows;
}

function limited({ input, order, count, offset, ties }: Limit, inputs: InputNames): string {
  if (ties && count !== undefined)
    return `${rowsOf(input, inputs)} QUALIFY rank() OVER (${orderSql(order)}) <= ${offset + count}${orderSql(order)} OFFSET ${offset}`;
  return `${rowsOf(input, inputs)}${orderSql(order)}${count === undefined ? "" : ` LIMIT ${count}`}${offset > 0n ? ` OFFSET ${offset}` : ""}`;
}

/** An operand of FROM or JOIN. The kernel drops the columns that `*` passes on in vain. */
function relationOf(plan: Plan, inputs: InputNames): string {
  const subquery = (input: Plan, selected: readonly string[]): string => `(${selectSql(input, { selected, inputs })})`;
  const table = plan.kind !== "shared" && plan.kind !== "user" && inputs.get(plan);
  if (table) return table;
  switch (plan.kind) {
    case "scan":
    case "exchange":
      throw internalError(`a ${plan.kind} has no name`);
    case "shared": {
      const selected = plan.reads.map(({ column, source }) => `${aliasOf(source)} AS ${aliasOf(column)}`);
      return `(SELECT ${selected.join(", ") || `true AS ${placeholderAlias}`} FROM ${present(inputs.get(plan), "a rowset's name")})`;
    }
    case "unnest": {
      const list = aliasOf(plan.list);
      const ordinal = plan.ordinal ? `, unnest(range(1, len(${list}) + 1)) AS ${aliasOf(plan.ordinal)}` : "";
      return `(SELECT *, unnest(${list}) AS ${aliasOf(plan.element)}${ordinal} FROM ${rowsOf(plan.input, inputs)})`;
    }
    case "user": {
      const columns = [...plan.carried, ...plan.produced.map(({ column }) => column)];
      const selected = columns.map((column, at) => `CAST(u${at} AS ${kernelType(column.type)}) AS ${aliasOf(column)}`);
      return `(SELECT ${selected.join(", ") || `true AS ${placeholderAlias}`} FROM ${present(inputs.get(plan), "an operator's table")})`;
    }
    case "values":
      return valuesSql(plan);
    case "series":
      return `(SELECT range AS ${aliasOf(plan.column)} FROM range(${plan.count}))`;
    case "filter":
    case "limit":
      return subquery(plan, ["*"]);
    case "compute":
      return `(SELECT *, ${plan.items.map(({ column, expr }) => `${exprSql(expr)} AS ${aliasOf(column)}`).join(", ")} FROM ${rowsOf(plan.input, inputs)})`;
    case "aggregate":
      return aggregateSql(plan, inputs);
    case "window":
      return `(SELECT *, ${plan.reductions.map((reduction) => reductionSql(reduction, overSql(plan, reduction))).join(", ")} FROM ${reducedRows(plan.input, inputs)})`;
    case "join":
      return joinSql(plan, inputs);
    case "set":
      return setSql(plan, inputs);
    case "recursive":
      return recursiveSql(plan, inputs);
    case "working":
      return workingSql(plan);
  }
}

function valuesSql({ columns, rows }: Values): string {
  if (columns.length === 0) return `(SELECT true AS ${placeholderAlias} FROM range(${rows.length}))`;
  const tuple = (row: readonly Expr[]): string => `(${row.map(exprSql).join(", ")})`;
  return `(SELECT * FROM (VALUES ${rows.map(tuple).join(", ")}) AS v(${columns.map(aliasOf).join(", ")}))`;
}

function reductionSql({ column, reducer, args, distinct, filter, order = [] }: Reduction, over = ""): string {
  const apply = (name: string, values: readonly string[]): string =>
    `${name}(${distinct ? "DISTINCT " : ""}${values.join(", ")}${orderSql(order)})${filter ? ` FILTER (WHERE ${aliasOf(filter)})` : ""}${over}`;
  return `${reducer.emit(args.map(exprSql), apply, column.type)} AS ${aliasOf(column)}`;
}

function aggregateSql({ slices, ...plan }: Aggregate, inputs: InputNames): string {
  const { input, keys, reductions } = plan;
  if (slices) {
    const { key, lowest } = slices;
    const bound = (symbol: "<" | ">=", at: number): Expr[] => (lowest[at] ? [compare(symbol, key, lowest[at])] : []);
    const slice = (at: number): string =>
      aggregateSql({ ...plan, input: filter(input, [...bound(">=", at - 1), ...bound("<", at)]) }, inputs);
    return `(${Array.from({ length: lowest.length + 1 }, (_, at) => slice(at)).join(" UNION ALL ")})`;
  }
  const selected = [...keys.map(aliasOf), ...reductions.map((reduction) => reductionSql(reduction))];
  return `(SELECT ${selected.join(", ")} FROM ${reducedRows(input, inputs)}${keys.length > 0 ? ` GROUP BY ${keys.map(aliasOf).join(", ")}` : ""})`;
}

function overSql({ partitionBy, order }: Window, { reducer, frame }: Window["reductions"][number]): string {
  // With nothing to sort by, the kernel's dense_rank can crash the process.
  if (reducer.name === "dense_rank" && partitionBy.length + order.length === 0) return " OVER (PARTITION BY true)";
  const bound = ({ kind, offset }: FrameBound): string => `${offset ? `${exprSql(offset)} ` : ""}${kind.toUpperCase()}`;
  const partition = partitionBy.length > 0 ? `PARTITION BY ${partitionBy.map(aliasOf).join(", ")}` : "";
  return ` OVER (${partition}${orderSql(order)}${frame ? ` ${frame.unit.toUpperCase()} BETWEEN ${bound(frame.start)} AND ${bound(frame.end)}${frame.exclude ? ` EXCLUDE ${frame.exclude.toUpperCase()}` : ""}` : ""})`;
}

function joinSql({ type, left, right, condition }: Join, inputs: InputNames): string {
  return `(${relationOf(left, inputs)} ${type.toUpperCase()} JOIN ${relationOf(right, inputs)} ON ${conditionSql(condition)})`;
}

function setSql({ operator, columns, branches }: SetOperation, inputs: InputNames): string {
  const selects = branches.map((branch) => {
    const selected = branch.columns.map((column, index) => `${aliasOf(column)} AS ${aliasOf(present(columns[index]))}`);
    return `(${selectSql(branch.plan, { selected, inputs })})`;
  });
  // Balanced, since the kernel limits how deep a query nests.
  const combine = (parts: readonly string[]): string => {
    const half = parts.length >> 1;
    return half === 0
      ? present(parts[0])
      : `(${combine(parts.slice(0, half))} ${operator.toUpperCase()} ${combine(parts.slice(half))})`;
  };
  return combine(selects);
}

function workingSql({ id, columns }: Omit<Working, "kind">): string {
  const selected = columns.map((column, at) => `w${at} AS ${aliasOf(column)}`);
  return `(SELECT ${selected.join(", ") || `true AS ${placeholderAlias}`} FROM r${id})`;
}

function recursiveSql(plan: Recursive, inputs: InputNames): string {
  const { first, next, locals } = partsOf(plan);
  const select = (branch: typeof first): string =>
    selectSql(branch.plan, { selected: branch.columns.map((column, at) => `${aliasOf(column)} AS w${at}`), inputs });
  const defined = locals.map((local, at) => `r${plan.locals[at]} AS MATERIALIZED (${select(local)})`);
  const round = `${defined.length > 0 ? `WITH ${defined.join(", ")} ` : ""}${select(next)}`;
  const union = `(${select(first)}) UNION ${plan.distinct ? "" : "ALL "}(${round})`;
  return `(WITH RECURSIVE r${plan.id} AS (${union}) FROM ${workingSql(plan)})`;
}
