import { expect, test } from "vitest";
import { recordUse } from "./load.ts";

test("each step keeps its peak, idle ones are left out, and an hour is kept", () => {
  const history = [];
  for (const [time, busy, wanted] of [
    [1000, 1, 9],
    [2000, 3, 4],
    [6000, 0, 0],
    [12_000, 2, 2],
  ])
    recordUse(history, { time, busy, wanted });
  expect(history).toEqual([
    { time: 0, busy: 3, wanted: 9 },
    { time: 10_000, busy: 2, wanted: 2 },
  ]);
  recordUse(history, { time: 3_605_000, busy: 1, wanted: 1 });
  expect(history.map(({ time }) => time)).toEqual([10_000, 3_605_000]);
});
