import type { AttemptControl, LaunchControl, WorkerId } from "#lib/plan/launcher.ts";

export interface AttemptListener {
  placed(attempt: RunningAttempt, worker: WorkerId): void;
  /** Unset where nobody follows the job's progress. */
  readonly advanced: ((attempt: RunningAttempt, share: number) => void) | undefined;
}

/** A job manager makes tens of thousands a second, so it has a signal only if somebody asks for one. */
export class RunningAttempt implements LaunchControl {
  share = 0;
  isStopped = false;
  onStop: (() => void) | undefined;
  private stopper: AbortController | undefined;

  constructor(
    readonly id: number,
    private readonly listener: AttemptListener,
  ) {}

  get signal(): AbortSignal {
    this.stopper ??= new AbortController();
    if (this.isStopped) this.stopper.abort();
    return this.stopper.signal;
  }

  get onProgress(): AttemptControl["onProgress"] {
    const { advanced } = this.listener;
    return advanced && ((share) => advanced(this, share));
  }

  onPlaced(worker: WorkerId): void {
    this.listener.placed(this, worker);
  }

  stop(): void {
    this.isStopped = true;
    this.stopper?.abort();
    this.onStop?.();
  }
}
