// A table of PostgreSQL's into a file and back, against psql's \copy. Both go over TCP.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import getPort from "get-port";
import { type LocalCluster, program, runNode } from "../cluster/local-cluster.ts";
import { referee } from "../postgres.ts";
import { printHeading, printTiming, race } from "../race.ts";

const rowsOf = (count: number): string => `SELECT n AS id, 'customer ' || n * 7 AS name, md5(n::text) AS note,
  (n % 9973 / 8.0)::numeric(10,2) AS amount, DATE '2020-01-01' + n % 2000 AS day,
  TIMESTAMP '2020-01-01' + n * INTERVAL '1 second' AS seen FROM generate_series(1, ${count}) n`;

export async function racePostgresSource(cluster: LocalCluster, rounds: number): Promise<void> {
  const [{ psql, startPostgres }, port, { folder }] = [await referee(), await getPort(), cluster];
  const peer = await startPostgres({ port });
  const ask = (address: string, sql: string): Promise<unknown> => promisify(execFile)(psql, [address, "-Xqc", sql]);
  const overTcp = (sql: string) => () => ask(`postgres://postgres:word@127.0.0.1:${port}/postgres`, sql);
  const places = {
    "in a folder": (...args: string[]) => runNode([program, ...args, "--root", folder]),
    "on a cluster": (...args: string[]) => cluster.orrery(...args),
  };
  const digestOf = (name: string): string =>
    createHash("sha1")
      .update(readFileSync(join(folder, name), "latin1").split("\n").sort().join())
      .digest("hex");
  try {
    await ask(`host=${peer.address.host} port=${port} user=postgres`, "ALTER ROLE postgres PASSWORD 'word'");
    writeFileSync(join(folder, "shop.env"), "PGUSER=postgres\nPGPASSWORD=word\n");
    for (const orrery of Object.values(places))
      await orrery(
        "connection",
        "set",
        "shop",
        `postgres://127.0.0.1:${port}/postgres`,
        "--secret",
        join(folder, "shop.env"),
      );
    for (const count of [100_000, 5_000_000]) {
      await overTcp(`DROP TABLE IF EXISTS t, back; CREATE TABLE t AS ${rowsOf(count)}; CREATE TABLE back (LIKE t)`)();
      await overTcp("VACUUM ANALYZE t")();
      printHeading(`${count.toLocaleString("en")} rows of PostgreSQL's`, "psql");
      const copying = overTcp(`\\copy t TO '${folder}/peer.csv' CSV HEADER`);
      const loading = overTcp(`\\copy back FROM '${folder}/peer.csv' CSV HEADER`);
      for (const [where, orrery] of Object.entries(places)) {
        const sql = (text: string) => () => orrery("sql", "-c", text);
        const into = (file: string) => sql(`COPY (SELECT * FROM shop.public.t) TO '${file}'`);
        const reading = sql(
          "SELECT max(id), max(name), max(note), sum(amount), max(day), max(seen) FROM shop.public.t",
        );
        printTiming(await race(`read by a query, ${where}`, rounds, reading, copying));
        printTiming(await race(`into Parquet, ${where}`, rounds, into("own.parquet"), copying));
        printTiming(await race(`into CSV, ${where}`, rounds, into("own.csv"), copying));
        printTiming(
          await race(
            `written back, ${where}`,
            Math.min(rounds, 3),
            sql("INSERT INTO shop.public.back SELECT * FROM 'own.parquet'"),
            loading,
          ),
        );
        await overTcp("TRUNCATE back")();
      }
      if (digestOf("own.csv") !== digestOf("peer.csv")) throw new Error("the answers differ");
    }
  } finally {
    await peer.stop();
  }
}
