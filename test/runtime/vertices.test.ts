import { existsSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resultSet } from "#cli/embedded/result.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import { decimal } from "#lib/types/data-type.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { runJob } from "#services/job-manager/run-job.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";
import { columnsOf, fromStage, planOf, rowsOf, toResult } from "./testing/plans.ts";

/** Runs a plan on real vertices. `meddle` sees each task before it starts, and may throw in its place. */
async function run(plan, meddle = () => {}) {
  const scratch = temporaryFolder();
  const kernels = new KernelPool({ memoryBytes: 2 ** 29, threads: 2, spillBytes: 2 ** 30 }, scratch);
  onTestFinished(() => kernels.close());
  const workspace = { volume: new FolderVolume(scratch), kernels, scratch };
  const real = new InProcessLauncher(plan, workspace, { scratch, partFolder: () => scratch });
  const launcher = {
    async run(task, control) {
      await meddle(task, (attempt) => real.shuffleFolder(attempt), kernels);
      return real.run(task, control);
    },
    release: (attempt) => real.release(attempt),
    discard: (attempt) => real.discard(attempt),
  };
  const parts = [];
  const committer = { commit: async (winning) => parts.push(...winning.flat()) };
  const outcome = await runJob(plan, { launcher, committer, tokens: 2 });
  expect(
    readdirSync(scratch)
      .map((name) => join(scratch, name))
      .sort(),
  ).toEqual(parts.map(({ location }) => location).sort());
  return { ...outcome, rows: await rowsOf(resultSet([], parts)) };
}

const n = { n: "int64" };

/** Three producers scatter the numbers below 300, and three consumers list what they got. */
function scatter(target, repeatable) {
  return planOf(
    { sql: "SELECT i AS n, i % 3 AS target FROM range(300) t(i)", columns: { ...n, target: "int64" }, to: 3 },
    {
      vertices: 3,
      inputs: [fromStage("a", 0, "partition", n)],
      sql: `SELECT n, CAST(${target} AS INTEGER) AS target FROM a`,
      columns: { ...n, target: "int32" },
      to: 3,
      repeatable,
    },
    { vertices: 3, inputs: [fromStage("b", 1, "partition", n)], sql: "SELECT n FROM b", columns: n, to: toResult },
  );
}

const sorted = (rows) => rows.map(([value]) => Number(value)).sort((a, b) => a - b);
const everyNumber = [...Array(300).keys()];

test("a shuffle has one plain file for each partition with rows, and no target column", async () => {
  let layout = [];
  const { rows, stages } = await run(scatter("2 * (n % 2)", true), async (task, folderOf, kernels) => {
    if (task.stage !== 2 || task.vertex !== 0) return;
    const sql = `SELECT parse_path(file_name)[-2], path_in_schema, compression, encodings, bloom_filter_offset
      FROM parquet_metadata('${folderOf(task.producers[0][0])}/*/*') ORDER BY 1`;
    layout = (await kernels.use([], undefined, (kernel) => kernel.query(sql))).rows;
  });
  expect(layout).toEqual(["target=0", "target=2"].map((folder) => [folder, "n", "UNCOMPRESSED", "PLAIN", null]));
  expect(sorted(rows)).toEqual(everyNumber);
  expect(stages.map(({ rowsOut }) => rowsOut)).toEqual([300, 300, 300]);
  expect(stages[2].bytesIn).toBe(stages[1].bytesShuffled);
});

test.each([
  ["its folder", (folder) => rmSync(folder, { recursive: true })],
  ["one file", (folder) => rmSync(join(folder, "target=2/data_0.parquet"))],
  ["the end of a file", (folder) => truncateSync(join(folder, "target=2/data_0.parquet"), 20)],
  ["the end of its index", (folder) => truncateSync(join(folder, "index.json"), 20)],
])("a producer that loses %s runs again, after the released stage that it reads", async (_, damage) => {
  let damaged = false;
  const { rows, stages } = await run(scatter("n // 100", true), (task, folderOf) => {
    if (task.stage !== 2 || task.vertex !== 2 || damaged) return;
    damaged = true;
    damage(folderOf(task.producers[0][1]));
  });
  expect(sorted(rows)).toEqual(everyNumber);
  expect(stages.slice(0, 2).map(({ attempts }) => attempts)).toEqual([2, 4]);
});

test("rows scattered at random arrive once each, though files go and attempts fail", async () => {
  let launches = 0;
  let losses = 0;
  const { rows, stages } = await run(scatter("floor(random() * 3)", false), (task, folderOf) => {
    if ([2, 5].includes(++launches)) throw new Error("the worker died");
    if (task.stage !== 2 || task.vertex !== 2 || losses === 2) return;
    const folder = folderOf(task.producers[0][losses++]);
    expect(existsSync(folder)).toBe(true);
    rmSync(folder, { recursive: true });
  });
  expect(sorted(rows)).toEqual(everyNumber);
  expect(stages[2].attempts).toBeGreaterThan(5);
});

test("a user's error ends the job at the first attempt, and leaves no file", async () => {
  const { state, failure, stages } = await run(scatter("n // (n - 7) * 0", true));
  expect([state, failure.code, stages[0].attempts]).toEqual(["Failed", "DIVISION_BY_ZERO", 1]);
  expect(stages[1].attempts).toBeLessThanOrEqual(3);
});

test("order survives a one-partition shuffle, and producers are read in turn", async () => {
  const { rows } = await run(
    planOf(
      {
        sql: "SELECT i AS n, i // 200000 AS target FROM range(600000) t(i)",
        columns: { ...n, target: "int64" },
        to: 3,
      },
      {
        vertices: 3,
        inputs: [fromStage("a", 0, "partition", n)],
        sql: "SELECT n FROM a ORDER BY n DESC",
        columns: n,
        to: 1,
      },
      { vertices: 3, inputs: [fromStage("b", 1, "pointwise", n)], sql: "SELECT n FROM b", columns: n, to: 1 },
      { inputs: [fromStage("c", 2, "all", n)], sql: "SELECT n FROM c", columns: n, to: toResult },
    ),
  );
  expect(rows).toHaveLength(600_000);
  expect(rows.findIndex(([value], at) => Number(value) !== at - 2 * (at % 200_000) + 199_999)).toBe(-1);
});

test("an empty input keeps its types, and one with no columns its rows", async () => {
  const columns = { d: decimal(38, 0), i: "interval" };
  const { rows } = await run(
    planOf(
      { sql: "SELECT 1 AS d, INTERVAL 1 DAY AS i WHERE false", columns, to: 1 },
      { sql: "SELECT CAST(i % 2 AS INTEGER) AS target FROM range(5) t(i)", columns: { target: "int32" }, to: 2 },
      {
        inputs: [fromStage("a", 0, "all", columns), fromStage("b", 1, "all", {})],
        sql: "SELECT typeof(max(d)) || ' ' || typeof(max(i)) AS kinds, (SELECT count(*) FROM b) AS n FROM a",
        columns: { kinds: "text", ...n },
        to: toResult,
      },
    ),
  );
  expect(rows).toEqual([["DECIMAL(38,0) INTERVAL", "5"]]);
});

test("large sums and negative intervals cross a shuffle and a temporary table exactly", async () => {
  const columns = { d: decimal(38, 0), i: "interval" };
  const plan = planOf(
    { sql: "SELECT sum(9007199254740993) AS d, to_microseconds(-1) AS i", columns, to: 1 },
    { inputs: [fromStage("a", 0, "all", columns)], sql: "SELECT d, i FROM kept", columns, to: toResult },
  );
  const { steps } = plan.stages[1];
  steps[0].reads = [];
  steps.unshift({
    sql: "SELECT d, i FROM a",
    reads: ["a"],
    columns: columnsOf(columns),
    into: { kind: "table", name: "kept" },
  });
  expect((await run(plan)).rows).toEqual([["9007199254740993", "-00:00:00.000001"]]);
});
