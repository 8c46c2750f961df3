import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { shuffleLost, vertexFailed } from "#lib/errors/codes/job.ts";
import type { Failure } from "#lib/errors/error.ts";
import type { AttemptId, AttemptResult } from "#lib/plan/attempt.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import type { StageReport } from "#lib/plan/report.ts";
import type { JobEffect, JobEvent, JobLimits } from "./events.ts";
import {
  buildGraph,
  hasPointwiseInputs,
  hasWideInputs,
  isNeeded,
  isWaiting,
  producersOf,
  type StageNode,
  type Vertex,
  type Winner,
} from "./graph.ts";

/**
 * Decides what one job does next: events in, effects out, with no clock and no I/O.
 *
 * An event costs a constant for each vertex whose state it changes. Between events, no unfinished vertex has a
 * producer whose output was released, and every running or finished vertex has read rows that still stand.
 */
export class JobMachine {
  readonly vertexCount: number;
  private readonly stages: readonly StageNode[];
  /** Stages that may have a ready vertex. */
  private readonly promising = new Set<StageNode>();
  /** Attempts that hold a token, including those told to stop. */
  private readonly active = new Map<AttemptId, Vertex>();
  private readonly winners = new Map<AttemptId, Vertex>();
  private phase: "running" | "stopping" | "committing" | "finished" = "running";
  private failure: Failure | undefined;
  private nextAttempt = 0;
  private effects: JobEffect[] = [];

  constructor(
    private readonly plan: JobPlan,
    private readonly limits: JobLimits,
  ) {
    this.stages = buildGraph(plan);
    this.vertexCount = plan.stages.reduce((count, stage) => count + stage.vertices, 0);
    for (const stage of this.stages) for (const vertex of stage.vertices.toReversed()) this.offer(vertex);
  }

  get finishedCount(): number {
    return this.winners.size;
  }

  step(event: JobEvent): JobEffect[] {
    this.effects = [];
    this.handle(event);
    if (this.phase === "running") this.launchReady();
    // Waiting for stopped attempts means that nothing is still writing when the job commits or cleans up.
    if (this.active.size === 0) {
      if (this.phase === "stopping") this.finish();
      else if (this.phase === "running") this.commit();
    }
    return this.effects;
  }

  private handle(event: JobEvent): void {
    switch (event.kind) {
      case "start":
        break;
      case "attempt-ended":
        this.attemptEnded(event.attempt, event.result);
        break;
      case "cancel":
        // Once the commit is under way, the store decides which of the two came first.
        this.fail(cancelled().toFailure());
        break;
      case "commit-ended":
        if (this.phase !== "committing") break;
        this.failure = event.failure;
        this.finish();
        break;
    }
  }

  private attemptEnded(attempt: AttemptId, result: AttemptResult): void {
    const vertex = this.active.get(attempt);
    if (!vertex) return;
    this.active.delete(attempt);
    const counts = vertex.running === attempt;
    if (counts) vertex.running = undefined;
    if (counts && result.kind === "succeeded") {
      this.accept(vertex, { attempt, parts: result.parts, metrics: result.metrics });
      return;
    }
    this.effects.push({ kind: "discard", attempt });
    if (!counts) return;
    this.offer(vertex);
    if (result.kind === "failed") this.charge(vertex, result.failure);
    else if (result.kind === "input-lost") for (const producer of result.producers) this.outputLost(producer);
  }

  private accept(vertex: Vertex, winner: Winner): void {
    const { stage, index } = vertex;
    vertex.winner = winner;
    this.winners.set(winner.attempt, vertex);
    stage.held.add(vertex);
    for (const { wide, consumer } of stage.outputs) {
      if (!wide) this.offer(consumer.vertex(index));
      else if (stage.finished) this.promising.add(consumer);
    }
    this.releaseIfUnneeded(vertex);
    for (const { wide, producer } of stage.inputs) {
      if (!wide) this.releaseIfUnneeded(producer.vertex(index));
      else if (stage.finished) for (const held of producer.held) this.releaseIfUnneeded(held);
    }
  }

  private releaseIfUnneeded(vertex: Vertex): void {
    const { stage } = vertex;
    if (isNeeded(vertex) || !stage.held.delete(vertex)) return;
    stage.spent.add(vertex);
    if (stage.outputs.length > 0) this.effects.push({ kind: "release", attempt: present(vertex.winner).attempt });
  }

  private charge(vertex: Vertex, failure: Failure): void {
    if (failure.fault === "user") this.fail(failure);
    else if (++vertex.failures >= this.limits.maxFailures) {
      const { stage, index, failures } = vertex;
      this.fail(vertexFailed(stage.plan.name, index, failures, failure.message).hinting(failure.hint).toFailure());
    }
  }

  private outputLost(attempt: AttemptId): void {
    // Several consumers may report one loss. Only the first finds the attempt still a winner.
    const vertex = this.winners.get(attempt);
    if (!vertex) return;
    this.charge(vertex, shuffleLost().toFailure());
    if (this.phase === "running") this.rerun(vertex);
  }

  /** Reruns a vertex, the released producers that it needs, and all that has read rows which may now change. */
  private rerun(first: Vertex): void {
    const pending = [{ vertex: first, inputChanges: false }];
    const takeAll = (vertices: Set<Vertex>, inputChanges: boolean): void => {
      for (const vertex of vertices) pending.push({ vertex, inputChanges });
      vertices.clear();
    };
    const takeOne = (vertices: Set<Vertex>, vertex: Vertex, inputChanges: boolean): void => {
      if (vertices.delete(vertex)) pending.push({ vertex, inputChanges });
    };
    for (const { vertex, inputChanges } of pending) {
      const { stage, index } = vertex;
      this.reset(vertex);
      for (const { wide, producer } of stage.inputs) {
        if (wide) takeAll(producer.spent, false);
        else takeOne(producer.spent, producer.vertex(index), false);
      }
      if (stage.plan.repeatable && !inputChanges) continue;
      for (const { wide, consumer } of stage.outputs) {
        if (wide) takeAll(consumer.exposed, true);
        else takeOne(consumer.exposed, consumer.vertex(index), true);
      }
    }
  }

  private reset(vertex: Vertex): void {
    const { stage, winner } = vertex;
    this.stop(vertex);
    if (winner) {
      this.effects.push({ kind: "discard", attempt: winner.attempt });
      this.winners.delete(winner.attempt);
      vertex.winner = undefined;
      stage.held.delete(vertex);
      stage.spent.delete(vertex);
      stage.winners = undefined;
    }
    this.offer(vertex);
  }

  private stop(vertex: Vertex): void {
    if (vertex.running !== undefined) this.effects.push({ kind: "stop", attempt: vertex.running });
    vertex.running = undefined;
  }

  private offer(vertex: Vertex): void {
    if (!isWaiting(vertex)) return;
    if (!vertex.queued) vertex.stage.candidates.push(vertex);
    vertex.queued = true;
    this.promising.add(vertex.stage);
  }

  private launchReady(): void {
    for (const stage of this.promising) {
      while (stage.candidates.length > 0 && hasWideInputs(stage)) {
        if (this.active.size >= this.limits.tokens) return;
        const vertex = present(stage.candidates.pop());
        vertex.queued = false;
        // One that lacks a pointwise input is offered again when that arrives.
        if (hasPointwiseInputs(vertex)) this.launch(vertex);
      }
      this.promising.delete(stage);
    }
  }

  private launch(vertex: Vertex): void {
    const { stage, index } = vertex;
    const attempt = this.nextAttempt++;
    vertex.running = attempt;
    this.active.set(attempt, vertex);
    stage.exposed.add(vertex);
    stage.attempts++;
    const producers = producersOf(vertex, this.stages);
    this.effects.push({ kind: "launch", task: { attempt, stage: stage.index, vertex: index, producers } });
  }

  private fail(failure: Failure): void {
    if (this.phase !== "running") return;
    this.phase = "stopping";
    this.failure = failure;
    for (const vertex of this.active.values()) this.stop(vertex);
  }

  private commit(): void {
    this.phase = "committing";
    const parts = this.plan.outputs.map((): OutputPart[] => []);
    for (const { winner } of this.stages.flatMap((stage) => stage.vertices)) {
      for (const part of present(winner, "the result of a vertex").parts) present(parts[part.output]).push(part);
    }
    this.effects.push({ kind: "commit", parts });
  }

  private finish(): void {
    const { failure } = this;
    // A commit that fails may yet have been recorded, so its parts are the store's to keep or delete.
    if (this.phase === "stopping") {
      for (const attempt of this.winners.keys()) this.effects.push({ kind: "discard", attempt });
    }
    this.phase = "finished";
    const state = !failure ? "Succeeded" : failure.code === cancelled.code ? "Cancelled" : "Failed";
    this.effects.push({ kind: "finish", outcome: { state, failure, stages: this.stages.map(reportOf) } });
  }
}

function reportOf({ plan, vertices, attempts }: StageNode): StageReport {
  const report = { name: plan.name, vertices: vertices.length, attempts, rowsOut: 0, bytesIn: 0, bytesShuffled: 0 };
  for (const { winner } of vertices) {
    report.rowsOut += winner?.metrics.rowsOut ?? 0;
    report.bytesIn += winner?.metrics.bytesIn ?? 0;
    report.bytesShuffled += winner?.metrics.bytesShuffled ?? 0;
  }
  return report;
}
