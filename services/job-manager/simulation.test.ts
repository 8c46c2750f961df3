import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { JobMachine } from "./machine.ts";
import { failure, planOf, success } from "./testing/shapes.ts";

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
      return [stage, stages[stage].vertices === vertices && chance(0.6) ? "pointwise" : pick(["partition", "all"])];
    });
    stages.push({ vertices, reads, repeatable: chance(0.65) });
  }
  return planOf(...stages);
}

/** Pretend workers whose every attempt is checked as the machine starts, stops and deletes it. */
class World {
  attempts = [];
  running = [];
  commits = [];
  stopping = false;
  contents = new Map();

  constructor(plan, limits) {
    Object.assign(this, { plan, limits, machine: new JobMachine(plan, limits) });
  }

  send(event) {
    for (const effect of this.machine.step(event)) {
      assert(!this.outcome, "nothing happens after the end");
      this[effect.kind](effect, this.attempts[effect.attempt]);
    }
  }

  launch({ task }) {
    assert(!this.stopping && this.commits.length === 0);
    const stage = this.plan.stages[task.stage];
    const read = stage.inputs.flatMap((input, at) => {
      const producers = task.producers[at].map((attempt) => this.attempts[attempt]);
      const wanted =
        input.route === "pointwise" ? [task.vertex] : [...Array(this.plan.stages[input.stage].vertices).keys()];
      assert.deepEqual(
        producers.map(({ name }) => name),
        wanted.map((vertex) => `${input.stage}.${vertex}`),
      );
      return producers;
    });
    assert(read.every((producer) => producer.succeeded && !producer.released && !producer.discarded));
    // Two attempts have equal contents exactly when they are sure to give the same rows.
    const name = `${task.stage}.${task.vertex}`;
    const recipe = `${name} ${stage.repeatable ? "" : task.attempt} ${read.map(({ content }) => content)}`;
    if (!this.contents.has(recipe)) this.contents.set(recipe, this.contents.size);
    const attempt = { task, name, read, content: this.contents.get(recipe) };
    assert(!this.running.some((other) => other.name === name && !other.stopped));
    this.attempts[task.attempt] = attempt;
    assert(this.running.push(attempt) <= this.limits.tokens);
  }

  note() {}

  stop(_, attempt) {
    assert(this.running.includes(attempt));
    attempt.stopped = true;
  }

  release(_, attempt) {
    assert(attempt.succeeded && !attempt.released && !attempt.discarded);
    attempt.released = true;
  }

  discard(_, attempt) {
    assert(!this.running.includes(attempt) && !attempt.discarded);
    attempt.discarded = true;
  }

  commit({ parts }) {
    assert(!this.stopping && this.running.length === 0);
    assert.equal(this.commits.push(parts), 1);
    const winners = parts.flat().map(({ location }) => this.attempts[location]);
    const names = this.plan.stages.flatMap(({ vertices }, stage) =>
      Array.from({ length: vertices }, (_, at) => `${stage}.${at}`),
    );
    assert.deepEqual(
      winners.map(({ name }) => name),
      names,
    );
    const contentOf = new Map(winners.map(({ name, content }) => [name, content]));
    for (const winner of winners) {
      assert(winner.succeeded && !winner.stopped && !winner.discarded);
      for (const { name, content } of winner.read) assert.equal(content, contentOf.get(name), "one history");
      const isRead = this.plan.stages.some(({ inputs }) => inputs.some(({ stage }) => stage === winner.task.stage));
      assert(winner.released || !isRead, "no shuffle output is left");
      winner.committed = true;
    }
  }

  finish({ outcome }) {
    assert.equal(this.running.length, 0);
    assert(this.attempts.every((attempt) => attempt.committed || attempt.discarded));
    this.outcome = outcome;
  }

  end(attempt, result) {
    this.running.splice(this.running.indexOf(attempt), 1);
    attempt.succeeded = result.kind === "succeeded";
    this.stopping ||= result.failure?.fault === "user" && !attempt.stopped;
    this.send({ kind: "attempt-ended", attempt: attempt.task.attempt, result });
  }
}

function simulate(seed) {
  const random = randomFrom(seed);
  const { below, chance, pick } = random;
  const harsh = chance(0.25);
  const world = new World(randomPlan(random), { tokens: 1 + below(6), maxFailures: harsh ? 2 : 100 });
  let faultsLeft = below(15);
  const fault = (share) => chance(share) && faultsLeft-- > 0;
  world.send({ kind: "start" });
  for (let steps = 0; !world.outcome; steps++) {
    assert(steps < 5000, "the job ends once the faults do");
    if (world.commits.length > 0) {
      world.send({ kind: "commit-ended" });
    } else if (harsh && fault(0.02)) {
      world.stopping = true;
      world.send({ kind: "cancel" });
    } else if (fault(0.2)) {
      const victim = pick(
        world.attempts.filter(({ succeeded, released, discarded }) => succeeded && !released && !discarded),
      );
      if (victim) victim.lost = true;
    } else {
      const attempt = pick(world.running);
      assert(attempt, "an unfinished job is running something");
      const gone = attempt.read.filter(({ lost, released, discarded }) => lost || released || discarded);
      const producers = gone.slice(0, 1 + below(3)).map(({ task }) => task.attempt);
      // An attempt may have read a file before it went.
      if (gone.length > 0 && chance(0.7)) world.end(attempt, { kind: "input-lost", producers });
      else if (fault(0.05)) world.end(attempt, failure(harsh && chance(0.3) ? "user" : "system"));
      else world.end(attempt, success(attempt.task));
    }
  }
  assert(harsh || world.outcome.state === "Succeeded");
  assert.equal(world.outcome.state === "Succeeded", world.commits.length === 1);
  return world;
}

test("under any schedule of faults a job ends, and commits one consistent history or nothing", () => {
  const seen = { Succeeded: 0, Failed: 0, Cancelled: 0, losers: 0 };
  for (let seed = 1; seed <= 4000; seed++) {
    try {
      const { outcome, attempts } = simulate(seed);
      seen[outcome.state]++;
      if (attempts.some(({ stopped, succeeded }) => stopped && succeeded)) seen.losers++;
    } catch (cause) {
      throw new Error(`seed ${seed}`, { cause });
    }
  }
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(50);
});
