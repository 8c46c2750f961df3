import { chmodSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { collect, failsWith, testFiles, text } from "#lib/volume/testing/files-contract.ts";
import { contentsOf, temporaryFolder } from "#lib/volume/testing/folders.ts";
import { bundle, start } from "#lib/volume/testing/processes.ts";
import { FolderFiles } from "./folder-files.ts";
import { hasDeadHolder } from "./lock.ts";

const appender = bundle(join(import.meta.dirname, "testing/appender.ts"));

function setUp(contents = {}) {
  const root = temporaryFolder(contents);
  return { root, files: new FolderFiles(new FolderVolume(root)) };
}

describe("a plain folder", () => testFiles(() => setUp().files, { plainFolder: true }));

test("a replaced file keeps its permissions, and a link is replaced or removed without its target", async () => {
  const { root, files } = setUp({ secret: "old", "real/a": "A" });
  chmodSync(join(root, "secret"), 0o600);
  await files.write("/secret", text("new"), { overwrite: true });
  expect(statSync(join(root, "secret")).mode & 0o777).toBe(0o600);
  symlinkSync("real/a", join(root, "to-file"));
  symlinkSync("real", join(root, "to-folder"));
  await failsWith(files.move("/to-file", "/real/a", { overwrite: true }), "CANNOT_WRITE");
  await files.write("/to-file", text("own"), { overwrite: true });
  await files.remove("/to-folder", { recursive: true });
  expect(contentsOf(root)).toEqual({ secret: "new", "real/a": "A", "to-file": "own" });
});

test("links that go round or nowhere are listed, and none lets a change into .orrery", async () => {
  const { root, files } = setUp({ "a/f": "x", ".orrery/log/1": "record" });
  symlinkSync("..", join(root, "a/up"));
  symlinkSync("nowhere", join(root, "a/broken"));
  const listed = await collect(files.list("/", { recursive: true }));
  expect(listed.map(({ path }) => path)).toEqual(["/a", "/a/broken", "/a/f", "/a/up"]);
  await failsWith(files.read("/a/broken"), "CANNOT_READ");
  await files.remove("/a/broken");
  symlinkSync(".orrery/log", join(root, "door"));
  symlinkSync(".orrery/log/1", join(root, "record"));
  await failsWith(files.remove("/door/1"), "BAD_PATH");
  await failsWith(files.append("/door/1", text("x")), "CANNOT_WRITE");
  await failsWith(files.append("/record", text("x")), "BAD_PATH");
  expect(readFileSync(join(root, ".orrery/log/1"), "utf8")).toBe("record");
});

test("processes that append at once never mix their bytes", async () => {
  const { root } = setUp();
  const size = 1_500_000;
  const runs = await Promise.all(
    [..."abc"].map((letter) => start(process.execPath, [appender, root, letter, size, 6]).ended),
  );
  const log = readFileSync(join(root, "log"));
  expect(log.length).toBe(18 * size);
  for (const [at, { stdout }] of runs.entries()) {
    for (const offset of stdout.trim().split("\n").map(Number)) {
      expect(log.subarray(offset, offset + size).equals(Buffer.alloc(size, "abc"[at]))).toBe(true);
    }
  }
});

test("half an append is taken back after its process is killed", async () => {
  const { root, files } = setUp({ log: "" });
  const size = 32 * 2 ** 20;
  const length = () => statSync(join(root, "log")).size;
  while (length() % size === 0) {
    const { child, ended } = start(process.execPath, [appender, root, "a", size]);
    while (length() % size === 0) await turn();
    child.kill("SIGKILL");
    await ended;
  }
  const torn = length();
  expect(hasDeadHolder(root)).toBe(true);
  expect((await files.append("/log", text("next"))).offset).toBe(torn - (torn % size));
  expect(await files.listTrash()).toMatchObject([{ path: "/log", size: torn }]);
  expect([hasDeadHolder(root), Object.keys(contentsOf(root))]).toEqual([false, ["log"]]);
});
