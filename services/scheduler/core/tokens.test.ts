import assert from "node:assert";
import fc from "fast-check";
import { expect, test } from "vitest";
import { allot } from "./tokens.ts";

const one = { cpu: 1, memory: 1 };

function quotasOf(vcs, capacity?) {
  const byVc = new Map(
    Object.entries(vcs).map(([name, { tokens, ...rest }]) => [
      name,
      { tokens, maxTokens: tokens, queries: tokens, size: one, ...rest },
    ]),
  );
  const total = (part) => [...byVc.values()].reduce((sum, { tokens, size }) => sum + tokens * size[part], 0);
  return { byVc, capacity: capacity ?? { cpu: total("cpu"), memory: total("memory") } };
}

/** A job's name begins with its virtual cluster's. Gives "limit", or "limit/keep" where it must preempt. */
function allotted(quotas, jobs) {
  const holders = Object.entries(jobs).map(([id, { running = 0, ...job }], submitted) => ({
    ...{ id, vc: id[0], submitted, running, wanted: 100, granted: running },
    ...job,
  }));
  const shown = ({ limit, keep }) => (keep === undefined ? `${limit}` : `${limit}/${keep}`);
  return Object.fromEntries(allot(holders, quotas).map((allotment) => [allotment.id, shown(allotment)]));
}

test("jobs share equally, the odd token goes by priority and then arrival, and what one cannot use goes to the others", () => {
  const quotas = quotasOf({ a: { tokens: 8 } });
  expect(allotted(quotas, { a1: {}, a2: {}, a3: { priority: 1 } })).toEqual({ a1: "3", a2: "2", a3: "3" });
  expect(allotted(quotas, { a1: { wanted: 0 }, a2: { tokens: 2 }, a3: {} })).toEqual({ a1: "1", a2: "2", a3: "5" });
});

test("a new job's first token is taken by preemption, and the rest of its share as attempts end", () => {
  const quotas = quotasOf({ a: { tokens: 4 } });
  expect(allotted(quotas, { a1: { running: 4 }, a2: {} })).toEqual({ a1: "2/3", a2: "1" });
  expect(allotted(quotas, { a1: { running: 3 }, a2: { running: 1 } })).toEqual({ a1: "2", a2: "1" });
  expect(allotted(quotas, { a1: { running: 2 }, a2: { running: 1 } })).toEqual({ a1: "2", a2: "2" });
});

test("idle tokens are lent up to maxTokens, and their owner takes back just those that it needs", () => {
  const quotas = quotasOf({ a: { tokens: 2, maxTokens: 5 }, b: { tokens: 4 } });
  expect(allotted(quotas, { a1: {} })).toEqual({ a1: "5" });
  expect(allotted(quotas, { a1: { running: 5 }, b1: { wanted: 1 } })).toEqual({ a1: "5", b1: "1" });
  expect(allotted(quotas, { a1: { running: 5 }, b1: { wanted: 3 } })).toEqual({ a1: "3/3", b1: "1" });
  expect(allotted(quotas, { a1: { running: 2 }, b1: {} })).toEqual({ a1: "2", b1: "4" });
});

test("one borrower is not preempted for another", () => {
  const quotas = quotasOf({ a: { tokens: 1, maxTokens: 9 }, b: { tokens: 1, maxTokens: 9 }, c: { tokens: 4 } });
  expect(allotted(quotas, { a1: { running: 5 }, b1: { running: 1 } })).toEqual({ a1: "3", b1: "1" });
  expect(allotted(quotas, { a1: { running: 3 }, b1: { running: 1 } })).toEqual({ a1: "3", b1: "3" });
});

test("a large token borrows only as many small ones as add up to it", () => {
  const big = { tokens: 1, maxTokens: 9, size: { cpu: 0.3, memory: 4 } };
  expect(allotted(quotasOf({ a: big, b: { tokens: 9, size: { cpu: 0.1, memory: 1 } } }), { a1: {} })).toEqual({
    a1: "3",
  });
  expect(allotted(quotasOf({ a: big, b: { tokens: 9, size: { cpu: 0.1, memory: 9 } } }), { a1: {} })).toEqual({
    a1: "4",
  });
});

test("queries get a token beside a full house of jobs, and those beyond the limit get none", () => {
  const query = { interactive: true };
  const jobs = { a1: { running: 1 }, a2: { running: 1 }, a3: query, a4: query, a5: query };
  expect(allotted(quotasOf({ a: { tokens: 2 } }), jobs)).toEqual({ a1: "1", a2: "1", a3: "1", a4: "1", a5: "0" });
});

test("guarantees hold where they add up to more than there is", () => {
  const quotas = quotasOf({ a: { tokens: 3, maxTokens: 9 }, b: { tokens: 3, maxTokens: 9 } }, { cpu: 4, memory: 4 });
  expect(allotted(quotas, { a1: {}, b1: {} })).toEqual({ a1: "3", b1: "3" });
});

const vcArbitrary = fc.record({ tokens: fc.integer({ min: 1, max: 5 }), loan: fc.nat(6) });
const jobArbitrary = fc.record({
  vc: fc.nat(3),
  arrival: fc.nat(40),
  priority: fc.nat(2),
  vertices: fc.array(fc.integer({ min: 1, max: 25 }), { minLength: 1, maxLength: 15 }),
});

test("in any history, guarantees are met, no token idles that could be used, none is used twice, and every job ends", () => {
  const property = fc.property(
    fc.array(vcArbitrary, { minLength: 1, maxLength: 4 }),
    fc.array(jobArbitrary, { maxLength: 12 }),
    (vcs, specs) => {
      const quotas = quotasOf(
        Object.fromEntries(vcs.map(({ tokens, loan }, at) => [at, { tokens, maxTokens: tokens + loan }])),
      );
      const queued = specs.map(({ vc, vertices, ...job }, at) => ({
        ...{ ...job, id: `${at}`, vc: `${vc % vcs.length}`, submitted: at },
        ...{ todo: [...vertices], attempts: [], limit: 1 },
      }));
      let live = [];
      const count = (jobs, of) => jobs.reduce((sum, job) => sum + of(job), 0);
      const [running, wanted] = [(job) => job.attempts.length, (job) => job.attempts.length + job.todo.length];
      for (let now = 0; queued.length + live.length > 0; now++) {
        assert(now < 5000, "it ends");
        for (const job of [...queued]) {
          const hasSeat = live.filter(({ vc }) => vc === job.vc).length < quotas.byVc.get(job.vc).tokens;
          if (job.arrival <= now && hasSeat) live.push(...queued.splice(queued.indexOf(job), 1));
        }
        // Tokens change hands in three exchanges: one side is told, it confirms, and the other side is told.
        for (const _ of [1, 2, 3]) {
          const holders = live.map((job) => ({
            ...job,
            running: running(job),
            wanted: wanted(job),
            granted: job.limit,
          }));
          for (const { id, limit, keep = Infinity } of allot(holders, quotas)) {
            const job = Object.assign(
              live.find((each) => each.id === id),
              { limit },
            );
            assert(Math.min(limit, keep) >= 1, "a job keeps one token");
            job.todo.push(...job.attempts.splice(keep).map(({ length }) => length));
            while (running(job) < limit && job.todo.length > 0) {
              const length = job.todo.pop();
              job.attempts.push({ length, end: now + length });
            }
          }
          assert(count(live, running) <= quotas.capacity.cpu, "no token is used twice");
        }
        for (const [vc, { tokens, maxTokens }] of quotas.byVc) {
          const jobs = live.filter((job) => job.vc === vc);
          assert(count(jobs, running) <= maxTokens, "loans have their limit");
          const due = Math.min(count(live, running) < quotas.capacity.cpu ? maxTokens : tokens, count(jobs, wanted));
          assert(count(jobs, running) >= due, "it has what is due to it");
        }
        for (const job of live) job.attempts = job.attempts.filter(({ end }) => end > now + 1);
        live = live.filter((job) => wanted(job) > 0);
      }
    },
  );
  fc.assert(property, { seed: 4, numRuns: Number(process.env.SEEDS ?? 100), endOnFailure: true });
});
