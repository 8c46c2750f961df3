import * as z from "zod/mini";
import { readFormatSchema } from "../formats/format.ts";
import { type Clustering, hashPartitioning, runSchema } from "../plan/clustering.ts";
import { dataTypeSchema, type Field, fieldSchema, types } from "../types/data-type.ts";
import { type FileVersion, fileVersionSchema } from "../volume/volume.ts";
import { counterSchema, drawnSchema } from "./counter.ts";
import { entryFields } from "./names.ts";
import { boundSchema } from "./object.ts";
import { progressSchema } from "./progress.ts";
import { indexSchema, segmentSchema } from "./table-index.ts";
import { typeReferenceSchema } from "./user-defined.ts";

/** The id names the column inside the table's files, so it survives a rename. */
const tableColumnSchema = z.extend(fieldSchema, {
  id: z.int(),
  /** Set where it was added later, so that files may lack it. Their rows have `fill` there, as a literal's text. */
  added: z.optional(z.object({ fill: z.nullable(z.string()) })),
  /** An expression of SQL. */
  default: z.optional(z.string()),
  /** Of a serial or identity column. */
  counter: z.optional(counterSchema),
  /** Set where its type is one of the user's. */
  declared: z.optional(typeReferenceSchema),
  /** The expression of SQL that computes it, and the ids of the columns that this uses. */
  generated: z.optional(z.object({ text: z.string(), columns: z.array(z.int()) })),
  /** What an external table's files call it, where it was renamed. */
  source: z.optional(z.string()),
  comment: z.optional(z.string()),
});
export type TableColumn = z.infer<typeof tableColumnSchema>;

/** The values of a table's partition columns, as text that the kernel casts exactly and prints again. */
export const partitionSchema = z.array(z.nullable(z.string()));
export type Partition = z.infer<typeof partitionSchema>;

export function partitionKey(partition: Partition): string {
  return JSON.stringify(partition);
}

const enforcementSchema = z.object({
  /** Set where a transaction may leave the test to its COMMIT. With `deferred`, it does so unless told otherwise. */
  timing: z.optional(z.enum(["deferrable", "deferred"])),
  /** NOT VALID: rows that are older than it may break it. */
  unvalidated: z.optional(z.boolean()),
});
export type Enforcement = z.infer<typeof enforcementSchema>;

const constraintSchema = z.extend(enforcementSchema, {
  name: z.string(),
  /** NULLS NOT DISTINCT. */
  nullsClash: z.optional(z.boolean()),
  kind: z.enum(["primary key", "unique", "check"]),
  columns: z.array(z.int()),
  /** A check's expression of SQL, and what that calls the columns. */
  check: z.optional(z.object({ text: z.string(), names: z.array(z.string()) })),
});
export type Constraint = z.infer<typeof constraintSchema>;

const foreignKeySchema = z.extend(enforcementSchema, {
  name: z.string(),
  columns: z.array(z.int()),
  /** The id of the table that it refers to, and those of a key's columns there. */
  table: z.string(),
  keys: z.array(z.int()),
  /** Such as `CASCADE`. Unset is NO ACTION. */
  onDelete: z.optional(z.string()),
  onUpdate: z.optional(z.string()),
  /** Those of `columns` that ON DELETE sets to null or their default. Unset, all. */
  onDeleteSets: z.optional(z.array(z.int())),
  /** MATCH FULL: a row has a null in all of the columns, or in none. */
  matchesFully: z.optional(z.boolean()),
});
export type ForeignKey = z.infer<typeof foreignKeySchema>;

/** Constants of SQL. An end of a range may also be `MINVALUE` or `MAXVALUE`. */
const partitionBoundSchema = z.union([
  z.object({ values: z.array(z.string()) }),
  z.object({ from: z.array(z.string()), to: z.array(z.string()) }),
]);
export type Bound = z.infer<typeof partitionBoundSchema>;

const divisionSchema = z.object({
  method: z.enum(["RANGE", "LIST"]),
  /** Expressions of SQL, and the ids of the columns that they use. */
  keys: z.array(z.object({ text: z.string(), type: dataTypeSchema })),
  columns: z.array(z.int()),
  /** Tables go by their ids. The one without a bound takes the rows that no other does. */
  members: z.array(z.object({ table: z.string(), bound: z.optional(partitionBoundSchema) })),
});

export const distributionKinds = ["HASH", "RANGE", "DIRECT HASH", "ROUND ROBIN"] as const;

export const tableDefinitionSchema = z.object({
  ...entryFields,
  /** Rises with each ALTER, so that rows made for an earlier definition are refused. Unset is 0. */
  revision: z.optional(z.int()),
  columns: z.array(tableColumnSchema),
  /** Set where the files are the user's: a file, folder or glob. Only INSERT changes them. */
  external: z.optional(
    z.object({
      location: z.string(),
      format: readFormatSchema,
      /** As they were written, for showing the table's definition. */
      using: z.optional(z.string()),
      options: z.optional(z.record(z.string(), z.string())),
      /** No partitions were declared, so each query takes them from the folders that it finds. */
      discovers: z.optional(z.boolean()),
    }),
  ),
  indexes: z.optional(z.array(indexSchema)),
  constraints: z.optional(z.array(constraintSchema)),
  foreignKeys: z.optional(z.array(foreignKeySchema)),
  comment: z.optional(z.string()),
  /** Columns go by their ids. */
  clustered: z.optional(
    z.object({
      keys: z.array(z.int()),
      buckets: z.int(),
      sortedBy: z.array(z.object({ column: z.int(), descending: z.boolean() })),
    }),
  ),
  /** The clustered index as U-SQL declared it. The rows follow `clustered`, whatever the distribution. */
  index: z.optional(z.object({ name: z.string(), distribution: z.enum(distributionKinds) })),
  /** Ids of columns. Each file holds one partition, and is read with that partition's values. */
  partitionedBy: z.optional(z.array(z.int())),
  /** PostgreSQL's PARTITION BY. Such a table has no files: other tables hold its rows. */
  divided: z.optional(divisionSchema),
  /** Only recorded: estimates come from the files. */
  statistics: z.optional(z.array(z.object({ name: z.string(), columns: z.array(z.int()) }))),
  /** Set for a materialized view. */
  view: z.optional(z.object({ text: z.string(), bound: boundSchema, isPopulated: z.boolean() })),
  /** Set for a sequence, which has one column with a counter, and no files. Its owner goes by ids. */
  sequence: z.optional(z.object({ owner: z.optional(z.object({ table: z.string(), column: z.int() })) })),
  /** Its changes can be read as `NAME$changes`. */
  changeFeed: z.optional(z.boolean()),
  /** Set once a column is dropped, since files still hold it under its id. */
  nextColumnId: z.optional(z.int()),
});
export type TableDefinition = z.infer<typeof tableDefinitionSchema>;

/** An immutable internal Parquet file of a managed table. */
export const tableFileSchema = z.extend(fileVersionSchema, {
  rows: z.int(),
  run: z.optional(runSchema),
  partition: z.optional(partitionSchema),
  /** Set where it holds only keys, of these columns. Each takes its row out of all the files before this one. */
  tombstones: z.optional(z.array(z.int())),
});
export type TableFile = z.infer<typeof tableFileSchema>;

const feedSchema = z.object({
  /** The changes up to this position are not kept. 0 where none is missing. */
  lostUpTo: z.int(),
  /** A position is a time in milliseconds, unless that would not rise. */
  entries: z.array(z.object({ position: z.int(), files: z.array(tableFileSchema) })),
});
export type Feed = z.infer<typeof feedSchema>;

/** What a keyed table remembers of its recent past. */
const tableLogSchema = z.object({
  /** `claims` tells of every row that has been replaced or deleted after this version. */
  since: z.int(),
  /** `keys` are hashes. Unset, they are too many to list. */
  claims: z.array(z.object({ version: z.int(), keys: z.optional(z.array(z.int())) })),
  /** How many have added files since the last compaction. */
  writes: z.int(),
  feed: z.optional(feedSchema),
});
export type TableLog = z.infer<typeof tableLogSchema>;

/** What ANALYZE counted. `distinct` goes by the columns' ids. */
export const analysisSchema = z.object({ rows: z.number(), distinct: z.record(z.string(), z.number()) });

/** A table's manifest. The version rises with every change to its files. */
export const tableSchema = z.extend(tableDefinitionSchema, {
  version: z.int(),
  files: z.array(tableFileSchema),
  partitions: z.optional(z.array(partitionSchema)),
  /** By `partitionKey`, the folders of an external table's partitions that are not where Hive would put them. */
  folders: z.optional(z.record(z.string(), z.string())),
  analysis: z.optional(analysisSchema),
  segments: z.optional(z.array(segmentSchema)),
  /** By the columns' ids, where their counters stand. */
  drawn: z.optional(z.record(z.string(), drawnSchema)),
  /** Set where the table is a continuous job's own. */
  progress: z.optional(progressSchema),
  log: z.optional(tableLogSchema),
});
export type Table = z.infer<typeof tableSchema>;

export function sortOf({ view, sequence }: TableDefinition): "table" | "materialized view" | "sequence" {
  return view ? "materialized view" : sequence ? "sequence" : "table";
}

/** All that Orrery stores for it. */
export function heldFiles({ files, segments = [], log }: Pick<Table, "files" | "segments" | "log">): FileVersion[] {
  const fed = log?.feed?.entries.flatMap((entry) => entry.files);
  return [...(fed ? new Map([...files, ...fed].map((file) => [file.path, file])).values() : files), ...segments];
}

/** At least so many rows are in them, and exactly so many unless a tombstone has found no row. */
export function rowsIn(files: readonly TableFile[]): number {
  return Math.max(
    0,
    files.reduce((sum, { rows, tombstones }) => sum + (tombstones ? -rows : rows), 0),
  );
}

export function definitionOf({
  version,
  files,
  partitions,
  folders,
  analysis,
  segments,
  drawn,
  progress,
  log,
  ...definition
}: Table): TableDefinition {
  return definition;
}

/** The columns as a managed table's files name them. */
export function storedFields(table: TableDefinition): Field[] {
  // Parquet cannot count rows that have no column.
  if (table.columns.length === 0) return [{ name: "row", type: types.boolean, nullable: true }];
  return table.columns.map(({ id, type, nullable, added }) => ({
    name: `c${id}`,
    type,
    nullable: nullable || added !== undefined,
  }));
}

/** How new rows are laid out. Files that were written earlier may have another hash version. */
export function clusteringOf({ columns, clustered }: TableDefinition): Clustering | undefined {
  if (!clustered) return undefined;
  const fieldOf = (id: number): number => columns.findIndex((column) => column.id === id);
  return {
    partitioning: hashPartitioning(columns, clustered.keys.map(fieldOf), clustered.buckets),
    sortedBy: clustered.sortedBy.map(({ column, descending }) => ({ field: fieldOf(column), descending })),
  };
}
