import { expect, test } from "vitest";
import { JobMachine } from "./machine.ts";
import { script } from "./testing/script.ts";
import { planOf, success } from "./testing/shapes.ts";

const twoByTwo = (repeatable) => planOf({ vertices: 2, repeatable }, { vertices: 2, reads: [[0, "partition"]] });

test("runs stages in turn within its tokens, releases what was read, and commits once", () => {
  const job = script(twoByTwo(true), { tokens: 1 });
  expect(job.start()).toBe("launch 0.0");
  expect(job.succeed("0.0")).toBe("launch 0.1");
  expect(job.succeed("0.1")).toBe("launch 1.0");
  expect(job.reads("1.0")).toEqual([["0.0", "0.1"]]);
  expect(job.succeed("1.0")).toBe("launch 1.1");
  expect(job.succeed("1.1")).toBe("release 0.0; release 0.1; commit 0.0,0.1,1.0,1.1");
  expect(job.succeed("1.1")).toBe("");
  expect(job.send({ kind: "commit-ended" })).toBe("Succeeded");
  expect(job.outcome.stages[0]).toEqual({
    name: "s0",
    vertices: 2,
    attempts: 2,
    rowsOut: 2,
    bytesIn: 4,
    bytesShuffled: 6,
  });
});

test("a pointwise consumer waits only for its own producer, and releases only that", () => {
  const job = script(planOf({ vertices: 2 }, { vertices: 2, reads: [[0, "pointwise"]] }));
  job.start();
  expect(job.succeed("0.1")).toBe("launch 1.1");
  expect(job.succeed("1.1")).toBe("release 0.1");
});

test("a job with no stages commits at once", () => {
  expect(script(planOf()).start()).toBe("commit ");
});

test("a system fault is retried a bounded number of times", () => {
  const job = script(planOf({ vertices: 1 }));
  job.start();
  expect(job.fail("0.0", "system")).toBe("discard 0.0; launch 0.0'");
  job.fail("0.0'", "system");
  expect(job.fail("0.0''", "system")).toBe("discard 0.0''; Failed");
  expect(job.outcome.failure.message).toBe("vertex 0 of stage s0 failed 3 times: it broke");
});

test("a user's error is never retried, and the job ends only when its attempts have", () => {
  const job = script(planOf({ vertices: 3 }));
  job.start();
  job.succeed("0.2");
  expect(job.fail("0.0", "user")).toBe("discard 0.0; stop 0.1");
  expect(job.send({ kind: "cancel" })).toBe("");
  expect(job.succeed("0.1")).toBe("discard 0.1; discard 0.2; Failed");
  expect(job.outcome.failure.code).toBe("BROKEN");
});

test("a cancellation beats a last attempt that succeeds after it", () => {
  const job = script(planOf({ vertices: 1 }));
  job.start();
  expect(job.send({ kind: "cancel" })).toBe("stop 0.0");
  expect(job.succeed("0.0")).toBe("discard 0.0; Cancelled");
});

test("a cancellation during the commit is the store's to decide", () => {
  const job = script(planOf({ vertices: 1 }));
  job.start();
  job.succeed("0.0");
  expect(job.send({ kind: "cancel" })).toBe("");
  expect(job.send({ kind: "commit-ended" })).toBe("Succeeded");
});

test("a loss that two consumers report reruns the producer once", () => {
  const job = script(twoByTwo(true));
  job.start();
  job.succeed("0.0", "0.1");
  expect(job.lose("1.0", "0.1")).toBe("discard 1.0; discard 0.1; launch 0.1'");
  expect(job.succeed("0.1'")).toBe("launch 1.0'");
  expect(job.lose("1.1", "0.1")).toBe("discard 1.1; launch 1.1'");
  expect(job.reads("1.1'")).toEqual([["0.0", "0.1'"]]);
});

test("a finished reader of a repeatable producer stays finished", () => {
  const job = script(twoByTwo(true));
  job.start();
  job.succeed("0.0", "0.1", "1.0");
  job.lose("1.1", "0.0");
  expect(job.succeed("0.0'")).toBe("launch 1.1'");
});

test("a reader of rows that may change is stopped, and loses even if it succeeds", () => {
  const job = script(twoByTwo(false));
  job.start();
  job.succeed("0.0", "0.1");
  expect(job.lose("1.0", "0.0")).toBe("discard 1.0; discard 0.0; stop 1.1; launch 0.0'");
  job.succeed("0.0'", "1.0'");
  expect(job.succeed("1.1'")).toBe("release 0.1; release 0.0'");
  expect(job.succeed("1.1")).toBe("discard 1.1; commit 0.0',0.1,1.0',1.1'");
});

test("changed rows rerun their readers' readers, and the released producers that those need", () => {
  const job = script(
    planOf(
      { vertices: 1, repeatable: false },
      { vertices: 1 },
      { vertices: 1, reads: [[0, "all"]] },
      {
        vertices: 1,
        reads: [
          [2, "all"],
          [1, "all"],
        ],
      },
      { vertices: 1, reads: [[0, "all"]] },
    ),
  );
  job.start();
  expect(job.succeed("0.0", "1.0", "2.0", "3.0")).toBe("release 2.0; release 1.0");
  expect(job.lose("4.0", "0.0")).toBe(
    "discard 4.0; discard 0.0; discard 2.0; discard 3.0; discard 1.0; launch 0.0'; launch 1.0'",
  );
});

test("output that is lost again and again fails the job", () => {
  const job = script(planOf({ vertices: 1 }, { vertices: 1, reads: [[0, "all"]] }), { maxFailures: 2 });
  job.start();
  job.succeed("0.0");
  job.lose("1.0", "0.0");
  job.succeed("0.0'");
  expect(job.lose("1.0'", "0.0'")).toMatch(/Failed$/);
  expect(job.outcome.failure.message).toBe("vertex 0 of stage s0 failed 2 times: its shuffle output was lost");
});

test("100,000 vertices joined all to all share one list of producers", () => {
  const vertices = 50_000;
  const plan = planOf({ vertices }, { vertices, reads: [[0, "partition"]] });
  const machine = new JobMachine(plan, { tokens: 100, maxFailures: 3 });
  const effects = machine.step({ kind: "start" });
  const lists = new Set();
  for (const { kind, task } of effects) {
    if (kind !== "launch") continue;
    if (task.stage === 1) lists.add(task.producers[0]);
    for (const effect of machine.step({ kind: "attempt-ended", attempt: task.attempt, result: success(task) })) {
      effects.push(effect);
    }
  }
  expect([...lists].map((list) => list.length)).toEqual([vertices]);
  expect(effects.at(-1).parts.map((parts) => parts.length)).toEqual([vertices, vertices]);
});
