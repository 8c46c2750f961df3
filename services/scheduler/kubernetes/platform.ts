// Kubernetes: a token is a vertex pod, and the VirtualClusters say how many there are.

import type { JobSummary } from "#lib/cluster/job.ts";
import { amountOf } from "#lib/cluster/quantity.ts";
import { edited, type Recurrence, type VcEdit } from "#lib/cluster/scheduler-api.ts";
import { mostTokensOf, type VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { SecretReader } from "#lib/connectors/secrets.ts";
import { alreadyExists, badRequest, notFound, unavailable } from "#lib/errors/codes/cluster.ts";
import type { Obstacle } from "../core/queue.ts";
import type { Quota, Quotas } from "../core/quota.ts";
import type { Platform } from "../platform.ts";
import { Scheduler } from "../scheduler.ts";
import { hasStatus, type KubeObject, statuses } from "./client.ts";
import type { Context } from "./context.ts";
import type { Informer } from "./control/informer.ts";
import { Crews } from "./crews/crews.ts";
import { templateOf, versionAnnotation } from "./crews/manifests.ts";
import { Obstacles } from "./crews/obstacles.ts";
import { usageOf } from "./crews/usage.ts";
import { kinds, type Pod } from "./kinds.ts";
import { recurrenceOf } from "./recurring/recurrence.ts";
import { recurringJobs } from "./resources/recurring-job.ts";
import { defaultTokens, virtualClusters } from "./resources/virtual-cluster.ts";
import { namespaceOf } from "./tenants/namespace.ts";
import { Tenants } from "./tenants/tenants.ts";

/** A conflict counts as passing, so that the frontend tries again. */
function explain(error: Error): never {
  throw hasStatus(error, statuses.invalid) ? badRequest(error.message) : unavailable("Kubernetes", error.message);
}

export class KubernetesPlatform implements Platform {
  readonly scheduler: Scheduler;
  readonly tenants: Tenants;
  readonly crews: Crews;
  private readonly obstacles: Obstacles;

  constructor(
    private readonly context: Context,
    namespaces: Informer<KubeObject>,
    pods: Informer<Pod>,
  ) {
    this.scheduler = new Scheduler(context.ledger, this, context.metadata());
    this.tenants = new Tenants(context, namespaces, (vc) => usageOf(vc, this.scheduler, this.crews));
    this.crews = new Crews(context, this.scheduler, this.tenants, pods);
    this.obstacles = new Obstacles(this.scheduler, this.tenants, this.crews);
  }

  /** What can be lent is what is guaranteed and idle. */
  quotas(): Quotas {
    const { ledger, config } = this.context;
    const [byVc, capacity] = [new Map<string, Quota>(), { cpu: 0, memory: 0 }];
    for (const { name, settings, closed } of ledger.vcs.values()) {
      if (!settings || closed) continue;
      const { tokens = defaultTokens } = settings;
      const { cpu, memory } = { ...config.crews.tokenSize, ...settings.tokenSize };
      const size = { cpu: amountOf(cpu), memory: amountOf(memory) };
      byVc.set(name, { tokens, maxTokens: mostTokensOf(settings) ?? tokens, queries: tokens, size });
      capacity.cpu += tokens * size.cpu;
      capacity.memory += tokens * size.memory;
    }
    return { byVc, capacity };
  }

  /** An outdated pool gets no new job, so that it falls idle and is replaced. */
  dedicates(vc: string): boolean {
    const { settings } = this.context.ledger.vcs.get(vc) ?? {};
    if (!settings?.warmPool) return true;
    const { version } = templateOf(this.context.config, settings);
    return this.crews.muster
      .podsOf({ vc })
      .some(({ metadata }) => metadata.annotations?.[versionAnnotation] !== version);
  }

  obstacleOf(job: JobSummary): Obstacle | undefined {
    return this.obstacles.of(job);
  }

  retiringIn(crewPrefix: string): readonly string[] {
    return this.crews.muster.retiringIn(crewPrefix);
  }

  secretsOf(vc: string): SecretReader {
    const namespace = namespaceOf(this.context.config, vc);
    return async (name) => {
      const secret = await this.context.kube.get(kinds.secret, { namespace, name });
      if (!secret) throw new Error(`the namespace ${namespace} has no such Secret`);
      return Object.fromEntries(
        Object.entries(secret.data ?? {}).map(([key, value]) => [key, Buffer.from(value, "base64").toString()]),
      );
    };
  }

  async recurrenceOf(vc: string, namespace: string, name: string): Promise<Recurrence> {
    const found = await this.context.kube.get(recurringJobs, { namespace, name }).catch(explain);
    return recurrenceOf(this.context, vc, { namespace, name }, found);
  }

  async createVc(edit: VcEdit): Promise<void> {
    const { name } = edit;
    const spec = edited({ tokens: Math.min(defaultTokens, edit.settings?.maxTokens ?? Infinity) }, edit);
    const made = await this.context.kube.create(virtualClusters, { metadata: { name }, spec }).catch((error) => {
      if (!hasStatus(error, statuses.conflict)) explain(error);
      throw alreadyExists(`the virtual cluster "${name}"`);
    });
    // So that the caller's next command finds it.
    await this.context.metadata().setVc({ name, settings: made.spec });
  }

  async editVc(edit: VcEdit): Promise<VcSettings> {
    const { kube } = this.context;
    const { name } = edit;
    const vc = await kube.get(virtualClusters, { name }).catch(explain);
    if (!vc) throw notFound(`virtual cluster "${name}"`).hinting("see `orrery vc list`");
    // A merge patch removes what it sets to null.
    const replacing = (before = {}, after = {}): object => ({
      ...Object.fromEntries(Object.keys(before).map((field) => [field, null])),
      ...after,
    });
    const wanted = edited(vc.spec, edit);
    const tokenSize = wanted.tokenSize ? replacing(vc.spec.tokenSize, wanted.tokenSize) : null;
    const change = {
      metadata: { resourceVersion: vc.metadata.resourceVersion },
      spec: { ...replacing(vc.spec, wanted), tokenSize },
    };
    const { spec } = await kube.patch(virtualClusters, { name }, change).catch(explain);
    await this.context.metadata().setVc({ name, settings: spec });
    return spec;
  }
}
