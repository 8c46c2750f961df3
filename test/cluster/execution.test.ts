// Jobs on real processes, of which the tests kill, freeze and damage one at a time.
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { OrreryClient } from "#lib/client/client.ts";
import { sendForJson } from "#lib/http/request.ts";
import { eventually, startCluster } from "./testing/cluster.ts";

const [rowCount, factorCount, keyCount] = [100_000, 4900, 10];
let cluster: Awaited<ReturnType<typeof startCluster>>;
let client: OrreryClient;

const linesOf = (header, count, line) =>
  `${header}\n${Array.from({ length: count }, (_, at) => `${line(at)}\n`).join("")}`;

beforeAll(async () => {
  cluster = await startCluster(["--memory", "600MB"]);
  client = new OrreryClient(cluster);
  await client.files.write(
    "/numbers.csv",
    linesOf("k,v", rowCount, (v) => `${v % keyCount},${v}`),
  );
  await client.files.write("/factors.csv", linesOf("f", factorCount, String));
  await client.query(`
    CREATE EXTERNAL TABLE numbers (k int, v bigint) USING csv WITH (header = true) LOCATION '/numbers.csv';
    CREATE EXTERNAL TABLE factors (f bigint) USING csv WITH (header = true) LOCATION '/factors.csv'`);
});

afterAll(() => cluster?.stop());

const workers = () => cluster.processes("vertex");
const filesOf = (folder) =>
  readdirSync(join(cluster.dir, folder), { recursive: true }).map((name) => join(cluster.dir, folder, name));

afterEach(async ({ task }) => {
  if (task.result.state === "fail") console.error(cluster.logs());
  await eventually(() => void expect(workers().flatMap(({ name }) => filesOf(name))).toEqual([]), 20_000);
});

const logOf = async (id) => (await client.jobs.logs(id)).events.map(({ message }) => message).join("\n");

function freeze({ pid }) {
  process.kill(pid, "SIGSTOP");
  const thaw = () => process.kill(pid, "SIGCONT");
  onTestFinished(thaw);
  return thaw;
}

/** A file of an attempt that has ended and has written several partitions. */
function finishedShuffleFile({ name }) {
  const paths = filesOf(name);
  const hasEnded = (path) => !paths.includes(join(path, "../../../temporary"));
  return paths.find((path) => /shuffle\/target=[1-9]\d*\/.*parquet$/.test(path) && hasEnded(path)) ?? false;
}

/** Returns when its second stage, which has a few seconds of work, has left `shuffleFile` on the first worker. */
async function startSlowJob() {
  const script = "SELECT k, count(*) FROM numbers JOIN factors ON (v + f) % 7 = 3 GROUP BY k";
  const { id } = await client.jobs.submit({ name: "slow", language: "sql", script, partitions: 12, interactive: true });
  return {
    shuffleFile: await eventually(() => finishedShuffleFile(workers()[0])),
    async finish() {
      const job = await client.jobs.wait(id);
      expect(job.error).toBeUndefined();
      const count = String(((rowCount / keyCount) * factorCount) / 7);
      expect((await client.results(id)).rows.sort()).toEqual(
        [...Array(keyCount).keys()].map((k) => [String(k), count]),
      );
      return { ...job, log: await logOf(id) };
    },
  };
}

test("a job writes a file, a file set and a table from many vertices, and replaces its own input", async () => {
  await client.files.write(
    "/own.csv",
    linesOf("0", 1000, (at) => at + 1),
  );
  const script = `
    @rows = EXTRACT n int FROM "/own.csv" USING Extractors.Csv();
    OUTPUT @rows TO "/own.csv" ORDER BY n DESC USING Outputters.Csv(outputHeader: true, quoting: false);
    OUTPUT @rows TO "/set/part-{*}.csv" USING Outputters.Csv();`;
  const { job } = await client.query({ language: "scope", script, partitions: 3 });
  expect(job.outputs.sort()).toEqual(["/own.csv", ...[0, 1, 2].map((part) => `/set/part-0000${part}.csv`)]);
  expect(await client.files.readText("/own.csv")).toBe(linesOf("n", 1001, (at) => 1000 - at).replaceAll("\n", "\r\n"));
  const copy = "CREATE TABLE copy AS SELECT * FROM numbers; SELECT 1; SELECT count(*), sum(v) FROM copy";
  expect((await client.query({ script: copy, partitions: 3 })).rows).toEqual([["100000", "4999950000"]]);
  expect((await client.query("-- nothing to do")).job.state).toBe("Succeeded");
});

test("a worker fetches only the columns that are read, and gets the same split again", async () => {
  const wide = "SELECT v, md5(CAST(v AS text)) || md5(CAST(-v AS text)) AS filler FROM numbers";
  await client.query(`CREATE TABLE wide AS ${wide}`);
  const cached = () =>
    new Map(
      filesOf("cache")
        .filter((path) => /vertex.*cached-/.test(path))
        .map((path) => [path, statSync(path)]),
    );
  const before = cached();
  for (const _ of [1, 2, 3]) expect((await client.query("SELECT sum(v) FROM wide")).rows).toEqual([["4999950000"]]);
  const added = [...cached()].filter(([path]) => !before.has(path));
  expect(added.map(([, { size, blocks }]) => blocks * 512 < size / 4)).toEqual([true]);
});

test("workers and the compiler refuse a request without the right token", async () => {
  const { id } = await client.jobs.submit({ name: "one", language: "sql", script: "SELECT 1", interactive: true });
  await client.jobs.wait(id);
  const { token, results } = await cluster.metadata().openResults({ id });
  const [{ url }] = results[0].parts;
  const { origin } = new URL(url);
  const codeOf = (method, url, token, json?) =>
    sendForJson({ method, url, token, json }).then(
      () => "done",
      ({ code }) => code,
    );
  const pull = { attempts: [] };
  const compile = { name: "", language: "sql", script: "SELECT 1", workers: 1 };
  const explain = `${cluster.processes("compiler")[0].url}/explain`;
  expect(
    await Promise.all([
      codeOf("GET", url, undefined),
      codeOf("GET", url, "made-up"),
      codeOf("POST", explain, "made-up", compile),
      codeOf("GET", url, cluster.token),
      codeOf("GET", url.replace(id, randomUUID()), token),
      codeOf("POST", `${origin}/shuffle`, token, pull),
      codeOf("POST", `${origin}/listShuffle`, cluster.token, pull),
      codeOf("POST", explain, token, compile),
      codeOf("GET", `${origin}/results/${id}/..%2F..%2Fcluster.json`, token),
    ]),
  ).toEqual([...Array(3).fill("UNAUTHENTICATED"), ...Array(5).fill("FORBIDDEN"), "RESULT_LOST"]);
  const outcomes = [];
  for (const method of ["GET", "DELETE", "GET"]) outcomes.push(await codeOf(method, url, token));
  expect(outcomes).toEqual(["done", "done", "RESULT_LOST"]);
});

test("a short query passes a long job, and cancelling that leaves nothing behind", async () => {
  const script = "SELECT count(*) FROM numbers a JOIN numbers b ON (a.v + b.v) % 7 = 3, factors WHERE f + a.v <> b.v";
  const { id } = await client.jobs.submit({ name: "endless", language: "sql", script });
  await eventually(async () => (await client.jobs.show(id)).progress ?? false);
  expect((await client.query("SELECT 1")).rows).toEqual([["1"]]);
  expect((await client.jobs.cancel(id)).state).toBe("Cancelled");
});

test("a query that does not fit its slot gets a whole worker, and then starts over in partitions", async () => {
  const texts = "SELECT string_agg(repeat(md5(CAST(v AS text)), 50), '' ORDER BY v) AS s FROM numbers GROUP BY v % 999";
  const { job, rows } = await client.query(`SELECT sum(length(s)) FROM (${texts}) t`);
  expect(rows).toEqual([[String(rowCount * 32 * 50)]]);
  expect(await logOf(job.id)).toMatch(/gets a worker to itself\n.*starts over in 8 partitions/);
});

test("damaged shuffle output and a killed worker are made good", async () => {
  const job = await startSlowJob();
  const bytes = readFileSync(job.shuffleFile);
  bytes[30] ^= 1;
  writeFileSync(job.shuffleFile, bytes);
  const killed = workers()[1];
  process.kill(killed.pid, "SIGKILL");
  const { log } = await job.finish();
  expect(log).toMatch(`lost ${killed.name}`);
  expect(log).toMatch(/failed on .*: its shuffle output was lost/);
});

test("a job manager's successor keeps the finished vertices, though a worker is frozen", async () => {
  await eventually(async () => (await client.admin.status()).members.every(({ state }) => state === "live"));
  const job = await startSlowJob();
  // Holds the job until a checkpoint is due, and not for so long that the first worker counts as dead.
  const [thawFirst, thaw] = workers().map(freeze);
  await sleep(1500);
  thawFirst();
  process.kill(cluster.processes("job-manager")[0].pid, "SIGKILL");
  const { epoch, log } = await job.finish().finally(thaw);
  expect(epoch).toBe(2);
  expect(log).toMatch(/kept [1-9]\d* finished/);
  expect(log).not.toMatch("could not be saved");
});

test("a job waits while there is no compiler, no metadata service or no worker", async () => {
  const thaws = [...cluster.processes("compiler"), ...workers()].map(freeze);
  const isDead = ({ role, state }) => !["compiler", "vertex"].includes(role) || state === "dead";
  await eventually(async () => (await client.admin.status()).members.every(isDead));
  const script = "SELECT count(*) FROM numbers";
  const { id } = await client.jobs.submit({ name: "patient", language: "sql", script, interactive: true });
  await eventually(async () => (await client.jobs.show(id)).state === "Running");
  thaws[0]();
  await eventually(async () => (await client.jobs.show(id)).progress ?? false);
  process.kill(cluster.processes("metadata")[0].pid, "SIGKILL");
  for (const thaw of thaws) thaw();
  expect((await client.jobs.wait(id)).state).toBe("Succeeded");
  expect((await client.results(id)).rows).toEqual([["100000"]]);
  expect(await logOf(id)).toMatch("waiting for a worker");
});
