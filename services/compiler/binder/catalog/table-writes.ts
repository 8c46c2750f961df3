// The outputs that give managed tables the rows that a job has added.

import { filesByPartition, seenFiles } from "#lib/catalog/editor.ts";
import { clusteringOf, partitionKey, storedFields, type Table } from "#lib/catalog/table.ts";
import type { Index } from "#lib/catalog/table-index.ts";
import { present } from "#lib/errors/assert.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { outputOf } from "../../plan/columns.ts";
import { trueLiteral } from "../../plan/expr.ts";
import { storedPartitionOf } from "../../plan/partitions.ts";
import { inLayout } from "../clustering.ts";
import type { Binding } from "../context.ts";
import { sinkOf, type Write } from "../job.ts";
import { Projection } from "../projection.ts";
import type { Relation } from "../scope.ts";
import { constrained } from "./constraints.ts";
import type { NewRows } from "./draft.ts";
import { heldFields } from "./external/rows.ts";
import { settleForeignKeys } from "./foreign-keys.ts";
import { byPartition, partitionKeysOf } from "./partitions.ts";
import { referenceTests } from "./referring-rows.ts";
import { indexFields, merged } from "./table-rows.ts";

type TableTarget = Extract<JobOutput["target"], { kind: "table" }>;

function replacing(table: Table, { partition }: Partial<TableTarget>): Partial<TableTarget> {
  if (!table.partitionedBy) return { replacesVersion: table.version };
  const held = [...filesByPartition(table)].filter(([key]) => !partition || key === partitionKey(partition));
  return { seen: Object.fromEntries(held.map(([key, files]) => [key, seenFiles(files)])) };
}

export function indexedBy(indexes: readonly Index[], table: Table): JobOutput["indexed"] {
  const { external } = table;
  const keyed = indexes
    .map((index) => ({ id: index.id, keys: indexFields(index, table) }))
    .filter(({ keys }) => keys.length > 0);
  return { internal: !external, fields: external ? heldFields(table) : storedFields(table), indexes: keyed };
}

function withFiller({ plan }: Relation, { ids }: Binding): Relation {
  const projection = new Projection(ids, outputOf(plan));
  const column = projection.column(trueLiteral, "row");
  return { plan: projection.over(plan), columns: [{ name: "row", column, nullable: false }], order: [] };
}

/** The rows have passed their tests. */
export function tableWrite(
  { relation: rows, partitions, overwrites }: Omit<NewRows, "columns">,
  table: Table,
  binding: Binding,
): Write {
  const { name, id: tableId, revision, partitionedBy } = table;
  const clustering = clusteringOf(table);
  const isSpread = partitionedBy && partitions?.length !== 1;
  const placing = partitionedBy && {
    ...(isSpread ? { byPartition: true } : { partition: partitions?.[0] }),
    // In U-SQL a partition is added before it gets rows.
    addsPartitions: binding.library.dialect === "sql",
  };
  const target = { kind: "table", name, tableId, ...(revision && { revision }), ...placing } as const;
  let sink = inLayout(sinkOf(rows.columns.length > 0 ? rows : withFiller(rows, binding)), clustering);
  if (isSpread) {
    const { partitioning } = clustering ?? {};
    const bucket =
      partitioning &&
      storedPartitionOf(
        partitioning.keys.map((key) => present(sink.columns[key])),
        partitioning,
      );
    sink = byPartition(sink, [...partitionKeysOf(rows, table), ...(bucket ? [bucket] : [])], binding);
  }
  const output = { format: { kind: "parquet", internal: true }, fields: storedFields(table), clustering } as const;
  const indexed = table.indexes?.length ? indexedBy(table.indexes, table) : undefined;
  return { sink, output: { ...output, indexed, target: { ...target, ...(overwrites && replacing(table, target)) } } };
}

/** The code for PostgreSQL's partitions is loaded only where something changes beside some. */
export async function settlePartitions(cascade: boolean, binding: Binding): Promise<void> {
  const { catalog, surroundings } = binding;
  const changes = catalog.changes.some(({ kind }) => kind !== "expect" && kind !== "draw") || catalog.newRows.size > 0;
  if (
    changes &&
    [catalog, surroundings.catalog].some(({ tables }) => [...tables.values()].some(({ divided }) => divided))
  )
    await (await import("./divided/members.ts")).settleDivided(cascade, binding);
}

/** One for each table that is still there. */
export async function tableWrites(binding: Binding): Promise<Write[]> {
  const { newRows, tables } = binding.catalog;
  const writes: Write[] = [];
  if (binding.library.dialect === "scope") await settlePartitions(false, binding);
  settleForeignKeys(false, binding);
  const tests = await referenceTests(binding);
  for (const table of tables.values()) {
    const batches = newRows.get(table.id) ?? [];
    if (batches.length === 0) continue;
    const all = merged(batches, table, binding);
    const referring = (tests.get(table.id) ?? []).reduce((rows, test) => test(rows), all.relation);
    const relation = await constrained(referring, table, !all.overwrites, binding);
    writes.push(tableWrite({ ...all, relation }, table, binding));
  }
  return writes;
}
