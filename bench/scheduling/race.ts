import { OrreryClient } from "#lib/client/index.ts";
import { present } from "#lib/errors/assert.ts";
import type { LocalCluster } from "../cluster/local-cluster.ts";
import { printHeading, printTiming } from "../race.ts";
import { busyShare, jobsPerMinute, latencyMs, prepare } from "./measures.ts";
import { benchTokens, benchVc, type Venue } from "./venue.ts";

const podsGoneMs = 5000;

async function printLoad(title: string, venue: Venue): Promise<void> {
  console.log(`  ${title}: ${Math.round(await jobsPerMinute(venue))} small jobs a minute`);
  console.log(`  ${title}: ${await busyShare(venue, 32, 1)}`);
  console.log(`  ${title}: ${await busyShare(venue, 16, 20)}`);
}

export async function measureLocalJobs(cluster: LocalCluster, rounds: number): Promise<void> {
  await cluster.client.vcs.create(benchVc, { tokens: benchTokens });
  const client = new OrreryClient({ ...cluster.file, vc: benchVc });
  const { metrics } = present(cluster.file.processes.find(({ role }) => role === "scheduler"));
  const venue: Venue = {
    async run(script) {
      const { error } = await client.jobs.wait((await client.jobs.submit({ script })).id);
      if (error) throw new Error(error.message);
    },
    metrics: async () => (await fetch(metrics)).text(),
  };
  await prepare(venue);
  printHeading("A small job on `orrery up`, against a query", "query");
  const peerMs = await latencyMs(async (script) => void (await client.query(script)), 5 * rounds);
  printTiming({ name: "from submitting it to its end", orreryMs: await latencyMs(venue.run, 5 * rounds), peerMs });
  await printLoad("orrery up", venue);
}

export async function measureKubernetesJobs(rounds: number): Promise<void> {
  const venue = new (await import("./kubernetes.ts")).KubernetesVenue();
  const run = venue.run.bind(venue);
  await venue.open();
  try {
    await venue.setWarmPool(0);
    await prepare(venue);
    printHeading("From apply to Complete, against an empty Job", "Job");
    const peerMs = await latencyMs(() => venue.runEmptyJob(), rounds, podsGoneMs);
    printTiming({ name: "a small ScopeJob, cold", orreryMs: await latencyMs(run, rounds, podsGoneMs), peerMs });
    const coldShares = [await busyShare(venue, 12, 1), await busyShare(venue, 12, 120)];
    await venue.setWarmPool(benchTokens);
    printTiming({ name: "the same with a warm pool", orreryMs: await latencyMs(run, 5 * rounds), peerMs });
    for (const share of coldShares) console.log(`  cold: ${share}`);
    await printLoad("warm", venue);
  } finally {
    await venue.close();
  }
}
