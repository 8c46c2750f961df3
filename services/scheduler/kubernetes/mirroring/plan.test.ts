import { expect, test } from "vitest";
import { mirrors } from "../resources/mirror.ts";
import { virtualClusters } from "../resources/virtual-cluster.ts";
import { egressTo } from "../tenants/egress.ts";
import { mirrorPolicyOf } from "../tenants/namespace.ts";
import { plan, renewalMs } from "./plan.ts";
import { operatorConfig as config, exampleMirror, exampleVc } from "./testing/example.ts";

const now = Date.parse("2027-01-04T00:00:00Z");
const info = { commits: 3, lagMs: 2400, asOf: now - 2400, receivedBytes: 10 };
const mirrorWith = (spec = {}, metadata = {}) => ({
  metadata: { ...exampleMirror.metadata, creationTimestamp: "2027-01-02T00:00:00Z", ...metadata },
  spec: { ...exampleMirror.spec, ...spec },
});
const vcWith = (spec) => ({ ...exampleVc, spec: { ...exampleVc.spec, ...spec } });
const planned = (changes = {}, at = now) =>
  plan(config, { mirror: mirrorWith(), vc: exampleVc, all: [], pods: [], ...changes }, at);
const reasonOf = ({ status }) => status.conditions[0].reason;

function podIn(state, metadata = {}) {
  const { create } = planned();
  const status = { containerStatuses: [{ state }] };
  return {
    ...create,
    metadata: { ...create.metadata, creationTimestamp: new Date(now).toISOString(), ...metadata },
    status,
  };
}
const running = podIn({ running: {} });

test("the example is valid, and gets a pod whose tokens are all in Secrets", () => {
  expect([mirrors.spec.parse(exampleMirror.spec), virtualClusters.spec.parse(exampleVc.spec)]).toEqual([
    exampleMirror.spec,
    exampleVc.spec,
  ]);
  const { create, token } = planned();
  const [given, ...secrets] = create.spec.containers[0].env;
  expect([token, create.metadata.namespace, create.spec.automountServiceAccountToken]).toEqual([
    "needed",
    "orrery-vc-standby",
    false,
  ]);
  expect(secrets.map(({ valueFrom }) => valueFrom.secretKeyRef.name)).toEqual([create.metadata.name, "east", "east"]);
  expect(JSON.parse(given.value)).toMatchObject({
    ...{ name: "default.shop", source: { server: "https://orrery.east.example" }, bytesPerSecond: 20 * 2 ** 20 },
    to: { database: "shop", folder: "/receipts" },
  });
});

test("a folder's name is never taken for a variable", () => {
  const folder = "/$(ORRERY_SOURCE_TOKEN)/$$";
  const [{ value }] = planned({ mirror: mirrorWith({ folder }) }).create.spec.containers[0].env;
  expect([value.includes("$"), JSON.parse(value).from.folder]).toEqual([false, folder]);
});

const older = (spec, namespace = "default") =>
  Array.from({ length: 8 }, (_, at) =>
    mirrorWith(spec, { name: `a${at}`, namespace, creationTimestamp: "2027-01-01T00:00:00Z" }),
  );

test.each([
  ["NoVirtualCluster", { vc: undefined }],
  ["NamespaceNotAllowed", { mirror: mirrorWith({}, { namespace: "other" }) }],
  ["NoSource", { mirror: mirrorWith({ source: "west" }) }],
  ["Suspended", { mirror: mirrorWith({ suspend: true }) }],
  ["InvalidSpec", { mirror: mirrorWith({ all: true }) }],
  ["InvalidSpec", { mirror: mirrorWith({ folder: "/../x" }) }],
  ["InvalidSpec", { mirror: mirrorWith({ bytesPerSecond: "1Ki" }) }],
  ["InvalidSpec", { vc: vcWith({ mirrorSources: [{ name: "east", url: "https://me:secret@east", secret: "east" }] }) }],
  ["TooManyMirrors", { all: older({}) }],
])("with %s it loses its pod and its token", (reason, changes) => {
  const outcome = planned({ ...changes, pods: [running], info });
  expect([reasonOf(outcome), outcome.token, outcome.remove, outcome.create]).toEqual([
    reason,
    "none",
    [running],
    undefined,
  ]);
  expect(outcome.status.lagSeconds).toBe(["NoVirtualCluster", "NamespaceNotAllowed"].includes(reason) ? undefined : 2);
});

test("Mirrors that are suspended, or that the virtual cluster does not accept, crowd none out", () => {
  expect(planned({ all: [...older({ suspend: true }), ...older({}, "other")] }).create).toBeDefined();
});

test.each([
  ["Mirroring", running, info],
  ["FirstCopy", running, { ...info, commits: 0 }],
  ["Failing", running, { ...info, problem: "the source is away" }],
  ["Connecting", running, undefined],
  ["Starting", podIn({ waiting: { reason: "ContainerCreating" } }), info],
  ["PodCrashing", podIn({ terminated: { exitCode: 1, message: "not empty" } }), info],
])("its status says %s, and its pod stays", (reason, pod, info) => {
  const outcome = planned({ pods: [pod], info });
  expect(outcome).toMatchObject({ remove: [], create: undefined, token: pod === running ? "kept" : "needed" });
  expect(outcome.status.conditions).toMatchObject([{ reason, status: reason === "Mirroring" ? "True" : "False" }]);
});

test("a pod that is outdated, old or evicted goes, and the next waits until it is gone", () => {
  for (const outcome of [
    planned({ pods: [running], mirror: mirrorWith({ intervalSeconds: 60 }) }),
    planned({ pods: [running] }, now + renewalMs),
    planned({ pods: [{ ...running, status: { phase: "Failed" } }] }),
  ])
    expect([outcome.remove.length, outcome.create]).toEqual([1, undefined]);
  expect(planned({ pods: [podIn({}, { deletionTimestamp: "now" })] })).toMatchObject({ remove: [], create: undefined });
  const waiting = planned({ obstacle: { reason: "PreparingNamespace", message: "" } });
  expect([reasonOf(waiting), waiting.create]).toEqual(["PreparingNamespace", undefined]);
});

test("only the pods of Mirrors may reach the sources", async () => {
  const sources = await egressTo(["https://orrery.east.example"], async () => ["192.0.2.1"]);
  const { podSelector, egress } = mirrorPolicyOf(config, "standby", sources).spec;
  expect(podSelector).toEqual({ matchLabels: { "app.kubernetes.io/component": "mirror" } });
  expect(running.metadata.labels).toMatchObject(podSelector.matchLabels);
  expect(egress.slice(1)).toEqual([{ to: [{ ipBlock: { cidr: "192.0.2.1/32" } }], ports: [{ port: 443 }] }]);
});
