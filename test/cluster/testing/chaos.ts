// Real processes, three NATS servers and Redis, under a workload, with one fault after another.
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { serviceRoles } from "#lib/cluster/members.ts";
import { eventually, startCluster } from "./cluster.ts";
import { flipByte, replicasIn, smallDisk, wipe } from "./damage.ts";
import { startNats, startRedis } from "./servers.ts";
import { startWorkload } from "./workload.ts";

/** Long enough to be taken for dead. */
const freezeMs = 5000;

export async function startChaos(dice, options = {}) {
  const [nats, redis, disk] = await Promise.all([startNats(3), startRedis(), smallDisk(400)]);
  let [cluster, workload] = [];
  let logs = "";
  const history = [];
  onTestFailed(() => console.error(history.join("\n"), logs));
  onTestFinished(async () => {
    logs = cluster?.logs();
    await Promise.race([workload?.stop(), sleep(3000)]);
    await cluster?.stop();
    await Promise.all([nats.stop(), redis.kill(), disk.remove()]);
  });
  const flags = ["--nats", nats.url, "--redis", redis.url, "--replicas", "2", "--extent-nodes", "4", "--memory", "2GB"];
  cluster = await startCluster(flags, {
    ...options,
    prepare: (dir) => symlinkSync(disk.path, join(dir, "extent-node-1")),
  });
  const client = new OrreryClient({ server: cluster.server, token: cluster.token, persistMs: 120_000 });
  workload = await startWorkload(client);
  await workload.progress();

  /** With nobody looking: a check would itself find what is wrong. */
  const whole = () => eventually(async () => (await client.admin.status()).underReplicated === 0);
  const healthy = () =>
    eventually(async () => expect((await client.files.check("/", { deep: true })).problems).toEqual([]));
  // Callers stay with the first metadata replica until it fails them.
  const oneOf = (role) =>
    role === "metadata" && dice.chance(60) ? cluster.processes(role)[0] : dice.pick(cluster.processes(role));
  const freeze = async (pid) => {
    process.kill(pid, "SIGSTOP");
    await sleep(freezeMs);
    process.kill(pid, "SIGCONT");
  };
  const kill = async ({ name, pid }) => {
    process.kill(pid, "SIGKILL");
    await eventually(() => cluster.processes().find((each) => each.name === name).pid !== pid);
  };
  const bounce = async (server) => {
    await server.kill();
    await sleep(1000);
    await server.start();
  };
  /** A write may have two copies for a while, so bytes are destroyed only where there are three. */
  const destroying = (damage) => async () => {
    await healthy();
    await damage(oneOf("extent-node"));
    await workload.progress();
  };
  const faults = {
    ...Object.fromEntries(serviceRoles.map((role) => [`kill ${role}`, () => kill(oneOf(role))])),
    ...Object.fromEntries(serviceRoles.map((role) => [`freeze ${role}`, () => freeze(oneOf(role).pid)])),
    "kill NATS": () => bounce(dice.pick(nats.servers)),
    "freeze NATS": () => freeze(dice.pick(nats.servers).pid),
    "wipe Redis": () => bounce(redis),
    "freeze Redis": () => freeze(redis.pid),
    "wipe a disk": destroying(({ dir }) => wipe(dir)),
    "flip bytes": destroying(({ dir }) => {
      for (const path of replicasIn(dir)) flipByte(path, 1 - dice.below(1000) ** 2 / 1e6);
    }),
    async "fill a disk"() {
      disk.fill();
      await workload.progress();
      await workload.progress();
      disk.free();
    },
    async "restart everything"() {
      await Promise.all([cluster.down("SIGKILL"), redis.kill(), ...nats.servers.map((server) => server.kill())]);
      await Promise.all([redis, ...nats.servers].map((server) => server.start()));
      await cluster.up();
    },
  };

  return {
    cluster,
    nats,
    redis,
    faults,
    history,
    async suffer(name, fault = faults[name]) {
      const started = Date.now();
      await sleep(dice.below(300));
      const line = history.push(`${new Date().toISOString()} ${name}`) - 1;
      await fault();
      await workload.progress();
      history[line] += `: ${Date.now() - started} ms`;
    },
    async verify() {
      await workload.stop();
      await whole();
      await healthy();
      await workload.verify();
      const scratch = () =>
        cluster.processes("vertex").flatMap(({ dir }) => readdirSync(dir, { recursive: true, withFileTypes: true }));
      await eventually(() => expect(scratch().filter((entry) => !entry.isDirectory())).toEqual([]), 90_000);
      return workload.done;
    },
  };
}
