import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { routes } from "#lib/api/routes.ts";
import { OrreryClient, rereadable, rowsIn } from "#lib/client/index.ts";
import { Store } from "#lib/store/store-files.ts";
import { collect, digest, failsWith, testFiles } from "#lib/volume/testing/files-contract.ts";
import { breakableProxy } from "../testing/proxy.ts";
import { endlessQuery, newTenant, numbers, sharedCluster } from "../testing/tenant.ts";

const cluster = sharedCluster();

function http(token, path, { json, headers, ...init } = {}) {
  const body = json && { method: "POST", body: JSON.stringify(json) };
  const all = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(json && { "content-type": "application/json" }),
    ...headers,
  };
  return fetch(cluster.server + path, { ...body, ...init, headers: all });
}

async function refusal(answer) {
  const response = await answer;
  return [response.status, (await response.json()).error?.code];
}

/** An upload that announces 32 MB and sends one byte. */
function startUpload(token, path, method = "PUT", type = "application/octet-stream") {
  const headers = { authorization: `Bearer ${token}`, "content-length": 2 ** 25, "content-type": type };
  const outgoing = request(cluster.server + path, { method, headers, agent: false }).on("error", () => {});
  outgoing.write("[");
  return outgoing;
}

describe("the client's files", () => testFiles(async () => (await newTenant(cluster)).client.files));

describe("the store's files", () =>
  testFiles(async () => new Store({ as: cluster.metadata }).files(await newTenant(cluster))));

describe("HTTP", () => {
  test("the OpenAPI document is public, has every route, and refers only to what it holds", async () => {
    const text = await (await http(undefined, "/v1/openapi.json")).text();
    const { paths, components } = JSON.parse(text);
    const operations = Object.values(paths).flatMap((methods) => Object.values(methods));
    expect(operations.map(({ operationId }) => operationId).sort()).toEqual(Object.keys(routes).sort());
    const references = new Set([...text.matchAll(/"\$ref":"([^"]*)"/g)].map(([, target]) => target));
    expect([...references].sort()).toEqual(
      Object.keys(components.schemas)
        .map((name) => `#/components/schemas/${name}`)
        .sort(),
    );
    expect(paths["/v1/files/append"].post).toMatchObject({
      parameters: expect.arrayContaining([expect.objectContaining({ in: "query", name: "path", required: true })]),
      requestBody: { content: { "application/octet-stream": {} } },
    });
    expect(paths["/v1/queries"].post.requestBody.content["application/json"].schema.required).toEqual(["script"]);
    expect((await http(undefined, "/healthz")).status).toBe(200);
  });

  test("an upload is its bytes whatever its type, and a download is never a page", async () => {
    const { token } = await newTenant(cluster);
    const body = "<script>{ 0123456789";
    for (const type of ["application/json", "text/html", "application/x-www-form-urlencoded"]) {
      await http(token, "/v1/files/content?path=/a.html&overwrite=true", {
        method: "PUT",
        body,
        headers: { "content-type": type },
      });
      const response = await http(token, "/v1/files/content?path=/a.html");
      const headers = ["content-type", "x-content-type-options"].map((name) => response.headers.get(name));
      expect([await response.text(), ...headers]).toEqual([body, "application/octet-stream", "nosniff"]);
    }
    expect(await refusal(http(token, "/v1/files/content?path=/b", { method: "PUT", body: new FormData() }))).toEqual([
      400,
      "BAD_REQUEST",
    ]);
  });

  test("a download takes a Range", async () => {
    const { token, client } = await newTenant(cluster);
    await client.files.write("/f", "0123456789");
    const get = async (range, more = {}) => {
      const response = await http(token, "/v1/files/content?path=/f", { headers: { range, ...more } });
      return [response.status, response.headers.get("content-range"), await response.text()];
    };
    expect(await get("bytes=2-4")).toEqual([206, "bytes 2-4/10", "234"]);
    expect(await get("bytes=8-")).toEqual([206, "bytes 8-9/10", "89"]);
    expect(await get("bytes=-3")).toEqual([206, "bytes 7-9/10", "789"]);
    expect(await get("bytes=5-99")).toEqual([206, "bytes 5-9/10", "56789"]);
    expect(await get("bytes=10-")).toEqual([416, "bytes */10", ""]);
    expect(await get("bytes=0-1,4-5")).toEqual([200, null, "0123456789"]);
    const { headers } = await http(token, "/v1/files/content?path=/f", { method: "HEAD" });
    expect(headers.get("content-length")).toBe("10");
    expect(await get("bytes=9-", { "if-range": headers.get("etag") })).toEqual([206, "bytes 9-9/10", "9"]);
    await client.files.write("/f", "abcdefghij", { overwrite: true });
    expect(await get("bytes=9-", { "if-range": headers.get("etag") })).toEqual([200, null, "abcdefghij"]);
  });

  test("a malformed request is told which field is wrong", async () => {
    const { token, client } = await newTenant(cluster);
    const cases = [
      ["/v1/files/append?path=/f&ofset=3", { method: "POST", body: "x" }, /ofset/],
      ["/v1/files/append?path=/f&offset=", { method: "POST", body: "x" }, /^offset/],
      ["/v1/files/list?path=/&recursive=yes", {}, /^recursive/],
      ["/v1/files/stat?path=/a&path=/b", {}, /^path/],
      ["/v1/files/stat?path=/%ff", {}, /UTF-8/],
      ["/v1/queries", { json: { script: 1 } }, /^script/],
      ["/v1/queries", { method: "POST", body: "SELECT 1" }, /JSON object/],
    ];
    for (const [path, init, message] of cases) {
      const response = await http(token, path, init);
      expect([response.status, (await response.json()).error.message], path).toEqual([
        400,
        expect.stringMatching(message),
      ]);
    }
    for (const path of ["/\ud800", "数".repeat(3000)]) await failsWith(client.files.write(path, "x"), "BAD_PATH");
    expect(await collect(client.files.list("/"))).toEqual([]);
  });

  test("an upload that is cut short commits nothing, and one that must fail is answered before its body", async () => {
    const { token, client } = await newTenant(cluster);
    await client.files.write("/f", "kept");
    for (const [path, method] of [
      ["content?path=/f&overwrite=true", "PUT"],
      ["append?path=/f", "POST"],
    ]) {
      const outgoing = startUpload(token, `/v1/files/${path}`, method);
      await new Promise((sent) => outgoing.write(Buffer.alloc(20 * 2 ** 20), sent));
      outgoing.destroy();
    }
    const early = [
      [409, token, "/v1/files/content?path=/f"],
      [401, "wrong", "/v1/files/content?path=/g"],
      [401, "wrong", "/v1/queries", "POST", "application/json"],
    ];
    for (const [status, ...upload] of early) {
      const outgoing = startUpload(...upload);
      expect((await once(outgoing, "response"))[0].statusCode).toBe(status);
      outgoing.destroy();
    }
    await client.files.append("/f", "!");
    expect([await client.files.readText("/f"), await client.files.listTrash()]).toEqual(["kept!", []]);
  });

  test("a query is one call, and leaving cancels it", async () => {
    const { token, client } = await newTenant(cluster);
    const response = await http(token, "/v1/queries", {
      json: { script: "SELECT :n + 1 AS a, NULL AS b", parameters: { n: "2" } },
    });
    const [head, ...rows] = (await response.text())
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect([head.job.state, head.results[0].rowCount, rows]).toEqual(["Succeeded", 1, [["3", null]]]);
    expect(await refusal(http(token, "/v1/queries", { json: { script: "SELECT nme" } }))).toEqual([
      400,
      "UNKNOWN_NAME",
    ]);

    await client.files.write("/n.csv", numbers(5000));
    const [id, leaving] = [randomUUID(), new AbortController()];
    const query = client.query({ id, script: endlessQuery }, { signal: leaving.signal });
    await expect.poll(async () => (await client.jobs.show(id)).state, { timeout: 30_000 }).toBe("Running");
    leaving.abort();
    await failsWith(query, "CANCELLED");
    expect((await client.jobs.wait(id)).state).toBe("Cancelled");
  });
});

describe("the client", () => {
  test("runs jobs, and reads the catalog", async () => {
    const { client } = await newTenant(cluster);
    const script = "CREATE TABLE t AS SELECT 'é' AS a; INSERT INTO t VALUES ('b')";
    const { id } = await client.jobs.submit({ script, key: "once" });
    expect(await client.jobs.wait(id)).toMatchObject({ state: "Succeeded", statements: 2 });
    expect((await client.jobs.submit({ script, key: "once" })).id).toBe(id);
    expect((await client.jobs.logs(id)).script).toBe(script);
    expect(await client.catalog.list()).toMatchObject([{ name: "t", columns: [{ name: "a" }], stored: { rows: 2 } }]);
    await failsWith(client.catalog.show("u"), "NOT_FOUND");
    const later = await client.jobs.submit({ script: "SELECT a FROM t ORDER BY a", interactive: true });
    expect(await client.results(later.id)).toMatchObject({ fields: [{ name: "a" }], rows: [["b"], ["é"]] });
    expect((await client.explain("DROP TABLE t; SELECT 1")).map(({ command }) => command)).toEqual([
      "DROP TABLE",
      "SELECT",
    ]);
  });

  async function behindProxy() {
    const { token, client: direct } = await newTenant(cluster);
    const proxy = await breakableProxy(cluster.server);
    return { direct, proxy, client: new OrreryClient({ server: proxy.server, token }) };
  }

  test("repeats a change whose answer is lost, and it is made once", async () => {
    const { client, proxy } = await behindProxy();
    const changes = [
      () => client.files.write("/f", "a"),
      () => client.files.append("/f", "b"),
      () => client.files.move("/f", "/g"),
      () => client.query("CREATE TABLE t AS SELECT 1 AS a"),
      () => client.jobs.submit({ script: "INSERT INTO t VALUES (2)" }).then(({ id }) => client.jobs.wait(id)),
    ];
    for (const change of changes) {
      proxy.breakAfter("down", 0);
      await change();
    }
    // This answer breaks after its headers.
    proxy.breakAfter("down", 400);
    await client.query("INSERT INTO t VALUES (3)");
    expect([proxy.state.breaks, await client.files.readText("/g")]).toEqual([changes.length + 1, "ab"]);
    expect((await client.query("SELECT a FROM t ORDER BY a")).rows).toEqual([["1"], ["2"], ["3"]]);
  });

  test("repeats an upload that it can read again, and resumes a download of the same file", async () => {
    const { client, direct, proxy } = await behindProxy();
    const chunks = Array.from({ length: 6 }, () => randomBytes(2 ** 20));
    proxy.breakAfter("up", 5_000_000);
    await failsWith(client.files.write("/f", chunks.values()), "UNAVAILABLE");
    proxy.breakAfter("up", 5_000_000);
    await client.files.write(
      "/f",
      rereadable(() => chunks.values()),
    );

    const download = async () => digest(await collect((await client.files.read("/f")).bytes));
    proxy.breakAfter("down", 3_000_000, () => direct.files.append("/f", "later"));
    expect([await download(), proxy.state.breaks]).toEqual([digest(chunks), 3]);
    proxy.breakAfter("down", 3_000_000, () => direct.files.write("/f", chunks.toReversed(), { overwrite: true }));
    await failsWith(download(), "FILE_CHANGED");
  });

  test("runs a query again whose rows are lost, but no script that changes something", async () => {
    const { client, proxy } = await behindProxy();
    await client.files.write("/n.csv", numbers(50_000));
    proxy.breakAfter("down", 100_000);
    const count = await client.streamQuery(
      "SELECT n FROM 'n.csv'",
      async (_, lines) => (await collect(rowsIn(lines))).flat().length,
    );
    expect([count, proxy.state.breaks]).toEqual([50_000, 1]);
    proxy.breakAfter("down", 100_000);
    await failsWith(client.query("CREATE TABLE t (a INT); SELECT n FROM 'n.csv'"), "RESULT_LOST");
    proxy.breakAfter("down", 100_000);
    await failsWith(client.query("INSERT INTO t SELECT n FROM 'n.csv' RETURNING a"), "RESULT_LOST");
    expect((await client.query("SELECT count(*) FROM t")).rows).toEqual([["50000"]]);
  });
});

describe("tenants", () => {
  const samples = {
    ...{ step: "dry-run", summary: "", tables: [], paths: [], jobs: [], graceMs: 0 },
    backup: "b",
    ...{ mark: "m", source: "s", digest: "d", version: "v", start: 0, end: 1, position: 0, ageMs: 0 },
    removed: { paths: [], tables: [], objects: [] },
    ...{ table: "t", keys: [], rows: [] },
    entries: [],
    catalog: { tables: [], objects: [] },
    ...{ path: "/f", from: "/f", to: "b", sources: ["/f"], target: "/g", entry: "/f", script: "SELECT 1", name: "a" },
    ...{
      id: randomUUID(),
      role: "reader",
      kind: "path",
      node: "n",
      namespace: "n",
      draining: true,
      held: true,
      wants: "hover",
      overlapMs: 0,
      lifetimeMs: 1,
    },
  };

  /** The status and code that each route answers a well-formed request with. */
  async function everyRoute(token, headers = {}) {
    const answers = new Set();
    for (const { method, path, input, body } of Object.values(routes)) {
      const scopes = path.includes("/mirror") && { from: {}, to: {} };
      const bounds = path === routes.scanRows.path && { from: ["1"] };
      const own = path === routes.listAudit.path ? { kind: "access" } : { ...samples, ...scopes, ...bounds };
      const fields = Object.entries(own).filter(([name]) => name in input.shape && !path.includes(`:${name}`));
      const url =
        path.replace(/:(\w+)/g, (_, name) => samples[name]) +
        (body === "json" ? "" : `?${new URLSearchParams(fields)}`);
      const json = body === "json" ? Object.fromEntries(fields) : undefined;
      answers.add((await refusal(http(token, url, { method, json, headers }))).join(" "));
    }
    return [...answers];
  }

  test("every route refuses no token, and one that is made up, expired, revoked or another tenant's", async () => {
    const [own, other] = [await newTenant(cluster), await newTenant(cluster)];
    const expired = await own.client.tokens.create({ role: "admin", lifetimeMs: 1 });
    const revoked = await own.client.tokens.create({ role: "admin" });
    expect((await http(revoked.token, "/v1/identity")).status).toBe(200);
    await failsWith(other.client.tokens.revoke(revoked.id), "NOT_FOUND");
    await own.client.tokens.revoke(revoked.id);
    for (const token of [undefined, "made.up.token", expired.token, revoked.token]) {
      expect(await everyRoute(token)).toEqual(["401 UNAUTHENTICATED"]);
    }
    expect(await everyRoute(other.token, { "orrery-vc": own.vc })).toEqual(["403 FORBIDDEN"]);
  });

  test("each role does what it may, and no more", async () => {
    const admin = await newTenant(cluster);
    const withRole = async (role) =>
      new OrreryClient({ ...admin, token: (await admin.client.tokens.create({ role })).token });
    const [reader, writer] = [await withRole("reader"), await withRole("writer")];
    await writer.files.write("/a.csv", "a\n1\n");
    expect((await reader.query("SELECT a FROM 'a.csv'")).rows).toEqual([["1"]]);
    const output =
      '@r = EXTRACT a string FROM "/a.csv" USING Extractors.Csv(); OUTPUT @r TO "/b.csv" USING Outputters.Csv();';
    const refused = [
      () => reader.files.write("/b", "x"),
      () => reader.files.append("/a.csv", "x"),
      () => reader.files.remove("/a.csv"),
      () => reader.query("CREATE TABLE t (a INT)"),
      () => reader.query({ script: output, language: "scope" }),
      () => reader.check({ script: output, language: "scope" }),
      () => writer.tokens.create({ role: "reader" }),
      () => writer.grants.create({ kind: "path", name: "/", to: "default" }),
      () => admin.client.vcs.create("mine"),
      () => admin.client.tokens.rotateKey({ overlapMs: 0 }),
      () => admin.client.admin.status(),
      () => admin.client.admin.recover(),
    ];
    for (const attempt of refused)
      await expect(attempt(), String(attempt)).rejects.toMatchObject({ code: "FORBIDDEN" });
    expect([(await collect(reader.files.list("/"))).length, await reader.catalog.list()]).toEqual([1, []]);
  });

  test("another's files, tables and jobs are unseen until granted, and then only to be read", async () => {
    const [owner, guest] = [await newTenant(cluster), await newTenant(cluster)];
    for (const path of ["/open/a.csv", "/open-not/a.csv"]) await owner.client.files.write(path, "a\n1\n");
    const { job } = await owner.client.query("CREATE TABLE t AS SELECT 2 AS a; CREATE TABLE u AS SELECT 3 AS a");
    const base = `/vc/${owner.vc}`;
    const { files } = guest.client;
    const rows = (from) =>
      guest.client.query(`SELECT a FROM ${from}`).then(
        ({ rows }) => rows.join(),
        ({ code }) => code,
      );
    const seen = async () => [
      (await files.stat(`${base}/open/a.csv`))?.size,
      await rows(`'${base}/open/a.csv'`),
      await rows(`"${owner.vc}".t`),
    ];
    const hidden = await seen();
    expect(hidden).toEqual([undefined, "FILE_NOT_FOUND", expect.stringMatching(/^UNKNOWN/)]);
    for (const call of ["show", "logs", "cancel"]) await failsWith(guest.client.jobs[call](job.id), "NOT_FOUND");
    await failsWith(guest.client.results(job.id), "NOT_FOUND");

    const grants = [
      { kind: "path", name: "/open", to: guest.vc },
      { kind: "table", name: "t", to: guest.vc },
    ];
    for (const grant of grants) await owner.client.grants.create(grant);
    expect(await seen()).toEqual([4, "1", "2"]);
    expect((await collect(files.list(base, { recursive: true }))).map(({ path }) => path)).toEqual([
      `${base}/open`,
      `${base}/open/a.csv`,
    ]);
    await failsWith(files.read(`${base}/open/../open-not/a.csv`), "NOT_FOUND");
    expect(await rows(`"${owner.vc}.u"`)).toBe(hidden[2]);
    await failsWith(files.append(`${base}/open/a.csv`, "2\n"), "CANNOT_WRITE");
    await failsWith(files.remove(`${base}/open/a.csv`), "CANNOT_WRITE");
    for (const script of [`INSERT INTO "${owner.vc}.t" VALUES (9)`, `DROP TABLE "${owner.vc}.t"`]) {
      await expect(guest.client.query(script)).rejects.toMatchObject({ fault: "user" });
    }
    expect(await seen()).toEqual([4, "1", "2"]);
    for (const grant of grants) await owner.client.grants.revoke(grant);
    expect(await seen()).toEqual(hidden);
  });

  test("a module can be granted without any data, and a table of any database", async () => {
    const [owner, guest] = [await newTenant(cluster), await newTenant(cluster)];
    await owner.client.files.write("/twice.ts", "export function twice(n: number): number { return 2 * n; }");
    const script = `CREATE DATABASE D; CREATE MODULE sums FROM "/twice.ts"; RAISE WARNING "in " + @@JOBINFO.Account.Name;
      CREATE TABLE D.dbo.T AS SELECT * FROM (VALUES (4)) AS v(a);`;
    const { id } = await owner.client.jobs.submit({ language: "scope", script });
    await owner.client.jobs.wait(id);
    expect(JSON.stringify(await owner.client.jobs.logs(id))).toContain(`warning: in ${owner.vc}`);
    const twice = (from) => guest.client.query(`REFERENCE MODULE "${owner.vc}".sums; SELECT twice(a) FROM ${from}`);
    const [own, theirs] = ["(VALUES (1)) v (a)", `"${owner.vc}".d.dbo.t`];
    await failsWith(twice(own), "UNKNOWN_NAME");

    const grant = { kind: "module", name: "sums", to: guest.vc };
    await owner.client.grants.create(grant);
    expect((await twice(own)).rows.join()).toBe("2");
    expect([await guest.client.catalog.list(), await guest.client.files.stat(`/vc/${owner.vc}/twice.ts`)]).toEqual([
      [],
      undefined,
    ]);
    await failsWith(twice(theirs), "UNKNOWN_NAME");
    await failsWith(guest.client.query(`DROP MODULE "${owner.vc}".sums`), "FORBIDDEN");
    await owner.client.grants.create({ kind: "table", name: "D.dbo.T", to: guest.vc });
    expect((await twice(theirs)).rows.join()).toBe("8");
    await owner.client.grants.revoke(grant);
    await failsWith(twice(own), "UNKNOWN_NAME");
  });

  test("tokens of an earlier key last through the overlap, and no longer", async () => {
    const [operator, before] = [new OrreryClient(cluster), await newTenant(cluster)];
    await operator.tokens.rotateKey({ overlapMs: 3_600_000 });
    expect((await before.client.identify()).vc).toBe(before.vc);
    await operator.tokens.rotateKey({ overlapMs: 0 });
    await failsWith(before.client.identify(), "UNAUTHENTICATED");
    expect((await (await newTenant(cluster)).client.identify()).role).toBe("admin");
  });
});
