import assert from "node:assert/strict";
import { JobMachine } from "../machine.ts";
import { attemptsIn, graphSnapshotSchema } from "../snapshot.ts";

const partitionsOf = ({ vertex, partitions }) => partitions ?? { start: vertex, end: vertex + 1 };

/** Pretend workers whose every attempt is checked as the machine starts, stops and deletes it. */
export class World {
  attempts = [];
  running = [];
  commits = [];
  notes = [];
  stopping = false;
  numbers = new Map();

  constructor(plan, limits) {
    Object.assign(this, { plan, limits, machine: new JobMachine(plan, limits) });
  }

  send(event) {
    for (const effect of this.machine.step(event)) {
      assert(!this.outcome, "nothing happens after the end");
      this[effect.kind](effect, this.attempts[effect.attempt]);
    }
  }

  numberOf(...recipe) {
    const text = JSON.stringify(recipe);
    if (!this.numbers.has(text)) this.numbers.set(text, this.numbers.size);
    return this.numbers.get(text);
  }

  launch({ task, preference }) {
    assert(!this.stopping && this.commits.length === 0 && !this.attempts[task.attempt]);
    const inputs = task.producers.map((attempts) => attempts.map((attempt) => this.attempts[attempt]));
    const read = inputs.flat();
    assert(read.every((producer) => producer.succeeded && !producer.released && !producer.discarded));
    // Two attempts have one name when they do the same work, and one content when they are sure to give the same rows.
    const name = this.numberOf(
      task.stage,
      partitionsOf(task),
      read.map((producer) => producer.name),
    );
    const chance = this.plan.stages[task.stage].repeatable ? "" : task.attempt;
    const content = this.numberOf(
      name,
      chance,
      read.map((producer) => producer.content),
    );
    const rivals = this.running.filter((other) => other.name === name && !other.stopped);
    assert.equal(rivals.length, preference.spare ? 1 : 0);
    assert(rivals.every(({ worker }) => preference.avoid.includes(worker)));
    this.attempts[task.attempt] = { task, name, inputs, read, content };
    assert(this.running.push(this.attempts[task.attempt]) <= this.limits.tokens);
  }

  adopt(_, attempt) {
    attempt.stopped = false;
    this.running.push(attempt);
  }

  note({ message }) {
    this.notes.push(message);
  }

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
    const stages = parts.map((ofStage) => ofStage.map(({ location }) => this.attempts[location]));
    const contentOf = new Map(stages.flat().map(({ name, content }) => [name, content]));
    for (const [index, winners] of stages.entries()) {
      this.checkCoverage(this.plan.stages[index], winners, stages);
      assert.deepEqual(
        winners.map(({ task }) => task.vertex === 0),
        winners.map((_, at) => at === 0),
        "one header",
      );
      const isRead = this.plan.stages.some(({ inputs }) => inputs.some(({ stage }) => stage === index));
      for (const winner of winners) {
        assert(winner.succeeded && !winner.stopped && !winner.discarded);
        assert(!winner.gone || this.plan.outputs[index].target.kind !== "result", "the rows can be fetched");
        for (const { name, content } of winner.read) assert.equal(content, contentOf.get(name), "one history");
        assert(winner.released || !isRead, "no shuffle output is left");
        winner.committed = true;
      }
    }
  }

  /** Each partition is read once. Its readers share out the producers of at most one input, and read the others whole. */
  checkCoverage({ vertices, inputs, freedom }, winners, stages) {
    const namesOf = (attempts) => attempts.map(({ name }) => name).join();
    for (let partition = 0; partition < vertices; partition++) {
      const readers = winners.filter(
        ({ task }) => partitionsOf(task).start <= partition && partition < partitionsOf(task).end,
      );
      const divided = inputs.flatMap(({ stage, route }, at) => {
        const wanted = namesOf(route === "pointwise" ? [stages[stage][partition]] : stages[stage]);
        if (readers.every((reader) => namesOf(reader.inputs[at]) === wanted)) return [];
        assert(route === "partition" && freedom.divisible.includes(at));
        assert.equal(namesOf(readers.flatMap((reader) => reader.inputs[at])), wanted);
        return at;
      });
      assert(divided.length === 1 || (divided.length === 0 && readers.length === 1));
    }
    if (freedom?.divisible.length) return;
    const starts = winners.map(({ task }) => partitionsOf(task).start);
    assert.deepEqual(
      starts,
      starts.toSorted((a, b) => a - b),
      "ranges stay in order",
    );
  }

  finish({ outcome }) {
    assert.equal(this.running.length, 0);
    assert(this.attempts.every((attempt) => attempt.committed || attempt.discarded || attempt.disowned));
    this.outcome = outcome;
  }

  place(attempt, worker) {
    attempt.worker = worker;
    this.send({ kind: "attempt-placed", attempt: attempt.task.attempt, worker });
  }

  end(attempt, result) {
    this.running.splice(this.running.indexOf(attempt), 1);
    attempt.succeeded = result.kind === "succeeded";
    this.stopping ||= result.failure?.code === "BROKEN" && result.failure.fault === "user" && !attempt.stopped;
    this.send({ kind: "attempt-ended", attempt: attempt.task.attempt, result });
  }

  kill(worker) {
    for (const attempt of this.attempts) if (attempt?.worker === worker) attempt.gone = true;
    this.send({ kind: "worker-lost", worker });
  }

  checkpoint() {
    const snapshot = this.machine.snapshot();
    if (snapshot) this.saved = graphSnapshotSchema.parse(JSON.parse(JSON.stringify(snapshot)));
  }

  /** The job manager dies, having gone on for a while since its last checkpoint. */
  replaceManager() {
    const snapshot = this.saved;
    const kept = new Set(attemptsIn(snapshot).map(({ attempt }) => attempt));
    const released = snapshot.flatMap(({ vertices }) =>
      vertices.flatMap((at) => (at.released ? at.winner.attempt : [])),
    );
    const missing = new Set();
    this.attempts.forEach((attempt, id) => {
      attempt.gone ||= attempt.discarded;
      attempt.lost ||= attempt.released;
      if (kept.has(id) && attempt.gone) missing.add(id);
      attempt.disowned = !kept.has(id) || attempt.gone;
      attempt.discarded = !kept.has(id);
      attempt.released = released.includes(id);
    });
    Object.assign(this, { running: [], commits: [], stopping: false });
    const limits = { ...this.limits, firstAttempt: this.attempts.length };
    this.machine = new JobMachine(this.plan, limits, { snapshot, missing });
    this.send({ kind: "start" });
  }
}
