// Which files a change reads and writes.
import { expect, test } from "vitest";
import { setUp } from "./testing/setup.ts";

async function watching() {
  const { engine, sql } = await setUp();
  const files = async () => (await engine.catalog()).tables.get("t").files;
  const change = async (text: string) => {
    const before = await files();
    const { stages } = await engine.run((await engine.parse({ name: "change", text }, "sql"))[0]);
    const after = await files();
    const missing = (some, others) => some.filter(({ path }) => !others.some((other) => other.path === path)).length;
    return { gone: missing(before, after), added: missing(after, before), bytesIn: stages[0].bytesIn };
  };
  return { sql, files, change };
}

test("a change replaces only the files that hold a changed row, and reads no other", async () => {
  const { sql, files, change } = await watching();
  await sql("CREATE TABLE t PARTITION BY COLUMN (p) AS SELECT n, n % 20 AS p FROM generate_series(1, 200) n");
  const sizeOf = async (p: string) => (await files()).find(({ partition }) => partition[0] === p).size;
  const [third, fourth] = [await sizeOf("3"), await sizeOf("4")];
  expect(await change("DELETE FROM t WHERE p = 3")).toEqual({ gone: 1, added: 0, bytesIn: third });
  expect(await change("UPDATE t SET n = 0 WHERE p = 4 AND n = 4")).toEqual({ gone: 1, added: 1, bytesIn: 2 * fourth });
  expect(await change("UPDATE t SET p = 99 WHERE n = 7")).toMatchObject({ gone: 1, added: 2 });
  expect(await change("DELETE FROM t WHERE n < 0")).toMatchObject({ gone: 0, added: 0 });
});

test("a large file is cut into several, whose rows the index still finds", async () => {
  const { sql, files, change } = await watching();
  await sql(`CREATE TABLE t AS SELECT n * 7919 % 1000003 AS k, md5(n::text) AS s FROM generate_series(1::bigint, 500000) n;
    CREATE INDEX by_k ON t (k)`);
  const key = (400_000 * 7919) % 1_000_003;
  expect((await sql(`EXPLAIN UPDATE t SET k = -1 WHERE k = ${key}`)).join()).toMatch("by the index by_k");
  await change(`UPDATE t SET k = -1 WHERE k = ${key}`);
  expect((await files()).length).toBeGreaterThan(1);
  expect(await sql(`SELECT s = md5('400000') FROM t WHERE k IN (-1, ${key})`)).toEqual([["true"]]);
  expect((await sql("EXPLAIN SELECT s FROM t WHERE k = 7919")).join()).toMatch("by the index by_k");
  expect(await sql("SELECT count(*), count(*) FILTER (WHERE s = md5('400000')) FROM t")).toEqual([["500000", "1"]]);
});
