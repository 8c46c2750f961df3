// The same workloads for every venue.
import { present } from "#lib/errors/assert.ts";
import { delay } from "#lib/time/delay.ts";
import { median } from "../race.ts";
import { benchTokens, benchVc, type Venue } from "./venue.ts";

const digits = `(VALUES ${Array.from({ length: 10 }, (_, digit) => `(${digit})`).join(", ")})`;
const smallJobs = 400;

/** Reads a table and commits a row to another. */
const smallJob = "INSERT INTO totals SELECT sum(n) FROM numbers WHERE n % 7 = 3";

/** Its work, on one vertex, grows with `size`. */
function largerJob(size: number): string {
  return `INSERT INTO totals SELECT count(*) FROM numbers a JOIN numbers b ON (a.n + b.n) % 5 = 3
    JOIN (SELECT n FROM numbers WHERE n < ${size}) c ON (a.n + b.n + c.n) % 7 = 3`;
}

export function prepare(venue: Venue): Promise<void> {
  return venue.run(`DROP TABLE IF EXISTS numbers; DROP TABLE IF EXISTS totals; CREATE TABLE totals (n bigint);
    CREATE TABLE numbers AS SELECT 1000 * a.d + 100 * b.d + 10 * c.d + e.d AS n
    FROM ${digits} a (d), ${digits} b (d), ${digits} c (d), ${digits} e (d)`);
}

/** `pauseMs` lets the last job's pods go. */
export async function latencyMs(run: (script: string) => Promise<void>, rounds: number, pauseMs = 0): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < rounds; round++) {
    await delay(pauseMs);
    const started = performance.now();
    await run(smallJob);
    times.push(performance.now() - started);
  }
  return median(times);
}

/** From the first submission to the last outcome, and with a check that each job has left one row. */
export async function jobsPerMinute(venue: Venue): Promise<number> {
  await prepare(venue);
  const started = performance.now();
  await Promise.all(Array.from({ length: smallJobs }, () => venue.run(smallJob)));
  const ms = performance.now() - started;
  await venue.run(`SELECT 1 / (count(*) = ${smallJobs} AND min(n) = 7146429 AND max(n) = min(n))::int FROM totals`);
  return (smallJobs * 60_000) / ms;
}

/** Describes the share of the tokens' time in which an attempt ran, from the first job's end until the queue was empty. */
export async function busyShare(venue: Venue, jobs: number, size: number): Promise<string> {
  const sample = async (): Promise<{ ms: number; seconds: number }> => {
    const series = `orrery_vc_token_seconds_total{vc="${benchVc}"}`;
    const line = (await venue.metrics()).split("\n").find((each) => each.startsWith(series));
    return { ms: performance.now(), seconds: Number(line?.slice(series.length)) };
  };
  const before = await sample();
  const samples: ReturnType<typeof sample>[] = [];
  let ended = 0;
  const runOne = async (): Promise<void> => {
    await venue.run(largerJob(size));
    if ([1, jobs - benchTokens].includes(++ended)) samples.push(sample());
  };
  await Promise.all(Array.from({ length: jobs }, runOne));
  const [first, last] = await Promise.all([present(samples[0]), present(samples[1])]);
  const share = (1000 * (last.seconds - first.seconds)) / (benchTokens * (last.ms - first.ms));
  const seconds = ((await sample()).seconds - before.seconds) / jobs;
  return `tokens ${(100 * share).toFixed(1)}% busy with a backlog of ${jobs} jobs that each run for ${seconds.toFixed(1)} s`;
}
