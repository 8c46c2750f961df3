import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { FileCache } from "./cache.ts";
import { CacheReader, streamOpener } from "./cache-reader.ts";
import { temporaryFolder } from "./testing/folders.ts";

const [kb, mb] = [2 ** 10, 2 ** 20];
const content = randomBytes(20 * mb);
const fileOf = (version, size) => ({ path: `/${version}`, version, size });

/** Every file is a start of `content`. Reads are recorded in kilobytes. */
function setUp(limitBytes = 100 * mb) {
  const cache = new FileCache(temporaryFolder(), limitBytes);
  const reads = [];
  const stream = {
    size: content.length,
    async *read({ start, end }, signal) {
      reads.push(`${start / kb}-${end / kb}`);
      await setImmediate();
      signal?.throwIfAborted();
      yield content.subarray(start, start + 1);
      yield content.subarray(start + 1, end);
    },
  };
  const reader = (signal?, open = async () => stream) => new CacheReader(cache, open, (path) => path, signal);
  const diskBytes = () =>
    readdirSync(cache.folder).reduce((total, name) => total + 512 * statSync(join(cache.folder, name)).blocks, 0);
  return { cache, reads, reader, diskBytes };
}

test("fetches only the missing blocks, joins neighbours, and cuts a long range into runs", async () => {
  const { reads, reader } = setUp();
  const [file, first] = [fileOf("a", 20 * mb - 512), reader()];
  const path = await first.localPath(file);
  expect([reads, statSync(path).size]).toEqual([[], file.size]);
  await first.fetch(file, [
    { start: 70 * kb, end: 80 * kb },
    { start: 130 * kb, end: 131 * kb },
    { start: file.size - 8, end: file.size + 100 },
  ]);
  expect(reads.splice(0)).toEqual(["64-192", "20416-20479.5"]);
  await reader().fetch(file, [{ start: 0, end: file.size }]);
  expect(reads).toEqual(["0-64", "192-8384", "8384-16576", "16576-20416"]);
  expect(readFileSync(path).equals(content.subarray(0, file.size))).toBe(true);
});

test("readers share one fetch of a small file, and one finishes what another gave up", async () => {
  const { reads, reader } = setUp();
  const [a, b] = [fileOf("a", kb), fileOf("b", 2 * kb)];
  await Promise.all([reader().localPath(a), reader().localPath(a)]);
  const stopper = new AbortController();
  const [givenUp, finished] = [reader(stopper.signal).localPath(b), reader().localPath(b)];
  setImmediate().then(() => stopper.abort());
  await expect(givenUp).rejects.toThrow();
  expect(readFileSync(await finished)).toEqual(content.subarray(0, 2 * kb));
  expect(reads).toEqual(["0-1", "0-2", "0-2"]);
});

test("a job that cannot open a file gets nothing from the cache", async () => {
  const { reader } = setUp();
  await reader().localPath(fileOf("a", kb));
  const stranger = reader(undefined, async () => undefined);
  await expect(stranger.localPath(fileOf("a", kb))).rejects.toMatchObject({ code: "INPUT_CHANGED" });
});

test("evicts the least recently used, but no file from under its reader", async () => {
  const { reader } = setUp(450 * kb);
  const once = async (name) => {
    const brief = reader();
    return brief.localPath(fileOf(name, 200 * kb)).finally(() => brief.close());
  };
  const paths = [await once("a"), await once("b"), await once("a"), await once("c")];
  expect(paths.map(existsSync)).toEqual([true, false, true, true]);
  const lasting = reader();
  await lasting.localPath(fileOf("a", 200 * kb));
  for (const name of "def") await once(name);
  expect(await lasting.localPath(fileOf("a", 200 * kb))).toBe(paths[0]);
  expect(readFileSync(paths[0]).equals(content.subarray(0, 200 * kb))).toBe(true);
  lasting.close();
  expect(existsSync(paths[0])).toBe(false);
});

test("a huge file that always has a reader stays near the limit", async () => {
  const { reader, diskBytes } = setUp(3 * mb);
  let previous = reader();
  for (let start = 0; start < 20 * mb; start += mb) {
    const next = reader();
    await next.fetch(fileOf("huge", 20 * mb), [{ start, end: start + mb }]);
    expect(diskBytes()).toBeLessThanOrEqual(5 * mb);
    previous.close();
    previous = next;
  }
});

test("starts empty, and deletes nothing but its own files", async () => {
  const { cache, reader } = setUp();
  await reader().localPath(fileOf("a", kb));
  writeFileSync(join(cache.folder, "notes.txt"), "");
  expect(readdirSync(new FileCache(cache.folder, mb).folder)).toEqual(["notes.txt"]);
});

test("10,000 files are opened in ten calls, and each once", async () => {
  const calls = [];
  const open = streamOpener({ open: async ({ versions }) => calls.push(versions.length) && versions.map(() => []) });
  const files = Array.from({ length: 10_000 }, (_, index) => fileOf(String(index), 0));
  await Promise.all([...files, ...files].map(open));
  expect(calls).toEqual(Array(10).fill(1000));
});

test("an erasure empties the cache once, and what is being read or decoded goes with its reader", () => {
  const { cache } = setUp();
  cache.unpin(cache.pin(fileOf("idle", kb)));
  const busy = cache.pin(fileOf("busy", kb));
  cache.forgetErased(5);
  const removed = [];
  cache.adopt("decoded from busy", kb, () => removed.push("decoded"));
  expect([readdirSync(cache.folder).length, existsSync(busy.file.path), removed]).toEqual([1, true, ["decoded"]]);
  cache.unpin(busy);
  expect(cache.heldBytes).toBe(0);
  cache.unpin(cache.pin(fileOf("later", kb)));
  cache.forgetErased(5);
  expect(readdirSync(cache.folder).length).toBe(1);
});
