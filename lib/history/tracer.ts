import type { AttemptId, AttemptResult, VertexTask } from "../plan/attempt.ts";
import type { AttemptTrace } from "./record.ts";

const keyOf = (stage: number, vertex: number): number => stage * 2 ** 20 + vertex;

/** Follows the attempts of one run of one statement. */
export class Tracer {
  private readonly traces = new Map<AttemptId, AttemptTrace>();
  private readonly stopped = new Set<AttemptId>();
  /** When each stage last had a success, and each vertex's last attempt began or ended. */
  private readonly lastSuccess = new Map<number, number>();
  private readonly lastSeen = new Map<number, number>();
  private readonly started = Date.now();

  /** `worker` is where every attempt starts at once, if none has to be placed. `earlier` are a dead job manager's. */
  constructor(
    private readonly worker?: string,
    earlier: readonly AttemptTrace[] = [],
  ) {
    for (const trace of earlier) {
      const state = trace.state === "running" ? "lost" : "discarded";
      this.traces.set(trace.attempt, trace.ended === undefined ? { ...trace, state, ended: this.started } : trace);
    }
  }

  get attempts(): AttemptTrace[] {
    return Array.from(this.traces.values(), (trace) => ({ ...trace }));
  }

  launched({ attempt, stage, vertex, producers, partitions }: VertexTask, isSlice?: boolean): void {
    // It may have waited for a token since its last input came.
    const inputs = producers.map((some) => {
      const first = this.traces.get(some[0] ?? -1);
      return (some.length > 1 ? this.lastSuccess.get(first?.stage ?? -1) : first?.ended) ?? 0;
    });
    const key = keyOf(stage, vertex);
    const last = this.lastSeen.get(key) ?? 0;
    const ready = Math.min(Date.now(), Math.max(this.started, last, ...inputs));
    const trace: AttemptTrace = { attempt, stage, vertex, ready, state: "waiting" };
    if (partitions) trace.partitions = partitions;
    if (isSlice) trace.isSlice = isSlice;
    this.traces.set(attempt, trace);
    this.lastSeen.set(key, Infinity);
    if (this.worker) this.placed(attempt, this.worker);
  }

  adopted(attempt: AttemptId): void {
    this.update(attempt, { state: "running", ended: undefined });
  }

  placed(attempt: AttemptId, worker: string): void {
    this.update(attempt, { state: "running", worker, started: Date.now() });
  }

  stopping(attempt: AttemptId): void {
    this.stopped.add(attempt);
  }

  ended(attempt: AttemptId, result: AttemptResult): void {
    const [trace, ended] = [this.traces.get(attempt), Date.now()];
    if (!trace) return;
    this.lastSeen.set(keyOf(trace.stage, trace.vertex), ended);
    if (this.stopped.delete(attempt) || (result.kind === "abandoned" && result.cause === "unstarted"))
      this.update(attempt, { ended, state: "discarded" });
    else if (result.kind === "failed") this.update(attempt, { ended, state: "failed", failure: result.failure });
    else if (result.kind !== "succeeded") this.update(attempt, { ended, state: "lost" });
    else {
      this.update(attempt, { ended, state: "succeeded", metrics: result.metrics });
      this.lastSuccess.set(trace.stage, ended);
    }
  }

  private update(attempt: AttemptId, changes: Partial<AttemptTrace>): void {
    const trace = this.traces.get(attempt);
    if (trace) Object.assign(trace, changes);
  }
}
