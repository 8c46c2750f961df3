// The operator's pods, with its own latest changes laid over the cache so that it makes none of them twice.

import { podLabels } from "#lib/cluster/pod.ts";
import { Groups } from "#lib/collections/groups.ts";
import type { KubeClient } from "../client.ts";
import { addressOf, type Informer, keyOf } from "../control/informer.ts";
import { kinds, type Pod } from "../kinds.ts";

/** The cache has heard of a change long before this, unless the pod came and went while it was not listening. */
const overlayMs = 30_000;

export function vcOf({ metadata }: Pod): string {
  return metadata.labels?.[podLabels.vc] ?? "";
}

export class PodSet {
  private readonly keys = new Groups();
  private readonly written = new Map<string, { readonly pod: Pod; readonly until: number }>();

  constructor(
    private readonly kube: KubeClient,
    private readonly cache: Informer<Pod>,
  ) {
    cache.on("change", (pod) => {
      const key = keyOf(pod.metadata);
      const [cached, own] = [cache.get(pod.metadata), this.written.get(key)?.pod.metadata];
      const isHeard = !own?.deletionTimestamp || !cached || cached.metadata.deletionTimestamp;
      if (own?.uid === pod.metadata.uid && isHeard) this.written.delete(key);
      this.keys.update(vcOf(pod), key, cached || this.written.has(key) ? 1 : -1);
    });
  }

  /** Also those that are being deleted, whose names are still taken. */
  of(vc: string): Pod[] {
    return [...this.keys.get(vc)].flatMap((key) => {
      if ((this.written.get(key)?.until ?? Infinity) < Date.now()) this.written.delete(key);
      return this.written.get(key)?.pod ?? this.cache.get(addressOf(key)) ?? [];
    });
  }

  async create(manifest: Pod): Promise<void> {
    const pod = await this.kube.create(kinds.pod, manifest);
    if (this.cache.get(pod.metadata)?.metadata.uid !== pod.metadata.uid) this.note(pod);
  }

  async remove(pod: Pod): Promise<void> {
    await this.kube.remove(kinds.pod, pod.metadata);
    const { metadata } = this.written.get(keyOf(pod.metadata))?.pod ?? this.cache.get(pod.metadata) ?? {};
    if (metadata?.uid !== pod.metadata.uid || metadata?.deletionTimestamp) return;
    this.note({ ...pod, metadata: { ...pod.metadata, deletionTimestamp: new Date().toISOString() } });
  }

  private note(pod: Pod): void {
    this.written.set(keyOf(pod.metadata), { pod, until: Date.now() + overlayMs });
    this.keys.update(vcOf(pod), keyOf(pod.metadata), 1);
  }
}
