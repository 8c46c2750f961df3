// A job's stages and vertices. Edges join stages, never vertices, so memory is linear in the number of vertices.
import { present } from "#lib/errors/assert.ts";
import type { AttemptId, Span, VertexMetrics } from "#lib/plan/attempt.ts";
import type { JobPlan, Stage } from "#lib/plan/job-plan.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { omittedIn, rowsChangedIn, type StageReport } from "#lib/plan/report.ts";

export interface Winner {
  readonly attempt: AttemptId;
  readonly worker?: WorkerId | undefined;
  readonly parts: readonly OutputPart[];
  readonly metrics: VertexMetrics;
}

/** What a vertex reads in a stage whose work has been dealt out anew. */
export interface Portion {
  readonly partitions: Span;
  /** Of this input it reads only these producers. */
  readonly slice?: (Span & { readonly input: number }) | undefined;
}

export interface Vertex {
  readonly stage: StageNode;
  /** Its place among the stage's vertices. */
  index: number;
  portion: Portion | undefined;
  /** The attempts that may still win. A vertex with neither these nor a winner is waiting. */
  running: readonly AttemptId[];
  winner: Winner | undefined;
  queued: boolean;
  /** Whether its output counts in the stage's `partitionBytes`. */
  measured: boolean;
  /** Whether it needs a worker to itself. */
  alone: boolean;
  failures: number;
  losses: number;
  /** How many workers died while they ran it. */
  deaths: number;
  failedOn: readonly WorkerId[];
}

export interface Edge {
  readonly producer: StageNode;
  readonly consumer: StageNode;
  /** Each consumer reads from every producer, and not just from the one with its own index. */
  readonly wide: boolean;
}

export class StageNode {
  vertices: readonly Vertex[];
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
  /** Whether its work has been dealt out by the real sizes of its inputs, which happens once. */
  planned = false;
  /** Whether it has ever finished. From then on its vertices stay as they are, since consumers' portions name them. */
  settled = false;
  /** Of its shuffle output so far. */
  partitionBytes: number[] = [];
  /** How long each of its winners ran. */
  readonly durations: number[] = [];
  /** The winners in order, made once for all wide consumers. */
  winners: readonly AttemptId[] | undefined;

  constructor(
    readonly index: number,
    readonly plan: Stage,
  ) {
    this.vertices = Array.from({ length: plan.vertices }, (_, vertex) => this.newVertex(vertex, undefined));
  }

  newVertex(index: number, portion: Portion | undefined): Vertex {
    const history = { measured: false, alone: false, failures: 0, losses: 0, deaths: 0, failedOn: [] };
    return { stage: this, index, portion, running: [], winner: undefined, queued: false, ...history };
  }

  /** Puts new vertices in the place of some that are waiting. */
  replace({ start, end }: Span, portions: readonly Portion[]): Vertex[] {
    const added = portions.map((portion) => this.newVertex(0, portion));
    // The others may change places, which then no longer tell their partitions.
    for (const vertex of this.vertices) vertex.portion = portionOf(vertex);
    for (const vertex of this.vertices.slice(start, end)) this.exposed.delete(vertex);
    this.vertices = [...this.vertices.slice(0, start), ...added, ...this.vertices.slice(end)];
    for (const [index, vertex] of this.vertices.entries()) vertex.index = index;
    const candidates = this.candidates.splice(0);
    for (const vertex of candidates) if (this.vertices[vertex.index] === vertex) this.candidates.push(vertex);
    return added;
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

export function portionOf({ portion, index }: Vertex): Portion {
  return portion ?? { partitions: { start: index, end: index + 1 } };
}

export function isWaiting(vertex: Vertex): boolean {
  return vertex.running.length === 0 && vertex.winner === undefined;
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
export function producersOf({ stage, index, portion }: Vertex, stages: readonly StageNode[]): (readonly AttemptId[])[] {
  const winnerOf = (vertex: Vertex): AttemptId => present(vertex.winner, "a producer's winner").attempt;
  return stage.plan.inputs.map((input, at) => {
    if (input.kind !== "stage") return [];
    const producer = present(stages[input.stage]);
    if (input.route === "pointwise") return [winnerOf(producer.vertex(index))];
    producer.winners ??= producer.vertices.map(winnerOf);
    const slice = portion?.slice;
    return slice?.input === at ? producer.winners.slice(slice.start, slice.end) : producer.winners;
  });
}

/** The workers of the producers that only this vertex reads. */
export function workersFeeding({ stage, index, portion }: Vertex, stages: readonly StageNode[]): WorkerId[] {
  return stage.plan.inputs.flatMap((input, at) => {
    if (input.kind !== "stage") return [];
    const own = input.route === "pointwise" ? index : portion?.slice?.input === at ? portion.slice.start : undefined;
    return own === undefined ? [] : (present(stages[input.stage]).vertex(own).winner?.worker ?? []);
  });
}

export function nameOf({ stage, index }: Vertex): string {
  return `vertex ${index} of stage ${stage.plan.name}`;
}

/** It keeps the number of vertices that was planned, however the work was dealt out. */
export function reportOf({ plan, vertices, attempts }: StageNode): StageReport {
  const report = { name: plan.name, vertices: plan.vertices, attempts, rowsOut: 0, bytesIn: 0, bytesShuffled: 0 };
  for (const { winner } of vertices) {
    report.rowsOut += winner?.metrics.rowsOut ?? 0;
    report.bytesIn += winner?.metrics.bytesIn ?? 0;
    report.bytesShuffled += winner?.metrics.bytesShuffled ?? 0;
  }
  const metrics = vertices.map(({ winner }) => winner?.metrics);
  const rowsChanged = rowsChangedIn(metrics);
  const bytesSpilled = metrics.reduce((bytes, each) => bytes + (each?.bytesSpilled ?? 0), 0);
  return {
    ...report,
    ...(bytesSpilled > 0 && { bytesSpilled }),
    ...omittedIn(metrics),
    ...(rowsChanged !== undefined && { rowsChanged }),
  };
}
