import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stepsBelow } from "#cli/commands/fs/get.ts";
import { contentsOf, temporaryFolder, writeFiles } from "#lib/volume/testing/folders.ts";
import { failure, shell } from "../testing/shell.ts";
import { endlessQuery, newTenant, numbers, sharedCluster } from "../testing/tenant.ts";

const cluster = sharedCluster();

async function onCluster(files = {}) {
  const tenant = await newTenant(cluster);
  const env = { ORRERY_SERVER: cluster.server, ORRERY_TOKEN: tenant.token };
  return { ...tenant, ...shell(cluster.program, env, [], files), top: `orrery://${tenant.vc}` };
}

function inFolder(files = {}) {
  const top = temporaryFolder();
  // The variable is set, and --root beats it.
  return { ...shell(cluster.program, { ORRERY_SERVER: cluster.server }, ["--root", top], files), top };
}

describe.each([
  ["on a cluster", onCluster],
  ["in a folder", inFolder],
])("fs %s", (_, open) => {
  test("a tree goes up and comes down unchanged", async () => {
    const small = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`src/d${n % 7}/f ${n}%é`, "x".repeat(n)]));
    const { cwd, top, ok, json, orrery } = await open({ ...small, "src/big": randomBytes(3_000_000).toString("hex") });
    mkdirSync(join(cwd, "src/empty"));
    expect(await json("fs put src /data")).toHaveLength(61);
    await ok("fs get /data back");
    expect(contentsOf(join(cwd, "back"))).toEqual(contentsOf(join(cwd, "src")));

    writeFiles(cwd, { big: "small now" });
    expect((await ok("fs put big /data")).stderr).toContain(
      `replacing ${top}/data/big; the old file goes to the trash`,
    );
    expect(await json("fs trash")).toMatchObject([{ path: "/data/big", size: 6_000_000 }]);
    expect(await json("fs put big /new/")).toMatchObject([{ path: "/new/big" }]);
    await ok("fs get /new/big back");
    expect(readFileSync(join(cwd, "back/big"), "utf8")).toBe("small now");
    expect(await json("fs check --deep")).toMatchObject({ healthy: true, files: 62 });

    const elsewhere = temporaryFolder();
    mkdirSync(join(cwd, "linked"));
    symlinkSync(elsewhere, join(cwd, "linked/d0"));
    expect(await orrery("fs get /data/. linked")).toMatchObject(failure(1, "it is a link"));
    expect([readdirSync(elsewhere), readdirSync(join(cwd, "linked"))]).toEqual([[], ["d0"]]);
  });

  test("files are appended to, joined, moved, removed and restored", async () => {
    const { top, ok, json, orrery } = await open();
    await ok("fs put - /a", "abc");
    expect(await json("fs append /a --offset 3", "de")).toEqual({ offset: 3, length: 2, repeated: false });
    expect(await orrery("fs append /a --offset 3", "xy")).toMatchObject(failure(1, "APPEND_CONFLICT"));
    await ok("fs concat /a /a /b");
    expect(await orrery("fs mv /b /a")).toMatchObject(failure(1, "add --overwrite"));
    await ok("fs mv /a /b /d/");
    expect((await ok("fs ls -r")).stdout).toMatch(/^ - {2}\S+Z {2}\/d\/\n 5 {2}\S+ {2}\/d\/a\n10 {2}\S+ {2}\/d\/b\n$/);
    expect(await orrery("fs rm -r /")).toMatchObject(failure(1, "it is the root"));
    expect((await ok("fs rm -r d")).stderr).toBe(`moving ${top}/d to the trash\n`);
    const missing = await orrery("fs stat d/./a --json");
    expect([missing.status, JSON.parse(missing.stdout).error.message]).toEqual([
      1,
      `there is no file or folder ${top}/d/a`,
    ]);
    await ok("fs restore /d");
    expect((await ok("fs cat /d/a /d/b")).stdout).toBe("abcde".repeat(3));
  });
});

test("a name from a server cannot lead out of the local folder", () => {
  expect([stepsBelow("/a", "/a/b/..c"), stepsBelow("/", "/b")]).toEqual([["b", "..c"], ["b"]]);
  for (const path of ["/a/../b", "/a/b/../..", "/ab/c", "/b", "/a", "/a/", "/a//b", "/a/./b", "/a/b\0"]) {
    expect(() => stepsBelow("/a", path), path).toThrow("does not lie in the folder");
  }
});

test("what needs a cluster says so in a folder", async () => {
  const { orrery, top } = inFolder({ a: "x" });
  for (const args of [
    "job cancel x",
    "token list",
    "fs put a /a --expire 30d",
    "fs append /a --key k",
    "fs ls --vc other",
  ]) {
    expect(await orrery(args), args).toMatchObject(failure(2, "needs a cluster"));
  }
  expect(readdirSync(top)).toEqual([]);
});

test("scripts print and fail on a cluster as they do in a folder", async () => {
  const files = {
    "people.csv": "id,name\n1,ann\n2,\n",
    "q.sql": [
      "-- é\r\nCREATE TABLE t AS SELECT * FROM 'people.csv' WHERE id <= :most; SELECT * FROM t ORDER BY id;",
      "SELECT '😀'; SELECT nme FROM t; SELEC;",
      "SELECT 1,\n  nme FROM t; SELECT 1 / (id - id) FROM t; SELECT * FROM 'none.csv'; SELECT id FROM t WHERE false",
    ].join("\n"),
    "late.sql": "CREATE TABLE u (a INT);\nSELECT b FROM u",
    "s.usql": '@r = SELECT * FROM (VALUES (1)) AS T(a);\nOUTPUT @r TO "/out/a.csv" USING Outputters.Csv();',
    "blocked.usql": '@r = SELECT * FROM (VALUES (1)) AS T(a);\nOUTPUT @r TO "/out" USING Outputters.Csv();',
  };
  const commands = [
    "fs put people.csv / --json",
    "sql -f q.sql --param most=5 --keep-going",
    "sql -f q.sql --param most=5 --keep-going --format json --partitions 3",
    "run late.sql --param none=1",
    "explain late.sql",
    "run s.usql",
    "check blocked.usql",
  ];
  const transcript = async ({ orrery, top, scratch }) => {
    const all = [];
    for (const command of commands) all.push(await orrery(command));
    expect(readdirSync(scratch)).toEqual([]);
    return JSON.parse(
      JSON.stringify(all.slice(1))
        .replaceAll(top, "TOP")
        .replace(/ms\\":[\d.]+/g, "ms"),
    );
  };
  const [remote, embedded] = await Promise.all([transcript(await onCluster(files)), transcript(inFolder(files))]);
  expect(remote).toEqual(embedded);
  expect(remote.map(({ status }) => status)).toEqual([1, 1, 2, 1, 0, 1]);
  expect(remote[0].stderr).toContain("q.sql:3:20: error UNKNOWN_NAME");
});

test("Ctrl-C cancels a job of run, and job cancel one that was submitted", async () => {
  const { client, launch, ok, orrery, scratch } = await onCluster({ "slow.sql": endlessQuery });
  await client.files.write("/n.csv", numbers(5000));
  const { child, ended } = launch("run slow.sql --json");
  await expect.poll(async () => (await client.jobs.list())[0]?.state, { timeout: 30_000 }).toBe("Running");
  child.kill("SIGINT");
  const { status, stdout } = await ended;
  const { id, state } = JSON.parse(stdout);
  expect([status, state, (await client.jobs.show(id)).state, readdirSync(scratch)]).toEqual([
    1,
    "Cancelled",
    "Cancelled",
    [],
  ]);

  const submitted = (await ok("job submit slow.sql")).stdout.trim();
  await ok(`job cancel ${submitted}`);
  expect(await orrery(`job wait ${submitted}`)).toMatchObject(failure(1, "CANCELLED"));
});

test("a job with a key runs once, and can be looked into", async () => {
  const { client, ok, json, orrery } = await onCluster({
    "add.sql": "CREATE TABLE IF NOT EXISTS t (a INT); INSERT INTO t VALUES (:a)",
    "bad.sql": "SELECT 1;\nSELECT nme",
  });
  const { id, state } = await json("job submit add.sql --param a=7 --key daily --wait");
  expect([state, (await ok("job submit add.sql --param a=7 --key daily --wait")).stdout]).toEqual([
    "Succeeded",
    `${id}\n`,
  ]);
  expect(await orrery("job submit bad.sql --wait")).toMatchObject(failure(1, "bad.sql:2:8: error UNKNOWN_NAME"));
  expect(await json("job list")).toMatchObject([{ name: "bad.sql", state: "Failed" }, { id }]);
  expect((await ok(`job show ${id}`)).stdout).toMatch(/key +daily\nstate +Succeeded\n.*STAGE/s);
  expect((await ok(`job logs ${id}`)).stdout).toMatch(/^\d{4}-\S+Z {2}\w/);
  expect(await orrery(`job cancel ${id}`)).toMatchObject(failure(1, "has already succeeded"));
  expect((await client.query("SELECT a FROM t")).rows).toEqual([["7"]]);
});

test("an operator makes a tenant, shares a path with it and takes both back", async () => {
  const operator = shell(cluster.program, { ORRERY_TOKEN: cluster.token }, ["--server", cluster.server]);
  await operator.ok("vc create guests");
  const { stdout: token } = await operator.ok("token create --vc guests --role reader --expires 2h");
  const [{ issued, expires }] = await operator.json("token list --vc guests");
  expect([token, expires - issued]).toEqual([expect.stringMatching(/^\S+\n$/), 7_200_000]);
  expect(await operator.orrery("token create --role reader --expires 30")).toMatchObject(failure(2, "with its unit"));
  expect(await operator.json("fs put - /shared/a --expire 30d", "text")).toMatchObject([
    { expires: expect.any(Number) },
  ]);
  await operator.ok("grant /shared --to guests");

  const guest = shell(cluster.program, { ORRERY_SERVER: cluster.server, ORRERY_TOKEN: token });
  expect((await guest.ok("grant --list")).stdout).toMatch(/default +guests +path +\/shared\n$/);
  expect((await guest.ok("fs cat /vc/default/shared/a")).stdout).toBe("text");
  await operator.ok("revoke /shared --from guests");
  expect(await guest.orrery("fs cat /vc/default/shared/a")).toMatchObject(failure(1, "NOT_FOUND"));
  await operator.ok(`token revoke ${token.trim()}`);
  expect(await guest.orrery("fs ls")).toMatchObject(failure(1, "revoked"));
  expect(await shell(cluster.program, { ORRERY_SERVER: cluster.server }).orrery("fs ls")).toMatchObject(
    failure(1, "ORRERY_TOKEN"),
  );

  await operator.ok("admin gc hold");
  expect((await operator.ok("admin status")).stdout).toMatch(/\nfrontend +\S+ +live\n.*garbage collection +held\n$/s);
});

test("a virtual cluster's settings hold jobs up, and each command says why", async () => {
  const files = { "endless.sql": endlessQuery, "small.sql": "SELECT 1" };
  const { ok, json, orrery, launch } = shell(cluster.program, cluster.env, ["--vc", "narrow"], files);
  await shell(cluster.program, cluster.env).ok(
    "vc create narrow --tokens 1 --max-tokens 2 --storage-quota 2GB --queue-timeout 10m",
  );
  expect((await ok("vc list")).stdout).toMatch(/^narrow +1 \(up to 2\) +0 +0 +0 B +2 GB /m);
  expect(await json("vc set narrow --unset max-tokens --unset storageQuota --max-join-growth 0")).toEqual({
    name: "narrow",
    settings: { tokens: 1, queueTimeoutSeconds: 600, maxJoinGrowth: 0 },
  });
  expect(await orrery("vc set narrow --tokens 2 --unset tokens")).toMatchObject(failure(2, "both set and unset"));
  expect(await orrery("vc set narrow --token-cpu 500m")).toMatchObject(failure(1, "does not run on Kubernetes"));

  const saying = (args, words) => {
    const { child, ended } = launch(args);
    let said = "";
    child.stderr.on("data", (text) => {
      said += text;
    });
    return expect
      .poll(() => said, { timeout: 20_000 })
      .toMatch(words)
      .then(() => ({ child, ended }));
  };
  const waiter = await saying(
    "job submit small.sql --tokens 2 --priority -5 --timeout 2h --wait",
    /^waiting: the job asks for 2 tokens.*\(gives up at 2.*Z\)\n$/,
  );
  const [job] = await json("job list");
  expect(job).toMatchObject({ priority: -5, tokens: 2, timeoutSeconds: 7200 });
  expect((await ok("job list")).stdout).toMatch(/WAITING\n.*Queued.*asks for 2 tokens/);
  expect((await ok(`job show ${job.id}`)).stdout).toMatch(/^waiting +the job asks for 2 tokens/m);

  await ok("fs put - /n.csv", numbers(5000));
  const first = launch("run endless.sql");
  await expect.poll(() => json("job list --state Running"), { timeout: 20_000 }).toHaveLength(1);
  const second = await saying("run small.sql", /^waiting: .* at once, and others come first/);
  first.child.kill("SIGINT");
  expect((await second.ended).status).toBe(0);
  await ok("vc set narrow --tokens 2");
  expect((await waiter.ended).status).toBe(0);
});

test("a backfill runs each date once, and resumes with those that failed", async () => {
  const load = "INSERT INTO days SELECT :day, :since, :at, count(*) FROM 'n.csv' WHERE n > 1 / (:day::date - bad)";
  const { client, ok, json, orrery } = await onCluster({ "load.sql": load, "other/load.sql": load });
  await client.query("CREATE TABLE days (day DATE, since TIMESTAMPTZ, at TIMESTAMPTZ, n BIGINT)");
  await client.files.write("/n.csv", "n,bad\n5,2026-03-30\n");
  const times = "--time-param day=localDate --time-param since=previousInstant --time-param at=instant";
  const range = `--schedule @daily --time-zone Europe/Berlin ${times} --from 2026-03-28 --to 2026-03-31`;

  const first = await orrery(`job backfill load.sql ${range}`);
  expect(first).toMatchObject(failure(1, "4 runs: 3 succeeded, 0 done earlier, 1 failed"));
  expect(first.stdout).toMatch(/^2026-03-30T00:00:00 +Failed .* DIVISION_BY_ZERO/m);
  await client.files.write("/n.csv", "n,bad\n5,2000-01-01\n", { overwrite: true });
  expect((await json(`job backfill load.sql ${range}`)).map(({ earlier }) => earlier)).toEqual([
    true,
    true,
    false,
    true,
  ]);
  expect((await client.query("SELECT day, since, at FROM days ORDER BY day")).rows).toEqual([
    ["2026-03-28", "2026-03-26 23:00:00+00", "2026-03-27 23:00:00+00"],
    ["2026-03-29", "2026-03-27 23:00:00+00", "2026-03-28 23:00:00+00"],
    ["2026-03-30", "2026-03-28 23:00:00+00", "2026-03-29 22:00:00+00"],
    ["2026-03-31", "2026-03-29 22:00:00+00", "2026-03-30 22:00:00+00"],
  ]);

  await Promise.all(
    [
      [`other/load.sql ${range}`, 2, "may be another script"],
      [`load.sql ${range} --time-param dya=instant`, 2, 'no parameter "dya"'],
      [`load.sql ${range} --from 2026-02-30`, 2, "Give a date"],
      [`load.sql ${range} --from 2998-01-01 --to 2999-01-01`, 2, "no past time"],
      ["team/cook --from 2026-03-28", 1, "has no RecurringJobs"],
    ].map(async ([args, status, words]) =>
      expect(await orrery(`job backfill ${args}`)).toMatchObject(failure(status, words)),
    ),
  );
  expect((await ok(`job backfill other/load.sql ${range} --key again`)).stderr).toContain("4 succeeded");
});

test("a submitted job brings its modules, what they print is in its log, and their death harms no other job", async () => {
  const { ok, orrery, json } = await onCluster({
    "node_modules/dep/index.js": "exports.twice = (n) => 2 * n;",
    "m.ts": `import { twice } from "dep";
      export function f(n: number): number { console.log("given", n); return n < 0 ? process.exit(3) : twice(n); }`,
    "good.sql": "REFERENCE MODULE './m.ts'; CREATE TABLE t AS SELECT f(21) AS n",
    "bad.sql": "REFERENCE MODULE './m.ts';\nSELECT f(-1)",
  });
  const [dying, job] = await Promise.all([orrery("run bad.sql"), json("job submit good.sql --wait")]);
  expect(dying).toMatchObject(failure(1, "m.ts:2:94: error USER_CODE_STOPPED: user code called process.exit(3)"));
  expect(dying.stderr).toContain("given -1\n");
  expect((await ok(`job logs ${job.id}`)).stdout).toContain("given 21\n");
  expect((await ok(["sql", "--format", "csv", "-c", "TABLE t"])).stdout).toBe("n\n42\n");
});
