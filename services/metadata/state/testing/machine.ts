import { randomUUID } from "node:crypto";
import { dueIn } from "../housekeeping.ts";
import { applyRecord } from "../machine.ts";
import { State } from "../state.ts";
import { View } from "../view.ts";

export const operator = (vc?) => ({ claims: { use: "operator" }, vc });
export const upkeep = { claims: { use: "upkeep" } };

/** The state machine, a command a record, with a clock of its own. */
export function machine() {
  const state = new State();
  let now = Date.now();
  const run = (name, input, actor = operator(), request?) => {
    const proposals = JSON.parse(JSON.stringify([{ name, input, actor, request, received: now }]));
    const [outcome] = applyRecord(state, state.position + 1, {
      version: 1,
      time: now,
      seed: `${state.position}`,
      proposals,
    });
    if (outcome.error) throw outcome.error;
    return outcome.result;
  };
  const upload = (actor = operator(), { length = 10, nodes = ["a", "b", "c"], affinity = undefined } = {}) => [
    { extent: run("allocate", { id: `e${state.position}`, nodes, affinity }, actor), start: 0, length },
  ];
  return {
    state,
    run,
    upload,
    put: (path, options = {}, actor = operator()) =>
      run("write", { path, pieces: upload(actor, options), overwrite: true, ...options }, actor),
    view: (vc = "default") => new View(state, vc),
    pass(ms) {
      now += ms;
      run("tidy", dueIn(state, now), upkeep);
    },
    /** A running job, and how to commit it. */
    job(submitter = operator(), request = {}) {
      const id = run(
        "submitJob",
        { id: randomUUID(), name: "job", language: "sql", script: "", ...request },
        submitter,
      );
      const as = (part, epoch = 1) => ({ claims: { use: "job", job: id, as: part, epoch } });
      const claim = (epoch) => run("claimJob", { id, epoch }, { claims: { use: "service", role: "job-manager" } });
      claim(0);
      const nothing = {
        files: [],
        fileSets: [],
        inputs: [],
        catalogChanges: [],
        tableWrites: [],
        tableFiles: {},
        results: [],
        stages: [],
        events: [],
      };
      const commit = (changes = {}, epoch = 1) =>
        run("commitJob", { ...nothing, statement: 0, last: true, ...changes }, as("manager", epoch));
      return { id, as, claim, commit, file: (path) => ({ path, pieces: upload(as("vertex")) }) };
    },
  };
}
