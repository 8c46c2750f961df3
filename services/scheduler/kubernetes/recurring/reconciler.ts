import { isDeepStrictEqual } from "node:util";
import { hasStatus, KubeError, statuses } from "../client.ts";
import type { Context, Reconciler } from "../context.ts";
import type { Notice } from "../control/events.ts";
import { addressOf, type Informer, keyOf } from "../control/informer.ts";
import { type Requeue, WorkQueue } from "../control/work-queue.ts";
import { type RecurringJob, type RecurringJobStatus, recurringJobs } from "../resources/recurring-job.ts";
import { isFinished, type ScopeJob, scopeJobs } from "../resources/scope-job.ts";
import { parentLabel, parentOf } from "./children.ts";
import { type Plan, plan, withReadiness } from "./plan.ts";

const concurrency = 4;
/** Timers do not follow a clock that is set. */
const lookMs = 60_000;

export class RecurringJobs implements Reconciler {
  private readonly queue = new WorkQueue("recurringjobs", concurrency, (key) => this.reconcile(key));
  /** By their parents' uids, the phases of the ScopeJobs in the cache, by name. */
  private readonly phases = new Map<string, Map<string, string | undefined>>();

  constructor(
    private readonly context: Context,
    private readonly recurring: Informer<RecurringJob>,
  ) {
    recurring.on("change", ({ metadata }) => this.queue.add(keyOf(metadata)));
    context.jobs.on("change", (child) => this.follow(child));
    for (const { metadata } of recurring.all()) this.queue.add(keyOf(metadata));
    for (const child of context.jobs.all()) this.follow(child);
  }

  start(): void {
    this.queue.start();
  }

  private follow(child: ScopeJob): void {
    const parent = parentOf(child);
    if (!parent) return;
    const { name, namespace } = child.metadata;
    const phases = this.phases.get(parent.uid) ?? new Map<string, string | undefined>();
    const { phase, message } = child.status ?? {};
    if (phases.has(name) && phases.get(name) !== phase && isFinished(child)) {
      const notice: Notice =
        phase === "Failed"
          ? { type: "Warning", reason: "RunFailed", message: `${name} failed: ${message}` }
          : { type: "Normal", reason: `Run${phase}`, message: `${name} has ended` };
      this.context.events.record(recurringJobs, { name: parent.name, uid: parent.uid, namespace }, notice);
    }
    if (this.context.jobs.get(child.metadata)) phases.set(name, phase);
    else phases.delete(name);
    if (phases.size > 0) this.phases.set(parent.uid, phases);
    else this.phases.delete(parent.uid);
    this.queue.add(keyOf({ name: parent.name, namespace }));
  }

  private async reconcile(key: string): Promise<Requeue> {
    const { kube, jobs } = this.context;
    const { name, namespace = "" } = addressOf(key);
    let job = this.recurring.get({ name, namespace });
    if (!job) return undefined;
    const names = [...(this.phases.get(job.metadata.uid ?? "")?.keys() ?? [])];
    let planned = planFor(
      job,
      names.flatMap((child) => jobs.get({ name: child, namespace }) ?? []),
    );
    if (planned && planned.create.length + planned.cancel.length > 0) {
      // The caches may lack the last run, so they are good only for finding that nothing is due.
      const { items } = await kube.list(scopeJobs, { namespace, labelSelector: `${parentLabel}=${name}` });
      job = await kube.get(recurringJobs, { name, namespace });
      planned = job && planFor(job, items);
    }
    if (!job || !planned) return undefined;
    await this.carryOut(job, planned);
    return planned.wakeAt && Math.min(lookMs, planned.wakeAt - Date.now());
  }

  private async carryOut(job: RecurringJob, { cancel, create, status, remove, notices }: Plan): Promise<void> {
    const { kube } = this.context;
    for (const { metadata } of cancel) {
      await kube.patch(scopeJobs, metadata, { spec: { cancel: true } });
      this.tell(job, { type: "Normal", reason: "Replacing", message: `cancelled ${metadata.name} for the next run` });
    }
    for (const child of create) await this.create(job, child);
    await this.setStatus(job, status);
    for (const notice of notices) this.tell(job, notice);
    for (const { metadata } of remove) await kube.remove(scopeJobs, metadata);
  }

  private async create(job: RecurringJob, child: ScopeJob): Promise<void> {
    const { kube } = this.context;
    try {
      await kube.create(scopeJobs, child);
      this.tell(job, { type: "Normal", reason: "Started", message: `created the ScopeJob ${child.metadata.name}` });
    } catch (error) {
      const namesake = hasStatus(error, statuses.conflict) ? await kube.get(scopeJobs, child.metadata) : undefined;
      if (namesake?.spec.key === child.spec.key) return;
      if (error instanceof KubeError) {
        const cause = {
          reason: "CannotStart",
          message: `the run of ${child.metadata.name} is refused: ${error.message}`,
        };
        this.tell(job, { type: "Warning", ...cause });
        await this.setStatus(job, withReadiness(job, job.status, { holds: false, ...cause }, Date.now()));
      }
      throw error;
    }
  }

  private async setStatus(job: RecurringJob, status: RecurringJobStatus): Promise<void> {
    // As JSON, it has no undefined fields.
    if (isDeepStrictEqual(job.status, JSON.parse(JSON.stringify(status)))) return;
    this.recurring.note(await this.context.kube.setStatus(recurringJobs, job, status), job);
  }

  private tell({ metadata }: RecurringJob, notice: Notice): void {
    this.context.events.record(recurringJobs, metadata, notice);
  }
}

function planFor(job: RecurringJob, candidates: readonly ScopeJob[]): Plan | undefined {
  if (job.metadata.deletionTimestamp) return undefined;
  const children = candidates.filter((child) => parentOf(child)?.uid === job.metadata.uid);
  return plan(job, children, Date.now());
}
