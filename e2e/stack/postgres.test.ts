// PostgreSQL as a source and a sink. Its own answer to the same query is the referee.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import getPort from "get-port";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "#test/testing/postgres.ts";
import { failure } from "#test/testing/shell.ts";
import { sharedCluster } from "#test/testing/tenant.ts";
import { inFolder, onCluster, placesOf } from "./testing/places.ts";

const cluster = sharedCluster();
const secrets = { PGUSER: "app", PGPASSWORD: `pass ${randomUUID()}` };
let [port, admin] = [0, undefined];

beforeAll(async () => {
  port = await getPort();
  const server = await startPostgres({ port });
  admin = await server.connect();
  // Settings that change how values are spelled.
  await admin.query(`CREATE ROLE app LOGIN SUPERUSER PASSWORD '${secrets.PGPASSWORD}'; ALTER ROLE app SET DateStyle = German;
    ALTER ROLE app SET TimeZone = 'Asia/Tokyo'; ALTER ROLE app SET IntervalStyle = sql_standard`);
  return server.stop;
});

const inPostgres = async (text: string) =>
  [await admin.query({ text, rowMode: "array" })].flat().at(-1).rows.map(String);

/** Passes on each message unless `onSent` or `onReceived` says "drop", or "lose the answer". */
async function watchingProxy() {
  const proxy = {
    port: 0,
    sent: [],
    receivedBytes: 0,
    onSent: async (_text) => undefined,
    onReceived: () => undefined,
  };
  const server = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    const hangUp = () => [client, upstream].map((socket) => socket.destroy());
    let isLosing = false;
    client.on("error", hangUp).on("close", () => upstream.end());
    upstream.on("error", hangUp).on("close", () => client.end());
    client.on("data", async (chunk) => {
      client.pause();
      proxy.sent.push(`${chunk.subarray(0, 2000)}`);
      const fault = await proxy.onSent(proxy.sent.at(-1));
      isLosing = fault === "lose the answer";
      if (fault === "drop") hangUp();
      else upstream.write(chunk, () => client.resume());
    });
    upstream.on("data", (chunk) => {
      proxy.receivedBytes += chunk.length;
      if (isLosing || proxy.onReceived() === "drop") hangUp();
      else client.write(chunk);
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return Object.assign(proxy, { port: server.address().port });
}

async function withDatabase(openPlace, setUp: string) {
  const [place, proxy] = [await openPlace(), await watchingProxy()];
  await admin.query(`DROP SCHEMA public CASCADE; CREATE SCHEMA public; ${setUp}`);
  const database = { url: `postgres://127.0.0.1:${proxy.port}/postgres`, secrets };
  await place.connect("shop", database);
  return { ...place, proxy, database };
}

const samples = {
  boolean: ["true", "false"],
  smallint: ["-32768", "7"],
  bigint: ["-9223372036854775808", "9223372036854775807"],
  real: ["1.1", "NaN", "-Infinity", "1e-40"],
  "double precision": ["0.1", "1.7976931348623157e308", "Infinity", "5e-324"],
  "numeric(12,3)": ["-123456789.125", "0"],
  "numeric(50,20)": ["123456789012345678901234567890.00000000000000000001"],
  numeric: ["1.50", "0.0000000000000000000000000000000000000000000123", "1e45"],
  text: ["", "\\N", "a\tb\nc\r\\n\\\\ \"q\", ''", "\uFEFFé🚀", "\\.", "\b\f\v\x01", " x "],
  "varchar(5)": ["ab "],
  "char(4)": ["ab"],
  bytea: ["\\x00ff5c0a", ""],
  date: ["2024-02-29", "0044-03-15 BC", "infinity", "12345-01-01"],
  time: ["23:59:59.999999", "00:00"],
  timestamp: ["2024-02-29 01:02:03.000004", "0044-03-15 12:00 BC", "-infinity"],
  timestamptz: ["2024-06-01 01:02:03+05:30", "1800-01-01 00:00+00", "0044-03-15 12:00+00 BC"],
  interval: ["1 year 2 mons -3 days 04:05:06.7", "-100 hours"],
  uuid: ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
  json: ['{"b": 1,\n "a": "\\n"}'],
  jsonb: ['{"b": [1, null], "a": "\\t"}'],
  "integer[]": ["{1,NULL}", "{}"],
  "text[]": ['{"a,b","",NULL,"NULL","q\\"\\\\"}'],
  "bit(3)": ["101"],
  int4range: ["[1,5)", "empty"],
  inet: ["10.0.0.0/8"],
  mood: ["calm"],
  positive: ["5"],
};

const manyRows = `CREATE TABLE accounts AS
  SELECT id, 100 AS balance, md5(id::text) AS note, DATE '2024-01-01' + id % 400 AS day FROM generate_series(1, 300000) id`;

describe.each(placesOf(cluster))("%s", (_, place) => {
  const open = (setUp: string) => withDatabase(place, setUp);

  test("values of every type come and go unchanged", async () => {
    const types = Object.keys(samples);
    const lines = Array.from({ length: 8 }, (_, row) =>
      Object.values(samples).map((values) => (row < values.length ? `'${values[row]}'` : "NULL")),
    );
    const { rows, ok } = await open(`CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
      CREATE TABLE "Odd "" name" (id int, ${types.map((type, at) => `c${at} ${type}`)});
      INSERT INTO "Odd "" name" VALUES ${lines.map((line, row) => `(${row}, ${line})`)};
      CREATE TABLE back (LIKE "Odd "" name")`);
    const asTexts = (table: string) =>
      `SELECT ${types.map((_, at) => `c${at}::text AS c${at}`)} FROM ${table} ORDER BY id`;
    const valuesIn = async (table: string) => (await admin.query({ text: asTexts(table), rowMode: "array" })).rows;
    const expected = await valuesIn('"Odd "" name"');
    const read = await ok(["sql", "--format", "json", "-c", asTexts('shop.public."Odd "" name"')]);
    expect(JSON.parse(read.stdout).rows).toEqual(expected);
    await rows(`INSERT INTO shop.public.back SELECT * FROM shop.public."Odd "" name";
      CREATE EXTERNAL TABLE made USING postgres WITH (connection = 'shop') AS SELECT * FROM shop.public.back`);
    for (const table of ["back", "made"]) expect(await valuesIn(table), table).toEqual(expected);
  });

  test("a table is read in parallel at one moment, while others change it", async () => {
    const { rows, proxy } = await open(`${manyRows}; CREATE TABLE moves (id int)`);
    // Each update moves rows to other pages, and so to other shares.
    proxy.onSent = async (text) =>
      void (
        text.includes("COPY (") &&
        (await admin.query(
          "UPDATE accounts SET balance = balance + 1 WHERE id % 100 = 0; INSERT INTO moves VALUES (1)",
        ))
      );
    const sql =
      "SELECT count(*), count(DISTINCT id), sum(balance), (SELECT count(*) FROM shop.public.moves) FROM shop.public.accounts";
    expect(await rows(sql)).toEqual(["300000,300000,30000000,0"]);
    expect(proxy.sent.filter((text) => text.includes("ctid")).length).toBeGreaterThan(3);
    proxy.onSent = () => undefined;
    expect(await rows(sql)).toEqual(await inPostgres(sql.replaceAll("shop.", "")));
  });

  test("only the columns and rows that are needed are sent", async () => {
    const { rows, proxy } = await open(manyRows);
    await rows("CREATE EXTERNAL TABLE t USING postgres WITH (connection = 'shop', table = 'accounts')");
    const sql =
      "SELECT sum(id) FROM accounts WHERE day = '2024-02-01' AND (id < 1000 OR id IN (5031, 7)) AND note LIKE '%a%'";
    expect(await rows(sql.replace("accounts", "t"))).toEqual(await inPostgres(sql));
    expect(proxy.receivedBytes).toBeLessThan(50_000);
    expect(proxy.sent.join()).not.toContain("balance");
  });

  test("a read that is cut off starts again at the same moment", async () => {
    const { rows, proxy } = await open(manyRows);
    let cuts = 0;
    proxy.onReceived = () => proxy.receivedBytes > 3_000_000 * (cuts + 1) && ++cuts && "drop";
    const sql = "SELECT count(*), sum(id), max(note) FROM public.accounts";
    expect(await rows(sql.replace("public", "shop.public"))).toEqual(await inPostgres(sql));
    expect(cuts).toBeGreaterThan(2);
  });

  test("a write is whole or absent, and leaves other columns their defaults", async () => {
    const { rows, trySql, ok } = await open(
      "CREATE TABLE t (id int PRIMARY KEY, seen text DEFAULT 'new'); INSERT INTO t VALUES (0, 'old')",
    );
    const insert = (how: string, from: number) =>
      `INSERT ${how} shop.public.t (id) SELECT * FROM generate_series(${from}, 50000)`;
    const summary = () => inPostgres("SELECT seen, count(*) FROM t GROUP BY 1 ORDER BY 1");
    expect(await trySql(insert("INTO", -50_000))).toMatchObject(failure(1, "duplicate key"));
    expect(await summary()).toEqual(["old,1"]);
    await rows(insert("INTO", 1), "--partitions", "3");
    expect(await summary()).toEqual(["new,50000", "old,1"]);
    await rows(insert("OVERWRITE INTO", 49_999));
    expect(await summary()).toEqual(["new,2"]);
    await rows("CREATE EXTERNAL TABLE t USING postgres WITH (connection = 'shop'); DROP TABLE t");
    for (const sql of [
      "DROP TABLE shop.public.t",
      "DELETE FROM shop.public.t",
      "TRUNCATE shop.public.t",
      "BEGIN; INSERT INTO shop.public.t VALUES (1); ROLLBACK",
    ])
      expect((await trySql(sql)).status, sql).not.toBe(0);
    expect(await summary()).toEqual(["new,2"]);
    expect((await ok(["sql", "-c", "SHOW SCHEMAS FROM shop; SHOW TABLES FROM shop.public"])).stdout).toMatch(
      /public.*\bt\b/s,
    );
  });

  test.each([
    ["COPY", "drop"],
    ["COMMIT", "drop"],
    ["COMMIT", "lose the answer"],
  ])("rows are committed once, though at %s the connection does this: %s", async (word, fault) => {
    const { rows, proxy } = await open("CREATE TABLE t (id int)");
    let faults = 0;
    proxy.onSent = (text) => text.includes(word) && proxy.sent.join().includes("FROM STDIN") && faults++ === 0 && fault;
    await rows("INSERT INTO shop.public.t SELECT * FROM generate_series(1, 1000)");
    expect([await inPostgres("SELECT count(*) FROM t"), faults > 0]).toEqual([["1000"], true]);
  });

  test("what is wrong is named, and the password is not", async () => {
    const { trySql, connect, database, rows } = await open("CREATE TABLE t (a int, b int)");
    await rows("CREATE EXTERNAL TABLE t USING postgres WITH (connection = 'shop')");
    await admin.query("ALTER TABLE t DROP b");
    expect((await trySql("TABLE t")).stderr).toContain('has no column "b"');
    expect((await trySql("TABLE shop.publik.t")).stderr).toContain('"public"');
    await connect("shop", database, "--read-only");
    expect((await trySql("INSERT INTO shop.public.t VALUES (1)")).stderr).toContain("read-only");
    await connect("shop", { ...database, secrets: { ...secrets, PGPASSWORD: "wrong-word" } });
    const { stderr } = await trySql("TABLE t");
    expect([stderr.includes("password authentication failed"), stderr.includes("wrong-word")]).toEqual([true, false]);
    await connect("shop", { ...database, url: `${database.url}?sslmode=require` });
    expect((await trySql("TABLE t")).stderr).toContain("sslmode=disable");
  });
});

test("a filter gives the rows that it gives on a copy of the table", async () => {
  const { ok } = await withDatabase(
    inFolder,
    `CREATE TABLE t AS SELECT id, nullif(id % 5, 0)::smallint AS i, (id / 10.0)::real AS f, (id / 3.0)::numeric(8,2) AS d,
      (ARRAY['a', 'B', 'é', 'a ', 'it''s \\', NULL])[id % 6 + 1] AS s, chr(96 + id % 3 + 1)::char(3) AS c, nullif(id % 3, 0) = 1 AS b,
      TIMESTAMPTZ '2024-01-01' + id * INTERVAL '5 hours' AS z, DATE '2024-01-01' + id AS day FROM generate_series(1, 60) id`,
  );
  const filters = [
    ...[
      "i = 2",
      "i <> 2",
      "i < 100000",
      "i > 1.5",
      "2 >= i",
      "i IN (1, NULL)",
      "i NOT IN (1, 2)",
      "i IS NULL",
      "NOT i > 2",
    ],
    ...[
      "f = 0.1",
      "f = 0.1::real",
      "f > 0.3",
      "f <= 1.1::float8",
      "f < 'NaN'",
      "d = 0.33",
      "d > 0.333",
      "d < 1e1",
      "d::int = 2",
    ],
    ...[
      "s < 'a'",
      "s >= 'f'",
      "s = 'a'",
      "s = 'it''s \\'",
      "s <> 'a '",
      "c = 'a'",
      "c = 'a  '",
      "c > 'a '",
      "c::text = 'a '",
      "c::text < 'a '",
    ],
    ...[
      "b",
      "NOT b",
      "b IS NOT TRUE",
      "b OR s IS NULL",
      "b OR length(s) = 2",
      "z < '2024-01-03'",
      "z::date = '2024-01-02'",
    ],
    ...[
      "day < TIMESTAMP '2024-01-05 10:00'",
      "day >= TIMESTAMPTZ '2024-01-05 00:00+00'",
      "z > DATE '2024-01-04'",
      "z::timestamp < '2024-01-03'",
    ],
  ];
  const answersOf = async (table: string) => {
    const queries = filters.map((filter) => `SELECT $$${filter}$$ AS filter, sum(id) FROM ${table} WHERE ${filter}`);
    return (await ok(["sql", "--format", "csv", "-c", `SET TIME ZONE 'America/New_York'; ${queries.join(";")}`]))
      .stdout;
  };
  await ok(["sql", "-c", "CREATE TABLE own AS SELECT * FROM shop.public.t"]);
  expect(await answersOf("shop.public.t")).toBe(await answersOf("own"));
});

test("a share of many buffers arrives whole, with rows both short and long", async () => {
  const { rows } = await withDatabase(
    inFolder,
    `CREATE VIEW wide AS SELECT id, repeat('x', CASE WHEN id % 200000 = 0 THEN 9000000 ELSE 60 END) AS note
     FROM generate_series(1, 900000) id`,
  );
  const totals = "SELECT count(*), sum(id), sum(length(note)) FROM";
  expect(await rows(`${totals} shop.public.wide`)).toEqual(await inPostgres(`${totals} wide`));
});

test("views, partitioned tables and a SCOPE script read it too", async () => {
  const { rows, run, ok } = await withDatabase(
    inFolder,
    `CREATE TABLE p (id int) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (1000);
     CREATE TABLE high PARTITION OF p DEFAULT; INSERT INTO p SELECT generate_series(1, 400000);
     CREATE VIEW v AS SELECT * FROM p WHERE id <= 3; CREATE MATERIALIZED VIEW m AS TABLE v; CREATE TABLE sums (total bigint)`,
  );
  const sums = ["p", "v", "m"].map((name) => `(SELECT sum(id) FROM shop.public.${name})`);
  expect(await rows(`SELECT ${sums}`)).toEqual(["80000200000,6,6"]);
  await run(`@total = SELECT SUM(id) AS total FROM shop.public.v; OUTPUT @total TO "/total.csv" USING Outputters.Csv();
    INSERT INTO shop.public.sums SELECT * FROM @total;`);
  expect([Number((await ok("fs cat /total.csv")).stdout), await inPostgres("TABLE sums")]).toEqual([6, ["6"]]);
});

test.each(["drop", "lose the answer"])(
  "a job manager dies at COMMIT (%s), and the rows are there once",
  async (fault) => {
    const { rows, proxy } = await withDatabase(() => onCluster(cluster), "CREATE TABLE t (id int)");
    proxy.onSent = (text) => {
      if (!text.includes("COMMIT\0") || !proxy.sent.join().includes("FROM STDIN")) return undefined;
      proxy.onSent = () => undefined;
      for (const { pid } of cluster.processes("job-manager")) process.kill(pid, "SIGKILL");
      return fault;
    };
    await rows("INSERT INTO shop.public.t SELECT * FROM generate_series(1, 1000)");
    expect(await inPostgres("SELECT count(*) FROM t")).toEqual(["1000"]);
  },
);
