// Rowsets of a table's shape, and the few operators over them that all changes need.
import type { Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { outputOf } from "../../plan/columns.ts";
import type { Column, Expr } from "../../plan/expr.ts";
import { compare } from "../../plan/operations.ts";
import { join, type Plan } from "../../plan/plan.ts";
import type { Binding } from "../context.ts";
import { Projection } from "../projection.ts";
import type { Relation } from "../scope.ts";

export interface Rows {
  readonly plan: Plan;
  /** Those of the table's columns. */
  readonly values: readonly Column[];
}

/** `id` tells a stored row from all others of its table. */
export interface Identified extends Rows {
  readonly id: Column;
}

function mapColumns<Shape>(shape: Shape, map: (column: Column) => Column): Shape {
  if (typeof shape !== "object" || shape === null) return shape;
  if ("kind" in shape) return shape.kind === "column" ? (map(shape as unknown as Column) as Shape) : shape;
  if (Array.isArray(shape)) return shape.map((item) => mapColumns(item, map)) as Shape;
  return Object.fromEntries(Object.entries(shape).map(([key, part]) => [key, mapColumns(part, map)])) as Shape;
}

/** Has the rows computed once. Each call of the result is a use, with new columns in the places of the plan's own. */
export function kept<Shape extends { readonly plan: Plan }>(name: string, shape: Shape, binding: Binding): () => Shape {
  const { ids, shared } = binding;
  const id = ids.rowset();
  shared.push({ id, name, plan: shape.plan });
  return () => {
    const reads = new Map<number, { column: Column; source: Column }>();
    const own = mapColumns(shape, (source) => {
      const read = reads.get(source.id) ?? { column: ids.like(source), source };
      reads.set(source.id, read);
      return read.column;
    });
    return { ...own, plan: { kind: "shared", id, reads: [...reads.values()] } };
  };
}

export function computed(plan: Plan, exprs: readonly Expr[], { ids }: Binding): Rows {
  const projection = new Projection(ids, outputOf(plan));
  const values = exprs.map((expr) => projection.column(expr));
  return { plan: projection.over(plan), values };
}

/** For rows that are known to be no more than this. It drops nothing, but tells the optimiser how few they are. */
export function atMost(count: number, input: Plan): Plan {
  return { kind: "limit", input, order: [], count: BigInt(count), offset: 0n };
}

export function unionOf(parts: readonly Rows[], { ids }: Binding): Rows {
  const first = present(parts[0]);
  if (parts.length === 1) return first;
  const columns = first.values.map((column) => ids.like(column));
  const branches = parts.map(({ plan, values }) => ({ plan, columns: values }));
  return { plan: { kind: "set", operator: "union all", columns, branches }, values: columns };
}

export function unionOfIdentified(parts: readonly Identified[], binding: Binding): Identified {
  const { plan, values } = unionOf(
    parts.map(({ plan, id, values }) => ({ plan, values: [id, ...values] })),
    binding,
  );
  return { plan, id: present(values[0]), values: values.slice(1) };
}

/** Less those that are among the others. */
export function without<Shape extends Identified>(rows: Shape, others: readonly Identified[], binding: Binding): Shape {
  if (others.length === 0) return rows;
  const { plan, id } = unionOfIdentified(
    others.map((each) => ({ ...each, values: [] })),
    binding,
  );
  return { ...rows, plan: join("anti", rows.plan, plan, [compare("=", rows.id, id)]) };
}

export function valuesAt(values: readonly Column[], { columns }: Table, ids: readonly number[]): Column[] {
  return ids.map((id) => present(values[columns.findIndex((column) => column.id === id)]));
}

export function relationOf({ plan, values }: Rows, { columns }: Table): Relation {
  const named = columns.map(({ name, nullable }, at) => ({ name, nullable, column: present(values[at]) }));
  return { plan, columns: named, order: [] };
}

export function rowsOf({ plan, columns }: Relation): Rows {
  return { plan, values: columns.map(({ column }) => column) };
}
