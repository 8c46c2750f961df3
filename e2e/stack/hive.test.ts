// Orrery and Spark share a real metastore. Spark reaches the mock of HDFS with Hadoop's own client.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { contentsOf } from "#lib/volume/testing/folders.ts";
import { breakableProxy } from "#test/testing/proxy.ts";
import { failure } from "#test/testing/shell.ts";
import { sharedCluster } from "#test/testing/tenant.ts";
import { openSpark, storedAs } from "../../bench/spark/session.ts";
import { startMetastore } from "./testing/metastore.ts";
import { commandsWith, onCluster } from "./testing/places.ts";
import { startWebHdfs } from "./testing/webhdfs.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "orrery-hive-")));
const cluster = sharedCluster();
let [metastore, spark] = [undefined, undefined];

beforeAll(async () => {
  metastore = await startMetastore(root);
  spark = openSpark(root, {
    "hadoop.hive.metastore.uris": metastore.url,
    "hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
    "sql.warehouse.dir": join(root, "warehouse"),
  });
  await spark.sql(
    "CREATE DATABASE sales",
    `CREATE TEMP VIEW source AS SELECT int(id) AS id, IF(id % 7 = 0, NULL, concat('né ', id)) AS name,
      CAST(id / 4 AS DECIMAL(8,2)) AS price, date_add(DATE '2024-01-01', int(id % 2)) AS day,
      array('a', 'b/c=d: %41', NULL)[id % 3] AS shop FROM range(0, 100, 1, 1)`,
  );
  return async () => {
    spark.close();
    await metastore.stop();
    rmSync(root, { recursive: true, force: true, maxRetries: 10 });
  };
});

async function inRoot(url = metastore.url) {
  const commands = commandsWith({}, ["--root", root]);
  await commands.connect("hive", { url });
  return commands;
}

const summary = (table: string) =>
  `SELECT day, shop, count(name), sum(id), sum(price), max(name) FROM ${table} GROUP BY day, shop ORDER BY day, shop NULLS LAST`;
const inSpark = async (...statements) => (await spark.sql(...statements)).map(String);

test.each(
  Object.entries({
    ...{ spark_parquet: "USING parquet", spark_orc: "USING orc", spark_json: "USING json" },
    ...{
      spark_csv: `USING csv OPTIONS (header true, sep ';', escape '"')`,
      hive_parquet: "STORED AS PARQUET",
      hive_orc: "STORED AS ORC",
    },
    ...{ hive_text: "STORED AS TEXTFILE", hive_tabs: "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'", ...storedAs },
  }),
)("a partitioned table that Spark has made is read and added to in place: %s", async (name, format) => {
  const { rows } = await inRoot();
  const table = `sales.${name}`;
  await spark.sql(`CREATE TABLE ${table} ${format} PARTITIONED BY (day, shop) AS SELECT * FROM source`);
  expect(await rows(summary(`hive.${table}`))).toEqual(await inSpark(summary("source")));
  await rows(
    `INSERT INTO hive.${table} VALUES (500, 'it''s "new"; \\', 1.5, '2025-01-01', 'x y'), (501, NULL, NULL, '2024-01-01', 'a')`,
  );
  const added = (from: string) => `SELECT id, name, price, day, shop FROM ${from} WHERE id >= 500 ORDER BY id`;
  expect(await inSpark(`REFRESH TABLE ${table}`, added(table))).toEqual([
    `500,it's "new"; \\,1.50,2025-01-01,x y`,
    "501,,,2024-01-01,a",
  ]);
});

test("only the partitions that the metastore lists are read, wherever they lie, and only those that a filter leaves", async () => {
  const { rows, ok } = await inRoot();
  await spark.sql(
    "CREATE TABLE sales.parts (id INT) PARTITIONED BY (k INT) STORED AS PARQUET",
    `ALTER TABLE sales.parts ADD PARTITION (k = 1) LOCATION '${root}/elsewhere'`,
    "INSERT INTO sales.parts PARTITION (k = 1) VALUES (10)",
    "INSERT INTO sales.parts PARTITION (k = 2) VALUES (20)",
    "ALTER TABLE sales.parts ADD PARTITION (k = 4)",
  );
  await rows("COPY (SELECT 30 AS id) TO 'warehouse/sales.db/parts/k=3/stray.parquet'");
  expect(await rows("SELECT * FROM hive.sales.parts ORDER BY id")).toEqual(["10,1", "20,2"]);
  await rows("COPY (SELECT 'not Parquet') TO 'elsewhere/broken.csv'");
  expect(await rows("SELECT * FROM hive.sales.parts WHERE k = 2")).toEqual(["20,2"]);
  const listed = await ok(["sql", "-c", "SHOW SCHEMAS FROM hive; SHOW TABLES FROM hive.sales"]);
  expect(listed.stdout).toMatch(/default.*sales.*parts/s);
});

test.each(["parquet", "orc", "text"])(
  "Spark reads a table that Orrery registers as %s, and dropping it keeps its files",
  async (format) => {
    const { rows } = await inRoot();
    const table = `made.${format}_table`;
    await spark.sql("CREATE TABLE IF NOT EXISTS sales.plain USING parquet AS SELECT * FROM source");
    await rows(`CREATE SCHEMA IF NOT EXISTS hive.made;
    CREATE EXTERNAL TABLE hive.${table} (id int, name text, price numeric(8,2)) USING ${format}
      PARTITION BY COLUMN (day date, shop text) LOCATION '/made/${format}';
    INSERT INTO hive.${table} SELECT * FROM hive.sales.plain`);
    const expected = await inSpark(summary("source"));
    // Spark shows a null partition of any text table by Hive's name for it.
    const seen = `(SELECT id, name, price, day, nullif(shop, '__HIVE_DEFAULT_PARTITION__') AS shop FROM ${table})`;
    expect([await inSpark(summary(seen)), await rows(summary(`hive.${table}`))]).toEqual([expected, expected]);
    const files = Object.keys(contentsOf(join(root, "made", format)));
    await rows(`ALTER TABLE hive.${table} DROP PARTITION (day = '2024-01-01', shop = 'a')`);
    expect(await inSpark(`REFRESH TABLE ${table}`, summary(seen))).toEqual(expected.slice(1));
    await rows(`DROP TABLE hive.${table}`);
    expect([
      await inSpark(`SHOW TABLES IN made LIKE '${format}*'`),
      Object.keys(contentsOf(join(root, "made", format))),
    ]).toEqual([[], files]);
  },
);

test("nested values and moments go from Spark to Orrery and back", async () => {
  const { rows } = await inRoot();
  await spark.sql(`CREATE TABLE sales.nested USING parquet AS SELECT array(1, NULL) AS l, map('k', 2.5D) AS m,
    named_struct('Mixed', array('a')) AS s, TIMESTAMP '2024-02-29 01:02:03.000004' AS t, X'00ff' AS b, true AS f, 1Y AS y`);
  await rows(
    "CREATE EXTERNAL TABLE hive.sales.again USING parquet LOCATION '/again' AS SELECT * FROM hive.sales.nested",
  );
  expect(await inSpark("SELECT l, m, s.mixed, t, b, f, y FROM sales.again")).toEqual(
    await inSpark("SELECT l, m, s.mixed, t, b, f, y FROM sales.nested"),
  );
});

test("a cluster registers a table in HDFS, which Spark reads", async () => {
  const { connect, rows, trySql } = await onCluster(cluster);
  const { endpoint } = await startWebHdfs(undefined);
  const nameNode = new URL(endpoint).host;
  await connect("hive", metastore);
  await connect("hdfs", { url: `hdfs://${nameNode}`, flags: ["--endpoint", endpoint] });
  await rows(`CREATE EXTERNAL TABLE hive.sales.remote (id int) USING parquet PARTITION BY COLUMN (k int) LOCATION 'webhdfs://${nameNode}/t';
    INSERT INTO hive.sales.remote SELECT n, n % 2 FROM generate_series(1, 100) n`);
  const sums = (table: string) => `SELECT k, sum(id) FROM ${table} GROUP BY k ORDER BY k`;
  const expected = ["0,2550", "1,2500"];
  expect([await inSpark(sums("sales.remote")), await rows(sums("hive.sales.remote"))]).toEqual([expected, expected]);
  // A metastore's word opens no file of the cluster's machine.
  await spark.sql("CREATE TABLE sales.local USING parquet AS SELECT 1 AS id");
  expect(await trySql("TABLE hive.sales.local")).toMatchObject(failure(1, "neither in S3, nor in HDFS"));
});

test("a connection that breaks changes nothing, and what would be misread is refused", async () => {
  const proxy = await breakableProxy(metastore.url);
  const { rows, trySql } = await inRoot(proxy.server.replace("http", "thrift"));
  for (const [at, bytes] of [10, 150, 400, 700, 1000].entries()) {
    proxy.breakAfter(at % 2 ? "up" : "down", bytes);
    await rows(`CREATE EXTERNAL TABLE hive.sales.cut${at} USING parquet LOCATION '/cut${at}' AS SELECT ${at} AS n`);
    expect(await rows(`TABLE hive.sales.cut${at}`)).toEqual([`${at}`]);
  }
  expect(proxy.state.breaks).toBeGreaterThan(3);
  await spark.sql("CREATE VIEW sales.shown AS SELECT 1", "CREATE TABLE sales.slashed (n INT) USING csv");
  for (const [sql, message] of [
    ["TABLE hive.sales.shown", "a view of Hive's"],
    ["TABLE hive.sales.slashed", "escape"],
    ["TABLE hive.sale.cut0", '"sales"'],
    ["CREATE TABLE hive.sales.managed (n int)", "LOCATION"],
  ])
    expect((await trySql(sql)).stderr, sql).toContain(message);
});
