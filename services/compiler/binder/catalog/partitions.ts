// The partitions of a table: their values, and the rows that belong to them.
import type { Partition, Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import { isInteger, types } from "#lib/types/data-type.ts";
import { evaluate } from "../../emit/evaluate.ts";
import { type Column, type Expr, literal } from "../../plan/expr.ts";
import { and, coalesce, compare } from "../../plan/operations.ts";
import { join, type Plan } from "../../plan/plan.ts";
import type { PartitionValues } from "../../syntax/ast.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blaming } from "../context.ts";

export function partitionColumns({ columns, partitionedBy = [] }: TableDefinition): TableColumn[] {
  return partitionedBy.map((id) => present(columns.find((column) => column.id === id)));
}

export function describePartition({ name }: TableDefinition, partition: Partition): string {
  return `${name} (${partition.join(", ")})`;
}

export async function bindPartition(
  { values, span }: PartitionValues,
  table: Table,
  binding: Binding,
): Promise<Partition> {
  const columns = partitionColumns(table);
  if (columns.length === 0) throw invalidQuery(`the table "${table.name}" has no partitions`).at(span);
  if (values.length !== columns.length) {
    const names = columns.map(({ name }) => name).join(", ");
    throw invalidQuery(`a partition of "${table.name}" takes one value for each of (${names})`).at(span);
  }
  const exprs = values.map((node, index) => {
    const { type } = present(columns[index]);
    const expr = blaming(node.span, () =>
      binding.library.assign(bindConstant(node, "a partition's value", binding), type),
    );
    // Other literals have several spellings, so the kernel prints them.
    return type.kind === "text" || isInteger(type) ? expr : coalesce(expr, literal(null, type));
  });
  return (await evaluate(exprs, binding.surroundings)).map(({ value }, index) => {
    if (value === null) throw invalidQuery("a partition's value cannot be null").at(present(values[index]).span);
    return value;
  });
}

export async function existingPartition(node: PartitionValues, table: Table, binding: Binding): Promise<Partition> {
  const partition = await bindPartition(node, table, binding);
  if (binding.catalog.hasPartition(table, partition)) return partition;
  throw unknownName("partition", describePartition(table, partition))
    .at(node.span)
    .hinting("add it with ALTER TABLE ... ADD PARTITION");
}

export function isInPartition(keys: readonly Column[], partition: Partition): Expr {
  return and(keys.map((key, index) => compare("==", key, literal(present(partition[index]), key.type))));
}

/** Gives each row the position of its partition in the list, or null. */
export function numbered(
  input: Plan,
  keys: readonly Column[],
  partitions: readonly Partition[],
  { ids }: Binding,
): { plan: Plan; number: Expr } {
  if (partitions.length === 0) return { plan: input, number: literal(null, types.int32) };
  const [number, listed] = [ids.column("partition", types.int32), keys.map((key) => ids.like(key))];
  const rows = partitions.map((partition, index) => [
    literal(index, types.int32),
    ...listed.map(({ type }, at) => literal(present(partition[at]), type)),
  ]);
  const conditions = keys.map((key, at) => compare("=", key, present(listed[at])));
  return { plan: join("left", input, { kind: "values", columns: [number, ...listed], rows }, conditions), number };
}
