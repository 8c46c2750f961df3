import { createHash, randomBytes } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { localWriter } from "#cli/backup/local-archive.ts";
import { saveBackup } from "#cli/backup/save.ts";
import { backup, restore } from "#cli/commands/backup.ts";
import { openFiles } from "#cli/place.ts";
import { RemoteEngine } from "#cli/remote/engine.ts";
import { ClusterSource } from "#lib/client/backups.ts";
import { Connection } from "#lib/client/connection.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { collect } from "#lib/volume/testing/files-contract.ts";
import { contentsOf, temporaryFolder } from "#lib/volume/testing/folders.ts";
import { start } from "#lib/volume/testing/processes.ts";
import { dumpCatalog } from "#services/compiler/dump/catalog.ts";
import { withLocalFiles } from "#services/compiler/modules/local-files.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { FolderSource } from "#services/metadata/folder-backup/source.ts";
import {
  warehouseFiles,
  warehouseModule,
  warehouseQuery,
  warehouseScope,
  warehouseSql,
} from "#test/cluster/testing/warehouse.ts";
import { openEngine, query } from "#test/testing/engine.ts";
import { newTenant, sharedCluster } from "#test/testing/tenant.ts";

const cluster = sharedCluster();
vi.mock("#cli/output/streams.ts");
vi.mock("#cli/signals.ts", () => ({ stopSignal: () => new AbortController().signal }));

async function placeWith(flags, engine, source, extra = {}) {
  return {
    ...extra,
    source,
    files: await openFiles(flags),
    sql: (text) => query(engine, text),
    async scope(text) {
      const name = join(temporaryFolder({ "maths.ts": warehouseModule }), "a.usql");
      const [job] = await engine.parse(await withLocalFiles({ name, text }, "scope"), "scope");
      (await engine.run(job, {})).release();
    },
    async backup(folder = join(temporaryFolder(), "backup")) {
      await backup(folder, flags);
      return folder;
    },
    restore: (folder) => restore(folder, flags),
  };
}

const places = {
  async folder() {
    const root = temporaryFolder();
    return placeWith({ root }, await openEngine(root), new FolderSource(new FolderStore(new FolderVolume(root))), {
      root,
    });
  },
  /** The commands take the token from the environment, so all use the operator's. */
  async cluster() {
    const { server, token } = cluster;
    vi.stubEnv("ORRERY_TOKEN", token);
    const tenant = await newTenant(cluster);
    return placeWith(
      { server, vc: tenant.vc },
      new RemoteEngine(tenant),
      new ClusterSource(new Connection(tenant)),
      tenant,
    );
  },
};

async function fill(place) {
  for (const [path, text] of Object.entries(warehouseFiles)) await place.files.write(path, [Buffer.from(text)]);
  await place.files.makeFolder("/empty/inner");
  await place.scope(warehouseScope);
  await place.sql(warehouseSql);
  return place;
}

const listing = async ({ files }) =>
  (await collect(files.list("/", { recursive: true }))).map(({ path, size, kind, modified }) => [
    path,
    size,
    kind === "file" && modified,
  ]);

/** Less what tells how a catalog came to be, and what only rows give. */
async function meaningOf({ source }) {
  const { tables, objects } = await source.catalog();
  const plain = tables.map(({ id, created, version, revision, files, segments, nextColumnId, ...table }) => {
    const name = (id) => table.columns.find((column) => column.id === id).name;
    const text = JSON.stringify(table, function (key, value) {
      if (["id", "added", "using", "taken"].includes(key)) return undefined;
      if (key === "table") return tables.find(({ id }) => id === value).name;
      if (key === "keys" && this.table) return value;
      if (key === "column") return name(value);
      return Array.isArray(value) && typeof value[0] === "number" ? value.map(name) : value;
    });
    return [table.name, JSON.parse(text)];
  });
  return Object.fromEntries([
    ...plain,
    ...objects.map(({ id, created, ...object }) => [`${object.kind} ${object.name}`, object]),
  ]);
}

const warehouseRows = [
  ["north 1.50 2027-01-31; south 2.25 2027-02-01", "2027-01-02", "8", "2", "$$;'", "1", "(1,a)", "/a"],
];

test("everything survives a dump, and a backup from a folder through two virtual clusters and back", async () => {
  const first = await fill(await places.folder());
  await first.sql(`CREATE TABLE big AS SELECT n * 7919 % 1000003 AS id FROM generate_series(1::bigint, 300000) n;
    CREATE INDEX ON big (id); ANALYZE big; CREATE TABLE outside LOCATION 'out/big' AS TABLE big; CREATE INDEX ON outside (id)`);
  expect(await first.sql(warehouseQuery)).toEqual(warehouseRows);
  const [meaning, paths, dump] = [
    await meaningOf(first),
    await listing(first),
    dumpCatalog(await first.source.catalog()),
  ];

  const bare = await places.folder();
  await bare.sql(dump);
  expect(await meaningOf(bare)).toEqual({
    ...meaning,
    big: { ...meaning.big, analysis: undefined },
    counted: { ...meaning.counted, drawn: undefined },
  });
  expect(dumpCatalog(await bare.source.catalog())).toBe(dump);

  let place = first;
  for (const kind of ["cluster", "cluster", "folder", "folder"]) {
    const next = await places[kind]();
    await next.restore(await place.backup());
    expect(await meaningOf(next)).toEqual(meaning);
    expect(await listing(next)).toEqual(paths);
    expect(await next.sql(warehouseQuery)).toEqual(warehouseRows);
    for (const table of ["big", "outside"])
      expect((await next.sql(`EXPLAIN SELECT * FROM ${table} WHERE id = 7919`)).join()).toContain("by the index");
    place = next;
  }
  expect(contentsOf(place.root)).toEqual(contentsOf(first.root));
  expect(await place.sql("INSERT INTO big VALUES (7919); SELECT count(*) FROM big WHERE id = 7919")).toEqual([["2"]]);
  expect(await place.sql("INSERT INTO counted (n) VALUES (3); SELECT a, b FROM counted WHERE n = 3")).toEqual([
    ["3", "-9"],
  ]);
  expect(await place.sql("SHOW TRASH")).toEqual([]);
  expect(await place.sql("SHOW CREATE VIEW z_plain")).toEqual([
    ['CREATE VIEW "z_plain" ("u") AS SELECT url FROM hits;'],
  ]);
  expect(await place.sql("SHOW CREATE TABLE grown")).toEqual([
    ['CREATE TABLE "grown" (\n  "a" integer,\n  "b" integer\n);'],
  ]);
});

describe.each(["folder", "cluster"])("a %s", (kind) => {
  test("is backed up between commits, however they fall", async () => {
    const place = await places[kind]();
    const step = () =>
      place.scope(`CREATE TABLE IF NOT EXISTS t (n int); INSERT INTO t VALUES (1); ALTER TABLE t REBUILD;
        @c = SELECT COUNT(*) AS n FROM t;
        OUTPUT @c TO "/a/count.csv" USING Outputters.Csv(); OUTPUT @c TO "/z/count.csv" USING Outputters.Csv();`);
    await step();
    const backups = [];
    let isOver = false;
    const writing = (async () => {
      while (!isOver) await step();
    })();
    while (backups.length < 4) backups.push(await place.backup());
    isOver = true;
    await writing;
    // Here commits replace every file after the moment, and before any is read.
    const [[count]] = await place.sql("SELECT count(*) FROM t");
    const late = join(temporaryFolder(), "late");
    const take = async (isCopied) => {
      const moment = await place.source.take(isCopied);
      await step();
      await place.files.remove("/a", { recursive: true });
      await place.files.purge("/");
      await place.sql("DROP TABLE t PURGE");
      return moment;
    };
    const archive = localWriter(late);
    await saveBackup({ take }, archive, new AbortController().signal).finally(archive.close);
    for (const folder of [...backups, late]) {
      const copy = await places.folder();
      await copy.restore(folder);
      const [[rows]] = await copy.sql("SELECT count(*) FROM t");
      expect(contentsOf(copy.root)).toEqual({ "a/count.csv": `${rows}\r\n`, "z/count.csv": `${rows}\r\n` });
      if (folder === late) expect(rows).toBe(count);
    }
  });

  test("shows nothing of a restore that fails, takes it when run again, and then is not empty", async () => {
    const origin = await places.folder();
    await origin.files.write("/large", [randomBytes(3 << 20)]);
    await origin.sql("CREATE TABLE t AS SELECT 1 AS n");
    const folder = await origin.backup();
    const { entries, tableFiles } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8")).content;
    const place = await places[kind]();
    for (const [{ number }, label] of [
      [entries[0].blob, "/large"],
      [tableFiles[0], 'part of the table "t"'],
    ]) {
      const file = join(folder, `data/0/${number}`);
      const sound = readFileSync(file);
      const failsAs = (what) =>
        expect(restore(folder, { verify: true })).rejects.toThrow(`data/0/${number}, which holds ${label}, ${what}`);
      rmSync(file);
      await failsAs("is missing");
      symlinkSync(join(origin.root, "large"), file);
      await failsAs("is not a plain file");
      rmSync(file);
      writeFileSync(
        file,
        sound.map((byte, at) => (at === 9 ? ~byte : byte)),
      );
      await failsAs("fails its checksum");
      if (label === "/large") await expect(place.restore(folder)).rejects.toThrow("fails its checksum");
      writeFileSync(file, sound);
    }
    expect([await place.sql("SHOW TABLES"), await place.files.stat("/large")]).toEqual([[], undefined]);
    await place.restore(folder);
    expect(await listing(place)).toEqual(await listing(origin));
    await expect(place.restore(folder)).rejects.toThrow('is not empty: it holds the table "t"');
    await place.sql("DROP TABLE t");
    await expect(place.restore(folder)).rejects.toThrow("is not empty: it holds /large");
  });
});

test("a manifest is trusted in nothing", async () => {
  const origin = await places.folder();
  await origin.sql("CREATE TABLE t AS SELECT 1 AS n; COPY t TO 'a.csv'; CREATE EXTERNAL TABLE e LOCATION 'a.csv'");
  const folder = await origin.backup();
  const file = join(folder, "manifest.json");
  const text = readFileSync(file, "utf8");
  const place = await places.folder();
  const refused = (written, message) => {
    writeFileSync(file, written);
    return expect(place.restore(folder)).rejects.toThrow(message);
  };
  const resealed = (from, to) => {
    const manifest = JSON.parse(text.replace(from, to));
    return JSON.stringify({
      ...manifest,
      sha256: createHash("sha256").update(JSON.stringify(manifest.content)).digest("hex"),
    });
  };
  await refused(text.slice(0, -9), "is damaged");
  await refused(text.replace("/a.csv", "/b.csv"), "fails its checksum");
  await refused(text.replace('"version":1', '"version":2'), "newer Orrery");
  for (const path of ["/../a.csv", "/.orrery/log", "/b/../a.csv", "/b/a.csv", "a.csv", "/"])
    await refused(resealed('"/a.csv"', JSON.stringify(path)), "is damaged: the path");
  await refused(resealed('"location":"', '"location":"../'), "leads outside");
  await refused(resealed('"name":"e"', '"name":"t"'), "is damaged");
  await refused(resealed(/"number":\d/, '"number":"../x"'), "is not as expected");
  expect(readdirSync(place.root)).toEqual([]);
  writeFileSync(file, resealed("/.orrery/tables/", "/../"));
  await place.restore(folder);
  expect(await place.sql("TABLE t")).toEqual([["1"]]);
});

test("a reader backs up its own virtual cluster, with expiry and without grants, and cannot restore", async () => {
  const [own, other, empty] = [await places.cluster(), await newTenant(cluster), await places.cluster()];
  const theirs = await other.client.files.write("/theirs", "secret");
  await other.client.query("CREATE TABLE shared (n int)");
  await other.client.grants.create({ kind: "table", name: "shared", to: own.vc });
  const { expires } = await own.client.files.write("/brief", "x", { lifetimeMs: 3_600_000 });
  const orrery = async ({ client }, ...words) => {
    const env = { ORRERY_SERVER: cluster.server, ORRERY_TOKEN: (await client.tokens.create({ role: "reader" })).token };
    return start(process.execPath, [cluster.program, ...words], { env }).ended;
  };
  const folder = join(temporaryFolder(), "backup");
  expect(JSON.parse((await orrery(own, "backup", folder, "--json")).stdout)).toMatchObject({ tables: 0, files: 1 });
  expect((await orrery(empty, "restore", folder)).stderr).toContain("FORBIDDEN");
  await expect(own.client.files.read("/brief", { version: theirs.version })).rejects.toThrow("there is no");
  await empty.restore(folder);
  expect(await empty.files.stat("/brief")).toMatchObject({ expires });
});

test("a backup may lie in its root, keeps permissions, and takes only a folder that is free", async () => {
  const place = await places.folder();
  writeFileSync(join(place.root, "private"), "x", { mode: 0o600 });
  symlinkSync("nowhere", join(place.root, "broken"));
  symlinkSync(".", join(place.root, "circle"));
  const folder = join(place.root, "backup");
  // As a process that was killed on another machine leaves it.
  mkdirSync(join(folder, "data/0"), { recursive: true });
  const draft = join(folder, `unfinished-${"0".repeat(12)}-1-${"0".repeat(12)}`);
  writeFileSync(draft, "");
  await expect(place.backup(folder)).rejects.toThrow("is not empty");
  await expect(place.restore(folder)).rejects.toThrow("it has no manifest.json");
  utimesSync(draft, 0, 0);
  await place.backup(folder);
  await expect(place.backup(folder)).rejects.toThrow("is not empty");
  const copy = await places.folder();
  await copy.restore(folder);
  expect(contentsOf(copy.root)).toEqual({ private: "x" });
  expect(statSync(join(copy.root, "private")).mode & 0o777).toBe(0o600);
  expect(existsSync(join(place.root, ".orrery"))).toBe(false);
});
