// Tells the scheduler what this job manager's jobs need, and keeps them to what it allots. Without a scheduler, they go
// on with the tokens that they have.
import { incarnation } from "#lib/cluster/heartbeat.ts";
import {
  type Allotment,
  type Demand,
  exchangeWaitMs,
  type ManagerReport,
  type Orders,
  schedulerApi,
} from "#lib/cluster/scheduler-api.ts";
import { resultsKeptMs } from "#lib/cluster/worker-api.ts";
import { Endpoint } from "#lib/http/rpc.ts";
import type { ClaimedJob } from "./claimed-job.ts";
import type { Roster } from "./roster.ts";

/** Demand dips between stages, and a small query is over by then. */
const lazyMs = 40;
const retryMs = 100;
/** An attempt that is about to end, or a query that is about to, spares a preemption. */
const preemptionGraceMs = 200;

type Usage = ManagerReport["usage"][number];

export class TokenLink {
  private serial = 0;
  private turn = 0;
  private isFailing = false;
  private timer: NodeJS.Timeout | undefined;
  private told = new Map<string, Demand>();
  private retiring: readonly string[] = [];
  private readonly keeps = new WeakMap<ClaimedJob, number | undefined>();
  private readonly preemptions = new WeakMap<ClaimedJob, NodeJS.Timeout>();
  private readonly usage = new Map<string, Usage>();
  private counted = { time: performance.now(), running: [] as { vc: string; count: number }[] };

  constructor(
    private readonly roster: Roster,
    private readonly jobs: ReadonlyMap<string, ClaimedJob>,
    private readonly token: string,
  ) {
    roster.on("dispatched", () => this.onChange());
    this.report();
  }

  private demandOf(job: ClaimedJob): Demand {
    return { id: job.id, ...this.roster.pool.demandOf(job.id), keep: this.keeps.get(job), progress: job.progress };
  }

  private onChange(): void {
    this.countUsage();
    let [hasChanged, isUrgent] = [false, false];
    for (const job of this.jobs.values()) {
      const [now, told] = [this.demandOf(job), this.told.get(job.id)];
      const isNewlyShort = now.wanted > now.limit && (told?.wanted ?? 0) <= now.limit;
      const isHandingBack = told && Math.max(now.running, now.limit) < Math.max(told.running, told.limit);
      isUrgent ||= isNewlyShort || Boolean(isHandingBack);
      hasChanged ||= (["running", "wanted", "limit", "keep"] as const).some((part) => now[part] !== told?.[part]);
    }
    if (isUrgent && !this.isFailing) this.report();
    else if (hasChanged) this.timer ??= setTimeout(() => this.report(), lazyMs);
  }

  private usageOf(vc: string): Usage {
    const usage = this.usage.get(vc) ?? { vc, seconds: 0, preempted: 0 };
    this.usage.set(vc, usage);
    return usage;
  }

  private countUsage(): void {
    const time = performance.now();
    for (const { vc, count } of this.counted.running) {
      this.usageOf(vc).seconds += (count * (time - this.counted.time)) / 1000;
    }
    const running = [...this.jobs.values()].map(({ id, info }) => ({
      vc: info.vc,
      count: this.roster.pool.demandOf(id).running,
    }));
    this.counted = { time, running };
  }

  private report(): void {
    const { roster } = this;
    clearTimeout(this.timer);
    this.timer = undefined;
    const scheduler = roster.schedulers[this.turn % roster.schedulers.length];
    if (!scheduler) {
      this.timer = setTimeout(() => this.report(), retryMs);
      return;
    }
    this.countUsage();
    const [serial, jobs] = [++this.serial, [...this.jobs.values()]];
    this.told = new Map(jobs.map((job) => [job.id, this.demandOf(job)]));
    const holding = new Set([...jobs.flatMap((job) => job.shuffleHolders), ...roster.resultHolders(resultsKeptMs)]);
    const report: ManagerReport = {
      ...{ manager: incarnation, serial, jobs: [...this.told.values()], usage: [...this.usage.values()] },
      ...{ busy: roster.takeBusy(), holding: [...holding], retiring: [...this.retiring] },
    };
    this.usage.clear();
    const call = new Endpoint(schedulerApi, [scheduler.url]).as({ token: this.token });
    call.exchange(report, { persistMs: 0, slowMs: exchangeWaitMs }).then(
      (orders) => {
        if (serial !== this.serial) return;
        this.isFailing = false;
        this.obey(orders);
        this.report();
      },
      () => {
        if (serial !== this.serial) return;
        // A leader that has just gone is still listed beside its successor.
        [this.turn, this.isFailing] = [this.turn + 1, true];
        this.timer ??= setTimeout(() => this.report(), retryMs);
      },
    );
  }

  private obey({ jobs, retiring }: Orders): void {
    for (const allotment of jobs) this.allot(allotment);
    this.retiring = retiring;
    this.roster.retire(retiring);
    this.roster.pool.dispatch();
    this.countUsage();
  }

  private allot({ id, limit, keep }: Allotment): void {
    const job = this.jobs.get(id);
    if (!job) return;
    const { pool } = this.roster;
    pool.setLimit(id, limit);
    if (keep === undefined) clearTimeout(this.preemptions.get(job));
    else if (keep !== this.keeps.get(job)) {
      const preempt = (): void => {
        this.usageOf(job.info.vc).preempted += pool.preempt(id, this.keeps.get(job) ?? Infinity);
      };
      this.preemptions.set(job, setTimeout(preempt, preemptionGraceMs));
    }
    this.keeps.set(job, keep);
  }
}
