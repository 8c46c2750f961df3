import { appendFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findingsOfJob, findingsOfStatement } from "#lib/history/findings.ts";
import { FolderHistory } from "#lib/history/folder-history.ts";
import { joinTouched, searchIndex } from "#lib/history/search.ts";
import { endlessQuery, numbers } from "../testing/tenant.ts";
import { fromStage, openEngine, planOf, toResult } from "./testing/plans.ts";

async function folder(files = {}, options = {}) {
  const { root, engine } = await openEngine(files, options);
  const history = await engine.history();
  const run = async (text, runOptions = {}) => {
    for (const job of await engine.parse({ name: "a.sql", text }, "sql")) await engine.run(job, runOptions);
  };
  const last = async () => history.record((await history.search()).jobs[0].id);
  const findings = async (text, partitions?) => {
    await run(text, { layout: { partitions } });
    return (await last()).statements[0].findings.map(({ message }) => message);
  };
  return { root, history, run, last, findings };
}

test("a folder is recorded in once Orrery has stored something there, and keeps an error's line", async () => {
  const { root, run, last } = await folder({ "/in/n.csv": numbers(3) });
  await run("SELECT 1");
  expect(existsSync(join(root, ".orrery"))).toBe(false);
  mkdirSync(join(root, ".orrery/history/2001-01-01.0000"), { recursive: true });
  await run("CREATE TABLE t AS SELECT * FROM '/in/n.csv'");
  const [segment, ...others] = readdirSync(join(root, ".orrery/history"));
  expect([segment.startsWith("2001"), others]).toEqual([false, []]);
  appendFileSync(join(root, ".orrery/history", segment, "index.jsonl"), '\n{"version":1,"ent');
  await expect(run("SELECT n FROM t;\n SELECT nothing")).rejects.toThrow();
  const { job, script } = await last();
  expect([job.state, job.error.place.line, script.script.split("\n")[1]]).toEqual(["Failed", 2, " SELECT nothing"]);
  const found = async (query) =>
    (await new FolderHistory(root).search(query)).jobs.map(({ excerpt }) => excerpt.slice(0, 8));
  expect(await found({})).toEqual(["SELECT n", "SELECT n", "CREATE T"]);
  for (const query of [{ read: "in/" }, { wrote: "table:t" }, { search: "N.CSV create" }])
    expect(await found(query)).toEqual(["CREATE T"]);
  expect(await found({ read: "table:t" })).toEqual(["SELECT n"]);
  expect(await found({ read: "/i" })).toEqual([]);
});

test("a job succeeds though its record cannot be written", async () => {
  const { root, run } = await folder();
  mkdirSync(join(root, ".orrery"));
  writeFileSync(join(root, ".orrery/history"), "");
  await expect(run("SELECT 1")).resolves.toBeUndefined();
});

test("an engine tells of the job that it is running", async () => {
  const { run, last } = await folder({ "/n.csv": numbers(5000) }, { records: "all" });
  const stopper = new AbortController();
  const ended = run(endlessQuery, { signal: stopper.signal }).catch(({ code }) => code);
  const states = async () => last().then(({ job, statements }) => [job.state, statements[0].attempts[0].state]);
  await expect.poll(states, { timeout: 60_000 }).toEqual(["Running", "running"]);
  stopper.abort();
  expect([await ended, await states()]).toEqual(["CANCELLED", ["Cancelled", "discarded"]]);
});

test("findings name a skewed key and a filter that prunes nothing, and spare their near misses", async () => {
  const { run, findings } = await folder();
  await run(`CREATE TABLE t AS SELECT g, CASE WHEN g % 10 > 6 THEN g END AS who FROM generate_series(1, 12000) g;
    CREATE TABLE p (a int) PARTITION BY COLUMN (day int); INSERT INTO p VALUES (1, 1), (2, 2)`);
  const ranked = (key) => `SELECT max(r) FROM (SELECT rank() OVER (PARTITION BY ${key} ORDER BY g) r FROM t) x`;
  expect(await findings(ranked("who"), 4)).toEqual([
    expect.stringMatching(/on who: the value NULL has about (69|70|71)%/),
  ]);
  expect(await findings(ranked("g"), 4)).toEqual([]);
  expect(await findings("SELECT * FROM p WHERE day = 1 OR a = 2")).toEqual([
    expect.stringMatching(/2 files.* of p\. The filter on day/),
  ]);
  expect(await findings("SELECT * FROM p WHERE day + 1 > 0 AND a = 2")).toEqual([]);
});

const columns = { n: "int64" };
const plan = planOf(
  { sql: "", columns, to: 4 },
  { inputs: [fromStage("a", 0, "partition", columns)], sql: "", columns, to: toResult },
);
const won = (stage, more = {}) => ({
  attempt: 9 + stage,
  stage,
  vertex: 0,
  ended: 1,
  state: "succeeded",
  metrics: {},
  ...more,
});
const failed = {
  attempt: 0,
  stage: 0,
  vertex: 0,
  started: 1,
  ended: 5001,
  state: "failed",
  failure: { message: "disk" },
};

test.each([
  [undefined, 99_999, [won(0), won(1)], [30, 10, 10, 10]],
  [undefined, 1, [failed], []],
  [/skewed: one of 4 partitions gets 97%.*s1 divided/, 10_000, [won(0), won(1, { isSlice: true })], [97, 1, 1, 1]],
  [/1 vertex spilled 2 MB/, 1, [won(0, { metrics: { bytesSpilled: 2 ** 21 } })], []],
  [/repeat 1 attempt, which cost 5 s.*disk/, 1, [failed, won(0)], []],
  [/gave 100,000 rows, and the plan expected 0/, 100_000, [won(0)], []],
])("a statement's findings: %s", (expected, rowsOut, attempts, bytes) => {
  const found = findingsOfStatement({ plan, stages: [{ rowsOut }], attempts, partitionBytes: [bytes], ended: 1 });
  expect(found).toMatchObject(expected ? [{ stage: 0, message: expect.stringMatching(expected) }] : []);
});

test("time in the queue and time without pods are told apart, each with its reason", () => {
  const events = [
    { time: 1, message: "waiting: 2 jobs are ahead" },
    { time: 121_000, message: "waiting: no node has room" },
    { time: 130_000, message: "started" },
  ];
  const messages = (job) => findingsOfJob({ job, events, statements: [] }, 200_000).map(({ message }) => message);
  expect(messages({ submitted: 0, started: 120_000, epoch: 1 })).toEqual([
    "The job spent 2 min in the queue: 2 jobs are ahead.",
    "Once admitted, the job waited 10 s for pods or workers: no node has room.",
  ]);
  expect(messages({ submitted: 128_000, started: 129_000, epoch: 1 })).toEqual([]);
});

test("many files are remembered by their folders", () => {
  const touched = joinTouched({ read: Array.from({ length: 500 }, (_, at) => `/logs/${at % 2}/${at}.csv`), wrote: [] });
  expect(touched.read).toEqual(["/logs/0/", "/logs/1/"]);
  const totalOf = (read) => searchIndex([{ ...touched, entry: {}, words: "" }], { read }).total;
  expect(["/logs/1/7.csv", "/logs", "/", "/logs/2"].map(totalOf)).toEqual([1, 1, 1, 0]);
});
