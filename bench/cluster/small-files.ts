import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { quoteText } from "#lib/kernel/sql.ts";
import { agreement } from "../answers.ts";
import { openDuckdb } from "../engines.ts";
import { timed } from "../passes.ts";
import { printHeading, printTiming, race } from "../race.ts";
import type { LocalCluster } from "./local-cluster.ts";

const fileCount = 10_000;

export async function raceSmallFiles(cluster: LocalCluster, rounds: number): Promise<void> {
  const [{ client }, folder] = [cluster, join(cluster.folder, "small")];
  mkdirSync(folder);
  for (let file = 0; file < fileCount; file++)
    writeFileSync(join(folder, `${file}.csv`), Array.from({ length: 50 }, (_, row) => `${file},${row}\n`).join(""));
  const put = await timed(() => cluster.orrery("fs", "put", "-r", folder, "/small"));
  await client.query(
    "CREATE EXTERNAL TABLE small (a INT, b INT) USING csv WITH ('header' = 'false') LOCATION '/small'",
  );
  const duckdb = await openDuckdb({ duckdbSetup: "SELECT 1" });
  const files = `read_csv(${quoteText(join(folder, "*.csv"))}, columns = {a: INT, b: INT}, auto_detect = false)`;
  const sum = "SELECT count(*), sum(a * b) FROM";
  const [own, peer] = [() => client.query(`${sum} small`), () => duckdb.query(`${sum} ${files}`)];
  const first = await timed(own);
  if (agreement(first.value.rows, await peer()) === "DIFFERENT") throw new Error("the sums differ");
  printHeading(`${fileCount} small CSV files on the cluster`);
  const remark = `first ${Math.round(first.ms)} ms, put in ${Math.round(put.ms)} ms`;
  printTiming({ ...(await race("a sum over all", rounds, own, peer)), remark });
  duckdb.close();
}
