// The PostgreSQL protocol, with real clients and over TLS.

import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { postgresTypeOf } from "#lib/types/postgres-types.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { fromBinary, toBinary } from "#services/frontend/postgres/binary.ts";
import { psql, startPostgres } from "../testing/postgres.ts";
import { newTenant } from "../testing/tenant.ts";
import { startCluster } from "./testing/cluster.ts";

const endless = "SELECT count(*) FROM generate_series(1, 10000000000000) n WHERE n % 7 = 8";
const cluster = {};

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), "orrery-tls-"));
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const subject = ["-subj", "/CN=orrery", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "ed25519", "-nodes", "-out", cert, "-keyout", key, ...subject], {
    stdio: "ignore",
  });
  Object.assign(cluster, await startCluster(["--workers", "1", "--tls-cert", cert, "--tls-key", key]), { cert });
  cluster.port = Number(new URL(cluster.postgres).port);
  return async () => {
    await cluster.stop();
    rmSync(folder, { recursive: true });
  };
});

async function open({ vc, token }, options = {}) {
  const ssl = { ca: readFileSync(cluster.cert, "utf8") };
  const client = new pg.Client({ host: "127.0.0.1", port: cluster.port, user: vc, password: token, ssl, ...options });
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

const urlOf = ({ vc, token }) => Object.assign(new URL(cluster.postgres), { username: vc, password: token }).href;
const rowsOf = async (client, text: string, values?) => (await client.query({ text, values, rowMode: "array" })).rows;
const running = async ({ client }) => (await client.jobs.list()).filter(({ state }) => state === "Running");

test("node-postgres runs statements with parameters, and gets tags, notices and errors", async () => {
  const tenant = await newTenant(cluster, "writer");
  const client = await open(tenant, { options: "-c TimeZone=Asia/Tokyo" });
  const notices = [];
  client.on("notice", ({ message }) => notices.push(message));
  const made = await client.query(
    "CREATE TEMP TABLE t (id INT UNIQUE, note TEXT, ok BOOLEAN, tags INT[]) USING orc; INSERT INTO t (id) VALUES (1), (2)",
  );
  expect(made.map(({ command, rowCount }) => [command, rowCount])).toEqual([
    ["CREATE", null],
    ["INSERT", 2],
  ]);
  expect(notices).toEqual([expect.stringContaining("stored as Parquet")]);
  const note = "é\"\\\n\u0001😀'); DROP TABLE t; --";
  await client.query("INSERT INTO t VALUES ($1, $2, $3, $4)", [3, note, false, [1, null]]);
  expect(await rowsOf(client, "SELECT * FROM t WHERE id = ANY($1) ORDER BY id LIMIT $2", [[2, 3], 5])).toEqual([
    [2, null, null, null],
    [3, note, false, [1, null]],
  ]);
  expect(await rowsOf(client, "SELECT '2027-01-03 00:00Z'::timestamptz::text, current_user")).toEqual([
    ["2027-01-03 09:00:00+09", tenant.vc],
  ]);
  await expect(client.query("SELECT 1;\nSELECT 'é',\n nope FROM t")).rejects.toMatchObject({
    code: "42703",
    position: "24",
  });
  await expect(client.query("INSERT INTO t (id) VALUES ($1)", [1])).rejects.toMatchObject({ code: "23505" });
  await client.query("SET statement_timeout = 50");
  await expect(client.query(endless)).rejects.toMatchObject({
    code: "57014",
    hint: expect.stringContaining("statement_timeout"),
  });
  await client.query("RESET statement_timeout; PREPARE twice (int) AS SELECT 2 * $1");
  expect((await client.query({ name: "own", text: "EXECUTE twice (4)", rowMode: "array" })).rows).toEqual([[8]]);
  await client.query("DEALLOCATE own; DEALLOCATE twice");
  const inParts = await client.query({
    text: "SELECT n, n % 2 = 0 FROM generate_series(1, $1) n",
    values: [50_000],
    rows: 7000,
    rowMode: "array",
  });
  expect(inParts.rows).toEqual(Array.from({ length: 50_000 }, (_, at) => [at + 1, at % 2 === 1]));

  await expect((await open(tenant)).query("TABLE t"), "another session").rejects.toMatchObject({ code: "42P01" });
  await client.end();
  await expect.poll(() => tenant.client.catalog.list(), { timeout: 30_000 }).toEqual([]);
});

test("a transaction is seen by nobody else until it commits, and ends with its connection", async () => {
  const tenant = await newTenant(cluster, "writer");
  const [one, other] = [await open(tenant), await open(tenant)];
  const all = "SELECT n FROM t ORDER BY n";
  await one.query("CREATE TABLE t (n INT PRIMARY KEY); BEGIN; INSERT INTO t VALUES (1)");
  expect([await rowsOf(one, all), await rowsOf(other, all)]).toEqual([[[1]], []]);
  await other.query("BEGIN; INSERT INTO t VALUES (1), (2)");
  await one.query("COMMIT");
  await expect(other.query("COMMIT")).rejects.toMatchObject({ code: "40001" });

  await other.query("BEGIN; INSERT INTO t VALUES (3)");
  await expect(other.query("SELEC")).rejects.toMatchObject({ code: "42601" });
  await expect(other.query("SET TIME ZONE 'UTC'")).rejects.toMatchObject({ code: "25P02" });
  expect((await other.query("COMMIT")).command).toBe("ROLLBACK");

  const script = (last: string) => tenant.client.query(`BEGIN; INSERT INTO t VALUES (4); SELECT 1; ${last}`);
  await expect(script("SELECT 1 / 0; COMMIT")).rejects.toMatchObject({ code: "DIVISION_BY_ZERO" });
  await expect(script("SELECT 2")).rejects.toMatchObject({ code: "UNCOMMITTED" });
  await script("CREATE TEMP TABLE scratch (n INT); COMMIT");

  await one.query("BEGIN; INSERT INTO t VALUES (5)");
  await one.end();
  const pending = async () => (await cluster.metadata({ vc: tenant.vc }).lookUp({ stat: [], list: [] })).pending;
  await expect.poll(pending, { timeout: 30_000 }).toEqual([]);
  expect(await rowsOf(other, all)).toEqual([[1], [4]]);
});

test("changes have their tags and counts, and RETURNING gives rows", async () => {
  const client = await open(await newTenant(cluster, "writer"));
  await client.query("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3); BEGIN");
  const outcomes = [];
  for (const text of [
    "UPDATE t SET n = n + $1 WHERE id < 3",
    "INSERT INTO t VALUES ($1, 0), (4, 0) ON CONFLICT DO NOTHING",
    "MERGE INTO t USING (VALUES (3), (9)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = $1",
    "DELETE FROM t WHERE id = $1 RETURNING n",
  ]) {
    const { command, rowCount, rows } = await client.query(text, [2]);
    outcomes.push([command, rowCount, ...rows]);
  }
  expect(outcomes).toEqual([
    ["UPDATE", 2],
    ["INSERT", 1],
    ["MERGE", 1],
    ["DELETE", 1, { n: 4 }],
  ]);
  await client.query("COMMIT");
  expect(await rowsOf(client, "SELECT n FROM t ORDER BY id")).toEqual([[3], [2], [0]]);
});

test("changes that run at once all count, and draw no number twice", async () => {
  const tenant = await newTenant(cluster, "writer");
  const clients = [await open(tenant), await open(tenant), await open(tenant)];
  await clients[0].query("CREATE TABLE t (id SERIAL PRIMARY KEY, n INT); INSERT INTO t (n) VALUES (0)");
  const script = "INSERT INTO t (n) VALUES (0); UPDATE t SET n = n + 1 WHERE id = 1;".repeat(2);
  await Promise.all(clients.map((client) => client.query(script)));
  expect(await rowsOf(clients[0], "SELECT count(DISTINCT id), max(id), sum(n) FROM t")).toEqual([["7", 7, "6"]]);
});

test("a statement is described with the types that its parameters need", async () => {
  const { connection } = await open(await newTenant(cluster));
  connection.removeAllListeners("rowDescription");
  const described = Promise.all([once(connection, "parameterDescription"), once(connection, "rowDescription")]);
  connection.removeAllListeners("parseComplete");
  connection.parse({ text: "SELECT $1::date AS day, lower($2) FROM generate_series(1, 2) n WHERE n < $3 LIMIT $4" });
  connection.describe({ type: "S" });
  connection.sync();
  const [[{ dataTypeIDs }], [{ fields }]] = await described;
  expect([dataTypeIDs, fields.map(({ dataTypeID }) => dataTypeID)]).toEqual([
    [1082, 25, 23, 20],
    [1082, 25],
  ]);
});

test("only a token of the virtual cluster gets in, and only over TLS", async () => {
  const [reader, other] = [await newTenant(cluster, "reader"), await newTenant(cluster)];
  await expect(open({ ...reader, token: "guess" })).rejects.toMatchObject({ code: "28P01" });
  await expect(open({ ...reader, vc: other.vc })).rejects.toMatchObject({ severity: "FATAL" });
  await expect(open(reader, { ssl: false })).rejects.toThrow("only TLS");
  await expect(open(reader, { database: "nope" })).rejects.toMatchObject({ code: "3D000" });
  await expect((await open(reader)).query("CREATE TABLE t (n INT)")).rejects.toMatchObject({ code: "42501" });
  const socket = connect(cluster.port, "127.0.0.1").end("GET / HTTP/1.1\r\n\r\n");
  expect(String((await once(socket, "data"))[0])).toContain("the size of a message");
});

test("psql cancels a query with Ctrl-C, and a client that leaves takes its query along", async () => {
  const tenant = await newTenant(cluster);
  const url = urlOf(tenant);
  expect((await promisify(execFile)(psql, [url, "-XAtc", "SELECT true, 1.50, NULL"])).stdout).toBe("t|1.50|\n");
  for (const signal of ["SIGINT", "SIGKILL"]) {
    const ended = promisify(execFile)(psql, [url, "-Xc", endless]);
    await expect.poll(() => running(tenant), { timeout: 30_000 }).toHaveLength(1);
    ended.child.kill(signal);
    await expect(ended).rejects.toMatchObject(
      signal === "SIGINT" ? { stderr: expect.stringContaining("cancelled") } : { signal },
    );
    await expect.poll(() => running(tenant), { timeout: 30_000 }).toEqual([]);
  }
});

test("psql lists and describes tables", async () => {
  const tenant = await newTenant(cluster);
  const script = [
    "CREATE TABLE t (id INT PRIMARY KEY, tags VARCHAR(5)[] DEFAULT '{}', CHECK (id > 0))",
    "CREATE VIEW v AS TABLE t",
    "\\dt",
    "\\d t",
    "\\d+ v",
    "\\l",
  ];
  const { stdout } = await promisify(execFile)(psql, [
    urlOf(tenant),
    "-XAq",
    "-v",
    "ON_ERROR_STOP=1",
    ...script.flatMap((line) => ["-c", line]),
  ]);
  expect(stdout.split("\n")).toEqual(
    expect.arrayContaining([
      `public|t|table|${tenant.vc}`,
      "id|integer||not null|",
      "tags|character varying(5)[]|||'{}'",
      '    "t_pkey" PRIMARY KEY, btree (id)',
      '    "t_check" CHECK (id > 0)',
      "TABLE t",
      expect.stringMatching(/^master\|/),
    ]),
  );
});

test("a column's sequence is found from the catalog's own rows, whose numbers are oids", async () => {
  const client = await open(await newTenant(cluster, "writer"));
  await client.query("CREATE TABLE t (n INT, id INT GENERATED ALWAYS AS IDENTITY (START 5))");
  const { fields, rows } =
    await client.query(`SELECT attname, seqstart, ARRAY[atttypid] AS types FROM pg_attribute JOIN pg_sequence
    ON seqrelid = pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass::oid`);
  expect([rows, fields[2].dataTypeID]).toEqual([[{ attname: "id", seqstart: "5", types: [23] }], 1028]);
  await expect(client.query("SELECT attname::regclass FROM pg_attribute")).rejects.toThrow("nothing in the catalog");
});

test("psql copies rows in and out, and reads cursors, as with PostgreSQL", async () => {
  const [tenant, postgres, folder] = [await newTenant(cluster, "writer"), await startPostgres(), temporaryFolder()];
  onTestFinished(() => postgres.stop());
  const script = String.raw`
CREATE TABLE t (id SERIAL, note VARCHAR(9), ok BOOLEAN, tags INT[], bytes BYTEA);
COPY t (note, ok, tags, bytes) FROM STDIN;
a\tb\\"\303\251	t	{1,NULL}	\\x00ff
	\N	\N	\N
\.
COPY t (note, ok) FROM STDIN WITH CSV HEADER DELIMITER ';' NULL 'x';
note;ok
"x";x
"1;""2
3"4;no
\.
COPY t (note) FROM STDIN;
much too long
\.
COPY t (note) FROM STDIN;
one	two
\.
\copy t (note, ok, tags, bytes) TO 'rows.bin' (FORMAT binary)
\copy t (note, ok, tags, bytes) FROM 'rows.bin' (FORMAT binary)
COPY (SELECT * FROM t ORDER BY id LIMIT 4) TO STDOUT;
COPY (SELECT note, ok, tags, bytes FROM t ORDER BY id) TO STDOUT (FORMAT csv, HEADER, ESCAPE '#');
DECLARE early CURSOR FOR SELECT 1;
BEGIN;
DECLARE rows CURSOR FOR SELECT n FROM generate_series(1, 100000) n ORDER BY n;
DECLARE held CURSOR WITH HOLD FOR VALUES (1), (2);
FETCH 2 FROM rows;
MOVE FORWARD 99996 IN rows;
FETCH ALL rows;
COMMIT;
FETCH rows;
FETCH held;
CLOSE held;
FETCH held;
`;
  const outputOf = async (url: string) => {
    const run = promisify(execFile)(psql, ["-X", "-v", "VERBOSITY=sqlstate", url], { cwd: folder });
    run.child.stdin.end(script);
    const { stdout, stderr } = await run;
    return { stdout, failures: stderr.match(/ERROR/g).length };
  };
  const expected = await outputOf(`host=${postgres.address.host} user=postgres`);
  expect(expected).toEqual({ stdout: expect.stringContaining("COPY 4"), failures: 5 });
  expect(await outputOf(urlOf(tenant))).toEqual(expected);
  await expect
    .poll(async () => (await tenant.client.files.list("/")[Symbol.asyncIterator]().next()).done, { timeout: 30_000 })
    .toBe(true);
});

test("binary values are PostgreSQL's, in both directions", async () => {
  const referee = await startPostgres();
  onTestFinished(() => referee.stop());
  const [theirs, { client }] = [await referee.connect(), await newTenant(cluster)];
  const samples = {
    bool: ["t"],
    int2: ["-2"],
    int8: ["-9223372036854775808"],
    float4: ["0.1", "NaN"],
    float8: ["-0", "1e-300", "-Infinity"],
    "numeric(20,6)": ["0", "-0.00005", "120000", "99999999999999.999999"],
    bytea: ["\\x00ff"],
    uuid: ["0b6f3c1e-8a52-4d0e-9f3a-7c1d2e4f5a6b"],
    jsonb: ['{"a": [1]}'],
    date: ["1999-12-31", "0044-03-15 BC", "12345-01-01", "infinity"],
    time: ["23:59:59.000001"],
    timetz: ["01:02:03-05:30"],
    timestamp: ["1969-07-20 20:17:40.5", "-infinity"],
    timestamptz: ["2027-01-03 00:00+05:45"],
    interval: ["-1 year 2 days -30:00:00.25", "0"],
    "text[]": ['{"a \\"b\\\\",NULL,"NULL"}', "{}"],
    "int4[]": ["{1,2}"],
    int8range: ["empty", "(,5]", "[1,)"],
    numrange: ["(0.5,1.25]"],
    tstzrange: ["[2027-01-03 00:00+05:45,infinity)"],
  };
  const casts = Object.entries(samples).flatMap(([type, texts]) =>
    texts.map((text) => ({ type, sql: `'${text}'::${type}` })),
  );
  const printed = async (sqls) => client.query(`SELECT ${sqls.join(", ")}`);
  const { fields, rows } = await printed(casts.map(({ sql }) => sql));
  const again = [];
  for (const [at, { type, sql }] of casts.entries()) {
    const send = type.endsWith("[]")
      ? "array_send"
      : /^(?:bool|int|float|bytea)\d?$/.test(type)
        ? `${type}send`
        : `${type.replace(/\(.*|.*(?=range)/, "")}_send`;
    const [[hex]] = await rowsOf(theirs, `SELECT encode(${send}(${sql}), 'hex')`);
    expect(toBinary(rows[0][at], fields[at].type).toString("hex"), sql).toBe(hex);
    again.push(`'${fromBinary(Buffer.from(hex, "hex"), postgresTypeOf(fields[at].type).oid)}'::${type}`);
  }
  expect((await printed(again)).rows).toEqual(rows);
});
