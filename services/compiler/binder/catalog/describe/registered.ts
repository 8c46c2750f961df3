// A value of `regclass` or its like is both a number and a name. A constant is held as the number, and any other as the name.
import { types } from "#lib/types/data-type.ts";
import { outputOf } from "../../../plan/columns.ts";
import { type Expr, literal } from "../../../plan/expr.ts";
import type { Binding } from "../../context.ts";
import { Projection } from "../../projection.ts";
import type { Relation } from "../../scope.ts";

const names = new WeakMap<Expr, string>();

const numbers = new WeakMap<Expr, Expr>();

export function numberedAs(name: Expr, oid: Expr): Expr {
  numbers.set(name, oid);
  return name;
}

export function numbered(value: Expr): Expr {
  return numbers.get(value) ?? value;
}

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
