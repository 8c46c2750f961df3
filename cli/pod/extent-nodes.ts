// The StatefulSet of extent nodes, as other pods see it.
import { once } from "node:events";
import { connect } from "node:net";
import { podPorts } from "#lib/cluster/pod.ts";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";

export interface ExtentNodeSet {
  /** Of the StatefulSet and of its headless Service. */
  readonly name: string;
  readonly replicas: number;
}

const patienceMs = 120_000;

export function nodeNames({ name, replicas }: ExtentNodeSet): string[] {
  return Array.from({ length: replicas }, (_, ordinal) => `${name}-${ordinal}`);
}

function listens(host: string): Promise<boolean> {
  const socket = connect({ host, port: podPorts.http, signal: AbortSignal.timeout(2000) });
  return once(socket, "connect")
    .then(Boolean, () => false)
    .finally(() => socket.destroy());
}

/**
 * A metadata replica that misses two nodes at its start holds garbage collection, and volumes can take minutes to
 * attach. While it waits here it is not ready, so the replica that it replaces goes on serving.
 */
export async function untilNodesListen(set: ExtentNodeSet): Promise<void> {
  const deadline = Date.now() + patienceMs;
  for (let told = ""; Date.now() < deadline; await delay(500)) {
    const names = nodeNames(set);
    const answers = await Promise.all(names.map((name) => listens(`${name}.${set.name}`)));
    const silent = names.filter((_, index) => !answers[index]);
    if (silent.length < 2) return;
    if (told !== silent.join(", ")) log.info(`waiting for ${silent.join(", ")}`);
    told = silent.join(", ");
  }
}
