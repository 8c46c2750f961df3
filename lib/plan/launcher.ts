import type { AttemptId, AttemptResult, VertexTask } from "./attempt.ts";

export interface AttemptControl {
  readonly signal: AbortSignal;
  /** Told now and then what share of the attempt's work is done. */
  readonly onProgress?: ((share: number) => void) | undefined;
}

/** The port through which a job manager runs the vertices of its job. */
export interface Launcher {
  /** Settles only once the attempt has stopped writing. */
  run(task: VertexTask, control: AttemptControl): Promise<AttemptResult>;
  /** Deletes an ended attempt's shuffle output and keeps its output parts. */
  release(attempt: AttemptId): void;
  /** Deletes all that an ended attempt wrote. */
  discard(attempt: AttemptId): void;
}
