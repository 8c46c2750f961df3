// How a table's rows are clustered and partitioned, from either dialect's clauses.
import type { TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery, typeMismatch } from "#lib/errors/codes/compile.ts";
import { isFloat, isInteger } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { canPartitionBy } from "#lib/types/partition-keys.ts";
import type { ClusterClause, CreateTable, IndexClause, Name, TableLayout } from "../../syntax/ast.ts";
import { bindClustering } from "../clustering.ts";
import type { Binding } from "../context.ts";
import { refuseDuplicates, requireColumn } from "../scope.ts";

/** Every distribution is kept as a hash, which gives the same rows. ROUND ROBIN hashes the index's columns. */
function asClusterClause(index: IndexClause, { columns }: TableDefinition): ClusterClause {
  const [key, second] = index.keys;
  if (key && index.distribution === "DIRECT HASH" && (second || !isInteger(requireColumn(columns, key).type)))
    throw typeMismatch("DIRECT HASH takes one column of whole numbers").at(key.span);
  return key ? index : { ...index, keys: index.sortedBy.map(({ name }) => name) };
}

function partitionIds(
  names: readonly Name[],
  { columns }: TableDefinition,
  { library: { dialect } }: Binding,
): number[] {
  refuseDuplicates("column", names);
  return names.map((name) => {
    const { id, type } = requireColumn(columns, name);
    if (canPartitionBy(type) && (dialect === "sql" || !isFloat(type)) && type.kind !== "bytes") return id;
    throw typeMismatch(`PARTITIONED BY cannot take "${name.text}", of type ${typeName(type, dialect)}`).at(name.span);
  });
}

export async function laidOut(
  table: TableDefinition,
  {
    index,
    partitionedBy,
    clustered,
    declaredIndex,
  }: TableLayout & Partial<Pick<CreateTable, "clustered" | "declaredIndex">>,
  binding: Binding,
): Promise<TableDefinition> {
  if (partitionedBy && table.partitionedBy) throw invalidQuery(`the table "${table.name}" is partitioned already`);
  const partitioned = {
    ...table,
    ...(partitionedBy && { partitionedBy: partitionIds(partitionedBy, table, binding) }),
  };
  const clause = index ? asClusterClause(index, table) : clustered;
  if (!clause?.keys.length) return partitioned;
  const { partitioning, sortedBy } = await bindClustering(clause, table.columns, binding);
  const { keys, partitions: buckets } = present(partitioning);
  const idOf = (field: number): number => present(table.columns[field]).id;
  return {
    ...partitioned,
    clustered: {
      keys: keys.map(idOf),
      buckets,
      sortedBy: sortedBy.map(({ field, descending }) => ({ column: idOf(field), descending })),
    },
    ...(declaredIndex && { index: declaredIndex }),
    ...(index && { index: { name: index.name.text, distribution: index.distribution } }),
  };
}
