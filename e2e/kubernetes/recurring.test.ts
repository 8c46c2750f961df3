import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { apply, eventually, get, kubectl, list } from "./testing/commands.ts";
import { type Frontend, release } from "./testing/release.ts";

// Keys outlive a RecurringJob, so each run of these tests has its own names.
const unique = randomUUID().slice(0, 8);
const labels = { "e2e.orrery.dev/run": unique };
let frontend: Frontend;

beforeAll(async () => {
  frontend = await release.connect();
});

afterAll(async () => {
  frontend.close();
  await kubectl("delete", "recurringjobs", "-A", "-l", `e2e.orrery.dev/run=${unique}`);
});

function recurring(name, spec, namespace = "default") {
  const jobTemplate = { spec: { language: "sql", script: "SELECT 1" } };
  const metadata = { name, namespace, labels };
  return apply({ apiVersion: "orrery.dev/v1alpha1", kind: "RecurringJob", metadata, spec: { jobTemplate, ...spec } });
}

const statusOf = async (name) => (await get(`recurringjob/${name}`, "-n", "default")).status;
const childrenOf = (name) => list("scopejobs", "-n", "default", "-l", `orrery.dev/recurring-job=${name}`);

test("[core] a RecurringJob runs once for its time, and a backfill adds only the earlier times", async () => {
  const [name, table] = [`tick-${unique}`, `ticks_${unique}`];
  await frontend.client.query(`CREATE TABLE ${table} (at TIMESTAMPTZ)`);
  await recurring(name, {
    schedule: "* * * * *",
    timeParameters: { at: "instant" },
    jobTemplate: { spec: { language: "sql", script: `INSERT INTO ${table} VALUES (:at)` } },
  });
  const time = await eventually(async () => (await statusOf(name)).lastScheduleTime ?? false, 70_000);
  await kubectl("patch", "recurringjob", name, "-n", "default", "--type", "merge", "-p", '{"spec":{"suspend":true}}');
  await eventually(async () => Boolean((await statusOf(name)).lastSuccessfulTime));

  const [from, to] = [new Date(Date.parse(time) - 60_000).toISOString(), time].map((each) => each.slice(0, 16));
  const outcomes = JSON.parse(await frontend.orrery("job", "backfill", name, "--from", from, "--to", to, "--json"));
  expect(outcomes).toMatchObject([{ earlier: false }, { earlier: true, time }]);
  const { rows } = await frontend.client.query(`SELECT count(*), count(DISTINCT at) FROM ${table}`);
  expect(rows).toEqual([["2", "2"]]);

  expect(await childrenOf(name)).toHaveLength(1);
  await kubectl("delete", "recurringjob", name, "-n", "default");
  await eventually(async () => (await childrenOf(name)).length === 0);
  await frontend.client.query(`DROP TABLE ${table}`);
});

test("a bad schedule or zone explains itself", async () => {
  const name = `bad-${unique}`;
  for (const [spec, words] of [
    [{ schedule: "0 25 * * *" }, /BadSchedule.*hour: 25/],
    [{ schedule: "@daily", timeZone: "Berlin" }, /BadTimeZone.*no time zone "Berlin"/],
  ]) {
    await recurring(name, spec);
    await eventually(async () => words.test(await kubectl("describe", "recurringjob", name, "-n", "default")));
  }
});

test("the example can be backfilled, and only from its own virtual cluster and namespaces", async () => {
  await kubectl("apply", "-n", "default", "-f", "examples/kubernetes/recurring.yaml");
  await kubectl("label", "-n", "default", "recurringjob/daily-statuses", "--overwrite", `e2e.orrery.dev/run=${unique}`);
  await frontend.orrery("job", "backfill", "default/daily-statuses", "--from", "2026-12-01", "--to", "2026-12-02");
  expect(await frontend.orrery("fs", "cat", "/out/statuses/2026-12-01.csv")).toMatch(
    /^"status","requests"\r?\n200,\d+/,
  );

  const [foreign, unlisted] = [`foreign-${unique}`, `unlisted-${unique}`];
  await recurring(foreign, { schedule: "@yearly", jobTemplate: { spec: { virtualCluster: "other", script: "x" } } });
  await recurring(unlisted, { schedule: "@yearly" }, "kube-public");
  for (const [namespace, name] of [
    ["default", foreign],
    ["kube-public", unlisted],
    ["default", "absent"],
  ]) {
    await expect(frontend.client.jobs.recurring(namespace, name)).rejects.toMatchObject({ code: "NOT_FOUND" });
  }
});
