import * as z from "zod/mini";
import { field, seconds, wholeNumber } from "#lib/cluster/described.ts";
import { timeForms } from "#lib/schedule/run.ts";
import type { KubeObject } from "../client.ts";
import { conditionsSchema, defaults, group, type Resource, rules, timestamp, version } from "./definition.ts";
import { jobTemplateDefaults, jobTemplateShape, oneScript } from "./scope-job.ts";

export const recurringDefaults = {
  timeZone: "UTC",
  concurrencyPolicy: "Allow",
  suspend: false,
  catchUpLimit: 1,
  successfulJobsHistoryLimit: 3,
  failedJobsHistoryLimit: 1,
} as const;

export const maxSpans = 8;

const texts = z.record(z.string(), z.string());

const jobTemplate = z
  .object({
    metadata: field(
      z.object({ labels: field(texts, "Its labels."), annotations: field(texts, "Its annotations.") }),
      "What each ScopeJob is given.",
    ),
    spec: z
      .object(jobTemplateShape)
      .check(z.describe("The spec of each ScopeJob."), defaults(jobTemplateDefaults), rules(oneScript)),
  })
  .check(z.describe("What each run is. A change holds from the next run."));

const spec = z
  .object({
    schedule: z
      .string()
      .check(z.minLength(1), z.maxLength(256))
      .check(z.describe('Minute, hour, day, month and weekday, as in "30 2 * * *"; or @hourly, @daily and the like.')),
    timeZone: field(
      z.string().check(z.minLength(1), z.maxLength(64)),
      "An IANA name. A time that its clocks repeat runs once, and one that they skip runs as they jump.",
    ),
    timeParameters: field(
      z.record(z.string(), z.enum(timeForms)).check(z.meta({ maxProperties: 16 })),
      "Parameters of the script that get the scheduled time, each with its form, as in {day: localDate}. " +
        "The forms are instant and previousInstant, in UTC, and localDate and localDateTime, in timeZone.",
    ),
    concurrencyPolicy: field(
      z.enum(["Allow", "Forbid", "Replace"]),
      "While an earlier run is unfinished: Allow starts the next, Forbid holds it back, Replace cancels the earlier.",
    ),
    suspend: field(z.boolean(), "Starts no further run. Those that have started go on."),
    startingDeadlineSeconds: field(seconds(1), "A run that cannot start this soon after its time is skipped."),
    catchUpLimit: field(
      wholeNumber(1, 100),
      "When several runs are overdue, this many of the latest start, oldest first. The others are skipped.",
    ),
    successfulJobsHistoryLimit: field(wholeNumber(0, 10_000), "How many succeeded ScopeJobs it keeps."),
    failedJobsHistoryLimit: field(wholeNumber(0, 10_000), "How many failed or cancelled ScopeJobs it keeps."),
    jobTemplate,
  })
  .check(
    z.describe("What to run, and when."),
    defaults(recurringDefaults),
    rules({
      rule:
        "!has(self.timeParameters) || !has(self.jobTemplate.spec.parameters) || " +
        "self.timeParameters.all(name, !(name in self.jobTemplate.spec.parameters))",
      message: "a parameter cannot be both in timeParameters and in jobTemplate.spec.parameters",
    }),
  );

const status = z
  .object({
    activeJobs: field(z.int(), "Its unfinished ScopeJobs."),
    lastScheduleTime: field(timestamp, "The scheduled time of the latest run."),
    lastSuccessfulTime: field(timestamp, "When a run last succeeded."),
    lastSkippedTime: field(timestamp, "The scheduled time of the latest run that was skipped."),
    nextScheduleTime: field(timestamp, "When the next run is due. It is past while that run is held back."),
    started: field(
      z.array(z.object({ from: timestamp, to: timestamp })).check(z.maxLength(maxSpans)),
      "Spans of scheduled times that have had their runs, and get no other whatever the clock does.",
    ),
    conditions: field(conditionsSchema, "Ready says whether it starts runs, and if not, why."),
  })
  .check(z.describe("What it has run."));

export type RecurringJobStatus = z.infer<typeof status>;

export interface RecurringJob extends KubeObject {
  readonly spec: z.infer<typeof spec>;
  readonly status?: RecurringJobStatus;
}

const ready = '.status.conditions[?(@.type=="Ready")]';

export const recurringJobs: Resource<RecurringJob> = {
  apiVersion: `${group}/${version}`,
  kind: "RecurringJob",
  plural: "recurringjobs",
  shortName: "rj",
  scope: "Namespaced",
  description: "Makes a ScopeJob at each time of a schedule. Deleting it deletes those, and so cancels its runs.",
  // A ScopeJob's name adds the time.
  maxNameLength: 50,
  spec,
  status,
  columns: [
    { name: "Schedule", type: "string", jsonPath: ".spec.schedule" },
    { name: "Zone", type: "string", jsonPath: ".spec.timeZone" },
    { name: "State", type: "string", jsonPath: `${ready}.reason` },
    { name: "Active", type: "integer", jsonPath: ".status.activeJobs" },
    { name: "Last", type: "date", jsonPath: ".status.lastScheduleTime" },
    // A column of dates shows ages, and so cannot show the future.
    { name: "Next", type: "string", jsonPath: ".status.nextScheduleTime" },
    { name: "Message", type: "string", jsonPath: `${ready}.message`, priority: 1 },
  ],
};
