import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { AttemptId, AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { Committer } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { Launcher } from "#lib/plan/launcher.ts";
import type { JobProgress } from "#lib/plan/report.ts";
import type { JobEffect, JobEvent, JobOutcome } from "./events.ts";
import { JobMachine } from "./machine.ts";

export interface JobContext {
  readonly launcher: Launcher;
  readonly committer: Committer;
  readonly tokens: number;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: JobProgress) => void) | undefined;
}

const maxFailures = 4;

/** Carries out the machine's decisions. Settles when the job has ended and none of its attempts still runs. */
export function runJob(plan: JobPlan, context: JobContext): Promise<JobOutcome> {
  const { launcher, committer, tokens, signal, onProgress } = context;
  const machine = new JobMachine(plan, { tokens, maxFailures });
  const running = new Map<AttemptId, { readonly stopper: AbortController; share: number }>();
  let runningShares = 0;

  const reportProgress = (): void => {
    const { finishedCount, vertexCount } = machine;
    const share = vertexCount === 0 ? 1 : Math.min(1, Math.max(0, finishedCount + runningShares) / vertexCount);
    onProgress?.({ share, finishedVertices: finishedCount, vertices: vertexCount });
  };

  const runAttempt = async (task: VertexTask): Promise<AttemptResult> => {
    const attempt = { stopper: new AbortController(), share: 0 };
    const advance = (share: number): void => {
      runningShares += share - attempt.share;
      attempt.share = share;
      reportProgress();
    };
    running.set(task.attempt, attempt);
    try {
      return await launcher.run(task, { signal: attempt.stopper.signal, onProgress: onProgress && advance });
    } catch (error) {
      return { kind: "failed", failure: toOrreryError(error).toFailure() };
    } finally {
      running.delete(task.attempt);
      runningShares -= attempt.share;
    }
  };

  return new Promise((resolve, reject) => {
    const cancel = (): void => send({ kind: "cancel" });

    const perform = (effect: JobEffect): void => {
      switch (effect.kind) {
        case "launch":
          runAttempt(effect.task).then((result) =>
            send({ kind: "attempt-ended", attempt: effect.task.attempt, result }),
          );
          break;
        case "stop":
          running.get(effect.attempt)?.stopper.abort();
          break;
        case "release":
          launcher.release(effect.attempt);
          break;
        case "discard":
          launcher.discard(effect.attempt);
          break;
        case "commit":
          committer.commit(effect.parts, signal).then(
            () => send({ kind: "commit-ended" }),
            (error) => send({ kind: "commit-ended", failure: toOrreryError(error).toFailure() }),
          );
          break;
        case "finish":
          signal?.removeEventListener("abort", cancel);
          resolve(effect.outcome);
          break;
      }
    };

    const send = (event: JobEvent): void => {
      try {
        for (const effect of machine.step(event)) perform(effect);
        reportProgress();
      } catch (error) {
        signal?.removeEventListener("abort", cancel);
        for (const { stopper } of running.values()) stopper.abort();
        reject(toOrreryError(error));
      }
    };

    signal?.addEventListener("abort", cancel);
    send({ kind: signal?.aborted ? "cancel" : "start" });
  });
}
