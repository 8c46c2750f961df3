// The built-in kinds that Orrery uses.
import type { V1LeaseSpec, V1PodSpec, V1PodStatus } from "@kubernetes/client-node";
import type { Kind, KubeObject } from "./client.ts";

export interface Pod extends KubeObject {
  readonly spec: V1PodSpec;
  readonly status?: V1PodStatus;
}

export interface Secret extends KubeObject {
  readonly type?: string;
  /** In base64. */
  readonly data?: Readonly<Record<string, string>>;
  readonly stringData?: Readonly<Record<string, string>>;
}

export interface ConfigMap extends KubeObject {
  readonly data?: Readonly<Record<string, string>>;
}

export interface Lease extends KubeObject {
  readonly spec: Omit<V1LeaseSpec, "acquireTime" | "renewTime"> & { readonly renewTime?: string };
}

/** An object whose fields Orrery only writes. */
export type Manifest = KubeObject & Readonly<Record<string, unknown>>;

export function kind<T extends KubeObject>(apiVersion: string, name: string, plural: string): Kind<T> {
  return { apiVersion, kind: name, plural };
}

const rbac = "rbac.authorization.k8s.io/v1";

export const kinds = {
  pod: kind<Pod>("v1", "Pod", "pods"),
  secret: kind<Secret>("v1", "Secret", "secrets"),
  configMap: kind<ConfigMap>("v1", "ConfigMap", "configmaps"),
  node: kind<KubeObject>("v1", "Node", "nodes"),
  namespace: kind<KubeObject>("v1", "Namespace", "namespaces"),
  event: kind<Manifest>("v1", "Event", "events"),
  resourceQuota: kind<Manifest>("v1", "ResourceQuota", "resourcequotas"),
  lease: kind<Lease>("coordination.k8s.io/v1", "Lease", "leases"),
  networkPolicy: kind<Manifest>("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
  roleBinding: kind<Manifest>(rbac, "RoleBinding", "rolebindings"),
  clusterRole: kind<KubeObject>(rbac, "ClusterRole", "clusterroles"),
  definition: kind<Manifest>("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions"),
};
