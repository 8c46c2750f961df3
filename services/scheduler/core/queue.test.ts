import { expect, test } from "vitest";
import { decideQueue, upNext } from "./queue.ts";

function decided(jobs, { now = 5000, settings = {}, obstacle = undefined, closed = false } = {}) {
  const tokens = settings.tokens ?? 2;
  const queue = {
    vc: { name: "a", settings: { tokens, ...settings }, closed },
    quota: { tokens, maxTokens: tokens, queries: tokens },
    jobs: Object.entries(jobs).map(([id, job], submitted) => ({ id, state: "Queued", submitted, ...job })),
    dedicates: true,
    obstacleOf: () => obstacle,
  };
  return decideQueue(queue, now);
}

const outline = (decisions) =>
  decisions.map(({ id, kind, waiting, error }) => `${id} ${waiting?.reason ?? error?.code ?? kind}`);
const running = { state: "Running", started: 0 };

test("jobs start by priority and then arrival, one for each token, and a query takes no job's place", () => {
  const jobs = { old: running, query: { ...running, interactive: true }, a: {}, b: {}, c: { priority: 1 } };
  expect(outline(decided(jobs, { settings: { tokens: 3 } }))).toEqual(["c admit", "a admit", "b WaitingForTokens"]);
  expect(outline(decided({ a: {}, b: {} }, { settings: { maxRunningJobs: 1 } }))).toEqual([
    "a admit",
    "b WaitingForTokens",
  ]);
});

test("a job that can never fit says why, blocks no other, and starts once it does fit", () => {
  const jobs = { wide: { tokens: 5, priority: 9 }, long: { timeoutSeconds: 61 }, small: {} };
  const decisions = decided(jobs, { settings: { maxTokens: 4, maxTimeoutSeconds: 60 } });
  expect(outline(decisions)).toEqual(["wide NeverFits", "long NeverFits", "small admit"]);
  expect(decisions[0].waiting.message).toBe('the job asks for 5 tokens, and the virtual cluster "a" allows at most 4');
  expect(outline(decided(jobs, { settings: { maxTokens: 5 } }))).toContain("wide admit");
});

test("a wait is recorded once, and ends at its deadline with its reason", () => {
  const settings = { tokens: 1, queueTimeoutSeconds: 10 };
  const [{ waiting }] = decided({ a: running, b: {} }, { settings });
  expect(waiting).toMatchObject({ since: 1, until: 10_001 });
  expect(decided({ a: running, b: { waiting } }, { settings, now: 10_000 })).toEqual([]);
  expect(decided({ a: running, b: { waiting } }, { settings, now: 10_001 })).toMatchObject([
    { id: "b", error: { code: "WAIT_TIMEOUT", message: expect.stringContaining("runs 1 job at once") } },
  ]);
});

test("a running job's wait keeps its deadline when its reason changes, and is cleared when it is over", () => {
  const [settings, starting, pulling] = [
    { startTimeoutSeconds: 10 },
    { reason: "Starting", message: "s" },
    { reason: "Pull", message: "p" },
  ];
  const [{ waiting }] = decided({ a: running }, { settings, obstacle: starting });
  const job = { a: { ...running, waiting } };
  expect(decided(job, { settings, obstacle: pulling, now: 9000 })).toMatchObject([
    { waiting: { ...pulling, until: 15_000 } },
  ]);
  expect(outline(decided(job, { settings, obstacle: pulling, now: 15_000 }))).toEqual(["a WAIT_TIMEOUT"]);
  expect(decided(job, { settings })).toEqual([{ kind: "wait", id: "a" }]);
});

test("a job's time counts from its start, and its own limit beats the default", () => {
  const jobs = { a: running, b: { ...running, timeoutSeconds: 6 }, c: { ...running, started: 1000 } };
  expect(outline(decided(jobs, { settings: { tokens: 3, timeoutSeconds: 5 } }))).toEqual(["a JOB_TIMEOUT"]);
});

test("queries beyond the tokens say that they wait", () => {
  const query = { ...running, interactive: true };
  expect(outline(decided({ a: query, b: query, c: query }))).toEqual(["c WaitingForTokens"]);
});

test("a deleted virtual cluster's jobs are cancelled", () => {
  expect(outline(decided({ a: running, b: {} }, { closed: true }))).toEqual(["a CANCELLED", "b CANCELLED"]);
});

test("the jobs that are up next are those that fit, in the order of admission, one for each seat", () => {
  const jobs = [running, {}, { tokens: 3, priority: 9 }, {}, { priority: 1 }].map((job, id) => ({
    ...{ id, state: "Queued", submitted: id },
    ...job,
  }));
  const next = (vc) =>
    upNext({ vc: { settings: { tokens: 2 }, ...vc }, quota: { tokens: 2 }, jobs }).map(({ id }) => id);
  expect(next({})).toEqual([4, 1]);
  expect(next({ settings: { tokens: 2, maxRunningJobs: 1 } })).toEqual([4]);
  expect(next({ closed: true })).toEqual([]);
});
