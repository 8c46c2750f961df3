// A table's rows as a job sees them: those in its files, and those that the job adds.

import {
  clusteringOf,
  type Partition,
  partitionKey,
  storedFields,
  type Table,
  type TableFile,
} from "#lib/catalog/table.ts";
import type { Index } from "#lib/catalog/table-index.ts";
import { present } from "#lib/errors/assert.ts";
import { types } from "#lib/types/data-type.ts";
import { outputOf } from "../../plan/columns.ts";
import { type Column, type Expr, literal } from "../../plan/expr.ts";
import { coalesce, not } from "../../plan/operations.ts";
import { filter, type Plan } from "../../plan/plan.ts";
import type { Binding, NamedRowset, ResolvedSource } from "../context.ts";
import { sinkOf } from "../job.ts";
import { Projection } from "../projection.ts";
import { scan, shareRowset } from "../query.ts";
import type { Relation } from "../scope.ts";
import { inOrderOf, leavesOf } from "./divided/tree.ts";
import type { NewRows } from "./draft.ts";
import { externalSource } from "./external/rows.ts";
import { type Filed, liveRows, type Numbering, numberingOf } from "./keyed/live-rows.ts";
import { isInPartition, partitionColumns, partitionKeysOf } from "./partitions.ts";

export function storedSource(table: Table, stored: readonly TableFile[]): ResolvedSource {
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

/** The positions of its keys among the fields of the table's files. A partition column needs no index. */
export function indexFields(
  { columns: keys, written }: Index,
  { columns, external, partitionedBy = [] }: Table,
): number[] {
  if (written) return [];
  const held = columns.filter(({ id }) => !external || !partitionedBy.includes(id));
  return keys.filter((id) => !partitionedBy.includes(id)).map((id) => held.findIndex((column) => column.id === id));
}

/** With what the catalog knows that makes reading it cheaper. */
function informed(source: ResolvedSource, table: Table): ResolvedSource {
  const { analysis, columns, segments = [] } = table;
  const counts = analysis && source.columns.map(({ field }, at) => [field, analysis.distinct[present(columns[at]).id]]);
  const indexes = table.indexes
    ?.filter(({ written }) => !written)
    .map((index) => ({
      name: index.name,
      fields: indexFields(index, table),
      segments: new Map(segments.filter((each) => each.index === index.id).map((each) => [each.of.path, each])),
    }));
  return {
    ...source,
    source: { ...source.source, table: table.name },
    indexes,
    analysis: analysis && { rows: analysis.rows, distinct: Object.fromEntries(counts ?? []) },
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

function rowsInFiles(table: Table, files: readonly TableFile[], binding: Binding): Relation {
  return filled(scan(informed(storedSource(table, files), table), binding), table, binding);
}

export function storedRows(table: Table, files: readonly TableFile[], binding: Binding): Relation {
  const read = (some: readonly TableFile[], numberOf: Numbering | undefined): Filed => {
    if (!numberOf) return rowsInFiles(table, some, binding);
    const rows = locatedInFiles(table, some, numberOf, binding);
    return { ...rows, columns: rows.columns.slice(0, -2) };
  };
  const { plan, columns, order } = liveRows(table, files, read, binding);
  return { plan, columns, order };
}

/** With the number of each row's file among the table's, and its position in that. */
export function locatedRows(table: Table, binding: Binding): Relation & { file: Column; position: Column } {
  const numberOf = numberingOf(table.files);
  const rows = liveRows(table, table.files, (some) => locatedInFiles(table, some, numberOf, binding), binding);
  const last = (at: number): Column => present(rows.columns.at(at)).column;
  return { ...rows, columns: rows.columns.slice(0, -2), position: last(-2), file: last(-1) };
}

/** The position and the file are two more columns. */
export function locatedInFiles(
  table: Table,
  stored: readonly TableFile[],
  numberOf: Numbering,
  binding: Binding,
): Filed {
  const { source, columns, ...known } = informed(storedSource(table, stored), table);
  const { fields, virtualFields, files } = source;
  const position = fields.length;
  const located = {
    ...known,
    source: {
      ...source,
      position,
      fields: [...fields, { name: "position", type: types.int64, nullable: true }],
      virtualFields: [...virtualFields, { name: "file", type: types.int64, nullable: false }],
      files: files.map((file) => ({ ...file, virtualValues: [...file.virtualValues, String(numberOf(file))] })),
    },
    columns: [
      ...columns.map(({ name, field }) => ({ name, field: field < position ? field : field + 1 })),
      { name: "position", field: position },
      { name: "file", field: position + 1 + virtualFields.length },
    ],
  };
  const rows = scan(located, binding);
  const [whole, more] = [filled(rows, table, binding), rows.columns.slice(-2)];
  return { ...whole, columns: [...whole.columns, ...more], file: present(more[1]).column };
}

/** Gives the columns that were added later their value in the older rows. */
export function filled({ plan, columns }: Relation, table: Table, binding: Binding): Relation {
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

export function united(relations: readonly Relation[], { ids }: Binding): Relation {
  const first = present(relations[0]);
  if (relations.length === 1) return first;
  const columns = first.columns.map((named) => ({ ...named, column: ids.like(named.column) }));
  const branches = relations.map(sinkOf).map(({ plan, columns }) => ({ plan, columns }));
  const plan = { kind: "set", operator: "union all", columns: columns.map(({ column }) => column), branches } as const;
  return { plan, columns, order: [] };
}

function rowsOfLeaves(table: Table, leaves: readonly Table[], rows: readonly Relation[], binding: Binding): Relation {
  const parts = rows.map((own, at) => ({ ...own, columns: inOrderOf(table, own.columns, present(leaves[at])) }));
  return parts.length > 0 ? united(parts, binding) : storedRows(table, [], binding);
}

/** Of a divided table too. */
export function allStoredRows(table: Table, binding: Binding): Relation {
  const leaves = leavesOf(table, binding.catalog.tables);
  return rowsOfLeaves(
    table,
    leaves,
    leaves.map((leaf) => storedRows(leaf, leaf.files, binding)),
    binding,
  );
}

export function merged(batches: readonly NewRows[], table: Table, binding: Binding): NewRows {
  const named = batches.flatMap((rows) => rows.partitions ?? []);
  const partitions = [...new Map(named.map((each) => [partitionKey(each), each])).values()];
  const relation = united(
    batches.map((rows) => current(rows, table, binding)),
    binding,
  );
  const [isKnown, overwrites] = [batches.every((rows) => rows.partitions), batches.some((rows) => rows.overwrites)];
  return { relation, columns: table.columns, partitions: isKnown ? partitions : undefined, overwrites };
}

/** The stored rows with those that the job has added, for writing them all again. */
export function currentRows(table: Table, binding: Binding): NewRows & { readonly isEmpty: boolean } {
  const { files, columns } = table;
  const added = binding.catalog.newRows.get(table.id) ?? [];
  const partitions = files.flatMap(({ partition }) => (partition ? [partition] : []));
  const stored = { relation: storedRows(table, files, binding), columns, partitions };
  return { ...merged([stored, ...added], table, binding), isEmpty: files.length + added.length === 0 };
}

export async function tableRowset(table: Table, name: NamedRowset["name"], binding: Binding): Promise<NamedRowset> {
  const { external, id } = table;
  if (table.divided) {
    const leaves = "only" in name && name.only ? [] : leavesOf(table, binding.catalog.tables);
    const rowsets = await Promise.all(leaves.map((leaf) => tableRowset(leaf, name, binding)));
    return {
      name,
      use: () =>
        rowsOfLeaves(
          table,
          leaves,
          rowsets.map((each) => each.use()),
          binding,
        ),
    };
  }
  if (external?.format.kind === "postgres")
    return (await import("./external/postgres.ts")).postgresRowset(table, external.format, name, binding);
  if (external) {
    const source = informed(await externalSource(table, binding), table);
    return { name, use: () => scan(source, binding) };
  }
  const stored = (): Relation => storedRows(table, table.files, binding);
  const batches = binding.catalog.newRows.get(id) ?? [];
  if (batches.length === 0) return { name, use: stored };
  const all = merged(batches, table, binding);
  const shared = shareRowset(name, { ...all.relation, order: [] }, binding);
  binding.catalog.newRows.set(id, [{ ...all, shared }]);
  return { name, use: () => (table.files.length > 0 ? united([stored(), shared.use()], binding) : shared.use()) };
}

/** Takes back what the job has added to the table, or to one partition. */
export function discardNewRows(table: Table, partition: Partition | undefined, binding: Binding): void {
  const { newRows } = binding.catalog;
  const kept = (newRows.get(table.id) ?? []).flatMap((rows): NewRows[] => {
    if (!partition) return [];
    const partitions = present(rows.partitions).filter((other) =>
      other.some((value, index) => value !== partition[index]),
    );
    if (partitions.length === rows.partitions?.length) return [rows];
    if (partitions.length === 0) return [];
    const relation = current(rows, table, binding);
    const plan = filter(relation.plan, [not(isInPartition(partitionKeysOf(relation, table), partition))]);
    return [{ relation: { ...relation, plan }, columns: table.columns, partitions }];
  });
  newRows.set(table.id, kept);
}
