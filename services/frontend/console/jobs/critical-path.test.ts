import { expect, test } from "vitest";
import { criticalPath } from "./critical-path.ts";

const reads = (...inputs) => ({ inputs: inputs.map(([stage, route]) => ({ kind: "stage", stage, route })) });
const stages = [{ inputs: [{ kind: "files" }] }, reads(), reads([0, "partition"], [1, "all"]), reads([2, "pointwise"])];

/** Each attempt is `stage.vertex start-end [state]`, and is known by its position. */
test.each([
  ["nothing has run", "", []],
  ["the slowest producer of either input", "0.0 0-5, 0.1 0-9, 1.0 0-7, 2.0 9-12, 2.1 9-11", [1, 3]],
  ["a pointwise reader waits only for its own", "0.0 0-1, 2.0 1-2, 2.1 1-5, 3.0 6-20, 3.1 6-7", [0, 1, 3]],
  ["a retry follows the try that failed", "0.0 0-1, 2.0 1-4 lost, 2.0 4-6 failed, 2.0 7-8", [0, 1, 2, 3]],
  ["a duplicate that wins does not follow the straggler", "0.0 0-1, 2.0 1-9 discarded, 2.0 5-8", [0, 2]],
  ["output that was lost is made again", "0.0 0-1, 2.0 1-2 lost, 0.0 2-4, 2.0 4-5", [0, 2, 3]],
  ["a producer that ran again later is no cause", "0.0 0-1, 2.0 1-9, 0.0 2-4", [0, 1]],
  ["of those that still run, the oldest", "0.0 0-1, 2.0 3- running, 2.1 2- running, 2.2 - waiting", [0, 2]],
  ["attempts that take no time", "0.0 1-1, 2.0 1-1, 3.0 1-1", [0, 1, 2]],
])("%s", (_, text, expected) => {
  const attempts = [...text.matchAll(/(\d)\.(\d) (\d*)-(\d*) ?([a-z]*)/g)].map(
    ([, stage, vertex, from, to, state], attempt) => ({
      attempt,
      stage: Number(stage),
      vertex: Number(vertex),
      started: from ? Number(from) : undefined,
      ended: to ? Number(to) : undefined,
      state: state || "succeeded",
    }),
  );
  expect(criticalPath(stages, attempts, 100).map(({ attempt }) => attempt)).toEqual(expected);
});
