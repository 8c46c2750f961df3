// Erasure in a plain folder. The tests that search every file for old copies are in e2e/changing.
import { existsSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesHolding } from "../testing/disk-scan.ts";
import { query } from "../testing/engine.ts";
import { place } from "../testing/erasure.ts";

test("subjects are compared as values of each column's type", async () => {
  const id = "0a1b2c3d-0000-4000-8000-00000000000f";
  const { engine, erase } = await place(`
    CREATE TABLE small AS SELECT n::smallint AS "Id" FROM (VALUES (7), (8), (NULL)) t (n);
    CREATE TABLE money AS SELECT n::numeric(12,2) AS id FROM (VALUES (7), (7.5), (65544)) t (n);
    CREATE TABLE short AS SELECT n::varchar(3) AS id FROM (VALUES ('007'), ('7'), ('655')) t (n);
    CREATE TABLE guids AS SELECT '${id}'::uuid AS id;
    DO LANGUAGE usql $$ OUTPUT money TO SSTREAM "/money.ss"; OUTPUT small TO SSTREAM "/small.ss"; OUTPUT guids TO SSTREAM "/guids.ss"; $$`);
  await erase("id", ["007", "65544"], {
    tables: ["small", "public.money", "SHORT"],
    streams: ["money.ss", "small.ss"],
  });
  await erase("id", ["65544"], { tables: ["small"] });
  await erase("id", [`{${id.toUpperCase()}}`], { tables: ["guids"], streams: ["guids.ss"] });
  const left = [];
  for (const source of ["small", "'small.ss'", "money", "'money.ss'", "short", "guids", "'guids.ss'"])
    left.push((await query(engine, `SELECT * FROM ${source} ORDER BY 1`)).join("|"));
  expect(left).toEqual(["8|", "8|", "7.50", "7.50", "655|7", "", ""]);
});

test("a mistake or a dry run deletes nothing, and no error or record shows a subject", async () => {
  const { root, engine, erase } = await place(`
    CREATE TABLE people (id int PRIMARY KEY, born date); INSERT INTO people (id) VALUES (424242 + 1);
    CREATE TABLE orders (buyer int REFERENCES people); INSERT INTO orders SELECT id FROM people;
    CREATE EXTERNAL TABLE raw (id int) USING csv LOCATION '/raw';
    DO LANGUAGE usql $$ OUTPUT people TO SSTREAM "/out/people.ss"; $$`);
  symlinkSync("out/people.ss", join(root, "link.ss"));
  const mistakes = [
    ["UNKNOWN_NAME", "id", { tables: ["people", "peple"] }],
    ["UNKNOWN_NAME", "id", { tables: ["people", "orders"] }],
    ["UNKNOWN_NAME", "idd", { streams: ["/out"] }],
    ["NOT_FOUND", "id", { streams: ["/outt"] }],
    ["NOT_SUPPORTED", "id", { tables: ["raw"] }],
    ["NOT_SUPPORTED", "born", { tables: ["people"] }],
    ["CANNOT_WRITE", "id", { streams: ["link.ss"] }],
    ["FOREIGN_KEY_VIOLATED", "id", { tables: ["people"] }],
  ];
  for (const [code, column, more] of mistakes)
    await expect(erase(column, ["424243"], more)).rejects.toMatchObject({ code });
  await expect(erase("id", ["1", "ann"], { tables: ["people"] })).rejects.toThrow(
    /^list, line 2: it is no whole number/,
  );
  const { mtimeMs } = statSync(join(root, "out/people.ss"));
  const dry = await erase("id", ["424243"], { tables: ["people"], streams: ["out"], isDryRun: true });
  expect(dry.targets.map(({ rows }) => rows)).toEqual([1, 1]);
  expect(dry.notReached).toContainEqual({ what: "external tables", names: ["raw"] });
  expect([await query(engine, "SELECT count(*) FROM people"), statSync(join(root, "out/people.ss")).mtimeMs]).toEqual([
    [["1"]],
    mtimeMs,
  ]);
  expect(existsSync(join(root, "_erasure"))).toBe(false);
  expect(await filesHolding(join(root, ".orrery/history"), ["(424243", '"424243'])).toEqual([]);
});
