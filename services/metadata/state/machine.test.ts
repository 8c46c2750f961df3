import { expect, test } from "vitest";
import { restoreSnapshot, snapshotLines } from "./snapshot.ts";
import { machine, operator } from "./testing/machine.ts";

const [minute, day] = [60_000, 86_400_000];
const codeOf = (work) => {
  try {
    work();
    return "succeeded";
  } catch (error) {
    return error.code;
  }
};

test("a commit that fails halfway changes nothing", () => {
  const { state, put, job } = machine();
  put("/out/a");
  put("/blocker");
  const { commit, file } = job();
  const files = [file("/out/a"), file("/new/b"), file("/blocker/c")];
  const before = [...snapshotLines(state)].slice(1);
  expect(codeOf(() => commit({ files }))).toBe("CANNOT_WRITE");
  expect([...snapshotLines(state)].slice(1)).toEqual(before);
  expect(state.namesIn("root-default")).toEqual(["blocker", "out"]);
});

test("the first of a cancellation and a commit decides", () => {
  const { state, run, job, view } = machine();
  const [early, late] = [job(), job()];
  const files = [early.file("/early"), late.file("/late")];
  run("cancelJob", { id: early.id });
  expect(codeOf(() => early.commit({ files: [files[0]] }))).toBe("JOB_ENDED");
  late.commit({ files: [files[1]] });
  expect(run("cancelJob", { id: late.id }).state).toBe("Succeeded");
  expect([view().stat("/early"), view().stat("/late").size, state.tables.extents.size]).toEqual([undefined, 10, 1]);
});

test("only the latest manager commits, each statement once, and only its job's extents", () => {
  const { job, upload, view } = machine();
  const [ours, other] = [job(), job()];
  const file = ours.file("/a");
  expect([ours.claim(1), ours.claim(1)]).toEqual([true, false]);
  expect(codeOf(() => ours.commit({ files: [file] }))).toBe("JOB_ENDED");
  for (const stolen of [other.file("/a"), { path: "/a", pieces: upload() }]) {
    expect(codeOf(() => ours.commit({ files: [stolen] }, 2))).toBe("EXTENT_SEALED");
  }
  ours.commit({ files: [file], last: false }, 2);
  ours.commit({ files: [ours.file("/again")], last: false }, 2);
  expect([view().stat("/a").size, view().stat("/again")]).toEqual([10, undefined]);
});

test("a job may not replace an input that has changed, and a set loses only its own members", () => {
  const { put, job, state, view } = machine();
  const read = put("/a");
  for (const name of ["part-00007.csv", "part-notes.csv"]) put(`/set/${name}`);
  const [first, second] = [job(), job()];
  first.commit({
    inputs: [read],
    files: [first.file("/a"), first.file("/set/part-00000.csv")],
    fileSets: ["/set/part-{*}.csv"],
  });
  expect(codeOf(() => second.commit({ inputs: [read], files: [second.file("/a")] }))).toBe("INPUT_CHANGED");
  second.commit({ inputs: [read], files: [second.file("/b")] });
  expect(state.namesIn(view().find("/set").entry.id)).toEqual(["part-00000.csv", "part-notes.csv"]);
});

test("what a running job may have seen is kept until it ends", () => {
  const { state, run, put, job, pass } = machine();
  const { version } = put("/a");
  const { commit } = job();
  run("remove", { path: "/a" });
  run("purge", { path: "/" });
  pass(day);
  expect(state.tables.entries.get(version)).toBeDefined();
  job();
  commit();
  pass(0);
  expect([state.tables.entries.get(version), state.tables.extents.size]).toEqual([undefined, 0]);
});

test("another tenant's job holds back only what it has been granted", () => {
  const { state, run, put, job, pass } = machine();
  run("createVc", { name: "guest" });
  job(operator("guest"));
  const extentsAfterExpiry = () => {
    put("/brief", { lifetimeMs: 1 });
    for (const ms of [minute, minute]) pass(ms);
    return state.tables.extents.size;
  };
  expect(extentsAfterExpiry()).toBe(0);
  run("grant", { kind: "path", name: "/", to: "guest" });
  expect(extentsAfterExpiry()).toBe(1);
});

test("a file cannot be doubled without end", () => {
  const { run, put } = machine();
  put("/0");
  const double = (round) =>
    codeOf(() => run("concatenate", { sources: [`/${round}`, `/${round}`], target: `/${round + 1}` }));
  expect(Array.from({ length: 18 }, (_, round) => double(round)).slice(-2)).toEqual(["succeeded", "CANNOT_WRITE"]);
});

test("the trash, expired files and abandoned uploads go in their time", () => {
  const { state, run, put, upload, pass, view } = machine();
  put("/folder/a");
  run("remove", { path: "/folder", recursive: true });
  put("/brief", { lifetimeMs: day });
  const pieces = upload();
  const counts = [4 * minute, 2 * minute, day, minute, 6 * day, minute].map((ms) => {
    pass(ms);
    return state.tables.extents.size;
  });
  expect(counts).toEqual([3, 2, 2, 1, 1, 0]);
  expect([view().stat("/brief"), codeOf(() => run("write", { path: "/late", pieces }))]).toEqual([
    undefined,
    "EXTENT_SEALED",
  ]);
});

test("a key attaches to a job that runs or has succeeded", () => {
  const { run, job } = machine();
  const reader = { claims: { use: "user", id: run("createToken", { role: "reader" }).id } };
  const squatter = job(reader, { key: "daily" });
  const failed = job(operator(), { key: "daily" });
  expect(failed.id).not.toBe(squatter.id);
  run("cancelJob", { id: failed.id });
  const second = job(operator(), { key: "daily" });
  expect([second.id === failed.id, job(operator(), { key: "daily" }).id]).toEqual([false, second.id]);
  second.commit();
  expect(job(operator(), { key: "daily" }).id).toBe(second.id);
});

test("a reader's job writes nothing, and old keys work only during the overlap", () => {
  const { run, job, pass } = machine();
  const as = ({ id }) => ({ claims: { use: "user", id } });
  const reader = as(run("createToken", { role: "reader" }));
  const { commit, file } = job(reader);
  expect([codeOf(() => file("/a")), codeOf(() => commit({ fileSets: ["/{*}"] })), codeOf(commit)]).toEqual([
    "FORBIDDEN",
    "FORBIDDEN",
    "succeeded",
  ]);
  run("rotateKey", { overlapMs: day });
  const newer = as(run("createToken", { role: "reader" }));
  pass(day - 1);
  job(reader);
  pass(1);
  expect([codeOf(() => job(reader)), codeOf(() => job(newer))]).toEqual(["UNAUTHENTICATED", "succeeded"]);
});

test("a grant shows its path and the way to it, and nothing beside", () => {
  const { state, run, put, view } = machine();
  run("createVc", { name: "guest" });
  const [shared, beside] = [put("/data/shared/a"), put("/data/shared-not/b"), put("/data/c")];
  const mayRead = () => [shared, beside].map(({ version }) => view("guest").mayRead(state.tables.entries.get(version)));
  const grant = { kind: "path", name: "data/shared/", to: "guest" };
  run("grant", grant);
  const guest = view("guest");
  expect([...guest.walk(guest.find("/vc"), true)].map(({ path }) => path.slice("/vc/default".length))).toEqual([
    "",
    "/data",
    "/data/shared",
    "/data/shared/a",
  ]);
  expect([guest.stat("/vc/default/data/shared/../c"), mayRead()]).toEqual([undefined, [true, false]]);
  expect(codeOf(() => put("/vc/default/data/shared/x", {}, operator("guest")))).toBe("CANNOT_WRITE");
  run("revokeGrant", grant);
  expect([view("guest").stat("/vc"), mayRead()]).toEqual([undefined, [false, false]]);
});

test("a listing goes on after any entry", () => {
  const { put, view } = machine();
  for (const path of ["/a/b/c", "/a/b/d", "/a/e", "/a-b", "/f"]) put(path);
  const after = (steps) => [...view().walk(view().find("/"), true, steps)].map(({ path }) => path);
  const all = after([]);
  expect(all).toEqual(["/a", "/a/b", "/a/b/c", "/a/b/d", "/a/e", "/a-b", "/f"]);
  for (const [index, path] of all.entries()) expect(after(path.split("/").slice(1))).toEqual(all.slice(index + 1));
});

test("a snapshot is of one moment, and one that is cut short or too new is refused", async () => {
  const { state, put } = machine();
  put("/a");
  const [lazy, lines] = [snapshotLines(state), [...snapshotLines(state)]];
  put("/a");
  expect([...snapshotLines(await restoreSnapshot(lazy))]).toEqual(lines);
  await expect(restoreSnapshot(lines.slice(0, -1))).rejects.toMatchObject({ code: "STORE_DAMAGED" });
  await expect(restoreSnapshot(['{"version":99}'])).rejects.toMatchObject({ code: "STORE_TOO_NEW" });
});

test.each(["ends", "falls silent"])("a backup keeps what it saw until it %s", (how) => {
  const { state, run, put, pass } = machine();
  const { version } = put("/a");
  const hold = run("beginBackup", {});
  run("remove", { path: "/a" });
  run("purge", { path: "/" });
  for (let round = 0; round < 3; round++) {
    pass(9 * minute);
    run("renewBackup", hold);
  }
  expect(state.tables.entries.get(version)).toBeDefined();
  if (how === "ends") run("endBackup", hold);
  else pass(10 * minute);
  pass(1);
  expect(state.tables.entries.get(version)).toBeUndefined();
});
