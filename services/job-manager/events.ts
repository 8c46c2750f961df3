import type { Failure } from "#lib/errors/error.ts";
import type { AttemptId, AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { OutputParts } from "#lib/plan/commit.ts";
import type { Preference, WorkerId } from "#lib/plan/launcher.ts";
import type { JobState, StageReport } from "#lib/plan/report.ts";

export type JobEvent =
  | { readonly kind: "start" }
  /** Milliseconds on any steady clock. */
  | { readonly kind: "tick"; readonly now: number }
  | { readonly kind: "attempt-placed"; readonly attempt: AttemptId; readonly worker: WorkerId }
  | { readonly kind: "attempt-ended"; readonly attempt: AttemptId; readonly result: AttemptResult }
  /** All that it held is gone. The attempts that ran on it end by their own events. */
  | { readonly kind: "worker-lost"; readonly worker: WorkerId }
  | { readonly kind: "cancel" }
  | { readonly kind: "commit-ended"; readonly failure?: Failure };

export interface JobOutcome {
  readonly state: JobState;
  readonly failure: Failure | undefined;
  readonly stages: readonly StageReport[];
}

export type JobEffect =
  | { readonly kind: "launch"; readonly task: VertexTask; readonly preference: Preference }
  /** Waits for an attempt that an earlier job manager launched. */
  | { readonly kind: "adopt"; readonly attempt: AttemptId }
  /** The attempt keeps its token until it is reported to have ended. */
  | { readonly kind: "stop"; readonly attempt: AttemptId }
  | { readonly kind: "release"; readonly attempt: AttemptId }
  | { readonly kind: "discard"; readonly attempt: AttemptId }
  /** For the job's log. */
  | { readonly kind: "note"; readonly message: string }
  | { readonly kind: "commit"; readonly parts: OutputParts }
  | { readonly kind: "finish"; readonly outcome: JobOutcome };

export interface JobLimits {
  /** How many attempts may be launched at once. */
  readonly tokens: number;
  /** How often one vertex may fail by a system fault, or have its output damaged, before the job fails. */
  readonly maxFailures: number;
  /** The same for losing its worker or the store, which is seldom its own fault. */
  readonly maxLosses: number;
  /** Whether an attempt that runs alone gets more memory. */
  readonly canEnlarge?: boolean | undefined;
  readonly firstAttempt?: AttemptId | undefined;
}
