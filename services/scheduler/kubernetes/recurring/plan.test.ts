import fc from "fast-check";
import { expect, test } from "vitest";
import { Schedule } from "#lib/schedule/schedule.ts";
import { changesOfClock, cronCases } from "#lib/schedule/testing/cases.ts";
import { timestampOf } from "../resources/definition.ts";
import { maxSpans } from "../resources/recurring-job.ts";
import { isFinished } from "../resources/scope-job.ts";
import { scheduledTimeOf } from "./children.ts";
import { plan } from "./plan.ts";

const [minute, hour, day] = [60_000, 3_600_000, 86_400_000];

/** An API server with one RecurringJob, and an operator that remembers nothing. */
function world(spec, created = "2027-01-04T00:00:30Z") {
  const metadata = { name: "cook", namespace: "team", uid: "u", creationTimestamp: timestampOf(Date.parse(created)) };
  const self = {
    now: Date.parse(created),
    job: { metadata, spec: { schedule: "@hourly", jobTemplate: { spec: { script: "x" } }, ...spec } },
    children: [],
    runs: [],
    notices: [],
    get hours() {
      return self.runs.map((run) => (run - Date.parse("2027-01-04T00:00Z")) / hour);
    },
    reconcile({ dies = false } = {}) {
      const planned = plan(self.job, self.children, self.now);
      for (const child of planned.cancel) child.spec.cancel = true;
      self.children.push(...planned.create);
      self.runs.push(...planned.create.map(scheduledTimeOf));
      if (dies) return planned;
      self.job.status = JSON.parse(JSON.stringify(planned.status));
      self.notices.push(...planned.notices.map(({ message }) => message));
      self.children = self.children.filter((child) => !planned.remove.includes(child));
      return planned;
    },
    pass(ms) {
      self.now += ms;
      return self.reconcile();
    },
    finish(phase = "Succeeded") {
      const status = { phase, completionTime: timestampOf(self.now) };
      for (const child of self.children) child.status ??= status;
    },
  };
  return self;
}

const steps = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: fc.constant("wake") },
    { weight: 3, arbitrary: fc.integer({ min: -3 * hour, max: 4 * hour }) },
    { weight: 1, arbitrary: fc.constantFrom(-400 * day, -day, day, 400 * day) },
    { weight: 4, arbitrary: fc.constantFrom("finish", "fail", "die", "forget") },
  ),
  { minLength: 20, maxLength: 60 },
);
const specs = fc.record(
  {
    concurrencyPolicy: fc.constantFrom("Allow", "Forbid", "Replace"),
    catchUpLimit: fc.constantFrom(1, 3),
    startingDeadlineSeconds: fc.constantFrom(60, 7200),
    successfulJobsHistoryLimit: fc.nat(1),
    failedJobsHistoryLimit: fc.nat(1),
  },
  { requiredKeys: [] },
);
const places = fc.constantFrom(...changesOfClock);
const shortlyBefore = (at) => new Date(Date.parse(at) - 2 * hour).toISOString();

test("no time runs twice or early, whatever the clock, the operator and the history do", () => {
  let runs = 0;
  fc.assert(
    fc.property(places, cronCases, specs, steps, ({ zone, at }, { text }, spec, steps) => {
      const w = world({ ...spec, schedule: text, timeZone: zone }, shortlyBefore(at));
      let wakeAt = w.reconcile().wakeAt;
      for (const step of steps) {
        if (typeof step === "number") w.now += step;
        else if (step === "wake" || step === "die") w.now = wakeAt;
        else if (step === "forget") w.children = [];
        else w.finish(step === "fail" ? "Failed" : "Succeeded");
        const before = w.runs.length;
        if (step === "die") w.reconcile({ dies: true });
        wakeAt = w.reconcile().wakeAt;
        expect(wakeAt).toBeGreaterThan(w.now);
        expect(w.runs.slice(before).filter((run) => run > w.now)).toEqual([]);
        expect(w.runs.length - before).toBeLessThanOrEqual(spec.catchUpLimit ?? 1);
        expect(w.job.status.started.length).toBeLessThanOrEqual(maxSpans);
        const active = w.children.filter((child) => !isFinished(child));
        if ((spec.concurrencyPolicy ?? "Allow") !== "Allow") expect(active.length).toBeLessThanOrEqual(1);
      }
      expect(new Set(w.runs).size).toBe(w.runs.length);
      runs += w.runs.length;
    }),
    { seed: 4, numRuns: 50 },
  );
  expect(runs).toBeGreaterThan(150);
});

test("an operator that wakes when it is told to loses no run across a change of the clocks", () => {
  fc.assert(
    fc.property(places, cronCases, ({ zone, at }, { text }) => {
      const w = world({ schedule: text, timeZone: zone, startingDeadlineSeconds: 1 }, shortlyBefore(at));
      const [schedule, expected] = [new Schedule(text, zone), []];
      for (let run = w.now; expected.length < 25; expected.push(run)) run = schedule.after(run);
      while (w.now <= expected.at(-1)) {
        w.now = w.reconcile().wakeAt;
        w.finish();
      }
      expect([w.runs, w.notices, w.job.status.started.length]).toEqual([expected, [], 1]);
    }),
    { seed: 4, numRuns: 30 },
  );
});

test("a ScopeJob has the template, the time and a key", () => {
  const jobTemplate = { metadata: { labels: { team: "a" } }, spec: { script: "x", parameters: { shop: "north" } } };
  const w = world({
    schedule: "0 20 * * *",
    timeZone: "America/Denver",
    timeParameters: { day: "localDate" },
    jobTemplate,
  });
  expect(w.pass(3 * hour).create).toMatchObject([
    {
      metadata: { name: "cook-202701040300", labels: { team: "a" }, ownerReferences: [{ uid: "u", controller: true }] },
      spec: { parameters: { shop: "north", day: "2027-01-03" }, key: "recurring/team/cook/2027-01-04T03:00:00Z" },
    },
  ]);
});

test("after downtime the latest runs start, and the others are named once", () => {
  const w = world({ catchUpLimit: 2 });
  w.pass(hour);
  w.pass(5 * hour);
  w.reconcile();
  expect(w.hours).toEqual([1, 5, 6]);
  expect(w.notices).toEqual([
    expect.stringContaining("orrery job backfill team/cook --from 2027-01-04T02:00:00 --to 2027-01-04T04:00:00"),
  ]);
  expect(world({ schedule: "* * * * *" }).pass(100 * 365 * day).create).toHaveLength(1);
});

test("a run that is past its deadline is skipped", () => {
  const w = world({ startingDeadlineSeconds: 120 });
  for (const ms of [hour + 5 * minute, minute, 54 * minute]) w.pass(ms);
  expect([w.hours, w.notices]).toEqual([[2], [expect.stringContaining("skipped the run of 2027-01-04T01:00:00")]]);
});

test("a clock that was fast for a moment stops nothing, and the run that it started is not made again", () => {
  const w = world({});
  for (const ms of [hour, 3 * hour, -3 * hour, hour, hour]) w.pass(ms);
  expect(w.job.status.nextScheduleTime).toBe("2027-01-04T05:00:00Z");
  for (const ms of [hour, hour]) w.pass(ms);
  expect(w.hours).toEqual([1, 4, 2, 3, 5]);
});

test("Forbid holds runs back, and then starts them in turn", () => {
  const w = world({ concurrencyPolicy: "Forbid", catchUpLimit: 5 });
  w.pass(hour);
  const held = { nextScheduleTime: "2027-01-04T02:00:00Z", conditions: [{ reason: "HeldBack" }] };
  expect(w.pass(2 * hour).status).toMatchObject(held);
  for (const hours of [
    [1, 2],
    [1, 2, 3],
    [1, 2, 3],
  ]) {
    w.finish();
    w.pass(minute);
    expect(w.hours).toEqual(hours);
  }
});

test("Replace starts a run once the one that it cancelled has ended", () => {
  const w = world({ concurrencyPolicy: "Replace" });
  w.pass(hour);
  expect(w.pass(hour)).toMatchObject({ cancel: [{ metadata: { name: "cook-202701040100" } }], create: [] });
  w.finish("Cancelled");
  w.reconcile();
  expect(w.hours).toEqual([1, 2]);
});

test("history keeps the newest of each outcome", () => {
  const w = world({ successfulJobsHistoryLimit: 2 });
  for (const phase of ["Succeeded", "Failed", "Succeeded", "Succeeded", "Cancelled"]) {
    w.pass(hour);
    w.finish(phase);
  }
  expect(w.pass(hour).status).toMatchObject({ activeJobs: 1, lastSuccessfulTime: "2027-01-04T04:00:30Z" });
  expect(w.children.map(({ metadata }) => metadata.name.slice(-4))).toEqual(["0300", "0400", "0500", "0600"]);
});

test.each([
  [{ suspend: true }, "Suspended"],
  [{ schedule: "daily" }, "BadSchedule"],
  [{ timeZone: "Berlin" }, "BadTimeZone"],
])("%o starts nothing, and says %s", (spec, reason) => {
  expect(world(spec).pass(day)).toMatchObject({
    create: [],
    status: { nextScheduleTime: undefined, conditions: [{ type: "Ready", status: "False", reason }] },
  });
});
