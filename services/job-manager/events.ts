import type { Failure } from "#lib/errors/error.ts";
import type { AttemptId, AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import type { OutputParts } from "#lib/plan/commit.ts";
import type { JobState, StageReport } from "#lib/plan/report.ts";

export type JobEvent =
  | { readonly kind: "start" }
  | { readonly kind: "attempt-ended"; readonly attempt: AttemptId; readonly result: AttemptResult }
  | { readonly kind: "cancel" }
  | { readonly kind: "commit-ended"; readonly failure?: Failure };

export interface JobOutcome {
  readonly state: JobState;
  readonly failure: Failure | undefined;
  readonly stages: readonly StageReport[];
}

export type JobEffect =
  | { readonly kind: "launch"; readonly task: VertexTask }
  /** The attempt keeps its token until it is reported to have ended. */
  | { readonly kind: "stop"; readonly attempt: AttemptId }
  | { readonly kind: "release"; readonly attempt: AttemptId }
  | { readonly kind: "discard"; readonly attempt: AttemptId }
  | { readonly kind: "commit"; readonly parts: OutputParts }
  | { readonly kind: "finish"; readonly outcome: JobOutcome };

export interface JobLimits {
  /** How many attempts may run at once. */
  readonly tokens: number;
  /** How often one vertex may fail by a system fault, or lose its output, before the job fails. */
  readonly maxFailures: number;
}
