import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { delay } from "#lib/time/delay.ts";
import { FileCache } from "#lib/volume/cache.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { Brake } from "../usage.ts";
import { Disk } from "./disk.ts";

const mebibytes = (count) => Buffer.alloc(count * 2 ** 20, 1);

/** A disk of 10 MiB, with the cache inside the scratch folder. */
function setUp() {
  const scratch = temporaryFolder();
  const cache = new FileCache(join(scratch, "cache"), 8 * 2 ** 20);
  const write = (name, size) => {
    mkdirSync(join(scratch, name));
    writeFileSync(join(scratch, name, "file"), mebibytes(size));
    return join(scratch, name);
  };
  const read = async (version, size) => {
    const entry = cache.pin({ path: "/f", version, size: size * 2 ** 20 });
    await entry.file.fill([{ start: 0, end: size * 2 ** 20 }], async ({ start, end }, receive) =>
      receive(Buffer.alloc(end - start)),
    );
    return entry;
  };
  return { cache, write, read, disk: new Disk(scratch, cache, 10 * 2 ** 20) };
}

test("the cache gives way to shuffle output, but for what is being read", async () => {
  const { cache, write, read, disk } = setUp();
  const [pinned, idle] = [await read("a", 3), await read("b", 3)];
  cache.unpin(idle);
  disk.keep(write("one", 5));
  expect([existsSync(pinned.file.path), existsSync(idle.file.path)]).toEqual([true, false]);
  expect(() => disk.makeRoom(2 * 2 ** 20)).toThrow(expect.objectContaining({ code: "DISK_FULL", fault: "system" }));
  cache.unpin(pinned);
  disk.makeRoom(2 * 2 ** 20);
  expect(cache.heldBytes).toBe(0);
});

test("a file that has outgrown the cache counts for as long as it is read", async () => {
  const { cache, read, disk } = setUp();
  const entry = await read("a", 12);
  expect(() => disk.makeRoom(0)).toThrow(expect.objectContaining({ code: "VERTEX_TOO_LARGE", fault: "user" }));
  cache.unpin(entry);
  expect(cache.heldBytes).toBe(0);
});

test("of the attempts that fill the disk together, only the largest is stopped", async () => {
  const { write, disk } = setUp();
  const brakes = [0, 1].map(() => new Brake(new AbortController().signal));
  const untilStopped = () => delay(60_000, brakes[1].signal).catch(() => undefined);
  await Promise.all([4, 6].map((size, at) => disk.watching(write(`attempt-${at}`, size), brakes[at], untilStopped)));
  expect(brakes[0].signal.aborted).toBe(false);
  expect(() => brakes[1].throwIfPulled()).toThrow("disk of 10 MiB is full, with 4 MiB from other vertices");
});
