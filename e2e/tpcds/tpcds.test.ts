// The TPC-DS queries against bare DuckDB. They and their data stay outside the project: TPCDS names their folder.
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { agreement } from "../../bench/answers.ts";
import { openDuckdb, openOrrery } from "../../bench/engines.ts";
import { openSuite } from "../../bench/suite.ts";

const folder = process.env.TPCDS;
if (!folder) throw new Error("set TPCDS to the folder that holds queries/ and tables/");

const suite = openSuite(join(folder, "queries"), join(folder, "tables"));
const duckdb = await openDuckdb(suite);
const layouts = {
  "by default": await openOrrery(suite, {}),
  "at 3 partitions": await openOrrery({ ...suite, orrerySetup: "" }, { partitions: 3 }),
};
const [answered, empty] = [[], []];

afterAll(() => {
  for (const each of [duckdb, ...Object.values(layouts), suite]) each.close();
  const rest = empty.length > 0 ? `; not ${empty.join(", ")}` : "";
  console.log(`${answered.length} of ${answered.length + empty.length} queries gave rows${rest}`);
});

test("all 99 queries are there", () => {
  expect(suite.queries).toHaveLength(99);
});

test.each(suite.queries)("query $name", async ({ name, sql }) => {
  const expected = await duckdb.query(sql);
  // A total over nothing is a row too, but tests as little as none.
  const hasValues = expected.some((row) => row.some((cell) => cell !== null && cell !== "0"));
  (hasValues ? answered : empty).push(name);
  for (const [layout, orrery] of Object.entries(layouts))
    expect.soft(agreement(await orrery.query(sql), expected), layout).toBe("same");
});
