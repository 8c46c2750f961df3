// Upgrades, rollbacks and reinstalls, in a release of their own. It has no operator, since a cluster has only one.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeEach, expect, test } from "vitest";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { apply, attempt, eventually, get, helm, kubectl, restrictedNamespace } from "./testing/commands.ts";
import { portForward } from "./testing/port-forward.ts";
import { chart, type Frontend, Release } from "./testing/release.ts";

const small = { resources: { requests: { cpu: "5m", memory: "64Mi" } } };
const base = { crds: { install: false }, scheduler: { replicas: 0 }, compiler: small, frontend: small, setup: small };
const release = new Release("orrery-trial", { ...base, extentNodes: small, metadata: small, nats: small });
const withNodes = (replicas) => ({ extentNodes: { ...small, replicas } });

const contents = Array.from({ length: 12 }, () => randomBytes(50_000).toString("hex"));

let frontend: Frontend;

async function connect() {
  frontend?.close();
  frontend = await release.connect();
  return frontend.client;
}

async function fill(client) {
  for (const [index, text] of contents.entries()) await client.files.write(`/kept/${index}`, text, { overwrite: true });
}

async function expectWhole(client) {
  for (const [index, text] of contents.entries())
    expect((await client.files.readText(`/kept/${index}`)) === text, `file ${index}`).toBe(true);
  expect(await client.admin.status()).toMatchObject({ underReplicated: 0, collectionHeld: false });
}

async function nodeStates(client) {
  const nodes = (await client.admin.status()).members.filter(({ role }) => role === "extent-node");
  return nodes.map(({ state }) => state).join(" ");
}

async function remove() {
  frontend?.close();
  await attempt("helm", ["uninstall", release.name, "-n", release.namespace, "--ignore-not-found"]);
  await kubectl("delete", "namespace", release.namespace, "--ignore-not-found");
  const kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings";
  await kubectl("delete", kinds, "-l", `app.kubernetes.io/instance=${release.name}`);
}

// Not after each test, so that a failure can still show the pods' logs.
beforeEach(remove);
afterAll(remove);

test("data and tokens survive scaling down by a rollback and by an upgrade, and a reinstall", {
  timeout: 1_200_000,
}, async () => {
  await release.install(withNodes(3));
  let client = await connect();
  const { token } = await client.tokens.create({ role: "reader" });
  await client.files.remove("/samples", { recursive: true });

  await release.install({ ...withNodes(6), podAnnotations: { round: "2" } });
  await fill(client);
  const { members } = await client.admin.status();
  expect(members.filter(({ name, replicas }) => /-[345]$/.test(name) && replicas > 0)).toHaveLength(3);

  await release.helm("rollback", "1", "--wait", "--timeout", "8m");
  await eventually(async () => (await release.pods("extent-node")).length === 3);
  await expectWhole(client);

  // Without waiting, so that the hook may run before the node is back.
  await release.install(withNodes(4), "--wait=false");
  await eventually(async () => (await nodeStates(client)).startsWith("live live live live"), 180_000);
  await fill(client);
  await release.install(withNodes(3));
  await eventually(async () => (await release.pods("extent-node")).length === 3);
  await expectWhole(client);

  await release.helm("uninstall", "--wait", "--cascade", "foreground");
  expect(await release.pods("extent-node")).toEqual([]);
  await release.install(withNodes(3));
  client = await connect();
  await expectWhole(client);
  expect(await client.files.stat("/samples")).toBeUndefined();
  expect(await frontend.tryOrrery(["fs", "ls", "/kept"], { token })).toMatchObject({ status: 0 });
});

test("with production values it serves on without Redis, a NATS server and a metadata pod", async () => {
  const values = { spread: { nodes: "preferred", zones: "preferred" } };
  await release.install(values, "-f", `${chart}/values-production.yaml`);
  const client = await connect();
  await fill(client);

  await release.kubectl("scale", "deployment/orrery-trial-redis", "--replicas=0");
  await eventually(async () => (await release.pods("redis")).length === 0);
  // Longer than a member may be silent.
  await sleep(6000);
  for (const { metadata } of await release.pods("metadata")) {
    const { url, close } = await portForward(release.namespace, `pod/${metadata.name}`, "http");
    const replica = metadataAt([url.replace("http", "https")]).as({ token: frontend.token });
    const states = await nodeStates({ admin: { status: () => replica.status({}) } }).finally(close);
    expect(states, metadata.name).toBe("live live live");
  }

  // One that stays away, so that only a log with three replicas can go on.
  await release.kubectl("patch", "statefulset/orrery-trial-nats", "-p", '{"spec":{"replicas":2}}');
  await release.kubectl("delete", "pod", (await release.pods("metadata"))[0].metadata.name);
  await eventually(async () => (await release.pods("nats")).length === 2);
  await fill(client);
  await expectWhole(client);
});

test("rendered and applied, it runs on the user's own Secret, and says what that lacks", async () => {
  const { namespace } = release;
  const stringData = { store: "ours", secret: randomBytes(32).toString("hex"), "nats-password": "1k-and-more-of-it" };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { namespace, name: "ours" }, stringData };
  const values = { secrets: { existingSecret: "ours" } };
  await restrictedNamespace(namespace);
  await apply(secret);
  await apply(await release.render(values));
  const lastWords = async () => JSON.stringify((await release.pods("setup")).map(({ status }) => status));
  await eventually(async () => (await lastWords()).includes("the Secret ours needs the key"), 120_000);

  await apply({ ...secret, stringData: { ...stringData, "redis-password": "0123456789abcdef" } });
  await release.kubectl("delete", "jobs", "--all");
  await apply(await release.render(values));
  await release.kubectl("wait", "jobs", "--all", "--for=condition=Complete", "--timeout=5m");
  expect(await get("secret/orrery-trial-root", "-n", namespace)).toBeUndefined();
  const client = await connect();
  await fill(client);
  await expectWhole(client);
  expect(await client.files.stat("/samples/cook.usql")).toBeDefined();
});

test("on the user's own NATS and Redis, a drain that cannot end removes nothing and can be taken back", async () => {
  const { namespace } = release;
  const password = randomBytes(16).toString("hex");
  const stringData = {
    ...{ "nats-password": password, nats: `nats://orrery:${password}@own-orrery-nats` },
    ...{ "redis-password": password, redis: `redis://:${password}@own-orrery-redis` },
  };
  await restrictedNamespace(namespace);
  await apply({ apiVersion: "v1", kind: "Secret", metadata: { namespace, name: "own" }, stringData });
  const servers = ["nats", "redis"].flatMap((name) => ["--show-only", `templates/${name}.yaml`]);
  await apply(await helm("template", "own", chart, "-n", namespace, "--set=secrets.existingSecret=own", ...servers));
  const tight = (replicas) => ({
    nats: { external: { secretName: "own", key: "nats" } },
    redis: { external: { secretName: "own", key: "redis" } },
    extentNodes: { ...small, replicas, volume: { size: "16Mi" } },
  });
  await release.install(tight(4));
  expect([...(await release.pods("nats")), ...(await release.pods("redis"))]).toEqual([]);
  const client = await connect();
  await fill(client);
  // More than three nodes can hold three times.
  for (let index = 0; index < 16; index++) await client.files.write(`/bulk/${index}`, randomBytes(2 ** 20));

  await expect(release.install(tight(3), "--timeout", "40s")).rejects.toThrow(/pre-upgrade/);
  expect(await nodeStates(client)).toBe("live live live draining");
  await release.install(tight(4));
  await release.kubectl("wait", "jobs", "--all", "--for=condition=Failed", "--timeout=2m");
  expect(await nodeStates(client)).toBe("live live live live");
  await eventually(() => expectWhole(client));
});
