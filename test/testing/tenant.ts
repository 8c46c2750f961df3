// A virtual cluster for each test, on a cluster that the tests of a file share.
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll } from "vitest";
import { RemoteEngine } from "#cli/remote/engine.ts";
import { OrreryClient } from "#lib/client/index.ts";
import { collect } from "#lib/volume/testing/files-contract.ts";
import { writeFiles } from "#lib/volume/testing/folders.ts";
import { startCluster } from "../cluster/testing/cluster.ts";

/** It is filled in before the first test. */
export function sharedCluster() {
  const cluster = {};
  beforeAll(async () => {
    Object.assign(cluster, await startCluster());
    return cluster.stop;
  });
  return cluster;
}

export async function newTenant({ server, token: operatorToken }, role = "admin") {
  const vc = `t-${randomUUID().slice(0, 8)}`;
  const { token } = await new OrreryClient({ server, token: operatorToken, vc }).tokens.create({ role });
  return { vc, server, token, client: new OrreryClient({ server, token }) };
}

/** Runs jobs in a new virtual cluster, with the files of a local folder going up before each and its outputs coming down. */
export async function mirroredEngine(cluster, root: string) {
  const { vc, server, token, client } = await newTenant(cluster, "writer");
  const mirrored = new Map();
  const stampOf = (path: string) => statSync(join(root, path), { bigint: true }).ctimeNs;

  class MirroredEngine extends RemoteEngine {
    rootName = `orrery://${vc}`;

    override async run(statement, options) {
      for (const path of readdirSync(root, { recursive: true }).map((name) => `/${name}`)) {
        if (!statSync(join(root, path)).isFile() || mirrored.get(path) === stampOf(path)) continue;
        await client.files.write(path, readFileSync(join(root, path)), { overwrite: true });
        mirrored.set(path, stampOf(path));
      }
      const report = await super.run(statement, options);
      for (const path of report.outputs) {
        writeFiles(root, { [path]: Buffer.concat(await collect((await client.files.read(path)).bytes)) });
        mirrored.set(path, stampOf(path));
      }
      return report;
    }
  }
  return new MirroredEngine({ server, token });
}

export const numbers = (count: number) => `n\n${Array.from({ length: count }, (_, n) => n).join("\n")}\n`;

/** Runs for hours on an `n.csv` of a few thousand numbers. */
export const endlessQuery =
  "SELECT max(a.n % 7 + b.n * c.n % 11 + a.n * c.n % 13) FROM 'n.csv' a, 'n.csv' b, 'n.csv' c";
