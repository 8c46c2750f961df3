// Spark, with Hive's SerDes and Avro's reader, reads what Orrery writes, and Orrery what they write.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { query } from "#test/testing/engine.ts";
import { openSpark, storedAs } from "../../bench/spark/session.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "orrery-spark-")));
const spark = openSpark(root);
const engine = await EmbeddedEngine.open({ root });

/** Each has its type in Spark, and its value over the row's number. */
const columns = {
  id: ["BIGINT", "id"],
  flag: ["BOOLEAN", "id % 3 = 0"],
  small: ["SMALLINT", "id DIV 20 - 500"],
  skewed: ["INT", "CASE WHEN id % 97 = 1 THEN 2000000000 ELSE id % 200 - 100 END"],
  big: ["BIGINT", "xxhash64(id)"],
  single: ["FLOAT", "id / 8"],
  ratio: ["DOUBLE", "(id - 50) / 7"],
  price: ["DECIMAL(10,2)", "(id - 100) * 1.25"],
  wide: ["DECIMAL(38,9)", "CAST(xxhash64(id) AS DECIMAL(38,9)) + 0.000000001"],
  word: ["STRING", "array('', 'Vénus 🪐', 'one with more than twelve bytes')[id % 3]"],
  name: ["STRING", "concat('name-', md5(string(id)))"],
  data: ["BINARY", "unhex(concat('ff00', md5(string(id))))"],
  day: ["DATE", "date_add(DATE '1900-01-02', int(id * 3))"],
  moment: [
    "TIMESTAMP",
    "timestamp_micros((id - 20) * CASE WHEN id < 10 OR id BETWEEN 20 AND 40 THEN 100001 ELSE 99999999999 END)",
  ],
  list: ["ARRAY<INT>", "slice(array(id, NULL, -id), 1, int(id % 4))"],
  pairs: ["MAP<STRING,INT>", "map(concat('k', id), id)"],
  point: ["STRUCT<x: INT, tags: ARRAY<STRING>>", "named_struct('x', id, 'tags', array('a', NULL))"],
};
const rows = 25_000;
const declared = (names: string[]) => names.map((name) => `${name} ${columns[name][0]}`).join();
const all = Object.keys(columns);

beforeAll(async () => {
  const values = Object.entries(columns).map(
    ([name, [type, sql]], at) => `CAST(IF(${at} > 0 AND hash(id, ${at}) % 7 = 0, NULL, ${sql}) AS ${type}) AS ${name}`,
  );
  await spark.sql(
    "SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS",
    `CREATE TABLE source USING parquet LOCATION '${root}/source' AS SELECT ${values} FROM range(0, ${rows}, 1, 1)`,
  );
});

afterAll(() => {
  spark.close();
  engine.close();
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
});

/** Asks Spark how many rows the table has, and for some that differ from the source's. */
async function expectSource(table: string, names: string[]) {
  const whole = (alias: string) =>
    `to_json(struct(${names.map((name) => (name === "moment" ? `unix_micros(${alias}.moment) AS m` : `${alias}.${name}`))}))`;
  const differing = `SELECT ${whole("t")}, ${whole("s")} FROM ${table} t FULL JOIN source s ON t.id = s.id WHERE ${whole("t")} <> ${whole("s")} LIMIT 2`;
  expect(await spark.sql(differing)).toEqual([]);
  expect(await spark.sql(`SELECT count(*) FROM ${table}`)).toEqual([[String(rows)]]);
}

const serde = (name: string) => `ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.${name}'`;
const sparkFormats = {
  parquet: "USING parquet",
  orc: "USING orc",
  json: "USING json",
  avro: storedAs.avro,
  "sequencefile text": storedAs.sequencefile,
  "sequencefile binary": `${serde("lazybinary.LazyBinarySerDe")} STORED AS SEQUENCEFILE`,
  "rcfile text": `${serde("columnar.ColumnarSerDe")} STORED AS RCFILE`,
  "rcfile binary": storedAs.rcfile,
};

/** Hive's Avro knows only milliseconds. */
const columnsIn = (format: string) => all.filter((name) => format !== "avro" || name !== "moment");
const usingOf = (format: string, ...options: string[]) => {
  const [name, serde] = format.split(" ");
  const list = [...options, ...(serde ? [`'serde' = '${serde}'`] : [])];
  return list.length > 0 ? `${name} WITH (${list})` : name;
};
let tables = 0;

test.each([
  ["parquet", "snappy"],
  ["json", "gzip"],
  ["json", "bzip2"],
  ["json", "lz4"],
  ...["none", "deflate", "snappy", "zstd", "lz4"].map((codec) => ["orc", codec]),
  ...["deflate", "snappy", "bzip2", "zstd"].map((codec) => ["avro", codec]),
  ...["none", "snappy", "bzip2"].map((codec) => ["sequencefile text", codec]),
  ["sequencefile binary", "lz4"],
  ["sequencefile binary", "deflate", "'compression.type' = 'record'"],
  ["rcfile text", "gzip"],
  ["rcfile binary", "none"],
  ["rcfile binary", "snappy"],
])("Spark reads %s with %s", async (format, codec, ...options) => {
  const [table, names] = [`t${tables++}`, columnsIn(format)];
  const using = usingOf(format, `'compression' = '${codec}'`, ...options);
  await query(
    engine,
    `INSERT OVERWRITE INTO LOCATION '/${table}' USING ${using} SELECT ${names} FROM 'source/*.parquet'`,
    { partitions: 2 },
  );
  await spark.sql(`CREATE TABLE ${table} (${declared(names)}) ${sparkFormats[format]} LOCATION '${root}/${table}'`);
  await expectSource(table, names);
});

test.each(Object.keys(sparkFormats))("Orrery reads Spark's %s", async (format) => {
  // Only files that name their types can have maps and records, which SQL cannot declare.
  const isNamed = /parquet|orc|avro/.test(format);
  const [table, names] = [`t${tables++}`, columnsIn(format).filter((name) => isNamed || !/pairs|point/.test(name))];
  await spark.sql(
    `CREATE TABLE ${table} (${declared(names)}) ${sparkFormats[format]} ${format === "json" ? "OPTIONS (timestampFormat \"yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX\")" : ""} LOCATION '${root}/${table}'`,
    `INSERT INTO ${table} SELECT ${names} FROM source`,
  );
  const list = declared(names)
    .replaceAll("STRING", "TEXT")
    .replace("BINARY", "BYTEA")
    .replace("ARRAY<INT>", "INT[]")
    .replace("FLOAT", "REAL");
  await query(
    engine,
    `CREATE EXTERNAL TABLE ${table} ${isNamed ? "" : `(${list})`} USING ${format.split(" ")[0]} LOCATION '/${table}'`,
  );
  const printed = (from: string, layout = {}) =>
    query(
      engine,
      `SELECT ${names.map((name) => (name === "moment" ? "moment::timestamp" : name))} FROM ${from} ORDER BY id`,
      layout,
    );
  const [found, expected] = [await printed(table, { partitions: 3 }), await printed("'source/*.parquet'")];
  const wrong = expected.findIndex((row, at) => JSON.stringify(row) !== JSON.stringify(found[at]));
  expect(found[wrong]).toEqual(expected[wrong]);
  expect(found.length).toBe(rows);
});

test("each skips by the other's ORC statistics and seeks by its index without losing a row", async () => {
  const options = "'orc.buffer.size' = '4096', 'orc.rowindex.stride' = '1003', 'orc.stripe.size' = '2000000'";
  await query(
    engine,
    `INSERT OVERWRITE INTO LOCATION '/indexed' USING orc WITH (${options}) SELECT * FROM 'source/*.parquet'`,
  );
  await spark.sql(`CREATE TABLE indexed USING orc LOCATION '${root}/indexed'`);
  const conditions = [
    "id BETWEEN 17000 AND 17010",
    "price = 12345.00",
    "day < DATE '1900-02-01'",
    "name > 'name-fff'",
    "ratio > 3560",
    "moment < TIMESTAMP '1970-01-01'",
    "small IS NULL AND id > 24900",
  ];
  await spark.sql(
    `CREATE TABLE sparks USING orc OPTIONS ('orc.row.index.stride' '1003', 'orc.compress.size' '4096') LOCATION '${root}/sparks' AS SELECT * FROM source`,
  );
  for (const condition of conditions) {
    const read = (table: string) => spark.sql(`SELECT to_json(struct(*)) FROM ${table} WHERE ${condition} ORDER BY id`);
    expect(await read("indexed")).toEqual(await read("source"));
    const own = (path: string) =>
      query(
        engine,
        `SELECT id, flag, skewed, wide, word, data, day, list, pairs, point FROM '${path}' WHERE ${condition} ORDER BY id`,
      );
    expect(await own("sparks/*.orc")).toEqual(await own("source/*.parquet"));
  }
});

test("days before the Gregorian calendar, and the last second of 1969, keep their names in ORC", async () => {
  const values = "SELECT DATE '1000-03-01' AS d, TIMESTAMP '1500-01-02 03:04:05.678' AS t";
  const expected = ["1000-03-01", "1500-01-02 03:04:05.678"];
  await spark.sql(`CREATE TABLE theirs USING orc LOCATION '${root}/theirs' AS ${values}`);
  expect(await query(engine, "SELECT * FROM 'theirs/*.orc'")).toEqual([expected]);
  // Spark's writer moves that second into 1970, and so its own reader does not give it back either.
  await spark.sql(
    `CREATE TABLE moved USING orc LOCATION '${root}/moved' AS SELECT TIMESTAMP '1969-12-31 23:59:59.25' AS l`,
  );
  expect(await query(engine, "SELECT * FROM 'moved/*.orc'")).toEqual(await spark.sql("SELECT string(l) FROM moved"));
  await query(engine, `COPY (${values}, TIMESTAMP '1969-12-31 23:59:59.25' AS l) TO '/ours.orc'`);
  expect(await spark.sql(`SELECT string(d), string(t), string(l) FROM orc.\`${root}/ours.orc\``)).toEqual([
    [...expected, "1969-12-31 23:59:59.25"],
  ]);
});

test("Spark reads a SequenceFile of keys and values", async () => {
  await query(
    engine,
    "COPY (VALUES (5000000000, 'a'), (-1, 'é')) TO '/pairs.seq' (FORMAT sequencefile, serde 'pairs')",
  );
  expect(await spark.read("pairs", join(root, "pairs.seq"))).toEqual([
    [5_000_000_000, "a"],
    [-1, "é"],
  ]);
});

test("Avro's own reader reads a file that several vertices wrote", async () => {
  await query(engine, "COPY (SELECT id, moment, list FROM 'source/*.parquet' WHERE id % 5000 = 1) TO '/joined.avro'", {
    partitions: 3,
  });
  const expected = await spark.sql(
    "SELECT to_json(struct(id, unix_micros(moment) AS moment, list), map('ignoreNullFields', 'false')) FROM source WHERE id % 5000 = 1",
  );
  expect(await spark.read("avro", join(root, "joined.avro"))).toEqual(expected.map(([row]) => JSON.parse(row)));
});
