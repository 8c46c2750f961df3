import { expect, test } from "vitest";
import { restoreSnapshot, snapshotLines } from "./snapshot.ts";
import { machine } from "./testing/machine.ts";

function limited(storageQuota) {
  const made = machine();
  made.run("setVc", { name: "default", settings: { storageQuota } });
  return { ...made, stored: () => made.state.storedBytes.of("default") };
}

const refusal = expect.objectContaining({ code: "QUOTA_EXCEEDED" });

test("every way of growing stops at the quota, and changes nothing", () => {
  const { put, run, upload, job, stored, view } = limited(25);
  put("/a");
  put("/b");
  expect(() => put("/c")).toThrow(refusal);
  expect(() => run("append", { path: "/a", appends: [{ pieces: upload() }] })).toThrow(refusal);
  const { commit, file } = job();
  expect(() => commit({ files: [file("/out")] })).toThrow(refusal);
  expect([stored(), view().find("/c"), view().find("/out")]).toEqual([20, undefined, undefined]);
});

test("the trash counts until it is purged, and then stops counting at once", async () => {
  const { put, run, pass, stored, state } = limited(20);
  for (const path of ["/f/a", "/f/b"]) put(path, { lifetimeMs: 1000 });
  run("remove", { path: "/f", recursive: true });
  expect(() => put("/c")).toThrow(refusal);
  run("purge", { path: "/" });
  put("/c");
  expect([stored(), (await restoreSnapshot(snapshotLines(state))).storedBytes.of("default")]).toEqual([10, 10]);
  for (const ms of [2000, 86_400_000, 86_400_000]) pass(ms);
  expect(stored()).toBe(10);
});

test("above a lowered quota, a job can still replace a file by a smaller one", () => {
  const { put, run, job, stored } = limited(100);
  put("/a", { length: 90 });
  run("setVc", { name: "default", settings: { storageQuota: "0.005k" } });
  const { commit, file } = job();
  commit({ files: [file("/a")] });
  expect(stored()).toBe(10);
});

test("a job cannot write without end before it commits", () => {
  const { run, job } = limited(25);
  const { file, as } = job();
  const write = () => run("seal", { extent: file("/out").pieces[0].extent, length: 10 }, as("vertex"));
  for (const _ of [1, 2, 3]) write();
  expect(write).toThrow(refusal);
});
