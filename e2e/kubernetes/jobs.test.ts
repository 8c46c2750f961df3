// The life of a ScopeJob.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { blockIn } from "#test/testing/manual.ts";
import { endlessQuery } from "#test/testing/tenant.ts";
import { apply, checkout, eventually, get, kubectl, list, run } from "./testing/commands.ts";
import { connected, describe, finished, newVc, podsOf, statusOf, until } from "./testing/jobs.ts";

const frontend = connected();

test("[core] the example gives the rows of an embedded run, from pods of its own, which then go", async () => {
  const example = ["-n", "default", "-f", "examples/kubernetes/cook.yaml"];
  await kubectl("delete", ...example, "--ignore-not-found");
  await frontend.tryOrrery(["fs", "rm", "/out/traffic.csv"]);
  onTestFinished(() => kubectl("delete", ...example));
  await kubectl("apply", ...example);
  await kubectl("wait", "--for=condition=Complete", "--timeout=4m", "scopejob/cook", "-n", "default");

  const root = temporaryFolder({});
  cpSync(join(checkout, "examples/log-cooking"), root, { recursive: true });
  await run("bin/orrery", ["run", join(root, "cook.usql"), "--root", root]);
  const expected = await run("bin/orrery", ["fs", "cat", "/out/traffic.csv", "--root", root]);
  expect(await frontend.orrery("fs", "cat", "/out/traffic.csv")).toBe(expected);

  const { status, metadata } = await get("scopejob/cook", "-n", "default");
  expect(status).toMatchObject({ phase: "Succeeded", outputs: ["/out/traffic.csv"], jobId: metadata.uid });
  await until(() => list("pods,secrets", "-A", "-l", `orrery.dev/crew=${metadata.uid}`), []);
});

test("[core] a job's compiler, job manager and vertex pods each do their part, and cancelling it ends them", async () => {
  const { submit, client } = await newVc(frontend, { tokens: 2 });
  const script = `CREATE TABLE t AS SELECT a.n % 7 AS k, count(*) AS c FROM 'n.csv' a JOIN 'n.csv' b ON (a.n + b.n) % 5 = 3 GROUP BY 1`;
  const name = await submit("parts", { script: `${script}; ${endlessQuery}`, partitions: 40, tokens: 2 });
  const logsOf = async (component) => {
    const pods = await podsOf(name, component);
    return Promise.all(pods.map(({ metadata }) => kubectl("logs", "-n", metadata.namespace, metadata.name)));
  };
  await until(async () => (await client.jobs.show((await statusOf(name)).jobId)).statements, 1).catch(async () =>
    expect.fail(await describe(name)),
  );
  const { jobId } = await statusOf(name);
  const aboutJob = expect.stringContaining(`"job":"${jobId}"`);
  await until(
    () => Promise.all(["compiler", "job-manager", "vertex"].map(logsOf)),
    [[aboutJob], [aboutJob], [aboutJob, aboutJob]],
  );
  for (const { spec } of await podsOf(name)) expect(spec.automountServiceAccountToken).toBe(false);

  const patch = (spec) =>
    kubectl("patch", `scopejob/${name}`, "-n", "default", "--type", "merge", "-p", JSON.stringify({ spec }));
  await expect(patch({ priority: 3 })).rejects.toThrow("priority cannot change");
  await patch({ cancel: true });
  expect(await finished(name)).toMatchObject({
    phase: "Cancelled",
    conditions: [{}, { type: "Failed", status: "True" }],
  });
  await until(() => podsOf(name), []);
  expect((await client.query("SELECT sum(c) FROM t")).rows).toEqual([["5000000"]]);
});

test("[core] a job sent through the frontend is a ScopeJob too, and deleting that cancels it", async () => {
  const { client, namespace } = await newVc(frontend);
  const { id } = await client.jobs.submit({ script: endlessQuery, priority: 2 });
  await until(() => get(`scopejob/job-${id}`, "-n", namespace), {
    spec: { script: endlessQuery, language: "sql", priority: 2 },
    status: { phase: "Running", jobId: id },
  });
  expect(await podsOf(`job-${id}`)).toHaveLength(3);
  await kubectl("delete", `scopejob/job-${id}`, "-n", namespace);
  expect((await client.jobs.wait(id)).state).toBe("Cancelled");
  await until(() => podsOf(`job-${id}`), []);
  expect(await client.jobs.list()).toHaveLength(1);
});

test("[core] a bad script, a bad image and an exhausted ResourceQuota each explain themselves", async () => {
  const { submit, set, namespace } = await newVc(frontend);
  const typo = await submit("typo", { script: "SELECT 1;\nSELECT m FROM 'n.csv'" });
  await kubectl("wait", "--for=condition=Failed", "--timeout=2m", `scopejob/${typo}`, "-n", "default");
  expect(await describe(typo)).toMatch(/line 2, column 8 of .*"m"[\s\S]*SELECT m FROM/);

  await set({ image: "orrery-none:1" });
  const stuck = await submit("stuck", { script: "SELECT 1" });
  await until(
    () => describe(stuck),
    expect.stringMatching(/Deadline: [\s\S]*Reason: +ImagePullFailed[\s\S]*Warning +ImagePullFailed .*orrery-none:1/),
  );
  const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "tight", namespace } };
  await apply({ ...quota, spec: { hard: { pods: "0" } } });
  await set({ image: null });
  await until(
    () => describe(stuck),
    expect.stringMatching(/Reason: +ResourceQuotaExhausted[\s\S]*Warning +ResourceQuotaExhausted .*tight/),
  );

  // With room for one job's pods, two jobs must not each get a part.
  const next = await submit("next", { script: "SELECT 2" });
  await apply({ ...quota, spec: { hard: { pods: "3" } } });
  for (const name of [stuck, next]) expect((await finished(name)).phase).toBe("Succeeded");

  await set({ image: "orrery-none:1", startTimeoutSeconds: 15 });
  expect(await finished(await submit("late", { script: "SELECT 1" }))).toMatchObject({
    phase: "Failed",
    reason: "WaitTimeout",
  });
});

test("a script comes from a ConfigMap or the store, also one that arrives late, and a key runs once", async () => {
  const { vc, submit, client } = await newVc(frontend, { warmPool: 1 });
  const script = "INSERT INTO t SELECT :n::int";
  await client.query("CREATE TABLE t (n int)");
  const mapped = await submit("map", {
    scriptFrom: { configMapKeyRef: { name: vc, key: "a.sql" } },
    parameters: { n: "1" },
  });
  await until(() => statusOf(mapped), { phase: "Queued", reason: "NoScript", deadline: expect.any(String) });
  await apply({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: vc, namespace: "default" },
    data: { "a.sql": script },
  });
  onTestFinished(() => kubectl("delete", `configmap/${vc}`, "-n", "default"));
  await client.files.write("/a.sql", `\uFEFF${script}\r\n`);
  const stored = { scriptFrom: { path: "/a.sql" }, parameters: { n: "2" }, key: "once" };
  const names = [mapped, await submit("first", stored), await submit("second", stored)];
  for (const name of names) expect((await finished(name)).phase).toBe("Succeeded");
  expect((await client.query("SELECT n FROM t ORDER BY n")).rows).toEqual([["1"], ["2"]]);
});

test("a job ends at its time limit, and is deleted after its virtual cluster's TTL", async () => {
  const { submit } = await newVc(frontend, { warmPool: 1, ttlSecondsAfterFinished: 5 });
  const name = await submit("slow", { script: endlessQuery, timeoutSeconds: 3 });
  await until(() => statusOf(name), { phase: "Failed", reason: "JobTimeout" });
  await eventually(async () => !(await get(`scopejob/${name}`, "-n", "default")));
});

test("the API server refuses what makes no sense, and explains each field", async () => {
  const { manifest, set } = await newVc(frontend);
  const refusals = [
    [{}, "give either script or scriptFrom"],
    [{ script: "x", tokens: 0 }, "spec.tokens"],
    [{ script: "x", language: "python" }, "Unsupported value"],
    [{ script: "x", prioirty: 1 }, /unknown field .*prioirty/],
    [{ scriptFrom: {} }, "give either configMapKeyRef or path"],
  ];
  for (const [spec, message] of refusals) await expect(apply(manifest("bad", spec))).rejects.toThrow(message);
  await expect(set({ tokens: 4, maxTokens: 2 })).rejects.toThrow("maxTokens must be at least tokens");
  await expect(set({ storageQuota: "10 GB" })).rejects.toThrow("spec.storageQuota");
  expect(await kubectl("explain", "sj.spec.priority")).toContain("leaves the queue first");
});

test.each([
  ["sql.yaml", ["scopejob/plans"], ["sql", "-c", "SELECT sum(accounts) FROM plans", "--format", "csv"], "sum\n22\n"],
  [
    "team.yaml",
    ["-n", "analytics", "scopejob/greet"],
    ["fs", "cat", "/greeting.csv", "--vc", "analytics"],
    "Hello, Alan",
  ],
])("the example %s runs", async (name, job, command, output) => {
  onTestFinished(() => kubectl("delete", "-f", `examples/kubernetes/${name}`));
  await kubectl("apply", "-f", `examples/kubernetes/${name}`);
  await kubectl("wait", "--for=condition=Complete", "--timeout=4m", ...job);
  expect(await frontend.orrery(...command)).toContain(output);
});

test("[core] user code runs in pods that end with its job, even where there is a pool", async () => {
  const { vc, submit, client, namespace } = await newVc(frontend, { tokens: 2, warmPool: 1 });
  await until(() => get(`vc/${vc}`), { status: { warmPods: 1 } });
  await client.files.write("/ref/factor.txt", "3");
  const module = `import { readFileSync } from "node:fs";
    import { hostname } from "node:os";
    import { shift } from "./shift.ts";
    const factor = Number(readFileSync("factor.txt", "utf8"));
    export const scaled = (n: number): long => { if (n === 7) console.log("saw 7 on", hostname()); return shift(n * factor); };`;
  const name = await submit("coded", {
    language: "scope",
    partitions: 3,
    script: `REFERENCE MODULE "./m.ts"; RESOURCE "factor.txt";
      @n = EXTRACT n int FROM "/n.csv" USING Extractors.Csv(skipFirstNRows: 1);
      OUTPUT (SELECT SUM(scaled(n)) AS s FROM @n) TO "/sum.csv" USING Outputters.Csv();`,
    files: {
      "m.ts": module,
      "shift.ts": "export const shift = (n) => n + 1;",
      "factor.txt": { path: "/ref/factor.txt" },
    },
  });
  const { phase, jobId } = await finished(name);
  expect(phase, await describe(name)).toBe("Succeeded");
  expect(await frontend.orrery("fs", "cat", "/sum.csv", "--vc", vc)).toBe("37497500\r\n");
  expect(await frontend.orrery("job", "logs", jobId, "--vc", vc)).toMatch(
    new RegExp(`saw 7 on ${name.slice(0, 20)}.*-vertex-`),
  );
  await until(() => list("pods", "-n", namespace, "-l", `orrery.dev/crew=${jobId}`), []);

  const code = `#TS
    import { hostname } from "node:os";
    export const pod = (): string => hostname();
    export const leak = (): int => { for (const all = []; ; ) all.push(Buffer.alloc(2 ** 20, 1)); };
    #ENDTS\n`;
  expect((await client.query(`${code}SELECT pod()`)).rows).toEqual([[expect.stringMatching(/^job-.*-vertex-0$/)]]);
  await expect(client.query(`${code}SELECT leak()`)).rejects.toMatchObject({ code: "USER_CODE_STOPPED" });
});

test("[core] the job of the GitOps guide runs once, however often it is applied or made again", async () => {
  const { vc, manifest, client } = await newVc(frontend);
  const job = manifest("once", parse(blockIn("gitops.md", "yaml")).spec);
  const outcomes = [];
  for (const isDeleted of [false, false, true]) {
    if (isDeleted) await kubectl("delete", `scopejob/${vc}-once`, "-n", "default");
    await apply(job);
    outcomes.push(await finished(`${vc}-once`));
  }
  expect(outcomes).toMatchObject(Array(3).fill({ phase: "Succeeded", jobId: outcomes[0].jobId }));
  expect((await client.query("SELECT * FROM plans")).rows).toEqual([["free"]]);
});
