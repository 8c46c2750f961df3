// For a longer run, or to replay a failure: SEEDS=5000 FIRST_SEED=1 npx vitest run test/simulation

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { expect, test, vi } from "vitest";
import { memorySoftState } from "#lib/soft-state/memory.ts";
import { blockHeaderBytes, bytesOfBlock, decodeBlocks, parseBlockHeader } from "#lib/store/blocks.ts";
import { blobPrefix, replicaName } from "#lib/store/node-api.ts";
import { log } from "#lib/telemetry/log.ts";
import { delay } from "#lib/time/delay.ts";
import { labelBytes } from "#services/extent-node/replica-file.ts";
import { snapshotLines } from "#services/metadata/state/snapshot.ts";
import { Dice } from "../random/query-generator.ts";
import { pretendClock } from "./clock.ts";
import { World } from "./world.ts";

vi.mock("node:crypto", async (original) => {
  const randomBytes = (length) => Buffer.from(Array.from({ length }, () => Math.random() * 256));
  return { ...(await original()), randomBytes, randomUUID: () => String(Math.random()) };
});

const below = (count) => Math.floor(Math.random() * count);
const pick = (items) => items[below(items.length)];
const passing = ["UNAVAILABLE", "STORE_FULL", "EXTENT_SEALED"];

async function textOf(bytes) {
  let text = "";
  for await (const chunk of bytes) text += chunk;
  return text;
}

/** One call through some frontend. Undefined if that dies, or gives up for a reason that a fault explains. */
function through(world, work, excused = passing) {
  const run = world.runs.get(pick(world.frontends));
  if (!run) return delay(200);
  return new Promise((resolve, reject) => {
    const died = () => resolve(undefined);
    run.stopper.signal.addEventListener("abort", died);
    work(run.files)
      .then(resolve, (error) => (excused.includes(error.code) ? resolve(undefined) : reject(error)))
      .finally(() => run.stopper.signal.removeEventListener("abort", died));
  });
}

/** At every moment, each replica that the log names has synced all that is committed, unless its disk was harmed. */
function checkSynced(world) {
  const states = world.services.map((name) => world.runs.get(name)?.service.running?.replica.state);
  const state = states.find((each) => each && each.position === world.records.at(-1)?.position);
  for (const { id, replicas, length } of state?.tables.extents.values() ?? []) {
    for (const [node, generation] of Object.entries(replicas)) {
      const { bytes, synced = 0, named } = world.disks.get(node).files.get(replicaName(id, generation)) ?? {};
      let held = 0;
      for (let at = labelBytes; named && held < length && at < synced; ) {
        const header = parseBlockHeader(bytes.subarray(at));
        at += blockHeaderBytes + (header?.storedLength ?? Infinity);
        if (at <= synced) held += header.length;
      }
      assert.ok(held >= length || node === world.victim, `${node} has synced ${held} of the ${length} bytes of ${id}`);
    }
  }
}

/** Each client tries each change until it is acknowledged. */
function clients(world, seen, until) {
  const insist = async (work) => {
    for (;;) {
      const answer = await through(world, work);
      if (answer) return answer;
    }
  };
  const loop = async (step) => {
    for (let count = 0; Date.now() < until; count++) await Promise.all([step(count), delay(below(1500))]);
  };
  const appender = (name) =>
    loop(async (count) => {
      const line = `${name}${count} ${"x".repeat(below(100))}\n`;
      const { offset } = await insist((files) => files.append("/log", [Buffer.from(line)], { key: `${name}${count}` }));
      seen.appended.set(offset, line);
      seen.size = Math.max(seen.size, offset + line.length);
      const { size } = (await through(world, async (files) => (await files.stat("/log")) ?? { size: 0 })) ?? {};
      assert.ok(!(size < offset + line.length), "an answer lacks an append that was acknowledged before it");
      checkSynced(world);
    });
  const atOffsets = loop(async (count) => {
    await insist((files) => files.append("/fixed", [Buffer.from(`${count},`)], { offset: seen.fixed.length }));
    seen.fixed += `${count},`;
  });
  const replacer = loop(async (count) => {
    const [path, text] = [`/file-${count % 2}`, `version ${count}`];
    await insist((files) => files.write(path, [Buffer.from(text)], { overwrite: true, requestId: `w${count}` }));
    seen.files.set(path, text);
    if (count % 3 === 2) await insist((files) => files.purge("/"));
  });
  const reader = loop(async () => {
    const { size } = seen;
    const text = size > 0 && (await through(world, async (files) => textOf((await files.read("/log")).bytes)));
    if (typeof text !== "string") return;
    assert.ok(text.length >= size, "a read lacks an append that was acknowledged before it");
    seen.reads.push(text);
  });
  // Several batches, two of which are on their way at a time.
  const uploadLarge = async () => {
    const parts = Array.from({ length: 26 }, (_, part) => Buffer.alloc(2 ** 20, `${part},`));
    const slowly = async function* () {
      for (const part of parts) yield await delay(below(150)).then(() => part);
    };
    await insist((files) => files.write("/large", slowly(), { requestId: "large" }));
    seen.files.set("/large", parts.join(""));
  };
  return Promise.all([appender("a"), appender("b"), atOffsets, replacer, reader, below(40) === 0 && uploadLarge()]);
}

/** Anything may crash, stall or be cut off. Only one node loses bytes, since a write may have just two copies. */
async function wreak(world, until, counts) {
  const { victim } = world;
  const lasting = (undo) => void delay(below(7000)).then(undo);
  const faults = {
    crash(name = pick(world.processes)) {
      world.crash(name);
      lasting(() => world.start(name));
    },
    powerCut() {
      for (const name of world.processes) faults.crash(name);
    },
    cut(pair = [pick(world.processes), pick([...world.processes, "log"])].sort().join()) {
      world.cuts.add(pair);
      lasting(() => world.cuts.delete(pair));
    },
    stall(name = pick(world.processes)) {
      world.slow.add(name);
      lasting(() => world.slow.delete(name));
    },
    lose() {
      world.lossRate = 0.05;
      lasting(() => Object.assign(world, { lossRate: 0 }));
    },
    fill(disk = world.disks.get(pick(world.nodes))) {
      disk.isFull = true;
      lasting(() => Object.assign(disk, { isFull: false }));
    },
    wipe() {
      faults.crash(victim);
      world.disks.get(victim).files.clear();
    },
    flip: () => world.disks.get(victim).flipAByte(),
    forget: () => Object.assign(world, { shared: memorySoftState() }),
    snapshot: () =>
      void world.runs
        .get(pick(world.services))
        ?.service.running?.upkeep.backup.takeSnapshot()
        .catch(() => undefined),
  };
  while (Date.now() < until) {
    await delay(below(1500));
    const name = pick([...Object.keys(faults), "crash", "crash", "flip", "cut"]);
    counts[name] = (counts[name] ?? 0) + 1;
    faults[name]();
  }
  await delay(7000);
}

/** Every extent has three replicas, whose committed bytes are sound and the same, and the nodes hold no others. */
async function replicasAreWhole(world, state) {
  const wanted = new Set();
  for (const { id, replicas, length, unsound, copy } of state.tables.extents.values()) {
    const texts = new Set();
    for (const [node, generation] of Object.entries(replicas)) {
      wanted.add(`${node}/${replicaName(id, generation)}`);
      let text = "";
      try {
        const bytes = world.runs.get(node).replicas.read(replicaName(id, generation), { start: 0, end: length });
        for await (const block of decodeBlocks(id, bytes)) text += bytesOfBlock(block, 0, length).join("");
      } catch {
        // It counts as short.
      }
      if (text.length !== length) return false;
      texts.add(text);
    }
    assert.equal(texts.size, 1, `the replicas of ${id} differ`);
    if (length > 0 && (Object.keys(replicas).length !== 3 || unsound || copy)) return false;
  }
  return [...world.disks].every(([node, { files }]) =>
    [...files.keys()].every((name) => name.startsWith(blobPrefix) || wanted.has(`${node}/${name}`)),
  );
}

async function simulate(counts) {
  const world = new World(3 + below(3));
  const seen = { appended: new Map(), size: 0, fixed: "", files: new Map(), reads: [] };
  const until = Date.now() + 7000;
  const healed = async () => {
    await Promise.all([clients(world, seen, until), wreak(world, until, counts)]);
    const stateOf = async (name) =>
      world.runs
        .get(name)
        .service.running?.replica.current()
        .catch(() => undefined);
    for (
      let state = await stateOf("metadata-0");
      !state || !(await replicasAreWhole(world, state));
      state = await stateOf("metadata-0")
    ) {
      if (state) checkSynced(world);
      await delay(1000);
    }
  };
  const describe = () => {
    const { running, obstacle } = world.runs.get("metadata-0").service;
    const extents = [...(running?.replica.state.tables.extents.values() ?? [obstacle.message])];
    return JSON.stringify([extents, [...world.disks].map(([node, { files }]) => [node, ...files.keys()])]);
  };
  await Promise.race([healed(), delay(400_000).then(() => assert.fail(`it never healed: ${describe()}`))]);

  const read = (path) => through(world, async (files) => textOf((await files.read(path)).bytes), []);
  const log = await read("/log");
  assert.equal(
    log,
    [...seen.appended]
      .sort(([a], [b]) => a - b)
      .map(([, line]) => line)
      .join(""),
  );
  for (const [offset, line] of seen.appended) assert.ok(log.startsWith(line, offset), "an append is not at its offset");
  for (const text of seen.reads) assert.ok(log.startsWith(text), "a read gave bytes that the file does not have");
  assert.equal(await read("/fixed"), seen.fixed);
  for (const [path, text] of seen.files) assert.ok((await read(path)) === text, `${path} has other bytes`);

  // One may have started from a snapshot, and the other from the first record.
  const states = () => world.services.map((name) => world.runs.get(name).service.running?.replica.state);
  while (!states()[0] || states()[0].position !== states()[1]?.position) await delay(37);
  const [first, second] = states().map((state) => [...snapshotLines(state)].join("\n"));
  assert.equal(first, second);
  counts.appends = (counts.appends ?? 0) + seen.appended.size;
  counts.copies =
    (counts.copies ?? 0) +
    [...states()[0].tables.extents.values()].filter(({ replicas }) => Math.max(...Object.values(replicas)) > 0).length;
  return createHash("sha1").update(first).digest("hex");
}

async function runSeed(seed, counts = {}) {
  const [dice, random, clock] = [new Dice(seed), Math.random, pretendClock()];
  Math.random = () => dice.below(2 ** 32) / 2 ** 32;
  log.level = process.env.VERBOSE ? "info" : "silent";
  try {
    return await clock.run(simulate(counts));
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}`;
    throw error;
  } finally {
    clock.restore();
    Object.assign(Math, { random });
  }
}

const [firstSeed, seeds] = [Number(process.env.FIRST_SEED ?? 1), Number(process.env.SEEDS ?? 300)];

test(`appends, seals and repairs keep their promises over ${seeds} schedules`, {
  timeout: 60_000 + 300 * seeds,
}, async () => {
  const counts = {};
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) await runSeed(seed, counts);
  if (process.env.SEEDS) console.log(counts);
  expect(counts.appends).toBeGreaterThan(2 * seeds);
  expect(counts.copies).toBeGreaterThan(seeds / 10);
});

test("a seed replays its schedule", async () => {
  const ends = [await runSeed(7), await runSeed(7), await runSeed(8)];
  expect([ends[0] === ends[1], ends[0] === ends[2]]).toEqual([true, false]);
});
