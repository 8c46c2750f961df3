// Keys that need reconciling. One key is never worked on twice at once, and one that fails comes back later each time.
import { Counter, Gauge } from "prom-client";
import { log } from "#lib/telemetry/log.ts";
import { hasStatus, statuses } from "../client.ts";

/** In how many milliseconds to look again, if nothing changes first. */
export type Requeue = number | undefined;

const backoffMs = { least: 200, most: 30_000 };
/** Timers cannot wait much longer, and the clock may be set meanwhile. */
const longestWaitMs = 600_000;

const reconciles = new Counter({
  name: "orrery_reconciles_total",
  help: "Reconciles of the operator.",
  labelNames: ["queue", "outcome"],
});
const depth = new Gauge({
  name: "orrery_reconcile_queue_depth",
  help: "Objects that wait for the operator.",
  labelNames: ["queue"],
});

export class WorkQueue {
  private readonly due = new Set<string>();
  private readonly active = new Set<string>();
  private readonly timers = new Map<string, { readonly at: number; readonly timer: NodeJS.Timeout }>();
  private readonly failures = new Map<string, number>();
  private isStarted = false;

  constructor(
    private readonly queue: string,
    private readonly concurrency: number,
    private readonly reconcile: (key: string) => Promise<Requeue>,
  ) {
    for (const outcome of ["ok", "error"]) reconciles.inc({ queue, outcome }, 0);
  }

  /** Keys collect until this is called, which must be after every cache is filled. */
  start(): void {
    this.isStarted = true;
    this.pump();
  }

  add(key: string, afterMs = 0): void {
    const at = Date.now() + Math.min(afterMs, longestWaitMs);
    const planned = this.timers.get(key);
    if (afterMs > 0 && planned && planned.at <= at) return;
    clearTimeout(planned?.timer);
    this.timers.delete(key);
    if (afterMs > 0) this.timers.set(key, { at, timer: setTimeout(() => this.add(key), at - Date.now()) });
    else {
      this.due.add(key);
      queueMicrotask(() => this.pump());
    }
  }

  private pump(): void {
    for (const key of this.due) {
      if (!this.isStarted || this.active.size >= this.concurrency) break;
      if (this.active.has(key)) continue;
      this.due.delete(key);
      this.active.add(key);
      void this.work(key);
    }
    depth.set({ queue: this.queue }, this.due.size);
  }

  private async work(key: string): Promise<void> {
    const { queue } = this;
    let requeue: Requeue;
    try {
      requeue = await this.reconcile(key);
      this.failures.delete(key);
      reconciles.inc({ queue, outcome: "ok" });
    } catch (error) {
      const failures = this.failures.get(key) ?? 0;
      this.failures.set(key, failures + 1);
      requeue = Math.min(backoffMs.most, backoffMs.least * 2 ** failures) * (0.5 + Math.random() / 2);
      // A conflict only means that the cache was behind.
      if (!hasStatus(error, statuses.conflict) || failures > 2) {
        reconciles.inc({ queue, outcome: "error" });
        log.warn({ queue, key }, (error as Error).message);
      }
    }
    this.active.delete(key);
    if (requeue !== undefined) this.add(key, Math.max(1, requeue));
    this.pump();
  }
}
