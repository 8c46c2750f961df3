// Whatever is lost in mid-job, the output is the same and is committed once.
import { expect, onTestFinished, test } from "vitest";
import { numbers } from "#test/testing/tenant.ts";
import { eventually, get, kubectl } from "./testing/commands.ts";
import { connected, finished, newVc, podsOf, statusOf, until } from "./testing/jobs.ts";
import { release } from "./testing/release.ts";

const frontend = connected();
const [keys, left, right] = [10, 5000, 300_000];

/** An insert shows a second commit, as a file that is replaced would not. */
const script = `INSERT INTO counts SELECT :run::text, a.n % ${keys}, count(*)
  FROM 'n.csv' a JOIN 'm.csv' b ON (a.n + b.n) % 5 = 3 GROUP BY 2`;

async function workload() {
  const tenant = await newVc(frontend, { tokens: 2 });
  const { client } = tenant;
  await client.files.write("/m.csv", numbers(right));
  await client.query("CREATE TABLE counts (run text, k bigint, n bigint)");
  const runs = [];
  const jobOf = async (name) => client.jobs.show((await statusOf(name)).jobId);
  return {
    ...tenant,
    jobOf,
    /** Returns once some of its vertices have finished. */
    async begin() {
      const run = `r${runs.length}`;
      runs.push(run);
      const name = await tenant.submit(run, { script, parameters: { run }, partitions: 24, tokens: 2 });
      const { id } = await eventually(() => jobOf(name), 120_000);
      await eventually(async () => (await client.jobs.show(id)).progress?.finishedVertices >= 2, 180_000);
      return name;
    },
    async check() {
      const { rows } = await client.query("SELECT run, k, n FROM counts ORDER BY run, k");
      const each = (run) => Array.from({ length: keys }, (_, k) => [run, `${k}`, `${((left / keys) * right) / 5}`]);
      expect(rows).toEqual(runs.toSorted().flatMap(each));
    },
  };
}

const remove = ({ metadata }) =>
  kubectl("delete", "pod", "-n", metadata.namespace, metadata.name, "--grace-period=1", "--wait=false");

const targets = {
  "a vertex pod": { find: (job) => podsOf(job, "vertex"), trace: /lost|interrupted|out of reach/ },
  "the job-manager pod": { find: (job) => podsOf(job, "job-manager"), trace: /taken over by a new job manager/ },
  "the operator": { find: () => release.pods("scheduler") },
  "a metadata pod": { find: () => release.pods("metadata") },
  "an extent-node pod": { find: () => release.pods("extent-node") },
};

test("[core] a job survives the deletion of a vertex pod, its job manager, the operator, the metadata and an extent node", async () => {
  const { begin, check, jobOf, logOf } = await workload();
  for (const [what, { find, trace = /succeeded/ }] of Object.entries(targets)) {
    const name = await begin();
    const [pod] = await find(name);
    await remove(pod);
    const deleted = Date.now();
    expect(await finished(name), what).toMatchObject({ phase: "Succeeded" });
    expect((await jobOf(name)).ended, `${what} went in mid-job`).toBeGreaterThan(deleted);
    expect(await logOf(name), what).toMatch(trace);
    await check();
  }
}, 900_000);

test("[core] a job that ends while the operator is down is reported as it ended", async () => {
  const { begin, check, jobOf, client, submit, namespace } = await workload();
  const operator = `deployment/${release.name}-scheduler`;
  const { replicas } = (await get(operator, "-n", release.namespace)).spec;
  const scale = (count) => release.kubectl("scale", operator, `--replicas=${count}`);
  onTestFinished(() => scale(replicas));
  const name = await begin();
  await scale(0);
  await until(() => release.pods("scheduler"), []);
  const job = await client.jobs.wait((await jobOf(name)).id);
  expect([job.state, (await statusOf(name)).completionTime]).toEqual(["Succeeded", undefined]);
  const applied = await submit("meanwhile", { script: "SELECT 1" });
  const unseen = await client.jobs.cancel((await client.jobs.submit({ script: "SELECT 2" })).id);

  await scale(replicas);
  const { phase, completionTime } = await finished(name);
  expect([phase, Date.parse(completionTime)]).toEqual(["Succeeded", 1000 * Math.floor(job.ended / 1000)]);
  expect((await finished(applied)).phase).toBe("Succeeded");
  await until(() => statusOf(`job-${unseen.id}`, namespace), { phase: "Cancelled" });
  await until(() => podsOf(name), []);
  await check();
});

test("[core] jobs run through a helm upgrade and a rollback, each of which replaces every pod", async () => {
  const { begin, check } = await workload();
  const standing = ["metadata", "extent-node", "frontend", "compiler", "scheduler"];
  const uids = async () =>
    (await Promise.all(standing.map((each) => release.pods(each)))).flat().map(({ metadata }) => metadata.uid);
  const changes = [
    () =>
      release.helm(
        "upgrade",
        "charts/orrery",
        "--reuse-values",
        "--set-string",
        `podAnnotations.e2e=${Date.now()}`,
        "--wait",
        "--timeout",
        "8m",
      ),
    () => release.helm("rollback", "--wait", "--timeout", "8m"),
  ];
  for (const change of changes) {
    const before = await uids();
    let [name, isOver] = [await begin(), false];
    const changing = change().finally(() => {
      isOver = true;
    });
    for (; ; name = await begin()) {
      expect(await finished(name)).toMatchObject({ phase: "Succeeded" });
      if (isOver) break;
    }
    await changing;
    await until(async () => (await uids()).filter((uid) => before.includes(uid)), []);
  }
  await check();
}, 1_200_000);

test("a standby takes over from a leader that is killed", async () => {
  const operator = `deployment/${release.name}-scheduler`;
  const { replicas } = (await get(operator, "-n", release.namespace)).spec;
  onTestFinished(() => release.kubectl("scale", operator, `--replicas=${replicas}`));
  await release.kubectl("scale", operator, "--replicas=2");
  await release.kubectl("rollout", "status", operator);
  const leader = async () =>
    (await get(`lease/${release.name}-scheduler`, "-n", release.namespace)).spec.holderIdentity;
  const { begin, check } = await workload();
  const [name, first] = [await begin(), await leader()];
  await release.kubectl("delete", "pod", first, "--grace-period=0", "--force");
  await eventually(async () => ![first, undefined].includes(await leader()));
  expect((await finished(name)).phase).toBe("Succeeded");
  await check();
});
