// What every remote store must do, with a sound server and with one that misbehaves.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { rereadable } from "#lib/client/upload.ts";
import { Connectors } from "#lib/connectors/connectors.ts";
import { withRemoteFiles } from "#lib/connectors/files.ts";
import { pathOf } from "#lib/connectors/paths.ts";
import { withRemotes } from "#lib/connectors/volume.ts";
import { FileCache } from "#lib/volume/cache.ts";
import { breaking, collect, digest, failsWith, oddNames, readText, text } from "#lib/volume/testing/files-contract.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { faults, listening } from "./testing/faulty.ts";
import { newBucket, newHdfs, remotesOf, sharedCeph } from "./testing/remotes.ts";

const ceph = sharedCeph();

function through(remote, changes = {}) {
  const { url, secrets, proxy } = remote;
  const connectors = new Connectors(async () => [
    { name: "lake", tenant: "t", secret: "s", url, endpoint: proxy.endpoint, secrets, ...changes },
  ]);
  const at = (key: string) => pathOf(`${url}/${key}`);
  const files = withRemoteFiles({}, async () => connectors);
  const namesIn = async (key: string, options = { recursive: true }) =>
    (await collect(files.list(at(key), options))).map(({ path }) => path.slice(at("").length + 1));
  return { ...remote, connectors, at, files, namesIn, store: () => connectors.storeAt(at("")) };
}

describe.each(remotesOf(ceph))("%s", (_, create) => {
  const open = async (changes = {}) => through(await create(), changes);

  test("a file is written, described and read in ranges", async () => {
    const { files, at, get } = await open();
    const info = await files.write(at("a/./b//c.txt"), [Buffer.from("hello "), Buffer.alloc(0), Buffer.from("world")]);
    expect(info).toMatchObject({ kind: "file", path: at("a/b/c.txt"), size: 11 });
    expect(Math.abs(info.modified - Date.now())).toBeLessThan(60_000);
    expect(await collect(files.list(at("a/b")))).toEqual([info]);
    expect(`${await get("a/b/c.txt")}`).toBe("hello world");
    const kinds = await Promise.all(["", "a", "a/b/c", "none"].map(async (key) => (await files.stat(at(key)))?.kind));
    expect(kinds).toEqual(["folder", "folder", undefined, undefined]);
    const ranges = [{}, { start: 6 }, { start: 1, end: 4 }, { start: 9, end: 99 }, { start: 50 }, { end: 0 }];
    const read = await Promise.all(ranges.map((range) => readText(files, at("a/b/c.txt"), range)));
    expect(read).toEqual(["hello world", "world", "ell", "ld", "", ""]);
    expect([(await files.write(at("empty"), [])).size, await readText(files, at("empty"))]).toEqual([0, ""]);
    await failsWith(files.read(at("none")), "NOT_FOUND");
    await failsWith(files.read(at("a")), "CANNOT_READ");
  });

  test("a file is replaced only when asked, and a source that breaks changes nothing", async () => {
    const { files, at, keys, staged } = await open();
    const first = await files.write(at("d/f"), text("one"));
    await failsWith(files.write(at("d/f"), text("two")), "ALREADY_EXISTS");
    await failsWith(files.write(at("d"), text("x"), { overwrite: true }), "CANNOT_WRITE");
    expect((await files.write(at("d/f"), text("two"), { overwrite: true })).version).not.toBe(first.version);
    for (const size of [10, 20_000_000])
      await expect(files.write(at("d/f"), breaking(size), { overwrite: true })).rejects.toThrow("the source broke");
    await failsWith(files.remove(at("d/f")), "CANNOT_WRITE");
    expect([await keys(), await staged(), await readText(files, at("d/f"))]).toEqual([["d/f"], [], "two"]);
  });

  test("a listing goes by name and depth first, over many pages, and any name stays itself", async () => {
    const { files, at, put, keys, namesIn } = await open();
    for (const key of ["b", "a.txt", "a/z", "a/c/d", "B"]) await put(key, "x");
    expect(await namesIn("")).toEqual(["B", "a", "a/c", "a/c/d", "a/z", "a.txt", "b"]);
    expect([await namesIn("a", {}), await namesIn("b")]).toEqual([["a/c", "a/z"], ["b"]]);
    await failsWith(namesIn("none"), "NOT_FOUND");
    const odd = oddNames.map((name) => `odd/${name}/${name}`).sort();
    for (const key of odd) await files.write(at(key), text(key));
    expect((await namesIn("odd")).filter((key) => odd.includes(key)).sort()).toEqual(odd);
    expect(await Promise.all(odd.map((key) => readText(files, at(key))))).toEqual(odd);
    expect(await keys()).toHaveLength(odd.length + 5);
  });

  test("what is staged is seen only once it is published, by anyone and any number of times", async () => {
    const remote = await open();
    const { at, get, put, staged, namesIn } = remote;
    const chunks = [9_000_001, 17, 9_000_000].map((size) => randomBytes(size));
    await put("big", "old");
    const [store, other] = [await remote.store(), await through(remote).store()];
    const [kept, dropped] = [await store.stage(at("big"), chunks, {}), await store.stage(at("no"), text("x"), {})];
    expect([await namesIn(""), `${await get("big")}`]).toEqual([["big"], "old"]);
    for (const each of [other, store]) {
      await each.publish(at("big"), kept);
      await each.discard(at("no"), dropped);
    }
    await expect(store.publish(at("no"), dropped)).rejects.toThrow('connection "lake"');
    expect([await namesIn(""), await staged(), digest([await get("big")])]).toEqual([["big"], [], digest(chunks)]);
  });

  test("a volume fetches only the ranges that are asked for, and never those of another version", async () => {
    const { connectors, at, put, proxy, isReading } = await open();
    const bytes = randomBytes(40_000_000);
    await put("f", bytes);
    const folder = temporaryFolder();
    const cache = new FileCache(join(folder, "cache"), 2 ** 30);
    const volume = withRemotes({}, { connectors, folder, cache: () => cache });
    const file = await volume.stat(at("f"));
    const local = await volume.localPath(file);
    await volume.fetch(file, [{ start: 30_000_000, end: 30_000_100 }]);
    const held = readFileSync(local);
    expect(held.subarray(30_000_000, 30_000_100)).toEqual(bytes.subarray(30_000_000, 30_000_100));
    expect(held.subarray(0, 20_000_000).some(Boolean)).toBe(false);
    expect(proxy.seen.filter(isReading).length).toBeLessThan(3);
    await put("f", randomBytes(bytes.length));
    await failsWith(volume.fetch(file, [{ start: 0, end: 10 }]), "INPUT_CHANGED");
    volume.close();
  });

  test.each(faults)("every request is %s at first, and the outcome is the same", async (fault) => {
    const { files, at, put, get, keys, proxy, namesIn, store } = await open();
    const bytes = randomBytes(9_000_000);
    const names = Array.from({ length: 20 }, (_, n) => `d/${10 + n}`);
    for (const key of names) await put(key, "x");
    const met = new Set();
    proxy.faultOf = ({ method, url }) => (met.size < met.add(method + url).size ? fault : undefined);
    const source = rereadable(async function* () {
      yield bytes;
    });
    await (await store()).publish(at("f"), await (await store()).stage(at("f"), source, { size: bytes.length }));
    expect(digest([await get("f")])).toBe(digest([bytes]));
    expect(digest(await collect((await files.read(at("f"))).bytes))).toBe(digest([bytes]));
    expect(await namesIn("d")).toEqual(names);
    await (await store()).remove(at("f"));
    expect(await keys()).toEqual(names);
  });

  test("a server that never recovers, or refuses, gives an error that names the connection and no credential", async () => {
    const remote = await open();
    const hidden = Object.values(remote.secrets);
    remote.proxy.faultOf = () => ({ status: 403, body: JSON.stringify({ RemoteException: { message: `${hidden}` } }) });
    const refusal = await remote.namesIn("").catch((error) => error);
    expect(refusal).toMatchObject({ code: "REMOTE_REFUSED", message: expect.stringContaining('"lake"') });
    for (const secret of hidden) expect(refusal.message).not.toContain(secret);
    remote.proxy.faultOf = () => "empty";
    await failsWith(remote.namesIn(""), "REMOTE_UNAVAILABLE");
  });

  test("a wrong credential is refused at once", async () => {
    const remote = await create();
    const secrets = Object.fromEntries(Object.keys(remote.secrets).map((key) => [key, "wrong-value"]));
    const error = await through(remote, { secrets })
      .namesIn("")
      .catch((thrown) => thrown);
    expect([error.code, error.message.includes("wrong-value"), remote.proxy.seen.length]).toEqual([
      "REMOTE_REFUSED",
      false,
      1,
    ]);
  });

  test("a redirect leads to no host that the connection does not name", async () => {
    const { files, at, put, proxy, isReading } = await open();
    let calls = 0;
    const location = await listening((_request, response) => response.end(`${++calls}`));
    await put("f", "x");
    proxy.faultOf = (request) => isReading(request) && { status: 307, headers: { location }, body: "" };
    await expect(readText(files, at("f"))).rejects.toThrow('connection "lake"');
    expect(calls).toBe(0);
  });
});

test("S3: an empty page is not the end of a listing, and folder markers are no files", async () => {
  const { put, proxy, namesIn } = through(await newBucket(ceph));
  for (const key of ["d/", "d/e_$folder$", "d/e/f", "d/g", "d/g/h"]) await put(key, key.endsWith("f") ? "x" : "");
  const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>!</NextContinuationToken>";
  proxy.faultOf = ({ url }) =>
    url.includes("list-type") && !url.includes("token") && { body: `<ListBucketResult>${more}</ListBucketResult>` };
  expect(await namesIn("d")).toEqual(["d/e", "d/e/f", "d/g", "d/g/h"]);
  await put("d//lost", "x");
  await expect(namesIn("d")).rejects.toThrow("no path can name its key");
});

test("HDFS: a data node must be among the hosts, and a standby name node is passed over", async () => {
  const remote = await newHdfs();
  await remote.put("f", "x");
  remote.hdfs.dataNode = remote.hdfs.endpoint;
  const read = (changes) => readText(through(remote, changes).files, `${remote.url}/f`);
  await expect(read({})).rejects.toThrow(`does not name the host ${new URL(remote.hdfs.endpoint).host}`);
  const standby = await listening((_, response) =>
    response.writeHead(403).end(JSON.stringify({ RemoteException: { exception: "StandbyException", message: "" } })),
  );
  expect(await read({ hosts: ["127.0.0.0/24"], endpoint: `${standby},${remote.proxy.endpoint}` })).toBe("x");
});
