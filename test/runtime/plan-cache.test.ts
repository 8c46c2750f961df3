import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

async function setUp() {
  const root = temporaryFolder({ "in/a.csv": "n\n1\n" });
  const engine = await openEngine(root);
  const compile = async (text, options) => engine.compile((await engine.parse({ name: "q", text }, "sql"))[0], options);
  return { root, engine, compile };
}

test("a query that comes again gets its plan again, but not under other settings or parameters", async () => {
  const { compile } = await setUp();
  const [text, parameters] = ["SELECT n + :more FROM 'in/*.csv'", new Map([["more", "1"]])];
  const plan = await compile(text, { parameters });
  expect(await compile(text, { parameters })).toBe(plan);
  for (const other of [
    { parameters: new Map([["more", "2"]]) },
    { settings: { timezone: "Asia/Tokyo" } },
    { layout: { partitions: 2 } },
  ])
    expect(await compile(text, { parameters, ...other })).not.toBe(plan);
});

test.each([
  "SELECT now()",
  "SELECT current_date",
  "SELECT statement_timestamp()",
  "SELECT 'tomorrow'::date",
  "SELECT * FROM by_the_clock",
  "SELECT 1 LIMIT (random() * 2)::int",
])("%s is planned anew", async (text) => {
  const { engine, compile } = await setUp();
  await query(engine, "CREATE VIEW by_the_clock AS SELECT localtimestamp");
  expect(await compile(text)).not.toBe(await compile(text));
});

test("a query sees each change to its files and its tables", async () => {
  const { root, engine } = await setUp();
  await query(engine, "CREATE TABLE t AS SELECT 100 AS n");
  const sums = [];
  for (const change of [
    () => undefined,
    () => writeFileSync(join(root, "in/a.csv"), "n\n2\n"),
    () => writeFileSync(join(root, "in/b.csv"), "n\n10\n"),
    () => query(engine, "INSERT INTO t VALUES (1000)"),
  ]) {
    await change();
    sums.push(
      ...(await query(engine, "SELECT sum(n) FROM (SELECT n FROM 'in/*.csv' UNION ALL TABLE t) both_sources")).flat(),
    );
  }
  expect(sums).toEqual(["101", "102", "112", "1112"]);
});

test("a job never gets the plan of one that saw its own temporary table", async () => {
  const { engine, compile } = await setUp();
  await query(engine, "CREATE TABLE t AS SELECT 1 AS lasting");
  const [job] = await engine.parse({ name: "q", text: "CREATE TEMP TABLE t AS SELECT 1 AS own" }, "sql");
  await engine.run(job, { id: "first" });
  const columnFor = async (id) => (await compile("SELECT * FROM t", { id })).outputs[0].fields[0].name;
  expect([await columnFor("first"), await columnFor("second"), await columnFor("first")]).toEqual([
    "own",
    "lasting",
    "own",
  ]);
});
