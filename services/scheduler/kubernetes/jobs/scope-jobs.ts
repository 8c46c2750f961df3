// Reconciles ScopeJobs with the jobs in the metadata, which alone say what has run.
import { isDeepStrictEqual } from "node:util";
import QuickLru from "quick-lru";
import { hasEnded, type JobSummary } from "#lib/cluster/job.ts";
import { timeoutOf, withVcDefaults } from "#lib/cluster/virtual-cluster.ts";
import { Groups } from "#lib/collections/groups.ts";
import { present } from "#lib/errors/assert.ts";
import type { Scheduler } from "../../scheduler.ts";
import type { Context, Reconciler } from "../context.ts";
import { addressOf, keyOf } from "../control/informer.ts";
import { type Requeue, WorkQueue } from "../control/work-queue.ts";
import { isFinished, type ScopeJob, type ScopeJobStatus, scopeJobs } from "../resources/scope-job.ts";
import { mirroredId } from "./mirrors.ts";
import { type Standing, standingOf, statusOf } from "./status.ts";
import { submit } from "./submit.ts";

/** The least time between two writes of a status. An outcome is written at once, so a small job needs only one. */
const pauseMs = { phase: 700, progress: 5000 };
const pollMs = 2000;
const queuedPollMs = 600_000;
const quietReasons = ["Queued", "Compiling", "Running", "Succeeded", "Cancelled", "WaitingForTokens", "StartingPods"];

const cancelledEarly: Standing = { phase: "Cancelled", reason: "Cancelled", message: "the job was cancelled" };
const lost: Standing = { phase: "Failed", reason: "JobLost", message: "the metadata no longer has the job" };

export class ScopeJobs implements Reconciler {
  private readonly queue = new WorkQueue("scopejobs", 8, (key) => this.reconcile(key));
  /** The ids of unfinished jobs, by the key of the ScopeJob that they belong to. */
  private readonly owned = new Groups();
  /** The keys of ScopeJobs, by the id of the job that they show. */
  private readonly watchers = new Groups();
  /** By uid. */
  private readonly submitted = new QuickLru<string, string>({ maxSize: 20_000 });
  private readonly written = new QuickLru<string, number>({ maxSize: 20_000 });

  constructor(
    private readonly context: Context,
    private readonly scheduler: Scheduler,
  ) {
    const { jobs, ledger } = context;
    jobs.on("change", ({ metadata }) => this.queue.add(keyOf(metadata)));
    ledger.on("job", (job) => {
      const keys = [...this.watchers.get(job.id), ...(job.resource ? [keyOf(job.resource)] : [])];
      if (job.resource) this.owned.update(keyOf(job.resource), job.id, hasEnded(job.state) ? -1 : 1);
      for (const key of keys) {
        if (hasEnded(job.state)) this.watchers.update(job.id, key, -1);
        this.queue.add(key);
      }
    });
  }

  start(): void {
    this.queue.start();
  }

  private async reconcile(key: string): Promise<Requeue> {
    await this.cancelOrphans(key);
    const resource = this.context.jobs.get(addressOf(key));
    if (!resource) return undefined;
    if (isFinished(resource)) return this.expire(resource);
    const standing = await this.advance(resource, key);
    const pause = await this.report(resource, statusOf(standing, resource.status, Date.now()));
    // A queued job has no progress to show, and there may be thousands.
    return pause ?? (standing.phase === "Queued" && standing.jobId ? queuedPollMs : pollMs);
  }

  /** With no finalizer, a deletion is noticed by the job that it leaves behind. */
  private async cancelOrphans(key: string): Promise<void> {
    const { jobs, ledger, kube } = this.context;
    const owns = (resource: ScopeJob | undefined, job: JobSummary): boolean =>
      resource?.metadata.uid === job.resource?.uid && !resource?.metadata.deletionTimestamp;
    for (const id of [...this.owned.get(key)]) {
      const job = ledger.find(id);
      if (!job || owns(jobs.get(addressOf(key)), job) || owns(await kube.get(scopeJobs, addressOf(key)), job)) continue;
      await this.context.metadata(job.vc).cancelJob({ id });
    }
  }

  private async advance(resource: ScopeJob, key: string): Promise<Standing> {
    const { ledger, config } = this.context;
    const { metadata, spec, status } = resource;
    const uid = present(metadata.uid);
    const knownId = status?.jobId ?? this.submitted.get(uid) ?? mirroredId(config, resource);
    let job = await this.find(knownId ?? uid);
    if (!job && knownId) return lost;
    if (!job) {
      if (spec.cancel || metadata.deletionTimestamp) return cancelledEarly;
      const outcome = await submit(this.context, resource);
      if (typeof outcome !== "string") return outcome;
      this.submitted.set(uid, outcome);
      job = present(ledger.find(outcome));
    }
    if (job.vc !== spec.virtualCluster) return lost;
    if (!hasEnded(job.state)) {
      this.watchers.update(job.id, key, 1);
      // One that only follows another's job, by its key, stops following.
      if (spec.cancel && job.resource && job.resource.uid !== uid) return { ...cancelledEarly, jobId: job.id };
      if (spec.cancel && job.resource) await this.context.metadata(job.vc).cancelJob({ id: job.id });
    }
    const settings = withVcDefaults(ledger.vcs.get(job.vc)?.settings);
    const live = {
      demand: this.scheduler.demands.get(job.id),
      tokens: this.scheduler.allotments.get(job.id)?.limit,
      timeoutSeconds: timeoutOf(job, settings),
    };
    return standingOf(ledger.find(job.id) ?? job, live, status);
  }

  private async find(id: string): Promise<JobSummary | undefined> {
    const { ledger } = this.context;
    if (!ledger.find(id)) ledger.take(await this.context.metadata().findJobs({ ids: [id] }));
    return ledger.find(id);
  }

  /** Returns how long it must wait before it can write. */
  private async report(resource: ScopeJob, status: ScopeJobStatus): Promise<number | undefined> {
    const { kube, jobs, events } = this.context;
    const { metadata, status: before } = resource;
    const uid = present(metadata.uid);
    if (isDeepStrictEqual(status, before)) return undefined;
    const isNews = status.phase !== before?.phase || status.reason !== before?.reason;
    if (!status.completionTime) {
      if (!this.written.has(uid)) this.written.set(uid, Date.now());
      const pause = present(this.written.get(uid)) + pauseMs[isNews ? "phase" : "progress"] - Date.now();
      if (pause > 0) return Math.min(pause, pollMs);
    }
    jobs.note(await kube.setStatus(scopeJobs, resource, status), resource);
    this.written.set(uid, Date.now());
    const { reason = "", message = "" } = status;
    const type = quietReasons.includes(reason) ? "Normal" : "Warning";
    if (isNews) events.record(scopeJobs, metadata, { type, reason, message });
    return undefined;
  }

  private async expire({ metadata, spec, status }: ScopeJob): Promise<Requeue> {
    const settings = withVcDefaults(this.context.vcs.get({ name: spec.virtualCluster ?? "" })?.spec);
    const seconds = spec.ttlSecondsAfterFinished ?? settings.ttlSecondsAfterFinished;
    const left = Date.parse(status?.completionTime ?? "") + 1000 * seconds - Date.now();
    if (!(left <= 0)) return left || undefined;
    if (!metadata.deletionTimestamp) await this.context.kube.remove(scopeJobs, metadata);
    return undefined;
  }
}
