// Shows each job that was sent through the frontend as a ScopeJob, in its virtual cluster's namespace.
import type { JobSummary } from "#lib/cluster/job.ts";
import { podLabels } from "#lib/cluster/pod.ts";
import { present } from "#lib/errors/assert.ts";
import { ignoring, statuses } from "../client.ts";
import type { OperatorConfig } from "../config.ts";
import type { Context, Reconciler } from "../context.ts";
import { type Requeue, WorkQueue } from "../control/work-queue.ts";
import { type ScopeJob, scopeJobs } from "../resources/scope-job.ts";
import { labelsOf, namespaceOf } from "../tenants/namespace.ts";
import type { Tenants } from "../tenants/tenants.ts";

/** It is only for show, and etcd is no place for bulk. */
const shownLength = 16_000;
const namespaceWaitMs = 1000;

export function resourceNameOf({ id, resource }: JobSummary): string {
  return resource?.name ?? `job-${id.toLowerCase()}`;
}

/** The id of the job that it shows. A copy of it in another namespace is a job of its own. */
export function mirroredId(config: OperatorConfig, { metadata, spec }: ScopeJob): string | undefined {
  const isHome = metadata.namespace === namespaceOf(config, spec.virtualCluster ?? "");
  return isHome ? metadata.labels?.[podLabels.jobId] : undefined;
}

export class Mirrors implements Reconciler {
  private readonly queue = new WorkQueue("mirrors", 2, (id) => this.reconcile(id));

  constructor(
    private readonly context: Context,
    private readonly tenants: Tenants,
  ) {
    context.ledger.on("job", ({ id, resource, interactive }) => {
      if (!resource && !interactive) this.queue.add(id);
    });
  }

  start(): void {
    this.queue.start();
  }

  private async reconcile(id: string): Promise<Requeue> {
    const { ledger, kube, config } = this.context;
    const job = ledger.find(id);
    if (!job || job.resource || ledger.vcs.get(job.vc)?.closed) return undefined;
    if (this.tenants.obstacleOf(job.vc)) return namespaceWaitMs;
    const { vc, language, priority, tokens, timeoutSeconds, key } = job;
    const { script, parameters, partitions } = await this.context.metadata(vc).jobLog({ id });
    const fits = JSON.stringify(parameters ?? {}).length < shownLength && Object.keys(parameters ?? {}).length <= 256;
    const spec = {
      ...{ virtualCluster: vc, language, priority, tokens, timeoutSeconds, key, partitions },
      ...(job.continuous && { mode: "continuous" as const }),
      script: script.length > shownLength ? `${script.slice(0, shownLength)}\n...` : script || "\n",
      parameters: fits ? parameters : undefined,
    };
    const address = { name: resourceNameOf(job), namespace: namespaceOf(config, vc) };
    const labels = { ...labelsOf(config, vc), [podLabels.jobId]: id };
    const mirror =
      (await kube.create(scopeJobs, { metadata: { ...address, labels }, spec }).catch(ignoring(statuses.conflict))) ??
      (await kube.get(scopeJobs, address));
    const resource = { ...address, uid: present(mirror?.metadata.uid, "the job's ScopeJob") };
    ledger.take(await this.context.metadata().scheduleJobs({ decisions: [{ kind: "link", id, resource }] }));
    return undefined;
  }
}
