// What a cluster keeps from one job for the next: row counts, reused results and decoded files.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { OrreryClient } from "#lib/client/client.ts";
import { eventually, startCluster } from "./testing/cluster.ts";

let cluster: Awaited<ReturnType<typeof startCluster>>;
let client: OrreryClient;

beforeAll(async () => {
  cluster = await startCluster(["--memory", "5GB", "--threads", "1"]);
  client = new OrreryClient(cluster);
  await client.query(
    "CREATE TABLE t AS SELECT n, n % 10 AS kind, md5(n::text) AS tag FROM generate_series(1, 600000) n",
  );
});

afterAll(() => cluster?.stop());

const planOf = async ({ job }) => (await client.jobs.record(job.id)).statements[0].plan;
const reads = async (result) => (await planOf(result)).stages.flatMap(({ operators }) => operators).join("\n");
async function listed() {
  const names = [];
  for await (const { path } of client.files.list("/", { recursive: true })) names.push(path);
  return names
    .filter((path) => path.startsWith("/_reuse/"))
    .map((path) => path.split(".").at(-1))
    .sort();
}

test("a job that comes again is planned with the rows that it had, also after a restart and with other parameters", async () => {
  await client.query("CREATE TABLE pairs (n bigint)");
  const script = `INSERT INTO pairs SELECT count(*) FROM t a JOIN t b ON a.tag = b.tag WHERE a.n % 1000 = :rest AND b.n < 10`;
  const estimate = async (rest) => {
    const { stages } = await planOf(await client.query({ script, partitions: 2, parameters: { rest } }));
    return stages.find(({ operators }) => operators.join().includes("% 1000")).estimate.rows;
  };
  expect(await estimate("1")).toBe(30_000);
  await cluster.down();
  await cluster.up();
  expect(await estimate("2")).toBe(600);
});

test("an idle worker decodes what it has read twice, and answers from that", async () => {
  const sum = async () => (await client.query("SELECT sum(n), max(kind) FROM t")).rows;
  const copies = () =>
    cluster.processes("vertex").flatMap(({ name }) => {
      const folder = join(cluster.dir, "cache", name, "decoded");
      return existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".duckdb")) : [];
    });
  const before = [await sum(), await sum(), await sum()];
  await eventually(() => copies().length > 0);
  expect([...before, await sum()]).toEqual(Array(4).fill([["180000300000", "9"]]));
});

test("a small query runs while a job holds every slot, and preempts nothing", async () => {
  const script = "SELECT count(*) FROM t a, t b WHERE md5(a.tag || b.tag) = ''";
  const { id } = await client.jobs.submit({ script, partitions: 8 });
  const attempts = async () => (await client.jobs.record(id)).statements[0]?.attempts ?? [];
  await eventually(
    async () => (await attempts()).filter(({ stage, state }) => stage === 1 && state === "running").length === 4,
  );
  const { job } = await client.query("SELECT 1");
  const [{ started }] = (await client.jobs.record(job.id)).statements[0].attempts;
  await client.jobs.cancel(id);
  expect((await attempts()).filter(({ stage, ended }) => stage === 1 && ended <= started)).toEqual([]);
});

test("the third job that shares a costly part reads its result, until an input changes", async () => {
  const part = "SELECT kind, count(*) AS n, max(tag) AS last FROM t WHERE tag <> 'c1' GROUP BY kind";
  const [first, second, third] = ["min", "max", "sum"].map(
    (name) => `SELECT ${name}(n), min(last) > '' FROM (${part}) p`,
  );
  await client.query(first);
  expect(await listed()).toEqual([]);
  await client.vcs.set("default", { reuseSeconds: 3600 });

  await client.query(first);
  expect(await listed()).toEqual(["seen", "seen"]);
  const keeping = await client.query(second);
  expect([keeping.rows, keeping.job.outputs, await listed()]).toEqual([
    [["60000", "true"]],
    [],
    ["parquet", "seen", "seen", "seen"],
  ]);
  const reusing = await client.query(`SELECT 1 AS before; WITH other AS (SELECT 1) ${third}`);
  expect(reusing.rows).toEqual([["600000", "true"]]);
  expect(await reads(await client.query(third.replace("sum", "count")))).toContain("scan a reused result");
  expect(await reads(await client.query(third.replace("c1", "c2")))).not.toContain("reused");

  await client.query("INSERT INTO t VALUES (0, 0, 'x')");
  expect((await client.query(third)).rows).toEqual([["600001", "true"]]);
});

test.each([
  "SELECT kind, count(*) FROM t WHERE random() < 2 AND tag <> '' GROUP BY kind",
  "SELECT kind, sum(n::float8), max(tag) FROM t GROUP BY kind",
  "BEGIN READ ONLY; SELECT kind, min(tag) FROM t GROUP BY kind; COMMIT",
])("nothing is kept of %s", async (script) => {
  await client.vcs.set("default", { reuseSeconds: 3600 });
  const before = await listed();
  await client.query(script);
  expect(await listed()).toEqual(before);
});

test("a reader's job keeps nothing, and a grant of all files shows no reused result", async () => {
  await client.vcs.set("default", { reuseSeconds: 3600 });
  await client.query("SELECT kind, min(tag), min(n) FROM t GROUP BY kind");
  const before = await listed();
  const { token } = await client.tokens.create({ role: "reader" });
  const reader = new OrreryClient({ server: cluster.server, token });
  expect((await reader.query("SELECT kind, min(tag), min(n) FROM t GROUP BY kind")).rows).toHaveLength(10);
  expect(await listed()).toEqual(before);

  await client.vcs.create("other");
  await client.grants.create({ kind: "path", name: "/", to: "other" });
  const other = new OrreryClient({ server: cluster.server, token: cluster.token, vc: "other" });
  await expect(other.query("SELECT * FROM '/vc/default/_reuse/*.parquet'")).rejects.toThrow(
    /no file|not found|matches/i,
  );
});
