// The suite on a virtual cluster that reuses results, against the same one before it did.
import { checked, type Pass, passOver, printPasses } from "../passes.ts";
import type { Suite } from "../suite.ts";
import type { LocalCluster } from "./local-cluster.ts";

export async function raceReuse(cluster: LocalCluster, suite: Suite, data: string): Promise<void> {
  const pass = (): Promise<Pass> => passOver(suite.queries, async (sql) => (await cluster.client.query(sql)).rows);
  await cluster.putTables(suite, data);
  await pass();
  await pass();
  await cluster.settled();
  const plain = await pass();
  await cluster.orrery("vc", "set", "default", "--reuse", "1h");
  for (const title of ["Reuse: jobs that leave marks", "Jobs that keep results", "Jobs that reuse them"])
    printPasses(title, checked(await pass(), plain), "plain", plain);
}
