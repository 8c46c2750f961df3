// Plans that rest on the statistics of large, sorted files, against bare DuckDB on the same files.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { openDuckdb } from "../../bench/engines.ts";
import { query } from "../testing/engine.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "orrery-test-")));
const sources = {
  // Nearly sorted, so that keys straddle its row groups.
  lines: `SELECT i + CAST(hash(i) % 900 AS BIGINT) AS sale, CAST(hash(i, 1) % 2000 AS INTEGER) AS shop,
    CAST(CAST(hash(i, 2) % 99999 AS BIGINT) * -0.01 AS DECIMAL(15, 2)) AS price, CAST(nullif(i % 9, 0) * 0.1 AS DECIMAL(15, 2)) AS rate FROM range(900000) t(i)`,
  // Its key is narrower, and covers only some of the other's.
  sales:
    "SELECT CAST(3 * i + 50000 AS INTEGER) AS sale, DATE '2020-01-01' + CAST(i // 100 AS INTEGER) AS day FROM range(200000) t(i)",
  days: "SELECT DATE '2019-12-01' + CAST(i // 150 AS INTEGER) AS day, i AS n FROM range(330000) t(i)",
  shops: "SELECT CAST(i % 2100 + 50 AS INTEGER) AS shop, 'shop ' || i % 70 AS name FROM range(2200) t(i)",
  huge: "SELECT CAST(9999999999999.99 - i AS DECIMAL(15, 2)) AS price FROM range(3) t(i)",
};
let [engine, duckdb] = [];

beforeAll(async () => {
  const files = Object.entries(sources).map(([name, sql]) => ({ name, sql, path: join(root, `${name}.parquet`) }));
  const written = files.map(
    ({ name, sql, path }) =>
      `COPY (${sql}) TO '${path}' (ROW_GROUP_SIZE 10240); CREATE VIEW ${name} AS FROM '${path}';`,
  );
  duckdb = await openDuckdb({
    duckdbSetup: `${written.join("")} COPY (SELECT sale, shop FROM lines LIMIT 60000) TO '${root}/lines.csv'; CREATE VIEW texts AS FROM '${root}/lines.csv'`,
  });
  engine = await EmbeddedEngine.open({ root });
  for (const { name } of files)
    await query(engine, `CREATE EXTERNAL TABLE ${name} USING parquet LOCATION '${name}.parquet'`);
  await query(engine, "CREATE EXTERNAL TABLE texts USING csv LOCATION 'lines.csv'");
});

afterAll(() => {
  for (const each of [engine, duckdb]) each.close();
  rmSync(root, { recursive: true });
});

const spread = { workers: 3, bytesPerVertex: 2 ** 16 };

/** Returns the plan's operators. */
async function check(sql, layout) {
  expect(await query(engine, sql, layout)).toEqual(await duckdb.query(sql));
  const plan = await engine.compile((await engine.parse({ name: "q", text: sql }, "sql"))[0], { layout });
  return plan.stages.flatMap(({ operators }) => operators).join("\n");
}

test.each([
  "SELECT count(*), sum(l.sale), count(day) FROM lines l JOIN sales s ON l.sale = s.sale",
  "SELECT count(*), sum(l.sale), count(day) FROM lines l FULL JOIN sales s ON l.sale = s.sale",
  "SELECT count(*), sum(sale) FROM sales s WHERE NOT EXISTS (SELECT 1 FROM lines l WHERE l.sale = s.sale)",
  "SELECT count(*), sum(n) FROM sales s JOIN days d ON s.day = d.day",
  "SELECT max(n), count(*) FROM (SELECT count(*) OVER (PARTITION BY sale) AS n FROM lines WHERE sale < 400000) counted",
])("tables that are sorted on a key meet in its ranges: %s", async (sql) => {
  for (const layout of [spread, { partitions: 5 }]) {
    const plan = await check(sql, layout);
    expect(plan).toContain("whole partitions");
    expect(plan).not.toMatch(/send (?:hash|to stored|broadcast)/);
  }
});

test("a small side is read by every vertex, unless its rows could differ between them", async () => {
  const sql = (shops) => `SELECT count(*), count(name) FROM lines l LEFT JOIN ${shops} s ON l.shop = s.shop`;
  expect(await check(sql("shops"), spread)).toContain("on every vertex");
  expect(await check(sql("(SELECT * FROM shops WHERE random() < 2)"), spread)).toContain("send broadcast");
});

test("a grouping by a sorted key goes a range at a time, also under a join", async () => {
  const groups = "SELECT sale, count(*) AS n, min(price) AS least FROM lines GROUP BY sale";
  for (const layout of [{}, spread]) {
    expect(await check(`SELECT count(*), sum(n * n), sum(least) FROM (${groups}) g`, layout)).toMatch(/in \d+ ranges/);
    const joined = `SELECT count(*), sum(least) FROM sales s JOIN (${groups} HAVING count(*) > 3) g ON s.sale = g.sale`;
    expect(await check(joined, layout)).toMatch(/in \d+ ranges/);
  }
});

test.each([
  ["count(*), sum(price), max(rate)", "lines l JOIN shops s", true],
  ["count(*), count(rate), sum(price * rate)", "lines l LEFT JOIN shops s", true],
  ["count(rate), sum(price)", "shops s LEFT JOIN lines l", true],
  // A shop without lines has one row, and so counts.
  ["count(*), sum(price)", "shops s LEFT JOIN lines l", false],
  ["sum(coalesce(rate, 1))", "shops s LEFT JOIN lines l", false],
])("%s over %s is grouped before the join: %s", async (values, tables, isEarly) => {
  const plan = await check(
    `SELECT name, ${values} FROM ${tables} ON l.shop = s.shop GROUP BY name ORDER BY name NULLS LAST`,
    {},
  );
  expect(/aggregate .* by shop/.test(plan)).toBe(isEarly);
});

test("a product is computed in 64 bits only where the files' bounds let it", async () => {
  expect(
    await check("SELECT sum(price * (1 - rate) * (1 + rate)), min(price * rate - price) FROM lines", {}),
  ).toContain("widen(");
  expect(await query(engine, "SELECT sum(price * price), max(price * price - 1) FROM huge")).toEqual([
    ["299999999999939400000000005.0603", "99999999999999799999999999.0001"],
  ]);
});

test.each(["texts", "(SELECT sale, shop FROM lines WHERE sale < 60000) t"])(
  "a sort of %s takes its bounds from the files",
  async (rows) => {
    expect(await check(`SELECT * FROM ${rows} ORDER BY shop DESC, sale`, spread)).not.toContain("unsorted rows");
  },
);
