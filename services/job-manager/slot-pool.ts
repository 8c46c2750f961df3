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
}

interface Capacity {
  readonly slots: number;
  used: number;
}

interface Tenant {
  readonly waiting: Set<SlotRequest>;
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
  private grants = 0;

  get slots(): number {
    return [...this.workers.values()].reduce((total, { slots }) => total + slots, 0);
  }

  addWorker(worker: WorkerId, slots: number): void {
    this.workers.set(worker, { slots, used: 0 });
  }

  removeWorker(worker: WorkerId): void {
    this.workers.delete(worker);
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
    const free = [...this.workers].filter(([, { used, slots }]) => used < slots);
    if (free.length === 0) return undefined;
    // Among workers that an attempt likes equally, the emptiest comes first.
    free.sort(([, a], [, b]) => a.used / a.slots - b.used / b.slots);
    const workers = free.map(([worker]) => worker);
    const tenants = [...this.tenants.values()].sort((a, b) => a.used - b.used || a.served - b.served);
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
      const hasNoChoice = !spare && avoid.length > 0 && [...this.workers.keys()].every((at) => avoid.includes(at));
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
    const tenant = this.tenants.get(job) ?? { waiting: new Set(), used: 0, served: 0 };
    this.tenants.set(job, tenant);
    return tenant;
  }
}
