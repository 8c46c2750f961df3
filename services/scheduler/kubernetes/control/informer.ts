// A cache of one kind of object. The library's own never reconnects after an error, and never notices a dead connection.
import { EventEmitter } from "node:events";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import { type Address, type Kind, type KubeClient, KubeError, type KubeObject } from "../client.ts";

const retryMs = { least: 250, most: 15_000 };
const watchSeconds = 60;
const relistMs = 30 * 60_000;

export function keyOf({ namespace = "", name }: Address): string {
  return `${namespace}/${name}`;
}

export function addressOf(key: string): Address {
  const [namespace, name = ""] = key.split("/");
  return { namespace: namespace || undefined, name };
}

/** Listeners only put keys on a work queue. */
export class Informer<T extends KubeObject> extends EventEmitter<{ change: [object: T] }> {
  private readonly objects = new Map<string, T>();

  constructor(
    private readonly kube: KubeClient,
    private readonly kind: Kind<T>,
    private readonly labelSelector?: string,
  ) {
    super();
  }

  get(address: Address): T | undefined {
    return this.objects.get(keyOf(address));
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  /** Takes in what a write of our own returned, so that the next reconcile need not wait for the watch. */
  note(written: T, before: T | undefined): void {
    const key = keyOf(written.metadata);
    if (before && this.objects.get(key) === before) this.objects.set(key, trimmed(written));
  }

  /** Resolves once it has listed them all. */
  start(): Promise<void> {
    return new Promise((synced) => void this.run(synced));
  }

  private async run(onSynced: () => void): Promise<never> {
    for (let pauseMs = retryMs.least; ; pauseMs = Math.min(retryMs.most, 2 * pauseMs)) {
      const started = Date.now();
      try {
        const resourceVersion = await this.list();
        onSynced();
        await this.watch(resourceVersion, started + relistMs);
      } catch (error) {
        log.warn({ task: `watching ${this.kind.plural}` }, (error as Error).message);
      }
      if (Date.now() - started > retryMs.most) pauseMs = retryMs.least;
      await delay(pauseMs * (0.5 + Math.random()));
    }
  }

  private async list(): Promise<string> {
    const { items, resourceVersion } = await this.kube.list(this.kind, { labelSelector: this.labelSelector });
    const listed = new Set(items.map(({ metadata }) => keyOf(metadata)));
    for (const [key, object] of this.objects) if (!listed.has(key)) this.take(object, true);
    // In the order of their arrival, which a list loses.
    const ageOf = ({ metadata }: T): string => metadata.creationTimestamp ?? "";
    for (const object of items.sort((a, b) => ageOf(a).localeCompare(ageOf(b)))) this.take(object, false);
    return resourceVersion;
  }

  private async watch(from: string, until: number): Promise<void> {
    const { kube, kind, labelSelector } = this;
    for (let resourceVersion = from; Date.now() < until; await delay(retryMs.least)) {
      for await (const event of kube.watch(kind, { resourceVersion, labelSelector, timeoutSeconds: watchSeconds })) {
        if (event.type === "ERROR") throw new KubeError(event.object.code, event.object.message);
        resourceVersion = event.object.metadata.resourceVersion ?? resourceVersion;
        if (event.type !== "BOOKMARK") this.take(event.object, event.type === "DELETED");
      }
    }
  }

  private take(object: T, isGone: boolean): void {
    if (isGone) this.objects.delete(keyOf(object.metadata));
    else this.objects.set(keyOf(object.metadata), trimmed(object));
    this.emit("change", object);
  }
}

/** The record of who owns which field is often larger than the object. A write without it leaves it as it is. */
function trimmed<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
