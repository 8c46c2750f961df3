// A ScopeJob with `mode: continuous`.
import { expect, test } from "vitest";
import { kubectl } from "./testing/commands.ts";
import { connected, finished, newVc, podsOf, statusOf, until } from "./testing/jobs.ts";

const frontend = connected();

const script = `CREATE EXTERNAL TABLE IF NOT EXISTS clicks (at timestamp, n int) USING csv LOCATION '/clicks';
  CREATE TABLE IF NOT EXISTS totals (minute timestamp, n bigint);
  INSERT INTO totals SELECT tumble(at, '1 minute', '0 seconds') AS minute, sum(n) FROM clicks GROUP BY minute`;

test("[core] a continuous job counts each appended row once, outlives its pods, and can be cancelled", async () => {
  const { submit, client } = await newVc(frontend, { tokens: 2 });
  const append = (text) => client.files.append("/clicks/a.csv", [Buffer.from(text)]);
  await append("at,n\n2027-01-01 08:00:10,1\n2027-01-01 08:01:10,2\n");
  const name = await submit("follow", { script, mode: "continuous", tokens: 1 });
  await until(() => statusOf(name), {
    phase: "Running",
    reason: "Running",
    steps: 1,
    rows: 1,
    watermark: "2027-01-01T08:01:10Z",
  });
  expect(await statusOf(name)).not.toHaveProperty("deadline");

  for (const { metadata } of await podsOf(name))
    await kubectl("delete", "pod", "-n", metadata.namespace, metadata.name, "--grace-period=1", "--wait=false");
  await append("2027-01-01 08:00:20,100\n2027-01-01 08:01:20,4\n2027-01-01 08:02:00,8\n");
  await until(() => statusOf(name), { phase: "Running", steps: 2, rows: 2, lateRows: 1 });
  await until(async () => (await client.jobs.show((await statusOf(name)).jobId)).epoch > 1, true);

  await kubectl("patch", `scopejob/${name}`, "-n", "default", "--type", "merge", "-p", '{"spec":{"cancel":true}}');
  expect(await finished(name)).toMatchObject({ phase: "Cancelled", steps: 2 });
  expect((await client.query("SELECT n FROM totals ORDER BY minute")).rows).toEqual([["1"], ["6"]]);
});

test("[core] the fields of a continuous job are refused in a batch job", async () => {
  const { submit } = await newVc(frontend);
  await expect(submit("batch", { script, until: "drained" })).rejects.toThrow("need mode: continuous");
});
