// A real PostgreSQL on a Unix socket of its own. `make test` gets its programs.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, cpSync, existsSync, mkdtempSync, readlinkSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const servers = join(import.meta.dirname, "../../node_modules/.cache/servers");
const nobody = 65534;

export const psql = join(servers, "psql");

/** PostgreSQL will not run as root, and another user may not reach the checkout. */
function programsFor(dir: string, isRoot: boolean) {
  if (!existsSync(psql)) throw new Error("PostgreSQL is missing: run `make servers`");
  const target = readlinkSync(join(servers, "postgresql"));
  if (isAbsolute(target)) return { bin: target, env: {} };
  if (isRoot) cpSync(join(servers, "debian"), join(dir, "debian"), { recursive: true, verbatimSymlinks: true });
  const home = isRoot ? dir : servers;
  const libraries = ["usr/lib", "lib"].flatMap((parent) =>
    ["x86_64", "aarch64"].map((machine) => join(home, "debian", parent, `${machine}-linux-gnu`)),
  );
  return { bin: resolve(home, target), env: { LD_LIBRARY_PATH: libraries.join(":") } };
}

/** With the C locale and UTC, as Orrery has. Given a port, it also listens on loopback, and wants passwords there. */
export async function startPostgres({ port = undefined, more = [] } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "orrery-postgres-"));
  const isRoot = process.getuid() === 0;
  if (isRoot) chownSync(dir, nobody, nobody);
  const { bin, env } = programsFor(dir, isRoot);
  const options = { cwd: dir, env, ...(isRoot && { uid: nobody, gid: nobody }) };
  const creation = [
    "-D",
    "data",
    "-U",
    "postgres",
    "--auth-local=trust",
    "--auth-host=scram-sha-256",
    "--locale=C",
    "--encoding=UTF8",
    "--no-sync",
  ];
  await promisify(execFile)(join(bin, "initdb"), creation, options);

  const settings = [
    ...(port ? ["listen_addresses=127.0.0.1", `port=${port}`] : ["listen_addresses="]),
    "fsync=off",
    "jit=off",
    "TimeZone=UTC",
    "dynamic_shared_memory_type=mmap",
    ...more,
  ];
  const args = ["-D", "data", "-k", dir, ...settings.flatMap((setting) => ["-c", setting])];
  const child = spawn(join(bin, "postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  await new Promise((ready, failed) => {
    let log = "";
    child.stderr.on("data", (text) => {
      if (!log.includes("ready to accept connections")) log += text;
      if (log.includes("ready to accept connections")) ready(undefined);
    });
    exited.then(() => failed(new Error(`PostgreSQL did not start: ${log}`)), failed);
  });

  const address = { host: dir, port: port ?? 5432, user: "postgres", database: "postgres" };
  const clients: pg.Client[] = [];
  return {
    address,
    /** A client that gives every value as the server's text. */
    async connect() {
      const client = new pg.Client({ ...address, types: { getTypeParser: () => (text: string) => text } });
      await client.connect();
      clients.push(client);
      return client;
    },
    async stop() {
      await Promise.all(clients.map((client) => client.end()));
      child.kill("SIGQUIT");
      await exited;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
