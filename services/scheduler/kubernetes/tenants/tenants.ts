// Reconciles VirtualClusters with the metadata, and gives each a namespace.

import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { defaultVc } from "#lib/cluster/access.ts";
import { podLabels } from "#lib/cluster/pod.ts";
import { problemIn } from "#lib/cluster/virtual-cluster.ts";
import { present } from "#lib/errors/assert.ts";
import type { Obstacle } from "../../core/queue.ts";
import { ignoring, type KubeObject, statuses } from "../client.ts";
import type { Context, Reconciler } from "../context.ts";
import type { Informer } from "../control/informer.ts";
import { type Requeue, WorkQueue } from "../control/work-queue.ts";
import { kinds } from "../kinds.ts";
import { condition } from "../resources/definition.ts";
import { type VirtualCluster, virtualClusters } from "../resources/virtual-cluster.ts";
import { egressFor, egressTo } from "./egress.ts";
import { guardsOf, labelsOf, mirrorPolicyOf, namespaceManifest, namespaceOf } from "./namespace.ts";

const statusMs = 3000;
const patienceMs = 5000;
/** What somebody has removed from a namespace by hand is back after this long, and new addresses and certificates are in. */
const reapplyMs = 60_000;

export type Usage = (vc: string) => { readonly usedTokens: number; readonly warmPods: number };

export class Tenants extends EventEmitter<{ prepared: [vc: string] }> implements Reconciler {
  private readonly queue = new WorkQueue("virtualclusters", 4, (name) => this.reconcile(name));
  private readonly prepared = new Map<
    string,
    { readonly uid: unknown; readonly generation: string; readonly at: number }
  >();
  private readonly failingSince = new Map<string, number>();
  private readonly problems = new Map<string, Obstacle>();

  constructor(
    private readonly context: Context,
    private readonly namespaces: Informer<KubeObject>,
    private readonly usageOf: Usage,
  ) {
    super();
    const { vcs, ledger } = context;
    const generations = new Map<string, string>();
    vcs.on("change", ({ metadata: { name } }) => {
      // Its own writes of the status must not wake it.
      const generation = generationOf(vcs.get({ name }));
      if (generations.get(name) !== generation) this.queue.add(name);
      generations.set(name, generation);
    });
    namespaces.on("change", ({ metadata }) => this.queue.add(metadata.labels?.[podLabels.vc] ?? ""));
    const seen = new Set<string>();
    ledger.on("updated", () => {
      for (const name of ledger.vcs.keys()) if (!seen.has(name) && seen.add(name)) this.queue.add(name);
    });
  }

  start(): void {
    this.queue.start();
  }

  /** Why its pods cannot be made yet. */
  obstacleOf(vc: string): Obstacle | undefined {
    const namespace = namespaceOf(this.context.config, vc);
    if (this.prepared.has(vc) && !this.namespaces.get({ name: namespace })?.metadata.deletionTimestamp)
      return undefined;
    return (
      this.problems.get(vc) ?? { reason: "PreparingNamespace", message: `the namespace ${namespace} is being made` }
    );
  }

  private async reconcile(name: string): Promise<Requeue> {
    const { kube, vcs } = this.context;
    const vc = vcs.get({ name }) ?? (await kube.get(virtualClusters, { name }));
    if (!vc || vc.metadata.deletionTimestamp) return this.reconcileAbsent(name);
    const invalid = problemIn(vc.spec);
    try {
      if (invalid) this.problems.set(name, { reason: "InvalidSpec", message: invalid });
      else {
        await this.record(vc);
        await this.prepare(vc);
        for (const each of [this.problems, this.failingSince]) each.delete(name);
      }
    } catch (error) {
      // A new binding takes a moment to be honoured.
      const since = this.failingSince.get(name) ?? Date.now();
      this.failingSince.set(name, since);
      const isLasting = Date.now() - since > patienceMs;
      if (isLasting) this.problems.set(name, { reason: "NotPrepared", message: (error as Error).message });
      throw error;
    } finally {
      await this.report(vc);
    }
    return statusMs;
  }

  private async reconcileAbsent(name: string): Promise<Requeue> {
    const { kube, ledger, config } = this.context;
    const known = ledger.vcs.get(name);
    // Issuing a token makes a virtual cluster too, which then has no settings.
    if (name === defaultVc || (known && !known.settings)) {
      const spec = name === defaultVc ? config.defaultVc : {};
      await kube.create(virtualClusters, { metadata: { name }, spec }).catch(ignoring(statuses.conflict));
      return statusMs;
    }
    if (known && !known.closed)
      await this.context.metadata().setVc({ name, settings: { ...known.settings }, closed: true });
    for (const each of [this.prepared, this.problems, this.failingSince]) each.delete(name);
    const namespace = this.namespaces.get({ name: namespaceOf(config, name) });
    if (namespace && !namespace.metadata.deletionTimestamp) await kube.remove(kinds.namespace, namespace.metadata);
    return undefined;
  }

  private async record({ metadata: { name }, spec }: VirtualCluster): Promise<void> {
    const known = this.context.ledger.vcs.get(name);
    if (known?.closed || !isDeepStrictEqual(known?.settings, spec))
      await this.context.metadata().setVc({ name, settings: spec });
  }

  private async prepare(vc: VirtualCluster): Promise<void> {
    const { kube, config } = this.context;
    const { name } = vc.metadata;
    const address = { name: namespaceOf(config, name) };
    const found = this.namespaces.get(address) ?? (await kube.get(kinds.namespace, address));
    const last = this.prepared.get(name);
    if (last?.uid !== found?.metadata.uid || found?.metadata.deletionTimestamp) this.prepared.delete(name);
    else if (last?.generation === generationOf(vc) && Date.now() < last.at + reapplyMs) return;
    if (found?.metadata.deletionTimestamp) throw new Error(`the namespace ${address.name} is still being deleted`);
    if (found && found.metadata.labels?.[podLabels.instance] !== config.instance) {
      throw new Error(`the namespace ${address.name} exists, and is not this installation's`);
    }
    const role = present(await kube.get(kinds.clusterRole, { name: config.crewRole }), "the operator's ClusterRole");
    const { apiVersion, kind } = kinds.clusterRole;
    const owner = { apiVersion, kind, name: config.crewRole, uid: present(role.metadata.uid) };
    const { uid } = (await kube.apply(kinds.namespace, namespaceManifest(config, name, owner))).metadata;
    const egress = await egressFor(vc.spec.connections ?? []);
    for (const [kind, manifest] of guardsOf(config, name, vc.spec, egress)) await kube.apply(kind, manifest);
    const sources = vc.spec.mirrorSources?.map(({ url }) => url) ?? [];
    if (sources.length > 0)
      await kube.apply(kinds.networkPolicy, mirrorPolicyOf(config, name, await egressTo(sources)));
    for (const secret of [config.crews.imagePullSecrets, config.crews.tlsSecret ?? []].flat())
      await this.copySecret(secret, name);
    this.prepared.set(name, { uid, generation: generationOf(vc), at: Date.now() });
    this.emit("prepared", name);
  }

  private async copySecret(name: string, vc: string): Promise<void> {
    const { kube, config } = this.context;
    const secret = await kube.get(kinds.secret, { name, namespace: config.namespace });
    const metadata = { name, namespace: namespaceOf(config, vc), labels: labelsOf(config, vc) };
    if (secret) await kube.apply(kinds.secret, { ...secret, metadata });
  }

  private async report(vc: VirtualCluster): Promise<void> {
    const { kube, vcs, ledger, events, config } = this.context;
    const { name, generation } = vc.metadata;
    const { runningJobs = 0, queuedJobs = 0, storedBytes = 0 } = ledger.vcs.get(name) ?? {};
    const problem = this.problems.get(name);
    const obstacle = problem ?? this.obstacleOf(name);
    const verdict = obstacle ?? { reason: "Ready", message: "it accepts jobs" };
    const ready = { type: "Ready", holds: !obstacle, ...verdict, observedGeneration: generation };
    const status = {
      namespace: namespaceOf(config, name),
      ...{ ...this.usageOf(name), runningJobs, queuedJobs, storedBytes },
      conditions: [condition(vc.status?.conditions, ready, Date.now())],
    };
    if (problem) events.record(virtualClusters, vc.metadata, { type: "Warning", ...problem });
    if (!isDeepStrictEqual(status, vc.status)) vcs.note(await kube.setStatus(virtualClusters, vc, status), vc);
  }
}

function generationOf(vc: VirtualCluster | undefined): string {
  return `${vc?.metadata.uid} ${vc?.metadata.generation} ${vc?.metadata.deletionTimestamp}`;
}
