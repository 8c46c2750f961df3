import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

const rowsFrom = (first: number, count: number) =>
  `SELECT NULLIF(n * 7919 % 1000003, 7919) AS k, 'key ' || n * 31 % 999983 AS s, n, md5(n::text)::uuid AS u FROM generate_series(${first}::bigint, ${first + count - 1}) AS g (n)`;
const planOf = async (engine, sql: string, layout = {}) => (await query(engine, `EXPLAIN ${sql}`, layout)).join("\n");

/** In row groups of 2,048. */
async function writeParquet(path: string, select: string) {
  const instance = await DuckDBInstance.create(":memory:");
  await (await instance.connect()).run(`COPY (${select}) TO '${path}' (ROW_GROUP_SIZE 2048)`);
  instance.closeSync();
}

test("an index finds what a scan finds, through inserts and the trash", async () => {
  const engine = await openEngine(temporaryFolder());
  await query(
    engine,
    `CREATE TABLE t AS ${rowsFrom(1, 400_000)}; CREATE INDEX by_k ON t (k); CREATE INDEX ON t (s, n); CREATE INDEX by_u ON t (u)`,
  );
  await query(engine, `INSERT INTO t ${rowsFrom(400_001, 400_000)}; INSERT INTO t VALUES (15838, 'small', 0)`);
  await query(engine, "TRUNCATE t; RESTORE TABLE t; ALTER TABLE t RENAME k TO id");
  expect(await query(engine, "SELECT (SELECT count(*) FROM t WHERE id = 15838)")).toEqual([["2"]]);
  for (const [condition, index] of [
    ["id = 15838", "by_k"],
    ["id BETWEEN 500000 AND 500001", "by_k"],
    ["id IN (3, 999999) AND n > 0", "by_k"],
    ["id IS NULL OR id = 15838", "by_k"],
    ["id = 7919", "by_k"],
    ["s = 'key 3100' AND n > 50", "t_s_n_idx"],
    ["u = md5('7')::uuid OR u = 'C81E728D-9D4C-2F63-6F06-7F89CC14862C'", "by_u"],
    ["id < 400000", undefined],
    ["id = 5 OR n = 5", undefined],
  ]) {
    const sql = (where: string) => `SELECT count(*), sum(n), min(s) FROM t WHERE ${where}`;
    expect(/by the index (\w+)/.exec(await planOf(engine, sql(condition)))?.[1], condition).toBe(index);
    expect(await query(engine, sql(condition))).toEqual(await query(engine, sql(`(${condition})::text = 'true'`)));
  }
  expect(await planOf(engine, "DROP INDEX by_k")).toMatch("alter table t");
  expect((await query(engine, "DROP INDEX by_k, by_u; SHOW INDEXES FROM t")).map((row) => row.slice(0, 3))).toEqual([
    ["t_s_n_idx", "s, n", "2"],
  ]);
});

test("a lookup finds extreme keys, and whole values from any page of a row group", async () => {
  const engine = await openEngine(temporaryFolder());
  const rows = `SELECT CASE n WHEN 7 THEN -9223372036854775807 - 1 WHEN 200001 THEN 9223372036854775807 ELSE n * 7919 % 1000003 END AS k,
    ((n * 7919 % 1000003 - 500000) * 4294)::int AS i, NULLIF(n % 7, 0) * n AS sparse, 'word ' || n % 50 AS common,
    CASE WHEN n % 5 > 0 THEN (ARRAY[n, NULL, -n, n])[1:n % 5 - 1] END AS list, ARRAY[ROW(n, ARRAY[n::text])] AS nested
    FROM generate_series(1::bigint, 500000) AS g (n)`;
  await query(engine, `CREATE TABLE t AS ${rows}; CREATE INDEX ON t (k); CREATE INDEX ON t (i)`);
  for (const condition of [
    "k < 0 OR k = 15838",
    "k > 1000002 OR k = 15838",
    "i = -2078991628",
    "i BETWEEN 0 AND 5000",
  ]) {
    const sql = (source: string) => `SELECT * FROM ${source} WHERE ${condition} ORDER BY k`;
    expect(await planOf(engine, sql("t")), condition).toMatch("by the index");
    const expected = await query(engine, sql(`(${rows}) AS made`));
    expect(expected).not.toEqual([]);
    expect(await query(engine, sql("t"))).toEqual(expected);
  }
  const scattered = (source: string) => query(engine, `SELECT * FROM ${source} WHERE k < 300 ORDER BY k`);
  expect(await scattered("t")).toEqual(await scattered(`(${rows}) AS made`));
});

test("a file that has changed since it was indexed is scanned", async () => {
  const root = temporaryFolder();
  const engine = await openEngine(root);
  const lookUp = "SELECT n FROM e WHERE k IN (15838, 791900) ORDER BY n";
  await writeParquet(join(root, "e.parquet"), rowsFrom(1, 300_000));
  await query(engine, "CREATE EXTERNAL TABLE e LOCATION '/e.parquet'; CREATE INDEX i ON e (k)");
  expect(await planOf(engine, lookUp)).toMatch(/by the index i, 1 of 147 row groups/);
  expect(await query(engine, lookUp)).toEqual([["2"], ["100"]]);

  await writeParquet(join(root, "e.parquet"), `${rowsFrom(1, 300_000)} ORDER BY s`);
  expect(await planOf(engine, lookUp)).not.toMatch("by the index");
  expect(await query(engine, lookUp)).toEqual([["2"], ["100"]]);
  await query(engine, "REINDEX TABLE e");
  expect(await planOf(engine, lookUp)).toMatch("by the index");
  expect(await query(engine, lookUp)).toEqual([["2"], ["100"]]);
});

test.each([
  ["sorted on the key", "n // 3", true],
  ["sorted on dates", "DATE '1960-01-01' + (n // 3)::int", true],
  ["sorted, but for a null", "NULLIF(n, 5000)", false],
  ["not sorted", "n * 7919 % 10007", false],
])("a join with a large side that is %s", async (_, key, staysInPlace) => {
  const root = temporaryFolder();
  const engine = await openEngine(root);
  await writeParquet(join(root, "large.parquet"), `SELECT ${key} AS k, n FROM range(40000) r (n)`);
  await writeParquet(
    join(root, "small.parquet"),
    `SELECT ${key} AS k FROM range(-50, 41000) r (n) WHERE n % 4 = 0 ORDER BY hash(n)`,
  );
  for (const type of ["INNER", "FULL"]) {
    const sql = `SELECT count(*), count(s.k), sum(n), count(DISTINCT l.k) FROM 'large.parquet' l ${type} JOIN 'small.parquet' s ON l.k = s.k`;
    expect(/send to stored partitions/.test(await planOf(engine, sql, { partitions: 3 }))).toBe(staysInPlace);
    expect(await query(engine, sql, { partitions: 3 })).toEqual(await query(engine, sql));
  }
});
