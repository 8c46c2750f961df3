// Generic ways through plans. A new kind of node stops the build here.

import { type Column, type Expr, isVolatile, mapArgs } from "./expr.ts";
import type { Plan, Reduction } from "./plan.ts";
import { columnsReadBy } from "./user-operator.ts";

export function inputsOf(plan: Plan): readonly Plan[] {
  switch (plan.kind) {
    case "scan":
    case "values":
    case "series":
    case "working":
    case "shared":
      return [];
    case "join":
      return [plan.left, plan.right];
    case "recursive":
    case "set":
      return plan.branches.map((branch) => branch.plan);
    default:
      return [plan.input];
  }
}

/** The node over mapped inputs; the same object if none changed. */
export function mapInputs(plan: Plan, map: (input: Plan, index: number) => Plan): Plan {
  switch (plan.kind) {
    case "scan":
    case "values":
    case "series":
    case "working":
    case "shared":
      return plan;
    case "join": {
      const [left, right] = [map(plan.left, 0), map(plan.right, 1)];
      return left === plan.left && right === plan.right ? plan : { ...plan, left, right };
    }
    case "recursive":
    case "set": {
      const branches = plan.branches.map((branch, index) => ({ ...branch, plan: map(branch.plan, index) }));
      return branches.every((branch, index) => branch.plan === plan.branches[index]?.plan)
        ? plan
        : { ...plan, branches };
    }
    default: {
      const input = map(plan.input, 0);
      return input === plan.input ? plan : { ...plan, input };
    }
  }
}

export function reductionInputs({ args, filter, order = [] }: Reduction): Expr[] {
  return [...args, ...(filter ? [filter] : []), ...order.map((key) => key.column)];
}

/** All that the node itself evaluates or reads of its inputs. */
export function exprsOf(plan: Plan): readonly Expr[] {
  switch (plan.kind) {
    case "scan":
    case "series":
    case "working":
    case "shared":
      return [];
    case "values":
      return plan.rows.flat();
    case "filter":
      return [plan.predicate];
    case "compute":
      return plan.items.map((item) => item.expr);
    case "aggregate":
      return [...plan.keys, ...plan.reductions.flatMap(reductionInputs)];
    case "window":
      return [
        ...plan.partitionBy,
        ...plan.order.map((key) => key.column),
        ...plan.reductions.flatMap(reductionInputs),
        ...plan.reductions.flatMap(({ frame }) => [frame?.start.offset ?? [], frame?.end.offset ?? []].flat()),
      ];
    case "join":
      return [plan.condition];
    case "recursive":
    case "set":
      return plan.branches.flatMap((branch) => branch.columns);
    case "unnest":
      return [plan.list];
    case "user":
      return columnsReadBy(plan);
    case "limit":
      return plan.order.map((key) => key.column);
    case "exchange":
      if (plan.routing.kind === "hash") return plan.routing.keys;
      return "partition" in plan.routing ? [plan.routing.partition] : [];
  }
}

/** Maps the node's free-form expressions. Keys and reductions read only their input's columns, so they have none. */
export function mapExprs(plan: Plan, map: (expr: Expr) => Expr): Plan {
  switch (plan.kind) {
    case "values":
      return { ...plan, rows: plan.rows.map((row) => row.map(map)) };
    case "filter":
      return { ...plan, predicate: map(plan.predicate) };
    case "compute":
      return { ...plan, items: plan.items.map(({ column, expr }) => ({ column, expr: map(expr) })) };
    case "join":
      return { ...plan, condition: map(plan.condition) };
    default:
      return plan;
  }
}

/** Rebuilds the plan from its leaves up, subqueries included. */
export function transformUp(plan: Plan, rewrite: (node: Plan) => Plan): Plan {
  const inExpr = (expr: Expr): Expr =>
    expr.kind === "subquery"
      ? { ...expr, plan: transformUp(expr.plan, rewrite), value: inExpr(expr.value) }
      : mapArgs(expr, inExpr);
  const node = mapInputs(plan, (input) => transformUp(input, rewrite));
  return rewrite(exprsOf(node).some(hasSubquery) ? mapExprs(node, inExpr) : node);
}

/** Visits every node, subqueries included, parents first. */
export function visitPlan(plan: Plan, visit: (node: Plan) => void): void {
  const inExpr = (expr: Expr): void => {
    if (expr.kind === "call") expr.args.forEach(inExpr);
    else if (expr.kind === "subquery") {
      visitPlan(expr.plan, visit);
      inExpr(expr.value);
    }
  };
  visit(plan);
  exprsOf(plan).forEach(inExpr);
  for (const input of inputsOf(plan)) visitPlan(input, visit);
}

export function somePlan(plan: Plan, test: (node: Plan) => boolean): boolean {
  return test(plan) || [...inputsOf(plan), ...subqueryPlansOf(plan)].some((part) => somePlan(part, test));
}

export function isVolatilePlan(plan: Plan): boolean {
  return somePlan(plan, (node) => exprsOf(node).some(isVolatile));
}

/** Those in the node's own expressions. */
export function subqueryPlansOf(plan: Plan): Plan[] {
  const within = (expr: Expr): Plan[] =>
    expr.kind === "subquery"
      ? [expr.plan, ...within(expr.value)]
      : expr.kind === "call"
        ? expr.args.flatMap(within)
        : [];
  return exprsOf(plan).filter(hasSubquery).flatMap(within);
}

export function hasSubquery(expr: Expr): boolean {
  return expr.kind === "subquery" || (expr.kind === "call" && expr.args.some(hasSubquery));
}

/** Puts expressions for columns, also inside subqueries. */
export function substitute(expr: Expr, replacements: ReadonlyMap<Column["id"], Expr>): Expr {
  if (expr.kind === "column") return replacements.get(expr.id) ?? expr;
  if (expr.kind !== "subquery") return mapArgs(expr, (arg) => substitute(arg, replacements));
  return { ...expr, plan: substituteInPlan(expr.plan, replacements), value: substitute(expr.value, replacements) };
}

/** For columns that come from outside the plan. */
export function substituteInPlan(plan: Plan, replacements: ReadonlyMap<Column["id"], Expr>): Plan {
  const node = mapInputs(plan, (input) => substituteInPlan(input, replacements));
  return mapExprs(node, (expr) => substitute(expr, replacements));
}
