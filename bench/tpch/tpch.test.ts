import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { jobPlanSchema } from "#lib/plan/job-plan.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { runsAllLayouts } from "#test/testing/engine.ts";
import { agreement } from "../answers.ts";
import { openDuckdb, openOrrery } from "../engines.ts";
import { openSuite, type Suite } from "../suite.ts";
import { generateTpch } from "./generate.ts";

const folder = mkdtempSync(join(tmpdir(), "orrery-test-"));
const dataSet = { scale: 0.02, seed: 1 };
const expected = new Map();
let suite: Suite;

beforeAll(async () => {
  await generateTpch(join(folder, "data"), dataSet);
  suite = openSuite(join(import.meta.dirname, "queries"), join(folder, "data"));
  const duckdb = await openDuckdb(suite);
  for (const { name, sql } of suite.queries) expected.set(name, await duckdb.query(sql));
  duckdb.close();
  (await openOrrery(suite, {})).close();
});

afterAll(() => {
  suite.close();
  rmSync(folder, { recursive: true });
});

test("the data gives each of the 22 queries an answer", () => {
  expect([...expected].filter(([, rows]) => rows[0]?.[0] != null).map(([name]) => name)).toEqual(
    suite.queries.map(({ name }) => name),
  );
  expect(expected.size).toBe(22);
});

test("a seed always gives the same data, and another seed other data", async () => {
  await generateTpch(join(folder, "again"), dataSet);
  await generateTpch(join(folder, "other"), { ...dataSet, seed: 2 });
  const [first, again, other] = ["data", "again", "other"].map((name) =>
    readFileSync(join(folder, name, "supplier.parquet")),
  );
  expect([first.equals(again), first.equals(other)]).toEqual([true, false]);
});

const layouts = [{}, { partitions: 3 }, { partitions: 1 }, { partitions: 7 }, { workers: 2, bytesPerVertex: 200_000 }];

test.each(layouts.slice(0, runsAllLayouts ? undefined : 2))("the answers are DuckDB's with %j", async (layout) => {
  const orrery = await openOrrery({ ...suite, orrerySetup: "" }, layout);
  onTestFinished(() => orrery.close());
  for (const { name, sql } of suite.queries)
    expect.soft(agreement(await orrery.query(sql), expected.get(name)), name).toBe("same");
});

test("with 7 partitions every scan and keyed join is spread, and one vertex gets only reduced rows", async () => {
  const engine = await EmbeddedEngine.open({ root: suite.root });
  onTestFinished(() => engine.close());
  for (const { name, sql } of suite.queries) {
    const plan = await engine.compile(parseJobs({ name, text: sql }, "sql")[0], { layout: { partitions: 7 } });
    expect(jobPlanSchema.parse(JSON.parse(JSON.stringify(plan))), name).toEqual(plan);
    for (const { vertices, operators } of plan.stages) {
      if (operators.some((line) => /^ *(?:scan |\w+ join on \w+ ==? )/.test(line))) expect(vertices, name).toBe(7);
      if (operators[0] === "send gather") expect(operators[1], name).toMatch(/^ *(?:partial aggregate|top) /);
    }
  }
});

test("answers that differ are told apart from those that only print differently", () => {
  const judge = (a: string, b: string) => agreement([[a]], [[b]]);
  expect(judge("0.3333333333333333", "0.33333333333333331")).toBe("same");
  expect(judge("25.5000000000000000", "25.5")).toBe("same");
  expect(judge("9007199254740993", "9007199254740992")).toBe("DIFFERENT");
  expect(judge("56586554400.73", "56586554400.74")).toBe("DIFFERENT");
  expect(agreement([["a"], ["b"]], [["b"], ["a"]])).toBe("same rows, another order");
});
