// Which columns a plan gives, and which it or an expression needs.
import type { Column, Expr } from "./expr.ts";
import type { Plan } from "./plan.ts";
import { exprsOf, inputsOf } from "./traverse.ts";

export type ColumnSet = ReadonlyMap<Column["id"], Column>;

export function columnSet(...groups: readonly Iterable<Column>[]): Map<Column["id"], Column> {
  const set = new Map<Column["id"], Column>();
  for (const group of groups) for (const column of group) set.set(column.id, column);
  return set;
}

function remembered<Key extends object>(find: (key: Key) => ColumnSet): (key: Key) => ColumnSet {
  const known = new WeakMap<Key, ColumnSet>();
  return (key) => {
    let set = known.get(key);
    if (!set) {
      set = find(key);
      known.set(key, set);
    }
    return set;
  };
}

function made(items: readonly { readonly column: Column }[]): Column[] {
  return items.map((item) => item.column);
}

export const outputOf: (plan: Plan) => ColumnSet = remembered((plan) => {
  switch (plan.kind) {
    case "scan":
    case "shared":
      return columnSet(made(plan.reads));
    case "values":
    case "working":
    case "recursive":
    case "set":
      return columnSet(plan.columns);
    case "series":
      return columnSet([plan.column]);
    case "compute":
      return columnSet(outputOf(plan.input).values(), made(plan.items));
    case "window":
      return columnSet(outputOf(plan.input).values(), made(plan.reductions));
    case "aggregate":
      return columnSet(plan.keys, made(plan.reductions));
    case "unnest":
      return columnSet(outputOf(plan.input).values(), plan.ordinal ? [plan.element, plan.ordinal] : [plan.element]);
    case "user":
      return columnSet(plan.carried, made(plan.produced));
    case "join":
      if (plan.type === "semi" || plan.type === "anti") return outputOf(plan.left);
      return columnSet(outputOf(plan.left).values(), outputOf(plan.right).values());
    case "filter":
    case "limit":
    case "exchange":
      return outputOf(plan.input);
  }
});

/** The columns that an expression mentions, less those that its own subqueries give. */
export const columnsIn: (expr: Expr) => ColumnSet = remembered((expr) => {
  const found = columnSet();
  const collect = (part: Expr): void => {
    if (part.kind === "column") found.set(part.id, part);
    else if (part.kind === "call") part.args.forEach(collect);
    else if (part.kind === "subquery") {
      const own = outputOf(part.plan);
      for (const column of [...outerColumnsOf(part.plan).values(), ...columnsIn(part.value).values()]) {
        if (!own.has(column.id)) found.set(column.id, column);
      }
    }
  };
  collect(expr);
  return found;
});

export function columnsInAll(exprs: readonly Expr[]): Column[] {
  return exprs.flatMap((expr) => (expr.kind === "column" ? [expr] : [...columnsIn(expr).values()]));
}

/** The columns that a plan takes from enclosing queries. */
export const outerColumnsOf: (plan: Plan) => ColumnSet = remembered((plan) => {
  const inputs = inputsOf(plan);
  const fromBelow = inputs.flatMap((input) => [...outerColumnsOf(input).values()]);
  // A set operation mentions nothing but its branches' own columns.
  if ("branches" in plan) return columnSet(fromBelow);
  const mentioned = [...columnsInAll(exprsOf(plan)), ...fromBelow];
  return columnSet(mentioned.filter((column) => !inputs.some((input) => outputOf(input).has(column.id))));
});

export function isCorrelated(plan: Plan): boolean {
  return outerColumnsOf(plan).size > 0;
}

/** Whether the expression needs no other columns than these. */
export function isOver(expr: Expr, columns: ColumnSet): boolean {
  for (const id of columnsIn(expr).keys()) if (!columns.has(id)) return false;
  return true;
}

export function mentionsAny(expr: Expr, columns: ColumnSet): boolean {
  for (const id of columnsIn(expr).keys()) if (columns.has(id)) return true;
  return false;
}

/** What a node needs of each input, when `needed` is needed of the node. */
export function neededOfInputs(node: Plan, needed: ColumnSet): ColumnSet[] {
  if ("branches" in node) return node.branches.map((branch) => columnSet(branch.columns));
  const wanted = [...(node.kind === "aggregate" ? [] : needed.values()), ...columnsInAll(exprsOf(node))];
  return inputsOf(node).map((input) => columnSet(wanted.filter((column) => outputOf(input).has(column.id))));
}
