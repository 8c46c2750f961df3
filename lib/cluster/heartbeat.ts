import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Heartbeat, type HeartbeatReply, heartbeatIntervalMs, type ServiceConfig } from "./members.ts";
import { type MetadataClient, metadataAt } from "./metadata-api.ts";

/** Tells this run of the process from earlier ones. */
export const incarnation = randomUUID();

/** Beats for as long as the process lives, and resolves after the first beat that was heard. */
export function startHeartbeat(
  metadata: MetadataClient,
  config: ServiceConfig,
  details: () => Pick<Heartbeat, "slots" | "jobs" | "storage">,
  onReply: (reply: HeartbeatReply) => void = () => undefined,
): Promise<void> {
  const { name, url, host } = config;
  const replicas = config.metadata.map((address) => metadataAt([address]).as(config));
  return new Promise((heard) => {
    const beat = async (): Promise<never> => {
      for (let complaint = ""; ; ) {
        const heartbeat = { name, url, host, incarnation, ...details() };
        const reply = await metadata.heartbeat(heartbeat, { persistMs: 1000 }).catch(({ message }: Error) => {
          if (message !== complaint) console.error(`heartbeat: ${message}`);
          complaint = message;
        });
        if (reply) {
          complaint = "";
          onReply(reply);
          heard();
        }
        if (reply?.unshared)
          void Promise.allSettled(replicas.map((replica) => replica.heartbeat(heartbeat, { persistMs: 0 })));
        await sleep(reply ? heartbeatIntervalMs : heartbeatIntervalMs / 5);
      }
    };
    void beat();
  });
}
