// The scheduler's copy of the jobs and virtual clusters in the metadata.
import { EventEmitter } from "node:events";
import QuickLru from "quick-lru";
import { hasEnded, type JobSummary } from "#lib/cluster/job.ts";
import type { MetadataApi, MetadataClient } from "#lib/cluster/metadata-api.ts";
import type { VcInfo } from "#lib/cluster/virtual-cluster.ts";
import type { OutputOf } from "#lib/http/rpc.ts";
import { delay } from "#lib/time/delay.ts";
import { repeat } from "#lib/time/repeat.ts";

type JobsAt = OutputOf<MetadataApi["scheduleJobs"]>;

const waitMs = 1000;
const resyncMs = 60_000;
const retryMs = 200;
/** A stream of small queries must not cost the metadata service an answer for each of their steps. */
const queryPauseMs = 10;

interface Events {
  /** `before` is unset for a job that is new here. */
  job: [job: JobSummary, before: JobSummary | undefined];
  updated: [];
}

export class Ledger extends EventEmitter<Events> {
  vcs: ReadonlyMap<string, VcInfo> = new Map();
  standing: OutputOf<MetadataApi["watchJobs"]>["standing"];
  readonly running = new Map<string, JobSummary>();
  readonly queued = new Map<string, JobSummary>();
  private readonly ended = new QuickLru<string, JobSummary>({ maxSize: 20_000 });
  /** Answers may overtake each other, so each job remembers how new its news is. */
  private readonly positions = new WeakMap<JobSummary, number>();
  private position: number | undefined;
  private resyncAt = 0;

  /** With `unlinked` it also hears of jobs that ended before it began, if they have no ScopeJob. */
  constructor(
    private readonly metadata: MetadataClient,
    private readonly wants: { readonly unlinked?: boolean } = {},
  ) {
    super();
  }

  get unfinished(): JobSummary[] {
    return [...this.running.values(), ...this.queued.values()];
  }

  find(id: string): JobSummary | undefined {
    return this.running.get(id) ?? this.queued.get(id) ?? this.ended.get(id);
  }

  /** Resolves once it has everything, and follows changes from then on. */
  follow(): Promise<void> {
    return new Promise((loaded) => void repeat("following jobs", retryMs, () => this.watch(loaded)));
  }

  take({ position, jobs }: JobsAt): void {
    for (const job of jobs) {
      const before = this.find(job.id);
      if (before && (this.positions.get(before) ?? 0) >= position) continue;
      this.positions.set(job, position);
      if (job.state !== "Queued") this.queued.delete(job.id);
      if (job.state !== "Running") this.running.delete(job.id);
      (hasEnded(job.state) ? this.ended : job.state === "Queued" ? this.queued : this.running).set(job.id, job);
      this.emit("job", job, before);
    }
    this.emit("updated");
  }

  private async watch(onLoaded: () => void): Promise<never> {
    for (;;) {
      const after = Date.now() < this.resyncAt ? this.position : undefined;
      const news = await this.metadata.watchJobs({ after, waitMs, ...this.wants }, { slowMs: waitMs });
      if (news.position < (after ?? 0)) continue;
      this.vcs = new Map(news.vcs.map((vc) => [vc.name, vc]));
      this.standing = news.standing ?? this.standing;
      if (news.isWhole) await this.dropAllBut(news);
      this.position = news.position;
      this.take(news);
      onLoaded();
      if (news.jobs.length > 0 && news.jobs.every(({ interactive }) => interactive)) await delay(queryPauseMs);
    }
  }

  /** A whole list leaves out the jobs that have ended, and those that a recovery has lost. */
  private async dropAllBut({ position, jobs }: JobsAt): Promise<void> {
    const listed = new Set(jobs.map(({ id }) => id));
    const gone = this.unfinished.filter((job) => !listed.has(job.id) && (this.positions.get(job) ?? 0) < position);
    if (gone.length > 0) this.take(await this.metadata.findJobs({ ids: gone.map(({ id }) => id) }));
    for (const { id } of gone) for (const held of [this.running, this.queued]) held.delete(id);
    this.resyncAt = Date.now() + resyncMs;
  }
}
