// What every implementation of the Files port must do.
import { createHash, randomBytes } from "node:crypto";
import { expect, test } from "vitest";

export const text = (content: string) => [Buffer.from(content)];

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function readText(files, path, options = undefined) {
  return Buffer.concat(await collect((await files.read(path, options)).bytes)).toString();
}

export const digest = (chunks) => chunks.reduce((hash, chunk) => hash.update(chunk), createHash("sha1")).digest("hex");

export const failsWith = (promise, code) => expect(promise).rejects.toMatchObject({ code });

const pathsIn = async (files, path, options = { recursive: true }) =>
  (await collect(files.list(path, options))).map((entry) => entry.path);

export async function* breaking(bytes: number) {
  yield Buffer.alloc(bytes, "x");
  throw new Error("the source broke");
}

export const oddNames = [
  "a b",
  " lead and trail ",
  "100%25 %2e%2e%2f",
  "q?x=1&y=2#z+",
  "line\nbreak\ttab\u001b",
  "back\\slash",
  "..\\..",
  "...",
  "{*}[1]*",
  "\"quo'tes`$(x);",
  "__proto__",
  "naïve 数据 🚀",
  "nai\u0308ve",
  "-rf",
];

/** `open` gives an empty tree. A plain folder keeps no expiry and no keys, and must say so. */
export function testFiles(open, { plainFolder = false } = {}) {
  const withFiles = (title, body) => test(title, async () => body(await open()));

  withFiles("a file is written, described and read in ranges", async (files) => {
    const info = await files.write("a/./b//c.txt", [Buffer.from("hello "), Buffer.alloc(0), Buffer.from("world")]);
    expect(info).toMatchObject({ kind: "file", path: "/a/b/c.txt", size: 11, version: expect.any(String) });
    expect(Math.abs(info.modified - Date.now())).toBeLessThan(60_000);
    expect(await files.stat("/a/x/../b/c.txt")).toEqual(info);
    expect(await files.stat("/a")).toMatchObject({ kind: "folder", path: "/a" });
    expect([await files.stat("/none"), await files.stat("/a/b/c.txt/d")]).toEqual([undefined, undefined]);
    const ranges = [
      {},
      { start: 6 },
      { start: 1, end: 4 },
      { start: 9, end: 99 },
      { start: 11 },
      { start: 50 },
      { end: 0 },
    ];
    const read = await Promise.all(ranges.map((range) => readText(files, "/a/b/c.txt", range)));
    expect(read).toEqual(["hello world", "world", "ell", "ld", "", "", ""]);
    expect([(await files.write("/empty", [])).size, await readText(files, "/empty")]).toEqual([0, ""]);
    await failsWith(files.read("/none"), "NOT_FOUND");
    await failsWith(files.read("/a"), "CANNOT_READ");
  });

  withFiles("many blocks arrive intact, and a reader keeps the file that it opened", async (files) => {
    const chunks = [3_000_001, 17, 6_000_000, 500_000].map((size) => randomBytes(size));
    const stream = async function* () {
      yield* chunks;
    };
    await files.write("/big", stream());
    const middle = await files.read("/big", { start: 2_999_000, end: 8_400_000 });
    expect(digest(await collect(middle.bytes))).toBe(digest([Buffer.concat(chunks).subarray(2_999_000, 8_400_000)]));
    const { bytes } = await files.read("/big");
    await files.append("/big", text("more"));
    await files.write("/big", text("other"), { overwrite: true });
    expect(digest(await collect(bytes))).toBe(digest(chunks));
  });

  withFiles("a file is replaced only when asked, and goes to the trash", async (files) => {
    const first = await files.write("/f", text("one"));
    await failsWith(files.write("/f", text("two")), "ALREADY_EXISTS");
    expect((await files.write("/f", text("two"), { overwrite: true })).version).not.toBe(first.version);
    const [entry, ...others] = await files.listTrash();
    expect([entry, others]).toMatchObject([{ kind: "file", path: "/f", size: 3 }, []]);
    await failsWith(files.restore(entry.id), "ALREADY_EXISTS");
    await files.restore(entry.id, { to: "/old/f" });
    expect([await readText(files, "/old/f"), await readText(files, "/f")]).toEqual(["one", "two"]);
    expect(await files.listTrash()).toEqual([]);
    await failsWith(files.write("/old", text("x"), { overwrite: true }), "CANNOT_WRITE");
    await failsWith(files.write("/f/below", text("x")), "CANNOT_WRITE");
  });

  withFiles("of several who create one file, one succeeds", async (files) => {
    const outcomes = await Promise.allSettled([..."abcdef"].map((letter) => files.write("/f", text(letter))));
    const winner = outcomes.findIndex(({ status }) => status === "fulfilled");
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(5).fill("ALREADY_EXISTS"));
    expect(await readText(files, "/f")).toBe("abcdef"[winner]);
  });

  withFiles("a source that breaks changes nothing", async (files) => {
    await files.write("/kept", text("kept"));
    for (const size of [10, 9_000_000]) {
      await expect(files.write("/new/f", breaking(size))).rejects.toThrow("the source broke");
      await expect(files.write("/kept", breaking(size), { overwrite: true })).rejects.toThrow("the source broke");
      await expect(files.append("/kept", breaking(size))).rejects.toThrow("the source broke");
    }
    expect([await pathsIn(files, "/"), await readText(files, "/kept"), await files.listTrash()]).toEqual([
      ["/kept"],
      "kept",
      [],
    ]);
  });

  withFiles("a listing goes by name, depth first", async (files) => {
    for (const path of ["/b", "/a.txt", "/a/z", "/a/c/d", "/B"]) await files.write(path, text("x"));
    expect(await files.makeFolder("/a/empty/")).toMatchObject({ kind: "folder", path: "/a/empty" });
    await files.makeFolder("/a");
    await failsWith(files.makeFolder("/b"), "CANNOT_WRITE");
    expect(await pathsIn(files, "/")).toEqual(["/B", "/a", "/a/c", "/a/c/d", "/a/empty", "/a/z", "/a.txt", "/b"]);
    expect(await pathsIn(files, "/a", {})).toEqual(["/a/c", "/a/empty", "/a/z"]);
    expect([await pathsIn(files, "/b"), await pathsIn(files, "/a/empty")]).toEqual([["/b"], []]);
    await failsWith(pathsIn(files, "/none"), "NOT_FOUND");
    expect(await files.check("/a", { deep: true })).toMatchObject({ healthy: true, files: 2, bytes: 2, problems: [] });
    await failsWith(files.check("/none"), "NOT_FOUND");
  });

  withFiles("an append at an offset can be repeated, and nothing else can go there", async (files) => {
    await failsWith(files.append("/log", text("x"), { offset: 1 }), "APPEND_CONFLICT");
    expect(await files.stat("/log")).toBeUndefined();
    expect(await files.append("/log", text("abc"), { offset: 0 })).toEqual({ offset: 0, length: 3, repeated: false });
    expect(await files.append("/log", text("de"))).toEqual({ offset: 3, length: 2, repeated: false });
    expect(await files.append("/log", text("abc"), { offset: 0 })).toEqual({ offset: 0, length: 3, repeated: true });
    for (const [content, offset] of [
      ["abd", 0],
      ["def", 3],
      ["f", 6],
    ]) {
      await failsWith(files.append("/log", text(content), { offset }), "APPEND_CONFLICT");
    }
    expect(await readText(files, "/log")).toBe("abcde");
  });

  withFiles("appends at once each land whole, where they were told", async (files) => {
    const records = Array.from({ length: 30 }, (_, n) => `${n}:${"x".repeat(n * 100)}\n`);
    const places = await Promise.all(records.map((record) => files.append("/log", text(record))));
    const whole = await readText(files, "/log");
    expect(places.map(({ offset, length }) => whole.slice(offset, offset + length))).toEqual(records);
    expect(whole.length).toBe(records.join("").length);
  });

  withFiles("files are joined and moved", async (files) => {
    await files.write("/in/a", text("A"));
    await files.write("/in/b", text("B"));
    expect((await files.concatenate(["/in/a", "/in/b", "/in/a"], "/out/c")).size).toBe(3);
    await failsWith(files.concatenate(["/in/a"], "/out/c"), "ALREADY_EXISTS");
    await failsWith(files.concatenate(["/in/a", "/none"], "/made/d"), "NOT_FOUND");
    await files.concatenate(["/out/c", "/in/b"], "/out/c", { overwrite: true });
    await files.append("/in/a", text("!"));
    expect(await readText(files, "/out/c")).toBe("ABAB");

    expect(await files.move("/in", "/deep/er")).toMatchObject({ kind: "folder", path: "/deep/er" });
    await failsWith(files.move("/deep", "/deep/er/inside"), "CANNOT_WRITE");
    await failsWith(files.move("/deep", "/out", { overwrite: true }), "ALREADY_EXISTS");
    await failsWith(files.move("/deep/er/a", "/out/c"), "ALREADY_EXISTS");
    await failsWith(files.move("/none", "/x"), "NOT_FOUND");
    await files.move("/deep/er/a", "/out/c", { overwrite: true });
    await files.move("/out/c", "/out/c", { overwrite: true });
    expect(await pathsIn(files, "/")).toEqual(["/deep", "/deep/er", "/deep/er/b", "/out", "/out/c"]);
    expect([await readText(files, "/out/c"), (await files.listTrash()).map(({ size }) => size)]).toEqual([
      "A!",
      [3, 4],
    ]);
  });

  withFiles("what is removed can be restored until it is purged", async (files) => {
    for (const content of ["old", "newer"]) {
      await files.write("/d/e/f", text(content));
      await failsWith(files.remove("/d"), "CANNOT_WRITE");
      expect(await files.remove("/d", { recursive: true })).toMatchObject({
        kind: "folder",
        path: "/d",
        size: content.length,
      });
    }
    await files.write("/dd", text("x"));
    await files.remove("/dd");
    for (const root of ["/", "", "/d/.."]) await failsWith(files.remove(root, { recursive: true }), "CANNOT_WRITE");
    await failsWith(files.remove("/d"), "NOT_FOUND");
    await files.restore("d");
    expect(await readText(files, "/d/e/f")).toBe("newer");
    expect(await files.purge("/d")).toMatchObject([{ path: "/d", size: 3 }]);
    await failsWith(files.restore("/d", { to: "/x" }), "NOT_FOUND");
    expect(await files.listTrash()).toMatchObject([{ path: "/dd" }]);
  });

  withFiles("any character survives in a name", async (files) => {
    for (const name of oddNames) await files.write(`/${name}/${name}`, text(name));
    expect(await pathsIn(files, "/")).toEqual(oddNames.toSorted().flatMap((name) => [`/${name}`, `/${name}/${name}`]));
    for (const name of oddNames) {
      await files.remove(`/${name}/${name}`);
      await files.restore(`/${name}/${name}`);
      expect(await readText(files, `/${name}/${name}`)).toBe(name);
    }
  });

  withFiles("no path leads out of the tree, or into Orrery's own folder", async (files) => {
    await files.write("/f", text("x"));
    await files.write("/gone", text("x"));
    await files.remove("/gone");
    for (const path of ["..", "../x", "/a/../../x", "/nul\0", "/.orrery/x", "/a/.ORRERY"]) {
      const attempts = [
        () => files.stat(path),
        () => pathsIn(files, path),
        () => files.read(path),
        () => files.write(path, text("x")),
        () => files.append(path, text("x")),
        () => files.concatenate([path], "/c"),
        () => files.concatenate(["/f"], path),
        () => files.move(path, "/m"),
        () => files.move("/f", path),
        () => files.makeFolder(path),
        () => files.remove(path),
        () => files.restore("/gone", { to: path }),
        () => files.purge(path),
        () => files.check(path),
      ];
      for (const attempt of attempts) await failsWith(attempt(), "BAD_PATH");
    }
    expect([await pathsIn(files, "/"), (await files.listTrash()).length]).toEqual([["/f"], 1]);
  });

  if (plainFolder) {
    withFiles("expiry and keys are refused by name", async (files) => {
      await expect(files.write("/f", text("x"), { lifetimeMs: 1 })).rejects.toThrow("expiry needs a cluster");
      await expect(files.expire("/f", 1)).rejects.toThrow("expiry needs a cluster");
      await expect(files.append("/f", text("x"), { key: "k" })).rejects.toThrow("an append with a key needs a cluster");
      await failsWith(files.write("/f", text("x"), { requestId: "r" }), "NEEDS_CLUSTER");
      expect(await pathsIn(files, "/")).toEqual([]);
    });
    return;
  }

  withFiles("an append with a key happens once", async (files) => {
    await files.append("/log", text("a"));
    const twice = await Promise.all([1, 2].map(() => files.append("/log", text("bc"), { key: "k/1 é" })));
    expect(twice.map(({ offset, repeated }) => [offset, repeated]).sort()).toEqual([
      [1, false],
      [1, true],
    ]);
    await failsWith(files.append("/log", text("other"), { key: "k/1 é" }), "APPEND_CONFLICT");
    expect(await readText(files, "/log")).toBe("abc");
  });

  withFiles("a change that is repeated under one id is made once", async (files) => {
    const changes = [
      (requestId) => files.write("/f", text("a"), { requestId }),
      (requestId) => files.append("/f", text("b"), { requestId }),
      (requestId) => files.append("/f", [Buffer.alloc(9_000_000)], { requestId }),
      (requestId) => files.concatenate(["/f", "/f"], "/f", { requestId, overwrite: true }),
      (requestId) => files.move("/f", "/g", { requestId }),
      (requestId) => files.remove("/g", { requestId }),
      (requestId) => files.restore("/g", { requestId }),
    ];
    for (const [at, change] of changes.entries()) expect(await change(`r${at}`)).toEqual(await change(`r${at}`));
    expect([(await files.stat("/g")).size, (await files.listTrash()).length]).toEqual([2 * 9_000_002, 1]);
  });

  withFiles("a file goes when its time comes, unless it is kept", async (files) => {
    const kept = await files.write("/kept", text("x"), { lifetimeMs: 3_600_000 });
    expect(Math.abs(kept.expires - Date.now() - 3_600_000)).toBeLessThan(60_000);
    expect((await files.expire("/kept", null)).expires).toBeUndefined();
    await files.write("/brief", text("x"));
    await files.expire("/brief", 1);
    await expect.poll(() => pathsIn(files, "/"), { timeout: 30_000 }).toEqual(["/kept"]);
  });
}
