// Tokens, queues and the walls between tenants.
import { expect, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { sendForJson } from "#lib/http/request.ts";
import { endlessQuery } from "#test/testing/tenant.ts";
import { apply, eventually, get, kubectl, list } from "./testing/commands.ts";
import { busyTokens, connected, describe, finished, newVc, podsOf, statusOf, until } from "./testing/jobs.ts";
import { portForward } from "./testing/port-forward.ts";
import { release } from "./testing/release.ts";

const frontend = connected();
const endless = { script: endlessQuery, partitions: 16 };

test("[core] ten jobs on four tokens all finish, four at a time, past one that can never fit", async () => {
  const { vc, submit, manifest, client } = await newVc(frontend, { tokens: 4 });
  await client.query("CREATE TABLE t (n int)");
  const wide = await submit("wide", { script: "SELECT 1", tokens: 5, priority: 9 });
  const ten = Array.from({ length: 10 }, (_, n) => manifest(`n${n}`, { script: `INSERT INTO t VALUES (${n})` }));
  await apply(ten);
  await kubectl(
    "wait",
    "--for=condition=Complete",
    "--timeout=5m",
    "-n",
    "default",
    ...ten.map(({ metadata }) => `sj/${metadata.name}`),
  );
  expect((await client.query("SELECT count(*), count(DISTINCT n) FROM t")).rows).toEqual([["10", "10"]]);

  const ran = (await client.jobs.list()).filter(({ resource, started }) => resource && started);
  const atOnce = ran.map(
    (job) => ran.filter(({ started, ended }) => started <= job.started && job.started < ended).length,
  );
  expect(Math.max(...atOnce)).toBe(4);
  expect(await statusOf(wide)).toMatchObject({ phase: "Queued", reason: "NeverFits" });
  expect(await describe(wide)).toContain(`the job asks for 5 tokens, and the virtual cluster "${vc}" allows at most 4`);
});

test("the next job's pods stand by without a vertex pod, and it sees what the job before it commits", async () => {
  const { submit, client } = await newVc(frontend, { tokens: 1 });
  const long = await submit("long", endless);
  await until(() => statusOf(long), { phase: "Running" });
  const next = await submit("next", { script: "INSERT INTO made_later VALUES (1)" });
  const third = await submit("third", { script: "SELECT 1" });
  const roles = ["job-manager", "compiler", "vertex"];
  const counts = (name) => Promise.all(roles.map(async (role) => (await podsOf(name, role)).length));
  await until(() => counts(next), [1, 1, 0]);
  expect(await counts(third)).toEqual([0, 0, 0]);
  await client.query("CREATE TABLE made_later (n int)");
  await kubectl("delete", `scopejob/${long}`, "-n", "default");
  expect(await finished(next)).toMatchObject({ phase: "Succeeded" });
});

test("[core] borrowed tokens return when their owner needs them, and the borrower goes on", async () => {
  // What other virtual clusters leave idle can be borrowed too, so these tokens outweigh it in cores.
  const others = (await list("virtualclusters")).map(({ metadata, spec }) => ({ name: metadata.name, spec }));
  const size = { cpu: "20m", memory: "512Mi" };
  const shrink = (name, spec) => kubectl("patch", `vc/${name}`, "--type", "merge", "-p", JSON.stringify({ spec }));
  try {
    for (const { name } of others) await shrink(name, { tokenSize: { cpu: "1m" } });
    const borrower = await newVc(frontend, { tokens: 1, maxTokens: 3, tokenSize: size });
    const owner = await newVc(frontend, { tokens: 2, tokenSize: size });
    const borrowing = await borrower.submit("long", endless);
    await until(() => busyTokens(borrower.vc, owner.vc), [3, 0]);

    const owning = await owner.submit("long", endless);
    await until(() => busyTokens(borrower.vc, owner.vc), [1, 2]);
    await until(() => statusOf(borrowing), { tokens: 1, phase: "Running" });
    const [manager] = await podsOf(borrowing, "job-manager");
    expect(await kubectl("logs", "-n", borrower.namespace, manager.metadata.name)).toContain("was preempted");

    await kubectl("delete", `scopejob/${owning}`, "-n", "default");
    await until(() => busyTokens(borrower.vc, owner.vc), [3, 0]);
  } finally {
    for (const { name, spec } of others) await shrink(name, { tokenSize: { cpu: spec.tokenSize?.cpu ?? null } });
  }
});

test("[core] a job cannot use a virtual cluster that does not list its namespace, or read another's data", async () => {
  const [own, other] = [await newVc(frontend), await newVc(frontend, { namespaces: ["kube-public"] })];
  const { version } = await other.client.files.write("/secret.csv", "word\nhidden\n");
  const intruder = await other.submit("intruder", { script: "CREATE TABLE stolen AS SELECT * FROM 'secret.csv'" });
  expect(await finished(intruder)).toMatchObject({ phase: "Failed", reason: "NamespaceNotAllowed" });
  expect(await other.client.jobs.list()).toEqual([]);
  const reader = await own.submit("reader", { script: `SELECT * FROM '/vc/${other.vc}/secret.csv'` });
  expect(await finished(reader)).toMatchObject({ phase: "Failed", reason: "FileNotFound" });

  // All that a job's pods hold: their crew's tokens, and through the job manager's the job's own.
  const [name, victim] = [await own.submit("long", endless), await other.client.jobs.submit({ script: endlessQuery })];
  await until(
    () => Promise.all([statusOf(name), statusOf(`job-${victim.id}`, other.namespace)]),
    Array(2).fill({ phase: "Running" }),
  );
  const { jobId } = await statusOf(name);
  const [{ data }] = await list("secrets", "-n", own.namespace, "-l", `orrery.dev/crew=${jobId}`);
  const crewTokens = Object.fromEntries(Object.entries(data).map(([role, token]) => [role, atob(token)]));
  const [victimPod] = await podsOf(`job-${victim.id}`, "vertex");
  const metadata = await portForward(release.namespace, `service/${release.name}-metadata`, "http");
  const worker = await portForward(other.namespace, `pod/${victimPod.metadata.name}`, 7070);
  try {
    const as = (token, vc?) => metadataAt([metadata.url]).as({ token, vc });
    const manager = as(crewTokens["job-manager"]);
    const claiming = eventually(
      async () => (await manager.claimJob({ waitMs: 20_000 }, { slowMs: 20_000 })).job ?? false,
    );
    await apply({
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { name: "none", namespace: own.namespace },
      spec: { hard: { pods: "0" } },
    });
    await kubectl("delete", "pod", "-n", own.namespace, "-l", "app.kubernetes.io/component=job-manager");
    const { info, tokens } = await claiming;
    expect(info.id).toBe(jobId);

    const refused = { code: "FORBIDDEN" };
    for (const token of [...Object.values(tokens), ...Object.values(crewTokens)]) {
      await expect(as(token, other.vc).stat({ path: "/secret.csv" })).rejects.toMatchObject(refused);
      expect(
        await as(token)
          .open({ versions: [version] })
          .catch(({ code }) => code),
      ).toBeOneOf([[null], "FORBIDDEN"]);
      const client = new OrreryClient({ server: frontend.server, token, vc: other.vc });
      await expect(client.files.read("/secret.csv")).rejects.toMatchObject(refused);
      const order = { method: "POST", url: `${worker.url}/takeOver`, token, json: { epoch: 9, keep: [] } };
      await expect(sendForJson(order)).rejects.toMatchObject(refused);
    }
    const beat = { name: `${other.vc}/${victim.id}/impostor`, url: "http://127.0.0.1:1", host: "h", incarnation: "1" };
    await expect(as(crewTokens.vertex).heartbeat(beat)).rejects.toMatchObject(refused);
  } finally {
    for (const { close } of [metadata, worker]) close();
  }
});

test("a warm pool runs jobs and queries without starting a pod, and a query passes a full queue", async () => {
  const { submit, client, namespace, vc } = await newVc(frontend, { tokens: 1, warmPool: 1 });
  await until(() => get(`vc/${vc}`), { status: { warmPods: 1 } });
  const uids = async () => (await list("pods", "-n", namespace)).map(({ metadata }) => metadata.uid);
  const before = await uids();
  expect((await finished(await submit("quick", { script: "SELECT count(*) FROM 'n.csv'" }))).phase).toBe("Succeeded");
  expect((await client.query("SELECT count(*) FROM 'n.csv'")).rows).toEqual([["5000"]]);
  expect(await uids()).toEqual(before);

  const [long, queued] = [await submit("long", endless), await submit("queued", { script: "SELECT 1" })];
  await until(
    () => Promise.all([long, queued].map((name) => statusOf(name))),
    [{ phase: "Running" }, { reason: "WaitingForTokens" }],
  );
  expect((await client.query("SELECT max(n) FROM 'n.csv'")).rows).toEqual([["4999"]]);
});

test("`orrery vc` edits the resource, and deleting that cancels its jobs and keeps its data", async () => {
  const { vc, submit, client, namespace } = await newVc(frontend);
  await frontend.orrery("vc", "set", vc, "--tokens", "2", "--storage-quota", "30Ki");
  expect((await get(`vc/${vc}`)).spec).toMatchObject({ tokens: 2, storageQuota: "30Ki", namespaces: ["default"] });
  await expect(client.files.write("/big", "x".repeat(10_000))).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });

  const name = await submit("long", endless);
  await until(() => statusOf(name), { phase: "Running" });
  await kubectl("delete", `vc/${vc}`);
  expect(await finished(name)).toMatchObject({ phase: "Cancelled", message: expect.stringContaining("was deleted") });
  await eventually(async () => !(await get(`namespace/${namespace}`)), 180_000);

  await frontend.orrery("vc", "create", vc, "--tokens", "1");
  expect((await client.query("SELECT count(*) FROM 'n.csv'")).rows).toEqual([["5000"]]);
});
