import { expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

/** Each with how many of the 8 row groups may have such a row. */
const conditions = {
  "n = 2000": 1,
  "n IN (1, 8000)": 2,
  "n > 8000": 0,
  "price <= -3999.75": 1,
  "ratio > 7000": 2,
  "word >= 'é7999'": 1,
  "day = DATE '1975-06-24'": 1,
  "moment > TIMESTAMP '1970-01-06 12:00'": 1,
  "late IS NOT NULL": 1,
  "late IS NULL AND n > 7000": 1,
};

test("a filter reads only the ORC row groups that may pass it, and gives the rows that it does over Parquet", async () => {
  const engine = await openEngine(temporaryFolder());
  const rows = `SELECT n, (n - 4001 + 0.25)::numeric(10, 2) AS price, CASE WHEN n = 5 THEN 'NaN' ELSE n::float8 END AS ratio,
      'é' || lpad(n::text, 4, '0') AS word, DATE '1970-01-01' + n AS day, TIMESTAMP '1970-01-01' + n * INTERVAL '1 minute' AS moment,
      CASE WHEN n > 7500 THEN n END AS late
    FROM generate_series(1, 8000) g (n) ORDER BY n`;
  await query(
    engine,
    `COPY (${rows}) TO '/a.parquet'; COPY (${rows}) TO '/a.orc' (FORMAT orc, "orc.rowindex.stride" '1000')`,
  );
  for (const [condition, groups] of Object.entries(conditions)) {
    const select = (file: string) => `SELECT * FROM '${file}' WHERE ${condition} ORDER BY n`;
    expect((await query(engine, `EXPLAIN ${select("a.orc")}`)).join("\n"), condition).toContain(
      `${groups} of 8 row groups`,
    );
    expect(await query(engine, select("a.orc"), { partitions: 2 })).toEqual(await query(engine, select("a.parquet")));
  }
});
