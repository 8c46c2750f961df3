// Rounds between two state machines. An extent stands for its bytes, so each of the far side's notes whose it has.
import fc from "fast-check";
import { expect, test } from "vitest";
import { deltaOf, heldAfter, heldIn, lacking } from "#cli/mirror/delta.ts";
import { catalogOf } from "#lib/catalog/editor.ts";
import { atSnapshot } from "#lib/catalog/snapshots.ts";
import { verified, withChecksum } from "#lib/mirror/checksum.ts";
import { lengthOf } from "#lib/store/layout.ts";
import { collect } from "#lib/volume/testing/files-contract.ts";
import { mirrorHandlers } from "#services/metadata/api/mirrors.ts";
import { restoreSnapshot, snapshotLines } from "#services/metadata/state/snapshot.ts";
import { machine, operator } from "#services/metadata/state/testing/machine.ts";

const name = "m";
const minute = 60_000;

function ask(state, operation, input = {}) {
  const session = { read: async () => ({ state, caller: { vc: "default" } }), running: { nodes: { access() {} } } };
  return mirrorHandlers[operation](input, session);
}

function codeOf(work) {
  try {
    work();
  } catch (error) {
    return error.code;
  }
}

function pair({ from = { folder: "/in" }, to = { folder: "/copies/in" } } = {}) {
  const [near, far] = [machine(), machine()];
  near.run("makeFolder", { path: "/in" });
  const { source } = near.run("announceMirror", { name, target: "far", from });
  const terms = { name, source, from, to };
  far.run("openMirror", terms);
  const origins = new Map();
  const plan = async () => {
    const copy = await ask(far.state, "showMirrorCopy", { name });
    const { contents, digest } = await ask(near.state, "showMirrorSource", { from });
    const [before, after, turn] = [heldIn(copy), heldAfter(contents), { name, mark: copy.mark }];
    return {
      parts: lacking(before, after),
      async send(part) {
        const start = part.start - lengthOf(await ask(far.state, "prepareMirrorPart", { ...turn, ...part }));
        const pieces = far.upload(operator(), { length: part.end - start });
        origins.set(pieces[0].extent, { version: part.version, start });
        far.run("stageMirrorPart", { ...turn, version: part.version, start, pieces });
      },
      commit: () => far.run("commitMirror", { ...turn, digest, ageMs: 0, ...deltaOf(before, after, contents) }),
    };
  };
  const round = async () => {
    const { parts, send, commit } = await plan();
    for (const part of parts) await send(part);
    commit();
    return parts.reduce((sum, { start, end }) => sum + end - start, 0);
  };
  const treeOf = (side, folder, versionOf) =>
    [...side.view().walk(side.view().find(folder), true)].map(({ path, entry }) => {
      const size = entry.pieces && lengthOf(entry.pieces);
      return [path.slice(folder.length), entry.modified, size, size ? versionOf(entry) : undefined];
    });
  const originOf = ({ pieces }) => {
    let offset = 0;
    for (const { extent, start, length } of pieces) {
      expect(origins.get(extent)).toEqual({ version: origins.get(pieces[0].extent).version, start: offset - start });
      offset += length;
    }
    return origins.get(pieces[0].extent).version;
  };
  return {
    ...{ near, far, terms, plan, round },
    append: (path, length) => near.run("append", { path, appends: [{ pieces: near.upload(operator(), { length }) }] }),
    original: () => treeOf(near, from.folder, ({ id }) => id),
    shown: () => treeOf(far, to.folder, originOf),
  };
}

test("whatever the source does and wherever rounds break off, the far side shows a moment and keeps nothing else", async () => {
  const path = fc
    .array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 })
    .map((steps) => `/in/${steps.join("/")}`);
  const kinds = ["put", "append", "append", "move", "move", "remove", "folder", "round", "round", "broken round"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...kinds), path, path, fc.integer({ min: 1, max: 40 })), {
    minLength: 30,
    maxLength: 60,
  });
  const holds = async (all) => {
    const { near, far, plan, round, append, original, shown } = pair();
    let committed = [];
    for (const [kind, path, to, length] of [...all, ["round"]]) {
      if (kind === "round") {
        await round();
        committed = original();
      } else if (kind === "broken round") {
        const { parts, send } = await plan();
        for (const part of parts) await send({ ...part, end: Math.min(part.end, part.start + length) });
      } else
        codeOf(() => {
          near.pass(1);
          if (kind === "put")
            near.run("write", { path, overwrite: true, pieces: length < 5 ? [] : near.upload(operator(), { length }) });
          else if (kind === "append") append(path, length);
          else if (kind === "move") near.run("move", { from: path, to, overwrite: true });
          else near.run(kind === "folder" ? "makeFolder" : "remove", { path, recursive: true });
        });
      expect(shown()).toEqual(committed);
    }
    far.pass(minute);
    const entries = [...far.state.tables.entries.values()];
    const used = new Set(entries.flatMap(({ pieces = [] }) => pieces.map(({ extent }) => extent)));
    expect([entries.length, far.state.tables.extents.size, far.state.tables.trash.size]).toEqual([
      committed.length + 3,
      used.size,
      0,
    ]);
    expect(far.state.storedBytes.of("default")).toBe(committed.reduce((sum, [, , size = 0]) => sum + size, 0));
  };
  await fc.assert(fc.asyncProperty(steps, holds), { seed: 1, numRuns: 60 });
});

test("only new bytes are sent, and a file that grows in every round stays one stream of few pieces", async () => {
  const { near, far, round, append, original, shown } = pair();
  append("/in/logs/a", 1000);
  expect(await round()).toBe(1000);
  const { version } = far.view().stat("/copies/in/logs/a");
  for (let count = 0; count < 300; count++) {
    append("/in/logs/a", 7);
    expect(await round()).toBe(7);
  }
  near.run("move", { from: "/in/logs", to: "/in/old" });
  expect([await round(), shown()]).toEqual([0, original()]);
  const { entry } = far.view().find("/copies/in/old/a");
  expect(entry.id).toBe(version);
  expect(entry.pieces.length).toBeLessThan(10);
});

test("a snapshot on the far side keeps a table as it was, with its file, until its transaction ends", async () => {
  const { near, far, round } = pair({ from: { database: "master" }, to: { database: "master" } });
  const table = { name: "t", id: "t", columns: [] };
  const replaceRows = async () => {
    const [job, held] = [near.job(), near.view().tables[0]?.files ?? []];
    const files = [{ path: "new", version: "new", size: 10, rows: 1 }];
    job.commit({
      catalogChanges: [{ kind: "create-table", table, ifNotExists: true }].slice(held.length),
      tableWrites: [{ name: "t", tableId: "t", files, removed: held.map(({ path }) => path) }],
      tableFiles: { new: job.file("").pieces },
    });
    await round();
  };
  await replaceRows();
  const [[first], reading] = [far.view().tables, far.job()];
  far.run("takeSnapshot", { id: "s", began: 0 }, reading.as("manager"));
  reading.commit();
  await replaceRows();
  const isStored = () => {
    far.pass(minute);
    return far.state.tables.entries.get(first.files[0].version) !== undefined;
  };
  const { tables, pending } = far.view();
  expect([atSnapshot(catalogOf(tables, [], [], pending), "s").tables.get("t"), isStored()]).toEqual([first, true]);
  far.job().commit({ catalogChanges: [{ kind: "transaction", does: "commit", id: "s", mark: 0 }] });
  expect(isStored()).toBe(false);
});

test("of two runners, both may send, and only one commits", async () => {
  const { plan, append, original, shown } = pair();
  append("/in/a", 10);
  const older = await plan();
  append("/in/a", 10);
  const newer = await plan();
  for (const runner of [older, newer, older]) await runner.send(runner.parts[0]);
  newer.commit();
  expect(codeOf(older.commit)).toBe("MIRROR_CONFLICT");
  await expect(older.send(older.parts[0])).rejects.toMatchObject({ code: "MIRROR_CONFLICT" });
  expect(shown()).toEqual(original());
});

test("a commit whose bytes have not all arrived changes nothing, and a snapshot keeps those that have", async () => {
  const { far, plan, append, shown } = pair();
  append("/in/a", 10);
  const { parts, send, commit } = await plan();
  await send({ ...parts[0], end: 4 });
  expect([codeOf(commit), shown()]).toEqual(["BAD_REQUEST", []]);
  const copy = await ask(await restoreSnapshot(snapshotLines(far.state)), "showMirrorCopy", { name });
  expect(copy.sizes).toEqual([[parts[0].version, 4]]);
});

test("nothing else changes the copy until the mirror is stopped, and then its files expire", async () => {
  const { near, far, round } = pair();
  near.put("/in/sub/a", { lifetimeMs: 10 * minute });
  await round();
  far.put("/copies/beside");
  const file = "/copies/in/sub/a";
  const changes = [
    () => far.put("/copies/in/new"),
    () => far.run("append", { path: file, appends: [{ pieces: far.upload() }] }),
    () => far.run("expire", { path: file, lifetimeMs: 20 * minute }),
    () => far.run("makeFolder", { path: "/copies/in/sub/more" }),
    () => far.run("move", { from: "/copies/beside", to: "/copies/in/beside" }),
    (job = far.job()) => job.commit({ files: [job.file(file)] }),
    () => far.run("move", { from: "/copies", to: "/moved" }),
  ];
  const removals = ["/copies", "/copies/in", file].map((path) => () => far.run("remove", { path, recursive: true }));
  expect(new Set([...changes, ...removals].map(codeOf))).toEqual(new Set(["MIRRORED"]));
  expect(far.view().stat(file).expires).toBeUndefined();
  far.run("stopMirror", { name });
  expect(far.view().stat(file).expires).toBe(near.view().stat("/in/sub/a").expires);
  expect(new Set(changes.map(codeOf))).toEqual(new Set([undefined]));
  await expect(round()).rejects.toMatchObject({ code: "NO_MIRROR" });
});

test("a mirror of the root leaves room for reused results", async () => {
  const all = { folder: "/", everyDatabase: true };
  const { near, far, round } = pair({ from: all, to: all });
  near.put("/_reuse/near");
  far.put("/_reuse/far");
  await round();
  expect(["/in", "/_reuse/far", "/_reuse/near"].map((path) => far.view().stat(path)?.kind)).toEqual([
    "folder",
    "file",
    undefined,
  ]);
  expect(codeOf(() => far.put("/other"))).toBe("MIRRORED");
});

test("a mirror of the root leaves out an erasure's subjects", async () => {
  const { near, far, round } = pair({ from: { folder: "/" }, to: { folder: "/" } });
  near.put("/_erasure/one/0.json");
  expect([await round(), far.view().stat("/_erasure")]).toEqual([0, undefined]);
});

test("an erasure at the source purges the far side once, and passes on to its mirrors", async () => {
  const { near, far, round } = pair();
  const erase = (id, step = "end") =>
    near.run("purgeErased", { id, step, summary: "", tables: [], paths: [], jobs: [], graceMs: 0 });
  const erasures = () => [...far.state.tables.audit.values()].filter(({ action }) => action.startsWith("erase"));
  const settle = (ms) => {
    for (const step of [ms, 1, minute, 1]) far.pass(step);
  };
  near.put("/in/a.ss");
  erase("before-the-first-commit");
  await round();
  erase("tried", "dry-run");
  await round();
  expect(erasures()).toEqual([]);

  far.run("announceMirror", { name: "onward", target: "third", from: { folder: "/copies" } });
  far.put("/_reuse/r");
  const { version } = far.view().stat("/copies/in/a.ss");
  far.job();
  near.put("/in/a.ss");
  await round();
  const from = { folder: "/in" };
  const { cursor, digest } = await ask(near.state, "showMirrorSource", { from });
  erase("e");
  expect((await ask(near.state, "showMirrorSource", { from, cursor, digest })).contents).toBeDefined();
  await round();
  await round();
  expect(far.view().stat("/_reuse")).toBeUndefined();
  // The source's grace period does not cut the far side's job short.
  settle(60 * minute);
  expect(far.state.tables.entries.get(version)).toBeDefined();
  settle(5 * 60 * minute);
  expect([far.state.tables.entries.get(version), far.state.settings.lastErased > 0]).toEqual([undefined, true]);
  expect(erasures().map(({ action }) => action)).toEqual(["erase", "erase-purged"]);
  const onward = await ask(far.state, "showMirrorSource", { from: { folder: "/copies" } });
  expect(onward.contents.erasures).toEqual([{ id: "e", tables: [] }]);
});

test("a mirror takes only an empty place of its own, from the source that it began with", async () => {
  const { near, far, terms, round } = pair();
  far.put("/full/a");
  const open = (changes, side = far) => codeOf(() => side.run("openMirror", { ...terms, ...changes }));
  const into = (folder, side) => open({ name: "other", to: { folder } }, side);
  expect([into("/full"), into("/full/a"), into("/copies"), into("/copies/in/x"), into("/in/x", near)]).toEqual([
    ...["NOT_EMPTY", "CANNOT_WRITE", "MIRRORED", "MIRRORED", "BAD_REQUEST"],
  ]);
  expect([open({}), open({ source: "x" }), open({ from: { folder: "/" } })]).toEqual([
    undefined,
    "MIRROR_MISMATCH",
    "MIRROR_MISMATCH",
  ]);
  near.state.adjust({ recoveries: 1 });
  expect(open(near.run("announceMirror", { name, target: "far", from: terms.from }))).toBe("MIRROR_MISMATCH");
  near.run("remove", { path: "/in" });
  await expect(round()).rejects.toMatchObject({ code: "NOT_FOUND" });
  await expect(ask(near.state, "showMirrorSource", { from: { database: "none" } })).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
});

test("an idle source is not listed, and a change outside the folder sends no listing", async () => {
  const { near, terms } = pair();
  near.put("/in/a");
  const { cursor, digest } = await ask(near.state, "showMirrorSource", terms);
  const again = (known = digest) => ask(near.state, "showMirrorSource", { ...terms, cursor, digest: known });
  near.run("createVc", { name: "other" });
  near.put("/b", {}, operator("other"));
  expect(await again("taken on trust")).toMatchObject({ digest: "taken on trust" });
  near.put("/b");
  expect(await again()).toMatchObject({ digest, contents: undefined });
  near.run("expire", { path: "/in/a", lifetimeMs: minute });
  expect((await again()).contents.entries).toHaveLength(1);
});

test("a part passes however it is cut, and not if it is damaged, short, long or misplaced", async () => {
  const part = { version: "v", start: 5, end: 10 };
  const sent = Buffer.concat(await collect(withChecksum(part, [Buffer.from("hello")])));
  const take = async (chunks, as = part) => `${Buffer.concat(await collect(verified(name, as, chunks)))}`;
  for (let at = 0; at < sent.length; at++) {
    expect(await take([sent.subarray(0, at), sent.subarray(at)])).toBe("hello");
    for (const bad of [sent.subarray(0, at), sent.with(at, sent[at] ^ 1)])
      await expect(take([bad])).rejects.toMatchObject({ code: "BAD_CHECKSUM" });
  }
  await expect(take([sent, Buffer.from("!")])).rejects.toMatchObject({ code: "BAD_CHECKSUM" });
  await expect(take([sent], { ...part, start: 0, end: 5 })).rejects.toMatchObject({ code: "BAD_CHECKSUM" });
});
