// Shares tokens among running jobs. No clock, no I/O.
import type { JobSummary } from "#lib/cluster/job.ts";
import type { Allotment } from "#lib/cluster/scheduler-api.ts";
import { byUrgency, type Quota, type Quotas, type Size } from "./quota.ts";

export interface Holder extends Pick<JobSummary, "id" | "vc" | "priority" | "submitted" | "tokens" | "interactive"> {
  readonly running: number;
  readonly wanted: number;
  /** The highest limit that its job manager may be keeping to. */
  readonly granted: number;
}

interface JobShare {
  readonly holder: Holder;
  /** The token that it never loses. */
  readonly seat: 0 | 1;
  readonly wanted: number;
  /** What nobody else can have yet. */
  readonly held: number;
}

interface VcShare {
  readonly quota: Quota;
  readonly jobs: readonly JobShare[];
  /** What it uses of its guarantee. */
  readonly own: number;
}

/** Sizes are fractions, whose sums are not exact. */
const slack = 1e-6;

class Purse {
  private readonly left: { cpu: number; memory: number };

  constructor(size: Size) {
    this.left = { ...size };
  }

  spend({ cpu, memory }: Size, count: number): void {
    this.left.cpu -= cpu * count;
    this.left.memory -= memory * count;
  }

  take(size: Size): boolean {
    if (size.cpu > this.left.cpu + slack || size.memory > this.left.memory + slack) return false;
    this.spend(size, 1);
    return true;
  }
}

function sum<T>(items: readonly T[], countOf: (item: T) => number): number {
  return items.reduce((total, item) => total + countOf(item), 0);
}

/** Deals a token to each in turn, the poorest first, until it has its `most` or `take` refuses it. */
function deal<T>(
  takers: readonly T[],
  least: (taker: T) => number,
  most: (taker: T) => number,
  take: (taker: T) => boolean,
): (taker: T) => number {
  const counts = new Map(takers.map((taker) => [taker, least(taker)]));
  const countOf = (taker: T): number => counts.get(taker) ?? 0;
  let hungry = takers.map((taker) => ({ taker, most: most(taker) }));
  for (let level = 0; hungry.length > 0; level++) {
    hungry = hungry.filter(({ taker, most }) => {
      if (countOf(taker) >= most) return false;
      return countOf(taker) > level || (take(taker) && counts.set(taker, level + 1));
    });
  }
  return countOf;
}

function shareOf(quota: Quota, holders: readonly Holder[]): VcShare {
  let queries = 0;
  const jobs = holders.toSorted(byUrgency).map((holder): JobShare => {
    const seat = !holder.interactive || queries++ < quota.queries ? 1 : 0;
    const wanted = seat && Math.max(1, Math.min(holder.wanted, holder.tokens ?? Infinity));
    return { holder, seat, wanted, held: Math.max(seat, holder.running, holder.granted) };
  });
  const own = Math.max(
    sum(jobs, ({ seat }) => seat),
    Math.min(
      quota.tokens,
      sum(jobs, ({ wanted }) => wanted),
    ),
  );
  return { quota, jobs, own };
}

/** Each virtual cluster's own tokens and an equal part of the idle ones, shared equally among its jobs. */
function divide(vcs: readonly VcShare[], capacity: Size, need: (job: JobShare) => number): Map<JobShare, number> {
  const idle = new Purse(capacity);
  for (const { quota, own } of vcs) idle.spend(quota.size, own);
  const loanOf = deal(
    vcs,
    () => 0,
    ({ quota, jobs, own }) => Math.min(quota.maxTokens, sum(jobs, need)) - own,
    ({ quota }) => idle.take(quota.size),
  );
  const shares = vcs.flatMap((vc) => {
    let left = vc.own + loanOf(vc) - sum(vc.jobs, ({ seat }) => seat);
    const countOf = deal(
      vc.jobs,
      ({ seat }) => seat,
      need,
      () => left-- > 0,
    );
    return vc.jobs.map((job) => [job, countOf(job)] as const);
  });
  return new Map(shares);
}

/**
 * A job's limit moves towards its fair share, as fast as others let tokens go. Attempts are preempted only for a
 * guarantee or for another job's one token, since fairness alone is not worth the lost work.
 */
export function allot(holders: readonly Holder[], { byVc, capacity }: Quotas): Allotment[] {
  const grouped = new Map<string, Holder[]>();
  for (const holder of holders) if (!grouped.get(holder.vc)?.push(holder)) grouped.set(holder.vc, [holder]);
  const vcs = [...byVc].flatMap(([name, quota]) => (grouped.has(name) ? shareOf(quota, grouped.get(name) ?? []) : []));
  const fair = divide(vcs, capacity, ({ wanted }) => wanted);
  const fairOf = (job: JobShare): number => fair.get(job) ?? 0;
  const retainedBy = (job: JobShare): number => Math.min(fairOf(job), job.held);
  const tolerated = divide(vcs, capacity, (job) => job.seat && Math.max(job.holder.running, retainedBy(job)));

  const owned = (part: keyof Size): number => sum(vcs, ({ quota, own }) => quota.size[part] * own);
  const free = new Purse({
    cpu: Math.max(capacity.cpu, owned("cpu")),
    memory: Math.max(capacity.memory, owned("memory")),
  });
  const held = new Map(vcs.map((vc) => [vc, sum(vc.jobs, (job) => job.held)]));
  for (const [{ quota }, count] of held) free.spend(quota.size, count);
  const limits = new Map(vcs.flatMap(({ jobs }) => jobs.map((job) => [job, retainedBy(job)] as const)));
  // Owners come first, or a token that was taken back could go to another borrower.
  for (const ceilingOf of [({ own }: VcShare): number => own, ({ jobs }: VcShare): number => sum(jobs, fairOf)]) {
    for (const vc of vcs) {
      const ceiling = ceilingOf(vc);
      const take = (): boolean => {
        const count = held.get(vc) ?? 0;
        return count < ceiling && free.take(vc.quota.size) && Boolean(held.set(vc, count + 1));
      };
      const limitOf = deal(vc.jobs, (job) => limits.get(job) ?? 0, fairOf, take);
      for (const job of vc.jobs) limits.set(job, limitOf(job));
    }
  }
  return [...limits].map(([job, limit]) => {
    const mayKeep = Math.max(limit, tolerated.get(job) ?? 0);
    return { id: job.holder.id, limit, ...(job.holder.running > mayKeep && { keep: mayKeep }) };
  });
}
