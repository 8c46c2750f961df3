// SET: what a row's columns become.
import type { Table, TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, notSupported, typeMismatch } from "#lib/errors/codes/compile.ts";
import { nullValue } from "#lib/errors/codes/evaluation.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { lower } from "../../functions/core/lowering.ts";
import { recordField, recordOf } from "../../functions/core/nested.ts";
import type { Expr } from "../../plan/expr.ts";
import type { Plan } from "../../plan/plan.ts";
import type { AssignedPlace, AssignedValue, Query, SetItem } from "../../syntax/ast.ts";
import { Draws } from "../catalog/counters.ts";
import { refuseGiven, withGenerated } from "../catalog/generated.ts";
import { checkedValue } from "../catalog/insert.ts";
import { defaultOfColumn } from "../catalog/stored-sql.ts";
import { type Binding, blaming } from "../context.ts";
import { bindExpr, type ExprContext } from "../expression.ts";
import { bindQuery } from "../query.ts";
import { requireColumn } from "../scope.ts";
import { heldValue } from "../set-operation.ts";
import { expandStar, isStar } from "../whole-row.ts";
import type { Alteration, Altered } from "./pending.ts";
import { computed, type Identified, type Rows } from "./rows.ts";
import { namedColumn, type Target } from "./target.ts";

/** Undefined stands for DEFAULT. */
export type NewValues = ReadonlyMap<TableColumn, Expr | undefined>;

/** An array that is too short grows, with nulls. */
function withItem(array: Expr, index: Expr, item: Expr): Expr {
  const template = (list: string, at: string, value: string): string =>
    `list_concat(list_resize(COALESCE(${list}, []), ${at} - 1), [${value}], list_slice(${list}, ${at} + 1, 2147483647))`;
  return lower("with item", [array, index, item], array.type, template, {
    strict: false,
    checks: (list, at) => [
      [`${at} IS NULL`, nullValue, "'a subscript in SET cannot be null'"],
      [`${at} < 1 OR (${at} > 1 AND COALESCE(len(${list}), 0) = 0)`, notSupported, "'an array must begin at 1'"],
    ],
  });
}

export function withPart(whole: Expr, [step, ...rest]: AssignedPlace["steps"], part: Expr, context: ExprContext): Expr {
  const { library } = context.binding;
  const { type } = whole;
  if (!step) return library.assign(part, type);
  if ("field" in step) {
    if (type.kind !== "record") throw typeMismatch(`${typeName(type)} has no fields`);
    const chosen = requireColumn(type.fields, step.field);
    const fields = type.fields.map((field) => {
      const old = recordField(whole, field.name);
      return [field.name, field === chosen ? withPart(old, rest, part, context) : old] as const;
    });
    return recordOf(fields);
  }
  if (type.kind !== "array" || type.element.kind === "array")
    throw notSupported(`assigning to a subscript of ${typeName(type)}`);
  const index = library.assign(bindExpr(step.index, context), types.int32);
  return withItem(whole, index, withPart(library.operator("[]", [whole, index]), rest, part, context));
}

/** The subquery of `(a, b) = (SELECT ...)` runs once for all of its columns. */
function selectedValues(plan: Plan, query: Query, context: ExprContext): { plan: Plan; values: Expr[] } {
  const { binding, commonTables, scope } = context;
  const selected = bindQuery(query, { binding, commonTables, outer: scope });
  const value = recordOf(selected.columns.map(({ column }, at) => [`f${at}`, column]));
  const row = computed(
    plan,
    [{ kind: "subquery", mode: "scalar", plan: selected.plan, value, type: value.type }],
    binding,
  );
  const values = selected.columns.map((named, at) =>
    named.column.type.kind === "null" ? heldValue(named) : recordField(present(row.values[0]), `f${at}`),
  );
  return { plan: row.plan, values };
}

function bindValue(value: AssignedValue, isInRow: boolean, context: ExprContext): (Expr | undefined)[] {
  if (value && isInRow && isStar(value)) return expandStar(value, context).map(({ expr }) => expr);
  return [value && bindExpr(value, context)];
}

export function bindAssignments(
  rows: Rows,
  assignments: readonly SetItem[],
  target: Target,
  context: ExprContext,
): { plan: Plan; given: NewValues } {
  let { plan } = rows;
  const given = new Map<TableColumn, Expr | undefined>();
  const wholes = new Set<TableColumn>();
  const assign = ({ name, steps }: AssignedPlace, value: Expr | undefined): void => {
    const column = namedColumn(target, name);
    if (wholes.has(column) || (steps.length === 0 && given.has(column)))
      throw invalidQuery(`the column "${column.name}" is assigned twice`);
    if (value) refuseGiven(column);
    else if (steps.length > 0) throw invalidQuery("a part of a column has no default");
    if (steps.length === 0) wholes.add(column);
    const old = given.get(column) ?? present(rows.values[target.table.columns.indexOf(column)]);
    given.set(column, value && steps.length > 0 ? withPart(old, steps, value, context) : value);
  };
  for (const assignment of assignments) {
    const { places, span } = assignment;
    let values: readonly (Expr | undefined)[];
    if ("query" in assignment) ({ plan, values } = selectedValues(plan, assignment.query, context));
    else values = assignment.values.flatMap((value) => bindValue(value, places.length > 1, context));
    if (values.length !== places.length)
      throw invalidQuery(`SET has ${values.length} value(s) for ${places.length} column(s)`).at(span);
    for (const [at, place] of places.entries()) blaming(span, () => assign(place, values[at]));
  }
  return { plan, given };
}

export async function updatedRows(
  rows: Identified,
  given: NewValues,
  table: Table,
  binding: Binding,
): Promise<{ rows: Altered } & Pick<Alteration, "assigned">> {
  const exprs: Expr[] = [];
  for (const [at, column] of table.columns.entries()) {
    if (!given.has(column) || column.generated) exprs.push(present(rows.values[at]));
    else {
      const value =
        given.get(column) ??
        (column.counter ? new Draws(table, binding).next(column) : await defaultOfColumn(column, binding));
      exprs.push(checkedValue(value, column, `table "${table.name}"`, binding));
    }
  }
  const stated = [...given.keys()].map(({ id }) => id);
  const derived = table.columns.filter(({ generated }) => generated?.columns.some((id) => stated.includes(id)));
  const { plan, values } = computed(rows.plan, exprs, binding);
  const complete = computed(plan, await withGenerated(values, derived, table, binding), binding);
  return {
    rows: { ...complete, id: rows.id, old: rows.values },
    assigned: [...stated, ...derived.map(({ id }) => id)],
  };
}
