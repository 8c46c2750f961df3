import { statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { FolderVolume, immutableVersion } from "./folder-volume.ts";
import { normalizePath } from "./path.ts";
import { temporaryFolder } from "./testing/folders.ts";

test.each([
  ["a/b", "/a/b"],
  ["//a/./b/", "/a/b"],
  ["/a/../b", "/b"],
  ["", "/"],
  ["/..a/.orrery2", "/..a/.orrery2"],
])("%j is the path %s", (typed, path) => expect(normalizePath(typed)).toBe(path));

test.each(["..", "/a/../../b", "a\0b", "/.orrery", "a/../.ORRERY/log", "/sub/.orrery/x"])("%j is refused", (path) => {
  expect(() => normalizePath(path)).toThrow(expect.objectContaining({ code: "BAD_PATH", fault: "user" }));
});

test("a listing is sorted, hides Orrery's folders and follows links", async () => {
  const outside = temporaryFolder({ "far.csv": "far" });
  const root = temporaryFolder({ "b.csv": "1", ".orrery/x": "", ".orrery-staged-1/x": "" });
  symlinkSync(outside, join(root, "a"));
  const volume = new FolderVolume(root);
  expect(await volume.list("/")).toMatchObject([
    { kind: "folder", path: "/a" },
    { kind: "file", path: "/b.csv", size: 1 },
  ]);
  expect(await volume.localPath(await volume.stat("a/far.csv"))).toBe(join(outside, "far.csv"));
  expect(await volume.list("/b.csv")).toEqual([]);
  expect(await volume.stat("/b.csv/c")).toBeUndefined();
});

test("a broken link fails only whoever reads it", async () => {
  const root = temporaryFolder();
  symlinkSync("nowhere", join(root, "a.csv"));
  const volume = new FolderVolume(root);
  const [link] = await volume.list("/");
  await expect(volume.localPath(link)).rejects.toThrow(/a\.csv: it is a broken link/);
});

test("an edit shows even with the same size and modification time", async () => {
  const root = temporaryFolder({ "a.csv": "1" });
  const path = join(root, "a.csv");
  const volume = new FolderVolume(root);
  utimesSync(path, 1000, 1000);
  const seen = await volume.stat("/a.csv");
  await sleep(20);
  writeFileSync(path, "2");
  utimesSync(path, 1000, 1000);
  expect(statSync(path).mtimeMs).toBe(1_000_000);
  await expect(volume.localPath(seen)).rejects.toMatchObject({ code: "INPUT_CHANGED" });
});

test("a table's file is reachable, and checked against its manifest", async () => {
  const root = temporaryFolder({ ".orrery/tables/t.parquet": "abc" });
  const file = { path: "/.orrery/tables/t.parquet", size: 3, version: immutableVersion };
  const volume = new FolderVolume(root);
  expect(await volume.localPath(file)).toBe(join(root, file.path));
  await expect(volume.localPath({ ...file, size: 4 })).rejects.toMatchObject({ code: "STORE_DAMAGED" });
});
