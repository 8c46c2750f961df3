// Set operations and VALUES: several sources of rows, brought to one set of column types.

import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { equatable } from "../functions/core/keys.ts";
import { columnsIn, outputOf } from "../plan/columns.ts";
import { type Column, type Expr, trueLiteral } from "../plan/expr.ts";
import { type Plan, type SetOperation, singleRow } from "../plan/plan.ts";
import { hasSubquery } from "../plan/traverse.ts";
import type * as syntax from "../syntax/ast.ts";
import { fillerFor, namesOfResult } from "./by-name.ts";
import { type Binding, blaming, type QueryContext } from "./context.ts";
import { distinctRows, matchedRows, type Rows } from "./equal-rows.ts";
import { bindExpr } from "./expression.ts";
import { anyNullable, isNullable } from "./nullability.ts";
import { Projection } from "./projection.ts";
import { bindBody } from "./query.ts";
import { type NamedColumn, type Relation, Scope } from "./scope.ts";

interface Row {
  readonly exprs: readonly Expr[];
  readonly span: Span;
}

/** What a column holds. A NULL or quoted literal has not yet lost its freedom to take a neighbour's or target's type. */
export function heldValue({ column, written }: NamedColumn): Expr {
  return written ?? column;
}

export function unifyColumns(rows: readonly Row[], what: string, { library }: Binding): Expr[][] {
  const width = present(rows[0]).exprs.length;
  const odd = rows.find(({ exprs }) => exprs.length !== width);
  if (odd)
    throw invalidQuery(`this part of the ${what} has ${odd.exprs.length} column(s), the first has ${width}`).at(
      odd.span,
    );
  const columns = Array.from({ length: width }, (_, index) =>
    library.unify(
      rows.map(({ exprs }) => present(exprs[index])),
      what,
    ),
  );
  return rows.map((_, row) => columns.map((column) => library.settle(present(column[row]))));
}

function combine(
  operator: SetOperation["operator"],
  plans: readonly Plan[],
  rows: readonly Expr[][],
  names: readonly string[],
  { ids }: Binding,
): SetOperation {
  const branches = plans.map((plan, index) => {
    const projection = new Projection(ids, outputOf(plan));
    const columns = present(rows[index]).map((expr) => projection.column(expr));
    return { plan: projection.over(plan), columns };
  });
  const columns = present(rows[0]).map((expr, index) => ids.column(present(names[index]), expr.type));
  return { kind: "set", operator, columns, branches };
}

function relationOf(plan: Plan, columns: readonly Column[], nullable: readonly (boolean | undefined)[]): Relation {
  return {
    plan,
    columns: columns.map((column, at) => ({ name: column.name, column, nullable: nullable[at] })),
    order: [],
  };
}

export function bindSetOperation(
  { operator, all, operands, byName }: syntax.SetOperation,
  context: QueryContext,
): Relation {
  const relations = operands.map((operand) => ({ ...bindBody(operand, context), span: operand.span }));
  const names = byName
    ? namesOfResult(
        byName,
        relations.map(({ columns }) => columns),
      )
    : present(relations[0]).columns.map(({ name }) => name);
  const named = (name: string, columns: readonly NamedColumn[]): NamedColumn | undefined =>
    columns.find((each) => each.name === name);
  const lined = relations.map(({ columns }) => (byName ? names.map((name) => named(name, columns)) : columns));
  const sourcesOf = (index: number): NamedColumn[] => lined.flatMap((columns) => columns[index] ?? []);
  const rows = unifyColumns(
    relations.map(({ span }, side) => ({
      span,
      exprs: present(lined[side]).map((each, index) =>
        each ? heldValue(each) : fillerFor(present(sourcesOf(index)[0])),
      ),
    })),
    operator.toUpperCase(),
    context.binding,
  );
  const nullable = names.map((_, index) => anyNullable(sourcesOf(index).map((each) => each.nullable)));
  const kind = operator === "union" || all ? (`${operator} all` as const) : operator;
  // Rows without columns are all alike, which one constant column also makes them.
  const isEmpty = names.length === 0;
  const set = combine(
    kind,
    relations.map(({ plan }) => plan),
    isEmpty ? rows.map(() => [trueLiteral]) : rows,
    isEmpty ? ["present"] : names,
    context.binding,
  );
  const { plan, columns } = compared(set, all, context.binding);
  return relationOf(plan, isEmpty ? [] : columns, nullable);
}

function compared(set: SetOperation, all: boolean, { ids }: Binding): Rows {
  const { operator, columns, branches } = set;
  if (operator === "union all") return all ? { plan: set, columns } : distinctRows({ plan: set, columns }, ids);
  if (columns.every((column) => equatable(column) === column)) return { plan: set, columns };
  return branches.reduce((left, right) => matchedRows(operator, left, right, columns, ids));
}

/** `convert` lets INSERT bring each value straight to its column's type. */
export function bindValues(
  node: syntax.Values,
  context: QueryContext,
  convert = (expr: Expr, _column: number, _item: syntax.Expression): Expr => expr,
): Relation {
  const exprContext = { ...context, scope: new Scope([], [], context.outer), clause: "VALUES" };
  const bound = node.rows.map(({ items, span }) => ({
    exprs: items.map((item, index) => blaming(item.span, () => convert(bindExpr(item, exprContext), index, item))),
    span,
  }));
  const rows = unifyColumns(bound, "VALUES list", context.binding);
  const names = present(rows[0]).map((_, index) => `column${index + 1}`);
  const nullable = names.map((_, at) =>
    anyNullable(node.rows.map(({ items }) => isNullable(present(items[at]), exprContext))),
  );
  if (
    rows.some((row) => row.some((expr) => hasSubquery(expr) || (expr.kind !== "literal" && columnsIn(expr).size > 0)))
  ) {
    const union = combine(
      "union all",
      rows.map(() => ({ ...singleRow })),
      rows,
      names,
      context.binding,
    );
    return relationOf(union, union.columns, nullable);
  }
  const columns = present(rows[0]).map((expr, index) => context.binding.ids.column(present(names[index]), expr.type));
  return relationOf({ kind: "values", columns, rows }, columns, nullable);
}
