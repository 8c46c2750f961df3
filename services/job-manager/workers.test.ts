// The machine among workers that die, lag and fail, and under job managers that follow one another.
import { expect, test } from "vitest";
import { script } from "./testing/script.ts";
import { death, noMemory, planOf } from "./testing/shapes.ts";

const shuffle = () => planOf({ vertices: 2 }, { vertices: 2, reads: [[0, "partition"]], returnsRows: true });

test("a lost worker costs the shuffle output and the rows that it held, and nothing that is in the store", () => {
  const job = script(shuffle());
  job.start();
  job.place({ "0.0": "a", "0.1": "b" });
  job.succeed("0.0", "0.1");
  expect(job.send({ kind: "worker-lost", worker: "c" })).toBe("");
  expect(job.send({ kind: "worker-lost", worker: "a" })).toBe("discard 0.0; launch 0.0'");
  job.succeed("0.0'");
  job.place({ "1.0": "c" });
  job.succeed("1.0");
  expect(job.send({ kind: "worker-lost", worker: "c" })).toBe("discard 1.0; launch 1.0'");

  const stored = script(planOf({ vertices: 2 }));
  stored.start();
  stored.place({ "0.0": "a" });
  stored.succeed("0.0");
  expect(stored.send({ kind: "worker-lost", worker: "a" })).toBe("");
});

test("where two workers cannot reach each other, the job keeps to one of them for a while", () => {
  const job = script(shuffle());
  const miss = (reader, producer) =>
    job.end(reader, { kind: "input-lost", producers: [job.task(producer).attempt], unreachable: true });
  job.start();
  job.place({ "0.0": "a", "0.1": "b" });
  job.succeed("0.0", "0.1");
  job.place({ "1.0": "a", "1.1": "b" });
  miss("1.0", "0.1");
  miss("1.1", "0.0");
  expect([job.preference("0.1'").avoid, job.preference("0.0'").avoid]).toEqual([[], ["a"]]);
  job.place({ "0.0'": "b", "0.1'": "b" });
  job.succeed("0.0'", "0.1'");
  job.place({ "1.0'": "a" });
  miss("1.0'", "0.0'");
  expect(job.preference("0.0''").avoid).toEqual(["a"]);
  job.tick(60_000);
  job.succeed("0.0''");
  expect(job.preference("1.0''").avoid).toEqual([]);
});

test("an attempt that never began costs nothing, and deaths use up a larger allowance than failures", () => {
  const job = script(planOf({ vertices: 1 }), { maxFailures: 1, maxLosses: 3 });
  job.start();
  let name = "0.0";
  const abandon = (result) => {
    const effects = job.end(name, result);
    name += "'";
    return effects.endsWith(`launch ${name}`) ? "again" : effects;
  };
  for (let count = 0; count < 20; count++) expect(abandon({ ...death, cause: "unstarted" })).toBe("again");
  expect([abandon(death), abandon(death)]).toEqual(["again", "again"]);
  expect(abandon(death)).toMatch(/Failed$/);
  expect(job.outcome.failure.message).toBe("vertex 0 of stage s0 failed 3 times: its worker died");
});

test("a pointwise consumer is sent to its producer's worker, and a wide one anywhere", () => {
  const job = script(
    planOf({ vertices: 1 }, { vertices: 1, reads: [[0, "pointwise"]] }, { vertices: 1, reads: [[0, "all"]] }),
  );
  job.start();
  job.place({ "0.0": "a" });
  job.succeed("0.0");
  expect([job.preference("1.0").near, job.preference("2.0").near]).toEqual([["a"], []]);
});

test("a vertex avoids the worker that it failed on, and after a second failure there the whole job does", () => {
  const job = script(planOf({ vertices: 4 }), { tokens: 2 });
  job.start();
  job.place({ "0.0": "a", "0.1": "a" });
  job.fail("0.0", "system");
  job.succeed("0.0'");
  expect([job.preference("0.0'").avoid, job.preference("0.2").avoid]).toEqual([["a"], []]);
  job.fail("0.1", "system");
  job.succeed("0.2");
  expect(job.preference("0.3").avoid).toEqual(["a"]);
  expect(job.notes.at(-1)).toBe("avoiding a, which has failed 2 times");
});

function withOneLeft(othersMs) {
  const job = script(planOf({ vertices: 3 }));
  job.start();
  job.place({ "0.0": "a", "0.1": "b", "0.2": "c" });
  job.tick(othersMs);
  job.succeed("0.0", "0.1");
  return job;
}

test.each([
  ["0.2'", "0.2"],
  ["0.2", "0.2'"],
])("a straggler gets one duplicate elsewhere, and %s wins by ending first", (first, second) => {
  const job = withOneLeft(1000);
  expect(job.tick(3000)).toBe("");
  expect(job.tick(3200)).toBe("launch 0.2'");
  expect(job.preference("0.2'")).toMatchObject({ spare: true, avoid: ["c"] });
  job.place({ "0.2'": "a" });
  expect(job.tick(60_000)).toBe("");
  expect(job.succeed(first)).toBe(`stop ${second}`);
  expect(job.succeed(second)).toBe(`discard ${second}; commit 0.0,0.1,${first}`);
});

test("no duplicate is made for a short wait, or while most of the stage is as slow", () => {
  expect(withOneLeft(10).tick(1900)).toBe("");
  const job = script(planOf({ vertices: 3 }));
  job.start();
  job.place({ "0.0": "a", "0.1": "b", "0.2": "c" });
  job.succeed("0.0");
  expect(job.tick(60_000)).toBe("");
});

test("a vertex that runs out of memory gets a whole worker once, and fails if it cannot be split either", () => {
  const job = script(planOf({ vertices: 1 }), { canEnlarge: true });
  job.start();
  expect(job.end("0.0", noMemory)).toBe("discard 0.0; launch 0.0'");
  expect([job.task("0.0").alone, job.task("0.0'").alone]).toEqual([undefined, true]);
  expect(job.end("0.0'", noMemory)).toBe("discard 0.0'; Failed");
  expect(job.outcome.failure.code).toBe("OUT_OF_MEMORY");
});

test("a vertex under which workers keep dying runs alone, and then in pieces", () => {
  const plan = planOf({ vertices: 2 }, { vertices: 1, reads: [[0, "partition"]], divisible: [0] });
  const job = script(plan, { canEnlarge: true });
  job.start();
  job.succeed("0.0", "0.1");
  for (const name of ["1.0", "1.0'", "1.0''"]) job.end(name, death);
  expect(["1.0'", "1.0''"].map((name) => job.task(name).alone)).toEqual([undefined, true]);
  expect(job.end("1.0'''", death)).toBe("discard 1.0'''; launch 1.0''''; launch 1.1");
  expect([job.reads("1.0''''"), job.reads("1.1")]).toEqual([[["0.0"]], [["0.1"]]]);
});

test("a successor keeps what has finished, waits for what runs, and numbers its own attempts apart", () => {
  const job = script(planOf({ vertices: 4 }, { vertices: 1, reads: [[0, "all"]] }));
  job.start();
  job.place({ "0.0": "a", "0.1": "a", "0.2": "b" });
  job.succeed("0.0", "0.2");
  expect(job.handOver("0.2")).toBe("adopt 0.1; discard 0.2; launch 0.3'; launch 0.2'");
  expect(job.task("0.3'").attempt).toBe(1000);
  job.succeed("0.1", "0.2'", "0.3'");
  expect(job.reads("1.0")).toEqual([["0.0", "0.1", "0.2'", "0.3'"]]);
});

test("output that a predecessor has released is made again, and no worker is blamed", () => {
  const job = script(shuffle(), { maxFailures: 1 });
  job.start();
  job.place({ "0.0": "a", "0.1": "a" });
  job.succeed("0.0", "0.1");
  job.handOver();
  expect(job.lose("1.0'", "0.0", "0.1")).toMatch("launch 0.0'");
  expect(job.preference("0.0'").avoid).toEqual([]);
});
