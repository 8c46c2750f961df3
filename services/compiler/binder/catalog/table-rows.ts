// A table's rows as a job sees them: those in its files, and those that the job adds.
import {
  clusteringOf,
  type Partition,
  partitionKey,
  storedFields,
  type Table,
  type TableFile,
} from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import type { Clustering } from "#lib/plan/clustering.ts";
import { types } from "#lib/types/data-type.ts";
import { hashVersion } from "#lib/types/partition-keys.ts";
import { matchLocation } from "../../files/file-set.ts";
import { outputOf } from "../../plan/columns.ts";
import { type Column, call, type Expr, literal, type Operation } from "../../plan/expr.ts";
import { coalesce, not } from "../../plan/operations.ts";
import { storedPartitionOf } from "../../plan/partitions.ts";
import { compute, filter, type Plan } from "../../plan/plan.ts";
import type { Sink } from "../../plan/program.ts";
import { inLayout } from "../clustering.ts";
import type { Binding, NamedRowset, ResolvedSource } from "../context.ts";
import { inOrder } from "../extract.ts";
import { sinkOf, type Write } from "../job.ts";
import { Projection } from "../projection.ts";
import { scan, shareRowset } from "../query.ts";
import type { Relation } from "../scope.ts";
import type { NewRows } from "./draft.ts";
import { isInPartition, numbered, partitionColumns } from "./partitions.ts";

function storedSource(table: Table, stored: readonly TableFile[]): ResolvedSource {
  const clustering = clusteringOf(table);
  const files = stored.map(({ path, size, version, rows, run, partition = [] }) => ({
    path,
    size,
    version,
    virtualValues: partition,
    ...(run && { sections: [{ from: 0, to: rows, start: 0, end: size, partition: run.bucket }] }),
  }));
  const isAlike = stored.every(({ run }) => run?.hashVersion === clustering?.partitioning?.hashVersion);
  // Read as a file set's virtual columns are, so that a filter on them opens no other partition.
  const virtual = partitionColumns(table);
  return {
    name: table.name,
    columns: table.columns.map((column, field) => ({
      name: column.name,
      field: virtual.includes(column) ? table.columns.length + virtual.indexOf(column) : field,
    })),
    clustering: clustering && (isAlike ? clustering : { sortedBy: clustering.sortedBy }),
    runs: Object.fromEntries(stored.flatMap(({ path, run }) => (run ? [[path, run]] : []))),
    source: {
      format: { kind: "parquet", internal: true },
      fields: storedFields(table),
      virtualFields: virtual.map(({ id, type, nullable }) => ({ name: `partition${id}`, type, nullable })),
      files,
    },
  };
}

/** `values` are those of the table's columns. */
export function rowsOver(plan: Plan, values: readonly Expr[], table: Table, { ids }: Binding): Relation {
  const projection = new Projection(ids, outputOf(plan));
  const columns = table.columns.map(({ name, nullable }, index) => ({
    name,
    nullable,
    column: projection.column(present(values[index]), name),
  }));
  return { plan: projection.over(plan), columns, order: [] };
}

export function storedRows(table: Table, files: readonly TableFile[], binding: Binding): Relation {
  const { plan, columns } = scan(storedSource(table, files), binding);
  const values = table.columns.map(({ added, type }, index) => {
    const { column } = present(columns[index]);
    return typeof added?.fill === "string" ? coalesce(column, literal(added.fill, type)) : column;
  });
  return rowsOver(plan, values, table, binding);
}

/** With the columns that the table has now. */
function current({ relation: own, shared, columns }: NewRows, table: Table, binding: Binding): Relation {
  const relation = shared?.use() ?? own;
  const given = new Map(columns.map(({ id }, index) => [id, relation.columns[index]?.column]));
  const values = table.columns.map(({ id, added, type }) => given.get(id) ?? literal(added?.fill ?? null, type));
  return { ...rowsOver(relation.plan, values, table, binding), order: relation.order };
}

function united(relations: readonly Relation[], { ids }: Binding): Relation {
  const first = present(relations[0]);
  if (relations.length === 1) return first;
  const columns = first.columns.map((named) => ({ ...named, column: ids.like(named.column) }));
  const branches = relations.map(sinkOf).map(({ plan, columns }) => ({ plan, columns }));
  const plan = { kind: "set", operator: "union all", columns: columns.map(({ column }) => column), branches } as const;
  return { plan, columns, order: [] };
}

function merged(batches: readonly NewRows[], table: Table, binding: Binding): NewRows {
  const partitions = new Map(
    batches.flatMap((rows) => rows.partitions.map((each) => [partitionKey(each), each] as const)),
  );
  const relation = united(
    batches.map((rows) => current(rows, table, binding)),
    binding,
  );
  return { relation, columns: table.columns, partitions: [...partitions.values()] };
}

export async function tableRowset(table: Table, name: NamedRowset["name"], binding: Binding): Promise<NamedRowset> {
  const { external, id } = table;
  if (external) {
    const files = await matchLocation(binding.surroundings.workspace.volume, external.location);
    const fields = table.columns.map(({ name, type, nullable }) => ({ name, type, nullable }));
    const source = { format: external.format, fields, virtualFields: [], files };
    return { name, use: () => scan({ name: table.name, columns: inOrder(fields), source }, binding) };
  }
  const stored = (): Relation => storedRows(table, table.files, binding);
  const batches = binding.catalog.newRows.get(id) ?? [];
  if (batches.length === 0) return { name, use: stored };
  const all = merged(batches, table, binding);
  const shared = shareRowset(name, { ...all.relation, order: [] }, binding);
  binding.catalog.newRows.set(id, [{ ...all, shared }]);
  return { name, use: () => (table.files.length > 0 ? united([stored(), shared.use()], binding) : shared.use()) };
}

export function partitionKeysOf({ columns }: Relation, table: Table): Column[] {
  return partitionColumns(table).map((column) => present(columns[table.columns.indexOf(column)]).column);
}

/** Takes back what the job has added to the table, or to one partition. */
export function discardNewRows(table: Table, partition: Partition | undefined, binding: Binding): void {
  const { newRows } = binding.catalog;
  const kept = (newRows.get(table.id) ?? []).flatMap((rows): NewRows[] => {
    if (!partition) return [];
    const partitions = rows.partitions.filter((other) => other.some((value, index) => value !== partition[index]));
    if (partitions.length === rows.partitions.length) return [rows];
    if (partitions.length === 0) return [];
    const relation = current(rows, table, binding);
    const plan = filter(relation.plan, [not(isInPartition(partitionKeysOf(relation, table), partition))]);
    return [{ relation: { ...relation, plan }, columns: table.columns, partitions }];
  });
  newRows.set(table.id, kept);
}

const slotOperation: Operation = {
  name: "slot",
  total: true,
  emit: ([bucket, count, number]) => `(${bucket} * ${count} + ${number})`,
};

/** Numbers each pair of a bucket and a partition, so that one pass writes a file for each that has rows. */
function inSlots(
  { relation, partitions }: NewRows,
  table: Table,
  binding: Binding,
): { sink: Sink; clustering: Clustering } {
  const { partitioning, sortedBy } = clusteringOf(table) ?? { sortedBy: [] };
  const { columns, order } = sinkOf(relation);
  const { plan, number } = numbered(relation.plan, partitionKeysOf(relation, table), partitions, binding);
  const keys = partitioning?.keys.map((key) => present(columns[key])) ?? [];
  const bucket = partitioning ? storedPartitionOf(keys, partitioning) : literal(0, types.int32);
  const slot = binding.ids.column("slot", types.int32);
  const expr = call(slotOperation, [bucket, literal(partitions.length, types.int32), number], types.int32);
  const slots = (partitioning?.partitions ?? 1) * partitions.length;
  return {
    sink: { plan: compute(plan, [{ column: slot, expr }]), columns: [...columns, slot], order },
    clustering: {
      partitioning: { kind: "given", hashVersion, keys: [columns.length], partitions: slots, group: table.id },
      sortedBy,
    },
  };
}

function tableWrite(rows: NewRows, table: Table, binding: Binding): Write {
  const { partitions } = rows;
  const isSpread = partitions.length > 1;
  const { sink, clustering } = isSpread
    ? inSlots(rows, table, binding)
    : { sink: sinkOf(rows.relation), clustering: clusteringOf(table) };
  const fields = [...storedFields(table), ...(isSpread ? [{ name: "slot", type: types.int32, nullable: false }] : [])];
  const replacesVersion = binding.catalog.overwritten.get(table.id);
  const target = {
    kind: "table",
    name: table.name,
    tableId: table.id,
    ...(table.revision && { revision: table.revision }),
    ...(table.partitionedBy && { partitions: [...partitions], unclustered: !table.clustered }),
    ...(replacesVersion !== undefined && { replacesVersion }),
  } as const;
  return {
    sink: inLayout(sink, clustering),
    output: { format: { kind: "parquet", internal: true }, fields, clustering, target },
  };
}

/** One for each table that is still there. */
export function tableWrites(binding: Binding): Write[] {
  const { newRows, tables } = binding.catalog;
  return [...tables.values()].flatMap((table) => {
    const batches = newRows.get(table.id) ?? [];
    return batches.length > 0 ? tableWrite(merged(batches, table, binding), table, binding) : [];
  });
}
