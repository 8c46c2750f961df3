// Ten workers with small disks: what spreads between them, and what they refuse to write.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import getPort from "get-port";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { OrreryClient } from "#lib/client/client.ts";
import { sendForJson } from "#lib/http/request.ts";
import { fanOut } from "#lib/plan/relay-tree.ts";
import { ClusterLauncher } from "#services/job-manager/service/cluster-launcher.ts";
import { ReadHistory } from "#services/job-manager/service/locality.ts";
import { Roster } from "#services/job-manager/service/roster.ts";
import { tokensFrom } from "#services/metadata/tokens.ts";
import { numbers } from "../testing/tenant.ts";
import { eventually, startCluster } from "./testing/cluster.ts";

const [workerCount, mebibyte] = [10, 2 ** 20];
const budget = { slots: 1, threads: 1, memoryBytes: 128 * mebibyte, cacheBytes: 40 * mebibyte };
const limits = { diskBytes: 64 * mebibyte, joinFloorBytes: 4 * mebibyte };
const [workers, cancellations] = [[], []];
let cluster: Awaited<ReturnType<typeof startCluster>>;
let client: OrreryClient;

const sign = (claims) =>
  tokensFrom(JSON.parse(readFileSync(join(cluster.dir, "store.json"), "utf8")).secret).sign(claims);

async function addWorker(name) {
  const [host, dir] = ["127.0.0.1", join(cluster.dir, name)];
  const [listen, metrics] = [
    { host, port: await getPort({ host }) },
    { host, port: await getPort({ host }) },
  ];
  const [url, metadata] = [`http://${host}:${listen.port}`, cluster.processes("metadata").map(({ url }) => url)];
  const token = await sign({ use: "service", role: "vertex" });
  const folders = { dir: join(dir, "data"), cacheDir: join(dir, "cache") };
  mkdirSync(folders.dir, { recursive: true });
  const child = fork(join(cluster.program, "../service.js"), {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    execArgv: [],
  });
  workers.push({ name, url, child, ...folders, metrics: `http://${host}:${metrics.port}/metrics` });
  child.send({
    role: "vertex",
    metrics,
    config: { name, host, listen, url, metadata, token, ...folders, ...budget, ...limits },
  });
  expect(await Promise.race([once(child, "message"), once(child, "exit")])).toContain("ready");
}

beforeAll(async () => {
  cluster = await startCluster(["--workers", "1"]);
  client = new OrreryClient(cluster);
  // It has none of these limits.
  process.kill(cluster.processes("vertex")[0].pid, "SIGSTOP");
  await Promise.all(Array.from({ length: workerCount }, (_, at) => addWorker(`small-${at}`)));
  await client.files.write("/few.csv", numbers(100));
  await client.files.write("/many.csv", numbers(400_000));
  await eventually(async () => (await liveWorkers()).length === workerCount);
});

afterAll(async () => {
  for (const { child } of workers) child.kill("SIGKILL");
  await cluster?.stop();
});

afterEach(async () => {
  for (const cancel of cancellations.splice(0)) await cancel();
  await eventually(() => void expect(workers.flatMap(({ dir }) => readdirSync(dir))).toEqual([]), 20_000);
});

async function liveWorkers() {
  return (await client.admin.status()).members.filter(({ role, state }) => role === "vertex" && state === "live");
}

/** Returns a function that tells by how much the series has risen since, on each process. */
async function rise(processes, series) {
  const readingOf = async ({ metrics }) => {
    const lines = (await (await fetch(metrics)).text()).split("\n");
    return Number(
      lines
        .find((line) => line.startsWith(series))
        .split(" ")
        .at(-1),
    );
  };
  const before = await Promise.all(processes.map(readingOf));
  return () => Promise.all(processes.map(async (each, at) => (await readingOf(each)) - before[at]));
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const served = (kind) => rise(workers, `orrery_vertex_served_bytes_total{kind="${kind}"`);

test("a broadcast leaves its producers four times, however many vertices and workers read it", async () => {
  const [produced, relayed] = [await served("produced"), await served("relayed")];
  const script = "SELECT count(*) FROM 'few.csv' f LEFT JOIN 'many.csv' m ON m.n % 100 + f.n = 99";
  const { rows, job } = await client.query({ script, partitions: 3 * workerCount });
  expect(rows).toEqual([["400000"]]);
  const size = job.stages[0].bytesShuffled;
  const [fromOrigin, fromRelays] = [sum(await produced()), await relayed()];
  expect(fromOrigin / size).toBeLessThan(fanOut + 0.1);
  expect(Math.max(...fromRelays) / size).toBeLessThanOrEqual(fanOut);
  // Each worker needs all but the share that it made.
  expect((fromOrigin + sum(fromRelays)) / size).toBeCloseTo(workerCount - 1, 1);
});

/** Stands in for the manager of a job that stays queued, with one stage that has /many.csv as a resource. */
async function jobWithResource() {
  await client.vcs.set("default", { maxTimeoutSeconds: 86_400 });
  const { id } = await client.jobs.submit({ script: "SELECT 1", timeoutSeconds: 100_000 });
  cancellations.push(() => client.jobs.cancel(id));
  const token = await sign({ use: "job", job: id, as: "vertex", epoch: 0 });
  const [{ plan }] = await client.explain({ script: "SELECT n FROM 'many.csv' WHERE n % 1000 = 7", partitions: 1 });
  const [file] = plan.stages[0].inputs[0].scan.files;
  plan.stages[0].resources = [file];
  const roster = new Roster();
  roster.update(workers.map(({ name, url }) => ({ role: "vertex", name, url, host: "", incarnation: "1", slots: 1 })));
  const manager = { roster, history: new ReadHistory() };
  const job = { id, tokens: { vertex: token }, manager, ended: new AbortController().signal };
  const launcher = new ClusterLauncher(job, { epoch: 1, serial: 0, statement: 0, plan, keepsResults: false });
  const runOn = async ({ name }) => {
    const task = { attempt: launcher.nextAttempt, stage: 0, vertex: 0, producers: [[]] };
    const avoid = roster.live.filter(({ member }) => member.name !== name).map(({ id }) => id);
    const result = await launcher.run(task, new AbortController(), { near: [], avoid, spare: false });
    expect(result).toMatchObject({ kind: "succeeded", metrics: { rowsOut: 400 } });
  };
  // Each read of the store begins with this call. The extent nodes' own counts include hedged reads.
  const opened = await rise(cluster.processes("metadata"), 'orrery_http_request_seconds_count{route="POST /open"');
  const storeReads = async () => sum(await opened());
  return { token, file, runOn, storeReads };
}

test("a resource leaves the store four times, and goes only to its own job", async () => {
  const [other, { token, file, runOn, storeReads }] = [await jobWithResource(), await jobWithResource()];
  const relayed = await served("relayed");
  for (const _ of [1, 2]) await Promise.all(workers.map(runOn));
  expect([await storeReads(), sum(await relayed()) / file.size]).toEqual([fanOut, workerCount - fanOut]);

  const request = { method: "POST", url: `${workers[0].url}/copies`, json: { kind: "files", files: [file] } };
  const bytesFor = async (token) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    return (await (await fetch(request.url, { method: "POST", headers, body: JSON.stringify(request.json) })).blob())
      .size;
  };
  expect([await bytesFor(token), await bytesFor(other.token)]).toEqual([file.size, 0]);
  await expect(sendForJson({ ...request, token: cluster.token })).rejects.toMatchObject({ code: "FORBIDDEN" });
});

test("a relay that is frozen, or whose copy is damaged, is passed over", async () => {
  const { runOn, storeReads } = await jobWithResource();
  for (const worker of workers.slice(0, fanOut)) await runOn(worker);
  const [frozen, damaged] = workers;
  const copy = join(
    damaged.dir,
    readdirSync(damaged.dir, { recursive: true }).find((name) => name.includes("/copy-")),
  );
  writeFileSync(copy, readFileSync(copy, "utf8").replace("\n1007\n", "\n1008\n"));
  frozen.child.kill("SIGSTOP");
  onTestFinished(() => void frozen.child.kill("SIGCONT"));
  await Promise.all(workers.slice(fanOut).map(runOn));
  await runOn(damaged);
  frozen.child.kill("SIGCONT");
  expect(await storeReads()).toBe(workerCount + 1);
  await eventually(async () => (await liveWorkers()).length === workerCount);
});

test.each([
  ["rows", "SELECT a.n, b.n FROM 'some.csv' a, 'some.csv' b, 'some.csv' c"],
  ["spills", "SELECT a.n, b.n, c.n FROM 'some.csv' a, 'some.csv' b, 'some.csv' c ORDER BY a.n * b.n + c.n"],
])("a runaway join is stopped by its %s, long before its end", async (_, script) => {
  await client.files.write("/some.csv", numbers(2000), { overwrite: true });
  await client.vcs.set("default", { maxJoinGrowth: 100 });
  await expect(client.query({ script, partitions: 1 })).rejects.toMatchObject({
    code: "RUNAWAY_JOIN",
    message: expect.stringMatching(/stage \d+-.*join.* has written [\d.]+ MiB from [\d.]+ KiB of input.* 100 times/),
    hint: expect.stringMatching(/lacks a condition.*maxJoinGrowth/),
  });
});

test("the setting lets a join grow, and a vertex without one has no such limit", async () => {
  const hashes = "md5(CAST(a.n * 10000 + b.n * 100 + c.n AS text)) AS h";
  const script = `CREATE TABLE t AS SELECT ${hashes} FROM 'few.csv' a, 'few.csv' b, 'few.csv' c WHERE c.n < 30`;
  await client.vcs.set("default", {}, { unset: ["maxJoinGrowth"] });
  await expect(client.query(script)).rejects.toMatchObject({ code: "RUNAWAY_JOIN" });
  expect((await client.query("SELECT repeat('x', 80000 + n::int) FROM 'few.csv'")).rows).toHaveLength(100);
  await client.vcs.set("default", { maxJoinGrowth: 0 });
  await client.query(script);
});

test("a vertex that outgrows its disk is stopped, and the statement starts over in more partitions", async () => {
  const script = "SELECT repeat(md5(CAST(n AS text)), 7) FROM 'many.csv'";
  await expect(client.query({ script, partitions: 1 })).rejects.toMatchObject({
    code: "VERTEX_TOO_LARGE",
    message: expect.stringContaining("disk of 64 MiB"),
    hint: expect.stringContaining("tokenSize.disk"),
  });
  const { id } = await client.jobs.submit({ script });
  expect((await client.jobs.wait(id)).error).toBeUndefined();
  const { events } = await client.jobs.logs(id);
  expect(events.map(({ message }) => message).join("\n")).toMatch("ran out of disk, and starts over");
});
