import { expect, test } from "vitest";
import { machine, operator } from "./testing/machine.ts";

const minute = 60_000;
const request = { id: "e", step: "end", summary: "", tables: [], paths: ["/a.ss"], jobs: [], graceMs: 30 * minute };

function erasing() {
  const world = machine();
  const { version } = world.put("/a.ss");
  const job = world.job();
  world.put("/a.ss");
  const settle = (ms) => {
    for (const step of [ms, 1, minute, 1]) world.pass(step);
  };
  return { ...world, job, settle, isKept: () => world.state.tables.entries.get(version) !== undefined };
}

test.each(["ends", "outlasts the grace period"])("old copies wait for a job until it %s", (how) => {
  const { state, run, job, settle, isKept } = erasing();
  expect(run("purgeErased", request).trash).toBe(1);
  settle(20 * minute);
  expect([isKept(), state.settings.lastErased]).toEqual([true, undefined]);
  if (how === "ends") job.commit();
  settle(how === "ends" ? 1 : 10 * minute);
  expect([isKept(), state.tables.erasures.size]).toEqual([false, 0]);
  expect(state.settings.lastErased).toBeGreaterThan(0);
  expect([...state.tables.audit.values()].slice(-2).map(({ action }) => action)).toEqual(["erase", "erase-purged"]);
});

test("a result that a running job stores for reuse goes too, as do those of grantees", () => {
  const { run, put, job, settle, view } = erasing();
  for (const name of ["guest", "stranger"]) {
    run("createVc", { name });
    put("/_reuse/r", {}, operator(name));
  }
  run("grant", { kind: "path", name: "/a.ss", to: "guest" });
  run("purgeErased", request);
  job.commit({ files: [job.file("/_reuse/late")] });
  settle(minute);
  expect([view().stat("/_reuse"), view("guest").stat("/_reuse")]).toEqual([undefined, undefined]);
  expect(view("stranger").stat("/_reuse/r")).toBeDefined();
});

test("a dry run purges its own list at once, and takes no file from a job", () => {
  const { state, run, put, settle, view, isKept } = erasing();
  const [own] = ["e", "other"].map((id) => put(`/_erasure/${id}/0.json`));
  run("purge", { path: "/a.ss" });
  run("purgeErased", { ...request, step: "dry-run", graceMs: 0 });
  settle(1);
  expect([state.tables.entries.get(own.version), state.tables.erasures.size]).toEqual([undefined, 0]);
  expect([isKept(), view().stat("/_erasure/other")?.kind]).toEqual([true, "folder"]);
});
