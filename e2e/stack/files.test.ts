// Scripts, tables and commands over S3 and HDFS, in a plain folder and on a cluster.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { contentsOf, writeFiles } from "#lib/volume/testing/folders.ts";
import { eventually } from "#test/cluster/testing/cluster.ts";
import { failure } from "#test/testing/shell.ts";
import { numbers, sharedCluster } from "#test/testing/tenant.ts";
import { faults, listening } from "./testing/faulty.ts";
import { commandsWith, inFolder, onCluster, placesOf } from "./testing/places.ts";
import { newBucket, remotesOf, sharedCeph } from "./testing/remotes.ts";

const [ceph, cluster] = [sharedCeph(), sharedCluster()];

const copying = (url: string) => `
  @rows = EXTRACT n int FROM "${url}/in/{*}.csv" USING Extractors.Csv(skipFirstNRows: 1);
  @sum = SELECT SUM(n) AS total FROM @rows;
  OUTPUT @rows TO "${url}/out/rows.csv" ORDER BY n USING Outputters.Csv();
  OUTPUT @sum TO "${url}/out/sum.csv" USING Outputters.Csv();
  OUTPUT @sum TO "/own.csv" USING Outputters.Csv();`;

async function withInputs(openPlace, openRemote) {
  const [place, remote] = [await openPlace(), await openRemote()];
  await place.connect("lake", remote);
  for (let file = 0; file < 9; file++) await remote.put(`in/${file}.csv`, numbers(1000));
  const outputs = async () => (await remote.keys()).filter((key) => !key.startsWith("in/"));
  const expectWhole = async () => {
    const rows = Array.from({ length: 9000 }, (_, n) => Math.floor(n / 9));
    expect(`${await remote.get("out/rows.csv")}`.split(/\r?\n/).slice(0, -1).map(Number)).toEqual(rows);
    expect([await outputs(), Number(await remote.get("out/sum.csv"))]).toEqual([
      ["out/rows.csv", "out/sum.csv"],
      4_495_500,
    ]);
    expect(Number((await place.ok("fs cat /own.csv")).stdout)).toBe(4_495_500);
  };
  const expectNothing = async () => {
    expect([await outputs(), await remote.staged()]).toEqual([[], []]);
    expect((await place.orrery("fs cat /own.csv")).stderr).toContain("NOT_FOUND");
  };
  return { ...place, ...remote, expectWhole, expectNothing };
}

const pairs = placesOf(cluster).flatMap(([where, place]) =>
  remotesOf(ceph).map(([what, remote]) => [what, where, () => withInputs(place, remote)]),
);

describe.each(pairs)("%s %s", (_what, _where, open) => {
  test("a script reads a file set and writes files, also while a fifth of the requests fail", async () => {
    const { url, run, proxy, expectWhole } = await open();
    let count = 0;
    proxy.faultOf = () => ++count % 5 === 0 && faults[(count / 5) % faults.length];
    await run(copying(url), "--partitions", "3");
    proxy.faultOf = () => undefined;
    await expectWhole();
    expect(count).toBeGreaterThan(5 * faults.length);
    expect((await run(copying(url))).stderr).toContain(`${url}/out/sum.csv`);
    await expectWhole();
  });

  test("an external table is partitioned, added to, overwritten and dropped", async () => {
    const { url, rows, keys } = await open();
    await rows(`CREATE EXTERNAL TABLE t (n int) USING parquet PARTITION BY COLUMN (k text) LOCATION '${url}/t';
      INSERT INTO t SELECT n, 'k' || n % 3 FROM '${url}/in/0.csv'; INSERT INTO t VALUES (5, 'k0');
      INSERT OVERWRITE INTO t SELECT 7, 'k1'`);
    const query = (from: string) => rows(`SELECT k, count(*), sum(n) FROM ${from} GROUP BY k ORDER BY k`);
    const expected = ["k0,335,166838", "k1,1,7", "k2,333,166500"];
    expect(await query("t")).toEqual(expected);
    await rows("DROP TABLE t");
    expect(await query(`'${url}/t'`)).toEqual(expected);
    expect((await keys()).filter((key) => key.startsWith("t/k=k1/"))).toHaveLength(1);
  });

  test("an input that changes under a job fails it, and the next job sees the new one", async () => {
    const { url, tryRun, rows, put, proxy, isReading, expectNothing } = await open();
    let changes = 0;
    proxy.faultOf = async (request) =>
      void (isReading(request) && request.url.includes("8.csv") && (await put("in/8.csv", `n\n${++changes}\n`)));
    expect(await tryRun(copying(url))).toMatchObject(failure(1, "INPUT_CHANGED"));
    await expectNothing();
    proxy.faultOf = () => undefined;
    for (const value of ["1", "2"]) {
      await put("in/8.csv", `n\n${value}\n`);
      expect(await rows(`SELECT sum(n) FROM '${url}/in/8.csv'`)).toEqual([value]);
    }
  });

  test("when one output is refused, none appears", async () => {
    const { url, tryRun, proxy, isStaging, expectNothing } = await open();
    let uploads = 0;
    proxy.faultOf = (request) => isStaging(request) && ++uploads > 1 && { status: 403, body: "" };
    expect(await tryRun(copying(url))).toMatchObject(failure(1, "REMOTE_REFUSED"));
    await expectNothing();
  });

  test("files are copied both ways, and a backup goes there and back", async () => {
    const { url, cwd, ok, json, rows, orrery, get, ...remote } = await open();
    writeFiles(cwd, { "src/a b": "one", "src/d/é": "two" });
    await ok(`fs put src ${url}/copy`);
    await ok(`fs cp -r ${url}/copy /mine`);
    await ok(`fs cp /mine/d/é ${url}/single`);
    await ok(`fs get ${url}/copy back`);
    expect([contentsOf(join(cwd, "back")), `${await get("single")}`]).toEqual([contentsOf(join(cwd, "src")), "two"]);
    expect((await ok(`fs ls ${url}/copy`)).stdout).toContain("a b");
    expect(await orrery(`fs rm ${url}/single`)).toMatchObject(failure(1, "no trash"));

    await rows("CREATE TABLE kept AS SELECT 42 AS n");
    await ok(`backup ${url}/backups/one`);
    expect((await orrery(`backup ${url}/backups/one`)).status).not.toBe(0);
    const other = inFolder();
    await other.connect("lake", { url, ...remote });
    await other.ok(`restore ${url}/backups/one`);
    expect([await other.rows("TABLE kept"), (await other.ok("fs cat /mine/d/é")).stdout]).toEqual([["42"], "two"]);
  });
});

describe.each(placesOf(cluster))("%s", (_, place) => {
  const open = () => withInputs(place, () => newBucket(ceph));

  test("a script reaches only what a connection names, and writes only where it may", async () => {
    const remote = await open();
    const { url, trySql, connect, rows, proxy, operator = remote } = remote;
    await operator.ok("connection rm lake");
    await connect("part", { ...remote, url: `${url}/in` }, "--read-only");
    expect(await rows(`SELECT count(*) FROM '${url}/in/*.csv'`)).toEqual(["9000"]);
    const before = proxy.seen.length;
    for (const [sql, message] of [
      [`SELECT * FROM '${url}/inner/a.csv'`, "NO_CONNECTION"],
      [`SELECT * FROM '${url}/in/../a.csv'`, "NO_CONNECTION"],
      ["SELECT * FROM 's3://other/a.csv'", "NO_CONNECTION"],
      [`SELECT * FROM 'hdfs://${new URL(proxy.endpoint).host}/a.csv'`, "NO_CONNECTION"],
      [`SELECT * FROM '${proxy.endpoint}/a.csv'`, "NOT_SUPPORTED"],
      [`COPY (SELECT 1) TO '${url}/in/new.csv'`, "read-only"],
    ])
      expect((await trySql(sql)).stderr, sql).toContain(message);
    expect(proxy.seen).toHaveLength(before);
  });

  test("playback calls no other system, and a failed vertex is debugged on its remote input", async () => {
    const { url, run, ok, json, orrery, trySql, proxy } = await open();
    await run(copying(url));
    const before = proxy.seen.length;
    expect([(await ok("job playback")).stdout, proxy.seen.length]).toEqual([
      expect.stringContaining("uses a connection"),
      before,
    ]);
    expect(await trySql(`SELECT 1 / n FROM '${url}/in/0.csv'`)).toMatchObject(failure(1, "division by zero"));
    const { stdout, stderr } = await orrery(`job debug ${(await json("job list"))[0].id} --dir saved`);
    expect(stdout + stderr).toContain("the failure is reproduced");
  });

  test("a secret that is missing or wrong is named, and its values never are", async () => {
    const remote = await open();
    const { url, trySql, connect, ok, run } = remote;
    await run(copying(url));
    const plan = await ok(["sql", "-c", `EXPLAIN ANALYZE SELECT * FROM '${url}/in/0.csv'`]);
    await connect("lake", { ...remote, secrets: { ...remote.secrets, AWS_SECRET_ACCESS_KEY: "not-the-key" } });
    const refused = await trySql(`SELECT * FROM '${url}/in/0.csv'`);
    expect(refused).toMatchObject(failure(1, "REMOTE_REFUSED"));
    await connect("lake", { url, flags: [...remote.flags, "--secret", "./none.env"] });
    expect(await trySql(`SELECT * FROM '${url}/in/0.csv'`)).toMatchObject(failure(1, "cannot read its secret"));

    const hidden = [...Object.values(remote.secrets), "not-the-key"];
    expect(JSON.stringify([plan, refused, await ok("connection list --json")])).not.toMatch(
      new RegExp(hidden.join("|")),
    );
    // Plans, logs, history and the metadata's own log all lie in these folders.
    const search = () => execFileSync("grep", ["-rlF", hidden.join("\n"), remote.cwd, cluster.dir]);
    expect(search).toThrow(expect.objectContaining({ status: 1 }));
  });
});

test("the metadata service of a cloud is asked only by a connection that says so", async () => {
  const bucket = await newBucket(ceph);
  await bucket.put("a.csv", "n\n1\n");
  const asked = [];
  const service = await listening(({ url }, response) => {
    asked.push(url);
    const [AccessKeyId, SecretAccessKey] = Object.values(bucket.secrets);
    response.end(JSON.stringify({ AccessKeyId, SecretAccessKey, Token: "", Expiration: "2100-01-01T00:00:00Z" }));
  });
  const { connect, trySql, rows } = commandsWith({
    ...{ AWS_CONTAINER_CREDENTIALS_FULL_URI: service, AWS_EC2_METADATA_SERVICE_ENDPOINT: service },
    ...bucket.secrets,
  });
  await connect("lake", { ...bucket, secrets: undefined });
  expect([(await trySql(`TABLE '${bucket.url}/a.csv'`)).status, asked]).toEqual([1, []]);
  await connect("lake", { ...bucket, secrets: undefined }, "--instance-credentials");
  expect([await rows(`SELECT * FROM '${bucket.url}/a.csv'`), asked.length]).toEqual([["1"], 1]);
});

test("a connection belongs to its virtual cluster, and each role keeps its limits there", async () => {
  const { url, as, client, orrery, rows, cwd } = await withInputs(
    () => onCluster(cluster),
    () => newBucket(ceph),
  );
  const query = `SELECT count(*) FROM '${url}/in/0.csv'`;
  expect(await rows(query)).toEqual(["1000"]);
  expect(await (await onCluster(cluster)).trySql(query)).toMatchObject(failure(1, "NO_CONNECTION"));
  const [reader, writer] = await Promise.all(
    ["reader", "writer"].map(async (role) => as((await client.tokens.create({ role })).token)),
  );
  expect(await reader.rows(query)).toEqual(["1000"]);
  expect((await reader.trySql(`COPY (SELECT 1) TO '${url}/no.csv'`)).stderr).toContain("FORBIDDEN");
  expect((await reader.orrery(`fs cp ${url}/in/0.csv ${url}/no.csv`)).stderr).toContain("FORBIDDEN");
  await writer.rows(`COPY (SELECT 1) TO '${url}/yes.csv'`);
  // Or an admin could send any file of the machine to a server of their own.
  expect((await orrery(`connection set more s3://more --secret ${cwd}/any.env`)).stderr).toContain("FORBIDDEN");
});

test("a job that has committed waits out an outage that is longer than its tries", async () => {
  const { url, run, proxy, isPublishing, expectWhole } = await withInputs(
    () => onCluster(cluster),
    () => newBucket(ceph),
  );
  let refusals = 0;
  proxy.faultOf = (request) => isPublishing(request) && request.url.includes("sum.csv") && ++refusals <= 11 && "failed";
  await run(copying(url));
  await expectWhole();
  expect(refusals).toBe(12);
});

describe.each(remotesOf(ceph))("%s, when the writer dies", (_, remote) => {
  const killingAt = (proxy, isDue, pids) => {
    proxy.faultOf = (request) => {
      if (!isDue(request)) return undefined;
      proxy.faultOf = () => undefined;
      for (const pid of pids()) process.kill(pid, "SIGKILL");
      return "answer lost";
    };
  };

  test.each(["isStaging", "isPublishing"])("another job manager finishes the job (%s)", async (moment) => {
    const site = await withInputs(() => onCluster(cluster), remote);
    const managers = cluster.processes("job-manager").map(({ pid }) => pid);
    killingAt(site.proxy, site[moment], () => managers);
    await site.run(copying(site.url));
    await site.expectWhole();
    expect(await eventually(() => cluster.processes("job-manager").every(({ pid }) => !managers.includes(pid)))).toBe(
      true,
    );
  });

  test("a folder shows nothing before its commit, and after it the next command shows the rest", async () => {
    const site = await withInputs(inFolder, remote);
    for (const moment of ["isStaging", "isPublishing"]) {
      const { child, ended } = site.launchRun(copying(site.url));
      killingAt(site.proxy, site[moment], () => [child.pid]);
      expect((await ended).signal).toBe("SIGKILL");
      await site.rows("SELECT 1");
      if (moment === "isStaging") expect(await site.keys()).toHaveLength(9);
    }
    await site.expectWhole();
    expect(readFileSync(join(site.cwd, "own.csv"), "utf8")).toContain("4495500");
  });
});
