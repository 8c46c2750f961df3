// What the chart renders, and what its accounts may do. Nothing here disturbs the shared release.
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { podCommand, podFolder, podPorts, podUser } from "#lib/cluster/pod.ts";
import { vcSettingsSchema } from "#lib/cluster/virtual-cluster.ts";
import schema from "../../charts/orrery/values.schema.json" with { type: "json" };
import { apply, attempt, get, helm, kubectl, list, restrictedNamespace } from "./testing/commands.ts";
import { portForward } from "./testing/port-forward.ts";
import { chart, type Frontend, release } from "./testing/release.ts";

const production = ["-f", `${chart}/values-production.yaml`];
const objectsIn = (yaml) => parseAllDocuments(yaml).flatMap((document) => document.toJS() ?? []);
const account = (component) => `--as=system:serviceaccount:orrery:orrery-${component}`;

let frontend: Frontend;
beforeAll(async () => {
  frontend = await release.connect();
});
afterAll(() => frontend?.close());

test("[core] an install has three live extent nodes of the volumes' size, and the samples", async () => {
  const { members, collectionHeld } = await frontend.client.admin.status();
  const nodes = members.filter(({ role, state }) => role === "extent-node" && state === "live");
  expect([nodes.length, collectionHeld]).toEqual([3, false]);
  for (const { usedBytes, freeBytes } of nodes) expect(usedBytes + freeBytes).toBeLessThanOrEqual(10 * 2 ** 30);
  expect(await frontend.orrery("fs", "cat", "/samples/accounts/asia.csv")).toMatch(/^account,plan,since\n/);
});

test("[core] a client of PostgreSQL queries through its Service", async () => {
  const { url, close } = await portForward(release.namespace, `service/${release.name}-postgres`, 5432);
  onTestFinished(close);
  const client = new pg.Client({
    host: "127.0.0.1",
    port: Number(new URL(url).port),
    user: "default",
    password: frontend.token,
  });
  await client.connect();
  const { rows } = await client
    .query("SELECT count(*) > $1 AS any FROM '/samples/accounts/asia.csv'", [0])
    .finally(() => client.end());
  expect(rows).toEqual([{ any: true }]);
});

test.each([
  ["metadata", ["metadata", "extent-node", "frontend", "scheduler", "compiler", "crews"]],
  ["extent-node", ["metadata", "extent-node", "frontend", "scheduler", "compiler", "crews"]],
  ["compiler", ["frontend", "crews"]],
  ["scheduler", ["frontend", "compiler", "crews"]],
  ["nats", ["metadata"]],
  ["redis", ["metadata"]],
])("[core] the NetworkPolicy of %s admits just its callers", async (component, callers) => {
  const { ingress } = (await get(`networkpolicy/orrery-${component}`, "-n", release.namespace)).spec;
  const { from } = ingress.find(({ ports }) => ["http", "client"].includes(ports[0].port));
  const nameOf = ({ podSelector }) => podSelector?.matchLabels["app.kubernetes.io/component"] ?? "crews";
  expect(from.map(nameOf)).toEqual(callers);
});

test("[core] it renders the same twice, and holds no Secret", async () => {
  const [first, second] = await Promise.all([release.render(), release.render()]);
  expect(first).toBe(second);
  expect(objectsIn(first).filter(({ kind }) => kind === "Secret")).toEqual([]);
});

test("it agrees with the programs on commands, ports, folders and settings", async () => {
  const pods = objectsIn(await release.render()).flatMap(({ spec }) => spec?.template?.spec ?? []);
  const services = pods.filter(({ containers: [{ ports, command }] }) => ports && command?.[0] === "node");
  expect(services).toHaveLength(5);
  for (const { securityContext, containers } of services) {
    const [{ name, command, ports, volumeMounts }] = containers;
    expect(command).toEqual([...podCommand, name]);
    expect(Object.fromEntries(ports.map(({ name, containerPort }) => [name, containerPort]))).toEqual({
      ...podPorts,
      ...(name === "frontend" && { postgres: 5432 }),
    });
    expect([securityContext.runAsUser, volumeMounts[0].mountPath]).toEqual([podUser, podFolder]);
  }
  const settings = Object.keys(schema.properties.defaultVirtualCluster.properties);
  expect(new Set(settings)).toEqual(new Set(Object.keys(vcSettingsSchema.shape)));
});

test("values that are zero, false or empty reach the operator and the pods", async () => {
  const defaultVirtualCluster = { maxJoinGrowth: 0, namespaces: [], queueTimeoutSeconds: 2_000_000 };
  const yaml = await release.render({
    defaultVirtualCluster,
    networkPolicy: { enabled: false },
    podSpec: { hostUsers: true },
    scheduler: { podSpec: { hostUsers: false } },
  });
  const { spec } = objectsIn(yaml).find(
    (each) => each.kind === "Deployment" && each.metadata.name === "orrery-scheduler",
  );
  const { hostUsers, containers } = spec.template.spec;
  const { defaultVc, crews } = JSON.parse(containers[0].env[0].value);
  expect([hostUsers, crews.networkPolicy]).toEqual([false, false]);
  expect(defaultVc).toEqual({ tokens: 4, maxTokens: 8, ...defaultVirtualCluster });
});

test("the API server accepts production values with every option on", async () => {
  const yaml = await release.render(
    {
      ingress: { enabled: true, host: "orrery.example", tlsSecret: "certificate", className: "any" },
      image: { pullSecrets: ["puller"] },
      oidc: { issuer: "https://id.example", clientId: "orrery", clientSecret: { secretName: "id" } },
      networkPolicy: { frontendFrom: [{ podSelector: {} }] },
      podSpec: { nodeSelector: { pool: "data" } },
      crds: { install: false },
    },
    ...production,
  );
  // Under other names, since the volumes of the release that is there cannot change.
  const objects = objectsIn(yaml).map((each) => ({
    ...each,
    metadata: { ...each.metadata, name: `${each.metadata.name}-trial` },
  }));
  expect(await apply(objects, "--dry-run=server", "--validate=strict")).toContain("ingress.networking.k8s.io/");
  await helm("lint", "--strict", chart, ...production);
});

test.each([
  [{ extentNodes: { replicas: 2 } }, /extentNodes.replicas/],
  [{ nats: { replicas: 2 } }, /nats.replicas/],
  [{ metadata: { replica: 3 } }, /replica\b/],
  [{ ingress: { enabled: true } }, /needs ingress.host/],
  [{ tls: { enabled: true, secret: "only-one" } }, /go together/],
  [{ oidc: { issuer: "https://id.example", clientId: "orrery" } }, /needs oidc.publicUrl/],
  [{ jobs: { namespacePrefix: "kube-" } }, /would give the operator the namespace kube-system/],
])("%j is refused", (values, reason) => expect(release.render(values)).rejects.toThrow(reason));

test("each pod has only the keys that it needs, and only the operator an API token", async () => {
  const held = {};
  for (const component of ["extent-node", "metadata", "frontend", "compiler", "scheduler", "nats", "redis"]) {
    const [{ env, volumeMounts = [] }] = (await release.pods(component))[0].spec.containers;
    held[component] = [
      ...env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef?.key ?? []),
      ...volumeMounts.flatMap(({ mountPath }) => (mountPath.includes("serviceaccount") ? "API" : [])),
    ].join(" ");
  }
  expect(held).toEqual({
    "extent-node": "extent-node store storage-key",
    metadata: "metadata store secret nats-password redis-password",
    frontend: "frontend",
    compiler: "compiler",
    scheduler: "scheduler API",
    nats: "nats-password",
    redis: "redis-password",
  });
});

test("an extent node is in the zone of its Kubernetes node", async () => {
  const [{ metadata, spec }] = await release.pods("extent-node");
  const node = (await list("nodes")).find(({ metadata }) => metadata.name === spec.nodeName);
  const { members } = await frontend.client.admin.status();
  const zone = node.metadata.labels["topology.kubernetes.io/zone"] ?? spec.nodeName;
  expect(members.find(({ name }) => name === metadata.name).zone).toBe(zone);
});

test("the namespace refuses a pod that is not restricted", async () => {
  const made = release.kubectl("run", "plain", "--image=any", "--dry-run=server");
  await expect(made).rejects.toThrow(/violates PodSecurity "restricted/);
});

test.each([
  ["scheduler", "list scopejobs.orrery.dev -A", "yes"],
  ["scheduler", "get secret/orrery-root -n orrery", "no"],
  ["scheduler", "list secrets -A", "no"],
  ["scheduler", "create pods -n orrery", "no"],
  ["scheduler", "delete pods -n default", "no"],
  ["scheduler", "create clusterrolebindings -A", "no"],
  ["extent-node", "get nodes -A", "yes"],
  ["extent-node", "get secret/orrery-root -n orrery", "no"],
])("may the %s %s? %s", async (component, what, answer) => {
  const { stdout } = await attempt("kubectl", ["auth", "can-i", ...what.split(" "), account(component)]);
  expect(stdout.trim()).toBe(answer);
});

test("the operator changes only namespaces with its prefix, and binds only its own role", async () => {
  const asOperator = (line) => kubectl(...line.split(" "), account("scheduler"), "--dry-run=server");
  const bind = (namespace, subject) =>
    asOperator(`create rolebinding trial -n ${namespace} --clusterrole orrery-crews --serviceaccount ${subject}`);
  await restrictedNamespace("orrery-vc-trial");
  try {
    await asOperator("label namespace orrery-vc-trial a=b");
    await asOperator("delete namespace orrery-vc-trial");
    await bind("orrery-vc-trial", "orrery:orrery-scheduler");
    for (const refused of [
      () => asOperator("create namespace other"),
      () => asOperator("delete namespace orrery"),
      () => asOperator("label namespace orrery a=b"),
      () => bind("orrery", "orrery:orrery-scheduler"),
    ])
      await expect(refused()).rejects.toThrow("only namespaces that begin with orrery-vc-");
    await expect(bind("orrery-vc-trial", "default:default")).rejects.toThrow("only to itself");
    await expect(asOperator("create namespace orrery-vc-other")).rejects.toThrow("must enforce the restricted");
  } finally {
    await kubectl("delete", "namespace", "orrery-vc-trial");
  }
});

test("the built-in roles cover jobs", async () => {
  const verbs = {};
  for (const { metadata, rules } of await list("clusterroles", "view", "edit", "admin")) {
    const all = rules.filter(({ resources }) => resources?.includes("scopejobs")).flatMap(({ verbs }) => verbs);
    verbs[metadata.name] = ["list", "create"].filter((verb) => all.includes(verb));
  }
  expect(verbs).toEqual({ view: ["list"], edit: ["list", "create"], admin: ["list", "create"] });
});
