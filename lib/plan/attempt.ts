// What passes between the job manager and a vertex.
import * as z from "zod/mini";
import { failureSchema } from "../errors/failure.ts";
import { outputPartSchema } from "./output.ts";

/** Unique among the attempts of one job. */
export type AttemptId = number;

/** The end is exclusive. */
export const spanSchema = z.object({ start: z.int(), end: z.int() });
export type Span = z.infer<typeof spanSchema>;

export const vertexTaskSchema = z.object({
  attempt: z.int(),
  stage: z.int(),
  /** In a stage that has been adapted, this tells only whether it is the first. */
  vertex: z.int(),
  /** For each of the stage's inputs, the attempts whose shuffle output it reads, in order. Tasks share these lists. */
  producers: z.readonly(z.array(z.readonly(z.array(z.int())))),
  /** What it reads of partitioned inputs, where that is not just the partition `vertex`. */
  partitions: z.optional(spanSchema),
  /** It gets its worker's whole memory, and no other attempt runs there meanwhile. */
  alone: z.optional(z.boolean()),
});
export type VertexTask = z.infer<typeof vertexTaskSchema>;

export const vertexMetricsSchema = z.object({
  rowsOut: z.int(),
  bytesIn: z.int(),
  bytesShuffled: z.int(),
  /** What an UPDATE or its like has counted, or else the rows that it wrote to tables and files. */
  rowsChanged: z.optional(z.int()),
  /** By extractors with the option `silent`. Unset where there are none. */
  rowsSkipped: z.optional(z.int()),
  valuesNulled: z.optional(z.int()),
  /** The most that its kernel had on disk for lack of memory. Unset where that is nothing. */
  bytesSpilled: z.optional(z.int()),
  /** Where its shuffle was lopsided: the commonest key of the largest partition, and about how many rows have it. */
  heavyKey: z.optional(z.object({ values: z.array(z.nullable(z.string())), rows: z.int() })),
  /** Of its rows of a result, where they are few: see result-digest.ts. */
  resultDigest: z.optional(z.int()),
});
export type VertexMetrics = z.infer<typeof vertexMetricsSchema>;

/** Lines for the job's log, such as what user code has printed. */
const notes = z.optional(z.array(z.string()));

export const attemptResultSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("succeeded"),
    parts: z.array(outputPartSchema),
    metrics: vertexMetricsSchema,
    notes,
    /** The size of each partition of its shuffle output. */
    partitionBytes: z.optional(z.array(z.int())),
  }),
  z.object({ kind: z.literal("failed"), failure: failureSchema, notes }),
  /** The shuffle output of these attempts is gone or damaged, or else their worker did not answer. */
  z.object({ kind: z.literal("input-lost"), producers: z.array(z.int()), unreachable: z.optional(z.boolean()) }),
  /** It ended through no fault of its own: it never began, its worker died, the store was away, or it was preempted. */
  z.object({
    kind: z.literal("abandoned"),
    cause: z.enum(["unstarted", "died", "outage", "preempted"]),
    reason: z.string(),
  }),
]);
export type AttemptResult = z.infer<typeof attemptResultSchema>;
