import { randomUUID } from "node:crypto";
import { lookup } from "node:dns/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../telemetry/log.ts";
import { type Heartbeat, type HeartbeatReply, heartbeatIntervalMs, type ServiceConfig } from "./members.ts";
import { type MetadataClient, metadataAt } from "./metadata-api.ts";

/** Tells this run of the process from earlier ones. */
export const incarnation = randomUUID();

export interface HeartbeatConfig extends ServiceConfig {
  /** Where `metadata` is a balancer: a URL whose host has an address for each replica. */
  readonly metadataReplicas?: string | undefined;
}

async function replicasOf({ metadata, metadataReplicas }: HeartbeatConfig): Promise<readonly string[]> {
  if (!metadataReplicas) return metadata;
  const { protocol, hostname, port } = new URL(metadataReplicas);
  const found = await lookup(hostname, { all: true });
  return found.map(({ address, family }) => `${protocol}//${family === 6 ? `[${address}]` : address}:${port}`);
}

async function tellEveryReplica(config: HeartbeatConfig, heartbeat: Heartbeat): Promise<void> {
  const replicas = (await replicasOf(config)).map((url) => metadataAt([url]).as(config));
  await Promise.all(replicas.map((replica) => replica.heartbeat(heartbeat, { persistMs: 0 })));
}

/** Beats for as long as the process lives, and resolves after the first beat that was heard. */
export function startHeartbeat(
  metadata: MetadataClient,
  config: HeartbeatConfig,
  details: () => Pick<Heartbeat, "slots" | "jobs" | "storage">,
  onReply: (reply: HeartbeatReply) => void = () => undefined,
): Promise<void> {
  const { name, url, host } = config;
  return new Promise((heard) => {
    const beat = async (): Promise<never> => {
      for (let complaint = ""; ; ) {
        const heartbeat = { name, url, host, incarnation, ...details() };
        const reply = await metadata.heartbeat(heartbeat, { persistMs: 1000 }).catch(({ message }: Error) => {
          if (message !== complaint) log.warn({ task: "heartbeat" }, message);
          complaint = message;
        });
        if (reply) {
          complaint = "";
          onReply(reply);
          heard();
        }
        if (reply?.unshared) tellEveryReplica(config, heartbeat).catch(() => undefined);
        await sleep(reply ? heartbeatIntervalMs : heartbeatIntervalMs / 5);
      }
    };
    void beat();
  });
}
