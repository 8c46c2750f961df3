import { statSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { setUp } from "./testing/setup.ts";

const rows = 200_000;

/** 20 row groups with Bloom filters, and one column that is most of the bytes. */
async function withFiles() {
  const made = await setUp();
  const instance = await DuckDBInstance.create(":memory:");
  const kernel = await instance.connect();
  await kernel.run(`CREATE TABLE t AS SELECT n, n % 7 * 2 AS even, 'tag' || (n // 15000) AS tag,
    {'a': n % 3, 'b': [n]} AS nested, md5(n::text) AS noise FROM range(${rows}) r (n) ORDER BY n`);
  await kernel.run(`COPY t TO '${join(made.root, "t.parquet")}' (ROW_GROUP_SIZE 10240)`);
  await kernel.run(`COPY (SELECT n, noise FROM t LIMIT 50000) TO '${join(made.root, "t.csv")}'`);
  instance.closeSync();
  return { ...made, shareOf: (name: string) => made.volume.fetchedBytes / statSync(join(made.root, name)).size };
}

test.each([1, 3, 7, 47])("Parquet is read without the chunks that %i partitions do not need", async (partitions) => {
  const { sql, shareOf } = await withFiles();
  const cases = [
    ["SELECT count(*) FROM 't.parquet'", [String(rows)], 0.01],
    ["SELECT sum(even) FROM 't.parquet'", ["1199988"], 0.02],
    // Only a Bloom filter rules out an odd value, and one full of garbage could rule out an even one.
    [
      "SELECT count(*) FILTER (WHERE even = 4), count(*) FROM 't.parquet' WHERE even IN (4, 5)",
      ["28572", "28572"],
      0.02,
    ],
    ["SELECT count(*), min(n) FROM 't.parquet' WHERE tag = 'tag3'", ["15000", "45000"], 0.03],
    ["SELECT noise, nested FROM 't.parquet' WHERE n = 1", ["c4ca4238a0b923820dcc509a6f75849b", "(1,{1})"], 0.06],
    [
      "SELECT n, length(noise) FROM 't.parquet' WHERE n < 3 OR n > 199990 ORDER BY n DESC LIMIT 1",
      ["199999", "32"],
      0.1,
    ],
    ["SELECT n, even, tag FROM 't.parquet' LIMIT 1 OFFSET 5", ["5", "10", "tag0"], 0.2],
    ["SELECT count(DISTINCT noise) FROM 't.parquet'", [String(rows)], 0.9],
  ];
  for (const [text, expected, most] of partitions > 7 ? cases.slice(1, 3) : cases) {
    expect(await sql(text, { partitions }), text).toEqual([expected]);
    expect(shareOf("t.parquet"), text).toBeLessThan(most);
  }
});

test("a declared text table is not fetched to be compiled, and is right at any cut", async () => {
  const { sql, compile, volume, shareOf } = await withFiles();
  await sql("CREATE EXTERNAL TABLE t (n BIGINT, noise TEXT) USING csv LOCATION 't.csv'");
  expect(shareOf("t.csv")).toBeLessThan(0.1);
  volume.forget();
  await compile("SELECT * FROM t");
  expect(shareOf("t.csv")).toBeLessThan(0.02);
  for (const partitions of [1, 3, 7]) {
    expect(await sql("SELECT count(*), sum(n) FROM t", { partitions })).toEqual([["50000", "1249975000"]]);
    expect(await sql("SELECT count(*), sum(n) FROM 't.csv'", { partitions })).toEqual([["50000", "1249975000"]]);
  }
});
