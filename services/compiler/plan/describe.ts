// Plans as people read them.
import { isNumeric } from "#lib/types/data-type.ts";
import type { Column, Expr } from "./expr.ts";
import type { Plan, Reduction, Routing, SortKey } from "./plan.ts";

const infixOperations = /^(?:AND|OR|I?LIKE|[-+*/%<>=|&^]+)$/;
const longestList = 8;

export function describeExpr(expr: Expr, nested = false): string {
  switch (expr.kind) {
    case "column":
      return expr.name;
    case "literal":
      if (expr.value === null) return "null";
      return isNumeric(expr.type) || expr.type.kind === "boolean"
        ? expr.value
        : `'${JSON.stringify(expr.value).slice(1, -1)}'`;
    case "subquery":
      return `${expr.mode} subquery`;
    case "call": {
      const { operation, args } = expr;
      if (args.length < 2 || !infixOperations.test(operation.name)) {
        const shown = args.slice(0, longestList).map((arg) => describeExpr(arg));
        return `${operation.name}(${[...shown, ...(args.length > longestList ? ["..."] : [])].join(", ")})`;
      }
      const text = args
        .map((arg) =>
          describeExpr(arg, operation.name !== "AND" || (arg.kind === "call" && arg.operation.name === "OR")),
        )
        .join(` ${operation.name} `);
      return nested ? `(${text})` : text;
    }
  }
}

const longestLabel = 60;

/** A name for a column that the script gave none. */
export function labelOf(expr: Expr): string {
  const text = describeExpr(expr);
  return text.length > longestLabel ? `${text.slice(0, longestLabel - 3)}...` : text;
}

function names(columns: readonly Column[]): string {
  return columns.map((column) => column.name).join(", ");
}

export function describeOrder(order: readonly SortKey[]): string {
  return order.map(({ column, descending }) => column.name + (descending ? " desc" : "")).join(", ");
}

function describeReductions(reductions: readonly Reduction[]): string {
  const describe = ({ reducer, args, distinct, filter }: Reduction): string =>
    `${reducer.name}(${distinct ? "distinct " : ""}${args.map((arg) => describeExpr(arg)).join(", ")})${filter ? ` where ${filter.name}` : ""}`;
  return reductions.map(describe).join(", ");
}

export function describeRouting(routing: Routing): string {
  if ("keys" in routing) {
    const keys = routing.keys.map((key) => describeExpr(key)).join(", ");
    return routing.kind === "hash" ? `hash by ${keys}` : `to stored partitions by ${keys}`;
  }
  return routing.kind === "range" ? `range by ${describeOrder(routing.order)}` : routing.kind;
}

function clause(lead: string, text: string): string {
  return text === "" ? "" : `${lead}${text}`;
}

export function describeNode(plan: Plan): string {
  switch (plan.kind) {
    case "scan": {
      const files = plan.source.files.length;
      const share = plan.prunedFiles ? `, ${files} of ${files + plan.prunedFiles} files` : "";
      const kept = Object.entries(plan.kept ?? {}).map(([what, [read, of]]) => `, ${read} of ${of} ${what}`);
      const dealt = plan.pinned ? `, whole partitions of ${plan.clustering?.partitioning?.partitions}` : "";
      return `scan ${plan.name} [${names(plan.reads.map((read) => read.column))}]${plan.index ? ` by the index ${plan.index}` : ""}${share}${kept.join("")}${plan.source.whole ? ", on every vertex" : plan.source.windows ? ", a sample" : dealt}`;
    }
    case "values":
      return `values [${names(plan.columns)}]`;
    case "series":
      return `series of ${plan.count}`;
    case "shared":
      return `shared [${names(plan.reads.map((read) => read.column))}]`;
    case "filter":
      return `filter ${describeExpr(plan.predicate)}`;
    case "compute":
      return `compute ${plan.items.map(({ column, expr }) => (column.name === labelOf(expr) ? "" : `${column.name} = `) + describeExpr(expr)).join(", ")}`;
    case "aggregate":
      return `${plan.phase ? `${plan.phase} ` : ""}aggregate${clause(" ", describeReductions(plan.reductions))}${clause(" by ", names(plan.keys))}${plan.slices ? ` in ${plan.slices.lowest.length + 1} ranges` : ""}`;
    case "window":
      return `window ${describeReductions(plan.reductions)}${clause(" by ", names(plan.partitionBy))}${clause(" order by ", describeOrder(plan.order))}`;
    case "join":
      return `${plan.type} join on ${describeExpr(plan.condition)}`;
    case "set":
      return plan.operator;
    case "recursive":
      return `recursive union${plan.distinct ? "" : " all"}`;
    case "working":
      return `this round [${names(plan.columns)}]`;
    case "unnest":
      return `explode ${plan.list.name}`;
    case "user":
      return `${plan.role} using ${plan.call.name} [${names(plan.sides.flat().map((read) => read.column))}]${clause(" by ", names(plan.keys))}${clause(" presort ", describeOrder(plan.order))}`;
    case "limit":
      return `${plan.order.length > 0 ? "top" : "limit"} ${plan.count ?? "all"}${plan.ties ? " with ties" : ""}${plan.offset > 0 ? ` offset ${plan.offset}` : ""}${clause(" by ", describeOrder(plan.order))}`;
    case "exchange":
      return `exchange ${describeRouting(plan.routing)}`;
  }
}
