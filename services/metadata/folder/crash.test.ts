import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readdirSync, rmdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { contentsOf, temporaryFolder } from "#lib/volume/testing/folders.ts";
import { bundle, start } from "#lib/volume/testing/processes.ts";
import { Trash } from "../folder-files/trash.ts";
import { commit, create, file, fileSet, insert, replaceFolder, storeAt } from "../testing/jobs.ts";

const writer = bundle(join(import.meta.dirname, "../testing/writer.ts"));
const startWriter = (orders) => start(process.execPath, [writer, JSON.stringify(orders)]);
const isPublished = (root) => existsSync(join(root, ".orrery/log/000000000001"));

/** A root with earlier outputs, some of them behind a link to another file system. */
function setUp() {
  const root = temporaryFolder({ one: "old", "dir/a": "old" });
  const far = temporaryFolder({ "00000": "old", "00001": "old" }, "/dev/shm");
  expect(statSync(far).dev).not.toBe(statSync(root).dev);
  symlinkSync(far, join(root, "far"));
  return { root, files: () => ({ ...contentsOf(root), ...contentsOf(far) }) };
}

const job = {
  changes: [create("t")],
  outputs: [
    file("/one", "new"),
    file("/made/two", "new"),
    fileSet("/far/{*}", "new"),
    insert("t", "row"),
    replaceFolder("/dir", ["/dir/a"], "new"),
  ],
};
const before = { one: "old", "dir/a": "old", "00000": "old", "00001": "old" };
const after = { one: "new", "dir/p00000": "new", "made/two": "new", "00000": "new" };

test("a writer killed at any step has committed all or nothing, and leaves no litter", async () => {
  const outcomes = new Set();
  for (let step = 1; ; step++) {
    const { root, files } = setUp();
    const { stdout } = await startWriter({ root, jobs: [job], halt: { before: step, how: "kill" } }).ended;
    expect(stdout).toMatch(/^(halted|done)\n$/);
    const published = isPublished(root);
    if (!published) expect(files()).toMatchObject(before);
    await Promise.all([storeAt(root).recover(), storeAt(root).recover()]);
    expect(files(), `step ${step}`).toEqual(published ? after : before);
    const store = storeAt(root);
    const table = (await store.latest()).state.tables.get("t");
    expect(table !== undefined).toBe(published);
    if (table) await store.volume.localPath(table.files[0]);
    const trash = new Trash(root);
    expect(trash.list().map((entry) => contentsOf(trash.contentOf(entry)))).toEqual(published ? [{ a: "old" }] : []);
    const staging = join(root, ".orrery/staging");
    expect(existsSync(staging) ? readdirSync(staging) : []).toEqual([]);
    if (stdout === "done\n") break;
    outcomes.add(published);
  }
  expect(outcomes.size).toBe(2);
});

test("a writer that stalls at any step never disturbs a later commit", async () => {
  for (let step = 1, stalled = true; stalled; step++) {
    const { root, files } = setUp();
    const { child, ended } = startWriter({ root, jobs: [job], halt: { before: step, how: "pause" } });
    stalled = (await Promise.race([once(child.stdout, "data"), ended]))[0] === "halted\n";
    const cameFirst = isPublished(root);
    const store = storeAt(root);
    await store.recover();
    await commit(store, { outputs: [file("/one", "later"), fileSet("/far/{*}", "later", "later")] });
    child.stdin.end();
    expect((await ended).stdout, `step ${step}`).toMatch(/done\n$/);
    expect(files(), `step ${step}`).toEqual(
      cameFirst ? { ...after, one: "later", "00000": "later", "00001": "later" } : after,
    );
  }
});

test("an obstacle put in a committed job's way is named, and the job finishes once it is gone", async () => {
  let root = "";
  for (let step = 1; !root || !isPublished(root); step++) {
    root = temporaryFolder();
    const jobs = [{ outputs: [file("/out", "new")] }];
    expect((await startWriter({ root, jobs, halt: { before: step, how: "kill" } }).ended).stdout).toBe("halted\n");
  }
  mkdirSync(join(root, "out"));
  await expect(storeAt(root).recover()).rejects.toMatchObject({
    code: "COMMIT_UNFINISHED",
    message: expect.stringContaining(join(root, "out")),
  });
  rmdirSync(join(root, "out"));
  await storeAt(root).recover();
  expect(contentsOf(root)).toEqual({ out: "new" });
});

test("processes that write at once lose no insert and mix no file set", async () => {
  const root = temporaryFolder();
  await commit(storeAt(root), { changes: [create("t")] });
  const writers = [1, 2, 3, 4].map((size) => {
    const outputs = [insert("t", "row"), fileSet("/set/{*}", ...Array(size).fill(String(size)))];
    return startWriter({ root, jobs: Array(12).fill({ outputs }) }).ended;
  });
  expect((await Promise.all(writers)).map(({ stdout }) => stdout)).toEqual(Array(4).fill("done\n"));
  expect((await storeAt(root).latest()).state.tables.get("t").files).toHaveLength(48);
  expect(readdirSync(join(root, ".orrery/tables"))).toHaveLength(48);
  const set = Object.values(contentsOf(root));
  expect(set).toEqual(Array(set.length).fill(String(set.length)));
});

test("a folder or file that the user may not write is refused before anything is committed", async () => {
  const root = temporaryFolder({ "locked/kept": "old", guarded: "old" });
  chmodSync(root, 0o777);
  chmodSync(join(root, "guarded"), 0o444);
  chmodSync(join(root, "locked"), 0o555);
  onTestFinished(() => chmodSync(join(root, "locked"), 0o755));
  for (const path of ["/locked/new/x", "/guarded"]) {
    const jobs = [{ outputs: [file("/fine", "new"), file(path, "new")] }];
    const { stdout } = await startWriter({ root, jobs, unprivileged: true }).ended;
    expect(stdout).toBe(`CANNOT_WRITE: cannot write ${root}${path}: permission denied\n`);
  }
  expect(contentsOf(root)).toEqual({ "locked/kept": "old", guarded: "old" });
});
