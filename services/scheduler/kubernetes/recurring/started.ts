// Which scheduled times have had their runs, in a fixed size. The latest time alone would do for a clock that is set
// back. But one that was a year fast for a moment would then stop the schedule for a year.
import type { Schedule } from "#lib/schedule/schedule.ts";
import { maxSpans } from "../resources/recurring-job.ts";

/** Both ends belong to it. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/** In order, and apart. */
export type Started = readonly Span[];

function spanAt(started: Started, time: number): Span | undefined {
  return started.find(({ from, to }) => from <= time && time <= to);
}

export function withRun(started: Started, run: number, schedule: Schedule): Started {
  if (spanAt(started, run)) return started;
  const spans = [...started, { from: run, to: run }].sort((a, b) => a.from - b.from);
  const gaps = spans.slice(1).map(({ from }, at) => ({ at, start: spans[at]?.to ?? from, end: from }));
  const isOverfull = spans.length > maxSpans;
  const closed =
    gaps.find(({ start, end }) => end === run && schedule.after(start) >= end) ??
    (isOverfull ? gaps.reduce((a, b) => (b.end - b.start < a.end - a.start ? b : a)) : undefined);
  if (!closed) return spans;
  const [first, second] = spans.splice(closed.at, 2) as [Span, Span];
  return spans.toSpliced(closed.at, 0, { from: first.from, to: second.to });
}

/** No time up to this one is owed a run, as seen from `now`. */
export function settledUntil(started: Started, now: number): number {
  return started.findLast(({ from }) => from <= now)?.to ?? -Infinity;
}

export function firstUnstartedAfter(started: Started, time: number, schedule: Schedule): number {
  const run = schedule.after(time);
  const span = spanAt(started, run);
  return span ? firstUnstartedAfter(started, span.to, schedule) : run;
}
