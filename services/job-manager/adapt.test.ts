import { expect, test } from "vitest";
import { script } from "./testing/script.ts";
import { noMemory, planOf } from "./testing/shapes.ts";

const policy = { mergeBytes: 100, skewBytes: 1000, broadcastBytes: 500 };
const reads = [
  [0, "partition"],
  [1, "partition"],
];

/** Joins two stages of two producers, each of which writes the partitions given, four ways. */
function join(left, right, { stage = { divisible: [0] }, after = [], adaptation = policy } = {}) {
  const plan = planOf({ vertices: 2 }, { vertices: 2 }, { vertices: 4, reads, ...stage }, ...after);
  const job = script({ ...plan, adaptation: adaptation ?? undefined });
  job.start();
  const work = (effects) =>
    [...effects.matchAll(/launch (2[\d.']+)/g)].map(([, name]) => {
      const { vertex, partitions: { start, end } = { start: vertex, end: vertex + 1 } } = job.task(name);
      return `${start}-${end} of ${job.reads(name).join(" and ")}`.replace(" of 0.0,0.1 and 1.0,1.1", "");
    });
  return { job, work, dealt: work(job.produce({ "0.0": left, "0.1": left, "1.0": right, "1.1": right })) };
}

const unchanged = ["0-1", "1-2", "2-3", "3-4"];
const even = (bytes) => Array(4).fill(bytes);

test("small neighbours are merged, and the report keeps the planned number of vertices", () => {
  const { job, dealt } = join([10, 10, 100, 0], [10, 10, 100, 0]);
  expect(dealt).toEqual(["0-2", "2-3", "3-4"]);
  expect(job.notes).toEqual(["stage s2: merged small partitions, so that 3 vertices run and not 4"]);
  expect(job.succeed("2.0", "2.1", "2.2")).toMatch(/commit .*2.0,2.1,2.2$/);
  job.send({ kind: "commit-ended" });
  expect(job.outcome.stages[2]).toMatchObject({ vertices: 4, attempts: 3 });
});

test("a skewed partition is split by producers, and each piece gets the other side whole", () => {
  const { dealt } = join([100, 2000, 100, 100], even(100));
  expect(dealt).toEqual(["0-1", "1-2 of 0.0 and 1.0,1.1", "1-2 of 0.1 and 1.0,1.1", "2-3", "3-4"]);
});

test("a small side is broadcast, and each vertex goes to the worker of its share of the large one", () => {
  const job = script({
    ...planOf({ vertices: 2 }, { vertices: 2 }, { vertices: 4, reads, divisible: [0] }),
    adaptation: policy,
  });
  job.start();
  job.place({ "0.0": "a", "0.1": "b" });
  expect(job.produce({ "0.0": even(500), "0.1": even(500), "1.0": even(5), "1.1": even(5) })).toBe(
    "launch 2.0; launch 2.1",
  );
  expect(job.task("2.1").partitions).toEqual({ start: 0, end: 4 });
  expect([job.reads("2.1"), job.preference("2.1").near]).toEqual([[["0.1"], ["1.0", "1.1"]], ["b"]]);
});

test.each([
  ["partitions that are just too large to merge", even(13), even(13), {}],
  ["a stage that the compiler has not freed", even(1), even(1), { stage: {} }],
  ["a stage that is read pointwise", even(1), even(1), { after: [{ vertices: 4, reads: [[2, "pointwise"]] }] }],
  ["a plan that asks for its number of partitions", even(500), even(1), { adaptation: null }],
  ["a large partition that is not skewed enough", [600, 2000, 600, 600], even(100), {}],
  [
    "a skewed partition that is small",
    [0, 400, 0, 0],
    [60, 60, 60, 60],
    { adaptation: { ...policy, broadcastBytes: 0 } },
  ],
  ["skew on a side that cannot be divided", even(100), [100, 2000, 100, 100], {}],
  ["a small side that cannot be copied", even(5), even(500), {}],
  ["a side that is just too large to copy", even(500), even(63), {}],
])("nothing changes for %s", (_, left, right, options) => {
  expect(join(left, right, options).dealt).toEqual(unchanged);
});

test("a merged vertex that runs out of memory is split by partitions, then by producers, and then fails", () => {
  const { job, work } = join(even(1), even(1));
  expect(work(job.end("2.0", noMemory))).toEqual(unchanged);
  expect(work(job.end("2.1", noMemory))).toEqual(["1-2 of 0.0 and 1.0,1.1", "1-2 of 0.1 and 1.0,1.1"]);
  job.end("2.1'", noMemory);
  job.succeed("2.0'", "2.2", "2.2'", "2.3");
  expect(job.outcome.failure.code).toBe("OUT_OF_MEMORY");
});

test("a choice outlives its job manager, and the loss of the producers whose sizes led to it", () => {
  const { job, work } = join([10, 10, 100, 0], [10, 10, 100, 0]);
  job.handOver("0.0");
  expect(work(job.produce({ "0.0'": even(9000) })).map((text) => text.slice(0, 3))).toEqual(["0-2", "2-3", "3-4"]);
});
