// The progress of continuous jobs, from the catalogs. So it also covers those that a command runs, or that have stopped.
import type { Tally } from "#lib/catalog/progress.ts";
import { watchBy } from "#lib/telemetry/metrics.ts";
import type { State } from "./state/state.ts";

/** A job that has been idle for longer has no lag to show. */
const recentMs = 60_000;

export function watchContinuousJobs(current: () => State | undefined): void {
  const byVc = (name: string, help: string, measure: (tallies: Tally[]) => number): void =>
    watchBy("vc", name, help, () => {
      const tables = current()?.tables;
      return Array.from(tables?.vcs.values() ?? [], ({ id }) => {
        const tallies = tables?.catalogs.get(id)?.tables.flatMap(({ progress }) => progress?.tally ?? []);
        return [id, measure(tallies ?? [])] as const;
      });
    });
  const sumOf = (field: "steps" | "bytes" | "rows" | "lateRows") => (tallies: Tally[]) =>
    tallies.reduce((sum, tally) => sum + tally[field], 0);
  const longest = (msOf: (tally: Tally) => number) => (tallies: Tally[]) => Math.max(0, ...tallies.map(msOf)) / 1000;

  byVc("orrery_continuous_steps", "The steps that its continuous jobs have committed.", sumOf("steps"));
  byVc("orrery_continuous_read_bytes", "What they have read of their inputs.", sumOf("bytes"));
  byVc("orrery_continuous_rows", "The rows that they have written.", sumOf("rows"));
  byVc("orrery_continuous_late_rows", "The rows that came after their window was written.", sumOf("lateRows"));
  byVc(
    "orrery_continuous_lag_seconds",
    "From an input's last write to the commit of the step that read it: the longest among the jobs' latest steps.",
    longest(({ time, lagMs }) => (Date.now() - time < recentMs ? lagMs : 0)),
  );
  byVc(
    "orrery_continuous_watermark_age_seconds",
    "How far the oldest watermark is behind the clock.",
    longest(({ watermark, isClosed }) => (watermark === undefined || isClosed ? 0 : Date.now() - watermark)),
  );
}
