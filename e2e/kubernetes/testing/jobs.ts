// Virtual clusters and ScopeJobs, as a user of kubectl sees them.
import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { numbers } from "#test/testing/tenant.ts";
import { apply, eventually, get, kubectl, list } from "./commands.ts";
import { portForward } from "./port-forward.ts";
import { type Frontend, release } from "./release.ts";

const apiVersion = "orrery.dev/v1alpha1";
const namespace = "default";
/** Small enough for a node of two cores to hold every pod of a test. */
const tokenSize = { cpu: "20m", memory: "512Mi" };

/** It is filled in before the file's first test. */
export function connected(): Frontend {
  const frontend = {} as Frontend;
  beforeAll(async () => void Object.assign(frontend, await release.connect()));
  afterAll(() => frontend.close?.());
  return frontend;
}

export function until(probe, wanted, ms = 120_000) {
  return eventually(async () => void expect({ found: await probe() }).toMatchObject({ found: wanted }), ms);
}

export const statusOf = async (name, where = namespace) => (await get(`scopejob/${name}`, "-n", where))?.status ?? {};

export const describe = (name) => kubectl("describe", `scopejob/${name}`, "-n", namespace);

export async function finished(name, ms = 300_000) {
  await until(() => statusOf(name), { completionTime: expect.any(String) }, ms);
  return statusOf(name);
}

export async function podsOf(name, component?) {
  const labels = [`orrery.dev/job=${name}`, ...(component ? [`app.kubernetes.io/component=${component}`] : [])];
  return (await list("pods", "-A", "-l", labels.join())).filter(({ metadata }) => !metadata.deletionTimestamp);
}

/** How many attempts each of these virtual clusters has running. */
export async function busyTokens(...vcs: string[]) {
  const { holderIdentity } = (await get(`lease/${release.name}-scheduler`, "-n", release.namespace)).spec;
  // A NetworkPolicy would stop the API server's proxy.
  const { url, close } = await portForward(release.namespace, `pod/${holderIdentity}`, "metrics");
  const metrics = await fetch(`${url}/metrics`)
    .then((answer) => answer.text())
    .finally(close);
  return vcs.map((vc) =>
    Number(new RegExp(`^orrery_vc_tokens.vc="${vc}",kind="busy". (\\d+)`, "m").exec(metrics)?.[1]),
  );
}

/** A new virtual cluster with the file /n.csv. It goes, with its ScopeJobs, when the test ends. */
export async function newVc({ server, token }: Frontend, spec = {}) {
  const vc = `e2e-${randomUUID().slice(0, 6)}`;
  const set = (changes) => kubectl("patch", `vc/${vc}`, "--type", "merge", "-p", JSON.stringify({ spec: changes }));
  await apply({
    apiVersion,
    kind: "VirtualCluster",
    metadata: { name: vc },
    spec: { namespaces: [namespace], tokenSize, ...spec },
  });
  onTestFinished(async () => {
    await kubectl("delete", "scopejobs", "-A", "-l", `e2e=${vc}`);
    await kubectl("delete", `vc/${vc}`, "--ignore-not-found");
  });
  await kubectl("wait", `vc/${vc}`, "--for=condition=Ready", "--timeout=2m");
  const client = new OrreryClient({ server, token, vc, persistMs: 120_000 });
  await client.files.write("/n.csv", numbers(5000));
  const manifest = (name, jobSpec, where = namespace) => ({
    ...{ apiVersion, kind: "ScopeJob", metadata: { name: `${vc}-${name}`, namespace: where, labels: { e2e: vc } } },
    spec: { virtualCluster: vc, language: "sql", ...jobSpec },
  });
  return {
    ...{ vc, client, set, manifest },
    namespace: (await get(`vc/${vc}`)).status.namespace,
    /** Returns the ScopeJob's name. */
    async submit(name, jobSpec, where?) {
      await apply(manifest(name, jobSpec, where));
      return `${vc}-${name}`;
    },
    logOf: async (name) =>
      (await client.jobs.logs((await statusOf(name)).jobId)).events.map(({ message }) => message).join("\n"),
  };
}
