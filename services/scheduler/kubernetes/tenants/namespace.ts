// The namespace in which a virtual cluster's pods run, and what guards it.
import { podLabels, podPorts } from "#lib/cluster/pod.ts";
import { mostTokensOf, type VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { Kind, KubeObject, OwnerReference } from "../client.ts";
import type { OperatorConfig } from "../config.ts";
import { kinds, type Manifest } from "../kinds.ts";

const name = "orrery";

export const mirrorComponent = "mirror";
/** They run outside the virtual cluster's tokens. */
export const maxMirrorPods = 8;

export function namespaceOf({ namespacePrefix }: OperatorConfig, vc: string): string {
  return namespacePrefix + vc;
}

export function labelsOf({ instance }: OperatorConfig, vc: string): Record<string, string> {
  return { [podLabels.name]: name, [podLabels.instance]: instance, [podLabels.vc]: vc };
}

/** Selects all that the operator has made. */
export function ownSelector({ instance }: OperatorConfig): string {
  return `${podLabels.instance}=${instance},${podLabels.vc}`;
}

export function namespaceManifest(config: OperatorConfig, vc: string, owner: OwnerReference): KubeObject {
  const labels = { ...labelsOf(config, vc), "pod-security.kubernetes.io/enforce": "restricted" };
  return { metadata: { name: namespaceOf(config, vc), labels, ownerReferences: [owner] } };
}

function standing(config: OperatorConfig, ...components: string[]): object {
  return {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": config.namespace } },
    podSelector: {
      matchLabels: { [podLabels.instance]: config.instance },
      matchExpressions: [{ key: podLabels.component, operator: "In", values: components }],
    },
  };
}

function networkPolicy(config: OperatorConfig, outside: readonly object[]): object {
  const [neighbours, ports] = [{ podSelector: {} }, [{ port: podPorts.http }]];
  const { scrapers } = config.crews;
  return {
    podSelector: {},
    policyTypes: ["Ingress", "Egress"],
    ingress: [
      { from: [neighbours, standing(config, "frontend")], ports },
      // A rule without peers would admit everybody.
      ...(scrapers.length > 0 ? [{ from: scrapers, ports: [{ port: podPorts.metrics }] }] : []),
    ],
    egress: [
      { to: [neighbours, standing(config, "metadata", "extent-node", "compiler", "scheduler")], ports },
      // Where the resolver runs differs among clusters.
      { ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })) },
      ...outside,
    ],
  };
}

/** Policies add up. This one opens the frontend and the sources to the pods of Mirrors, and not to those of jobs. */
export function mirrorPolicyOf(config: OperatorConfig, vc: string, sources: readonly object[]): Manifest {
  const frontend = { to: [standing(config, "frontend")], ports: [{ port: podPorts.http }] };
  return {
    metadata: { name: `${name}-mirrors`, namespace: namespaceOf(config, vc), labels: labelsOf(config, vc) },
    spec: {
      podSelector: { matchLabels: { [podLabels.component]: mirrorComponent } },
      policyTypes: ["Egress"],
      egress: config.crews.networkPolicy ? [frontend, ...sources] : [{}],
    },
  };
}

/** In order: the binding is what allows the rest. */
export function guardsOf(
  config: OperatorConfig,
  vc: string,
  settings: VcSettings,
  egress: readonly object[],
): [Kind<Manifest>, Manifest][] {
  const metadata = { name, namespace: namespaceOf(config, vc), labels: labelsOf(config, vc) };
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: config.crewRole };
  const subjects = [{ kind: "ServiceAccount", name: config.serviceAccount, namespace: config.namespace }];
  // A backstop, with room for the pods that are still serving shuffle files or shutting down.
  const pods = 2 * (5 * (settings.tokens ?? 1) + 2 * (mostTokensOf(settings) ?? 1) + 1);
  const mirrorPods = settings.mirrorSources?.length ? maxMirrorPods : 0;
  const open = { podSelector: {}, policyTypes: ["Ingress"], ingress: [{}] };
  return [
    [kinds.roleBinding, { metadata, roleRef, subjects }],
    [kinds.networkPolicy, { metadata, spec: config.crews.networkPolicy ? networkPolicy(config, egress) : open }],
    [kinds.resourceQuota, { metadata, spec: { hard: { pods: `${pods + mirrorPods}` } } }],
  ];
}
