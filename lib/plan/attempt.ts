// What passes between the job manager and a vertex.
import * as z from "zod/mini";
import { failureSchema } from "../errors/failure.ts";
import { outputPartSchema } from "./output.ts";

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

export const vertexMetricsSchema = z.object({ rowsOut: z.int(), bytesIn: z.int(), bytesShuffled: z.int() });
export type VertexMetrics = z.infer<typeof vertexMetricsSchema>;

export const attemptResultSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("succeeded"), parts: z.array(outputPartSchema), metrics: vertexMetricsSchema }),
  z.object({ kind: z.literal("failed"), failure: failureSchema }),
  /** The shuffle output of these attempts is gone or damaged. */
  z.object({ kind: z.literal("input-lost"), producers: z.array(z.int()) }),
]);
export type AttemptResult = z.infer<typeof attemptResultSchema>;
