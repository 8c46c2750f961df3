// Feeds the scheduling core with the ledger and the job managers' reports, and passes its decisions on.
import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { type Crew, prefixOf, serves } from "#lib/cluster/crew.ts";
import { hasEnded, type JobSummary } from "#lib/cluster/job.ts";
import type { MetadataClient } from "#lib/cluster/metadata-api.ts";
import {
  type Allotment,
  type Demand,
  exchangeWaitMs,
  type ManagerReport,
  type Orders,
} from "#lib/cluster/scheduler-api.ts";
import { log } from "#lib/telemetry/log.ts";
import { decideQueue, type Obstacle } from "./core/queue.ts";
import { allot, type Holder } from "./core/tokens.ts";
import type { Ledger } from "./ledger.ts";
import type { Platform } from "./platform.ts";

const tickMs = 250;
/** Running jobs must have been reported on before their tokens are given to others, or their waits judged. */
const settleMs = 2000;
const decisionsPerRecord = 500;
const noCompiler = { reason: "NoCompiler", message: "no compiler is alive" };

interface Events {
  report: [crew: Crew | undefined, report: ManagerReport];
  /** Each report tells only what is new, so this comes from those that were overtaken too. */
  usage: [crew: Crew | undefined, usage: ManagerReport["usage"]];
  /** A job's allotment has changed. */
  allotted: [job: JobSummary];
}

interface Caller {
  readonly crew: Crew | undefined;
  readonly report: ManagerReport;
  answer(): void;
}

export class Scheduler extends EventEmitter<Events> {
  /** The last word on each running job. It stands while a job manager is replaced, as its attempts do. */
  readonly demands = new Map<string, Demand>();
  allotments: ReadonlyMap<string, Allotment> = new Map();
  private readonly callers = new Map<string, Caller>();
  private settledAt = Infinity;
  private isDeciding = false;
  private isDecisionDue = false;
  private isAllotmentDue = false;

  constructor(
    readonly ledger: Ledger,
    readonly platform: Platform,
    private readonly metadata: MetadataClient,
  ) {
    super();
    ledger.on("job", (job, before) => {
      if (hasEnded(job.state)) this.demands.delete(job.id);
      const isNews = job.state !== before?.state && (before || !hasEnded(job.state));
      if (isNews && !job.interactive) log.info({ job: job.id, vc: job.vc, code: job.error?.code }, job.state);
      if (!job.interactive) void this.decide();
      this.allotSoon();
    });
  }

  private get isSettled(): boolean {
    return Date.now() >= this.settledAt;
  }

  /** The ledger must be loaded. */
  start(): void {
    this.settledAt = Date.now() + (this.ledger.running.size > 0 ? settleMs : 0);
    setInterval(() => {
      void this.decide();
      this.allotSoon();
    }, tickMs);
  }

  async exchange(crew: Crew | undefined, report: ManagerReport): Promise<Orders> {
    const key = prefixOf(crew) + report.manager;
    const earlier = this.callers.get(key);
    this.emit("usage", crew, report.usage);
    if (earlier && earlier.report.serial > report.serial) return this.ordersFor({ crew, report });
    earlier?.answer();
    const { promise, resolve } = withResolver();
    const caller = { crew, report, answer: resolve };
    this.callers.set(key, caller);
    this.emit("report", crew, report);
    this.allotSoon();
    const timer = setTimeout(resolve, exchangeWaitMs);
    await promise;
    clearTimeout(timer);
    if (this.callers.get(key) === caller) this.callers.delete(key);
    return this.ordersFor(caller);
  }

  /** Also for the platform, when its retiring workers have changed. */
  allotSoon(): void {
    if (this.isAllotmentDue) return;
    this.isAllotmentDue = true;
    setImmediate(() => {
      this.isAllotmentDue = false;
      this.allot();
    });
  }

  private allot(): void {
    // A report may be about a query that the ledger has heard of only since.
    for (const caller of this.callers.values()) for (const job of this.ownJobsOf(caller)) this.demands.set(job.id, job);
    if (!this.isSettled) return;
    const before = this.allotments;
    const holders = [...this.ledger.running.values()].map((job): Holder => {
      const { running = 0, wanted: asked = 0, limit = 0, progress } = this.demands.get(job.id) ?? {};
      // A job that says how wide it is has its vertex pods start beside its compiler.
      const wanted = job.dedicated && !progress ? (job.tokens ?? 0) : asked;
      return { ...job, running, wanted, granted: Math.max(limit, before.get(job.id)?.limit ?? 0) };
    });
    this.allotments = new Map(allot(holders, this.platform.quotas()).map((allotment) => [allotment.id, allotment]));
    for (const job of this.ledger.running.values()) {
      if (!isDeepStrictEqual(this.allotments.get(job.id), before.get(job.id))) this.emit("allotted", job);
    }
    for (const caller of this.callers.values()) if (this.hasNewsFor(caller)) caller.answer();
  }

  private ownJobsOf({ crew, report }: Omit<Caller, "answer">): Demand[] {
    return report.jobs.filter(({ id }) => {
      const job = this.ledger.running.get(id);
      return job && serves(crew, job);
    });
  }

  private ordersFor(caller: Omit<Caller, "answer">): Orders {
    return {
      jobs: this.ownJobsOf(caller).flatMap(({ id }) => this.allotments.get(id) ?? []),
      retiring: [...this.platform.retiringIn(prefixOf(caller.crew))],
    };
  }

  private hasNewsFor(caller: Caller): boolean {
    const { jobs, retiring } = this.ordersFor(caller);
    const known = new Map(caller.report.jobs.map((job) => [job.id, job]));
    const differs = ({ id, limit, keep }: Allotment): boolean =>
      known.get(id)?.limit !== limit || known.get(id)?.keep !== keep;
    return jobs.some(differs) || !isDeepStrictEqual(retiring, caller.report.retiring);
  }

  /** One round at a time, since each must see what the last one did. */
  private async decide(): Promise<void> {
    this.isDecisionDue = true;
    if (this.isDeciding || !this.isSettled) return;
    this.isDeciding = true;
    try {
      while (this.isDecisionDue) {
        await new Promise(setImmediate);
        this.isDecisionDue = false;
        const decisions = this.decisions();
        if (decisions.length > 0) this.ledger.take(await this.metadata.scheduleJobs({ decisions }));
      }
    } catch (error) {
      log.warn(`scheduling: ${(error as Error).message}`);
    }
    this.isDeciding = false;
  }

  private decisions(): ReturnType<typeof decideQueue> {
    const { ledger, platform } = this;
    const { byVc } = platform.quotas();
    const jobsByVc = new Map<string, JobSummary[]>();
    for (const job of ledger.unfinished) if (!jobsByVc.get(job.vc)?.push(job)) jobsByVc.set(job.vc, [job]);
    const obstacleOf = (job: JobSummary): Obstacle | undefined => {
      const isCompiling = !job.dedicated && !this.demands.get(job.id)?.wanted;
      return isCompiling && ledger.standing?.compilers === 0 ? noCompiler : platform.obstacleOf(job);
    };
    const all = [...jobsByVc].flatMap(([name, jobs]) => {
      const vc = ledger.vcs.get(name) ?? { name };
      return decideQueue(
        { vc, quota: byVc.get(name), jobs, dedicates: platform.dedicates(name), obstacleOf },
        Date.now(),
      );
    });
    // One long queue's reasons must not hold up another's admissions.
    return all.sort((a, b) => Number(a.kind === "wait") - Number(b.kind === "wait")).slice(0, decisionsPerRecord);
  }
}

function withResolver(): { promise: Promise<void>; resolve(): void } {
  let resolve = (): void => undefined;
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
