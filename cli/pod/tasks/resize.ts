// The extent nodes that drain are those that the StatefulSet is about to lose, and no others.

import type { Output } from "#lib/api/routes.ts";
import type { OrreryClient } from "#lib/client/client.ts";
import { notFound } from "#lib/errors/codes/cluster.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import type { KubeClient, KubeObject } from "#services/scheduler/kubernetes/client.ts";
import { kind, kinds } from "#services/scheduler/kubernetes/kinds.ts";
import { type ExtentNodeSet, nodeNames } from "../extent-nodes.ts";
import { textIn } from "./secrets.ts";
import { frontendOf, type SetupConfig } from "./setup.ts";

const statefulSets = kind<KubeObject & { spec: { replicas: number } }>("apps/v1", "StatefulSet", "statefulsets");

/** The chart's Job does not try again after this, which would drain what a later release has taken back. */
const overruledStatus = 3;

/** Each by name, since one that is coming back may not have been heard yet, and so is not among the members. */
export async function undrainStayers(client: OrreryClient, set: ExtentNodeSet): Promise<void> {
  for (const name of nodeNames(set)) {
    await client.admin.drain(name, false).catch((error: OrreryError) => {
      if (error.code !== notFound.code) throw error;
    });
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
    const kept = holders.find(({ state }) => state !== "draining");
    if (kept) {
      log.fatal(`${kept.name} was told to stay, so this change is given up`);
      process.exit(overruledStatus);
    }
    const progress = holders.map(({ name, replicas }) => `${name} has ${replicas} replicas left`).join(", ");
    if (progress !== told) log.info(progress);
    told = progress;
  }
}
