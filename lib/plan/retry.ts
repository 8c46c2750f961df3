// Nothing is locked. So a statement that changes rows, and finds that another job got there first, starts over.
import { commitConflict } from "../errors/codes/store.ts";
import { toOrreryError } from "../errors/unexpected.ts";
import { delay } from "../time/delay.ts";
import type { JobPlan } from "./job-plan.ts";

const patienceMs = 60_000;
const pauseMs = { first: 10, most: 1000 };

/** `run` compiles and runs the statement. It passes its plan to `compiled`. */
export async function retryingConflicts<T>(
  run: (compiled: (plan: JobPlan) => JobPlan) => Promise<T>,
  signal: AbortSignal | undefined,
): Promise<T> {
  for (let [tries, started] = [0, performance.now()]; ; tries++) {
    let mayRepeat = false;
    try {
      return await run((plan) => {
        mayRepeat = plan.mayRepeat === true;
        return plan;
      });
    } catch (error) {
      const isConflict = toOrreryError(error).code === commitConflict.code;
      if (!mayRepeat || !isConflict || performance.now() - started > patienceMs) throw error;
      await delay(Math.random() * Math.min(pauseMs.most, pauseMs.first * 2 ** tries), signal);
    }
  }
}
