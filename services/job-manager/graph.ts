// A job's stages and vertices. Edges join stages, never vertices, so memory is linear in the number of vertices.
import { present } from "#lib/errors/assert.ts";
import type { AttemptId, VertexMetrics } from "#lib/plan/attempt.ts";
import type { JobPlan, Stage } from "#lib/plan/job-plan.ts";
import type { OutputPart } from "#lib/plan/output.ts";

export interface Winner {
  readonly attempt: AttemptId;
  readonly parts: readonly OutputPart[];
  readonly metrics: VertexMetrics;
}

export interface Vertex {
  readonly stage: StageNode;
  readonly index: number;
  /** The one attempt that may still win. A vertex with neither this nor a winner is waiting. */
  running: AttemptId | undefined;
  winner: Winner | undefined;
  queued: boolean;
  failures: number;
}

export interface Edge {
  readonly producer: StageNode;
  readonly consumer: StageNode;
  /** Each consumer reads from every producer, and not just from the one with its own index. */
  readonly wide: boolean;
}

export class StageNode {
  readonly vertices: readonly Vertex[];
  readonly inputs: Edge[] = [];
  readonly outputs: Edge[] = [];
  /** Waiting vertices that may be ready. Whoever takes one checks. */
  readonly candidates: Vertex[] = [];
  /** Finished vertices whose shuffle output is there to read. */
  readonly held = new Set<Vertex>();
  /** Finished vertices whose shuffle output has been released. */
  readonly spent = new Set<Vertex>();
  /** Vertices that have started on their inputs as those now stand, and so must start over if the inputs change. */
  readonly exposed = new Set<Vertex>();
  attempts = 0;
  /** The winners in order, made once for all wide consumers. */
  winners: readonly AttemptId[] | undefined;

  constructor(
    readonly index: number,
    readonly plan: Stage,
  ) {
    this.vertices = Array.from({ length: plan.vertices }, (_, vertex) => ({
      stage: this,
      index: vertex,
      running: undefined,
      winner: undefined,
      queued: false,
      failures: 0,
    }));
  }

  get finished(): boolean {
    return this.held.size + this.spent.size === this.vertices.length;
  }

  vertex(index: number): Vertex {
    return present(this.vertices[index], "the vertex at the other end of a pointwise edge");
  }
}

export function buildGraph(plan: JobPlan): StageNode[] {
  const stages: StageNode[] = [];
  for (const stage of plan.stages) {
    const consumer = new StageNode(stages.length, stage);
    for (const input of stage.inputs) {
      if (input.kind !== "stage") continue;
      const producer = present(stages[input.stage], `an earlier stage for the input ${input.name}`);
      const edge = { producer, consumer, wide: input.route !== "pointwise" };
      consumer.inputs.push(edge);
      producer.outputs.push(edge);
    }
    stages.push(consumer);
  }
  return stages;
}

export function isWaiting(vertex: Vertex): boolean {
  return vertex.running === undefined && vertex.winner === undefined;
}

export function hasWideInputs(stage: StageNode): boolean {
  return stage.inputs.every(({ wide, producer }) => !wide || producer.held.size === producer.vertices.length);
}

export function hasPointwiseInputs({ stage, index }: Vertex): boolean {
  return stage.inputs.every(({ wide, producer }) => wide || producer.held.has(producer.vertex(index)));
}

/** Whether a vertex that has yet to finish reads this one. */
export function isNeeded({ stage, index }: Vertex): boolean {
  return stage.outputs.some(({ wide, consumer }) => (wide ? !consumer.finished : !consumer.vertex(index).winner));
}

/** The attempts that a ready vertex reads, for each input of its stage. */
export function producersOf({ stage, index }: Vertex, stages: readonly StageNode[]): (readonly AttemptId[])[] {
  const winnerOf = (vertex: Vertex): AttemptId => present(vertex.winner, "a producer's winner").attempt;
  return stage.plan.inputs.map((input) => {
    if (input.kind !== "stage") return [];
    const producer = present(stages[input.stage]);
    if (input.route === "pointwise") return [winnerOf(producer.vertex(index))];
    producer.winners ??= producer.vertices.map(winnerOf);
    return producer.winners;
  });
}
