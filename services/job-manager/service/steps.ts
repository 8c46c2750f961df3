// A continuous job that was submitted runs its last statement again and again. Each run is a step.
import { jobEnded } from "#lib/errors/codes/cluster.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { idleMs, retryPauseMs } from "#lib/plan/step.ts";
import { delay } from "#lib/time/delay.ts";
import type { Statement } from "./checkpoint.ts";

/** The store keeps what was deleted after a job's last commit, so an idle job commits nothing this often. */
const longestSilenceMs = 300_000;

export class Steps {
  /** The first commit comes at once, so that the job's record shows where it stands. */
  private lastStep = Number.NEGATIVE_INFINITY;

  constructor(
    /** False where the job ends with its first step. */
    private readonly goesOn: boolean,
    private readonly ended: AbortSignal,
    private readonly note: (message: string) => void,
  ) {}

  /** Waits until there is something to run. Its `statements` says whether another follows it. */
  async next(compile: () => Promise<Statement | undefined>): Promise<Statement | undefined> {
    for (;;) {
      const compiled = await compile();
      const step = compiled?.plan.step;
      if (!compiled || !step) return compiled;
      const isLast = !this.goesOn || step.tally.isClosed;
      if (isLast || !step.isIdle || performance.now() - this.lastStep > longestSilenceMs) {
        this.lastStep = performance.now();
        return { ...compiled, statements: compiled.statement + (isLast ? 1 : 2) };
      }
      await delay(idleMs, this.ended);
    }
  }

  async persisting<T>(run: () => Promise<T>): Promise<T> {
    for (let failures = 1; ; failures++) {
      try {
        return await run();
      } catch (thrown) {
        const error = toOrreryError(thrown);
        const pauseMs = retryPauseMs(error, failures);
        if (pauseMs === undefined || this.ended.aborted || error.code === jobEnded.code) throw thrown;
        this.note(`the step starts over: ${error.message}`);
        await delay(pauseMs, this.ended);
      }
    }
  }
}
