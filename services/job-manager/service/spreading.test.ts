import { expect, test } from "vitest";
import { Spreading } from "./spreading.ts";

const workers = Array.from({ length: 8 }, (_, at) => ({ member: { url: `w${at}` } }));
const stageOf = (...routes) => ({ vertices: 8, inputs: routes.map((route) => ({ kind: "stage", route })) });
const routesOf = (spreading, stage, taskOf) =>
  workers.map((worker, vertex) =>
    spreading
      .spreadsOf({ vertex, ...taskOf(vertex) }, stage, worker)
      .map(({ input, relays }) => `${input}<${relays}`)
      .join(),
  );

test("only a broadcast input spreads, and its copies are let go with it", () => {
  const spreading = new Spreading(() => false);
  const routes = routesOf(spreading, stageOf("partition", "all", "pointwise"), (at) => ({
    producers: [[1], [2], [3 + at]],
  }));
  expect(routes).toEqual([...Array(4).fill("1<"), ...Array(4).fill("1<w0")]);
  expect([1, 2, 3, 2].map((attempt) => [...spreading.forget(attempt)].length)).toEqual([0, 8, 0, 0]);
});

test("in a stage that has switched to broadcast, the copied input spreads and the divided one does not", () => {
  const taskOf = (at) => ({ partitions: { start: 0, end: 8 }, producers: [[10 + at], [1, 2]] });
  expect(routesOf(new Spreading(() => false), stageOf("partition", "partition"), taskOf)).toEqual([
    "",
    ...Array(4).fill("1<"),
    ...Array(3).fill("1<w1"),
  ]);
});
