import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { contentsOf } from "#lib/volume/testing/folders.ts";
import { fromCsv, fromStage, openEngine, planOf, rowsOf, sourceOf, toFile, toResult } from "./testing/plans.ts";

const n = { n: "int64" };

async function readingNumbers(root, stage) {
  const inputs = [fromCsv("a", [await new FolderVolume(root).stat("/in.csv")], n)];
  return sourceOf(planOf({ inputs, sql: "SELECT 2 * n AS n FROM a", columns: n, ...stage }));
}

test("the parts of several vertices make one file with one header, over the job's own input", async () => {
  const { root, engine } = await openEngine({ "in.csv": "1\n2\n3\n" }, { workers: 2 });
  const report = await engine.run(await readingNumbers(root, { vertices: 5, to: toFile("/in.csv") }));
  expect(report).toMatchObject({
    state: "Succeeded",
    outputs: ["/in.csv"],
    results: [],
    stages: [{ attempts: 5, bytesIn: 6 }],
  });
  expect(contentsOf(root)).toEqual({ "in.csv": "n\n2\n4\n6\n" });
});

test("a query creates nothing in the root, and its rows can be read twice", async () => {
  const { root, engine } = await openEngine({ "in.csv": "1\n2\n" });
  const { results } = await engine.run(await readingNumbers(root, { to: toResult }));
  for (const _ of [1, 2]) expect(await rowsOf(results[0])).toEqual([["2"], ["4"]]);
  expect(readdirSync(root)).toEqual(["in.csv"]);
});

test("a bad value is named by its file and line, and the earlier output stays", async () => {
  const files = { "in.csv": "1\ntwo\n", "out.csv": "earlier" };
  const { root, engine } = await openEngine(files);
  const job = engine.run(await readingNumbers(root, { to: toFile("/out.csv") }));
  await expect(job).rejects.toMatchObject({ fault: "user", message: expect.stringMatching(/in\.csv.*line 2.*two/) });
  expect(contentsOf(root)).toEqual(files);
});

test("an input that changes after it was read still fails the job", async () => {
  const { root, engine } = await openEngine({ "in.csv": "1\n" });
  const onProgress = ({ finishedVertices }) => finishedVertices === 1 && writeFileSync(join(root, "in.csv"), "22\n");
  const source = await readingNumbers(root, { to: 1 });
  const plan = await source.compile();
  const { stages, outputs } = planOf({
    inputs: [fromStage("a", 0, "all", n)],
    sql: "SELECT n FROM a",
    columns: n,
    to: toFile("/o/x"),
  });
  const job = engine.run(sourceOf({ ...plan, outputs, stages: [...plan.stages, ...stages] }), { onProgress });
  await expect(job).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  expect(readdirSync(root)).toEqual(["in.csv"]);
});

test("one long vertex reports progress, and can be cancelled", async () => {
  const { root, engine } = await openEngine();
  const stopper = new AbortController();
  const sql = "SELECT count(*) AS n FROM range(100000000000) t(i) WHERE hash(i) % 7 = 0";
  const onProgress = ({ share }) => share > 0 && stopper.abort();
  const job = engine.run(sourceOf(planOf({ sql, columns: n, to: toFile("/new/out") })), {
    signal: stopper.signal,
    onProgress,
  });
  await expect(job).rejects.toMatchObject({ code: "CANCELLED" });
  expect(readdirSync(root)).toEqual([]);
});

test("a sort, an aggregate, a join and a wide shuffle finish on more data than fits in memory", async () => {
  const [memoryBytes, rows] = [2 ** 27, 600_000];
  const { engine } = await openEngine({}, { memoryBytes });
  const columns = { ...n, s: "text" };
  const [a, b] = ["a", "b"].map((name) => fromStage(name, 0, "all", columns));
  const { stages } = await engine.run(
    sourceOf(
      planOf(
        { sql: `SELECT i AS n, repeat(md5(CAST(i AS VARCHAR)), 8) AS s FROM range(${rows}) t(i)`, columns, to: 1 },
        { inputs: [a], sql: "SELECT n, s FROM a ORDER BY s", columns, to: 1 },
        { inputs: [a], sql: "SELECT count(*) AS n FROM a GROUP BY s", columns: n, to: 1 },
        { inputs: [a, b], sql: "SELECT a.n FROM a JOIN b ON a.s = b.s", columns: n, to: 1 },
        { inputs: [a], sql: "SELECT n, s, n % 300 AS target FROM a", columns, to: 300 },
      ),
    ),
  );
  expect(stages[0].bytesShuffled).toBeGreaterThan(memoryBytes);
  expect(stages.some(({ bytesSpilled }) => bytesSpilled > 0)).toBe(true);
  expect(stages.map(({ rowsOut, attempts }) => [rowsOut, attempts])).toEqual(Array(5).fill([rows, 1]));
});
