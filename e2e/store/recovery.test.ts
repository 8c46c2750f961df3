import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, readdirSync, rmSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { eventually, startCluster } from "#test/cluster/testing/cluster.ts";
import { replicasIn, smallDisk } from "#test/cluster/testing/damage.ts";
import { startNats, startRedis } from "#test/cluster/testing/servers.ts";

async function start(flags, options = {}) {
  const cluster = await startCluster(["--workers", "1", ...flags], options);
  onTestFinished(() => cluster.stop());
  const client = new OrreryClient(cluster);
  const dirs = cluster.processes("extent-node").map(({ dir }) => dir);
  const blobs = (kind) =>
    dirs.flatMap((dir) =>
      readdirSync(join(dir, "extents")).flatMap((name) =>
        name.startsWith(`meta-${kind}`) ? join(dir, "extents", name) : [],
      ),
    );
  return {
    cluster,
    client,
    blobs,
    replicaCount: () => dirs.flatMap(replicasIn).length,
    put: (path) => client.files.write(path, [Buffer.from(`the text of ${path}`)]),
    read: async (path) => text((await client.files.read(path)).bytes),
    orrery: (...args) => promisify(execFile)(cluster.program, args, { env: cluster.env }),
    halted: () => eventually(() => expect(client.files.stat("/")).rejects.toMatchObject({ code: "NEEDS_RECOVERY" })),
  };
}

test("after every NATS volume is lost, the extent nodes bring the metadata back", { timeout: 240_000 }, async () => {
  const [nats, redis] = await Promise.all([startNats(3), startRedis()]);
  onTestFinished(() => Promise.all([nats.stop(), redis.kill()]));
  const { cluster, client, blobs, replicaCount, put, read, orrery, halted } = await start([
    "--nats",
    nats.url,
    "--redis",
    redis.url,
    "--replicas",
    "2",
  ]);
  await put("/early");
  // Too large for one message, so it lies on the nodes until a snapshot has it.
  await client.query(`CREATE TABLE t AS SELECT 42 AS answer -- ${randomBytes(600_000).toString("hex")}`);
  await eventually(() => blobs("snapshot").length >= 3);
  await put("/later");
  const [kept, revoked] = [
    await client.tokens.create({ role: "reader" }),
    await client.tokens.create({ role: "reader" }),
  ];
  await client.tokens.revoke(revoked.id);
  await redis.kill();
  await redis.start();
  const asUser = ({ token }) => new OrreryClient({ server: cluster.server, token }).files.stat("/later");
  await expect(asUser(revoked)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await expect(orrery("admin", "recover")).rejects.toThrow("nothing to recover");

  // The last commit is acknowledged, and its copy never reaches the nodes.
  await sleep(2000);
  const sizes = new Map(blobs("").map((path) => [path, statSync(path).size]));
  await put("/last");
  await cluster.down("SIGKILL");
  await nats.loseEveryVolume();
  for (const path of blobs("")) sizes.has(path) ? truncateSync(path, sizes.get(path)) : rmSync(path);
  const before = replicaCount();
  await cluster.up();
  await halted();

  const { stdout, stderr } = await orrery("admin", "recover");
  expect(stdout + stderr).toContain("orrery://default/last");
  expect(stdout + stderr).not.toContain("/later");
  await eventually(async () => (await read("/later")) === "the text of /later");
  expect([await read("/early"), await client.files.stat("/last")]).toEqual(["the text of /early", undefined]);
  expect((await client.query("SELECT answer FROM t")).rows).toEqual([["42"]]);
  expect(await asUser(kept)).toMatchObject({ kind: "file" });
  await expect(asUser(revoked)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await sleep(3000);
  expect([(await client.admin.status()).collectionHeld, replicaCount()]).toEqual([true, before]);
  await orrery("admin", "gc", "release");
  await eventually(() => replicaCount() <= before - 3);

  // Again, while the services run. Then nothing is lost.
  await put("/again");
  const { version } = await client.files.stat("/again");
  await nats.loseEveryVolume();
  await halted();
  expect((await eventually(() => client.admin.recover())).unrecovered).toEqual([]);
  await eventually(async () => (await read("/again")) === "the text of /again");
  // Workers have cached bytes under the old version, and some of those may be lost.
  expect((await client.files.stat("/again")).version).not.toBe(version);
});

test("a log that has become shorter halts the metadata, and nothing is collected", async () => {
  const { cluster, client, replicaCount, put, read, halted } = await start([]);
  const [log, old] = [join(cluster.dir, "metadata-log"), join(cluster.dir, "old-log")];
  await put("/a");
  cpSync(log, old, { recursive: true, filter: (path) => !path.includes("drafts") });
  await put("/b");
  await client.tokens.rotateKey({ overlapMs: 0 });
  await cluster.down();
  rmSync(log, { recursive: true });
  cpSync(old, log, { recursive: true });
  await cluster.up();
  await halted();
  expect(replicaCount()).toBe(6);
  await client.admin.recover();
  await eventually(async () => (await read("/b")) === "the text of /b");
});

test("with the whole folder on a disk that something else has filled, files can be read and deleted", async () => {
  const disk = await smallDisk(200);
  onTestFinished(() => disk.remove());
  const prepare = (dir) => {
    rmSync(dir, { recursive: true });
    symlinkSync(disk.path, dir);
  };
  const { client, replicaCount, put, read } = await start([], { prepare, prefix: disk.prefix });
  await Promise.all([put("/a"), put("/b")]);
  disk.fill();
  await eventually(() => expect(put(`/${Math.random()}`)).rejects.toMatchObject({ code: "STORE_FULL" }));
  expect(await read("/a")).toBe("the text of /a");
  await client.files.remove("/a");
  expect(await client.files.purge("/")).toHaveLength(1);
  disk.free();
  await eventually(() => put("/c"));
  expect([await read("/b"), replicaCount() >= 6]).toEqual(["the text of /b", true]);
});

test("the log is trimmed behind snapshots, from which a restart has everything", async () => {
  const { cluster, client, blobs } = await start([]);
  const name = (round, index) => `/${round}/${"n".repeat(3000)}${index}`;
  for (let round = 0; blobs("snapshot").length < 6; round++) {
    await Promise.all(
      Array.from({ length: 200 }, (_, index) => cluster.metadata().makeFolder({ path: name(round, index) })),
    );
  }
  await eventually(() => !readdirSync(join(cluster.dir, "metadata-log")).includes("000000000001"));
  const count = async () => (await cluster.metadata().list({ path: "/", recursive: true })).entries.length;
  const before = await count();
  await cluster.down("SIGKILL");
  await cluster.up();
  expect([await count(), (await client.files.stat(name(0, 0))).kind]).toEqual([before, "folder"]);
});
