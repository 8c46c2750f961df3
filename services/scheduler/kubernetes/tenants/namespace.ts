// The namespace in which a virtual cluster's pods run, and what guards it.
import { podLabels, podPorts } from "#lib/cluster/pod.ts";
import { mostTokensOf, type VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { Kind, KubeObject, OwnerReference } from "../client.ts";
import type { OperatorConfig } from "../config.ts";
import { kinds, type Manifest } from "../kinds.ts";

const name = "orrery";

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

function networkPolicy(config: OperatorConfig): object {
  const standing = (...components: string[]): object => ({
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": config.namespace } },
    podSelector: {
      matchLabels: { [podLabels.instance]: config.instance },
      matchExpressions: [{ key: podLabels.component, operator: "In", values: components }],
    },
  });
  const [neighbours, ports] = [{ podSelector: {} }, [{ port: podPorts.http }]];
  const { scrapers } = config.crews;
  return {
    podSelector: {},
    policyTypes: ["Ingress", "Egress"],
    ingress: [
      { from: [neighbours, standing("frontend")], ports },
      // A rule without peers would admit everybody.
      ...(scrapers.length > 0 ? [{ from: scrapers, ports: [{ port: podPorts.metrics }] }] : []),
    ],
    egress: [
      { to: [neighbours, standing("metadata", "extent-node", "compiler", "scheduler")], ports },
      // Where the resolver runs differs among clusters.
      { ports: ["UDP", "TCP"].map((protocol) => ({ protocol, port: 53 })) },
    ],
  };
}

/** In order: the binding is what allows the rest. */
export function guardsOf(config: OperatorConfig, vc: string, settings: VcSettings): [Kind<Manifest>, Manifest][] {
  const metadata = { name, namespace: namespaceOf(config, vc), labels: labelsOf(config, vc) };
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: config.crewRole };
  const subjects = [{ kind: "ServiceAccount", name: config.serviceAccount, namespace: config.namespace }];
  // A backstop, with room for the pods that are still serving shuffle files or shutting down.
  const pods = 2 * (5 * (settings.tokens ?? 1) + 2 * (mostTokensOf(settings) ?? 1) + 1);
  const open = { podSelector: {}, policyTypes: ["Ingress"], ingress: [{}] };
  return [
    [kinds.roleBinding, { metadata, roleRef, subjects }],
    [kinds.networkPolicy, { metadata, spec: config.crews.networkPolicy ? networkPolicy(config) : open }],
    [kinds.resourceQuota, { metadata, spec: { hard: { pods: `${pods}` } } }],
  ];
}
