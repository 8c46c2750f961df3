import { present } from "#lib/errors/assert.ts";
import { cancelled, outOfMemory } from "#lib/errors/codes/evaluation.ts";
import { shuffleLost, vertexFailed } from "#lib/errors/codes/job.ts";
import type { Failure } from "#lib/errors/error.ts";
import type { AttemptId, AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import type { StageReport } from "#lib/plan/report.ts";
import { adapt, piecesOf } from "./adapt.ts";
import type { JobEffect, JobEvent, JobLimits } from "./events.ts";
import {
  buildGraph,
  hasPointwiseInputs,
  hasWideInputs,
  isNeeded,
  isWaiting,
  nameOf,
  producersOf,
  reportOf,
  type StageNode,
  type Vertex,
  workersFeeding,
} from "./graph.ts";
import { BrokenLinks } from "./links.ts";
import { toRunAgain } from "./rerun.ts";
import { attemptsIn, type GraphSnapshot, restore, snapshotOf } from "./snapshot.ts";
import { patienceFor } from "./stragglers.ts";

/** An attempt that holds a token, even if it has been told to stop. */
interface Active {
  readonly vertex: Vertex;
  worker?: WorkerId | undefined;
  placedAt?: number;
  isDuplicated?: boolean;
}

/** Where an earlier job manager got to, and those of its attempts that no worker has any more. */
export interface Inheritance {
  readonly snapshot: GraphSnapshot;
  readonly missing: ReadonlySet<AttemptId>;
}

type ResultOf<Kind> = Extract<AttemptResult, { kind: Kind }>;

/** After this many system faults on one worker, the whole job avoids it. */
const faultsPerWorker = 2;
/** One death says little, since any of the worker's attempts, or none, may have caused it. */
const deathsPerRemedy = 2;

/**
 * Decides what one job does next: events in, effects out, with no clock and no I/O.
 *
 * Between events, no unfinished vertex has a producer whose output was released, and every running or finished vertex
 * has read rows that still stand.
 */
export class JobMachine {
  private readonly stages: readonly StageNode[];
  /** Stages that may have a ready vertex. */
  private readonly promising = new Set<StageNode>();
  private readonly active = new Map<AttemptId, Active>();
  private readonly winners = new Map<AttemptId, Vertex>();
  private readonly faults = new Map<WorkerId, number>();
  private readonly avoided: WorkerId[] = [];
  private readonly links = new BrokenLinks();
  private phase: "running" | "stopping" | "committing" | "finished" = "running";
  private failure: Failure | undefined;
  private nextAttempt: AttemptId;
  private now = 0;
  private effects: JobEffect[] = [];

  constructor(
    private readonly plan: JobPlan,
    private readonly limits: JobLimits,
    inheritance?: Inheritance,
  ) {
    this.stages = buildGraph(plan);
    this.nextAttempt = limits.firstAttempt ?? 0;
    if (inheritance) this.inherit(inheritance);
    for (const stage of this.stages) this.offerAll(stage.vertices);
  }

  get vertexCount(): number {
    return this.stages.reduce((count, stage) => count + stage.vertices.length, 0);
  }

  get finishedCount(): number {
    return this.winners.size;
  }

  /** Undefined once the job has failed, when its attempts no longer count. */
  snapshot(): GraphSnapshot | undefined {
    return this.failure ? undefined : snapshotOf(this.stages, (attempt) => this.active.get(attempt)?.worker);
  }

  step(event: JobEvent): JobEffect[] {
    this.handle(event);
    if (this.phase === "running") this.launchReady();
    // Waiting for stopped attempts means that nothing is still writing when the job commits or cleans up.
    if (this.active.size === 0) {
      if (this.phase === "stopping") this.finish();
      else if (this.phase === "running") this.commit();
    }
    return this.effects.splice(0);
  }

  private inherit({ snapshot, missing }: Inheritance): void {
    restore(this.stages, snapshot);
    const workers = new Map(attemptsIn(snapshot).map(({ attempt, worker }) => [attempt, worker]));
    for (const vertex of this.stages.flatMap(({ vertices }) => vertices)) {
      if (vertex.winner) this.winners.set(vertex.winner.attempt, vertex);
      vertex.running = vertex.running.filter((attempt) => !missing.has(attempt));
      for (const attempt of vertex.running) {
        this.active.set(attempt, { vertex, worker: workers.get(attempt), placedAt: 0 });
        this.effects.push({ kind: "adopt", attempt });
      }
    }
    for (const attempt of missing) {
      const vertex = this.winners.get(attempt);
      if (vertex && this.restsOnWorker(vertex)) this.rerun(vertex);
    }
    this.note(`kept ${this.winners.size} finished and ${this.active.size} running vertices of the last checkpoint`);
  }

  private handle(event: JobEvent): void {
    switch (event.kind) {
      case "start":
        break;
      case "tick":
        this.now = event.now;
        if (this.phase === "running") this.duplicateStragglers();
        break;
      case "attempt-placed":
        Object.assign(this.active.get(event.attempt) ?? {}, { worker: event.worker, placedAt: this.now });
        break;
      case "attempt-ended":
        this.attemptEnded(event.attempt, event.result);
        break;
      case "worker-lost":
        this.workerLost(event.worker);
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
    const active = this.active.get(attempt);
    if (!active) return;
    this.active.delete(attempt);
    const { vertex, worker } = active;
    const counts = vertex.running.includes(attempt);
    vertex.running = vertex.running.filter((other) => other !== attempt);
    if (counts && result.kind === "succeeded") {
      this.accept(attempt, active, result);
      return;
    }
    this.effects.push({ kind: "discard", attempt });
    if (!counts) return;
    this.offer(vertex);
    if (result.kind === "failed") this.attemptFailed(vertex, worker, result.failure);
    else if (result.kind === "abandoned") this.attemptAbandoned(vertex, result);
    else if (result.kind === "input-lost") for (const lost of result.producers) this.outputLost(lost, worker, result);
  }

  private accept(attempt: AttemptId, { vertex, worker, placedAt }: Active, result: ResultOf<"succeeded">): void {
    const { stage, index } = vertex;
    this.stop(vertex);
    vertex.winner = { attempt, worker, parts: result.parts, metrics: result.metrics };
    this.winners.set(attempt, vertex);
    stage.held.add(vertex);
    stage.settled ||= stage.finished;
    stage.durations.push(this.now - (placedAt ?? this.now));
    const [totals, sizes = []] = [stage.partitionBytes, vertex.measured ? [] : result.partitionBytes];
    while (totals.length < sizes.length) totals.push(0);
    for (let at = 0; at < sizes.length; at++) totals[at] = (totals[at] as number) + (sizes[at] as number);
    vertex.measured = true;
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

  private attemptFailed(vertex: Vertex, worker: WorkerId | undefined, failure: Failure): void {
    if (failure.code === outOfMemory.code && this.relieve(vertex, "ran out of memory")) return;
    if (failure.fault === "user") this.fail(failure);
    else this.charge(vertex, worker, failure);
  }

  private attemptAbandoned(vertex: Vertex, { cause, reason }: ResultOf<"abandoned">): void {
    if (cause === "unstarted") return;
    this.note(`${nameOf(vertex)} was ${cause === "preempted" ? cause : "interrupted"}: ${reason}`);
    if (cause === "preempted") return;
    this.countLoss(vertex, reason);
    if (this.phase !== "running" || cause !== "died" || ++vertex.deaths % deathsPerRemedy !== 0) return;
    this.relieve(vertex, "may be what makes its workers die");
  }

  /** Gives a vertex more memory or less work, if either is possible. */
  private relieve(vertex: Vertex, complaint: string): boolean {
    if (this.limits.canEnlarge && !vertex.alone) {
      vertex.alone = true;
      this.note(`${nameOf(vertex)} ${complaint}, and gets a worker to itself`);
      this.reset(vertex);
      return true;
    }
    const portions = piecesOf(vertex, this.stages);
    if (portions.length === 0) return false;
    this.note(`${nameOf(vertex)} ${complaint}, and is split into ${portions.length}`);
    this.stop(vertex);
    const { stage, index, alone, losses, measured } = vertex;
    const pieces = stage.replace({ start: index, end: index + 1 }, portions);
    this.offerAll(pieces.map((piece) => Object.assign(piece, { alone, losses, measured })));
    return true;
  }

  private charge(vertex: Vertex, worker: WorkerId | undefined, { message, hint }: Omit<Failure, "code">): void {
    this.note(`${nameOf(vertex)} failed${worker ? ` on ${worker}` : ""}: ${message}`);
    if (++vertex.failures >= this.limits.maxFailures) this.giveUp(vertex, vertex.failures, message, hint);
    if (worker === undefined) return;
    vertex.failedOn = [...vertex.failedOn, worker];
    const faults = (this.faults.get(worker) ?? 0) + 1;
    this.faults.set(worker, faults);
    if (faults !== faultsPerWorker) return;
    this.avoided.push(worker);
    this.note(`avoiding ${worker}, which has failed ${faults} times`);
  }

  private countLoss(vertex: Vertex, reason: string): void {
    if (++vertex.losses >= this.limits.maxLosses) this.giveUp(vertex, vertex.losses, reason);
  }

  private giveUp({ stage, index }: Vertex, times: number, reason: string, hint?: string): void {
    this.fail(vertexFailed(stage.plan.name, index, times, reason).hinting(hint).toFailure());
  }

  private outputLost(attempt: AttemptId, reader: WorkerId | undefined, { unreachable }: ResultOf<"input-lost">): void {
    // Several consumers may report one loss. Only the first finds the attempt still a winner.
    const vertex = this.winners.get(attempt);
    if (!vertex || this.phase !== "running") return;
    const cutOff = unreachable && this.links.broke(reader, vertex.winner?.worker, this.now);
    if (cutOff) this.note(`avoiding ${cutOff}, which other workers cannot reach`);
    // An earlier job manager may have released it after its last checkpoint, which is no fault of its worker.
    if (unreachable || attempt < (this.limits.firstAttempt ?? 0)) {
      this.note(`the output of ${nameOf(vertex)} is out of reach`);
      this.countLoss(vertex, shuffleLost().message);
    } else this.charge(vertex, vertex.winner?.worker, shuffleLost());
    if (this.phase === "running") this.rerun(vertex);
  }

  private workerLost(worker: WorkerId): void {
    this.links.forget(worker);
    if (this.phase !== "running") return;
    const lost = [...this.winners.values()].filter((at) => at.winner?.worker === worker && this.restsOnWorker(at));
    if (lost.length > 0) this.note(`lost ${worker}, and the output of ${lost.length} vertices with it`);
    for (const vertex of lost) this.countLoss(vertex, shuffleLost().message);
    if (this.phase === "running") for (const vertex of lost) if (vertex.winner) this.rerun(vertex);
  }

  /** Whether the job still needs something of a finished vertex that is not in the store. */
  private restsOnWorker(vertex: Vertex): boolean {
    const isResult = ({ output }: OutputPart): boolean => this.plan.outputs[output]?.target.kind === "result";
    return vertex.stage.held.has(vertex) || present(vertex.winner).parts.some(isResult);
  }

  private rerun(first: Vertex): void {
    for (const vertex of toRunAgain(first)) this.reset(vertex);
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
    for (const attempt of vertex.running) this.effects.push({ kind: "stop", attempt });
    vertex.running = [];
  }

  private offerAll(vertices: readonly Vertex[]): void {
    for (const vertex of vertices.toReversed()) this.offer(vertex);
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
        if (!stage.planned) this.dealOut(stage);
        const vertex = present(stage.candidates.pop());
        vertex.queued = false;
        // One that lacks a pointwise input is offered again when that arrives.
        if (hasPointwiseInputs(vertex)) this.launch(vertex);
      }
      this.promising.delete(stage);
    }
  }

  private dealOut(stage: StageNode): void {
    stage.planned = true;
    const choice = adapt(stage, this.stages, this.plan.adaptation);
    if (!choice) return;
    for (const note of choice.notes) this.note(`stage ${stage.plan.name}: ${note}`);
    this.offerAll(stage.replace({ start: 0, end: stage.vertices.length }, choice.portions));
  }

  private duplicateStragglers(): void {
    const patience = new Map<StageNode, number>();
    for (const [attempt, active] of [...this.active]) {
      const { vertex, worker, placedAt, isDuplicated } = active;
      const { stage, running, alone } = vertex;
      if (this.active.size >= this.limits.tokens) return;
      if (worker === undefined || isDuplicated || alone || running.length !== 1 || running[0] !== attempt) continue;
      if (!patience.has(stage)) patience.set(stage, patienceFor(stage));
      if (this.now - (placedAt ?? this.now) <= present(patience.get(stage))) continue;
      if (!hasWideInputs(stage) || !hasPointwiseInputs(vertex)) continue;
      active.isDuplicated = true;
      this.note(`${nameOf(vertex)} is slow on ${worker}, and gets a second attempt if another worker is free`);
      this.launch(vertex, worker);
    }
  }

  /** `rival` runs the attempt that this one duplicates. */
  private launch(vertex: Vertex, rival?: WorkerId): void {
    const { stage, index, portion, alone } = vertex;
    const attempt = this.nextAttempt++;
    vertex.running = [...vertex.running, attempt];
    this.active.set(attempt, { vertex, isDuplicated: rival !== undefined });
    stage.exposed.add(vertex);
    stage.attempts++;
    const producers = producersOf(vertex, this.stages);
    const task: VertexTask = { attempt, stage: stage.index, vertex: index, producers };
    if (portion) task.partitions = portion.partitions;
    if (alone) task.alone = true;
    const avoid = [
      ...this.avoided,
      ...this.links.cutOff(this.now),
      ...vertex.failedOn,
      ...(rival === undefined ? [] : [rival]),
    ];
    const preference = { near: workersFeeding(vertex, this.stages), avoid, spare: rival !== undefined };
    this.effects.push({ kind: "launch", task, preference });
  }

  private note(message: string): void {
    this.effects.push({ kind: "note", message });
  }

  private fail(failure: Failure): void {
    if (this.phase !== "running") return;
    this.phase = "stopping";
    this.failure = failure;
    for (const { vertex } of this.active.values()) this.stop(vertex);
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
    this.effects.push({ kind: "finish", outcome: { state, failure, stages: this.report() } });
  }

  /** Whether the vertex gets only some of the rows of its partitions. */
  isSlice({ stage, vertex }: VertexTask): boolean {
    return this.stages[stage]?.vertices[vertex]?.portion?.slice !== undefined;
  }

  dealt(): { vertices: number; finished: number }[] {
    return this.stages.map(({ vertices }) => ({
      vertices: vertices.length,
      finished: vertices.filter(({ winner }) => winner).length,
    }));
  }

  partitionBytes(): number[][] {
    return this.stages.map(({ partitionBytes }) => [...partitionBytes]);
  }

  report(): StageReport[] {
    return this.stages.map(reportOf);
  }
}
