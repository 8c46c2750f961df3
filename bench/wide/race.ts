// Many features through each interface, with every answer checked against DuckDB's.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { OrreryClient } from "#lib/client/index.ts";
import { agreement } from "../answers.ts";
import { type LocalCluster, program, runNode } from "../cluster/local-cluster.ts";
import { openDuckdb, openOrrery } from "../engines.ts";
import { timed } from "../passes.ts";
import { benchVc } from "../scheduling/venue.ts";
import type { Suite } from "../suite.ts";
import { byCommand, byConsole, byPostgres, byRest, byScopeJob, type Way } from "./ways.ts";

function features(): { name: string; own: string; peer: string }[] {
  const [, ...cases] = readFileSync(join(import.meta.dirname, "queries.sql"), "utf8").split("-- name: ");
  return cases.map((text) => {
    const [own = "", peer = own] = text.slice(text.indexOf("\n")).split("-- duckdb");
    return { name: text.slice(0, text.indexOf("\n")), own, peer };
  });
}

function printRow(name: string, cells: readonly (string | number)[]): void {
  console.log(name.padEnd(34) + cells.map((cell) => String(cell).padStart(12)).join(""));
}

async function raceWays(suite: Suite, ways: Record<string, Way>, settled?: () => Promise<void>): Promise<void> {
  const duckdb = await openDuckdb(suite);
  console.log();
  printRow("Features, in ms", ["DuckDB", ...Object.keys(ways)]);
  const times: number[][] = [];
  for (const { name, own, peer } of features()) {
    const expected = await timed(() => duckdb.query(peer));
    const row = [expected.ms];
    for (const [way, { ask, isWindowed }] of Object.entries(ways)) {
      await settled?.();
      const { ms, value: read } = await timed(() => ask(own, expected.value[0]?.length ?? 0));
      const value = await read();
      if (agreement(value, isWindowed ? expected.value.slice(0, value.length || 1) : expected.value) === "DIFFERENT") {
        console.log(`  ${name} by ${way} FAILED: ${value[0]} is not ${expected.value[0]}`);
        process.exitCode = 1;
      }
      row.push(ms);
    }
    times.push(row);
    printRow(`  ${name}`, row.map(Math.round));
  }
  const totals = times.reduce((sums, row) => sums.map((sum, at) => sum + Number(row[at])));
  printRow(`  total of ${times.length}`, totals.map(Math.round));
  printRow(
    "  ratio",
    totals.map((ms) => (ms / Number(totals[0])).toFixed(2)),
  );
  for (const way of Object.values(ways)) await way.close?.();
  duckdb.close();
}

export const localWays = ["command", "REST", "PostgreSQL", "console"] as const;

export async function raceFeatures(
  cluster: LocalCluster,
  suite: Suite,
  data: string,
  wanted: readonly string[],
): Promise<void> {
  await cluster.putTables(suite, data);
  (await openOrrery(suite, {})).close();
  const openers = {
    command: () => byCommand(suite.root),
    REST: () => byRest(cluster.client),
    PostgreSQL: () => byPostgres(cluster.file.postgres),
    console: () => byConsole(cluster.file),
  };
  const ways: Record<string, Way> = {};
  for (const name of localWays) if (wanted.includes(name)) ways[name] = await openers[name]();
  await raceWays(suite, ways, () => cluster.settled());
}

/** ORRERY_SERVER and ORRERY_TOKEN must reach the release as its operator. */
export async function raceFeatureJobs(suite: Suite, data: string): Promise<void> {
  const venue = new (await import("../scheduling/kubernetes.ts")).KubernetesVenue({ tokens: 2, memory: "6Gi" });
  await venue.open();
  try {
    await venue.setWarmPool(2);
    const client = new OrreryClient({ vc: benchVc });
    await runNode([program, "fs", "put", "--vc", benchVc, data, "/data"]);
    await client.query(suite.orrerySetup.replaceAll("LOCATION '", "LOCATION '/data/"));
    await raceWays(suite, { ScopeJob: byScopeJob(venue, client) });
  } finally {
    await venue.close();
  }
}
