// The partitions of a table: their values, and the rows that belong to them.

import type { Partition, Table, TableColumn, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, unknownName } from "#lib/errors/codes/compile.ts";
import type { Span } from "#lib/errors/source.ts";
import { isFloat, isInteger, types } from "#lib/types/data-type.ts";
import { evaluate } from "../../emit/evaluate.ts";
import { type Column, call, type Expr, literal, type Operation } from "../../plan/expr.ts";
import { and, compare } from "../../plan/operations.ts";
import { compute, join, type Plan } from "../../plan/plan.ts";
import type { Sink } from "../../plan/program.ts";
import type { PartitionValues } from "../../syntax/ast.ts";
import { bindConstant } from "../constants.ts";
import { type Binding, blaming } from "../context.ts";
import type { Relation } from "../scope.ts";

export function partitionColumns({ columns, partitionedBy = [] }: TableDefinition): TableColumn[] {
  return partitionedBy.map((id) => present(columns.find((column) => column.id === id)));
}

export function requirePartitions(table: TableDefinition, span: Span): TableColumn[] {
  if (!table.partitionedBy) throw invalidQuery(`the table "${table.name}" has no partitions`).at(span);
  return partitionColumns(table);
}

export function describePartition({ name }: TableDefinition, partition: Partition): string {
  return `${name} (${partition.map(String).join(", ")})`;
}

/** The one spelling of a partition's value, which no session's time zone changes. */
const spelling: Operation = {
  name: "partition value",
  total: true,
  emit([sql], { args: [value] }) {
    const { type } = present(value);
    if (type.kind === "timestamptz")
      return `regexp_replace(CAST(timezone('UTC', ${sql}) AS VARCHAR), '(\\d)$', '\\1+00')`;
    // The two zeros are equal, and so are one partition.
    return isFloat(type)
      ? `regexp_replace(CAST(${sql} AS VARCHAR), '^-(0\\.0|nan)$', '\\1')`
      : `CAST(${sql} AS VARCHAR)`;
  },
};

const label: Operation = {
  name: "partition label",
  total: true,
  emit: (args) => `CAST(to_json([${args.join(", ")}]) AS VARCHAR)`,
};

const valuesPerQuery = 1000;

export async function partitionTexts(values: readonly Expr[], { surroundings }: Binding): Promise<Partition> {
  const isSpelled = ({ kind, type }: Expr): boolean => kind === "literal" && (type.kind === "text" || isInteger(type));
  const exprs = values.map((value) => (isSpelled(value) ? value : call(spelling, [value], types.text)));
  const texts: Partition = [];
  for (let at = 0; at < exprs.length; at += valuesPerQuery)
    texts.push(...(await evaluate(exprs.slice(at, at + valuesPerQuery), surroundings)).map(({ value }) => value));
  return texts;
}

export function partitionKeysOf({ columns }: Relation, table: Table): Column[] {
  return partitionColumns(table).map((column) => present(columns[table.columns.indexOf(column)]).column);
}

/** A sink that writes a part for each combination of these values. */
export function byPartition({ plan, columns, order }: Sink, keys: readonly Expr[], { ids }: Binding): Sink {
  const column = ids.column("partition", types.text);
  const expr = call(
    label,
    keys.map((key) => call(spelling, [key], types.text)),
    types.text,
  );
  return {
    plan: compute(plan, [{ column, expr }]),
    columns: [...columns, column],
    order: [{ column, descending: false, nullsFirst: false }, ...order],
  };
}

export async function bindPartition(
  { values, span }: PartitionValues,
  table: Table,
  binding: Binding,
): Promise<Partition> {
  const columns = requirePartitions(table, span);
  if (values.length !== columns.length) {
    const names = columns.map(({ name }) => name).join(", ");
    throw invalidQuery(`a partition of "${table.name}" takes one value for each of (${names})`).at(span);
  }
  const exprs = values.map((node, index) =>
    blaming(node.span, () =>
      binding.library.assign(bindConstant(node, "a partition's value", binding), present(columns[index]).type),
    ),
  );
  const partition = await partitionTexts(exprs, binding);
  const missing = values[partition.indexOf(null)];
  if (missing) throw invalidQuery("a partition's value cannot be null").at(missing.span);
  return partition;
}

export async function existingPartition(node: PartitionValues, table: Table, binding: Binding): Promise<Partition> {
  const partition = await bindPartition(node, table, binding);
  if (binding.catalog.hasPartition(table, partition)) return partition;
  throw unknownName("partition", describePartition(table, partition))
    .at(node.span)
    .hinting("add it with ALTER TABLE ... ADD PARTITION");
}

export function isInPartition(keys: readonly Column[], partition: Partition): Expr {
  return and(keys.map((key, index) => compare("==", key, literal(partition[index] ?? null, key.type))));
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
    ...listed.map(({ type }, at) => literal(partition[at] ?? null, type)),
  ]);
  const conditions = keys.map((key, at) => compare("=", key, present(listed[at])));
  return { plan: join("left", input, { kind: "values", columns: [number, ...listed], rows }, conditions), number };
}
