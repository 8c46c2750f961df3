// Continuous jobs that are killed again and again, while their input grows, end with the rows of the batch query.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { eventually, startCluster } from "#test/cluster/testing/cluster.ts";
import { follower } from "#test/testing/continuous.ts";
import { openEngine, query } from "#test/testing/engine.ts";

let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster(["--workers", "2"]);
});
afterAll(() => cluster.stop());

function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}

/** Two files of clicks, cut anywhere. Whole rows are never more than a minute out of order. */
function* appends(seed) {
  const random = seeded(seed);
  const unwritten = ["at,page,note,ms\n", "at,page,note,ms\r\n"];
  for (let round = 0; ; round++) {
    const file = round % 2;
    for (let rows = 10 + random(40); rows > 0; rows--) {
      const at = new Date(1000 * (2 * round + random(20))).toISOString().slice(0, 19);
      const note = ["plain", '"a,b"', '"two\nlines"', '"é ""quoted"""'][random(4)];
      unwritten[file] += `${at},${random(6)},${note},${random(1000)}${file ? "\r\n" : "\n"}`;
    }
    const cut = unwritten[file].length - random(30);
    const rest = yield [`${file}.csv`, Buffer.from(unwritten[file].slice(0, cut))];
    unwritten[file] = unwritten[file].slice(cut);
    if (rest) return unwritten.map((text, at) => [`${at}.csv`, Buffer.from(text)]);
  }
}

const setUp = `CREATE TABLE pages AS SELECT n AS page, 'section ' || n % 2 AS section FROM generate_series(0, 4) g (n);
  CREATE TABLE copies (at timestamp, note text, ms int); CREATE TABLE batch_copies (LIKE copies);
  CREATE TABLE windows (start timestamp, section text, clicks bigint, ms bigint); CREATE TABLE batch_windows (LIKE windows);
  CREATE EXTERNAL TABLE clicks (at timestamp, page int, note text, ms int) USING csv LOCATION '/in';`;

const scope = `#TS
export function loud(note: string): string { return note.toUpperCase(); }
#ENDTS
@clicks = EXTRACT at DateTime, page int, note string, ms int FROM "/in/{*}.csv" USING Extractors.Csv(skipFirstNRows: 1);
@windows = SELECT start, section, COUNT(*) AS clicks, SUM(ms) AS total
  FROM @clicks AS c LEFT JOIN pages AS p ON c.page == p.page
  CROSS APPLY EXPLODE(HOP(at, TimeSpan.FromSeconds(10), TimeSpan.FromSeconds(5), TimeSpan.FromMinutes(1))) AS h(start)
  GROUP BY start, section;
INSERT INTO PREFIXcopies SELECT at, loud(note) AS note, ms FROM @clicks WHERE ms > 100;
INSERT INTO PREFIXwindows SELECT * FROM @windows;`;

const sql = `INSERT INTO PREFIXwindows
  SELECT start, section, count(DISTINCT note), sum(ms)
  FROM clicks LEFT JOIN pages USING (page), unnest(hop(at, '10 s', '5 s', '1 minute')) AS start GROUP BY start, section`;

function workload({ flags, env, append, rows }, name, text) {
  const folder = temporaryFolder({
    [name]: text.replaceAll("PREFIX", ""),
    [`batch-${name}`]: text.replaceAll("PREFIX", "batch_"),
  });
  const command = (args) => [cluster.program, ...args, ...flags];
  const orrery = async (...args) => (await promisify(execFile)(process.execPath, command(args), { env })).stdout;
  const [source, script] = [appends(7), join(folder, name)];
  let isFeeding = true;
  let feeding: Promise<void>;
  onTestFinished(() => {
    isFeeding = false;
  });
  return {
    orrery,
    script,
    async begin() {
      await append(...source.next().value);
      await rows(setUp);
      feeding = (async () => {
        for (; isFeeding; await sleep(40)) await append(...source.next().value);
      })();
    },
    /** Kills a runner some time after it has seen a step committed. */
    async runAndKill(afterMs) {
      const runner = spawn(process.execPath, command(["run", script, "--follow", "--json"]), { env });
      onTestFinished(() => void runner.kill("SIGKILL"));
      let said = "";
      runner.stderr.on("data", (text) => {
        said += text;
      });
      const ended = once(runner, "close");
      await Promise.race([once(runner.stdout, "data"), ended]);
      await sleep(afterMs);
      runner.kill("SIGKILL");
      expect((await ended)[1], said).toBe("SIGKILL");
    },
    async finish(leastSteps) {
      isFeeding = false;
      await feeding;
      for (const rest of source.next(true).value) await append(...rest);
      expect(Number((await rows("SELECT count(*) FROM windows"))[0][0])).toBeGreaterThan(0);
      const tally = JSON.parse(
        (await orrery("run", script, "--follow", "--close", "--json")).trim().split("\n").at(-1),
      );
      expect(tally).toMatchObject({ lateRows: 0, isClosed: true });
      expect(tally.steps).toBeGreaterThan(leastSteps);
      await orrery("run", join(folder, `batch-${name}`));
      for (const table of ["copies", "windows"]) {
        const all = (from) => rows(`SELECT t::text FROM ${from} t ORDER BY 1`);
        expect(await all(table)).toEqual(await all(`batch_${table}`));
      }
      return tally;
    },
  };
}

async function inFolder() {
  const root = temporaryFolder();
  mkdirSync(join(root, "in"));
  const engine = await openEngine(root);
  const append = async (name, bytes) => appendFileSync(join(root, "in", name), bytes);
  return { root, engine, flags: ["--root", root], env: process.env, append, rows: (text) => query(engine, text) };
}

async function onCluster(vc) {
  await cluster.metadata().setVc({ name: vc, settings: { tokens: 2 } });
  const client = new OrreryClient({ server: cluster.server, token: cluster.token, vc, persistMs: 60_000 });
  const append = (name, bytes) => client.files.append(`/in/${name}`, [bytes]);
  const rows = async (text) => (await client.query(text)).rows;
  return { client, flags: ["--vc", vc], env: cluster.env, append, rows };
}

test("in a folder, with two runners at once, both killed again and again", async () => {
  const job = workload(await inFolder(), "job.usql", scope);
  await job.begin();
  const random = seeded(3);
  const killing = async () => {
    for (let kills = 0; kills < 4; kills++) await job.runAndKill(random(600));
  };
  await Promise.all([killing(), killing()]);
  await job.finish(4);
});

test("on a cluster, with the command killed again and again", async () => {
  const job = workload(await onCluster("commands"), "job.sql", sql);
  await job.begin();
  for (const afterMs of [0, 40, 90, 150, 400]) await job.runAndKill(afterMs);
  await job.finish(5);
});

test("a submitted job outlives its job manager, compiler and workers, and shows its progress", async () => {
  const place = await onCluster("submitted");
  const job = workload(place, "job.usql", scope);
  await job.begin();
  const id = (await job.orrery("job", "submit", job.script, "--follow")).trim();
  const steps = async () => {
    const { state, error, continuous } = await place.client.jobs.show(id);
    expect(error ?? state).toMatch(/^(?:Queued|Running)$/);
    return continuous.tally?.steps ?? 0;
  };
  const moreSteps = async () => {
    const before = await steps();
    await eventually(async () => (await steps()) > before + 1, 120_000);
  };
  await moreSteps();
  for (const role of ["job-manager", "vertex", "compiler", "job-manager"]) {
    process.kill(cluster.processes(role)[0].pid, "SIGKILL");
    await moreSteps();
  }
  await place.client.jobs.cancel(id);
  const tally = await job.finish(10);
  const metrics = await (await fetch(cluster.processes("metadata")[0].metrics)).text();
  expect(metrics).toContain(`orrery_continuous_steps{vc="submitted"} ${tally.steps}\n`);
  expect(metrics).toContain(`orrery_continuous_rows{vc="submitted"} ${tally.rows}\n`);
});

test("an idle job commits and logs nothing, and goes on in a folder that a backup is restored to", async () => {
  const place = await onCluster("idle");
  await place.append("0.csv", Buffer.from("at,page,note,ms\n2027-01-01T00:00:00,1,a,5\n"));
  await place.rows(setUp);
  const script = sql.replace("PREFIX", "");
  const { id } = await place.client.jobs.submit({ script, follow: { name: "job" } });
  await eventually(async () => (await place.client.jobs.show(id)).continuous.tally?.steps === 1);
  const logged = () => readFileSync(join(cluster.dir, "logs", `${cluster.processes("compiler")[0].name}.log`), "utf8");
  const before = logged();
  await sleep(1000);
  expect(logged()).toBe(before);
  expect(await place.client.jobs.show(id)).toMatchObject({ state: "Running", statements: 1 });
  await place.client.jobs.cancel(id);

  const [backup, root] = [join(temporaryFolder(), "backup"), temporaryFolder()];
  await workload(place, "job.sql", sql).orrery("backup", backup);
  await promisify(execFile)(process.execPath, [cluster.program, "restore", backup, "--root", root]);
  appendFileSync(join(root, "in/0.csv"), "2027-01-01T00:00:01,1,b,7\n");
  const engine = await openEngine(root);
  expect((await (await follower(engine, script)).step("closed")).tally).toMatchObject({ steps: 2, rows: 2 });
  expect(await query(engine, "SELECT DISTINCT clicks::text, ms::text FROM windows")).toEqual([["2", "12"]]);
});

test.each([
  ["plain", "", {}],
  ["partitioned", "PARTITION BY COLUMN (odd)", { partitions: 3 }],
  ["clustered", "CLUSTERED BY (ms) INTO 2 BUCKETS", {}],
])("many small steps leave a %s table few files, and its index right", async (_, layoutClause, layout) => {
  const { root, engine, append, rows } = await inFolder();
  const source = appends(11);
  await append(...source.next().value);
  await rows(`${setUp} CREATE TABLE t (ms int, note text, odd boolean) ${layoutClause}; CREATE INDEX ON t (ms)`);
  const select = "SELECT ms, note, page % 2 = 1 FROM clicks";
  const job = await follower(engine, `INSERT INTO t ${select}`, { layout });
  for (let step = 0; step < 32; step++) {
    await append(...source.next().value);
    await job.step();
  }
  for (const rest of source.next(true).value) await append(...rest);
  await job.step();
  expect(await rows("SELECT * FROM t ORDER BY 1, 2, 3")).toEqual(await rows(`${select} ORDER BY 1, 2, 3`));
  const [[ms]] = await rows("SELECT min(ms) FROM clicks");
  expect(await rows(`SELECT count(*) FROM t WHERE ms = ${ms}`)).toEqual(
    await rows(`SELECT count(*) FROM clicks WHERE ms = ${ms}`),
  );
  expect((await engine.catalog()).tables.get("t").files.length).toBeLessThan(layoutClause ? 45 : 20);
  const records = readdirSync(join(root, ".orrery/log")).length;
  expect((await job.step()).isIdle).toBe(true);
  expect(readdirSync(join(root, ".orrery/log"))).toHaveLength(records);
});
