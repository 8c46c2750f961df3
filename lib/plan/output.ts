import * as z from "zod/mini";
import { writeFormatSchema } from "../formats/format.ts";
import { fieldSchema } from "../types/data-type.ts";
import { clusteringSchema, runSchema } from "./clustering.ts";

export const jobOutputSchema = z.object({
  format: writeFormatSchema,
  fields: z.array(fieldSchema),
  /** Where it has a partitioning, the code gives each row its partition in one more column, and sorts by that first. */
  clustering: z.optional(clusteringSchema),
  target: z.discriminatedUnion("kind", [
    /** Rows for the caller: the parts in vertex order. */
    z.object({ kind: z.literal("result") }),
    /** One file: the parts joined in the order of their stages and vertices. It expires `lifetimeMs` after the commit. */
    z.object({ kind: z.literal("file"), path: z.string(), lifetimeMs: z.optional(z.number()) }),
    /** A file per part, named by putting its number for the `{*}` in the last step. Replaces the whole earlier set. */
    z.object({ kind: z.literal("file-set"), pattern: z.string() }),
    /** A file per part, at the part's `path`. The code gives each row its path in one more column, and sorts by that first. */
    z.object({ kind: z.literal("split"), pattern: z.string() }),
    z.object({
      kind: z.literal("table"),
      name: z.string(),
      tableId: z.string(),
      revision: z.optional(z.int()),
      /** Those that the rows go to. A part of stored partition s lies in the one at `s % length`, in bucket `s / length`. */
      partitions: z.optional(z.array(z.array(z.string()))),
      /** Set where the table has no buckets, and the stored partitions only tell its own apart. */
      unclustered: z.optional(z.boolean()),
      /** Set to replace the table's rows, which must still be at this version. Plain inserts commute. */
      replacesVersion: z.optional(z.int()),
    }),
  ]),
});
export type JobOutput = z.infer<typeof jobOutputSchema>;

/** What one vertex wrote of one of the job's outputs. `location` means something only to the store. */
export const outputPartSchema = z.object({
  output: z.int(),
  location: z.string(),
  rows: z.int(),
  bytes: z.int(),
  /** Set in a split output. */
  path: z.optional(z.string()),
  /** Parts with the same affinity are kept on the same nodes. */
  affinity: z.optional(z.string()),
  run: z.optional(runSchema),
});
export type OutputPart = z.infer<typeof outputPartSchema>;
