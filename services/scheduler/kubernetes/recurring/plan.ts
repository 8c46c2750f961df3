// What a RecurringJob needs done at one moment. No clock, no I/O.

import { badSchedule } from "#lib/errors/codes/job.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { timeText } from "#lib/schedule/run.ts";
import { Schedule } from "#lib/schedule/schedule.ts";
import type { Notice } from "../control/events.ts";
import { condition, timestampOf } from "../resources/definition.ts";
import { type RecurringJob, type RecurringJobStatus, recurringDefaults } from "../resources/recurring-job.ts";
import { isFinished, type ScopeJob } from "../resources/scope-job.ts";
import { childOf, scheduledTimeOf } from "./children.ts";
import { firstUnstartedAfter, type Started, settledUntil, withRun } from "./started.ts";

/** To be carried out in this order, stopping at a failure: the status records the runs, and outlives their ScopeJobs. */
export interface Plan {
  readonly cancel: readonly ScopeJob[];
  readonly create: readonly ScopeJob[];
  readonly status: RecurringJobStatus;
  readonly remove: readonly ScopeJob[];
  readonly notices: readonly Notice[];
  /** When to plan again, if nothing changes first. */
  readonly wakeAt: number | undefined;
}

export interface Readiness {
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

interface Runs extends Omit<Plan, "remove"> {
  readonly ready: Readiness;
}

const idle = { cancel: [], create: [], status: {}, notices: [], wakeAt: undefined };

export function plan(job: RecurringJob, children: readonly ScopeJob[], now: number): Plan {
  const { successfulJobsHistoryLimit, failedJobsHistoryLimit } = { ...recurringDefaults, ...job.spec };
  const newestFirst = children.toSorted((a, b) => (scheduledTimeOf(b) ?? 0) - (scheduledTimeOf(a) ?? 0));
  const finished = newestFirst.filter(isFinished);
  const succeeded = finished.filter(({ status }) => status?.phase === "Succeeded");
  const failed = finished.filter(({ status }) => status?.phase !== "Succeeded");
  const successes = [job.status?.lastSuccessfulTime, ...succeeded.map(({ status }) => status?.completionTime)];
  const schedule = scheduleOf(job);
  const isSound = schedule instanceof Schedule;
  const { ready, ...runs } = isSound ? planRuns(job, schedule, children, now) : unsound(schedule);
  const status = {
    ...job.status,
    activeJobs: children.length - finished.length + runs.create.length,
    lastSuccessfulTime: successes.filter(Boolean).sort().at(-1),
    nextScheduleTime: undefined,
    ...runs.status,
  };
  // Without a schedule, a run that only its ScopeJob tells of cannot be recorded.
  const remove = isSound
    ? [...succeeded.slice(successfulJobsHistoryLimit), ...failed.slice(failedJobsHistoryLimit)]
    : [];
  return { ...runs, status: withReadiness(job, status, ready, now), remove };
}

export function withReadiness(
  { metadata, status: before }: RecurringJob,
  status: RecurringJobStatus | undefined,
  ready: Readiness,
  now: number,
): RecurringJobStatus {
  const fields = { ...ready, type: "Ready", observedGeneration: metadata.generation };
  return { ...status, conditions: [condition(before?.conditions, fields, now)] };
}

function scheduleOf({ spec }: RecurringJob): Schedule | OrreryError {
  try {
    return new Schedule(spec.schedule, spec.timeZone);
  } catch (error) {
    if (error instanceof OrreryError) return error;
    throw error;
  }
}

function unsound({ code, message: problem, hint }: OrreryError): Runs {
  const reason = code === badSchedule.code ? "BadSchedule" : "BadTimeZone";
  const message = hint ? `${problem}; ${hint}` : problem;
  return { ...idle, ready: { holds: false, reason, message }, notices: [{ type: "Warning", reason, message }] };
}

function startedBy({ status }: RecurringJob, children: readonly ScopeJob[], schedule: Schedule): Started {
  const recorded = (status?.started ?? []).map(({ from, to }) => ({ from: Date.parse(from), to: Date.parse(to) }));
  // An operator may have died between making a ScopeJob and recording it.
  const times = children.flatMap((child) => scheduledTimeOf(child) ?? []).sort((a, b) => a - b);
  return times.reduce<Started>((started, run) => withRun(started, run, schedule), recorded);
}

function recordOf(started: Started, now: number): RecurringJobStatus {
  const last = settledUntil(started, now);
  return {
    started: started.map(({ from, to }) => ({ from: timestampOf(from), to: timestampOf(to) })),
    lastScheduleTime: Number.isFinite(last) ? timestampOf(last) : undefined,
  };
}

function planRuns(job: RecurringJob, schedule: Schedule, children: readonly ScopeJob[], now: number): Runs {
  const { suspend, concurrencyPolicy, catchUpLimit, startingDeadlineSeconds } = { ...recurringDefaults, ...job.spec };
  const earlier = startedBy(job, children, schedule);
  if (suspend) {
    const ready = { holds: false, reason: "Suspended", message: "it starts no run while spec.suspend is set" };
    return { ...idle, status: recordOf(earlier, now), ready };
  }

  // Walking back from now keeps the work small, however long nothing has run.
  const settled = Math.max(settledUntil(earlier, now), Date.parse(job.metadata.creationTimestamp ?? timestampOf(now)));
  const earliest = now - 1000 * (startingDeadlineSeconds ?? Infinity);
  const most = concurrencyPolicy === "Replace" ? 1 : catchUpLimit;
  const due: number[] = [];
  let passed = schedule.latestBy(now);
  for (; passed > settled && passed >= earliest && due.length < most; passed = schedule.before(passed)) {
    due.unshift(passed);
  }

  const active = children.filter((child) => !isFinished(child));
  const room = concurrencyPolicy === "Allow" ? due.length : active.length === 0 ? 1 : 0;
  const [starting, held] = [due.slice(0, room), due[room]];
  const started = starting.reduce((spans, run) => withRun(spans, run, schedule), earlier);
  const coming = firstUnstartedAfter(started, Math.max(now, settled), schedule);

  const told = Date.parse(job.status?.lastSkippedTime ?? "");
  const accounted = told > settled && told <= now ? told : settled;
  const isSkipping = passed > accounted;
  return {
    cancel: concurrencyPolicy === "Replace" && held !== undefined ? active.filter(({ spec }) => !spec.cancel) : [],
    create: starting.map((run) => childOf(job, schedule, run)),
    status: {
      ...recordOf(started, now),
      nextScheduleTime: timestampOf(held ?? coming),
      ...(isSkipping && { lastSkippedTime: timestampOf(passed) }),
    },
    notices: isSkipping ? [skipNotice(job, schedule, schedule.after(accounted), passed)] : [],
    wakeAt: Math.min(coming, held === undefined ? Infinity : held + (now - earliest) + 1),
    ready:
      held === undefined
        ? { holds: true, reason: "Scheduled", message: "it runs at each time of its schedule" }
        : {
            holds: true,
            reason: "HeldBack",
            message: `the run of ${timestampOf(held)} waits for an earlier one to end`,
          },
  };
}

function skipNotice({ metadata }: RecurringJob, schedule: Schedule, first: number, last: number): Notice {
  const [from, to] = [first, last].map((run) => timeText(schedule, run, "localDateTime"));
  const command = `orrery job backfill ${metadata.namespace}/${metadata.name} --from ${from} --to ${to}`;
  const which = first === last ? `the run of ${from}` : `the runs from ${from} to ${to}`;
  return { type: "Warning", reason: "Skipped", message: `skipped ${which} for being late. To make up: ${command}` };
}
