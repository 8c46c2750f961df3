// INSERT INTO t (list[1], record.field): the values make whole columns, whose other parts are null.
import type { TableColumn } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import type { DataType } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import type { AssignedPlace } from "../../syntax/ast.ts";
import { type Relation, requireColumn, Scope } from "../scope.ts";
import { heldValue } from "../set-operation.ts";
import { withPart } from "./assignments.ts";
import { computed } from "./rows.ts";
import { namedColumn } from "./target.ts";
import type { ChangeContext } from "./update.ts";

function typeAfter(type: DataType, step: AssignedPlace["steps"][number]): DataType {
  if ("field" in step && type.kind === "record") return requireColumn(type.fields, step.field).type;
  if ("index" in step && type.kind === "array") return type.element;
  throw typeMismatch(`${typeName(type)} has no such part`);
}

/** A part stands as a column of its own, until `asWholes`. */
export function placeAsColumn({ name, steps }: AssignedPlace, { target }: ChangeContext): TableColumn {
  const column = namedColumn(target, name);
  if (steps.length === 0) return column;
  return { id: column.id, name: column.name, type: steps.reduce(typeAfter, column.type), nullable: true };
}

/** The first of `targets` are those of the places. */
export function asWholes(
  relation: Relation,
  targets: readonly TableColumn[],
  places: readonly AssignedPlace[],
  context: ChangeContext,
): { relation: Relation; targets: TableColumn[] } {
  const wholes = new Map<TableColumn, Expr>();
  for (const [at, { id }] of targets.entries()) {
    const [column, steps] = [
      present(context.target.table.columns.find((each) => each.id === id)),
      places[at]?.steps ?? [],
    ];
    if (targets.includes(column) && wholes.has(column))
      throw invalidQuery(`the column "${column.name}" is given two values`);
    const [whole, part] = [wholes.get(column) ?? literal(null, column.type), heldValue(present(relation.columns[at]))];
    wholes.set(column, withPart(whole, steps, part, { ...context, scope: Scope.empty, clause: "a subscript" }));
  }
  const { plan, values } = computed(relation.plan, [...wholes.values()], context.binding);
  const columns = values.map((column) => ({ name: column.name, column }));
  return { relation: { ...relation, plan, columns }, targets: [...wholes.keys()] };
}
