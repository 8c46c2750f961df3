// Shares workers' slots among jobs, and puts each attempt where it is best off. It has no clock and does no I/O.

import type { WorkerId } from "#lib/plan/launcher.ts";
import { FreeWorkers } from "./free-workers.ts";

export interface SlotRequest {
  readonly job: string;
  /** It takes all of its worker's slots, as they come free. */
  readonly alone: boolean;
  readonly avoid: readonly WorkerId[];
  /** It gets only a slot that no other request can use, and never on a worker that it avoids. */
  readonly spare: boolean;
  /** The workers that it would rather have, the best first. */
  readonly likes: readonly { readonly worker: WorkerId; readonly liking: number }[];
  /** Where no slot is free, it may take a worker's express slot, which has little memory. */
  readonly isBrief?: boolean;
  /** The slot is held until `cancel` is called with the request. */
  grant(worker: WorkerId, isExpress?: boolean): void;
  /** Its token is needed elsewhere. It must be cancelled. */
  preempt(): void;
}

interface Capacity {
  readonly worker: WorkerId;
  readonly slots: number;
  used: number;
  isExpressFree: boolean;
}

interface Tenant {
  readonly job: string;
  readonly waiting: Set<SlotRequest>;
  /** How many of those like some worker. */
  choosy: number;
  /** Oldest first. */
  readonly running: Set<SlotRequest>;
  used: number;
  /** When it last got a slot, counted in grants. */
  served: number;
}

interface Match {
  readonly request: SlotRequest;
  readonly worker: WorkerId;
  readonly liking: number;
}

/** How far into a job's queue to look for an attempt that suits a free worker. */
const lookAhead = 128;

/** More attempts than slots wait in the pool, so that a worker which comes free can take one that suits it. */
export function attemptsAtOnce(slots: number): number {
  return slots + 2 * lookAhead;
}

export class SlotPool {
  private readonly workers = new Map<WorkerId, Capacity>();
  private readonly tenants = new Map<string, Tenant>();
  private readonly granted = new Map<SlotRequest, { readonly capacity: Capacity; readonly weight: number }>();
  private readonly limits = new Map<string, number>();
  /** Those that wait, and may take an express slot. */
  private readonly brief = new Set<SlotRequest>();
  private grants = 0;
  private readonly free = new FreeWorkers();
  private leaving: ReadonlySet<WorkerId> = new Set();

  /** These get no new attempt. */
  get retiring(): ReadonlySet<WorkerId> {
    return this.leaving;
  }

  set retiring(workers: ReadonlySet<WorkerId>) {
    const changed = [...this.leaving, ...workers];
    this.leaving = workers;
    for (const worker of changed) this.review(worker);
  }

  get slots(): number {
    return [...this.workers.values()].reduce((total, { slots }) => total + slots, 0);
  }

  addWorker(worker: WorkerId, slots: number, hasExpressSlot = false): void {
    this.workers.set(worker, { worker, slots, used: 0, isExpressFree: hasExpressSlot });
    this.review(worker);
  }

  removeWorker(worker: WorkerId): void {
    this.workers.delete(worker);
    this.review(worker);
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
    const tenant = this.tenantOf(request);
    tenant.waiting.add(request);
    if (request.likes.length > 0) tenant.choosy++;
    if (request.isBrief && !request.spare) this.brief.add(request);
  }

  /** Counts an attempt that is on a worker already. */
  occupy(request: SlotRequest, worker: WorkerId, isExpress = false): void {
    const capacity = this.workers.get(worker);
    if (!capacity) return;
    const weight = isExpress ? 0 : request.alone ? capacity.slots : 1;
    if (isExpress) capacity.isExpressFree = false;
    const tenant = this.tenantOf(request);
    this.unqueue(request, tenant);
    tenant.running.add(request);
    tenant.used += weight;
    tenant.served = ++this.grants;
    capacity.used += weight;
    this.review(worker);
    this.granted.set(request, { capacity, weight });
  }

  /** Withdraws a request, or gives its slot back. */
  cancel(request: SlotRequest): void {
    const tenant = this.tenantOf(request);
    const grant = this.granted.get(request);
    this.granted.delete(request);
    this.unqueue(request, tenant);
    tenant.running.delete(request);
    if (grant) {
      grant.capacity.used -= grant.weight;
      grant.capacity.isExpressFree ||= grant.weight === 0;
      this.review(grant.capacity.worker);
      tenant.used -= grant.weight;
    }
    if (tenant.running.size === 0 && tenant.waiting.size === 0) this.tenants.delete(request.job);
  }

  /** Each free slot goes to the job that holds the fewest, and among equals to the one that has waited longest. */
  dispatch(): void {
    for (let match = this.nextMatch(); match; match = this.nextMatch()) {
      this.occupy(match.request, match.worker);
      match.request.grant(match.worker);
    }
    for (const request of this.brief) {
      const worker = this.mayRunMore(this.tenantOf(request)) ? this.expressFor(request) : undefined;
      if (worker === undefined) continue;
      this.occupy(request, worker, true);
      request.grant(worker, true);
    }
  }

  private unqueue(request: SlotRequest, tenant: Tenant): void {
    if (!tenant.waiting.delete(request)) return;
    if (request.likes.length > 0) tenant.choosy--;
    this.brief.delete(request);
  }

  private expressFor({ likes, avoid }: SlotRequest): WorkerId | undefined {
    const isFree = (worker: WorkerId): boolean =>
      this.workers.get(worker)?.isExpressFree === true && !this.leaving.has(worker) && !avoid.includes(worker);
    return [...likes.map(({ worker }) => worker), ...this.workers.keys()].find(isFree);
  }

  private mayRunMore({ job, running, waiting }: Tenant): boolean {
    return waiting.size > 0 && running.size < (this.limits.get(job) ?? Infinity);
  }

  private review(worker: WorkerId): void {
    const capacity = this.workers.get(worker);
    this.free.set(worker, !capacity || this.leaving.has(worker) ? 1 : capacity.used / capacity.slots);
  }

  private nextMatch(): Match | undefined {
    if (this.free.size === 0) return undefined;
    const tenants: Tenant[] = [];
    for (const tenant of this.tenants.values()) if (this.mayRunMore(tenant)) tenants.push(tenant);
    if (tenants.length > 1) tenants.sort((a, b) => a.used - b.used || a.served - b.served);
    for (const spare of [false, true]) {
      for (const tenant of tenants) {
        // Sharing a worker while another idles costs more than fetching anything.
        for (const { workers } of this.free.levels) {
          const match = workers.size > 0 && this.bestMatch(tenant, spare, workers);
          if (match) return match;
        }
      }
    }
    return undefined;
  }

  private bestMatch({ waiting, choosy }: Tenant, spare: boolean, free: ReadonlySet<WorkerId>): Match | undefined {
    let best: Match | undefined;
    let seen = 0;
    for (const request of waiting) {
      if (request.spare !== spare) continue;
      const { likes, avoid } = request;
      if (!best || (likes[0]?.liking ?? 0) > best.liking) {
        const liked = likes.find(({ worker }) => free.has(worker) && !avoid.includes(worker));
        // It can have no better, and the others' turn comes next.
        if (liked && liked === likes[0]) return { request, worker: liked.worker, liking: liked.liking };
        const match = liked ? { request, ...liked } : (best ?? this.anyMatch(request, free));
        if (match && (!best || match.liking > best.liking)) best = match;
      }
      if (best && (choosy === 0 || ++seen === lookAhead)) break;
    }
    return best;
  }

  private anyMatch(request: SlotRequest, free: ReadonlySet<WorkerId>): Match | undefined {
    const { avoid, spare } = request;
    for (const worker of free) if (!avoid.includes(worker)) return { request, worker, liking: 0 };
    if (spare || [...this.workers.keys()].some((at) => !avoid.includes(at) && !this.leaving.has(at))) return undefined;
    // Without a choice, it takes the free worker that it has least often been told to avoid.
    const countOf = (worker: WorkerId): number => avoid.filter((at) => at === worker).length;
    const [worker] = this.free.levels.flatMap(({ workers }) => [...workers]).sort((a, b) => countOf(a) - countOf(b));
    return worker === undefined ? undefined : { request, worker, liking: 0 };
  }

  private tenantOf({ job }: SlotRequest): Tenant {
    const tenant = this.tenants.get(job) ?? {
      job,
      waiting: new Set(),
      choosy: 0,
      running: new Set(),
      used: 0,
      served: 0,
    };
    this.tenants.set(job, tenant);
    return tenant;
  }
}
