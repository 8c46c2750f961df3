import { expect, test } from "vitest";
import { timeoutOf } from "#lib/cluster/virtual-cluster.ts";
import { standingOf, statusOf } from "./status.ts";

const job = { id: "j", state: "Running", submitted: 0, started: 1000, outputs: [] };
const progress = { finishedVertices: 3, vertices: 8 };

function status(changes, live = {}, before = undefined, now = 9000) {
  return statusOf(standingOf({ ...job, ...changes }, { timeoutSeconds: 60, ...live }, before), before, now);
}

test("a job is Compiling until it has a plan, and never again after that", () => {
  expect(status({})).toMatchObject({ phase: "Compiling", deadline: "1970-01-01T00:01:01Z" });
  const running = status({}, { demand: { progress }, tokens: 2 });
  expect(running).toMatchObject({ phase: "Running", vertices: "3/8", tokens: 2 });
  expect(status({}, { tokens: 2 }, running, 99_000)).toEqual(running);
});

test("a continuous job shows its totals, and has no deadline", () => {
  const continuous = { tally: { steps: 3, rows: 20, lateRows: 0, watermark: 4000 } };
  const running = status({ continuous }, { demand: { progress }, timeoutSeconds: timeoutOf({ continuous }, {}) });
  expect(running).toMatchObject({ steps: 3, rows: 20, lateRows: 0, watermark: "1970-01-01T00:00:04Z" });
  expect(running).not.toHaveProperty("deadline");
});

test("a wait shows its reason and its deadline", () => {
  const waiting = { reason: "NeverFits", message: "too wide", since: 0, until: 7000 };
  expect(status({ state: "Queued", started: undefined, waiting })).toMatchObject({
    ...{ phase: "Queued", reason: "NeverFits", deadline: "1970-01-01T00:00:07Z" },
    conditions: [{ type: "Admitted", status: "False", message: "too wide" }],
  });
});

test("a failure gives its line, in a status of bounded size", () => {
  const place = { file: "a.sql", line: 2, column: 8, lineText: "x".repeat(1e6) };
  const error = { code: "UNKNOWN_COLUMN", message: "no such column", hint: "did you mean b?", place };
  const failed = status({ state: "Failed", ended: 5000, error }, { tokens: 1 });
  expect(failed.message).toMatch(/^line 2, column 8 of a.sql: no such column \(did you mean b\?\)\nxxx/);
  expect(failed.conditions.at(-1)).toMatchObject({ type: "Failed", status: "True", reason: "UnknownColumn" });
  expect([failed.tokens, failed.deadline, failed.completionTime]).toEqual([
    undefined,
    undefined,
    "1970-01-01T00:00:05Z",
  ]);
  expect(JSON.stringify(failed).length).toBeLessThan(5000);
});
