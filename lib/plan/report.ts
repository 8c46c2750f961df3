import * as z from "zod/mini";
import { type VertexMetrics, vertexMetricsSchema } from "./attempt.ts";

/** `attempts` counts every attempt; the metrics count only winners. */
export const stageReportSchema = z.extend(z.omit(vertexMetricsSchema, { heavyKey: true, resultDigest: true }), {
  name: z.string(),
  vertices: z.int(),
  attempts: z.int(),
});
export type StageReport = z.infer<typeof stageReportSchema>;

type Omitted = Pick<VertexMetrics, "rowsSkipped" | "valuesNulled">;

/** The totals of what `silent` kept from a job, or no members if that is nothing. */
export function omittedIn(parts: readonly (Omitted | undefined)[]): Omitted {
  const total = (key: keyof Omitted): number => parts.reduce((sum, part) => sum + (part?.[key] ?? 0), 0);
  const [rowsSkipped, valuesNulled] = [total("rowsSkipped"), total("valuesNulled")];
  return rowsSkipped + valuesNulled > 0 ? { rowsSkipped, valuesNulled } : {};
}

/** Undefined where nothing has counted them. */
export function rowsChangedIn(parts: readonly (VertexMetrics | undefined)[]): number | undefined {
  const counts = parts.flatMap((part) => part?.rowsChanged ?? []);
  return counts.length > 0 ? counts.reduce((sum, count) => sum + count) : undefined;
}

export type JobState = "Succeeded" | "Failed" | "Cancelled";

export interface JobProgress {
  /** From 0 to 1. It falls when lost output has to be made again. */
  readonly share: number;
  readonly finishedVertices: number;
  readonly vertices: number;
}
