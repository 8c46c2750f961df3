// Tokens and queues, on a cluster of four slots.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { sendForJson } from "#lib/http/request.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { tokensFrom } from "#services/metadata/tokens.ts";
import { endlessQuery, newTenant, numbers, sharedCluster } from "../testing/tenant.ts";
import { eventually } from "./testing/cluster.ts";

const cluster = sharedCluster();
const tenants = [];
const operator = () => new OrreryClient(cluster);

async function metric(series) {
  const lines = (await (await fetch(cluster.processes("scheduler")[0].metrics)).text()).split("\n");
  return Number(lines.find((line) => line.startsWith(series))?.slice(series.length));
}

async function tenantWith(settings) {
  const { vc, client } = await newTenant(cluster, "writer");
  await operator().vcs.set(vc, settings);
  await client.files.write("/n.csv", numbers(5000));
  const submit = async (script, terms = {}) => (await client.jobs.submit({ script, ...terms })).id;
  const tenant = {
    ...{ vc, client, submit },
    /** Has work for every token that it is given. */
    endless: (terms = {}) => submit(endlessQuery, { partitions: 8, ...terms }),
    show: (id) => client.jobs.show(id),
    log: async (id) => (await client.jobs.logs(id)).events.map(({ message }) => message).join("\n"),
    busyTokens: () => metric(`orrery_vc_tokens{vc="${vc}",kind="busy"}`),
    preemptions: () => metric(`orrery_preemptions_total{vc="${vc}"}`),
  };
  tenants.push(tenant);
  return tenant;
}

const until = (probe, wanted) => eventually(async () => void expect(await probe()).toEqual(wanted), 30_000);

afterEach(async ({ task }) => {
  if (task.result.state === "fail") console.error(cluster.logs());
  for (const { client } of tenants.splice(0))
    for (const { id } of await client.jobs.list()) await client.jobs.cancel(id);
});

test("jobs leave the queue by priority and then arrival, past one that never fits, and a query does not queue", async () => {
  const { client, submit, endless, show } = await tenantWith({ tokens: 1, maxQueuedJobs: 4 });
  const first = await endless();
  await until(async () => (await show(first)).state, "Running");
  const wide = await submit("SELECT 1", { tokens: 2, priority: 9 });
  const [early, late, urgent] = [
    await submit("SELECT 1"),
    await submit("SELECT 1"),
    await submit("SELECT 1", { priority: 1 }),
  ];
  await expect(submit("SELECT 1")).rejects.toMatchObject({ code: "QUEUE_FULL" });
  await until(async () => (await show(late)).waiting?.reason, "WaitingForTokens");
  expect((await client.query("SELECT count(*) FROM 'n.csv'")).rows).toEqual([["5000"]]);

  await client.jobs.cancel(first);
  const ran = await Promise.all([urgent, early, late].map((id) => client.jobs.wait(id)));
  expect(ran.map(({ state }) => state)).toEqual(Array(3).fill("Succeeded"));
  for (const [before, after] of [ran, ran.slice(1)]) expect(after.started).toBeGreaterThanOrEqual(before.ended);
  expect(await show(wide)).toMatchObject({ state: "Queued", waiting: { reason: "NeverFits" } });
});

test("a running job and a queued one each fail at their deadline", async () => {
  const { client, submit, endless } = await tenantWith({ tokens: 1, queueTimeoutSeconds: 1 });
  const ids = [await endless({ timeoutSeconds: 2 }), await submit("SELECT 1")];
  const ended = await Promise.all(ids.map((id) => client.jobs.wait(id)));
  expect(ended.map(({ error }) => error.code)).toEqual(["JOB_TIMEOUT", "WAIT_TIMEOUT"]);
});

test("borrowed tokens go back to their owner, also across a restart of the scheduler, and are lent again", async () => {
  const [borrower, owner] = [await tenantWith({ tokens: 1, maxTokens: 4 }), await tenantWith({ tokens: 3 })];
  const borrowing = await borrower.endless();
  await until(borrower.busyTokens, 4);
  process.kill(cluster.processes("scheduler")[0].pid, "SIGKILL");
  const owning = await owner.endless();
  await until(() => Promise.all([borrower.busyTokens(), owner.busyTokens()]), [1, 3]);
  await owner.client.jobs.cancel(owning);
  await until(borrower.busyTokens, 4);
  expect(await borrower.show(borrowing)).toMatchObject({ state: "Running", epoch: 1 });
});

test("a job whose vertices are preempted gives the right rows", async () => {
  const { client, endless, submit, log, busyTokens, preemptions } = await tenantWith({ tokens: 4 });
  const gate = join(temporaryFolder(), "open");
  const script = `#TS
    import { existsSync } from "node:fs";
    export const timeoutSeconds = 120;
    export function gated(n: long): long {
      while (!existsSync(${JSON.stringify(gate)})) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
      return n;
    }
    #ENDTS
    CREATE TABLE t AS SELECT count(*) AS n FROM 'n.csv' WHERE gated(n) % 5 = 3`;
  const id = await submit(script, { partitions: 4 });
  await until(busyTokens, 4);
  const rivals = await Promise.all([1, 2, 3].map(() => endless()));
  await until(preemptions, 3);
  writeFileSync(gate, "");
  for (const rival of rivals) await client.jobs.cancel(rival);
  expect((await client.jobs.wait(id)).state).toBe("Succeeded");
  expect(await log(id)).toContain("was preempted");
  expect((await client.query("SELECT n FROM t")).rows).toEqual([["1000"]]);
});

test("usage counts also from a report that a later one has overtaken", async () => {
  const { vc, preemptions } = await tenantWith({});
  await until(preemptions, 0);
  const { url } = cluster.processes("scheduler")[0];
  const { secret } = JSON.parse(readFileSync(join(cluster.dir, "store.json"), "utf8"));
  const token = await tokensFrom(secret).sign({ use: "service", role: "job-manager" });
  const exchange = (serial, preempted) => {
    const usage = [{ vc, seconds: 0, preempted }];
    const json = { manager: "m", serial, jobs: [], busy: [], holding: [], retiring: [], usage };
    return sendForJson({ method: "POST", url: `${url}/exchange`, token, json });
  };
  const later = exchange(2, 1);
  await until(preemptions, 1);
  await Promise.all([exchange(1, 2), later]);
  await until(preemptions, 3);
});

test("the storage quota stops an upload and a job", async () => {
  const { client, submit } = await tenantWith({ storageQuota: "30k" });
  await expect(client.files.write("/big", numbers(5000))).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
  const { error } = await client.jobs.wait(
    await submit("CREATE TABLE t AS SELECT md5(n::text) AS digest FROM 'n.csv'"),
  );
  expect(error).toMatchObject({ code: "QUOTA_EXCEEDED", message: expect.stringContaining("its storage quota is 30k") });
});

test("a tenant can neither raise its quota nor speak for the scheduler or a job manager", async () => {
  const { vc, client } = await tenantWith({});
  const { token } = await operator().tokens.create({ role: "admin" });
  const report = { manager: "m", serial: 1, jobs: [], busy: [], holding: [], retiring: [], usage: [] };
  const { url } = cluster.processes("scheduler")[0];
  for (const [path, json] of [
    ["exchange", report],
    ["editVc", { name: vc }],
  ]) {
    await expect(sendForJson({ method: "POST", url: `${url}/${path}`, token, json })).rejects.toMatchObject({
      code: "FORBIDDEN",
    });
  }
  await expect(client.vcs.set(vc, { tokens: 99 })).rejects.toMatchObject({ code: "FORBIDDEN" });
  await expect(cluster.metadata({ token }).watchJobs({})).rejects.toMatchObject({ code: "FORBIDDEN" });
  await expect(cluster.metadata().issueCrewTokens({ vc })).rejects.toMatchObject({ code: "FORBIDDEN" });
});
