// Jobs that are compiled against one catalog, and commit one after the other.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FileLog } from "#lib/log/file-log.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

async function scopeJob(engine, text: string) {
  return (await engine.parse({ name: "script", text }, "scope"))[0];
}

const setUp = `CREATE DATABASE D; CREATE SCHEMA S;
  CREATE TABLE T (n int, p int, INDEX i CLUSTERED (n) PARTITIONED BY (p) DISTRIBUTED BY HASH (n) INTO 2);
  ALTER TABLE T ADD PARTITION (1), PARTITION (2);
  INSERT INTO T VALUES (10, 1), (20, 2);`;
const refill = (p: number) => `ALTER TABLE T ADD IF NOT EXISTS PARTITION (${p});
  TRUNCATE TABLE T PARTITION (${p}); INSERT INTO T PARTITION (${p}) VALUES (${p});`;
const insert = "INSERT INTO T PARTITION (1) VALUES (5);";
const createAndFill = "CREATE TABLE IF NOT EXISTS U (n int); INSERT INTO U VALUES (1);";

test.each([
  ["refilling other partitions", refill(1), refill(3), "1,3,20"],
  ["refilling one partition", refill(1), refill(1), 'changed the table "T"'],
  ["rebuilding after an insert", insert, "ALTER TABLE T REBUILD;", 'changed the table "T"'],
  ["inserting after a rebuild", "ALTER TABLE T REBUILD;", insert, "5,10,20"],
  ["inserting into a dropped partition", "ALTER TABLE T DROP PARTITION (1);", insert, "dropped a partition"],
  ["inserting into an altered table", "ALTER TABLE T ADD COLUMN a int;", insert, "altered"],
  ["altering after an insert", insert, "ALTER TABLE T ADD COLUMN a int;", "5,10,20"],
  ["creating in a dropped database", "DROP DATABASE D;", "CREATE TABLE D.dbo.U (n int);", "dropped the schema"],
  ["dropping a filled schema", "CREATE TABLE S.U (n int);", "DROP SCHEMA S;", "added to the schema"],
  ["inserting into a table that another created", createAndFill, createAndFill, 'created the table "U"'],
])("%s", (_, first, second, outcome) => race("scope", setUp, first, second, outcome));

/** `outcome` is the rows, the code of an error, or some words of a conflict. */
async function race(dialect, setUp: string, first: string, second: string, outcome: string) {
  const engine = await openEngine(temporaryFolder());
  const jobsOf = (text: string) => engine.parse({ name: "script", text }, dialect);
  for (const job of await jobsOf(setUp)) await engine.run(job);
  const [late] = await jobsOf(second);
  const stale = [await engine.compile(late)];
  await engine.run((await jobsOf(first))[0]);
  const result = await engine
    .run({ ...late, compile: async (environment) => stale.pop() ?? late.compile(environment) })
    .then(
      async () => (await query(engine, "SELECT n FROM t ORDER BY n")).join(),
      ({ code, message }) => `${code} ${message}`,
    );
  if (/^[a-z]/.test(outcome)) expect(result).toMatch(new RegExp(`^COMMIT_CONFLICT .*${outcome}`));
  else expect(result.split(" ")[0]).toBe(outcome);
}

describe.each(["", "USING parquet LOCATION '/t'"])("in SQL %s", (place) => {
  const setUp = `CREATE TABLE t (n INT) PARTITIONED BY (p INT) ${place}; INSERT INTO t VALUES (10, 1), (20, 2)`;
  const [into, over] = ["INSERT INTO t VALUES", "INSERT OVERWRITE t VALUES"];
  test.each([
    ["making one partition twice", `${into} (1, 3)`, `${into} (2, 3)`, "1,2,10,20"],
    ["overwriting other partitions", `${over} (1, 1)`, `${over} (2, 2), (3, 3)`, "1,2,3"],
    ["overwriting a partition that got rows", `${into} (1, 1)`, `${over} (2, 1)`, "changed"],
    ["overwriting a partition that was made meanwhile", `${over} (1, 3)`, `${over} (2, 3)`, "changed"],
  ])("%s", (_, first, second, outcome) => race("sql", setUp, first, second, outcome));
});

test("two inserts cannot both add one key", () =>
  race(
    "sql",
    "CREATE TABLE t (n INT UNIQUE)",
    "INSERT INTO t VALUES (1)",
    "INSERT INTO t VALUES (1)",
    "DUPLICATE_KEY",
  ));

describe("two changes at once", () => {
  const setUp = `CREATE TABLE t (n INT, k INT PRIMARY KEY); CREATE TABLE u (k INT REFERENCES t);
    INSERT INTO t VALUES (10, 1), (20, 2); INSERT INTO t VALUES (30, 3)`;
  const raise = (k: number) => `UPDATE t SET n = n + 1 WHERE k = ${k}`;
  const upsert = "INSERT INTO t VALUES (5, 4) ON CONFLICT (k) DO UPDATE SET n = t.n + 5";
  test.each([
    ["of one row", raise(1), raise(1), "12,20,30"],
    ["of other files", raise(1), raise(3), "11,20,31"],
    ["of a deleted row", "DELETE FROM t WHERE k = 3", raise(3), "10,20"],
    ["of a truncated table", "TRUNCATE t, u", raise(3), ""],
    ["after an insert", "INSERT INTO t VALUES (40, 4)", raise(3), "10,20,31,40"],
    ["that add one key", upsert, upsert, "10,10,20,30"],
    ["beside a new foreign key", "CREATE TABLE v (k INT REFERENCES t)", "DELETE FROM t WHERE k = 3", "10,20"],
    ["that orphan a row", "INSERT INTO u VALUES (3)", "DELETE FROM t WHERE k = 3", "FOREIGN_KEY_VIOLATED"],
  ])("%s", (_, first, second, outcome) => race("sql", setUp, first, second, outcome));
});

test("ANALYZE corrects an estimate, and EXPLAIN ANALYZE tells what happened", async () => {
  const engine = await openEngine(temporaryFolder());
  await query(engine, "CREATE TABLE t AS SELECT n % 3 / 7.0::float8 AS x, n FROM generate_series(1, 3000) n");
  const grouping = "SELECT x * 2, count(*) FROM t WHERE n > 0 GROUP BY 1";
  expect((await query(engine, `ANALYZE; EXPLAIN ${grouping}`))[0][0]).toMatch(/about 3 rows/);
  const lines = await query(engine, "EXPLAIN ANALYZE INSERT INTO t SELECT * FROM t WHERE n <= 5");
  expect(lines.join("\n")).toMatch(/actual: 5 rows.*Execution Time/s);
  expect(await query(engine, "SELECT count(*) FROM t")).toEqual([["3005"]]);
});

test("a filter on the partition's columns opens no other partition", async () => {
  const engine = await openEngine(temporaryFolder());
  await engine.run(await scopeJob(engine, setUp));
  const script = 'OUTPUT (SELECT n FROM T WHERE p > 1) TO "/out.csv" USING Outputters.Csv();';
  const { stages } = await engine.compile(await scopeJob(engine, script));
  expect(stages.flatMap(({ inputs }) => inputs.flatMap(({ scan }) => scan.files))).toMatchObject([
    { virtualValues: ["2"] },
  ]);
});

test("a catalog of format 1 opens, and its tables can be changed", async () => {
  const root = temporaryFolder();
  const columns = [{ name: "n", type: { kind: "int32" }, nullable: true, id: 0 }];
  const table = { id: "3f0c1a52-8d1e-4b0a-9c57-1e2d3c4b5a69", name: "t", columns };
  const catalogChanges = [{ kind: "create-table", table, ifNotExists: false }];
  const log = new FileLog(join(root, ".orrery/log"));
  const record = { version: 1, job: "j", time: 0, catalogChanges, tableWrites: [], collected: [] };
  await log.append({ position: 1, body: JSON.stringify(record) });
  const snapshot = { version: 1, tables: [{ ...table, version: 0, files: [] }], retired: [] };
  await log.saveSnapshot({ position: 1, body: JSON.stringify(snapshot) });
  const engine = await openEngine(root);
  const notes = [];
  const script = 'INSERT INTO master.dbo.t VALUES (1); ALTER TABLE t ADD COLUMN b bool; RAISE WARNING "old";';
  await engine.run(await scopeJob(engine, script), { onNote: (note) => notes.push(note) });
  expect([await query(engine, "SELECT * FROM t"), notes]).toEqual([[["1", "false"]], ["warning: old"]]);
});

test("a script of 10,000 lines compiles", async () => {
  const engine = await openEngine(temporaryFolder());
  const lines = Array.from(
    { length: 2500 },
    (_, n) => `CREATE TABLE t${n} (a int);
    ALTER TABLE T ADD PARTITION (${n + 3});
    IF true THEN @r = SELECT a FROM t${n}; END;
    DROP TABLE t${n};`,
  );
  const plan = await engine.compile(await scopeJob(engine, `${setUp}\n${lines.join("\n")}`));
  expect(plan.catalogChanges).toHaveLength(7505);
});
