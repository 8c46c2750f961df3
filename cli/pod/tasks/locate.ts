// Runs before an extent node, in a container of its own, so that the node itself needs no token for the API server.
import { writeFileSync } from "node:fs";
import { podVariables } from "#lib/cluster/pod.ts";
import { amountOf } from "#lib/cluster/quantity.ts";
import { present } from "#lib/errors/assert.ts";
import type { ExtentNodeConfig } from "#services/extent-node/main.ts";
import { KubeClient, type KubeObject } from "#services/scheduler/kubernetes/client.ts";
import { kind, kinds } from "#services/scheduler/kubernetes/kinds.ts";
import { variable } from "../environment.ts";

interface LocateConfig {
  readonly namespace: string;
  readonly zoneLabel: string;
  /** The name of the StatefulSet's claim template. */
  readonly volume: string;
  readonly siteFile: string;
}

interface Claim extends KubeObject {
  readonly spec: { readonly resources: { readonly requests: { readonly storage: string } } };
  readonly status: { readonly capacity?: { readonly storage: string } };
}

const claims = kind<Claim>("v1", "PersistentVolumeClaim", "persistentvolumeclaims");

export async function locate({ namespace, zoneLabel, volume, siteFile }: LocateConfig): Promise<void> {
  const kube = new KubeClient();
  const host = variable(podVariables.host);
  const [node, claim] = await Promise.all([
    kube.get(kinds.node, { name: host }),
    kube.get(claims, { namespace, name: `${volume}-${variable(podVariables.name)}` }),
  ]);
  const { spec, status } = present(claim, "the volume's claim");
  const site: Pick<ExtentNodeConfig, "zone" | "capacityBytes"> = {
    zone: node?.metadata.labels?.[zoneLabel] ?? host,
    // A volume that is growing has the request first. The node also heeds the space that its disk really has.
    capacityBytes: Math.max(amountOf(spec.resources.requests.storage), amountOf(status.capacity?.storage ?? 0)),
  };
  writeFileSync(siteFile, JSON.stringify(site));
}
