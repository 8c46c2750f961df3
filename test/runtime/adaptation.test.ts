// Adaptation with the real compiler and real vertices, at sizes so small that it happens whenever it may.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { resultSet } from "#cli/embedded/result.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { runJob } from "#services/job-manager/run-job.ts";
import { noMemory } from "#services/job-manager/testing/shapes.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";
import { Dice, QueryGenerator } from "../random/query-generator.ts";
import { creationSql, tables } from "../random/tables.ts";
import { openEngine, rowsOf } from "./testing/plans.ts";

const never = { mergeBytes: -1, skewBytes: 2 ** 50, broadcastBytes: -1 };
const jobOf = (text, dialect = "sql") => parseJobs({ name: "query", text }, dialect)[0];

/** Makes a Parquet file and an external table of each of the tables that `statements` create. */
async function setUp(statements, names) {
  const { root, engine } = await openEngine();
  const instance = await DuckDBInstance.create(":memory:");
  const kernel = await instance.connect();
  for (const sql of statements) await kernel.run(sql);
  for (const name of names) {
    await kernel.run(`COPY ${name} TO '${join(root, `${name}.parquet`)}' (ROW_GROUP_SIZE 2048)`);
    await engine.run(jobOf(`CREATE EXTERNAL TABLE ${name} USING parquet LOCATION '/${name}.parquet'`));
  }
  instance.closeSync();
  const scratch = temporaryFolder();
  const kernels = new KernelPool({ memoryBytes: 2 ** 29, threads: 1, spillBytes: 2 ** 30 }, scratch, [root]);
  onTestFinished(() => kernels.close());
  const workspace = { volume: new FolderVolume(root), kernels, scratch };
  const compile = (sql, partitions, dialect?) => engine.compile(jobOf(sql, dialect), { layout: { partitions } });

  /** `meddle` may end an attempt in its place. */
  const run = async (compiled, adaptation = never, meddle = (_task) => undefined) => {
    // A kernel remembers files by name, so no two runs may share a folder.
    const [plan, folder] = [{ ...compiled, adaptation }, join(scratch, randomUUID())];
    const launcher = new InProcessLauncher(plan, workspace, { scratch: folder, partFolder: () => folder });
    const launch = launcher.run.bind(launcher);
    launcher.run = async (task, control) => meddle(task) ?? launch(task, control);
    const [parts, notes] = [[], []];
    const committer = { commit: async (winning) => parts.push(...winning.flat()) };
    const { failure } = await runJob(plan, { launcher, committer, tokens: 2, onNote: (note) => notes.push(note) });
    const rows = (await rowsOf(resultSet([], parts))).map((row) => JSON.stringify(row));
    rmSync(folder, { recursive: true, force: true });
    return { rows, failure, notes: notes.join("\n") };
  };
  return { compile, run };
}

const facts = [
  "CREATE TABLE big AS SELECT CASE WHEN i % 10 < 9 THEN 7 ELSE i % 50 END AS k, i AS v FROM range(16000) t(i)",
  "CREATE TABLE small AS SELECT i AS k, i * 2 AS w FROM range(5, 60) t(i)",
];
const policies = {
  merged: { ...never, mergeBytes: 2 ** 30 },
  skewed: { ...never, skewBytes: 1000 },
  broadcast: { ...never, broadcastBytes: 2 ** 14 },
};

test("each way of adapting happens only where it keeps the answer", async () => {
  const { compile, run } = await setUp(facts, ["big", "small"]);
  const cases = {
    "SELECT v, w FROM big JOIN small USING (k)": "merged skewed broadcast",
    "SELECT v, w FROM small JOIN big USING (k)": "merged skewed broadcast",
    "SELECT w, sum(v) FROM big LEFT JOIN small USING (k) GROUP BY w": "merged skewed broadcast",
    "SELECT v FROM big WHERE NOT EXISTS (SELECT 1 FROM small WHERE small.k = big.k)": "merged skewed broadcast",
    "SELECT v, w FROM big JOIN small USING (k) ORDER BY v LIMIT 5 OFFSET 3": "merged skewed broadcast",
    "SELECT v, w FROM small LEFT JOIN big USING (k)": "merged",
    "SELECT v, w FROM big FULL JOIN small USING (k)": "merged",
    "SELECT k, sum(v * w) FROM big JOIN small USING (k) GROUP BY k": "merged",
    "SELECT v, rank() OVER (PARTITION BY k ORDER BY v) FROM big": "merged",
    "SELECT k FROM big EXCEPT ALL SELECT k FROM small": "merged",
  };
  for (const [sql, expected] of Object.entries(cases)) {
    const plan = await compile(sql, 3);
    const rows = (await run(plan)).rows.sort();
    const fired = [];
    for (const [name, policy] of Object.entries(policies)) {
      const adapted = await run(plan, policy);
      expect(adapted.rows.sort().join(), `${name}: ${sql}`).toBe(rows.join());
      if (adapted.notes.includes(name)) fired.push(name);
    }
    expect(fired.join(" "), sql).toBe(expected);
  }
});

test("a sorted output is merged in order and never split, and a side that may differ is never copied", async () => {
  const { compile, run } = await setUp(facts, ["big", "small"]);
  const sorted = await compile("SELECT k FROM big ORDER BY k DESC", 4);
  const { rows } = await run(sorted);
  const adapted = await run(sorted, { mergeBytes: 2 ** 14, skewBytes: 1000, broadcastBytes: 2 ** 14 });
  expect(adapted.rows.join()).toBe(rows.join());
  expect(adapted.notes).toMatch(/^[^\n]*merged[^\n]*$/);

  const divisible = async (aggregate) => {
    const inner = `SELECT k, ${aggregate} AS s FROM small GROUP BY k`;
    const { stages } = await compile(`SELECT v, s FROM big JOIN (${inner}) t USING (k)`, 3);
    return stages.at(-1).freedom.divisible.length;
  };
  expect([await divisible("sum(w)"), await divisible("sum(CAST(w AS double precision))")]).toEqual([1, 0]);
});

// For a longer run: SEEDS=100 npx vitest run test/runtime/adaptation.test.ts
const seeds = Array.from({ length: Number(process.env.SEEDS ?? 1) }, (_, index) => 500 + index);

test.each(seeds)("random queries keep their rows under merges and splits (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const names = tables.map(({ name }) => name);
  const { compile, run } = await setUp(creationSql(dice), names);
  let notes = "";
  for (let count = 0; count < 12; count++) {
    const { sql, ordered } = new QueryGenerator(dice, true).statement();
    const arranged = ({ rows }) => (ordered ? rows : rows.sort());
    const [whole, plan] = [await compile(sql, 1), await compile(sql, 3)];
    const expected = arranged(await run(whole));
    // Running out of memory splits whatever can be split, whatever its size.
    const isSplittable = ({ stage, partitions }) =>
      !partitions && plan.stages[stage].freedom?.divisible.length && plan.stages[stage].inputs.every(isSpread);
    const isSpread = ({ stage, route }) => route !== "partition" || plan.stages[stage].vertices > 1;
    const isReadInPlace = (at) =>
      plan.stages.some(({ inputs }) => inputs.some(({ stage, route }) => stage === at && route === "pointwise"));
    for (const adapted of [
      await run(plan, policies.merged),
      await run(plan, { mergeBytes: 300, skewBytes: 0, broadcastBytes: 2 ** 20 }),
      await run(plan, never, (task) => (isSplittable(task) && !isReadInPlace(task.stage) ? noMemory : undefined)),
    ]) {
      expect([adapted.failure, arranged(adapted)], sql).toEqual([undefined, expected]);
      notes += adapted.notes;
    }
  }
  for (const happening of ["merged", "is split"]) expect(notes).toContain(happening);
});
