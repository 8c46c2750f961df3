// Rows by key over REST, on a real cluster.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { failsWith } from "#lib/volume/testing/files-contract.ts";
import { eventually } from "#test/cluster/testing/cluster.ts";
import { newTenant, sharedCluster } from "#test/testing/tenant.ts";

const cluster = sharedCluster();

async function tenantWith(script) {
  const tenant = await newTenant(cluster);
  await tenant.client.query(script);
  const all = async (table, order = "1") =>
    (await tenant.client.query(`SELECT * FROM ${table} ORDER BY ${order}`)).rows;
  return { ...tenant, rows: tenant.client.rows, all };
}

test("put, get, scan and delete agree with SQL, and start no job", async () => {
  const { client, rows, all } = await tenantWith(`
    CREATE TABLE stock (item TEXT PRIMARY KEY, count INT DEFAULT 7, twice INT GENERATED ALWAYS AS (2 * count) STORED);
    INSERT INTO stock VALUES ('jam', 1), ('tea', 2)`);
  const jobs = (await client.jobs.list()).length;
  expect(
    await rows.put("stock", [
      ["tea", 5],
      ["oil", null],
      ["", 0],
    ]),
  ).toEqual({ count: 3 });
  expect(await rows.put("stock", [["jam"]], { columns: ["item"] })).toEqual({ count: 1 });
  expect(await rows.get("stock", [["tea"], ["none"], ["jam"], ["tea"]], { columns: ["twice"] })).toMatchObject({
    fields: [{ name: "twice", type: { kind: "int32" } }],
    rows: [["14"], ["10"]],
  });
  expect(await rows.delete("stock", [[""], ["none"]])).toEqual({ count: 1 });
  expect([await rows.put("stock", []), await rows.delete("stock", [])]).toEqual([{ count: 0 }, { count: 0 }]);
  expect((await rows.get("public.stock", [])).rows).toEqual([]);
  const scanned = (await rows.scan("stock")).rows;
  expect(await client.jobs.list()).toHaveLength(jobs);
  expect(scanned).toEqual([
    ["jam", "7", "14"],
    ["oil", null, null],
    ["tea", "5", "10"],
  ]);
  expect(await all("stock")).toEqual(scanned);
});

test("values of every kind come back as they went in, and texts and names stay data", async () => {
  const { rows, all } = await tenantWith(`
    CREATE SCHEMA "Odd"; CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a INT, b TEXT);
    CREATE TABLE "Odd"."a ""b""" ("k""; --" TEXT, big BIGINT, exact NUMERIC(38, 10), f FLOAT8, ok BOOL, at TIMESTAMPTZ,
      bytes BYTEA, doc JSONB, list TEXT[], m mood, p pair, ps pair[], span INTERVAL, PRIMARY KEY ("k""; --", big))`);
  const [table, big] = ['Odd.a "b"', "9223372036854775807"];
  const rest = [
    ...["1234567890123456789012345678.0123456789", "0.1", "true", "2027-01-02 03:04:05.678+00", "\\x00ff"],
    ...['{"n": 12345678901234567890}', '{a,"b c",NULL}', "glad", '(1,"x y")', '{"(2,z)"}', "1 day 02:00:00"],
  ];
  const texts = ["", " ", '"', "$1", "'); DROP TABLE t; --", "\\N", "a,b\r\nc\n", "null", "\ufeffé😀"];
  const given = texts.map((text) => [text, big, ...rest]);
  await rows.put(table, given);
  expect(
    (
      await rows.get(
        table,
        texts.map((text) => [text, BigInt(big)]),
      )
    ).rows,
  ).toEqual(given);
  expect(await all('"Odd"."a ""b"""')).toEqual(given);
  expect((await rows.get(table, [["", "9223372036854775806"]])).rows).toEqual([]);
});

test("a scan pages through a range of a key of two columns", async () => {
  const { rows } = await tenantWith(`CREATE TABLE t (v INT, b TEXT, a INT, PRIMARY KEY (a, b));
    INSERT INTO t SELECT n, chr(97 + n % 5), n / 5 FROM generate_series(0, 99) n`);
  const valuesIn = async (range) => {
    const values = [];
    for (let page = { last: range.after }; ; ) {
      page = await rows.scan("t", { ...range, after: page.last, limit: 4, columns: ["v"] });
      values.push(...page.rows.map(Number));
      if (!page.last) return values;
    }
  };
  const span = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);
  expect(await valuesIn({ from: [9], through: [10] })).toEqual(span(45, 54));
  expect(await valuesIn({ after: [9], before: [11, "d"] })).toEqual(span(50, 57));
  expect(await valuesIn({ from: [1, "e"], through: [2, "a"] })).toEqual([9, 10]);
  expect(await valuesIn({ after: [19, "e"] })).toEqual([]);
  const keys = Array.from({ length: 1000 }, (_, at) => [at, "ab"[at % 2]]);
  expect((await rows.get("t", keys)).rows.map(([v]) => Number(v))).toEqual(span(0, 19).map((a) => 5 * a + (a % 2)));
  expect(await rows.delete("t", keys)).toEqual({ count: 20 });
});

test.each([
  ["BIGINT", "n - 25"],
  ["NUMERIC(5, 2)", "n / 4.0 - 5"],
  ["VARCHAR(3)", "chr(200 + n) || 'é'"],
  ["UUID", "md5(n::text)::uuid"],
  ["DATE", "DATE '1969-12-01' + n"],
  ["TIMESTAMPTZ", "TIMESTAMPTZ '2027-01-01 00:00:00.000001' + n * INTERVAL '1 hour'"],
  ["FLOAT8", "n / 7.0"],
])("pages by a key of %s miss no row where files overlap, or most of their rows are deleted", async (type, value) => {
  const { client, rows, all } = await tenantWith(`CREATE TABLE t (k ${type} PRIMARY KEY, v INT)`);
  const made = await client.query(`SELECT (${value})::${type} FROM generate_series(0, 49) n ORDER BY 1`);
  const keys = made.rows;
  const put = (some, v) =>
    rows.put(
      "t",
      some.map(([key]) => [key, v]),
    );
  for (let at = 0; at < 50; at += 10) await put(keys.slice(at, at + 10), 1);
  await rows.delete("t", keys.slice(8, 29));
  await put([keys[3], keys[20], keys[44]], 2);
  const seen = [];
  for (let page = await rows.scan("t", { limit: 7 }); ; page = await rows.scan("t", { after: page.last, limit: 7 })) {
    seen.push(page.rows);
    if (!page.last) break;
  }
  expect(seen.map(({ length }) => length)).toEqual([7, 7, 7, 7, 2]);
  expect(seen.flat()).toEqual(await all("t"));
});

test("a bad request names its cause and changes nothing", async () => {
  const { rows, all, server, token } = await tenantWith(`CREATE TABLE heap (n INT);
    CREATE TABLE t (id INT PRIMARY KEY, code VARCHAR(3) NOT NULL UNIQUE, n INT CHECK (n > 0));
    CREATE TABLE child (id INT PRIMARY KEY, parent INT REFERENCES t);
    INSERT INTO t VALUES (1, 'a', 1); INSERT INTO child VALUES (1, 1)`);
  const put = (row) => rows.put("t", [[2, "b", 2], row]);
  for (const [request, message] of [
    [() => put([3, "c", "x"]), /the given rows.*2.*"n"/],
    [() => put([3, "long", 1]), /too long|varchar/],
    [() => put([3, null, 1]), /"code".*null/],
    [() => put([null, "c", 1]), /"id".*null/],
    [() => put([3, "c", 0]), /t_n_check/],
    [() => put([3, "a", 1]), /t_code_key/],
    [() => put([2, "c", 1]), /twice|t_pkey/],
    [() => put([3, "c"]), /row 2 has 2 value/],
    [() => rows.put("t", [[3, "c"]]), /2 value.*"id", "code", "n"/],
    [() => put([3, "\ud800", 1]), /surrogate/],
    [() => put([3, undefined, 1]), /undefined/],
    [() => rows.put("t", [["c"]], { columns: ["code"] }), /key's column "id"/],
    [() => rows.put("child", [[2, 9]]), /child_parent_fkey/],
    [() => rows.delete("t", [[1]]), /child_parent_fkey/],
    [() => rows.get("t", [["x"]]), /"x"/],
    [() => rows.get("t", [[null]]), /null/],
    [() => rows.get("t", [[1]], { columns: ["cod"] }), /"cod"/],
    [() => rows.get("t", Array(1001).fill([1])), /1000/],
    [() => rows.scan("t", { from: [1, 2] }), /from has 2 values/],
    [() => rows.scan("heap"), /no primary key/],
    [() => rows.scan("none"), /no table "none"/],
    [() => put([3, "x".repeat(2 ** 25), 1]), /exceeds the limit/],
  ])
    await expect.soft(request()).rejects.toMatchObject({ fault: "user", message: expect.stringMatching(message) });
  const answer = await fetch(`${server}/v1/rows/put`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: '{"table": "t", "rows": [["2", "b", 9007199254740993]]}',
  });
  expect([answer.status, (await answer.json()).error.message]).toEqual([
    400,
    expect.stringMatching(/rows.0.2.*string/),
  ]);
  expect([await all("t"), await all("child")]).toEqual([[["1", "a", "1"]], [["1", "1"]]]);
});

test("roles, grants and the quota hold", async () => {
  const { client, rows, vc, server } = await tenantWith(
    "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)",
  );
  const reader = new OrreryClient({ server, token: (await client.tokens.create({ role: "reader" })).token }).rows;
  const other = await newTenant(cluster);
  await failsWith(other.client.rows.scan(`${vc}.t`), "NOT_FOUND");
  await client.grants.create({ kind: "table", name: "t", to: other.vc });
  for (const [own, table] of [
    [reader, "t"],
    [other.client.rows, `${vc}.t`],
  ]) {
    await failsWith(own.put(table, [[2]]), "FORBIDDEN");
    await failsWith(own.delete(table, [[1]]), "FORBIDDEN");
    expect((await own.scan(table)).rows).toEqual([["1"]]);
  }
  const operator = new OrreryClient({ server, token: cluster.token, vc });
  await operator.rows.put("t", [[2]]);
  await operator.vcs.set(vc, { storageQuota: "1" });
  await failsWith(rows.put("t", [[3]]), "QUOTA_EXCEEDED");
  expect((await rows.scan("t")).rows).toEqual([["1"], ["2"]]);
});

test("changes of one row at once all succeed, and one delete finds it", async () => {
  const { rows, all } = await tenantWith("CREATE TABLE t (id INT PRIMARY KEY, v INT)");
  await Promise.all(
    Array.from({ length: 40 }, (_, v) =>
      rows.put("t", [
        [1, v],
        [2, v],
      ]),
    ),
  );
  const [[, first], ...others] = await all("t");
  expect(others).toEqual([["2", first]]);
  const deletes = await Promise.all(Array.from({ length: 4 }, () => rows.delete("t", [[1]])));
  expect(deletes.map(({ count }) => count).sort()).toEqual([0, 0, 0, 1]);
});

test("a delete gets through a stream of puts that all conflict with it", async () => {
  const { rows } = await tenantWith("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (-1)");
  const [batch, state] = [Array.from({ length: 100 }, (_, id) => [id]), { puts: 0, isDeleted: false }];
  const stream = async () => {
    while (!state.isDeleted) await rows.put("t", batch).then(() => state.puts++);
  };
  const streams = Promise.all(Array.from({ length: 6 }, stream));
  await eventually(() => state.puts > 6);
  const deleted = await rows.delete("t", [[-1]]).finally(() => Object.assign(state, { isDeleted: true }));
  await streams;
  expect([deleted, (await rows.scan("t")).rows.length]).toEqual([{ count: 1 }, 100]);
});

test("a key is compared as it is given, and never cut or rounded to its column's type", async () => {
  const { rows } = await tenantWith(`CREATE TABLE t (a NUMERIC(5, 2), b VARCHAR(3), PRIMARY KEY (a, b));
    INSERT INTO t VALUES (1.23, 'abc')`);
  expect(
    await rows.delete("t", [
      ["1.234", "abc"],
      ["1.23", "abcd"],
    ]),
  ).toEqual({ count: 0 });
  expect((await rows.scan("t", { after: ["1.226", "abd"] })).rows).toEqual([["1.23", "abc"]]);
});

test("a change that is repeated under its key is made once, and answers as it did", async () => {
  const { rows } = await tenantWith("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)");
  const putFirst = () =>
    rows.put(
      "t",
      [
        [1, "first"],
        [2, "first"],
      ],
      { requestId: "one" },
    );
  const remove = () => rows.delete("t", [[2]], { requestId: "one" });
  expect(await Promise.all([putFirst(), putFirst()])).toEqual([{ count: 2 }, { count: 2 }]);
  expect(await remove()).toEqual({ count: 1 });
  await rows.put("t", [
    [1, "second"],
    [2, "second"],
  ]);
  expect([await putFirst(), await remove()]).toEqual([{ count: 2 }, { count: 1 }]);
  expect((await rows.scan("t", { columns: ["v"] })).rows).toEqual([["second"], ["second"]]);
});

test("while processes are killed, a get sees every acknowledged put, and no batch is seen in part", async () => {
  const { rows, all } = await tenantWith("CREATE TABLE t (id INT PRIMARY KEY, round INT)");
  const [rounds, state] = [[0, 0, 0], { isKilling: true }];
  const write = async (_, writer) => {
    const keys = [[writer], [writer + 10]];
    while (state.isKilling) {
      const round = String(++rounds[writer]);
      await rows.put(
        "t",
        keys.map(([id]) => [id, round]),
      );
      expect((await rows.get("t", keys, { columns: ["round"] })).rows).toEqual([[round], [round]]);
    }
  };
  const kill = async () => {
    for (const role of ["compiler", "metadata", "extent-node", "frontend", "compiler"]) {
      const [{ pid }, before] = [cluster.processes(role)[0], [...rounds]];
      process.kill(pid, "SIGKILL");
      await eventually(() => cluster.processes(role)[0].pid !== pid && rounds.every((n, at) => n > before[at] + 1));
      await sleep(50);
    }
  };
  const killing = kill().finally(() => Object.assign(state, { isKilling: false }));
  await Promise.all([killing, ...rounds.map(write)]);
  expect((await all("t")).map(([, round]) => Number(round))).toEqual([...rounds, ...rounds]);
});
