import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { bundlePrograms } from "../../../scripts/bundle.mjs";

const checkout = join(import.meta.dirname, "../../..");

/** Polls until `probe` gives something, and fails with its last error. */
export async function eventually(probe, ms = 60_000) {
  for (const deadline = Date.now() + ms; ; await sleep(100)) {
    try {
      const found = await probe();
      if (found !== false && found !== null) return found;
      if (Date.now() > deadline) throw new Error(`it never came true: ${probe}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The programs as the source now stands, where they can find their native libraries. */
async function buildPrograms() {
  const cache = join(checkout, "node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "orrery-"));
  cpSync(join(checkout, "bin"), join(folder, "bin"), { recursive: true });
  await bundlePrograms(checkout, join(folder, "dist"));
  return folder;
}

/**
 * Runs `orrery up` with these flags, in a new folder. Call `stop` when done.
 * `prepare` may fill the folder first, and `prefix` is a command to run it under.
 */
export async function startCluster(flags: string[] = [], { prepare = (_dir) => undefined, prefix = [] } = {}) {
  const programs = await buildPrograms();
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "orrery-cluster-")));
  const program = join(programs, "bin/orrery");
  const read = () => JSON.parse(readFileSync(join(dir, "cluster.json"), "utf8"));
  let supervisor: ChildProcess;
  let said = "";
  await prepare(dir);
  const cluster = {
    dir,
    /** The `orrery` command that goes with it. */
    program,
    server: "",
    token: "",
    get postgres() {
      return read().postgres;
    },
    get env() {
      return { ...process.env, ORRERY_SERVER: cluster.server, ORRERY_TOKEN: cluster.token };
    },
    /** As cluster.json now has them. */
    processes: (role?) => read().processes.filter((each) => each.role === (role ?? each.role)),
    /** A client of the metadata service, by default the operator's. */
    metadata: (credentials = {}) =>
      metadataAt(cluster.processes("metadata").map(({ url }) => url)).as({ token: cluster.token, ...credentials }),
    /** What `up` and the services have printed. */
    logs() {
      const names = existsSync(join(dir, "logs")) ? readdirSync(join(dir, "logs")) : [];
      return [
        said,
        ...names.map((name) => `== ${name}\n${readFileSync(join(dir, "logs", name), "utf8").slice(-3000)}`),
      ].join("\n");
    },
    /** Starts it, also again after `down`, on the same port. */
    async up(ownFlags = flags) {
      const port = cluster.server ? new URL(cluster.server).port : "0";
      rmSync(join(dir, "cluster.json"), { force: true });
      const [command, ...args] = [
        ...prefix,
        process.execPath,
        program,
        "up",
        "--dir",
        dir,
        "--port",
        port,
        ...ownFlags,
      ];
      supervisor = spawn(command, args, { stdio: ["ignore", "ignore", "pipe"] });
      supervisor.stderr.on("data", (text) => {
        said += text;
      });
      await eventually(() => supervisor.exitCode !== null || existsSync(join(dir, "cluster.json"))).catch(
        () => undefined,
      );
      if (!existsSync(join(dir, "cluster.json"))) {
        await cluster.down();
        throw new Error(`the cluster did not start:\n${cluster.logs()}`);
      }
      Object.assign(cluster, { server: read().server, token: read().token });
    },
    /** Ends the supervisor, and returns its exit status. Its processes go with it. */
    async down(signal = "SIGTERM") {
      if (supervisor.exitCode === null && supervisor.signalCode === null) {
        supervisor.kill(signal);
        await once(supervisor, "exit");
      }
      return supervisor.exitCode;
    },
    async stop() {
      await cluster.down();
      if (process.env.KEEP_CLUSTER) console.error(`kept ${dir}`);
      else rmSync(dir, { recursive: true, force: true });
      rmSync(programs, { recursive: true, force: true });
    },
  };
  await cluster.up().catch(async (error) => {
    await cluster.stop();
    throw error;
  });
  return cluster;
}
