// Real NATS and Redis servers on loopback. `make test` gets their programs.
import { type ChildProcess, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import getPort from "get-port";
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
      if (child.exitCode !== null || child.signalCode !== null) return;
      child.kill("SIGKILL");
      await once(child, "exit");
    },
  };
}

export async function startRedis() {
  const port = await freePort();
  const redis = server("redis-server", port, [
    "--port",
    String(port),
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
  return Object.assign(redis, { url: `redis://127.0.0.1:${port}` });
}

export async function startNats(count: number) {
  const dir = mkdtempSync(join(tmpdir(), "orrery-nats-"));
  const ports = [];
  for (let index = 0; index < count; index++) ports.push({ client: await freePort(), route: await freePort() });
  const routes = ports.map(({ route }) => `"nats://127.0.0.1:${route}"`).join();
  const servers = ports.map(({ client, route }, index) => {
    const cluster = count > 1 ? `cluster { name: test, listen: "127.0.0.1:${route}", routes: [${routes}] }` : "";
    const config = `server_name: n${index}\nlisten: "127.0.0.1:${client}"
      jetstream { store_dir: "${join(dir, `volume-${index}`)}", sync_interval: always }\n${cluster}`;
    writeFileSync(join(dir, `${index}.conf`), config);
    return server("nats-server", client, ["--config", join(dir, `${index}.conf`)]);
  });
  const all = (action) => Promise.all(servers.map((each) => each[action]()));
  await all("start");
  return {
    servers,
    url: ports.map(({ client }) => `nats://127.0.0.1:${client}`).join(),
    async loseEveryVolume() {
      await all("kill");
      for (const index of servers.keys()) rmSync(join(dir, `volume-${index}`), { recursive: true, force: true });
      await all("start");
    },
    async stop() {
      await all("kill");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
