import { present } from "#lib/errors/assert.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { StoredTrace } from "#lib/history/record.ts";
import type { Tracer } from "#lib/history/tracer.ts";
import type { AttemptId, AttemptResult } from "#lib/plan/attempt.ts";
import type { Committer } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { LaunchControl, Launcher } from "#lib/plan/launcher.ts";
import type { JobProgress } from "#lib/plan/report.ts";
import type { JobEffect, JobEvent, JobOutcome } from "./events.ts";
import { JobMachine } from "./machine.ts";
import { type AttemptListener, RunningAttempt } from "./running-attempt.ts";

export interface JobContext {
  readonly launcher: Launcher;
  readonly committer: Committer;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: JobProgress) => void) | undefined;
  readonly tracer?: Tracer | undefined;
  readonly onNote?: ((message: string) => void) | undefined;
  /** Told what user code prints, and what else the vertices have to say of the data. */
  readonly onScriptNote?: ((message: string) => void) | undefined;
}

export const failureLimits = { maxFailures: 4, maxLosses: 16 };

/** Settles when the job has ended and none of its attempts still runs. */
export function runJob(plan: JobPlan, context: JobContext & { readonly tokens: number }): Promise<JobOutcome> {
  return new JobRun(new JobMachine(plan, { tokens: context.tokens, ...failureLimits }), context).outcome;
}

/** A statement's run as it now stands. */
export function traceOf(
  statement: Pick<StoredTrace, "index" | "now" | "plan" | "started">,
  machine: JobMachine,
  { attempts }: Tracer,
): StoredTrace {
  return {
    ...statement,
    stages: machine.report(),
    attempts,
    dealt: machine.dealt(),
    partitionBytes: machine.partitionBytes(),
  };
}

/** Carries out a machine's decisions. */
export class JobRun {
  readonly outcome: Promise<JobOutcome>;
  private resolve!: (outcome: JobOutcome) => void;
  private reject!: (error: unknown) => void;
  private readonly running = new Map<AttemptId, RunningAttempt>();
  private readonly listener: AttemptListener;
  private runningShares = 0;
  private readonly inbox: JobEvent[] = [];
  private hasEnded = false;

  constructor(
    private readonly machine: JobMachine,
    private readonly context: JobContext,
  ) {
    const { signal, tracer, onProgress } = context;
    const advanced: AttemptListener["advanced"] = (attempt, share) => {
      if (!this.running.has(attempt.id)) return;
      this.runningShares += share - attempt.share;
      attempt.share = share;
      this.reportProgress();
    };
    this.listener = {
      advanced: onProgress && advanced,
      placed: ({ id: attempt }, worker) => {
        tracer?.placed(attempt, worker);
        this.send({ kind: "attempt-placed", attempt, worker });
      },
    };
    const cancel = (): void => this.send({ kind: "cancel" });
    this.outcome = new Promise<JobOutcome>((resolve, reject) => Object.assign(this, { resolve, reject })).finally(() =>
      signal?.removeEventListener("abort", cancel),
    );
    signal?.addEventListener("abort", cancel);
    this.send({ kind: signal?.aborted ? "cancel" : "start" });
  }

  /** An event that an effect causes waits until the effects before it have been carried out. */
  send(event: JobEvent): void {
    if (this.hasEnded || this.inbox.push(event) > 1) return;
    try {
      for (const next of this.inbox) {
        for (const effect of this.machine.step(next)) this.perform(effect);
        this.reportProgress();
      }
    } catch (error) {
      this.hasEnded = true;
      for (const attempt of this.running.values()) attempt.stop();
      this.reject(toOrreryError(error));
    } finally {
      this.inbox.length = 0;
    }
  }

  private perform(effect: JobEffect): void {
    const { launcher, committer, signal, onNote, tracer } = this.context;
    switch (effect.kind) {
      case "launch":
        tracer?.launched(effect.task, this.machine.isSlice(effect.task));
        void this.follow(effect.task.attempt, (control) => launcher.run(effect.task, control, effect.preference));
        break;
      case "adopt":
        tracer?.adopted(effect.attempt);
        void this.follow(effect.attempt, (control) => present(launcher.adopt?.(effect.attempt, control)));
        break;
      case "stop":
        tracer?.stopping(effect.attempt);
        this.running.get(effect.attempt)?.stop();
        break;
      case "release":
        launcher.release(effect.attempt);
        break;
      case "discard":
        launcher.discard(effect.attempt);
        break;
      case "note":
        onNote?.(effect.message);
        break;
      case "commit":
        committer.commit(effect.parts, signal).then(
          () => this.send({ kind: "commit-ended" }),
          (error) => this.send({ kind: "commit-ended", failure: toOrreryError(error).toFailure() }),
        );
        break;
      case "finish":
        this.hasEnded = true;
        this.resolve(effect.outcome);
        break;
    }
  }

  private async follow(attempt: AttemptId, run: (control: LaunchControl) => Promise<AttemptResult>): Promise<void> {
    const state = new RunningAttempt(attempt, this.listener);
    this.running.set(attempt, state);
    let result: AttemptResult;
    try {
      result = await run(state);
    } catch (error) {
      result = { kind: "failed", failure: toOrreryError(error).toFailure() };
    }
    for (const note of ("notes" in result && result.notes) || []) this.context.onScriptNote?.(note);
    this.context.tracer?.ended(attempt, result);
    this.running.delete(attempt);
    this.runningShares -= state.share;
    this.send({ kind: "attempt-ended", attempt, result });
  }

  private reportProgress(): void {
    const { onProgress } = this.context;
    if (!onProgress) return;
    const { finishedCount, vertexCount } = this.machine;
    const share = vertexCount === 0 ? 1 : Math.min(1, Math.max(0, finishedCount + this.runningShares) / vertexCount);
    onProgress({ share, finishedVertices: finishedCount, vertices: vertexCount });
  }
}
