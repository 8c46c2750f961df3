// The pod that runs a Mirror, in its virtual cluster's namespace.
import type { V1EnvVar } from "@kubernetes/client-node";
import { podLabels, podVariables } from "#lib/cluster/pod.ts";
import { amountOf } from "#lib/cluster/quantity.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { leastBytesPerSecond } from "#lib/mirror/limits.ts";
import { type MirrorPodConfig, type MirrorSource, mirrorVariables } from "#lib/mirror/pod.ts";
import { scopesOf } from "#lib/mirror/scope.ts";
import type { Address, ObjectMeta } from "../client.ts";
import type { OperatorConfig } from "../config.ts";
import { keyOf } from "../control/informer.ts";
import { confinedPod, digestOf, versionAnnotation } from "../crews/manifests.ts";
import type { Pod } from "../kinds.ts";
import { type Mirror, mirrorDefaults } from "../resources/mirror.ts";
import { mirrorComponent, namespaceOf } from "../tenants/namespace.ts";

export const mirrorAnnotation = "orrery.dev/mirror";
export const tokenKey = "token";

export function vcOf({ spec }: Mirror): string {
  return spec.virtualCluster ?? mirrorDefaults.virtualCluster;
}

/** In the metadata. No namespace has a dot, so no two Mirrors share one. */
export function mirrorNameOf({ namespace, name }: Address): string {
  return `${namespace}.${name}`;
}

export function mirrorSelector({ instance }: OperatorConfig): string {
  return `${podLabels.instance}=${instance},${podLabels.component}=${mirrorComponent}`;
}

/** Of its pod and its Secret. The virtual cluster is no label, since what has that label is taken for a crew's. */
export function childMetadata(config: OperatorConfig, vc: string, mirror: Address): ObjectMeta {
  return {
    name: `mirror-${mirror.name.slice(0, 32).replaceAll(".", "-")}-${digestOf(keyOf(mirror))}`,
    namespace: namespaceOf(config, vc),
    labels: {
      [podLabels.name]: "orrery",
      [podLabels.instance]: config.instance,
      [podLabels.component]: mirrorComponent,
    },
    annotations: { [mirrorAnnotation]: keyOf(mirror), [podLabels.vc]: vc },
  };
}

/** Throws if the spec makes no sense. */
export function mirrorPod(config: OperatorConfig, mirror: Mirror, source: MirrorSource): Pod {
  const { crews, frontend } = config;
  const { spec } = mirror;
  const bytesPerSecond = spec.bytesPerSecond === undefined ? undefined : amountOf(spec.bytesPerSecond);
  if ((bytesPerSecond ?? Infinity) < leastBytesPerSecond) throw badUsage("bytesPerSecond is less than 64Ki");
  const given: MirrorPodConfig = {
    ...{ name: mirrorNameOf(mirror.metadata), ...scopesOf(spec), frontend, bytesPerSecond },
    target: `${vcOf(mirror)} of the release ${config.namespace}/${config.instance}`,
    intervalMs: 1000 * (spec.intervalSeconds ?? mirrorDefaults.intervalSeconds),
    source: { server: source.url, vc: source.virtualCluster },
  };
  const metadata = childMetadata(config, vcOf(mirror), mirror.metadata);
  const secret = (variable: string, name: string, key: string, optional = false): V1EnvVar => ({
    name: variable,
    valueFrom: { secretKeyRef: { name, key, optional } },
  });
  const env = [
    // Kubernetes would expand a $(NAME) in a folder's name.
    { name: podVariables.config, value: JSON.stringify(given).replaceAll("$", "\\u0024") },
    secret(podVariables.token, metadata.name, tokenKey),
    secret(mirrorVariables.sourceToken, source.secret, "ORRERY_TOKEN"),
    secret(mirrorVariables.sourceAuthority, source.secret, "CA_CERT", true),
    ...(crews.tlsSecret ? [secret(mirrorVariables.ownAuthority, crews.tlsSecret, "ca.crt")] : []),
  ];
  const container = { name: mirrorComponent, image: crews.image, env, resources: crews.resources["job-manager"] };
  const podSpec = confinedPod(crews, container, []);
  const annotations = { ...metadata.annotations, [versionAnnotation]: digestOf(podSpec) };
  return { metadata: { ...metadata, annotations }, spec: podSpec };
}
