import { Histogram } from "prom-client";
import type { AttemptResult, VertexTask } from "#lib/plan/attempt.ts";
import { log } from "#lib/telemetry/log.ts";
import { countBy } from "#lib/telemetry/metrics.ts";

const attemptSeconds = new Histogram({
  name: "orrery_vertex_attempt_seconds",
  help: "The time from an attempt's arrival to its end.",
  labelNames: ["outcome"],
  buckets: [0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 1800],
});

const countBytes = countBy(
  "kind",
  ["input", "shuffled"],
  "orrery_vertex_bytes_total",
  "What successful attempts have read, and have written for the next stage.",
);

/** Call this as an attempt arrives, and what it returns as it ends. */
export function observeAttempt(job: string, { stage, vertex, attempt }: VertexTask): (result: AttemptResult) => void {
  const stop = attemptSeconds.startTimer();
  return (result) => {
    const outcome = result.kind;
    const ms = Math.round(stop({ outcome }) * 1000);
    // A failure's message may quote the script or its data.
    const code = result.kind === "failed" ? result.failure.code : undefined;
    log.info({ job, stage, vertex, attempt, outcome, code, ms }, "an attempt ended");
    if (result.kind !== "succeeded") return;
    countBytes("input", result.metrics.bytesIn);
    countBytes("shuffled", result.metrics.bytesShuffled);
  };
}
