import fc from "fast-check";
import { expect, test } from "vitest";
import { timeValues } from "./run.ts";
import { Schedule } from "./schedule.ts";
import { changesOfClock, cronCases } from "./testing/cases.ts";

const [minute, day] = [60_000, 86_400_000];
const local = (text) => Date.parse(`${text}Z`);

/** Watches the zone's clocks minute by minute, and runs whenever they first pass a time that matches. */
function watched(timeZone, matches, from, to) {
  const clock = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  const shownAt = (instant) => local(clock.format(instant).replace(" ", "T"));
  const runs = [];
  for (let instant = from, reached = shownAt(from); instant <= to; instant += minute) {
    let matched: number | undefined;
    for (const shown = shownAt(instant); reached < shown; ) {
      reached += minute;
      if (matches(new Date(reached))) matched = reached;
    }
    if (matched) runs.push({ instant, localTime: matched });
  }
  return runs;
}

test.each(changesOfClock)("runs are where a watcher of the clocks puts them: $zone at $at", ({ zone, at }) => {
  const [from, to] = [Date.parse(at) - 1.25 * day, Date.parse(at) + 1.25 * day];
  const near = fc.oneof(
    fc.integer({ min: from, max: to }),
    fc.nat(240).map((m) => Date.parse(at) + (m - 120) * minute),
  );
  fc.assert(
    fc.property(cronCases, fc.array(near, { minLength: 20 }), ({ text, matches }, moments) => {
      const schedule = new Schedule(text, zone);
      const runs = watched(zone, matches, from, to);
      for (const moment of moments) {
        const [last, next] = [runs.findLast((run) => run.instant <= moment), runs.find((run) => run.instant > moment)];
        if (last) expect(schedule.latestBy(moment)).toBe(last.instant);
        if (!next) continue;
        expect([schedule.after(moment), schedule.localTimeOf(next.instant)]).toEqual([next.instant, next.localTime]);
      }
    }),
    { seed: 4, numRuns: 5 },
  );
});

test("a run is told its times, and each window begins where the last ended", () => {
  const forms = { since: "previousInstant", at: "instant", day: "localDate", time: "localDateTime" };
  const valuesOf = (text, zone, first, last) => {
    const schedule = new Schedule(text, zone);
    const runs = [...schedule.runsBetween(local(first), local(last))];
    return runs.map((run) => Object.values(timeValues(schedule, run, forms)).join(" "));
  };
  expect(valuesOf("30 2 * * *", "Europe/Berlin", "2026-03-29T00:00", "2026-03-30T23:59")).toEqual([
    "2026-03-28T01:30:00Z 2026-03-29T01:00:00Z 2026-03-29 2026-03-29T02:30:00",
    "2026-03-29T01:00:00Z 2026-03-30T00:30:00Z 2026-03-30 2026-03-30T02:30:00",
  ]);
  expect(valuesOf("@hourly", "Europe/Berlin", "2026-10-25T02:00", "2026-10-25T03:00")).toEqual([
    "2026-10-24T23:00:00Z 2026-10-25T00:00:00Z 2026-10-25 2026-10-25T02:00:00",
    "2026-10-25T00:00:00Z 2026-10-25T02:00:00Z 2026-10-25 2026-10-25T03:00:00",
  ]);
  // These clocks jump from 23:00 into the next day.
  expect(valuesOf("30 23 * * *", "America/Nuuk", "2024-03-30T00:00", "2024-03-30T23:59")).toEqual([
    "2024-03-30T01:30:00Z 2024-03-31T01:00:00Z 2024-03-30 2024-03-30T23:30:00",
  ]);
  expect(valuesOf("30 23 * * *", "America/Nuuk", "2024-03-31T00:00", "2024-03-31T23:59")).toHaveLength(1);
});

test("walking back meets the same runs as walking on, across the ends of months", () => {
  for (const text of ["0 0 31 * *", "0 0 29 2 *", "0 6 L * *", "0 0 13 * 5", "0 9 * * MON#2", "@monthly", "@yearly"]) {
    const schedule = new Schedule(text, "Australia/Sydney");
    for (let run = schedule.after(local("2023-01-01T00:00")), steps = 0; steps < 30; steps++) {
      const next = schedule.after(run);
      expect([text, schedule.before(next), schedule.latestBy(next)]).toEqual([text, run, next]);
      run = next;
    }
  }
});

test.each([
  ["* * * * * *", "UTC", "does not have five fields"],
  ["2027-01-01T00:00:00", "UTC", "does not have five fields"],
  ["61 * * * *", "UTC", "minute: 61"],
  ["0 0 30 2 *", "UTC", "no date matches it"],
  ["CRON_TZ=UTC 0 0 * * *", "UTC", "it names a zone"],
  ["@reboot", "UTC", "is not valid"],
  ["@daily", "Europe/Atlantis", 'there is no time zone "Europe/Atlantis"'],
])("%s in %s is refused", (text, zone, words) => {
  expect(() => new Schedule(text, zone)).toThrow(words);
});
