import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { present } from "#lib/errors/assert.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { agreement } from "../answers.ts";
import { openDuckdb } from "../engines.ts";
import { printHeading, printTiming, race, type Timing, total } from "../race.ts";
import type { Suite } from "../suite.ts";
import type { LocalCluster } from "./local-cluster.ts";

const smallFiles = 10_000;

export async function raceClusterQueries(
  cluster: LocalCluster,
  suite: Suite,
  data: string,
  rounds: number,
): Promise<void> {
  const { client } = cluster;
  const duckdb = await openDuckdb(suite);
  const raced = async (name: string, sql: string, peerSql = sql): Promise<Timing> => {
    const started = performance.now();
    const { rows, job } = await client.query(sql);
    const firstMs = Math.round(performance.now() - started);
    if (agreement(rows, await duckdb.query(peerSql)) === "DIFFERENT") throw new Error(`the answers to ${name} differ`);
    const timing = await race(
      name,
      rounds,
      () => client.query(sql),
      () => duckdb.query(peerSql),
    );
    return {
      ...timing,
      remark: `first ${firstMs} ms, widest stage ${Math.max(...job.stages.map(({ vertices }) => vertices))}`,
    };
  };
  printHeading("Queries on the cluster, through the client");
  printTiming(await raced("SELECT 1", "SELECT 1"));

  const folder = join(cluster.folder, "small");
  mkdirSync(folder);
  for (let file = 0; file < smallFiles; file++) {
    writeFileSync(join(folder, `${file}.csv`), Array.from({ length: 50 }, (_, row) => `${file},${row}\n`).join(""));
  }
  const started = performance.now();
  await cluster.orrery("fs", "put", "-r", folder, "/small");
  console.log(`  fs put -r of ${smallFiles} small files: ${Math.round(performance.now() - started)} ms`);
  await client.query(
    "CREATE EXTERNAL TABLE small (a INT, b INT) USING csv WITH ('header' = 'false') LOCATION '/small'",
  );
  const files = `read_csv(${quoteText(join(folder, "*.csv"))}, columns = {a: INT, b: INT}, auto_detect = false)`;
  const sum = "SELECT count(*), sum(a * b) FROM";
  printTiming(await raced(`a sum over ${smallFiles} files`, `${sum} small`, `${sum} ${files}`));

  await cluster.orrery("fs", "put", "-r", data, "/data");
  await client.query(suite.orrerySetup.replaceAll("LOCATION '", "LOCATION '/data/"));
  const timings: Timing[] = [];
  for (const { name, sql } of suite.queries) {
    timings.push(await raced(name, sql));
    printTiming(present(timings.at(-1)));
  }
  printTiming(total(`total of ${timings.length}`, timings));
  duckdb.close();
}
