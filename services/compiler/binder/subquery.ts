import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import type { Column } from "../plan/expr.ts";
import { call, type Expr, type Subquery, trueLiteral } from "../plan/expr.ts";
import { coalesce, kernelReducer, not } from "../plan/operations.ts";
import type { SortKey } from "../plan/plan.ts";
import { aggregate, type Plan } from "../plan/plan.ts";
import type { Ids } from "../plan/program.ts";
import { isVolatilePlan } from "../plan/traverse.ts";
import type { QuantifiedExpression, Query } from "../syntax/ast.ts";
import { compareRows } from "./comparison.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import { bindQuery } from "./query.ts";
import { type Relation, Scope, sequenceOf } from "./scope.ts";

const written = new WeakMap<Scope, Map<string, Expr>>();

/** Subqueries that one query writes alike are one expression, as GROUP BY and DISTINCT need. */
function sameIfAlike(form: string, query: Query, { scope, binding }: ExprContext, bind: () => Subquery): Expr {
  if (binding.library.dialect !== "sql") return bind();
  const known = written.get(scope) ?? new Map<string, Expr>();
  const key = form + JSON.stringify(query, (name, part) => (name === "span" ? undefined : part));
  const earlier = known.get(key);
  if (earlier) return earlier;
  const expr = bind();
  if (!isVolatilePlan(expr.plan)) written.set(scope, known.set(key, expr));
  return expr;
}

function bindInner(query: Query, { binding, commonTables, scope, aggregates }: ExprContext): Relation {
  const outer = new Scope(scope.ranges, scope.columns, scope.outer, aggregates);
  return bindQuery(query, { binding, commonTables, outer });
}

function anyRow(plan: Plan, value: Expr): Subquery {
  return { kind: "subquery", mode: "any", plan, value, type: types.boolean };
}

export function bindScalarSubquery(query: Query, context: ExprContext): Expr {
  return sameIfAlike("value", query, context, () => onlyValue(query, context));
}

function onlyValue(query: Query, context: ExprContext): Subquery {
  const { plan, columns } = bindInner(query, context);
  const [only, extra] = columns;
  if (!only || extra) throw invalidQuery(`a subquery used as a value must give one column, not ${columns.length}`);
  return { kind: "subquery", mode: "scalar", plan, value: only.column, type: only.column.type };
}

const collected = kernelReducer("list", { orderSensitive: true });

/** `ARRAY(query)`. */
export function bindArraySubquery(query: Query, context: ExprContext): Expr {
  const { plan, columns, ...ordering } = bindInner(query, context);
  const [only, extra] = columns;
  if (!only || extra) throw invalidQuery(`a subquery that makes an array must give one column, not ${columns.length}`);
  return collectedValues(plan, only.column, sequenceOf(ordering), context.binding.ids);
}

export function collectedValues(plan: Plan, item: Column, order: readonly SortKey[], ids: Ids): Expr {
  const column = ids.column("array", arrayOf(item.type));
  const { type } = column;
  const all = aggregate(plan, [], [{ column, reducer: collected, args: [item], order }]);
  const none = call({ name: "no items", total: true, emit: () => `CAST([] AS ${kernelType(type)})` }, [], type);
  return coalesce({ kind: "subquery", mode: "scalar", plan: all, value: column, type }, none);
}

/** A subquery beside a row, as in `(a, b) = (SELECT x, y)`, gives a value for each of its columns. */
export function bindRowSubquery(query: Query, context: ExprContext): Expr[] {
  const { plan, columns } = bindInner(query, context);
  return columns.map(({ column }) => ({ kind: "subquery", mode: "scalar", plan, value: column, type: column.type }));
}

export function bindExists(query: Query, context: ExprContext): Expr {
  return sameIfAlike("exists", query, context, () => anyRow(bindInner(query, context).plan, trueLiteral));
}

const opposites: Readonly<Record<string, string>> = {
  "=": "<>",
  "<>": "=",
  "<": ">=",
  "<=": ">",
  ">": "<=",
  ">=": "<",
};

export function bindQuantified({ left, symbol, all, query }: QuantifiedExpression, context: ExprContext): Expr {
  const values = (left.kind === "row" ? left.items : [left]).map((item) => bindExpr(item, context));
  const { plan, columns } = bindInner(query, context);
  const fields = columns.map(({ column }) => column);
  // A comparison holds for all rows when its opposite holds for none.
  const found = anyRow(
    plan,
    compareRows(all ? (opposites[symbol] ?? symbol) : symbol, values, fields, context.binding.library),
  );
  return all ? not(found) : found;
}
