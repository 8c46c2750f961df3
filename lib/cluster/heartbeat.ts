import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Heartbeat, type HeartbeatReply, heartbeatIntervalMs, type ServiceConfig } from "./members.ts";
import type { MetadataClient } from "./metadata-api.ts";

/** Tells this run of the process from earlier ones. */
export const incarnation = randomUUID();

/** Beats for as long as the process lives, and resolves after the first beat that was heard. */
export function startHeartbeat(
  metadata: MetadataClient,
  { name, url, host }: ServiceConfig,
  details: () => Pick<Heartbeat, "slots" | "jobs" | "storage">,
  onReply: (reply: HeartbeatReply) => void = () => undefined,
): Promise<void> {
  return new Promise((heard) => {
    const beat = async (): Promise<never> => {
      for (let complaint = ""; ; ) {
        const beating = metadata.heartbeat({ name, url, host, incarnation, ...details() }, { persistMs: 1000 });
        const reply = await beating.catch(({ message }: Error) => {
          if (message !== complaint) console.error(`heartbeat: ${message}`);
          complaint = message;
        });
        if (reply) {
          complaint = "";
          onReply(reply);
          heard();
        }
        await sleep(reply ? heartbeatIntervalMs : heartbeatIntervalMs / 5);
      }
    };
    void beat();
  });
}
