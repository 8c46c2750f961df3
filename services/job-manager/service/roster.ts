// Which workers and compilers are alive, as far as this job manager can tell.
import { EventEmitter, setMaxListeners } from "node:events";
import { ownNameIn } from "#lib/cluster/crew.ts";
import type { Member } from "#lib/cluster/members.ts";
import { type WorkerApi, workerApi } from "#lib/cluster/worker-api.ts";
import { Endpoint } from "#lib/http/rpc.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import { SlotPool } from "../slot-pool.ts";

/** A worker from its admission until it is lost. If it comes back, it is admitted anew. */
export interface LiveWorker {
  readonly id: WorkerId;
  readonly member: Member;
  readonly endpoint: Endpoint<WorkerApi>;
  readonly lost: AbortSignal;
}

const firstBenchMs = 500;
const longestBenchMs = 30_000;

export function idOf({ name, incarnation }: Member): WorkerId {
  return `${ownNameIn(name)} (${incarnation.slice(0, 8)})`;
}

export class Roster extends EventEmitter<{ "worker-lost": [WorkerId]; heard: []; dispatched: [] }> {
  readonly pool = new SlotPool();
  compilers: readonly Member[] = [];
  schedulers: readonly Member[] = [];
  /** By name: those that have had an attempt since somebody asked, and when each last made rows for a caller. */
  readonly used = new Set<string>();
  readonly resultTimes = new Map<string, number>();
  /** The workers on each. */
  readonly hosts = new Map<string, WorkerId[]>();
  /** How many workers have been lost so far. */
  losses = 0;
  private readonly workers = new Map<WorkerId, LiveWorker & { readonly loss: AbortController }>();
  /** Workers that did not answer, though they may still send heartbeats. */
  private readonly benched = new Map<WorkerId, { readonly until: number; readonly ms: number }>();
  private isDispatchDue = false;

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  get live(): LiveWorker[] {
    return [...this.workers.values()];
  }

  find(id: WorkerId | undefined): LiveWorker | undefined {
    return id === undefined ? undefined : this.workers.get(id);
  }

  update(members: readonly Member[]): void {
    this.compilers = members.filter(({ role }) => role === "compiler");
    this.schedulers = members.filter(({ role }) => role === "scheduler");
    const listed = new Map(members.filter(({ role }) => role === "vertex").map((member) => [idOf(member), member]));
    for (const id of this.workers.keys()) if (!listed.has(id)) this.lose(id);
    const now = performance.now();
    for (const [id, { until }] of this.benched) if (now > until + longestBenchMs) this.benched.delete(id);
    for (const [id, member] of listed) {
      if (this.workers.has(id) || now < (this.benched.get(id)?.until ?? 0)) continue;
      const loss = new AbortController();
      setMaxListeners(0, loss.signal);
      this.workers.set(id, { id, member, endpoint: new Endpoint(workerApi, [member.url]), lost: loss.signal, loss });
      this.pool.addWorker(id, member.slots ?? 1, member.hasExpressSlot);
      this.hosts.set(member.host, [...(this.hosts.get(member.host) ?? []), id]);
    }
    this.dispatch();
    this.emit("heard");
  }

  retire(names: readonly string[]): void {
    this.pool.retiring = new Set(this.live.filter(({ member }) => names.includes(member.name)).map(({ id }) => id));
  }

  /** The names of the workers that have been busy since the last call. */
  takeBusy(): string[] {
    const busy = new Set([...this.used, ...this.pool.busyWorkers.flatMap((id) => this.find(id)?.member.name ?? [])]);
    this.used.clear();
    return [...busy];
  }

  resultHolders(keptMs: number): string[] {
    for (const [name, time] of this.resultTimes) if (time + keptMs < performance.now()) this.resultTimes.delete(name);
    return [...this.resultTimes.keys()];
  }

  /** Gives up a worker that did not answer, for twice as long each time. */
  bench({ id, lost }: LiveWorker): void {
    if (lost.aborted) return;
    const ms = Math.min(longestBenchMs, 2 * (this.benched.get(id)?.ms ?? firstBenchMs / 2));
    this.benched.set(id, { until: performance.now() + ms, ms });
    this.lose(id);
    this.dispatch();
  }

  /** Waits for the other requests of this moment, so that the pool can choose among them all. */
  dispatch(): void {
    if (this.isDispatchDue) return;
    this.isDispatchDue = true;
    process.nextTick(() => {
      this.isDispatchDue = false;
      this.pool.dispatch();
      this.emit("dispatched");
    });
  }

  private lose(id: WorkerId): void {
    const worker = this.workers.get(id);
    this.workers.delete(id);
    this.pool.removeWorker(id);
    this.losses++;
    const host = worker?.member.host ?? "";
    const others = this.hosts.get(host)?.filter((other) => other !== id) ?? [];
    if (others.length > 0) this.hosts.set(host, others);
    else this.hosts.delete(host);
    worker?.loss.abort();
    this.emit("worker-lost", id);
  }
}
