// What Orrery reads of a Hive metastore's tables, and what a job changes there.
import * as z from "zod/mini";

const texts = z.record(z.string(), z.string());
const columns = z.array(z.object({ name: z.string(), type: z.string(), comment: z.optional(z.string()) }));

const storageSchema = z.object({
  columns,
  location: z.string(),
  inputFormat: z.string(),
  outputFormat: z.string(),
  serde: z.string(),
  serdeParameters: texts,
  buckets: z.int(),
});
export type HiveStorage = z.infer<typeof storageSchema>;

const hiveTableSchema = z.object({
  type: z.string(),
  storage: storageSchema,
  partitionKeys: columns,
  parameters: texts,
});
export type HiveTable = z.infer<typeof hiveTableSchema>;

const databaseName = { connection: z.string(), database: z.string() };
export const hiveTableNameSchema = z.object({ ...databaseName, table: z.string() });
export type HiveTableName = z.infer<typeof hiveTableNameSchema>;

/** Hive's spelling of a null among a partition's values. */
export const nullPartition = "__HIVE_DEFAULT_PARTITION__";

/** Marks what a job has created, so that creating it again is no conflict. */
export const markParameter = "orrery.id";

export const registrationSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("create-database"), ...databaseName }),
  z.extend(hiveTableNameSchema, { kind: z.literal("create-table"), definition: hiveTableSchema }),
  z.extend(hiveTableNameSchema, { kind: z.literal("drop-table") }),
  z.extend(hiveTableNameSchema, {
    kind: z.literal("add-partitions"),
    /** A folder is a URL, or else lies below the table's. */
    partitions: z.array(z.object({ values: z.array(z.string()), folder: z.string() })),
  }),
  z.extend(hiveTableNameSchema, { kind: z.literal("drop-partition"), values: z.array(z.string()) }),
]);
export type Registration = z.infer<typeof registrationSchema>;
