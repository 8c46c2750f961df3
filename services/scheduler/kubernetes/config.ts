import type { V1PodSpec } from "@kubernetes/client-node";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import type { Quantity } from "#lib/cluster/quantity.ts";
import type { VcSettings } from "#lib/cluster/virtual-cluster.ts";

/** What the chart tells the operator. */
export interface OperatorConfig extends ServiceConfig {
  /** The release's. */
  readonly namespace: string;
  /** The `app.kubernetes.io/instance` of the release's pods, and of all that the operator makes. */
  readonly instance: string;
  /** Its URL, as a pod in another namespace reaches it. */
  readonly frontend: string;
  readonly lease: string;
  readonly serviceAccount: string;
  /** The ClusterRole that it binds to itself in each namespace that it makes. It owns those, so they go with it. */
  readonly crewRole: string;
  /** Followed by a virtual cluster's name, this is the namespace of its pods. */
  readonly namespacePrefix: string;
  /** For the virtual cluster "default", if it has never had any. */
  readonly defaultVc: VcSettings;
  readonly crews: CrewSettings;
}

/** The pods of jobs and of pools. */
export interface CrewSettings {
  readonly image: string;
  readonly imagePullPolicy: string;
  /** Secrets in the release's namespace, which are copied to each virtual cluster's. */
  readonly imagePullSecrets: readonly string[];
  /** Copied likewise. It has the certificate of their pods. */
  readonly tlsSecret?: string;
  /** Goes into each pod's ORRERY_CONFIG, such as where the metadata service is. */
  readonly config: Readonly<Record<string, unknown>>;
  readonly tokenSize: { readonly cpu: Quantity; readonly memory: Quantity; readonly disk: Quantity };
  /** Of job managers and compilers. */
  readonly resources: Readonly<Record<"job-manager" | "compiler", V1PodSpec["containers"][number]["resources"]>>;
  /** Such as `nodeSelector`, `tolerations`, `runtimeClassName` and `priorityClassName`. */
  readonly podSpec: Partial<V1PodSpec>;
  readonly networkPolicy: boolean;
  /** NetworkPolicy peers that may reach the metrics port. */
  readonly scrapers: readonly object[];
  /** How long a pod that has lost its token goes on serving its shuffle files. */
  readonly shuffleGraceSeconds: number;
  /** How long a pool keeps pods beyond its `warmPool` after their last attempt. */
  readonly idleSeconds: number;
}
