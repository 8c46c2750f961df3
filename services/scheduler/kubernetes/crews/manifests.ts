// The pods of a crew, and the Secret that holds their tokens.
import { createHash } from "node:crypto";
import type { V1Container, V1EnvVar, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import type { Crew } from "#lib/cluster/crew.ts";
import { podCommand, podFolder, podLabels, podPorts, podTlsFolder, podUser, podVariables } from "#lib/cluster/pod.ts";
import { amountOf } from "#lib/cluster/quantity.ts";
import type { VcSettings } from "#lib/cluster/virtual-cluster.ts";
import type { ObjectMeta } from "../client.ts";
import type { CrewSettings, OperatorConfig } from "../config.ts";
import type { Pod } from "../kinds.ts";
import { labelsOf, namespaceOf } from "../tenants/namespace.ts";
import type { CrewRole } from "./plan.ts";

/** On pods and Secrets: `pool`, or the id of the job. */
export const crewLabel = "orrery.dev/crew";
export const versionAnnotation = "orrery.dev/pod-version";

/** The kernel's limit covers only its buffers, and Node needs room too. */
const memory = { reservedBytes: 160 * 2 ** 20, kernelShare: 0.7 };
const cacheShare = 0.4;
const compilerCacheBytes = 2 ** 29;
/** Kubernetes would leave a pod on a lost node for five minutes. */
const lostNodeSeconds = 20;

export interface NamedCrew extends Crew {
  /** The ScopeJob's. */
  readonly jobName?: string;
}

/** What all of a crew's pods are made from. */
export interface Template {
  readonly image: string;
  readonly tokenSize: CrewSettings["tokenSize"];
  readonly version: string;
}

export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 10);
}

export function templateOf({ crews, token }: OperatorConfig, settings: VcSettings | undefined): Template {
  const [image, tokenSize] = [settings?.image ?? crews.image, { ...crews.tokenSize, ...settings?.tokenSize }];
  const { config, resources, podSpec, imagePullSecrets } = crews;
  // The scheduler's token changes with the cluster's secret, as the crews' must.
  return {
    image,
    tokenSize,
    version: digestOf([image, tokenSize, config, resources, podSpec, imagePullSecrets, token]),
  };
}

/** Its Secret's name, with which its pods' names begin. */
export function baseNameOf({ job, jobName = "" }: NamedCrew): string {
  return job ? `${jobName.slice(0, 32).replaceAll(".", "-")}-${digestOf(job)}` : "pool";
}

export function metadataOf(config: OperatorConfig, crew: NamedCrew, name: string): ObjectMeta {
  const labels = { ...labelsOf(config, crew.vc), [crewLabel]: crew.job ?? "pool", [podLabels.job]: crew.jobName };
  return { name, namespace: namespaceOf(config, crew.vc), labels };
}

function particularsOf(
  { crews }: OperatorConfig,
  role: CrewRole,
  { cpu, memory: size, disk }: Template["tokenSize"],
): { settings: object; resources: V1Container["resources"]; disk: string | undefined } {
  if (role !== "vertex") {
    const settings = role === "compiler" ? { cacheBytes: compilerCacheBytes } : {};
    return { settings, resources: crews.resources[role], disk: undefined };
  }
  const settings = {
    ...{ slots: 1, threads: Math.ceil(amountOf(cpu)), diskBytes: amountOf(disk) },
    memoryBytes: Math.floor(memory.kernelShare * (amountOf(size) - memory.reservedBytes)),
    cacheBytes: Math.floor(cacheShare * amountOf(disk)),
  };
  // Without a limit on cores, a vertex uses those that are idle.
  const resources = { requests: { cpu: `${cpu}`, memory: `${size}` }, limits: { memory: `${size}` } };
  return { settings, resources, disk: `${disk}` };
}

/** A pod with no privileges and no way to the API server. It runs the program that its container is named after. */
export function confinedPod(crews: CrewSettings, own: V1Container, volumes: V1Volume[]): V1PodSpec {
  const container: V1Container = {
    ...own,
    imagePullPolicy: crews.imagePullPolicy,
    command: [...podCommand, own.name],
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
  };
  const lostNodes = ["not-ready", "unreachable"].map((taint) => ({
    ...{ key: `node.kubernetes.io/${taint}`, operator: "Exists" },
    ...{ effect: "NoExecute", tolerationSeconds: lostNodeSeconds },
  }));
  return {
    ...crews.podSpec,
    containers: [container],
    volumes,
    imagePullSecrets: crews.imagePullSecrets.map((name) => ({ name })),
    tolerations: [...(crews.podSpec.tolerations ?? []), ...lostNodes],
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 2,
    securityContext: {
      ...{ runAsNonRoot: true, runAsUser: podUser, runAsGroup: podUser, fsGroup: podUser },
      seccompProfile: { type: "RuntimeDefault" },
      ...crews.podSpec.securityContext,
    },
  };
}

export function podOf(config: OperatorConfig, crew: NamedCrew, role: CrewRole, name: string, template: Template): Pod {
  const { crews } = config;
  const { settings, resources, disk } = particularsOf(config, role, template.tokenSize);
  const own = (name: string, fieldPath: string): V1EnvVar => ({ name, valueFrom: { fieldRef: { fieldPath } } });
  const given = { ...crews.config, ...settings, crew: { vc: crew.vc, job: crew.job } };
  const container: V1Container = {
    name: role,
    image: template.image,
    env: [
      { name: podVariables.config, value: JSON.stringify(given) },
      { name: podVariables.token, valueFrom: { secretKeyRef: { name: baseNameOf(crew), key: role } } },
      own(podVariables.name, "metadata.name"),
      own(podVariables.address, "status.podIP"),
      own(podVariables.host, "spec.nodeName"),
    ],
    ports: Object.entries(podPorts).map(([name, containerPort]) => ({ name, containerPort })),
    // No readiness probe: no Service leads here, and its heartbeat says when it can work.
    livenessProbe: {
      httpGet: { path: "/healthz", port: "metrics" },
      initialDelaySeconds: 20,
      timeoutSeconds: 5,
      failureThreshold: 6,
    },
    resources,
    volumeMounts: [
      { name: "scratch", mountPath: podFolder },
      ...(crews.tlsSecret ? [{ name: "tls", mountPath: podTlsFolder, readOnly: true }] : []),
    ],
  };
  const spec = confinedPod(crews, container, [
    { name: "scratch", emptyDir: { sizeLimit: disk } },
    ...(crews.tlsSecret ? [{ name: "tls", secret: { secretName: crews.tlsSecret } }] : []),
  ]);
  const { labels, ...address } = metadataOf(config, crew, name);
  const annotations = { [versionAnnotation]: template.version };
  return { metadata: { ...address, labels: { ...labels, [podLabels.component]: role }, annotations }, spec };
}
