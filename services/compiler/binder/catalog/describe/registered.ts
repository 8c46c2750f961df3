// A constant of `regclass` or its like is a number, except where it is printed.
import { types } from "#lib/types/data-type.ts";
import { outputOf } from "../../../plan/columns.ts";
import { type Expr, literal } from "../../../plan/expr.ts";
import type { Binding } from "../../context.ts";
import { Projection } from "../../projection.ts";
import type { Relation } from "../../scope.ts";

const names = new WeakMap<Expr, string>();

export function printedAs(oid: Expr, name: string): Expr {
  names.set(oid, name);
  return oid;
}

export function printed(value: Expr): Expr {
  const name = names.get(value);
  return name === undefined ? value : literal(name, types.text);
}

export function withNamesShown(rows: Relation, { ids }: Binding): Relation {
  const projection = new Projection(ids, outputOf(rows.plan));
  const columns = rows.columns.map((each) =>
    each.written && names.has(each.written)
      ? { ...each, column: projection.column(printed(each.written), each.name) }
      : each,
  );
  return { ...rows, plan: projection.over(rows.plan), columns };
}
