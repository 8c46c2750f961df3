// The extent nodes that drain are those that the StatefulSet is about to lose, and no others.

import type { Output } from "#lib/api/routes.ts";
import type { OrreryClient } from "#lib/client/client.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import type { KubeClient, KubeObject } from "#services/scheduler/kubernetes/client.ts";
import { kind, kinds } from "#services/scheduler/kubernetes/kinds.ts";
import { type ExtentNodeSet, nodeNames } from "../extent-nodes.ts";
import { textIn } from "./secrets.ts";
import { frontendOf, type SetupConfig } from "./setup.ts";

const statefulSets = kind<KubeObject & { spec: { replicas: number } }>("apps/v1", "StatefulSet", "statefulsets");

export async function undrainStayers(client: OrreryClient, set: ExtentNodeSet): Promise<void> {
  const stayers = nodeNames(set);
  for (const { name, state } of (await client.admin.status()).members) {
    if (!stayers.includes(name) || (state !== "draining" && state !== "drained")) continue;
    log.info(`${name} takes data again`);
    await client.admin.drain(name, false);
  }
}

/** Asks nothing of Orrery unless nodes leave, so that an upgrade can mend a cluster that is down. */
export async function drainLeavers(kube: KubeClient, config: SetupConfig): Promise<void> {
  const { namespace, extentNodes } = config;
  const { name } = extentNodes;
  const replicas = (await kube.get(statefulSets, { namespace, name }))?.spec.replicas ?? 0;
  const leavers = nodeNames({ name, replicas }).slice(extentNodes.replicas);
  if (leavers.length === 0) return;
  const tokens = await kube.get(kinds.secret, { namespace, name: config.tokens });
  const client = frontendOf(config, textIn(tokens, "operator"));
  await undrainStayers(client, extentNodes);
  // A node that never started is not among the members, and holds nothing.
  const leaving = async (): Promise<Output<"status">["members"]> =>
    (await client.admin.status()).members.filter(({ name }) => leavers.includes(name));
  for (const { name } of await leaving()) await client.admin.drain(name);
  for (let told = ""; ; await delay(1000)) {
    const holders = (await leaving()).filter(({ state }) => state !== "drained");
    if (holders.length === 0) return log.info(`drained ${leavers.join(", ")}`);
    // A later release has taken the node back, so this one is obsolete.
    const kept = holders.find(({ state }) => state !== "draining");
    if (kept) throw badUsage(`${kept.name} is no longer draining`);
    const progress = holders.map(({ name, replicas }) => `${name} has ${replicas} replicas left`).join(", ");
    if (progress !== told) log.info(progress);
    told = progress;
  }
}
