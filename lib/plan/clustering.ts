// How stored rows are divided into partitions, and ordered inside each.
import * as z from "zod/mini";
import { present } from "../errors/assert.ts";
import type { DataType } from "../types/data-type.ts";
import { hashVersion, keyClass } from "../types/partition-keys.ts";

/** As in U-SQL. */
export const maxPartitions = 2500;

export const partitioningSchema = z.object({
  kind: z.enum(["hash", "range"]),
  /** Of the functions that give a row's partition: see lib/types/partition-keys.ts. */
  hashVersion: z.int(),
  /** Positions among the fields. */
  keys: z.array(z.int()),
  partitions: z.int(),
  /** Equal where equal keys lie in partitions of the same number. */
  group: z.string(),
  /** For ranges, the sort keys in hex at which the partitions after the first begin. Unset until they are sampled. */
  bounds: z.optional(z.array(z.string())),
});
export type Partitioning = z.infer<typeof partitioningSchema>;

export function hashPartitioning(
  fields: readonly { readonly type: DataType }[],
  keys: number[],
  partitions: number,
): Partitioning {
  const classes = keys.map((key) => keyClass(present(fields[key]).type));
  return {
    kind: "hash",
    hashVersion,
    keys,
    partitions,
    group: ["hash", hashVersion, ...classes, partitions].join("-"),
  };
}

export const clusteringSchema = z.object({
  partitioning: z.optional(partitioningSchema),
  sortedBy: z.array(z.object({ field: z.int(), descending: z.boolean() })),
});
export type Clustering = z.infer<typeof clusteringSchema>;

/** No value of a stored column lies outside these, which are written as lib/types/ordinal.ts says. */
export const storedBoundsSchema = z.object({
  column: z.string(),
  min: z.optional(z.string()),
  max: z.optional(z.string()),
  nulls: z.optional(z.int()),
});
export type StoredBounds = z.infer<typeof storedBoundsSchema>;

/** What a file of a clustered table holds: one sorted run of one bucket. */
export const runSchema = z.object({ bucket: z.int(), hashVersion: z.int(), bounds: z.array(storedBoundsSchema) });
export type Run = z.infer<typeof runSchema>;
