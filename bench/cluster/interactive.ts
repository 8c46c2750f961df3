// A small query on the cluster, idle and beside a batch job, against warm Spark on an idle machine.
import { join } from "node:path";
import pg from "pg";
import { quoteText } from "#lib/kernel/sql.ts";
import { openDuckdb } from "../engines.ts";
import { timed } from "../passes.ts";
import { median, printHeading, printTiming } from "../race.ts";
import { openTunedSpark } from "../spark/queries.ts";
import { LocalCluster } from "./local-cluster.ts";

type Ask = (sql: string) => Promise<unknown>;

const [warmUps, runs] = [150, 51];
const queryWith = (least: number): string =>
  `SELECT kind, count(*), sum(amount) FROM sales WHERE amount >= ${least} GROUP BY kind ORDER BY kind`;
const batch = `SELECT count(*), count(DISTINCT md5(a.id || '/' || b.id)) FROM sales a, sales b WHERE a.id < 3000`;

let constant = 0;

async function medianOf(ask: Ask, count: number, isNew: boolean): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < count; run++) times.push((await timed(() => ask(queryWith(isNew ? ++constant : 0)))).ms);
  return median(times);
}

async function timesOf(ask: Ask): Promise<{ same: number; fresh: number }> {
  await medianOf(ask, warmUps, true);
  return { same: await medianOf(ask, runs, false), fresh: await medianOf(ask, runs, true) };
}

async function race(cluster: LocalCluster): Promise<void> {
  const [{ client }, file] = [cluster, join(cluster.folder, "sales.parquet")];
  const duckdb = await openDuckdb({
    duckdbSetup: `COPY (SELECT i AS id, 'kind ' || i % 7 AS kind, i * 31 % 5000 AS amount FROM range(10000) t(i)) TO ${quoteText(file)}`,
  });
  duckdb.close();
  await cluster.orrery("fs", "put", file, "/sales.parquet");
  await client.query("CREATE TABLE sales AS SELECT * FROM '/sales.parquet'");
  const spark = openTunedSpark(cluster.folder);
  await spark.sql(
    `CREATE TEMPORARY VIEW sales USING parquet OPTIONS (path '${file}')`,
    "SET spark.sql.shuffle.partitions = 1",
  );
  const expected = String(await spark.sql(queryWith(0)));
  const peer = await timesOf(spark.sql).finally(spark.close);

  const connection = new pg.Client(cluster.file.postgres);
  await connection.connect();
  const doors: Record<string, Ask> = {
    REST: async (sql) => (await client.query(sql)).rows,
    "PostgreSQL's protocol": async (text) => (await connection.query({ text, rowMode: "array" })).rows,
  };
  printHeading("A small query on the cluster", "Spark");
  for (const [door, ask] of Object.entries(doors)) {
    if (String(await ask(queryWith(0))) !== expected) throw new Error("the answers differ");
    const { same, fresh } = await timesOf(ask);
    printTiming({ name: `${door}, the same`, orreryMs: same, peerMs: peer.same });
    printTiming({ name: `${door}, a new constant`, orreryMs: fresh, peerMs: peer.fresh });
  }
  for (const [door, ask] of Object.entries(doors)) {
    const { id } = await client.jobs.submit({ script: `${batch};`.repeat(50), partitions: 8 });
    const orreryMs = await medianOf(ask, runs, false);
    if ((await client.jobs.cancel(id)).state !== "Cancelled") throw new Error("the batch job ended too soon");
    printTiming({ name: `${door}, beside a batch job`, orreryMs, peerMs: peer.same });
  }
  await connection.end();
}

export function raceInteractive(): Promise<void> {
  return LocalCluster.with(race, ["--threads", "1"]);
}
