import {
  chmodSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { emptyCatalog, previewCatalog } from "#lib/catalog/state.ts";
import { trashMs } from "#lib/catalog/trash.ts";
import { FileLog } from "#lib/log/file-log.ts";
import { contentsOf, temporaryFolder } from "#lib/volume/testing/folders.ts";
import { commit, create, drop, file, fileSet, insert, overwrite, planOf, storeAt } from "../testing/jobs.ts";

function setUp(files, graceMs) {
  const root = temporaryFolder(files);
  return { root, store: storeAt(root, graceMs) };
}

async function tableOf(root, name) {
  const store = storeAt(root);
  const table = (await store.latest()).state.tables.get(name);
  return (
    table && Promise.all(table.files.map(async (file) => readFileSync(await store.volume.localPath(file), "utf8")))
  );
}

test("one commit publishes files, file sets, tables and rows", async () => {
  const { root, store } = setUp();
  const outputs = [file("a/b/one.txt", "x", "", "y"), fileSet("/set/p{*}.txt", "0", "1"), insert("t", "r", "")];
  const written = await commit(store, { changes: [create("t")], outputs });
  expect(written).toEqual(["/a/b/one.txt", "/set/p00000.txt", "/set/p00001.txt"]);
  expect(contentsOf(root)).toEqual({ "a/b/one.txt": "xy", "set/p00000.txt": "0", "set/p00001.txt": "1" });
  expect(await tableOf(root, "t")).toEqual(["r"]);
  expect(readdirSync(join(root, ".orrery/staging"))).toEqual([]);
});

test("a file set replaces the earlier set, and spares the user's own files", async () => {
  const own = { "notes.csv": "mine", "2024.csv": "mine", "20240101.csv": "mine", "00001.csv.bak": "mine" };
  const { root, store } = setUp(own);
  await commit(store, { outputs: [fileSet("/{*}.csv", "a", "b", "c")] });
  await commit(store, { outputs: [fileSet("/{*}.csv", "d"), file("/00002.csv", "e")] });
  expect(contentsOf(root)).toEqual({ ...own, "00000.csv": "d", "00002.csv": "e" });
});

test("a replaced file keeps its permissions, and a link's target is left alone", async () => {
  const { root, store } = setUp({ secret: "old", january: "kept" });
  chmodSync(join(root, "secret"), 0o600);
  symlinkSync("january", join(root, "latest"));
  await commit(store, { outputs: [file("/secret", "new"), file("/latest", "new")] });
  expect(statSync(join(root, "secret")).mode & 0o777).toBe(0o600);
  expect(contentsOf(root)).toEqual({ secret: "new", january: "kept", latest: "new" });
});

test.each([
  [[file("/folder", "")], /it is a folder/],
  [[file("/old/below/x", "")], /old is a file, not a folder/],
  [[file("/broken/x", "")], /broken link/],
  [[file(`/new/${"é".repeat(128)}`, "")], /name too long/],
  [[file("/folder/x", ""), file("/alias/x", "")], /two of the job's outputs/],
  [[fileSet("/{*}", "", ""), file("/00001", "")], /two of the job's outputs/],
  [[file("/a/b", ""), file("/a", "")], /also writes .* as a file/],
  [[file("/store/log/x", "")], /Orrery's own/],
])("what could not be finished is refused whole (%#)", async (outputs, message) => {
  const { root, store } = setUp({ old: "old", "folder/kept": "kept" });
  for (const [name, target] of Object.entries({ broken: "nowhere", alias: "folder", store: ".orrery" })) {
    symlinkSync(target, join(root, name));
  }
  const job = { changes: [create("t")], outputs: [file("/old", "new"), file("/new/folder", "new"), ...outputs] };
  await expect(commit(store, job)).rejects.toMatchObject({
    code: "CANNOT_WRITE",
    message: expect.stringMatching(message),
  });
  expect(contentsOf(root)).toEqual({ old: "old", "folder/kept": "kept" });
  expect(existsSync(join(root, ".orrery"))).toBe(false);
});

test("a cancelled job commits nothing", async () => {
  const { root, store } = setUp();
  const job = { outputs: [file("/a", "1", "2")] };
  await expect(commit(store, job, AbortSignal.abort())).rejects.toMatchObject({ code: "CANCELLED" });
  expect(readdirSync(root)).toEqual([]);
});

test("a job may overwrite its input, and of two that do only one commits", async () => {
  const { root, store } = setUp({ counter: "0" });
  const inputs = [await store.volume.stat("/counter")];
  const jobs = ["a", "b"].map((text) => commit(storeAt(root), { inputs, outputs: [file("/counter", text)] }));
  const outcomes = await Promise.all(
    jobs.map((job) =>
      job.then(
        () => "won",
        ({ code }) => code,
      ),
    ),
  );
  expect(outcomes.toSorted()).toEqual(["INPUT_CHANGED", "won"]);
  expect(contentsOf(root)).toEqual({ counter: "ab"[outcomes.indexOf("won")] });
});

test("a plan compiled beside a commit of its inputs is found out", async () => {
  const { store } = setUp();
  const before = await store.latest();
  await commit(store, { outputs: [fileSet("/{*}", "a", "b")] });
  const plan = planOf({ inputs: [await store.volume.stat("/00000")] });
  expect(await store.inputTouchedSince(before, plan)).toBe("/00000");
  expect(await store.inputTouchedSince(await store.latest(), plan)).toBeUndefined();
});

test.each([
  ["created", { changes: [create("t", { id: "other" })] }],
  ["changed", { outputs: [overwrite("t", 0, "x")] }],
  ["dropped", { outputs: [insert("gone", "x")] }],
  ["dropped", { changes: [drop("gone")] }],
  ["replaced", { changes: [{ ...drop("t"), tableId: "earlier" }] }],
])("a job conflicts with one that %s its table", async (what, { changes, outputs = [] }) => {
  const { root, store } = setUp();
  await commit(store, { changes: [create("t")], outputs: [insert("t", "row")] });
  const job = { changes, outputs: [...outputs, file("/out", "x")] };
  await expect(commit(store, job)).rejects.toThrow(`another job ${what} the table`);
  expect(contentsOf(root)).toEqual({});
  expect(await tableOf(root, "t")).toEqual(["row"]);
});

test("IF EXISTS and IF NOT EXISTS yield to a job that came first", async () => {
  const { root, store } = setUp();
  await commit(store, { changes: [create("t", { id: "first" })] });
  await commit(store, {
    changes: [drop("gone", true), create("t", { ifNotExists: true })],
    outputs: [insert("t", "x")],
  });
  expect(await tableOf(root, "t")).toEqual([]);
});

test("a table's old files outlive it by the grace period, and an external table's for good", async () => {
  const { root, store } = setUp({ "raw.csv": "mine" });
  const tableFiles = () => Object.values(contentsOf(join(root, ".orrery/tables"))).sort();
  const external = { location: "/raw.csv", format: { kind: "parquet", internal: false } };
  await commit(store, {
    changes: [create("t"), create("u"), create("e", { external })],
    outputs: [insert("t", "a"), insert("u", "b")],
  });
  await commit(store, { changes: [drop("u"), drop("e")], outputs: [overwrite("t", 1, "c")] });
  await storeAt(root).recover();
  expect(tableFiles()).toEqual(["a", "b", "c"]);
  await commit(storeAt(root, 0), { changes: [create("v")] });
  expect(tableFiles(), "what was overwritten is in the trash").toEqual(["a", "c"]);
  vi.setSystemTime(Date.now() + trashMs);
  onTestFinished(() => void vi.useRealTimers());
  for (const name of ["w", "x"]) await commit(storeAt(root, 0), { changes: [create(name)] });
  expect(tableFiles()).toEqual(["c"]);
  expect((await store.latest()).state.retired).toEqual([]);
  expect(contentsOf(root)).toEqual({ "raw.csv": "mine" });
});

test("a start reads the snapshot and not the history before it, also in a copy of the folder", async () => {
  const { root, store } = setUp();
  await commit(store, { changes: [create("t")] });
  const rows = Array.from({ length: 40 }, (_, row) => `row ${row}`);
  for (const row of rows) await commit(store, { outputs: [insert("t", row)] });
  const copy = temporaryFolder();
  cpSync(root, copy, { recursive: true });
  writeFileSync(join(copy, ".orrery/log/000000000005"), "unreadable");
  expect(await tableOf(copy, "t")).toEqual(rows);
});

test("a transaction of a newer version is refused", async () => {
  const { root, store } = setUp();
  await new FileLog(join(root, ".orrery/log")).append({ position: 1, body: '{"version":99}' });
  await expect(store.recover()).rejects.toMatchObject({ code: "STORE_TOO_NEW" });
});

test("a preview leaves the catalog as it was", () => {
  const first = previewCatalog(emptyCatalog, [create("t")]);
  expect([...previewCatalog(first, [drop("t"), create("u")]).tables.keys()]).toEqual(["u"]);
  expect([...first.tables.keys()]).toEqual(["t"]);
});
