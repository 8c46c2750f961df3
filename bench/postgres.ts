// Rows from a table to psql, against PostgreSQL on the same machine.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import type { LocalCluster } from "./cluster/local-cluster.ts";
import { printHeading, printTiming, race } from "./race.ts";

interface Referee {
  readonly psql: string;
  startPostgres(options?: {
    port: number;
  }): Promise<{ address: { host: string; user: string }; stop(): Promise<void> }>;
}

const setUp = `CREATE TABLE t AS SELECT n AS id, 'customer ' || n * 7 AS name, (n % 9973 / 8.0)::numeric(10,2) AS amount,
  DATE '2020-01-01' + n % 2000 AS day FROM generate_series(1, 1000000) n`;

export function referee(): Promise<Referee> {
  // The tests' helper has no types, so the checker must not follow this.
  return import(String("#test/testing/postgres.ts"));
}

export async function racePsql(cluster: LocalCluster, rounds: number): Promise<void> {
  const { psql, startPostgres } = await referee();
  const peer = await startPostgres();
  const ask = async (url: string, ...args: readonly string[]): Promise<string> =>
    (await promisify(execFile)(psql, [url, "-XAt", ...args], { maxBuffer: 2 ** 28 })).stdout;
  const urls = [cluster.file.postgres, `host=${peer.address.host} user=${peer.address.user}`] as const;
  try {
    const digests = [];
    for (const url of urls)
      digests.push(
        createHash("sha1")
          .update(await ask(url, "-qc", setUp, "-c", "SELECT * FROM t ORDER BY id"))
          .digest("hex"),
      );
    if (digests[0] !== digests[1]) throw new Error("the answers differ");
    printHeading("A whole psql command", "PG");
    for (const [name, sql] of Object.entries({ "a million rows": "TABLE t", "one row": "SELECT 1" })) {
      const command = (url: string) => () => ask(url, "-o", "/dev/null", "-c", sql);
      printTiming(await race(name, rounds, command(urls[0]), command(urls[1])));
    }
  } finally {
    await peer.stop();
  }
}
