import { expect, test } from "vitest";
import { seenFiles } from "./editor.ts";
import { applyTransaction, emptyCatalog } from "./state.ts";

const hourMs = 3_600_000;
const of = { name: "t", tableId: "id" };
const file = (path: string) => ({ path, size: 1, version: "", rows: 1 });
const adding = (path: string, more = {}) => ({ tableWrites: [{ ...of, files: [file(path)], ...more }] });
const control = (does: string, mark = 0, ...rest) => ({
  catalogChanges: [{ kind: "transaction", does, id: "one", mark }, ...rest],
});

function after(...records) {
  const create = { kind: "create-table", table: { name: "t", id: "id", columns: [] }, ifNotExists: false };
  const blank = { job: "", time: 0, catalogChanges: [], tableWrites: [], collected: [] };
  const state = [{ catalogChanges: [create] }, ...records].reduce(
    (before, record) => applyTransaction(before, { ...blank, ...record }),
    emptyCatalog,
  );
  const paths = (files) => files.map(({ path }) => path);
  return { files: paths(state.tables.get("t").files), retired: paths(state.retired), open: state.pending.length };
}

const held = (path: string, mark = 0) => ({ ...control("hold", mark), ...adding(path) });

test("held files are in no table until the commit, and those that are taken back are retired", () => {
  const steps = [held("a"), adding("other"), held("b", 1), control("rollback", 1), held("c", 1)];
  expect(after(...steps)).toEqual({ files: ["other"], retired: ["b"], open: 1 });
  expect(after(...steps, control("commit"))).toEqual({ files: ["other", "a", "c"], retired: ["b"], open: 0 });
  expect(after(...steps, control("rollback"))).toEqual({ files: ["other"], retired: ["b", "a", "c"], open: 0 });
});

test("a step conflicts with a change that leaves the same number of files, and the same last one", () => {
  const checked = control("hold", 0, { kind: "expect", ...of, seen: seenFiles([file("old"), file("a")]) });
  const steps = [adding("old"), held("a"), checked];
  expect(after(...steps, control("commit")).files).toEqual(["old", "a"]);
  expect(() => after(...steps, adding("new", { replacesVersion: 1 }), control("commit"))).toThrow(
    "another job changed",
  );
});

test("an idle transaction is rolled back, and cannot go on or commit afterwards", () => {
  const idle = [held("a"), { time: 24 * hourMs }];
  expect(after(held("a"), { ...control("commit"), time: 23 * hourMs }).files).toEqual(["a"]);
  for (const record of [held("b"), control("commit"), control("rollback", 1)])
    expect(() => after(...idle, record)).toThrow("has been rolled back");
  expect(after(...idle, control("rollback"))).toEqual({ files: [], retired: ["a"], open: 0 });
});
