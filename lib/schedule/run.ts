// What one run of a schedule is told, and what keeps it from running twice.
import type { Schedule } from "./schedule.ts";

export const timeForms = ["instant", "previousInstant", "localDate", "localDateTime"] as const;
export type TimeForm = (typeof timeForms)[number];

const toSeconds = (ms: number): string => new Date(ms).toISOString().slice(0, 19);

/** Each is text that both dialects read as a date or a timestamp. */
export function timeText(schedule: Schedule, run: number, form: TimeForm): string {
  switch (form) {
    case "instant":
      return `${toSeconds(run)}Z`;
    case "previousInstant":
      return `${toSeconds(schedule.before(run))}Z`;
    case "localDate":
      return toSeconds(schedule.localTimeOf(run)).slice(0, 10);
    case "localDateTime":
      return toSeconds(schedule.localTimeOf(run));
  }
}

export function timeValues(
  schedule: Schedule,
  run: number,
  forms: Readonly<Record<string, TimeForm>> = {},
): Record<string, string> {
  return Object.fromEntries(Object.entries(forms).map(([name, form]) => [name, timeText(schedule, run, form)]));
}

/** It leaves the uid out, so that a RecurringJob which is deleted and applied again knows its earlier runs. */
export function seriesOf(namespace: string | undefined, name: string): string {
  return `recurring/${namespace}/${name}`;
}

export function runKey(series: string, run: number): string {
  return `${series}/${toSeconds(run)}Z`;
}
