import type { AttemptId, AttemptResult, VertexTask } from "./attempt.ts";

/** One run of a worker's process. After a restart it is another worker. */
export type WorkerId = string;

/** Where an attempt had better run. No result depends on it. */
export interface Preference {
  /** Workers that hold the shuffle output which it mainly reads. */
  readonly near: readonly WorkerId[];
  /** To be used only if there is no other. */
  readonly avoid: readonly WorkerId[];
  /** A second attempt at a straggler. It gets only a slot that no other wants, and never one that it avoids. */
  readonly spare: boolean;
}

export interface AttemptControl {
  readonly signal: AbortSignal;
  /** Told now and then what share of the attempt's work is done. */
  readonly onProgress?: ((share: number) => void) | undefined;
}

export interface LaunchControl extends AttemptControl {
  /** These two tell what `signal` does, at less cost. */
  readonly isStopped: boolean;
  onStop: (() => void) | undefined;
  /** Told when the attempt has been given to a worker. */
  onPlaced?(worker: WorkerId): void;
}

/** The port through which a job manager runs the vertices of its job. */
export interface Launcher {
  /** Settles only once nothing that the attempt still writes can reach the job's outputs. */
  run(task: VertexTask, control: LaunchControl, preference?: Preference): Promise<AttemptResult>;
  /** The same for an attempt that an earlier job manager began. */
  adopt?(attempt: AttemptId, control: LaunchControl): Promise<AttemptResult>;
  /** Deletes an ended attempt's shuffle output and keeps its output parts. */
  release(attempt: AttemptId): void;
  /** Deletes all that an ended attempt wrote. */
  discard(attempt: AttemptId): void;
}
