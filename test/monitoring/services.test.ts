// The metrics and logs of real processes.
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { eventually, startCluster } from "../cluster/testing/cluster.ts";

const size = 300_000;
let cluster: Awaited<ReturnType<typeof startCluster>>;
let client: OrreryClient;
let jobs: string[];

beforeAll(async () => {
  cluster = await startCluster(["--workers", "1"]);
  client = new OrreryClient(cluster);
  await client.files.write("/private-name", [randomBytes(size)]);
  await buffer((await client.files.read("/private-name")).bytes);
  const scripts = ["CREATE TABLE t AS SELECT 'private text' AS a", "SELECT private_column"];
  jobs = await Promise.all(scripts.map(async (script) => (await client.jobs.submit({ script })).id));
  for (const id of jobs) await client.jobs.wait(id);
  await fetch(`${cluster.server}/private-route`, { headers: { authorization: `Bearer ${cluster.token}` } });
});
afterAll(() => cluster.stop());

const textOf = async ({ metrics }) => (await fetch(metrics)).text();

async function samplesOf(role) {
  const samples = (await textOf(cluster.processes(role)[0])).matchAll(/^(orrery_.*) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, series, value]) => [series, Number(value)]));
}

test("every process serves metrics on loopback, with no label that a user chose", async () => {
  for (const each of cluster.processes()) {
    const text = await textOf(each);
    expect(each.metrics).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(text).toMatch(/^process_cpu_seconds_total \d/m);
    expect(text).not.toMatch(new RegExp(["private", ...jobs].join("|")));
  }
});

test("the metrics count what was done", async () => {
  const [frontend, node] = [await samplesOf("frontend"), await samplesOf("extent-node")];
  expect(frontend).toMatchObject({
    'orrery_frontend_submissions_total{kind="job"}': 2,
    'orrery_http_request_seconds_count{route="GET /v1/files/content"}': 1,
    'orrery_http_errors_total{code="NOT_FOUND",fault="user"}': 1,
  });
  const byteCounts = [
    frontend['orrery_http_bytes_total{direction="received"}'],
    frontend['orrery_http_bytes_total{direction="sent"}'],
    node['orrery_node_disk_bytes_total{direction="written"}'],
    node.orrery_node_used_bytes,
  ];
  expect(byteCounts.map((bytes) => Math.floor(bytes / size))).toEqual([1, 1, 1, 1]);
  expect(await samplesOf("compiler")).toMatchObject({
    'orrery_compilations_total{outcome="ok"}': 1,
    'orrery_compilations_total{outcome="user"}': 1,
  });
  expect(await samplesOf("vertex")).toHaveProperty(['orrery_vertex_attempt_seconds_count{outcome="succeeded"}']);
});

test("logs are JSON, name a job in each service that it passes, and hold no token or script", async () => {
  const rolesOfJob = new Set();
  for (const { role, name } of cluster.processes()) {
    const text = readFileSync(join(cluster.dir, "logs", `${name}.log`), "utf8");
    expect(text).not.toMatch(/private|eyJ/);
    for (const line of text.trimEnd().split("\n").map(JSON.parse)) {
      expect(Object.keys(line)).toEqual(expect.arrayContaining(["level", "time", "msg"]));
      if (line.job === jobs[0]) rolesOfJob.add(role);
    }
  }
  expect([...rolesOfJob].sort()).toEqual(["compiler", "frontend", "job-manager", "scheduler", "vertex"]);
});

test("extents are counted by the copies that they have left", async () => {
  const shortOf = (samples) => [0, 1, 2].map((copies) => samples[`orrery_store_short_extents{copies="${copies}"}`]);
  const before = await samplesOf("metadata");
  expect(shortOf(before)).toEqual([0, 0, 0]);
  const frozen = cluster.processes("extent-node").slice(1);
  for (const { pid } of frozen) process.kill(pid, "SIGSTOP");
  try {
    await eventually(async () => {
      const samples = await samplesOf("metadata");
      expect(shortOf(samples)).toEqual([0, before.orrery_store_extents, 0]);
      expect(samples['orrery_members{component="extent-node"}']).toBe(1);
    }, 15_000);
  } finally {
    for (const { pid } of frozen) process.kill(pid, "SIGCONT");
  }
});

test("`orrery up` says in plain words why a service cannot start", async () => {
  await cluster.down();
  const [first, second] = [1, 2].map((number) => join(cluster.dir, `extent-node-${number}`, "node.json"));
  writeFileSync(second, readFileSync(first));
  await expect(cluster.up()).rejects.toThrow(
    /^error.*extent-node-2[^{\n]*it is the disk of extent-node-1 in the store \w+$/m,
  );
});
