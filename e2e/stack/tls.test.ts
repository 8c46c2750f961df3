// A cluster on TLS throughout, whose certificate and authority are replaced while it runs.
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { connect } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { newCertificates } from "#cli/pod/tasks/certificates.ts";
import { temporaryFolder, writeFiles } from "#lib/volume/testing/folders.ts";
import { eventually, startCluster } from "#test/cluster/testing/cluster.ts";
import { startNats, startRedis } from "#test/cluster/testing/servers.ts";
import { psql } from "#test/testing/postgres.ts";
import { failure } from "#test/testing/shell.ts";
import { commandsWith } from "./testing/places.ts";

const newFiles = async () => (await newCertificates([["127.0.0.1", "localhost"]]))[0];

async function serialAt(url: string, ca: string) {
  const socket = connect({ host: "127.0.0.1", port: Number(new URL(url).port), ca });
  await once(socket, "secureConnect");
  const { serialNumber } = socket.getPeerX509Certificate();
  socket.destroy();
  return serialNumber;
}

test("every service, NATS and Redis speak only TLS, and take a renewal with no restart", async () => {
  const first = await newFiles();
  const folder = temporaryFolder(first);
  const [nats, redis] = [await startNats(1, folder), await startRedis(folder)];
  onTestFinished(() => Promise.all([nats.stop(), redis.kill()]));
  const cluster = await startCluster(["--tls", folder, "--nats", nats.url, "--redis", redis.url, "--replicas", "2"]);
  onTestFinished(cluster.stop);
  const env = { ORRERY_SERVER: cluster.server, ORRERY_TOKEN: cluster.token };
  const { rows } = commandsWith({ ...env, NODE_EXTRA_CA_CERTS: join(folder, "ca.crt") });
  const before = cluster.processes();
  // A job manager only asks.
  const urls = before.filter(({ role }) => role !== "job-manager").map(({ url }) => url);
  async function expectWorking(files, table: string) {
    const { serialNumber } = new X509Certificate(files["tls.crt"]);
    for (const url of urls) await eventually(async () => (await serialAt(url, files["ca.crt"])) === serialNumber);
    const making = `CREATE TABLE ${table} AS SELECT n % 7 AS k, count(*) FROM generate_series(1, 70000) n GROUP BY 1`;
    expect(await rows(`${making}; SELECT sum(count) FROM ${table}`, "--partitions", "3")).toEqual(["70000"]);
    const address = `postgresql://default@127.0.0.1:${new URL(cluster.postgres).port}/master?sslmode=verify-full`;
    const options = {
      env: { ...process.env, PGPASSWORD: cluster.token, PGSSLROOTCERT: join(folder, "ca.crt") },
      encoding: "utf8",
    };
    expect(execFileSync(psql, [address, "-Atc", `SELECT count(*) FROM ${table}`], options)).toBe("7\n");
  }

  await expectWorking(first, "a");
  for (const url of urls) await expect(fetch(`${url.replace("https", "http")}/healthz`)).rejects.toThrow();
  expect(await commandsWith(env).trySql("SELECT 1")).toMatchObject(failure(2, "NODE_EXTRA_CA_CERTS"));

  // Half of a renewal must not be taken.
  const second = await newFiles();
  writeFiles(folder, { "tls.crt": second["tls.crt"] });
  await eventually(() => cluster.logs().includes("the certificate stays as it was"));
  expect(await rows("SELECT count(*) FROM a")).toEqual(["7"]);

  writeFiles(folder, second);
  for (const broker of [nats.servers[0], redis]) await broker.kill().then(broker.start);
  await expectWorking(second, "b");
  expect(cluster.processes().map(({ pid }) => pid)).toEqual(before.map(({ pid }) => pid));
});

test("a folder without a matching key is refused at the start", async () => {
  const folder = temporaryFolder({ ...(await newFiles()), "tls.key": (await newFiles())["tls.key"] });
  await expect(startCluster(["--tls", folder])).rejects.toThrow("needs a matching tls.crt and tls.key");
});
