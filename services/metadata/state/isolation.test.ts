import { expect, test } from "vitest";
import { machine } from "./testing/machine.ts";

test("a reader rolls back a snapshot that has expired, which stays marked so", () => {
  const { state, run, job, view, pass } = machine();
  const readersJob = () => {
    const made = job();
    state.tables.jobs.set({ ...state.tables.jobs.get(made.id), mayWrite: false });
    return made;
  };
  const first = readersJob();
  run("takeSnapshot", { id: "s", began: 0 }, first.as("manager"));
  expect(() => run("takeSnapshot", { id: "another-job/0", began: 0 }, first.as("manager"))).toThrow(/another's/);
  first.commit();
  pass(25 * 3_600_000);
  readersJob().commit({ catalogChanges: [{ kind: "transaction", does: "rollback", id: "s", mark: 0 }] });
  expect(view().pending).toEqual([{ id: "s", steps: [] }]);
});
