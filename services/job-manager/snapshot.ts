// A job's graph as plain data, from which another job manager goes on.
import * as z from "zod/mini";
import { present } from "#lib/errors/assert.ts";
import { type AttemptId, spanSchema, vertexMetricsSchema } from "#lib/plan/attempt.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import { outputPartSchema } from "#lib/plan/output.ts";
import type { StageNode, Vertex } from "./graph.ts";

const placedSchema = z.object({ attempt: z.int(), worker: z.optional(z.string()) });

const vertexSchema = z.object({
  portion: z.optional(
    z.object({ partitions: spanSchema, slice: z.optional(z.extend(spanSchema, { input: z.int() })) }),
  ),
  running: z.array(placedSchema),
  winner: z.optional(
    z.extend(placedSchema, { parts: z.readonly(z.array(outputPartSchema)), metrics: vertexMetricsSchema }),
  ),
  released: z.boolean(),
  measured: z.boolean(),
  alone: z.boolean(),
});

export const graphSnapshotSchema = z.array(
  z.object({
    attempts: z.int(),
    planned: z.boolean(),
    settled: z.boolean(),
    partitionBytes: z.array(z.number()),
    vertices: z.array(vertexSchema),
  }),
);
export type GraphSnapshot = z.infer<typeof graphSnapshotSchema>;

/** Attempts that still wait for a worker are left out. */
export function snapshotOf(
  stages: readonly StageNode[],
  workerOf: (attempt: AttemptId) => WorkerId | undefined,
): GraphSnapshot {
  const saved = (vertex: Vertex): z.infer<typeof vertexSchema> => {
    const { stage, portion, winner, measured, alone } = vertex;
    const running = vertex.running.map((attempt) => ({ attempt, worker: workerOf(attempt) }));
    const placed = running.filter(({ worker }) => worker !== undefined);
    return { portion, running: placed, winner, released: stage.spent.has(vertex), measured, alone };
  };
  return stages.map(({ attempts, planned, settled, partitionBytes, vertices }) => ({
    attempts,
    planned,
    settled,
    partitionBytes: [...partitionBytes],
    vertices: vertices.map(saved),
  }));
}

export function restore(stages: readonly StageNode[], snapshot: GraphSnapshot): void {
  for (const stage of stages) {
    const { vertices, partitionBytes, attempts, planned, settled } = present(snapshot[stage.index], "a saved stage");
    Object.assign(stage, { attempts, planned, settled, partitionBytes: [...partitionBytes] });
    stage.vertices = vertices.map(({ portion, running, winner, released, measured, alone }, index) => {
      const attempts = running.map(({ attempt }) => attempt);
      const vertex = { ...stage.newVertex(index, portion), running: attempts, winner, measured, alone };
      if (winner) (released ? stage.spent : stage.held).add(vertex);
      if (winner || attempts.length > 0) stage.exposed.add(vertex);
      return vertex;
    });
  }
}

/** Every attempt that a snapshot counts on. */
export function attemptsIn(snapshot: GraphSnapshot): z.infer<typeof placedSchema>[] {
  return snapshot.flatMap(({ vertices }) => vertices.flatMap(({ running, winner }) => (winner ? [winner] : running)));
}
