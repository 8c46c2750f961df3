import * as z from "zod/mini";
import { vertexMetricsSchema } from "./attempt.ts";

/** `attempts` counts every attempt; the metrics count only winners. */
export const stageReportSchema = z.extend(vertexMetricsSchema, {
  name: z.string(),
  vertices: z.int(),
  attempts: z.int(),
});
export type StageReport = z.infer<typeof stageReportSchema>;

export type JobState = "Succeeded" | "Failed" | "Cancelled";

export interface JobProgress {
  /** From 0 to 1. It falls when lost output has to be made again. */
  readonly share: number;
  readonly finishedVertices: number;
  readonly vertices: number;
}
