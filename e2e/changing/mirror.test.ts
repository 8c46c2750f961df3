// `orrery mirror` between two clusters of real processes.
import { execFile } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { RemoteEngine } from "#cli/remote/engine.ts";
import { tableFilesOf } from "#lib/backup/catalog.ts";
import { Connection } from "#lib/client/connection.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { bundle, start } from "#lib/volume/testing/processes.ts";
import { dumpCatalog } from "#services/compiler/dump/catalog.ts";
import { withLocalFiles } from "#services/compiler/modules/local-files.ts";
import { Mirroring } from "#services/scheduler/kubernetes/mirroring/reconciler.ts";
import { exampleMirror, exampleVc, operatorConfig } from "#services/scheduler/kubernetes/mirroring/testing/example.ts";
import { eventually, startCluster } from "#test/cluster/testing/cluster.ts";
import * as warehouse from "#test/cluster/testing/warehouse.ts";
import { filesHolding } from "#test/testing/disk-scan.ts";
import { query } from "#test/testing/engine.ts";
import { failure, shell } from "#test/testing/shell.ts";
import { newTenant } from "#test/testing/tenant.ts";

const mb = 2 ** 20;
const clusters = [];
const podProgram = bundle(join(import.meta.dirname, "../../cli/pod/main.ts"));

beforeAll(async () => {
  const starts = await Promise.allSettled(
    [0, 1].map(async (at) => (clusters[at] = await startCluster(["--workers", "1"]))),
  );
  const stop = () => Promise.all(clusters.map((cluster) => cluster.stop()));
  const failed = starts.find(({ reason }) => reason);
  if (failed) await stop().then(() => Promise.reject(failed.reason));
  return stop;
});

/** The line to the far side. It counts what goes there, and can be cut after so many bytes or damage one. */
async function lineTo(server: string) {
  const line = { server: "", sent: 0, cutAt: Infinity, damageAt: Infinity };
  const sockets = new Set();
  const proxy = createServer((client) => {
    const upstream = connect(Number(new URL(server).port), "127.0.0.1");
    for (const [one, other] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(one);
      one.on("error", () => other.destroy()).on("close", () => other.end());
    }
    client.on("data", (chunk) => {
      if (line.sent >= line.cutAt) return void upstream.destroy();
      line.sent += chunk.length;
      if (line.sent > line.damageAt && chunk.length > 10_000) {
        chunk[5000] ^= 1;
        line.damageAt = Infinity;
      }
      upstream.write(chunk);
    });
    upstream.pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(line, { server: `http://127.0.0.1:${proxy.address().port}` });
}

async function sides() {
  const [near, far] = await Promise.all(
    clusters.map(async (cluster) => {
      const tenant = await newTenant(cluster);
      const connection = new Connection(tenant);
      const tokenOf = async (role) => (await tenant.client.tokens.create({ role })).token;
      return {
        ...tenant,
        ...{ files: tenant.client.files, reader: await tokenOf("reader"), writer: await tokenOf("writer") },
        call: (name, input = {}) => connection.call(name, input),
        sql: async (text) => (await tenant.client.query(text)).rows,
        ...shell(cluster.program, { ORRERY_SERVER: tenant.server, ORRERY_TOKEN: tenant.token }),
      };
    }),
  );
  const line = await lineTo(far.server);
  const runner = (env = {}) => {
    const tokens = { ORRERY_SERVER: near.server, ORRERY_TOKEN: near.reader, ORRERY_TO_TOKEN: far.writer, ...env };
    return shell(clusters[0].program, tokens, ["--to", line.server]);
  };
  const follow = (flags) => {
    const started = runner().launch(`mirror m ${flags} --interval 50ms`);
    onTestFinished(() => void started.child.kill("SIGKILL"));
    return started;
  };
  const status = async () => (await far.call("listMirrors")).incoming[0];
  return { near, far, line, runner, follow, status };
}

/** Every name, time and byte of a virtual cluster, and its catalog. */
async function everything({ call, files }) {
  const { catalog, entries } = await call("showBackup");
  const digestOf = async ({ path, version }) =>
    hash("sha256", await buffer((await files.read(path, { version })).bytes));
  return {
    entries: await Promise.all(
      entries.map(async (each) => [each.path, each.modified, each.kind === "file" && (await digestOf(each))]),
    ),
    catalog: dumpCatalog(catalog).split("\n").sort(),
    tableFiles: (await Promise.all(tableFilesOf(catalog).map(digestOf))).sort(),
  };
}

test("cut off, killed and damaged on its way, a mirror resumes and ends byte for byte equal", async () => {
  const { near, far, line, runner, follow, status } = await sides();
  const engine = new RemoteEngine(near);
  for (const [path, text] of Object.entries(warehouse.warehouseFiles)) await near.files.write(`/${path}`, text);
  const name = join(temporaryFolder({ "maths.ts": warehouse.warehouseModule }), "a.usql");
  const [job] = await engine.parse(await withLocalFiles({ name, text: warehouse.warehouseScope }, "scope"), "scope");
  (await engine.run(job, {})).release();
  await query(engine, warehouse.warehouseSql);
  await near.files.write("/large", randomBytes(24 * mb));

  // At this rate a part has 8 MB.
  line.cutAt = 18 * mb;
  const began = performance.now();
  const first = follow("--all --rate 4MB");
  await eventually(() => line.sent >= line.cutAt);
  expect(performance.now() - began).toBeGreaterThan(4000);
  first.child.kill("SIGKILL");
  await first.ended;
  expect(await far.call("showBackup")).toEqual({ catalog: { tables: [], objects: [] }, entries: [] });
  expect(await status()).toMatchObject({ commits: 0, receivedBytes: expect.toSatisfy((bytes) => bytes >= 16 * mb) });

  for (const { pid } of [...clusters[1].processes("metadata"), ...clusters[1].processes("frontend")])
    process.kill(pid, "SIGKILL");
  Object.assign(line, { sent: 0, cutAt: Infinity, damageAt: 2 * mb });
  await runner().ok("mirror m --all --once");
  expect([line.damageAt, Math.round(line.sent / mb)]).toEqual([Infinity, 16]);
  expect(await everything(far)).toEqual(await everything(near));
  expect(await far.sql(warehouse.warehouseQuery)).toEqual(await near.sql(warehouse.warehouseQuery));

  await near.files.move("/large", "/moved/large");
  await near.files.append("/moved/large", "more");
  await near.files.remove("/out", { recursive: true });
  await near.sql('ALTER TABLE counted RENAME TO numbered; TRUNCATE hits; DROP VIEW a_plain; DROP DATABASE "default"');
  expect(await runner().json("mirror m --all --once")).toMatchObject({ committed: true, files: 1, bytes: 4 });
  expect(await runner().json("mirror m --all --once")).toMatchObject({ committed: false });
  expect(await everything(far)).toEqual(await everything(near));
  expect([await far.files.listTrash(), (await far.call("showCatalog")).trash]).toEqual([[], []]);

  await expect(far.sql("INSERT INTO numbered (n) VALUES (3)")).rejects.toMatchObject({ code: "MIRRORED" });
  await far.ok("mirror stop m");
  expect(await far.sql("INSERT INTO numbered (n) VALUES (3) RETURNING a")).toEqual([["3"]]);
  expect(await runner().orrery("mirror m --all --once")).toMatchObject(failure(1, "is not empty"));
});

test("with two runners that are killed in turn, the far side shows only whole commits, in their order", async () => {
  const { near, far, follow, status } = await sides();
  await near.sql("CREATE DATABASE bank; USE bank; CREATE TABLE paid (n int); CREATE TABLE got (n int)");
  await near.files.append("/logs/a", "start\n");
  const flags = "--database bank --folder /logs --into /from/logs";
  const runners = [follow(flags), follow(flags)];
  await eventually(async () => (await status())?.commits > 0);
  const sums = async () =>
    (await far.sql("SELECT (SELECT count(*) FROM bank.public.paid), (SELECT count(*) FROM bank.public.got)"))[0].map(
      Number,
    );
  let [seen, text] = [0, "start\n"];
  const rounds = 18;
  for (let n = 1; n <= rounds; n++) {
    text += `${n}\n`;
    const transfer = `USE bank; BEGIN; INSERT INTO paid VALUES (${n}); INSERT INTO got VALUES (${n}); COMMIT`;
    const [[paid, got], log] = await Promise.all([
      sums(),
      far.files.readText("/from/logs/a"),
      near.sql(transfer),
      near.files.append("/logs/a", `${n}\n`),
    ]);
    expect([paid, paid >= seen, text.startsWith(log)]).toEqual([got, true, true]);
    seen = paid;
    if (n % 5 > 0) continue;
    const { child } = runners.shift();
    expect(child.kill("SIGKILL")).toBe(true);
    runners.push(follow(flags));
  }
  await eventually(
    async () => void expect([await sums(), await far.files.readText("/from/logs/a")]).toEqual([[rounds, rounds], text]),
  );
  await far.sql("CREATE TABLE mine AS SELECT * FROM bank.public.paid");
  await expect(far.sql("DROP DATABASE bank")).rejects.toMatchObject({ code: "MIRRORED" });
  await far.ok("mirror stop m");
  for (const { ended } of runners)
    expect(await ended).toMatchObject({ status: 1, stderr: expect.stringMatching(/was stopped|is not empty/) });
});

test("a source that goes missing leaves the copy whole, and shows as lag until it is back", async () => {
  const { near, far, follow, status } = await sides();
  await near.files.write("/logs/a", "a");
  const { child, ended } = follow("--folder /logs");
  await eventually(async () => (await status())?.commits === 1);
  await near.files.move("/logs", "/away");
  await eventually(async () => /^the source: there is no folder/.test((await status()).problem));
  const lag = async () => {
    const text = await (await fetch(clusters[1].processes("metadata")[0].metrics)).text();
    return Number(new RegExp(`^orrery_mirror_lag_seconds{vc="${far.vc}"} (.+)`, "m").exec(text)[1]);
  };
  await eventually(async () => (await lag()) > 1.5);
  expect(await far.files.readText("/logs/a")).toBe("a");
  expect((await far.ok("mirror list")).stdout).toMatch(/^m +in +\/logs +[\d.]+ s +the source: there is no folder/m);
  expect((await near.ok("mirror list")).stdout).toMatch(new RegExp(`^m +out +/logs +to ${far.vc} at http`, "m"));
  await near.files.move("/away", "/logs");
  await eventually(async () => (await lag()) < 1.5);
  expect(await status()).toMatchObject({ commits: 1 });
  expect((await status()).problem).toBeUndefined();
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ status: 0, stderr: expect.not.stringContaining("eyJ") });
});

test("it takes a reader at the source, a writer on the far side, and the same source each time", async () => {
  const { near, far, runner } = await sides();
  const stranger = await newTenant(clusters[0]);
  await Promise.all([near.files.write("/logs/a", "a"), stranger.client.files.makeFolder("/logs")]);
  const mirror = (env, flags = "--folder /logs") => runner(env).orrery(`mirror m ${flags} --once`);
  expect(await mirror({ ORRERY_TO_TOKEN: far.reader })).toMatchObject(
    failure(1, "the far side: this token may not write"),
  );
  expect(await mirror({ ORRERY_TO_TOKEN: "" })).toMatchObject(failure(2, "no token for the far side"));
  expect(await mirror({}, "--folder /log")).toMatchObject(failure(1, "the source: there is no folder"));
  expect(await mirror({}, "--folder=")).toMatchObject(failure(2, "empty name"));
  expect(await mirror()).toMatchObject({ status: 0 });
  expect(await mirror({ ORRERY_TOKEN: stranger.token })).toMatchObject(failure(1, "has another source"));
  const reader = new Connection({ server: far.server, token: far.reader });
  await expect(reader.call("stopMirror", { name: "m" })).rejects.toMatchObject({ code: "FORBIDDEN" });
  const { version } = await near.files.stat("/logs/a");
  const headers = { authorization: `Bearer ${stranger.token}` };
  const part = await fetch(`${near.server}/v1/mirror-source/parts?version=${version}&start=0&end=1`, { headers });
  expect([part.status, await far.files.readText("/logs/a")]).toEqual([404, "a"]);
});

test("the example fails over", async () => {
  const { near, far } = await sides();
  const env = {
    ...{ PATH: `${dirname(clusters[0].program)}:${process.env.PATH}` },
    ...{ ORRERY_SERVER: near.server, ORRERY_TOKEN: near.writer, FAR_SERVER: far.server, ORRERY_TO_TOKEN: far.writer },
  };
  const { stdout } = await promisify(execFile)(join(import.meta.dirname, "../../examples/mirroring/fail-over.sh"), {
    env,
  });
  expect(stdout.trim().split(/\r?\n/).slice(-4)).toEqual(["id,amount,paid", "1,12.50,card", "2,7.25,cash", "3,3.00,"]);
});

/** In place of an informer. */
function cacheOf(...objects) {
  const cache = Object.assign(new EventEmitter(), {
    all: () => objects,
    get: () => objects[0],
    note: (written) => objects.splice(0, 1, written),
    replace(...next) {
      const [changed] = [...next, ...objects];
      objects.splice(0, Infinity, ...next);
      cache.emit("change", changed);
    },
  });
  return cache;
}

// e2e/kubernetes has the API server. Here a process stands for the pod.
test("the operator's pod and token run the example's Mirror, and go with it", async () => {
  const { near, far } = await sides();
  await near.sql("CREATE DATABASE shop");
  await near.files.write("/receipts/a", "a");
  const secrets = { east: { data: { ORRERY_TOKEN: btoa(near.reader) } } };
  const [resources, pods] = [cacheOf(), cacheOf()];
  const kube = {
    get: async (_, { name }) => secrets[name],
    apply: async (_, secret) => Object.assign(secrets, { [secret.metadata.name]: secret }),
    setStatus: async (_, mirror, status) => ({ ...mirror, status }),
    async create(_, pod) {
      const metadata = { ...pod.metadata, creationTimestamp: new Date().toISOString() };
      pods.replace({ ...pod, metadata, status: { containerStatuses: [{ state: { running: {} } }] } });
    },
    async remove({ kind }, { name }) {
      if (kind === "Secret") delete secrets[name];
      else pods.replace();
    },
  };
  const vc = { spec: { ...exampleVc.spec, mirrorSources: [{ ...exampleVc.spec.mirrorSources[0], url: near.server }] } };
  const metadata = clusters[1].processes("metadata").map(({ url }) => url);
  const context = {
    ...{ config: { ...operatorConfig, metadata, frontend: far.server }, kube, vcs: cacheOf(vc) },
    ...{ ledger: { vcs: new Set([far.vc]) }, metadata: (name) => clusters[1].metadata({ vc: name }) },
  };
  new Mirroring(context, { obstacleOf() {} }, resources, pods).start();
  resources.replace({ ...exampleMirror, spec: { ...exampleMirror.spec, virtualCluster: far.vc } });
  await eventually(() => pods.all().length > 0);

  const [{ command, env }] = pods.get().spec.containers;
  const secretOf = ({ secretKeyRef: { name, key } }) => atob(secrets[name].data[key] ?? "");
  const variables = Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? secretOf(valueFrom)]));
  const { ended } = start(process.execPath, [podProgram, command.at(-1)], { env: variables });
  await eventually(() => resources.get().status?.conditions[0].reason === "Mirroring");
  expect([resources.get().status.commits, await far.files.readText("/receipts/a")]).toEqual([1, "a"]);

  resources.replace();
  const { status, stdout, stderr } = await ended;
  const lastWords = JSON.parse((stdout + stderr).trim().split("\n").at(-1)).msg;
  expect([status, lastWords]).toEqual([1, "the far side: the request was refused: its token has been revoked"]);
  await eventually(() => pods.all().length === 0);
  expect(Object.keys(secrets)).toEqual(["east"]);
});

test("an erasure leaves no trace on either side, though rows were put by key and a snapshot holds them", async () => {
  const { near, far, runner } = await sides();
  const [secret, rows] = [`secret-${randomBytes(6).toString("hex")}`, "SELECT email, note FROM people ORDER BY 1"];
  await near.sql("CREATE TABLE people (email text PRIMARY KEY, note text)");
  await near.client.rows.put("people", [
    ["ann@x.test", secret],
    ["bob@x.test", "old"],
  ]);
  await near.client.rows.put("people", [["bob@x.test", "kept"]]);
  await runner().ok("mirror m --all --once");
  const port = Number(new URL(clusters[1].postgres).port);
  const reader = new pg.Client({ host: "127.0.0.1", port, user: far.vc, password: far.reader });
  await reader.connect();
  onTestFinished(() => reader.end());
  expect((await reader.query(`BEGIN ISOLATION LEVEL REPEATABLE READ; ${rows}`))[1].rowCount).toBe(2);
  expect((await filesHolding(clusters[1].dir, [secret])).join("\n")).toMatch(/vertex-\d.*cached-/);

  const list = join(temporaryFolder({ "list.txt": "ann@x.test" }), "list.txt");
  await near.ok(`erase --column email --subjects ${list} --table people --grace 2s`);
  await runner().ok("mirror m --all --once");
  await expect(reader.query(rows)).rejects.toThrow(/rolled back/);
  await eventually(async () => {
    await sleep(1000);
    for (const { dir } of clusters) expect(await filesHolding(dir, [secret])).toEqual([]);
  }, 150_000);
  for (const side of [near, far]) expect(await side.sql(rows)).toEqual([["bob@x.test", "kept"]]);
});
