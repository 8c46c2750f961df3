import { isDeepStrictEqual } from "node:util";
import { podLabels } from "#lib/cluster/pod.ts";
import type { MirrorInfo } from "#lib/mirror/api.ts";
import { ignoring, KubeError, statuses } from "../client.ts";
import type { Context, Reconciler } from "../context.ts";
import { addressOf, type Informer, keyOf } from "../control/informer.ts";
import { type Requeue, WorkQueue } from "../control/work-queue.ts";
import { kinds, type Pod } from "../kinds.ts";
import { type Mirror, type MirrorStatus, mirrors } from "../resources/mirror.ts";
import type { Tenants } from "../tenants/tenants.ts";
import { mirrorAnnotation, mirrorNameOf, vcOf } from "./manifests.ts";
import { type Plan, plan, statusOf } from "./plan.ts";
import { MirrorTokens } from "./tokens.ts";

const concurrency = 4;
const statusMs = 3000;

const ownerOf = ({ metadata }: Pod): string => metadata.annotations?.[mirrorAnnotation] ?? "";

export class Mirroring implements Reconciler {
  private readonly queue = new WorkQueue("mirrors", concurrency, (key) => this.reconcile(key));
  private readonly tokens: MirrorTokens;
  /** By Mirror, the virtual cluster in which it may have a token. */
  private readonly admitted = new Map<string, string>();

  constructor(
    private readonly context: Context,
    private readonly tenants: Pick<Tenants, "obstacleOf">,
    private readonly resources: Informer<Mirror>,
    private readonly pods: Informer<Pod>,
  ) {
    this.tokens = new MirrorTokens(context);
    resources.on("change", ({ metadata, status }) => {
      // Its own writes of the status must not wake it.
      const isSeen = resources.get(metadata) && status?.conditions?.[0]?.observedGeneration === metadata.generation;
      this.queue.add(keyOf(metadata), isSeen ? statusMs : 0);
    });
    pods.on("change", (pod) => this.queue.add(ownerOf(pod)));
  }

  start(): void {
    this.queue.start();
  }

  private async reconcile(key: string): Promise<Requeue> {
    const { config, vcs } = this.context;
    const mirror = this.resources.get(addressOf(key));
    const pods = this.pods.all().filter((pod) => ownerOf(pod) === key);
    const podsVc = pods.find(({ metadata }) => !metadata.deletionTimestamp)?.metadata.annotations?.[podLabels.vc];
    if (podsVc && !this.admitted.has(key)) this.admitted.set(key, podsVc);
    const vc = mirror && !mirror.metadata.deletionTimestamp ? vcOf(mirror) : undefined;
    // It may have been made again, for another virtual cluster.
    if (this.admitted.get(key) !== vc) await this.withdraw(key);
    if (!mirror || !vc) {
      for (const { metadata } of pods)
        if (!metadata.deletionTimestamp) await this.context.kube.remove(kinds.pod, metadata);
      return undefined;
    }
    const situation = {
      ...{ mirror, pods, all: this.resources.all(), info: await this.infoOf(mirror) },
      ...{ vc: vcs.get({ name: vc }), obstacle: this.tenants.obstacleOf(vc) },
    };
    const planned = plan(config, situation, Date.now());
    try {
      await this.carryOut(mirror, planned);
    } catch (error) {
      if (error instanceof KubeError)
        await this.setStatus(
          mirror,
          statusOf(situation, { reason: "CannotStart", message: error.message }, Date.now()),
        );
      throw error;
    }
    await this.setStatus(mirror, planned.status);
    return statusMs;
  }

  private async infoOf(mirror: Mirror): Promise<MirrorInfo | undefined> {
    if (!this.context.ledger.vcs.has(vcOf(mirror))) return undefined;
    const { incoming } = await this.context.metadata(vcOf(mirror)).listMirrors({});
    return incoming.find(({ name }) => name === mirrorNameOf(mirror.metadata));
  }

  private async carryOut(mirror: Mirror, { token, remove, create }: Plan): Promise<void> {
    const { kube } = this.context;
    const key = keyOf(mirror.metadata);
    if (token === "none") await this.withdraw(key);
    if (token === "needed") {
      this.admitted.set(key, vcOf(mirror));
      await this.tokens.ensure(vcOf(mirror), mirror.metadata);
    }
    for (const { metadata } of remove) await kube.remove(kinds.pod, metadata);
    if (create) await kube.create(kinds.pod, create).catch(ignoring(statuses.conflict));
  }

  private async withdraw(key: string): Promise<void> {
    const vc = this.admitted.get(key);
    if (vc) await this.tokens.withdraw(vc, addressOf(key));
    this.admitted.delete(key);
  }

  private async setStatus(mirror: Mirror, status: MirrorStatus): Promise<void> {
    // As JSON, it has no undefined fields.
    if (isDeepStrictEqual(mirror.status, JSON.parse(JSON.stringify(status)))) return;
    this.resources.note(await this.context.kube.setStatus(mirrors, mirror, status), mirror);
  }
}
