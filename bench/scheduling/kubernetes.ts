// The release "orrery" in the cluster that KUBECONFIG names.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { podPorts } from "#lib/cluster/pod.ts";
import { present } from "#lib/errors/assert.ts";
import { delay } from "#lib/time/delay.ts";
import { KubeClient, type KubeObject } from "#services/scheduler/kubernetes/client.ts";
import { Informer } from "#services/scheduler/kubernetes/control/informer.ts";
import { kind, kinds, type Manifest } from "#services/scheduler/kubernetes/kinds.ts";
import { isFinished, type ScopeJob, scopeJobs } from "#services/scheduler/kubernetes/resources/scope-job.ts";
import { virtualClusters } from "#services/scheduler/kubernetes/resources/virtual-cluster.ts";
import { benchTokens, benchVc, type Venue } from "./venue.ts";

const [release, namespace, label] = ["orrery", "default", "orrery-bench"];
const batchJobs = kind<Manifest & { status?: { conditions?: { type: string }[] } }>("batch/v1", "Job", "jobs");

async function kubectl(...args: string[]): Promise<string> {
  return (await promisify(execFile)("kubectl", args, { maxBuffer: 2 ** 26 })).stdout;
}

function newMetadata(): KubeObject["metadata"] {
  return { name: `bench-${randomUUID().slice(0, 8)}`, namespace, labels: { [label]: "yes" } };
}

export class KubernetesVenue implements Venue {
  private readonly kube = new KubeClient();
  private readonly waiters = new Map<string, (job: ScopeJob) => void>();
  private readonly inTurn = pLimit(4);

  constructor(private readonly size: { tokens: number; memory?: string } = { tokens: benchTokens }) {}

  async open(): Promise<void> {
    const jobs = new Informer(this.kube, scopeJobs, label);
    jobs.on("change", (job) => isFinished(job) && this.waiters.get(job.metadata.name)?.(job));
    await jobs.start();
  }

  async setWarmPool(warmPool: number): Promise<void> {
    const { tokens, ...tokenSize } = this.size;
    const spec = { tokens, warmPool, namespaces: [namespace], tokenSize: { cpu: "100m", ...tokenSize } };
    const { metadata } = await this.kube.apply(virtualClusters, { metadata: { name: benchVc }, spec });
    for (; ; await delay(500)) {
      const { conditions = [], warmPods = 0 } = (await this.kube.get(virtualClusters, metadata))?.status ?? {};
      if (conditions[0]?.observedGeneration === metadata.generation && warmPods >= warmPool) return delay(3000);
    }
  }

  async run(script: string): Promise<void> {
    const metadata = newMetadata();
    const ended = new Promise<ScopeJob>((resolve) => this.waiters.set(metadata.name, resolve));
    const spec = { virtualCluster: benchVc, language: "sql", script } as const;
    await this.inTurn(() => this.kube.create(scopeJobs, { metadata, spec }));
    const { status } = await ended;
    if (status?.phase !== "Succeeded") throw new Error(status?.message);
  }

  /** The peer: Kubernetes' own Job, with one pod of the same image that only starts Node. */
  async runEmptyJob(): Promise<void> {
    const { image } = present((await this.leader()).spec.containers[0]);
    const pod = { restartPolicy: "Never", containers: [{ name: "empty", image, command: ["node", "-e", ""] }] };
    const { metadata } = await this.kube.create(batchJobs, {
      metadata: newMetadata(),
      spec: { template: { spec: pod } },
    });
    const query = { resourceVersion: present(metadata.resourceVersion), labelSelector: label, timeoutSeconds: 300 };
    for await (const { type, object } of this.kube.watch(batchJobs, query)) {
      if (type === "ERROR" || object.metadata.uid !== metadata.uid) continue;
      if (object.status?.conditions?.some((each) => each.type === "Complete")) return;
    }
    throw new Error("the empty Job did not complete");
  }

  async metrics(): Promise<string> {
    const { name } = (await this.leader()).metadata;
    // From within, since a NetworkPolicy would stop the API server's proxy.
    const script = `fetch("http://127.0.0.1:${podPorts.metrics}/metrics").then((r) => r.text()).then(console.log)`;
    return kubectl("exec", "-n", release, name, "--", "node", "-e", script);
  }

  async close(): Promise<void> {
    await kubectl("delete", "scopejobs,jobs", "-n", namespace, "-l", label, "--wait=false");
    await kubectl("delete", "virtualcluster", benchVc, "--ignore-not-found");
  }

  private async leader(): Promise<NonNullable<typeof kinds.pod.type>> {
    const lease = await this.kube.get(kinds.lease, { name: `${release}-scheduler`, namespace: release });
    const name = present(lease?.spec.holderIdentity, "the leading operator");
    return present(await this.kube.get(kinds.pod, { name, namespace: release }));
  }
}
