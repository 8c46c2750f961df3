import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { death, failure, noMemory, planOf, success } from "./testing/shapes.ts";
import { World } from "./testing/world.ts";

function randomFrom(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  return { below, chance: (share) => next() < share, pick: (items) => items[below(items.length)] };
}

function randomPlan({ below, chance, pick }) {
  const stages = [];
  for (let count = 1 + below(7); stages.length < count; ) {
    const vertices = pick([1, 3, 3, 4]);
    const reads = Array.from({ length: stages.length === 0 ? 0 : below(4) }, () => {
      const stage = below(stages.length);
      const isPointwise = stages[stage].vertices === vertices && chance(0.4);
      return [stage, isPointwise ? "pointwise" : pick(["partition", "partition", "all"])];
    });
    const divisible = chance(0.7) ? [...reads.keys()].filter(() => chance(0.6)) : undefined;
    stages.push({ vertices, reads, divisible, repeatable: chance(0.65), returnsRows: chance(0.2) });
  }
  return { ...planOf(...stages), adaptation: { mergeBytes: 30, skewBytes: 50, broadcastBytes: 30 } };
}

function simulate(seed) {
  const random = randomFrom(seed);
  const { below, chance, pick } = random;
  const harsh = chance(0.25);
  const allowance = harsh ? 2 : 100;
  const limits = { tokens: 1 + below(6), maxFailures: allowance, maxLosses: allowance, canEnlarge: chance(0.3) };
  const world = new World(randomPlan(random), limits);
  const workers = ["w0", "w1", "w2"];
  const scales = world.plan.stages.map(() => pick([1, 1, 20]));
  let [faultsLeft, now] = [below(15), 0];
  const fault = (share) => chance(share) && faultsLeft-- > 0;

  const endOne = (attempt) => {
    const gone = attempt.read.filter(({ lost, gone, released, discarded }) => lost || gone || released || discarded);
    const producers = gone.slice(0, 1 + below(3)).map(({ task }) => task.attempt);
    if (attempt.gone) world.end(attempt, death);
    else if (attempt.succeeded) world.end(attempt, success(attempt.task));
    // An attempt may have read a file before it went.
    else if (gone.length > 0 && chance(0.7))
      world.end(attempt, { kind: "input-lost", producers, unreachable: chance(0.5) });
    else if (fault(0.05)) world.end(attempt, failure(harsh && chance(0.3) ? "user" : "system"));
    else if (fault(world.plan.stages[attempt.task.stage].freedom ? 0.1 : 0)) world.end(attempt, noMemory);
    else {
      const sizes = Array.from({ length: 4 }, () => scales[attempt.task.stage] * (chance(0.05) ? 60 : below(3)));
      world.end(attempt, success(attempt.task, sizes));
    }
  };

  world.send({ kind: "start" });
  for (let steps = 0; !world.outcome; steps++) {
    assert(steps < 10_000, "the job ends once the faults do");
    if (chance(0.1)) world.checkpoint();
    if (world.saved && fault(0.02)) world.replaceManager();
    else if (world.commits.length > 0) world.send({ kind: "commit-ended" });
    else if (chance(0.1)) {
      now += below(2000);
      world.send({ kind: "tick", now });
    } else if (harsh && fault(0.01)) {
      world.stopping = true;
      world.send({ kind: "cancel" });
    } else if (fault(0.02)) {
      world.kill(workers.splice(below(3), 1, `w${steps + 3}`)[0]);
    } else if (fault(0.08)) {
      const victim = pick(
        world.attempts.filter(({ succeeded, released, discarded }) => succeeded && !released && !discarded),
      );
      if (victim) victim.lost = true;
    } else {
      const attempt = pick(world.running);
      assert(attempt, "an unfinished job is running something");
      if (attempt.worker) endOne(attempt);
      else world.place(attempt, pick(workers));
    }
  }
  assert(harsh || world.outcome.state === "Succeeded" || world.outcome.failure.code === "OUT_OF_MEMORY");
  assert.equal(world.outcome.state === "Succeeded", world.commits.length === 1);
  return world;
}

test("under any schedule of faults a job ends, and commits one consistent history or nothing", () => {
  const happenings = [
    "merged",
    "skewed",
    "broadcast",
    "is split",
    "to itself",
    "second attempt",
    "avoiding",
    "checkpoint",
  ];
  const seen = Object.fromEntries(["Succeeded", "Failed", "Cancelled", "losers", ...happenings].map((key) => [key, 0]));
  for (let seed = 1; seed <= Number(process.env.SEEDS ?? 4000); seed++) {
    try {
      const { outcome, attempts, notes } = simulate(seed);
      seen[outcome.state]++;
      if (attempts.some(({ stopped, succeeded }) => stopped && succeeded)) seen.losers++;
      for (const key of happenings) if (outcome.state === "Succeeded" && notes.join().includes(key)) seen[key]++;
    } catch (cause) {
      throw new Error(`seed ${seed}`, { cause });
    }
  }
  expect(Object.entries(seen).filter(([, count]) => count <= 50)).toEqual([]);
});
