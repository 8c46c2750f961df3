// The job repository of a cluster.

import { expect, test } from "vitest";
import { RemoteEngine } from "#cli/remote/engine.ts";
import { eventually } from "../../test/cluster/testing/cluster.ts";
import { endlessQuery, newTenant, numbers, sharedCluster } from "../../test/testing/tenant.ts";

const cluster = sharedCluster();
const setVc = (name, settings) => cluster.metadata().setVc({ name, settings });
const run = async (client, job) => client.jobs.wait((await client.jobs.submit(job)).id);
const idsOf = async (client, query) => (await client.jobs.search(query)).jobs.map(({ id }) => id);
const isFiled = async ({ token }, id) => "filed" in (await cluster.metadata({ token }).findRecord({ id }));
/** Too long to stay in the metadata's memory. */
const padding = `-- ${"padding ".repeat(40_000)}\n`;

test("a record has the script, each statement's plan and attempts, and is found by what it touched", async () => {
  const [{ client }, stranger] = [await newTenant(cluster), await newTenant(cluster)];
  const { version } = await client.files.write("/in/n.csv", numbers(100));
  const script =
    "CREATE TABLE t AS SELECT * FROM '/in/n.csv' WHERE n > :least;\nCOPY (SELECT n FROM t) TO '/out/t.csv'";
  const { id } = await run(client, { script, parameters: { least: "3" }, partitions: 2 });
  const record = await client.jobs.record(id);
  expect(record).toMatchObject({ job: { state: "Succeeded" }, script: { script, parameters: { least: "3" } } });
  expect(record.statements.map(({ index }) => index)).toEqual([0, 1]);
  const [{ plan, attempts, findings }] = record.statements;
  expect(plan.stages[0].inputs[0].scan.files).toMatchObject([{ path: "/in/n.csv", version }]);
  expect(findings).toEqual([]);
  expect(attempts.length).toBeGreaterThan(1);
  for (const { state, worker, ready, started, ended } of attempts)
    expect([state, typeof worker, ready <= started, started <= ended]).toEqual(["succeeded", "string", true, true]);

  const broken = await run(client, { name: "a.sql", script: "SELECT 1;\nSELECT nothing" });
  expect((await client.jobs.record(broken.id)).job.error.place).toMatchObject({ file: "a.sql", line: 2 });
  for (const query of [
    { read: "/in" },
    { read: "table:t" },
    { wrote: "table:t" },
    { wrote: "/out/t.csv" },
    { search: "copy LEAST" },
  ])
    expect(await idsOf(client, query)).toEqual([id]);
  expect(await idsOf(client, { state: "Failed" })).toEqual([broken.id]);
  expect(await idsOf(client, { offset: 1 })).toEqual([id]);
  expect(await idsOf(stranger.client, {})).toEqual([]);
  await expect(stranger.client.jobs.record(id)).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a statement that the command line sends alone keeps its place in the file", async () => {
  const { client, server, token } = await newTenant(cluster);
  const engine = new RemoteEngine({ server, token });
  const [, statement] = await engine.parse({ name: "a.sql", text: "SELECT 1;\n\n  SELECT nothing" }, "sql");
  const place = { file: "a.sql", line: 3, column: 10, lineText: "  SELECT nothing" };
  await expect(engine.run(statement)).rejects.toMatchObject({ place });
  const { job, script } = await client.jobs.record((await idsOf(client, {}))[0]);
  expect(job.error.place).toMatchObject(place);
  expect(script.script.split("\n")[2]).toBe(place.lineText);
});

test("a record is live, and outlasts its job manager and a cancellation", async () => {
  const { client } = await newTenant(cluster);
  await client.files.write("/n.csv", numbers(5000));
  const { id } = await client.jobs.submit({ script: `SELECT 1; ${endlessQuery}` });
  const attemptsOf = async () => (await client.jobs.record(id)).statements[1].attempts;
  const first = await eventually(async () => (await attemptsOf()).find(({ state }) => state === "running") ?? false);
  expect(await idsOf(client, { state: "Running", read: "/n.csv" })).toEqual([id]);
  for (const { pid } of cluster.processes("job-manager")) process.kill(pid, "SIGKILL");
  await eventually(async () => (await client.jobs.show(id)).epoch === 2);
  await client.jobs.cancel(id);
  const { job, statements } = await client.jobs.record(id);
  expect([job.state, statements.length]).toEqual(["Cancelled", 2]);
  expect(statements[1].attempts[0]).toMatchObject({ attempt: first.attempt, started: first.started });
  expect(statements[1].attempts.filter(({ ended }) => ended === undefined)).toEqual([]);
});

test("large records go to the store whatever the quota, and leave it with their retention", async () => {
  const tenant = await newTenant(cluster);
  const { client, vc } = tenant;
  await setVc(vc, { storageQuota: "1" });
  const small = await run(client, { script: "SELECT 1" });
  const values = Array.from({ length: 3000 }, (_, at) => `('${Math.sin(at)}')`);
  const script = `${padding}SELECT count(*) FROM (VALUES ${values}) v`;
  const { id, state } = await run(client, { script });
  expect(state).toBe("Succeeded");
  await eventually(() => isFiled(tenant, id));
  const record = await client.jobs.record(id);
  expect([record.script.script === script, record.statements[0].attempts.length]).toEqual([true, 1]);
  expect((await client.jobs.record(small.id)).script.script).toBe("SELECT 1");
  const storedBytes = async () => (await cluster.metadata().listVcs({})).find(({ name }) => name === vc).storedBytes;
  expect(await storedBytes()).toBe(0);

  await setVc(vc, { historySeconds: 0 });
  await eventually(async () => (await client.jobs.search()).total === 0);
  await expect(client.jobs.record(id)).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect([await storedBytes(), (await client.jobs.show(id)).state]).toEqual([0, "Succeeded"]);
});
