// Shares workers' slots among jobs, and puts each attempt where it is best off. It has no clock and does no I/O.
import type { WorkerId } from "#lib/plan/launcher.ts";

export interface SlotRequest {
  readonly job: string;
  /** It takes all of its worker's slots, as they come free. */
  readonly alone: boolean;
  readonly avoid: readonly WorkerId[];
  /** It gets only a slot that no other request can use, and never on a worker that it avoids. */
  readonly spare: boolean;
  /** The higher, the better. */
  liking(worker: WorkerId): number;
  /** The slot is held until `cancel` is called with the request. */
  grant(worker: WorkerId): void;
  /** Its token is needed elsewhere. It must be cancelled. */
  preempt(): void;
}

interface Capacity {
  readonly slots: number;
  used: number;
}

interface Tenant {
  readonly job: string;
  readonly waiting: Set<SlotRequest>;
  /** Oldest first. */
  readonly running: Set<SlotRequest>;
  used: number;
  /** When it last got a slot, counted in grants. */
  served: number;
}

/** How far into a job's queue to look for an attempt that suits a free worker. */
const lookAhead = 128;

export class SlotPool {
  private readonly workers = new Map<WorkerId, Capacity>();
  private readonly tenants = new Map<string, Tenant>();
  private readonly granted = new Map<SlotRequest, { readonly capacity: Capacity; readonly weight: number }>();
  private readonly limits = new Map<string, number>();
  private grants = 0;
  /** These get no new attempt. */
  retiring: ReadonlySet<WorkerId> = new Set();

  get slots(): number {
    return [...this.workers.values()].reduce((total, { slots }) => total + slots, 0);
  }

  addWorker(worker: WorkerId, slots: number): void {
    this.workers.set(worker, { slots, used: 0 });
  }

  removeWorker(worker: WorkerId): void {
    this.workers.delete(worker);
  }

  get busyWorkers(): WorkerId[] {
    return [...this.workers].filter(([, { used }]) => used > 0).map(([worker]) => worker);
  }

  /** How many attempts a job may have running for another to start. Undefined forgets the job. */
  setLimit(job: string, limit: number | undefined): void {
    if (limit === undefined) this.limits.delete(job);
    else this.limits.set(job, limit);
  }

  demandOf(job: string): { running: number; wanted: number; limit: number } {
    const { running, waiting } = this.tenants.get(job) ?? {};
    const count = running?.size ?? 0;
    return { running: count, wanted: count + (waiting?.size ?? 0), limit: this.limits.get(job) ?? Infinity };
  }

  /** Stops duplicates first, and then the attempts that have done least. Returns how many. */
  preempt(job: string, keep: number): number {
    const running = [...(this.tenants.get(job)?.running ?? [])].sort((a, b) => Number(a.spare) - Number(b.spare));
    const surplus = running.slice(keep);
    for (const request of surplus) request.preempt();
    return surplus.length;
  }

  request(request: SlotRequest): void {
    this.tenantOf(request).waiting.add(request);
  }

  /** Counts an attempt that is on a worker already. */
  occupy(request: SlotRequest, worker: WorkerId): void {
    const capacity = this.workers.get(worker);
    if (!capacity) return;
    const weight = request.alone ? capacity.slots : 1;
    const tenant = this.tenantOf(request);
    tenant.waiting.delete(request);
    tenant.running.add(request);
    tenant.used += weight;
    tenant.served = ++this.grants;
    capacity.used += weight;
    this.granted.set(request, { capacity, weight });
  }

  /** Withdraws a request, or gives its slot back. */
  cancel(request: SlotRequest): void {
    const tenant = this.tenantOf(request);
    const grant = this.granted.get(request);
    this.granted.delete(request);
    tenant.waiting.delete(request);
    tenant.running.delete(request);
    if (grant) {
      grant.capacity.used -= grant.weight;
      tenant.used -= grant.weight;
    }
    if (tenant.used === 0 && tenant.waiting.size === 0) this.tenants.delete(request.job);
  }

  /** Each free slot goes to the job that holds the fewest, and among equals to the one that has waited longest. */
  dispatch(): void {
    for (let match = this.nextMatch(); match; match = this.nextMatch()) {
      this.occupy(match.request, match.worker);
      match.request.grant(match.worker);
    }
  }

  private nextMatch(): { request: SlotRequest; worker: WorkerId } | undefined {
    const free = [...this.workers].filter(([worker, { used, slots }]) => used < slots && !this.retiring.has(worker));
    if (free.length === 0) return undefined;
    // Among workers that an attempt likes equally, the emptiest comes first.
    free.sort(([, a], [, b]) => a.used / a.slots - b.used / b.slots);
    const workers = free.map(([worker]) => worker);
    const tenants = [...this.tenants.values()]
      .filter(({ job, running }) => running.size < (this.limits.get(job) ?? Infinity))
      .sort((a, b) => a.used - b.used || a.served - b.served);
    for (const spare of [false, true]) {
      for (const { waiting } of tenants) {
        const match = this.bestMatch(waiting, spare, workers);
        if (match) return match;
      }
    }
    return undefined;
  }

  private bestMatch(
    waiting: Iterable<SlotRequest>,
    spare: boolean,
    free: readonly WorkerId[],
  ): { request: SlotRequest; worker: WorkerId } | undefined {
    let best: { request: SlotRequest; worker: WorkerId; liking: number } | undefined;
    let seen = 0;
    for (const request of waiting) {
      if (request.spare !== spare) continue;
      const { avoid } = request;
      const hasNoChoice =
        !spare &&
        avoid.length > 0 &&
        [...this.workers.keys()].every((at) => avoid.includes(at) || this.retiring.has(at));
      for (const worker of free) {
        if (avoid.includes(worker) && !hasNoChoice) continue;
        // Without a choice, it takes the worker that it has least often been told to avoid.
        const liking = hasNoChoice ? -avoid.filter((at) => at === worker).length : request.liking(worker);
        if (!best || liking > best.liking) best = { request, worker, liking };
      }
      if (best && ++seen === lookAhead) break;
    }
    return best;
  }

  private tenantOf({ job }: SlotRequest): Tenant {
    const tenant = this.tenants.get(job) ?? { job, waiting: new Set(), running: new Set(), used: 0, served: 0 };
    this.tenants.set(job, tenant);
    return tenant;
  }
}
