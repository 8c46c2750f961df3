import * as z from "zod/mini";
import { seenSchema } from "../catalog/change.ts";
import { drawSchema } from "../catalog/counter.ts";
import { partitionSchema } from "../catalog/table.ts";
import { hiveTableNameSchema } from "../connectors/hive/registration.ts";
import { shownPath } from "../connectors/paths.ts";
import { postgresTableSchema, tablePath } from "../connectors/postgres/share.ts";
import { present } from "../errors/assert.ts";
import { writeFormatSchema } from "../formats/format.ts";
import { fieldSchema } from "../types/data-type.ts";
import { fileVersionSchema } from "../volume/volume.ts";
import { clusteringSchema, runSchema } from "./clustering.ts";
import { isReused } from "./reuse.ts";
import { progressTargetSchema } from "./step.ts";

const ofTable = { name: z.string(), tableId: z.string(), revision: z.optional(z.int()) };

const partitioned = {
  /** The one that all rows go to. */
  partition: z.optional(partitionSchema),
  /** As in a split output, but a part's `path` is a JSON list: its partition's values, and then any bucket. */
  byPartition: z.optional(z.boolean()),
};

const folderTargetSchema = z.object({
  kind: z.literal("folder"),
  path: z.string(),
  /** Of the new files, with a `{*}`. */
  name: z.string(),
  ...partitioned,
  /** The names of the partition columns. */
  keys: z.optional(z.array(z.string())),
  /** As in the table's manifest. */
  folders: z.optional(z.record(z.string(), z.string())),
  table: z.optional(
    z.object({ name: z.string(), id: z.string(), revision: ofTable.revision, listsPartitions: z.boolean() }),
  ),
  /** Set in place of `table`, where its partitions are listed in a Hive metastore. */
  registered: z.optional(hiveTableNameSchema),
  /** Set to replace the files of each folder that gets one. It has all that were there when the job was compiled. */
  seen: z.optional(z.array(z.string())),
  /** Without rows it writes no file. */
  skipsEmpty: z.optional(z.boolean()),
});
export type FolderTarget = z.infer<typeof folderTargetSchema>;

export const postgresTargetSchema = z.extend(postgresTableSchema, {
  kind: z.literal("postgres"),
  /** The table's others get their defaults. */
  columns: z.array(z.string()),
  /** Set to create the table first. */
  createdTypes: z.optional(z.array(z.string())),
  overwrite: z.boolean(),
});
export type PostgresTarget = z.infer<typeof postgresTargetSchema>;

/** Its visible files go to the trash, and must be just these. */
export const replacedFolderSchema = z.object({ folder: z.string(), files: z.array(z.string()) });
export type ReplacedFolder = z.infer<typeof replacedFolderSchema>;

/**
 * The structured stream that an output replaces, keeping its expiry and the parts that no row names. The code gives each row
 * the number of its part in one more column, and sorts by that first. `-1 - number` marks a part as replaced, and is no row.
 */
const editedStreamSchema = z.object({
  file: fileVersionSchema,
  /** Of each part. */
  partitions: z.array(z.nullable(z.int())),
});

export const jobOutputSchema = z.object({
  format: writeFormatSchema,
  fields: z.array(fieldSchema),
  /** Where it has a partitioning, the code gives each row its partition in one more column, and sorts by that first. */
  clustering: z.optional(clusteringSchema),
  /** The indexes whose segments it writes. `keys` are positions among `fields`, which the indexed files hold. */
  indexed: z.optional(
    z.object({
      internal: z.boolean(),
      fields: z.array(fieldSchema),
      indexes: z.array(z.object({ id: z.string(), keys: z.array(z.int()) })),
    }),
  ),
  target: z.discriminatedUnion("kind", [
    /** Rows for the caller: the parts in vertex order. */
    z.object({ kind: z.literal("result") }),
    /** One file: the parts joined in the order of their stages and vertices. It expires `lifetimeMs` after the commit. */
    z.object({
      kind: z.literal("file"),
      path: z.string(),
      lifetimeMs: z.optional(z.number()),
      edits: z.optional(editedStreamSchema),
    }),
    /** A file per part, named by putting its number for the `{*}` in the last step. Replaces the whole earlier set. */
    z.object({ kind: z.literal("file-set"), pattern: z.string() }),
    /** A file per part, at the part's `path`. The code gives each row its path in one more column, and sorts by that first. */
    z.object({ kind: z.literal("split"), pattern: z.string() }),
    /** New files in a folder, or in those of its partitions. */
    folderTargetSchema,
    postgresTargetSchema,
    progressTargetSchema,
    /** Segments for those of these files that the rows name. */
    z.object({ kind: z.literal("index"), ...ofTable, files: z.array(fileVersionSchema) }),
    /** One row for the table's manifest: the number of rows, and of the distinct values of these columns. */
    z.object({
      kind: z.literal("analysis"),
      ...ofTable,
      columns: z.array(z.int()),
      /** Set where the row moves a counter instead: by its count or, if `isCalled` and the halves of `last` follow, to there. */
      draw: z.optional(drawSchema),
    }),
    /** Takes files out of the table. Each row is a position in `paths`. */
    z.object({ kind: z.literal("removal"), ...ofTable, paths: z.array(z.string()) }),
    /** Each row is the hash of a key whose row is replaced or deleted. See `TableWrite`. */
    z.object({ kind: z.literal("claim"), ...ofTable, basedOn: z.optional(z.int()) }),
    /** One row with the number of rows that the statement has changed. */
    z.object({ kind: z.literal("count") }),
    z.object({
      kind: z.literal("table"),
      ...ofTable,
      ...partitioned,
      addsPartitions: z.optional(z.boolean()),
      /** Set where the rows are the keys of these columns, as in `TableFile`. */
      tombstones: z.optional(z.array(z.int())),
      /** As in `TableWrite`. */
      compactsFrom: z.optional(z.string()),
      removed: z.optional(z.array(z.string())),
      /** Set to replace the partitions that are written. By `partitionKey`, it has those that had files. */
      seen: z.optional(z.record(z.string(), seenSchema)),
      /** Set to replace the table's rows, which must still be at this version. Plain inserts commute. */
      replacesVersion: z.optional(z.int()),
    }),
  ]),
});
export type JobOutput = z.infer<typeof jobOutputSchema>;

/** Empty where it writes none of the user's files. */
export function pathOfTarget(target: JobOutput["target"]): string {
  return "path" in target ? target.path : "pattern" in target ? target.pattern : "";
}

export function targetName(target: JobOutput["target"]): string {
  if (target.kind === "result") return "the result";
  if (target.kind === "count") return "the number of changed rows";
  if (target.kind === "postgres") return shownPath(tablePath(target));
  return "name" in target && target.kind !== "folder" ? `table ${target.name}` : shownPath(pathOfTarget(target));
}

export function editOf({ target }: JobOutput): z.infer<typeof editedStreamSchema> | undefined {
  return target.kind === "file" ? target.edits : undefined;
}

/** Whether the code names each row's part in one more column, and sorts by that first. */
export function isSplit(output: JobOutput): boolean {
  const { target } = output;
  return target.kind === "split" || ("byPartition" in target && target.byPartition === true) || !!editOf(output);
}

/** What one vertex wrote of one of the job's outputs. `location` means something only to the store. */
export const outputPartSchema = z.object({
  output: z.int(),
  location: z.string(),
  rows: z.int(),
  bytes: z.int(),
  /** Set in a split output. */
  path: z.optional(z.string()),
  /** The index that it is a segment of. It indexes the file at `path`, or else the last part that is no segment. */
  segment: z.optional(z.string()),
  /** The values of an analysis, a removal, a count or a step's progress. */
  counts: z.optional(z.array(z.number())),
  /** Parts with the same affinity are kept on the same nodes. */
  affinity: z.optional(z.string()),
  run: z.optional(runSchema),
  /** In an edited stream, the number of the old part whose place it takes. */
  place: z.optional(z.int()),
  /** Set where it is no new file, but these bytes of the stream that is edited. */
  kept: z.optional(z.object({ start: z.int(), end: z.int() })),
});
export type OutputPart = z.infer<typeof outputPartSchema>;

function holdsRows(target: JobOutput["target"]): boolean {
  return target.kind === "file"
    ? !isReused(target.path)
    : ["table", "folder", "file-set", "split", "postgres"].includes(target.kind);
}

/** One vertex's share. A job that counts its changes also writes rows that it has not changed. */
export function rowsChangedBy(parts: readonly OutputPart[], outputs: readonly JobOutput[]): number | undefined {
  const counter = outputs.findIndex(({ target }) => target.kind === "count");
  if (counter >= 0) return parts.find(({ output }) => output === counter)?.counts?.[0];
  const written = parts.filter(({ output, segment }) => !segment && holdsRows(present(outputs[output]).target));
  return written.length > 0 ? written.reduce((sum, { rows }) => sum + rows, 0) : undefined;
}
