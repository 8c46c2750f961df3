// The suite on a cluster of one-thread workers, against Spark and DuckDB on the same files.
import { availableParallelism } from "node:os";
import { openDuckdb, openOrrery } from "../engines.ts";
import { checked, type Pass, passOver, printPasses, timed } from "../passes.ts";
import { openTunedSpark, sparkOver } from "../spark/queries.ts";
import type { Suite } from "../suite.ts";
import { LocalCluster } from "./local-cluster.ts";

export interface Wanted {
  /** What Spark runs first, so that its code is compiled. Unset, Spark is left out. */
  readonly sparkWarmUp: Suite | undefined;
  readonly scaling: boolean;
}

/** Spark's quotients have fewer places, so only the numbers of rows are compared. */
async function sparkPass(suite: Suite, warmUp: Suite, expected: Pass): Promise<Pass> {
  const session = openTunedSpark(suite.root);
  try {
    await passOver(warmUp.queries, (await sparkOver(session, warmUp)).query);
    const pass = await passOver(suite.queries, (await sparkOver(session, suite)).query);
    for (const [name, { rows }] of pass)
      if (rows.length !== expected.get(name)?.rows.length) throw new Error(`Spark's answer to ${name} differs`);
    return pass;
  } finally {
    session.close();
  }
}

/** The second of two. */
async function warmPass(suite: Suite, engine: Awaited<ReturnType<typeof openDuckdb>>): Promise<Pass> {
  await passOver(suite.queries, engine.query);
  return passOver(suite.queries, engine.query).finally(engine.close);
}

export async function raceClusterQueries(suite: Suite, data: string, { sparkWarmUp, scaling }: Wanted): Promise<void> {
  const duckdb = await warmPass(suite, await openDuckdb(suite));
  const spark = sparkWarmUp && (await sparkPass(suite, sparkWarmUp, duckdb));
  if (spark) {
    const embedded = await openOrrery(suite, {});
    printPasses(
      "Embedded, in a new process",
      checked(await passOver(suite.queries, embedded.query), duckdb),
      "Spark",
      spark,
    );
    embedded.close();
  }
  const oneThreadWorkers = (count: number): string[] => ["--threads", "1", "--workers", String(count)];
  await LocalCluster.with(async (cluster) => {
    const pass = async (): Promise<Pass> =>
      checked(await passOver(suite.queries, async (sql) => (await cluster.client.query(sql)).rows), duckdb);
    await cluster.putTables(suite, data);
    await cluster.restart(oneThreadWorkers(availableParallelism()));
    const cold = await pass();
    printPasses("On the cluster, with empty caches", cold, spark ? "Spark" : "DuckDB", spark ?? duckdb);
    const cached = await pass();
    printPasses("With the files cached", cached, "DuckDB", duckdb);
    console.log(`  decoding them then took ${Math.round((await timed(() => cluster.settled())).ms)} ms`);
    const warm = await pass();
    printPasses("With them decoded", warm, "DuckDB", duckdb);
    if (spark) printPasses("The same", warm, "Spark", spark);
    if (!scaling) return;
    await cluster.restart(oneThreadWorkers(1), ["taskset", "--cpu-list", "0"]);
    printPasses("With empty caches, against one core", cold, "1 core", await pass());
    printPasses("With the files cached, against one core", cached, "1 core", await pass());
  });
}
