// Generated scripts are long and deep. Below the stated limits they run; past them they are refused by name.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import { openEngine, query } from "../testing/engine.ts";

const repeat = (count: number, item: (index: number) => string, separator = "") =>
  Array.from({ length: count }, (_, index) => item(index)).join(separator);
const one = "(SELECT 1 AS x) t";

test.each([
  ["190 brackets", `SELECT ${"(".repeat(190)}x${")".repeat(190)} FROM ${one}`, "1"],
  ["190 nested calls", `SELECT ${"abs(".repeat(190)}x${")".repeat(190)} FROM ${one}`, "1"],
  ["100 nested queries", `${"SELECT x + 1 AS x FROM (".repeat(100)}SELECT 0 AS x${") t".repeat(100)}`, "100"],
  [
    "20 nested correlated subqueries",
    `${repeat(20, (n) => `SELECT count(*) FROM (VALUES (1), (2)) t${n} (x) WHERE x > ${n ? `t${n - 1}.x - 2` : 0} AND 2 = (`)}SELECT 2${")".repeat(20)}`,
    "2",
  ],
  ["a sum of 490 terms", `SELECT ${repeat(490, () => "x", " + ")} FROM ${one}`, "490"],
  ["5,000 alternatives", `SELECT count(*) FROM ${one} WHERE ${repeat(5000, (n) => `x = ${n}`, " OR ")}`, "1"],
  ["a list of 50,000", `SELECT count(*) FROM ${one} WHERE x IN (${repeat(50_000, String, ", ")})`, "1"],
  ["2,000 arms of a CASE", `SELECT CASE x ${repeat(2000, (n) => `WHEN ${n} THEN ${2 * n} `)}END FROM ${one}`, "2"],
  [
    "20,000 rows of VALUES",
    `SELECT count(DISTINCT s) FROM (VALUES ${repeat(20_000, (n) => `(${n}, 's${n}')`, ", ")}) t (n, s)`,
    "20000",
  ],
  ["a union of 2,000", `SELECT count(*) FROM (${repeat(2000, (n) => `SELECT ${n}`, " UNION ALL ")}) t`, "2000"],
  ["3,000 columns", `SELECT ${repeat(3000, (n) => `x + ${n}`, ", ")} FROM ${one}`, "1"],
  [
    "a join of 100",
    `SELECT count(*) FROM ${one}${repeat(100, (n) => ` JOIN (SELECT 1 AS x) t${n} ON t${n}.x = t.x`)}`,
    "1",
  ],
  [
    "40 common tables that each double the last",
    `WITH c0 AS (SELECT 1::bigint AS x)${repeat(40, (n) => `, c${n + 1} AS (SELECT a.x + b.x AS x FROM c${n} a, c${n} b)`)} SELECT x FROM c40`,
    String(2 ** 40),
  ],
  [
    "60 queries that each square the last's size",
    `WITH c0 AS (SELECT 1::bigint AS x)${repeat(60, (n) => `, c${n + 1} AS (SELECT x + x AS x FROM c${n})`)} SELECT x FROM c60 WHERE x > 0`,
    String(2n ** 60n),
  ],
])("%s", async (_, sql, expected) => {
  const rows = await query(await openEngine(temporaryFolder()), sql);
  expect(rows[0][0]).toBe(expected);
});

test("a script of 1,000 chained statements", async () => {
  const root = temporaryFolder({ "in.csv": "1\n2\n" });
  const text = `@r = EXTRACT n int FROM "/in.csv" USING Extractors.Csv();
    ${"@r = SELECT n + 1 AS n FROM @r WHERE n != 1;\n".repeat(1000)}
    OUTPUT @r TO "/out.csv" USING Outputters.Csv();`;
  const engine = await openEngine(root);
  await engine.run((await engine.parse({ name: "long", text }, "scope"))[0]);
  expect(readFileSync(join(root, "out.csv"), "utf8")).toBe("1002\r\n");
});

test.each([
  ["sql", `SELECT ${"(".repeat(100_000)}1`],
  ["sql", `SELECT ${"NOT ".repeat(100_000)}true`],
  ["sql", `SELECT 1${" + 1".repeat(100_000)}`],
  ["sql", `SELECT 1${"::int".repeat(100_000)}`],
  ["sql", `SELECT ${repeat(150, () => "(")}1${repeat(150, () => `${" + 1".repeat(900)})`)}`],
  ["sql", `SELECT * FROM ${"(".repeat(100_000)}t`],
  ["sql", `SELECT * FROM t${", t".repeat(100_000)}`],
  ["sql", `SELECT 1${" EXCEPT SELECT 1".repeat(100_000)}`],
  ["scope", `DECLARE @x = ${"true ? 1 : ".repeat(100_000)}2;`],
  ["scope", `DECLARE @x = "a"${".Trim()".repeat(100_000)};`],
  ["scope", `DECLARE @x ${"SQL.ARRAY<".repeat(100_000)}`],
])("%s past a limit (%#)", (dialect, text) => {
  expect(parseJobs({ name: "deep", text }, dialect)[0].syntaxError?.code).toBe("LIMIT_EXCEEDED");
});
