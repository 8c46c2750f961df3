// Kubernetes events. They only repeat what a status says, so in a rush they wait, and beyond that they are dropped.
import pLimit from "p-limit";
import QuickLru from "quick-lru";
import { log } from "#lib/telemetry/log.ts";
import type { Kind, KubeClient, KubeObject } from "../client.ts";
import { kinds } from "../kinds.ts";
import { timestampOf } from "../resources/definition.ts";

export interface Notice {
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
}

const backlog = { Normal: 50, Warning: 1000 };
const maxMessageLength = 1000;
const repeatAfterMs = 600_000;

export class Events {
  private readonly inTurn = pLimit(1);
  private readonly recent = new QuickLru<string, true>({ maxSize: 10_000, maxAge: repeatAfterMs });
  private serial = 0;

  constructor(private readonly kube: KubeClient) {}

  record(
    { apiVersion, kind }: Kind<KubeObject>,
    { name, namespace, uid }: KubeObject["metadata"],
    notice: Notice,
  ): void {
    const identity = `${uid} ${notice.reason} ${notice.message}`;
    if (this.recent.has(identity) || this.inTurn.pendingCount >= backlog[notice.type]) return;
    this.recent.set(identity, true);
    const now = Date.now();
    const event = {
      metadata: {
        name: `${name}.${now.toString(16)}${(this.serial++).toString(16)}`,
        namespace: namespace ?? "default",
      },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      ...notice,
      message: notice.message.slice(0, maxMessageLength),
      source: { component: "orrery-scheduler" },
      ...{ count: 1, firstTimestamp: timestampOf(now), lastTimestamp: timestampOf(now) },
    };
    this.inTurn(() => this.kube.create(kinds.event, event)).catch(({ message }: Error) =>
      log.warn({ task: "events" }, message),
    );
  }
}
