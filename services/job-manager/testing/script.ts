import { JobMachine } from "../machine.ts";
import { failure, success } from "./shapes.ts";

/** Drives a machine in words. An attempt is named stage.vertex, with a prime for each earlier attempt of that name. */
export function script(plan, options = {}) {
  const limits = { tokens: 10, maxFailures: 3, maxLosses: 8, ...options };
  let machine = new JobMachine(plan, limits);
  const launches = new Map();
  const names = new Map();
  const task = (name) => launches.get(name).task;
  const word = (effect) => {
    switch (effect.kind) {
      case "launch": {
        let name = `${effect.task.stage}.${effect.task.vertex}`;
        while (launches.has(name)) name += "'";
        launches.set(name, effect);
        names.set(effect.task.attempt, name);
        return `launch ${name}`;
      }
      case "note":
        job.notes.push(effect.message);
        return [];
      case "commit":
        return `commit ${effect.parts.flat().map((part) => names.get(Number(part.location)))}`;
      case "finish":
        job.outcome = effect.outcome;
        return effect.outcome.state;
      default:
        return `${effect.kind} ${names.get(effect.attempt)}`;
    }
  };
  const send = (event) => machine.step(event).flatMap(word).join("; ");
  const end = (name, result) => send({ kind: "attempt-ended", attempt: task(name).attempt, result });
  const job = {
    notes: [],
    send,
    end,
    task,
    preference: (name) => launches.get(name).preference,
    start: () => send({ kind: "start" }),
    tick: (now) => send({ kind: "tick", now }),
    /** From { attempt: worker }. */
    place(workers) {
      for (const [name, worker] of Object.entries(workers)) {
        send({ kind: "attempt-placed", attempt: task(name).attempt, worker });
      }
    },
    succeed: (...all) => all.map((name) => end(name, success(task(name)))).at(-1),
    /** From { attempt: the sizes of its partitions }. */
    produce: (sizes) =>
      Object.entries(sizes)
        .map(([name, bytes]) => end(name, success(task(name), bytes)))
        .at(-1),
    fail: (name, fault) => end(name, failure(fault)),
    lose: (name, ...lost) => end(name, { kind: "input-lost", producers: lost.map((at) => task(at).attempt) }),
    reads: (name) => task(name).producers.map((attempts) => attempts.map((attempt) => names.get(attempt))),
    /** Goes on in a new machine, from a snapshot of this one. */
    handOver(...missing) {
      const snapshot = JSON.parse(JSON.stringify(machine.snapshot()));
      const inheritance = { snapshot, missing: new Set(missing.map((name) => task(name).attempt)) };
      machine = new JobMachine(plan, { ...limits, firstAttempt: 1000 }, inheritance);
      return job.start();
    },
  };
  return job;
}
