// What should be done about one Mirror. It has no clock and does no I/O.
import { problemIn } from "#lib/cluster/virtual-cluster.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { MirrorInfo } from "#lib/mirror/api.ts";
import type { Obstacle } from "../../core/queue.ts";
import type { OperatorConfig } from "../config.ts";
import { keyOf } from "../control/informer.ts";
import { versionAnnotation } from "../crews/manifests.ts";
import { isSpent, isUp, troubleOf } from "../crews/pod-state.ts";
import type { Pod } from "../kinds.ts";
import { condition, timestampOf } from "../resources/definition.ts";
import type { Mirror, MirrorStatus } from "../resources/mirror.ts";
import type { VirtualCluster } from "../resources/virtual-cluster.ts";
import { maxMirrorPods } from "../tenants/namespace.ts";
import { mirrorNameOf, mirrorPod, vcOf } from "./manifests.ts";

/** A pod reads its token only as it starts, so it is replaced long before that expires. */
export const renewalMs = 30 * 86_400_000;

export interface Situation {
  readonly mirror: Mirror;
  readonly vc: VirtualCluster | undefined;
  /** Why the virtual cluster cannot have pods yet. */
  readonly obstacle: Obstacle | undefined;
  /** Every Mirror, this one included. */
  readonly all: readonly Mirror[];
  readonly pods: readonly Pod[];
  /** What the metadata knows of it. */
  readonly info: MirrorInfo | undefined;
}

export interface Plan {
  /** `needed`: see that it has a token that works. `none`: it must have none. */
  readonly token: "needed" | "none" | "kept";
  readonly remove: readonly Pod[];
  readonly create: Pod | undefined;
  readonly status: MirrorStatus;
}

function accepts(vc: VirtualCluster | undefined, { metadata }: Mirror): boolean {
  return vc?.spec.namespaces?.includes(metadata.namespace ?? "") ?? false;
}

function isAmongOldest({ mirror, vc, all }: Situation): boolean {
  const rankOf = ({ metadata }: Mirror): string => `${metadata.creationTimestamp} ${keyOf(metadata)}`;
  const rivals = all.filter((other) => vcOf(other) === vcOf(mirror) && accepts(vc, other) && !other.spec.suspend);
  return rivals.filter((other) => rankOf(other) < rankOf(mirror)).length < maxMirrorPods;
}

/** The pod that it should have, or why it should have none. */
function wishOf(config: OperatorConfig, situation: Situation): Pod | Obstacle {
  const { mirror, vc } = situation;
  const which = `the virtual cluster "${vcOf(mirror)}"`;
  if (!vc) return { reason: "NoVirtualCluster", message: `there is no VirtualCluster "${vcOf(mirror)}"` };
  if (!accepts(vc, mirror)) {
    const message = `${which} does not list the namespace ${mirror.metadata.namespace} in spec.namespaces`;
    return { reason: "NamespaceNotAllowed", message };
  }
  if (mirror.spec.suspend) return { reason: "Suspended", message: "it copies nothing" };
  if (problemIn(vc.spec)) return { reason: "InvalidSpec", message: `${which} is not valid: describe it to see why` };
  const source = vc.spec.mirrorSources?.find(({ name }) => name === mirror.spec.source);
  if (!source) return { reason: "NoSource", message: `${which} has no "${mirror.spec.source}" in spec.mirrorSources` };
  if (!isAmongOldest(situation))
    return { reason: "TooManyMirrors", message: `${which} has ${maxMirrorPods} older Mirrors that are not suspended` };
  try {
    return mirrorPod(config, mirror, source);
  } catch (error) {
    if (!(error instanceof OrreryError)) throw error;
    return { reason: "InvalidSpec", message: error.message };
  }
}

const following = { reason: "Mirroring", message: "it follows its source" };

function verdictOf(pod: Pod | undefined, info: MirrorInfo | undefined, now: number): Obstacle {
  const starting = { reason: "Starting", message: "its pod is starting" };
  if (!pod || !isUp(pod, now)) return (pod && troubleOf(pod)) ?? starting;
  if (!info) return { reason: "Connecting", message: `if this lasts, see the log of the pod ${keyOf(pod.metadata)}` };
  if (info.problem) return { reason: "Failing", message: info.problem };
  return info.commits === 0 ? { reason: "FirstCopy", message: "nothing shows until all has arrived" } : following;
}

export function statusOf({ mirror, vc, info }: Situation, verdict: Obstacle, now: number): MirrorStatus {
  const ready = { type: "Ready", holds: verdict === following, observedGeneration: mirror.metadata.generation };
  const progress = info &&
    accepts(vc, mirror) && {
      ...{ lagSeconds: Math.round(info.lagMs / 1000), commits: info.commits, receivedBytes: info.receivedBytes },
      ...(info.asOf !== undefined && { asOf: timestampOf(info.asOf) }),
    };
  const conditions = [condition(mirror.status?.conditions, { ...ready, ...verdict }, now)];
  return { mirror: mirrorNameOf(mirror.metadata), ...progress, conditions };
}

export function plan(config: OperatorConfig, situation: Situation, now: number): Plan {
  const { pods, obstacle, info } = situation;
  const wish = wishOf(config, situation);
  const present = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  if ("reason" in wish)
    return { token: "none", remove: present, create: undefined, status: statusOf(situation, wish, now) };
  const pod = present.find(
    (each) =>
      each.metadata.annotations?.[versionAnnotation] === wish.metadata.annotations?.[versionAnnotation] &&
      now - Date.parse(each.metadata.creationTimestamp ?? "") < renewalMs &&
      !isSpent(each),
  );
  // The next pod has the name of the last, and so waits until that is gone.
  const create = pods.length === 0 && !obstacle ? wish : undefined;
  return {
    token: create || (pod && !isUp(pod, now)) ? "needed" : "kept",
    remove: present.filter((each) => each !== pod),
    create,
    status: statusOf(situation, (!pod && obstacle) || verdictOf(pod, info, now), now),
  };
}
