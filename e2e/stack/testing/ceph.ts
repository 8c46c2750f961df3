// A real S3 server: Debian's Ceph, as a monitor, a storage daemon in memory and the gateway.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import aws4 from "aws4";
import getPort from "get-port";
import { delay } from "#lib/time/delay.ts";

export interface S3Server {
  readonly endpoint: string;
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
}

/** A request that no code of Orrery's makes. `path` is escaped. */
export async function askS3(server: S3Server, method: string, path: string, body?: string | Buffer): Promise<Response> {
  const url = new URL(server.endpoint + path);
  const { headers } = aws4.sign(
    { service: "s3", method, host: url.host, path: url.pathname + url.search, ...(body && { body }) },
    server,
  );
  return fetch(url, { method, headers: headers as Record<string, string>, body: body ?? null });
}

export async function startCeph(more: object = {}): Promise<S3Server & { stop(): Promise<void> }> {
  const dir = mkdtempSync(join(tmpdir(), "orrery-ceph-"));
  const [fsid, monitorPort, port] = [randomUUID(), await getPort(), await getPort()];
  const monitor = `[v2:127.0.0.1:${monitorPort}]`;
  const settings = {
    ...{ fsid, mon_host: monitor, public_addr: "127.0.0.1", cluster_addr: "127.0.0.1", run_dir: dir, crash_dir: dir },
    ...{
      log_file: `${dir}/$name.log`,
      mon_cluster_log_file: `${dir}/cluster.log`,
      mon_data: `${dir}/mon`,
      osd_data: `${dir}/osd`,
    },
    ...{
      auth_cluster_required: "none",
      auth_service_required: "none",
      auth_client_required: "none",
      keyring: "/dev/null",
    },
    ...{
      osd_objectstore: "memstore",
      memstore_device_bytes: 2 ** 34,
      osd_crush_chooseleaf_type: 0,
      osd_pool_default_size: 1,
    },
    ...{
      osd_pool_default_pg_num: 1,
      osd_pool_default_pgp_num: 1,
      rgw_rados_pool_pg_num_min: 1,
      paxos_propose_interval: 0.02,
    },
    ...{ ms_mon_client_mode: "crc", ms_mon_service_mode: "crc", ms_mon_cluster_mode: "crc" },
    ...{ mon_data_avail_crit: 0, ms_crc_data: false, rgw_data: dir, rgw_frontends: `beast endpoint=127.0.0.1:${port}` },
    ...more,
  };
  const config = join(dir, "ceph.conf");
  writeFileSync(
    config,
    `[global]\n${Object.entries(settings)
      .map(([name, value]) => `${name} = ${value}\n`)
      .join("")}`,
  );
  const options = { env: { ...process.env, CEPH_CONF: config }, timeout: 60_000 };
  const run = (program: string, ...args: string[]): Promise<unknown> => promisify(execFile)(program, args, options);
  const daemons: ChildProcess[] = [];
  const start = (program: string, ...args: string[]): unknown =>
    daemons.push(spawn(program, ["-f", ...args], { env: options.env, stdio: "ignore" }));
  const stop = async (): Promise<void> => {
    await Promise.all(daemons.map((daemon) => daemon.kill("SIGKILL") && once(daemon, "exit")));
    rmSync(dir, { recursive: true });
  };
  const server = {
    endpoint: `http://127.0.0.1:${port}`,
    accessKeyId: randomBytes(10).toString("hex"),
    secretAccessKey: randomBytes(20).toString("hex"),
  };
  try {
    const osd = randomUUID();
    mkdirSync(settings.osd_data);
    await run("monmaptool", "--create", "--addv", "a", monitor, "--fsid", fsid, join(dir, "map"));
    await run("ceph-mon", "--mkfs", "-i", "a", "--monmap", join(dir, "map"));
    start("ceph-mon", "-i", "a", "--public-addr", `127.0.0.1:${monitorPort}`);
    await run("/usr/bin/python3", "/usr/bin/ceph", "osd", "new", osd);
    await run("ceph-osd", "-i", "0", "--mkfs", "--osd-uuid", osd);
    start("ceph-osd", "-i", "0");
    await run(
      "radosgw-admin",
      "user",
      "create",
      "--uid=test",
      "--display-name=test",
      `--access-key=${server.accessKeyId}`,
      `--secret-key=${server.secretAccessKey}`,
    );
    start("radosgw", "--no-mon-config");
    for (
      const deadline = Date.now() + 60_000;
      !(await askS3(server, "GET", "/").catch(() => undefined))?.ok;
      await delay(200)
    )
      if (Date.now() > deadline) throw new Error("the gateway does not answer");
    return { ...server, stop };
  } catch (cause) {
    await stop();
    throw new Error("Ceph did not start; it needs Debian's ceph-mon, ceph-osd and radosgw", { cause });
  }
}
