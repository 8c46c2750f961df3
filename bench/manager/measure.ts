import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { runNode } from "../cluster/local-cluster.ts";
import { median } from "../race.ts";

/** The simulation is bundled as the services are, and each run has a new process. */
export async function measureManager(rounds: number): Promise<void> {
  const data = join(import.meta.dirname, "..", "data");
  const outfile = join(data, "simulation.mjs");
  mkdirSync(data, { recursive: true });
  const entryPoints = [join(import.meta.dirname, "simulation.ts")];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", packages: "external" });
  console.log("\nA job manager with 1,000 simulated workers");
  for (const vertices of [25_000, 100_000, 400_000]) {
    const runs: { perSecond: number; bytes: number }[] = [];
    for (let round = 0; round < rounds; round++)
      runs.push(JSON.parse(await runNode(["--expose-gc", outfile, `${vertices}`])));
    const [rate, bytes] = [median(runs.map(({ perSecond }) => perSecond)), median(runs.map(({ bytes }) => bytes))];
    console.log(
      `  ${vertices} vertices: ${rate.toFixed(0)} placements a second, ${(bytes / vertices).toFixed(0)} bytes for each`,
    );
  }
}
