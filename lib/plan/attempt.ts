// What passes between the job manager and a vertex.
import * as z from "zod/mini";

/** Numbers the attempts of one job, from 0. */
export type AttemptId = number;

export const vertexTaskSchema = z.object({
  attempt: z.int(),
  stage: z.int(),
  vertex: z.int(),
  /** For each of the stage's inputs, the attempts whose shuffle output it reads, in order. Tasks share these lists. */
  producers: z.readonly(z.array(z.readonly(z.array(z.int())))),
});
export type VertexTask = z.infer<typeof vertexTaskSchema>;

/** What one vertex wrote of one of the job's outputs. `location` means something only to the store. */
export const outputPartSchema = z.object({ output: z.int(), location: z.string(), rows: z.int(), bytes: z.int() });
export type OutputPart = z.infer<typeof outputPartSchema>;

export const vertexMetricsSchema = z.object({ rowsOut: z.int(), bytesIn: z.int(), bytesShuffled: z.int() });
export type VertexMetrics = z.infer<typeof vertexMetricsSchema>;

const failureSchema = z.object({
  code: z.string(),
  fault: z.enum(["user", "system"]),
  message: z.string(),
  hint: z.optional(z.string()),
});

export const attemptResultSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("succeeded"), parts: z.array(outputPartSchema), metrics: vertexMetricsSchema }),
  z.object({ kind: z.literal("failed"), failure: failureSchema }),
  /** The shuffle output of these attempts is gone or damaged. */
  z.object({ kind: z.literal("input-lost"), producers: z.array(z.int()) }),
]);
export type AttemptResult = z.infer<typeof attemptResultSchema>;
