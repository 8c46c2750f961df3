import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { types } from "#lib/types/data-type.ts";
import { type Expr, trueLiteral } from "../plan/expr.ts";
import { not } from "../plan/operations.ts";
import type { Plan } from "../plan/plan.ts";
import type { QuantifiedExpression, Query } from "../syntax/ast.ts";
import { compareRows } from "./comparison.ts";
import { bindExpr, type ExprContext } from "./expression.ts";
import { bindQuery } from "./query.ts";
import { type Relation, Scope } from "./scope.ts";

function bindInner(query: Query, { binding, commonTables, scope, aggregates }: ExprContext): Relation {
  const outer = new Scope(scope.ranges, scope.columns, scope.outer, aggregates);
  return bindQuery(query, { binding, commonTables, outer });
}

function anyRow(plan: Plan, value: Expr): Expr {
  return { kind: "subquery", mode: "any", plan, value, type: types.boolean };
}

export function bindScalarSubquery(query: Query, context: ExprContext): Expr {
  const { plan, columns } = bindInner(query, context);
  const [only, extra] = columns;
  if (!only || extra) throw invalidQuery(`a subquery used as a value must give one column, not ${columns.length}`);
  return { kind: "subquery", mode: "scalar", plan, value: only.column, type: only.column.type };
}

export function bindExists(query: Query, context: ExprContext): Expr {
  return anyRow(bindInner(query, context).plan, trueLiteral);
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
