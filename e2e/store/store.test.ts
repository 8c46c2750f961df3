// The store's own upkeep, on real processes.
import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { basename, join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { send } from "#lib/http/request.ts";
import { encodeBlocks } from "#lib/store/blocks.ts";
import { issueGrant } from "#lib/store/grants.ts";
import { writeStream } from "#lib/store/writer.ts";
import { storageKeyOf } from "#services/metadata/tokens.ts";
import { eventually, startCluster } from "#test/cluster/testing/cluster.ts";
import { flipByte, replicasIn } from "#test/cluster/testing/damage.ts";

const megabyte = 2 ** 20;
const flags = ["--workers", "1", "--node-capacity", "60MB"];
let cluster: Awaited<ReturnType<typeof startCluster>>;
let client: OrreryClient;

beforeAll(async () => {
  cluster = await startCluster(flags);
  client = new OrreryClient(cluster);
});
afterAll(() => cluster.stop());

const read = async (path, range = {}) => buffer((await client.files.read(path, range)).bytes);
const nodes = () => cluster.processes("extent-node");
const piecesOf = async (path) =>
  (await cluster.metadata().open({ versions: [(await client.files.stat(path)).version] }))[0];
const filesOf = (extent) =>
  nodes().flatMap(({ dir }) => replicasIn(dir).filter((path) => basename(path).startsWith(extent)));

async function put(path, bytes) {
  await client.files.write(path, [bytes]);
  const [{ extent }] = await piecesOf(path);
  return { bytes, extent, replicas: filesOf(extent) };
}

async function whileFrozen(processes, work) {
  for (const { pid } of processes) process.kill(pid, "SIGSTOP");
  try {
    return await work();
  } finally {
    for (const { pid } of processes) process.kill(pid, "SIGCONT");
  }
}

test("a file has three replicas, compressed where that pays", async () => {
  const [plain, noise] = [
    await put("/plain", Buffer.alloc(megabyte, "a line\n")),
    await put("/noise", randomBytes(megabyte)),
  ];
  expect(plain.replicas.map((path) => statSync(path).size < megabyte / 4)).toEqual([true, true, true]);
  expect(noise.replicas.map((path) => Math.round(statSync(path).size / 10_000))).toEqual([105, 105, 105]);
  for (const [start, end] of [
    [0, 1],
    [262_143, 262_145],
    [300_000, 900_000],
  ]) {
    expect((await read("/plain", { start, end })).equals(plain.bytes.subarray(start, end))).toBe(true);
    expect((await read("/noise", { start, end })).equals(noise.bytes.subarray(start, end))).toBe(true);
  }
});

test("concatenating and renaming copy nothing, and shared bytes outlive a source", async () => {
  const { bytes, extent } = await put("/part", randomBytes(1000));
  await client.files.concatenate(["/part", "/part"], "/twice");
  await client.files.move("/twice", "/moved/twice");
  await client.files.remove("/part");
  await client.files.purge("/part");
  expect((await piecesOf("/moved/twice")).map((piece) => piece.extent)).toEqual([extent, extent]);
  expect(await read("/moved/twice")).toEqual(Buffer.concat([bytes, bytes]));
});

test("each replica may be damaged in another block", async () => {
  const { bytes, replicas } = await put("/patchy", randomBytes(megabyte));
  for (const [index, path] of replicas.entries()) flipByte(path, 0.1 + 0.3 * index);
  expect((await read("/patchy")).equals(bytes)).toBe(true);
  await eventually(async () => (await client.files.check("/patchy", { deep: true })).healthy);
});

test("where every replica is damaged alike, a read fails and gives no wrong byte", async () => {
  const { replicas } = await put("/lost", randomBytes(1000));
  for (const path of replicas) flipByte(path, 0.99);
  await expect(read("/lost")).rejects.toMatchObject({ code: "DATA_UNREADABLE" });
  expect(await client.files.check("/lost", { deep: true })).toMatchObject({ healthy: false, unreadable: 1 });
  await client.files.remove("/lost");
  await client.files.purge("/lost");
});

test("damage that nobody reads is found and repaired", async () => {
  const damages = [
    (path) => flipByte(path, 0.9),
    (path) => flipByte(path, 0),
    (path) => truncateSync(path, 2000),
    (path) => rmSync(path),
  ];
  const files = await Promise.all(damages.map((_, index) => put(`/quiet-${index}`, randomBytes(5000))));
  const blocksOf = (path) => readFileSync(path).subarray(-5000);
  for (const [index, damage] of damages.entries()) damage(files[index].replicas[0]);
  for (const { extent, bytes, replicas } of files) {
    await eventually(() => {
      expect(filesOf(extent).map((path) => blocksOf(path).equals(bytes))).toEqual([true, true, true]);
      expect(filesOf(extent)).not.toContain(replicas[0]);
    });
  }
});

test("appends from many writers land once each, in one extent, also after a torn tail", async () => {
  const append = (number) => client.files.append("/events", [Buffer.from(`${number}\n`)], { key: `k${number}` });
  const numbers = Array.from({ length: 200 }, (_, number) => number);
  const answers = await Promise.all([...numbers, ...numbers].map(append));
  expect(answers.filter(({ repeated }) => !repeated)).toHaveLength(200);
  const extents = new Set((await piecesOf("/events")).map(({ extent }) => extent));
  expect(extents.size).toBe(1);
  const [extent] = extents;
  appendFileSync(filesOf(extent)[0], encodeBlocks(extent, 0, [randomBytes(100)]).subarray(0, 60));
  const [{ pid, name }] = nodes();
  process.kill(pid, "SIGKILL");
  await eventually(() => nodes().find((node) => node.name === name).pid !== pid);
  await append(200);
  const lines = (await text((await client.files.read("/events")).bytes)).trimEnd().split("\n");
  expect(lines.map(Number).sort((a, b) => a - b)).toEqual([...numbers, 200]);
  await eventually(async () => (await client.files.check("/events", { deep: true })).healthy);
});

test("a large append that is cut short adds nothing, and gives its space back", async () => {
  await client.files.append("/large", [Buffer.from("start")]);
  const largest = () =>
    Math.max(...replicasIn(nodes()[0].dir).map((path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0));
  const failing = async function* () {
    yield randomBytes(9 * megabyte);
    await eventually(() => largest() > 8 * megabyte);
    throw new Error("the source broke");
  };
  await expect(client.files.append("/large", failing())).rejects.toThrow("the source broke");
  await eventually(() => largest() < 8 * megabyte);
  expect(String(await read("/large"))).toBe("start");
});

test("with a node frozen, reads hedge and writes make two copies; with two, writes are refused", async () => {
  const { bytes } = await put("/hedged", randomBytes(megabyte));
  const first = (await piecesOf("/hedged"))[0].replicas[0].node;
  const [frozen, ...others] = nodes().sort((a, b) => (b.name === first) - (a.name === first));
  await whileFrozen([frozen], async () => {
    expect((await read("/hedged")).equals(bytes)).toBe(true);
    expect((await put("/two", randomBytes(10))).replicas).toHaveLength(2);
    await whileFrozen(others.slice(1), async () => {
      const allocate = () => cluster.metadata().allocate({ avoid: [], bytes: 1 }, { persistMs: 0 });
      await eventually(() => expect(allocate()).rejects.toThrow("a write needs 2 extent nodes, and 1 can take it"));
      expect((await read("/hedged")).equals(bytes)).toBe(true);
    });
  });
  await eventually(async () => (await piecesOf("/two"))[0].replicas.length === 3);
});

test("a node takes only a grant for that extent and that use", async () => {
  const { extent } = await put("/private", Buffer.from("secret"));
  const [{ grant, replicas }] = await piecesOf("/private");
  const key = storageKeyOf(JSON.parse(readFileSync(join(cluster.dir, "store.json"), "utf8")).secret);
  const ask = (token, path = `/replicas/${extent}.0?start=0&end=6`, method = "GET") =>
    send({ method, url: replicas[0].url + path, token, json: method === "GET" ? undefined : { prefix: "" } }).then(
      buffer,
      ({ code }) => code,
    );
  expect(String(await ask(grant))).toContain("secret");
  const refused = [undefined, cluster.token, issueGrant("other", extent, "read"), issueGrant(key, extent, "read", 0)];
  for (const token of refused) expect(await ask(token)).toBe("UNAUTHENTICATED");
  expect(await ask((await piecesOf("/plain"))[0].grant)).toBe("FORBIDDEN");
  expect(await ask(grant, `/replicas/${extent}.0?offset=6&target=`, "POST")).toBe("FORBIDDEN");
  expect(await ask(grant, "/inventory", "POST")).toBe("FORBIDDEN");
  for (const name of ["..%2Fnode.json", "%2E%2E%2F%2E%2E%2Fstore.json", "a%00.0"]) {
    expect(await ask(issueGrant(key, "*", "write"), `/replicas/${name}?start=0&end=9`)).toBe("BAD_REQUEST");
  }
});

test("another tenant can neither open a stream by its version nor commit its extent", async () => {
  const { token } = await cluster.metadata({ vc: "other" }).createToken({ role: "admin" });
  const stranger = cluster.metadata({ token });
  expect(await stranger.open({ versions: [(await client.files.stat("/private")).version] })).toEqual([null]);
  const pieces = await writeStream(cluster.metadata(), [Buffer.from("mine")], { target: "test" });
  await expect(stranger.write({ path: "/stolen", pieces })).rejects.toMatchObject({ code: "EXTENT_SEALED" });
  await expect(stranger.claimJob({})).rejects.toMatchObject({ code: "FORBIDDEN" });
  await expect(stranger.heartbeat({ name: "x", url: "", host: "", incarnation: "" })).rejects.toMatchObject({
    code: "FORBIDDEN",
  });
});

test("a full store serves reads, queries and deletes, and a reader keeps what it reads", async () => {
  await client.files.write("/brief", [Buffer.from("a")], { lifetimeMs: 1000 });
  const { bytes } = await put("/big", randomBytes(45 * megabyte));
  const kept = await put("/kept.csv", Buffer.from("n\n1\n2\n"));
  await expect(client.files.write("/more", [bytes])).rejects.toMatchObject({ code: "STORE_FULL" });
  expect(await client.files.stat("/more")).toBeUndefined();
  expect((await client.query("SELECT sum(n) FROM 'kept.csv'")).rows).toEqual([["3"]]);
  const reading = await client.files.read("/big");
  for (const path of ["/big", "/kept.csv"]) await client.files.remove(path);
  await client.files.purge("/");
  // Once the one that nobody reads is gone, the grace period is over.
  await eventually(() => filesOf(kept.extent).length === 0);
  expect((await buffer(reading.bytes)).equals(bytes)).toBe(true);
  await eventually(() => client.files.write("/more", [bytes]));
  expect(await client.files.stat("/brief")).toBeUndefined();
});

test("new nodes take a share, affinity groups stay together, and a drained node can go", async () => {
  // What the refused writes above left behind may still fill the nodes.
  for (let index = 0; index < 16; index++) await eventually(() => put(`/spread/${index}`, randomBytes(megabyte / 2)));
  expect(await cluster.down()).toBe(0);
  await cluster.up([...flags, "--extent-nodes", "5"]);
  const group = ["/a", "/b", "/c", "/d"];
  for (const path of group) {
    const pieces = await writeStream(cluster.metadata(), [Buffer.from(path)], { target: path, affinity: "group/0" });
    await cluster.metadata().write({ path, pieces });
  }
  const homes = async () =>
    new Set(
      await Promise.all(
        group.map(async (path) => `${(await piecesOf(path))[0].replicas.map(({ node }) => node).sort()}`),
      ),
    );
  expect((await homes()).size).toBe(1);
  const status = async () => (await client.admin.status()).members.filter(({ role }) => role === "extent-node");
  await eventually(async () => (await status()).every(({ usedBytes }) => usedBytes > 2 * megabyte));

  await cluster.down();
  await expect(cluster.up([...flags, "--extent-nodes", "4"])).rejects.toThrow("extent-node-5 still holds data");
  await cluster.up(flags);
  await client.admin.drain("extent-node-5");
  await eventually(
    async () => (await status()).at(-1).state === "drained" && replicasIn(nodes().at(-1).dir).length === 0,
  );
  await cluster.down();
  await cluster.up([...flags, "--extent-nodes", "4"]);
  expect(await client.files.check("/", { deep: true })).toMatchObject({ healthy: true });
  await eventually(async () => (await homes()).size === 1);
  expect(readdirSync(cluster.dir)).toContain("cluster.json");
  expect(statSync(join(cluster.dir, "cluster.json")).mode & 0o077).toBe(0);
});
