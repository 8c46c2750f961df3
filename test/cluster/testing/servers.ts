// Real NATS and Redis servers on loopback. `make test` gets their programs.
import { type ChildProcess, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import getPort from "get-port";
import { connect as connectToNats } from "nats";
import { eventually } from "./cluster.ts";

const programs = join(import.meta.dirname, "../../../node_modules/.cache/servers");

const freePort = () =>
  getPort({ host: "127.0.0.1", port: Array.from({ length: 50 }, () => randomInt(12_000, 20_000)) });

function server(name: string, port: number, args: string[]) {
  if (!existsSync(join(programs, name))) throw new Error(`${name} is missing: run \`make servers\``);
  let child: ChildProcess;
  return {
    port,
    get pid() {
      return child.pid;
    },
    async start() {
      child = spawn(join(programs, name), args, { stdio: "ignore" });
      await eventually(async () => {
        const socket = connect(port, "127.0.0.1");
        await once(socket, "connect");
        socket.destroy();
      });
    },
    async kill() {
      if (!child || child.exitCode !== null || child.signalCode !== null) return;
      child.kill("SIGKILL");
      await once(child, "exit");
    },
  };
}

/** `tls` is a folder with a certificate. */
export async function startRedis(tls?: string) {
  const port = await freePort();
  const redis = server("redis-server", port, [
    ...(tls ? ["--port", "0", "--tls-auth-clients", "no", "--tls-port", `${port}`] : ["--port", `${port}`]),
    ...(tls ? ["--tls-cert-file", `${tls}/tls.crt`, "--tls-key-file", `${tls}/tls.key`] : []),
    "--bind",
    "127.0.0.1",
    "--protected-mode",
    "no",
    "--save",
    "",
    "--dir",
    tmpdir(),
  ]);
  await redis.start();
  return Object.assign(redis, { url: `${tls ? "rediss" : "redis"}://127.0.0.1:${port}` });
}

/** Whether the servers come to keep a stream together. */
async function areOneGroup(ports: number[], tls?: string) {
  const connection = await connectToNats({
    servers: ports.map((port) => `127.0.0.1:${port}`),
    ...(tls && { tls: { caFile: `${tls}/ca.crt` } }),
  });
  const { streams } = await connection.jetstreamManager({ checkAPI: false, timeout: 1000 });
  try {
    await eventually(() => streams.add({ name: "probe", num_replicas: ports.length }), 15_000);
    await eventually(() => streams.delete("probe").catch(({ api_error }) => api_error?.code === 404));
    return true;
  } catch {
    return false;
  } finally {
    await connection.close();
  }
}

export async function startNats(count: number, tls?: string) {
  const dir = mkdtempSync(join(tmpdir(), "orrery-nats-"));
  const ports = [];
  for (let index = 0; index < count; index++) ports.push({ client: await freePort(), route: await freePort() });
  const routes = ports.map(({ route }) => `"nats://127.0.0.1:${route}"`).join();
  const servers = ports.map(({ client, route }, index) => {
    const cluster = count > 1 ? `cluster { name: test, listen: "127.0.0.1:${route}", routes: [${routes}] }` : "";
    const config = `server_name: n${index}\nlisten: "127.0.0.1:${client}"
      jetstream { store_dir: "${join(dir, `volume-${index}`)}", sync_interval: always }\n${cluster}
      ${tls ? `tls { cert_file: "${tls}/tls.crt", key_file: "${tls}/tls.key" }` : ""}`;
    writeFileSync(join(dir, `${index}.conf`), config);
    return server("nats-server", client, ["--config", join(dir, `${index}.conf`)]);
  });
  const all = (action) => Promise.all(servers.map((each) => each[action]()));
  // About one in forty new groups of NATS 2.10 never hears from one of its servers.
  async function startEmpty(triesLeft = 3) {
    await all("kill");
    for (const index of servers.keys()) rmSync(join(dir, `volume-${index}`), { recursive: true, force: true });
    await all("start");
    if (
      await areOneGroup(
        ports.map(({ client }) => client),
        tls,
      )
    )
      return;
    if (triesLeft === 0) throw new Error("the NATS servers did not form a group");
    await startEmpty(triesLeft - 1);
  }
  await startEmpty();
  return {
    servers,
    url: ports.map(({ client }) => `${tls ? "tls" : "nats"}://127.0.0.1:${client}`).join(),
    loseEveryVolume: () => startEmpty(),
    async stop() {
      await all("kill");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
