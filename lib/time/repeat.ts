import { log } from "../telemetry/log.ts";
import { delay } from "./delay.ts";

/** Runs `work` again and again, with pauses. A failure is logged once, however often it repeats. */
export async function repeat(task: string, pauseMs: number, work: () => unknown, signal?: AbortSignal): Promise<void> {
  for (let complaint = ""; !signal?.aborted; await delay(pauseMs)) {
    try {
      await work();
      complaint = "";
    } catch (error) {
      const { message } = error as Error;
      if (message !== complaint && !signal?.aborted) log.warn({ task }, message);
      complaint = message;
    }
  }
}
