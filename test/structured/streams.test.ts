import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { shareOf } from "#lib/plan/scan.ts";
import { numbers, setUp } from "./testing/setup.ts";

const everyType = `SELECT k::smallint AS k, k > 0 AS flag, k::tinyint AS tiny, k::int AS whole, k * 4000000000 AS big,
  (k / 8.0)::real AS single, (k / 3.0)::float8 AS double, (k / 4.0)::numeric(6,2) AS small, (k * 1e20)::numeric(38,9) AS wide,
  k::numeric AS bare, ('é' || k)::varchar(9) AS word, ('x' || k)::bytea AS bytes, date '1969-12-31' + k AS day,
  time '10:00:00.000001' + k * interval '1 hour' AS clock, timestamp '2024-02-29' + k * interval '1.5 seconds' AS moment,
  timestamptz '2024-02-29 00:00+02' + k * interval '1 day' AS instant, k * interval '-1 month 2 days 0.000003 seconds' AS lag,
  CASE WHEN k = 1 THEN '00000000-0000-0000-0000-000000000001'::uuid END AS id, ARRAY[k, NULL] AS list,
  ARRAY[k * interval '1 day'] AS lags, 1 AS "A", 2 AS a
  FROM (VALUES (-3), (0), (1), (2), (NULL)) v (k)`;

test.each([1, 3])("every type and name comes back from a stream written by %i vertices", async (partitions) => {
  const { sql, scope, compile } = await setUp();
  await sql(`CREATE TABLE t AS ${everyType}`);
  const layouts = ["", "CLUSTERED BY word, day INTO 3", "RANGE CLUSTERED BY wide, id SORTED BY lag INTO 4"];
  await scope(layouts.map((layout, at) => `OUTPUT t TO SSTREAM "/${at}.ss" ${layout};`).join(""), { partitions });
  const [fields, rows] = [(await compile("TABLE t")).outputs[0].fields, await sql("SELECT * FROM t ORDER BY k")];
  for (const at of layouts.keys()) {
    expect((await compile(`SELECT * FROM '${at}.ss'`)).outputs[0].fields).toEqual(fields);
    expect(await sql(`SELECT * FROM '${at}.ss' ORDER BY k`, { partitions })).toEqual(rows);
    await sql(`DELETE FROM '${at}.ss' WHERE k = -3`, { partitions });
    expect(await sql(`SELECT * FROM '${at}.ss' ORDER BY k`)).toEqual(rows.slice(1));
  }
});

test("so do the types that only SCOPE makes", async () => {
  const { sql, scope } = await setUp();
  await scope(`OUTPUT (SELECT 'c' AS c, (byte) 200 AS b, (ushort) 65535 AS s, 4000000000U AS i, 18446744073709551615UL AS l
    FROM (VALUES (1)) AS t(x)) TO SSTREAM "/a.ss" CLUSTERED BY l, c SORTED BY i;`);
  const where = "WHERE c = 'c' AND b > 127 AND s > 32767 AND i > 2147483647 AND l > 9223372036854775807";
  expect(await sql(`SELECT * FROM 'a.ss' ${where}`)).toEqual([
    ["c", "200", "65535", "4000000000", "18446744073709551615"],
  ]);
});

test("another Parquet reader finds every row of a stream, in the order of its ranges", async () => {
  const { root, sql, scope } = await setUp();
  await sql(`CREATE TABLE t AS SELECT n * 7 % 1000 AS k FROM ${numbers(3)}`);
  await scope('OUTPUT t TO SSTREAM "/a.ss" RANGE CLUSTERED BY k INTO 20;', { partitions: 7 });
  const rows = await parquetReadObjects({ file: new Uint8Array(readFileSync(join(root, "a.ss"))).buffer });
  expect(rows.map(({ k }) => k)).toEqual(Array.from({ length: 1000 }, (_, k) => k));
});

test("partitions and row groups that a filter rules out are not fetched", async () => {
  const { root, volume, sql, scope, compile } = await setUp();
  await sql(`CREATE TABLE t AS SELECT n, n % 1000 AS k, n * 2654435761 % 1000003 AS v FROM ${numbers(6)}`);
  await scope(`OUTPUT t TO SSTREAM "/hash.ss" CLUSTERED BY k SORTED BY n INTO 2;
    OUTPUT t TO SSTREAM "/range.ss" RANGE CLUSTERED BY n INTO 16;`);
  const cases = [
    ["hash.ss", "k = 7", 0.6],
    ["hash.ss", "k = 7 AND n > 999000", 0.15],
    ["hash.ss", "n < 10 OR n > 999990", 0.6],
    ["range.ss", "n BETWEEN 500000 AND 510000", 0.2],
    ["range.ss", "n IN (5, 999999)", 0.2],
  ];
  for (const [name, condition, most] of cases) {
    const text = (source: string) => `SELECT count(*), sum(v), sum(n), sum(k) FROM ${source} WHERE ${condition}`;
    const expected = await sql(text("t"));
    for (const partitions of [1, 3, 7]) {
      expect(await sql(text(`'${name}'`), { partitions }), condition).toEqual(expected);
      expect(volume.fetchedBytes / statSync(join(root, name)).size, condition).toBeLessThan(most);
    }
  }
  // Placement near the data goes by these ranges.
  const [{ inputs }] = (await compile("SELECT k FROM 'hash.ss' GROUP BY k", { partitions: 2 })).stages;
  const [[first], [second]] = [0, 1].map((vertex) => shareOf(inputs[0].scan, vertex, 2));
  expect([first.start, first.end]).toEqual([0, second.start]);
});

test("partitions that would be joined have the same affinity", async () => {
  const { engine, sql, scope } = await setUp();
  const affinities = [];
  const begin = engine.store.begin.bind(engine.store);
  engine.store.begin = (...job) => {
    const begun = begin(...job);
    const commit = begun.commit.bind(begun);
    begun.commit = (outputs, signal) => {
      affinities.push(...outputs.map((parts) => parts.map(({ affinity }) => affinity)));
      return commit(outputs, signal);
    };
    return begun;
  };
  await sql(`CREATE TABLE t CLUSTERED BY (n) INTO 3 BUCKETS AS SELECT n, n::bigint AS m FROM ${numbers(2)}`);
  await scope(
    'OUTPUT t TO SSTREAM "/h.ss" CLUSTERED BY m INTO 3; OUTPUT t TO SSTREAM "/r.ss" RANGE CLUSTERED BY n INTO 3;',
  );
  await scope('OUTPUT t TO SSTREAM "/s.ss" CLUSTERED BY m REFERENCE SSTREAM "/r.ss";', { partitions: 3 });
  const [table, hashed, ranged, referring] = affinities;
  expect(hashed).toEqual([...table, undefined]);
  expect(referring).toEqual(ranged);
  expect(new Set([...table, ...ranged.slice(0, -1)]).size).toBe(6);
});

test("an expiry is in the plan, and a plain folder refuses it", async () => {
  const { scope, compile } = await setUp();
  const script = 'OUTPUT (SELECT * FROM (VALUES (1)) AS t(x)) TO SSTREAM "/a.ss" WITH STREAMEXPIRY "30";';
  expect((await compile(script, {}, "scope")).outputs[0].target.lifetimeMs).toBe(30 * 86_400_000);
  await expect(scope(script)).rejects.toThrow("/a.ss: files in a plain folder do not expire");
});

test("what is not one whole stream of this version is refused", async () => {
  const { root, sql, scope } = await setUp();
  await scope(`@r = SELECT * FROM (VALUES (1), (2)) AS t(x);
    OUTPUT @r TO SSTREAM "/a.ss" CLUSTERED BY x; OUTPUT @r TO "/plain.ss" USING Outputters.Parquet();
    OUTPUT (SELECT x AS y FROM @r) TO SSTREAM "/ab.ss";`);
  const bytes = readFileSync(join(root, "a.ss"), "latin1");
  const put = (name: string, content: string) => writeFileSync(join(root, name), content, "latin1");
  put("twice.ss", bytes + bytes);
  put("short.ss", bytes.slice(0, -9));
  put("later.ss", bytes.replace('{"version":1', '{"version":2'));
  put("garbled.ss", bytes.replace('"parts"', '"parts,'));
  const problems = {
    "twice.ss": "its size is not the one that it describes",
    "short.ss": "it has no Parquet footer",
    "later.ss": /later\.ss.*2/,
    "garbled.ss": "its description is damaged",
    "plain.ss": "it is a plain Parquet file",
    "a*.ss": "its columns are (y integer), but those of",
  };
  for (const [name, problem] of Object.entries(problems)) await expect(sql(`TABLE '${name}'`)).rejects.toThrow(problem);
  await expect(sql("CREATE EXTERNAL TABLE e LOCATION 'a.ss'")).rejects.toThrow("in an external table");

  // Rows that another function placed are read without counting on their places.
  put("rehashed.ss", bytes.replace('"hashVersion":1', '"hashVersion":9').replace(/"partitions":16/, '"partitions":17'));
  expect(await sql("SELECT x FROM 'rehashed.ss' WHERE x IN (1, 2) GROUP BY x ORDER BY x", { partitions: 3 })).toEqual([
    ["1"],
    ["2"],
  ]);
});

test("bounds are exact at the edges of every type", async () => {
  const { sql, scope, compile } = await setUp();
  const long = "z".repeat(300);
  const pools = {
    bigint: ["-9223372036854775807", "-1", "9007199254740992", "9007199254740993"],
    "numeric(38,4)": ["-1000000000000000000000.0001", "-0.0001", "0.1", "1000000000000000000000.0001"],
    "numeric(5,2)": ["-1.5", "0", "0.01", "999.99"],
    float8: ["-Infinity", "-0", "0", "0.1", "1e300", "NaN"],
    real: ["-0.1", "0.1", "16777216", "NaN"],
    text: ["", "a", "é", "\uffee", "😀", `${long}a`, `${long}b`],
    date: ["0001-01-01", "1969-12-31", "2024-02-29", "9999-12-31"],
    timestamp: ["0001-01-01", "1969-12-31 23:59:59.999999", "2024-02-29 00:00:00.000001", "9999-12-31"],
    timestamptz: ["1969-12-31 23:59:59.5+00", "2024-02-29 00:00+05", "2024-02-29 00:00+00"],
  };
  for (const [at, [type, pool]] of Object.entries(pools).entries()) {
    const values = [...pool.map((value) => `'${value}'::${type}`), `NULL::${type}`];
    const rows = `SELECT * FROM (VALUES ${values.map((value) => `(${value})`).join(", ")}) v (x)`;
    await sql(`CREATE TABLE t${at} CLUSTERED BY (x) INTO 3 BUCKETS AS ${rows}`);
    await scope(`OUTPUT t${at} TO SSTREAM "/${at}.ss" RANGE CLUSTERED BY x INTO 4;`);
    const conditions = values.flatMap((value) => ["=", "<", ">="].map((symbol) => `x ${symbol} ${value}`));
    const counts = (source: string) =>
      [...conditions, `x > ${values[1]}`, `x <= ${values[1]}`, `x <> ${values[0]}`, "x IS NULL", "x IS NOT NULL"]
        .map((condition, index) => `SELECT ${index}, count(*) FROM ${source} WHERE ${condition}`)
        .join(" UNION ALL ")
        .concat(" ORDER BY 1");
    const expected = await sql(`WITH t AS (${rows}) ${counts("t")}`);
    expect(await sql(counts(`t${at}`)), type).toEqual(expected);
    expect(await sql(counts(`'${at}.ss'`)), type).toEqual(expected);
    const [{ operators }] = (await compile(`SELECT * FROM '${at}.ss' WHERE x < ${values[1]}`)).stages;
    if (type !== "real") expect(operators.join(), type).toMatch(/of \d partitions/);
  }
});
