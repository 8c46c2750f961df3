// `orrery erase` as a command: on a cluster, killed again and again, and in the example.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { openFolderFiles } from "#cli/embedded/files.ts";
import { RemoteEngine } from "#cli/remote/engine.ts";
import { collect } from "#lib/volume/testing/files-contract.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { start } from "#lib/volume/testing/processes.ts";
import { eventually } from "#test/cluster/testing/cluster.ts";
import { filesHolding } from "#test/testing/disk-scan.ts";
import { openEngine, query } from "#test/testing/engine.ts";
import { digests, fillWithCopies, ofOthers, secrets, subjects, targets } from "#test/testing/erasure.ts";
import { newTenant, sharedCluster } from "#test/testing/tenant.ts";

const cluster = sharedCluster();
const traces = [...secrets, subjects[0], "nobody@"];

function orrery(args: string[], options = {}) {
  return start(process.execPath, [cluster.program, ...args], options);
}

function erase(args: string[], token = "", tables = targets.tables) {
  const named = [...tables.flatMap((name) => ["--table", name]), "--stream", ...targets.streams];
  const run = orrery(["erase", "--column", "email", "--subjects", "-", "--json", ...named, ...args], {
    env: { ...process.env, ORRERY_TOKEN: token },
  });
  run.child.stdin.on("error", () => undefined).end([...subjects, "nobody@x.test"].join("\n"));
  return run;
}

test("no file of any node holds a row of the subjects once the grace period is over", async () => {
  const { server, token, client } = await newTenant(cluster);
  const engine = new RemoteEngine({ server, token });
  onTestFinished(() => engine.close());
  await fillWithCopies(engine, client.files);
  await client.files.write("/_reuse/kept.parquet", [Buffer.from(secrets[0])]);
  const { expires } = await client.files.expire("/out/ranged.ss", 86_400_000);
  await client.rows.put("keyed", [[subjects[0], secrets[0]]]);
  const others = await digests(engine, ofOthers);
  const extentsOf = async (path) => {
    const [pieces] = await cluster.metadata({ token }).open({ versions: [(await client.files.stat(path)).version] });
    return pieces.map(({ extent }) => extent);
  };
  const extents = await extentsOf("/out/ranged.ss");
  // A long script has the records so far filed together in the store.
  const { job: innocent } = await client.query(`SELECT count(*) FROM keyed -- ${"padding ".repeat(40_000)}`);
  await eventually(async () => "filed" in (await cluster.metadata({ token }).findRecord({ id: innocent.id })));
  const [guilty] = (await client.jobs.search({ search: `UPDATE ${subjects[0]}` })).jobs;
  expect(await cluster.metadata({ token }).findRecord({ id: guilty.id })).toHaveProperty("filed");

  const before = await filesHolding(cluster.dir, secrets);
  for (const part of [/extent-node-1/, /extent-node-3/, /vertex-\d.*cached-/]) expect(before.join("\n")).toMatch(part);
  const parts = await filesHolding(cluster.dir, ["secret-778-end"]);
  expect(parts.filter((path) => path.includes("extent-node-1")).length).toBeGreaterThan(10);

  const writer = await client.tokens.create({ role: "writer" });
  const refused = await erase(["--server", server], writer.token).ended;
  expect(JSON.parse(refused.stdout).error.code).toBe("FORBIDDEN");
  const dry = await erase(["--server", server, "--dry-run"], token).ended;
  expect(JSON.parse(dry.stdout).purged).toMatchObject({ trash: 5 });

  // A backup that never ends would keep every old file.
  await cluster.metadata({ token }).beginBackup({});
  const { status, stdout, stderr } = await erase(["--server", server, "--grace", "2s"], token).ended;
  expect([status, stdout + stderr]).toEqual([0, expect.not.stringContaining("x.test")]);
  const record = JSON.parse(stdout);
  expect(record.purged).toMatchObject({ trash: 5, transactions: 0 });
  const { logPosition } = await cluster.metadata().status({});

  await eventually(
    async () => {
      await sleep(1000);
      expect(await filesHolding(cluster.dir, [...traces, subjects[1]])).toEqual([]);
    },
    Date.parse(record.goneBy) - Date.now() - 200_000,
  );
  expect(await digests(engine, "true")).toEqual(others);
  expect(JSON.stringify(await client.catalog.whole())).not.toContain(subjects[1]);
  expect(await client.files.stat("/out/ranged.ss")).toMatchObject({ expires });
  expect((await extentsOf("/out/ranged.ss")).map((extent) => extents.indexOf(extent))).toEqual([-1, 1, -1, -1]);

  expect((await client.jobs.record(innocent.id)).script.script).toContain("padding");
  await expect(client.jobs.record(guilty.id)).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(await client.jobs.show(guilty.id)).toMatchObject({ state: "Succeeded" });

  const audit = (await collect(client.audit())).filter(({ action }) => action.startsWith("erase"));
  expect(audit.map(({ action }) => action)).toEqual(["erase-dry-run", "erase-begin", "erase", "erase-purged"]);
  expect(audit[2].target).toMatch(
    new RegExp(`^${record.id}: 3 subjects by email, with \\d+ job records, in big \\(2 rows\\)`),
  );
  const records = () =>
    readdirSync(cluster.dir, { recursive: true }).flatMap((path) => /\/(\d{12})$/.exec(path)?.[1] ?? []);
  await eventually(() => Math.min(...records().map(Number)) > logPosition && records().length > 0);
});

test("an erasure that is killed at any step is finished by running it again", async () => {
  const root = temporaryFolder();
  const engine = await openEngine(root);
  await fillWithCopies(engine, await openFolderFiles(root));
  const others = await digests(engine, ofOthers);
  const commits = () => readdirSync(join(root, ".orrery/log")).length;
  const hasTrash = async () => (await engine.catalog()).trash.length > 0;
  // The last is killed in its grace period, once the dropped table's name has gone with the trash.
  for (const more of [1, 3, 6, Infinity]) {
    if (!(await hasTrash())) break;
    const [until, { child, ended }] = [commits() + more, erase(["--root", root, "--grace", "1h"])];
    while (commits() < until && child.exitCode === null && (await hasTrash())) await sleep(5);
    child.kill("SIGKILL");
    expect((await ended).signal).toBe("SIGKILL");
    expect(await digests(engine, ofOthers)).toEqual(others);
  }
  expect(await filesHolding(root, traces)).not.toEqual([]);
  expect(await erase(["--root", root], "", ["keyed"]).ended).toMatchObject({ status: 0 });
  expect(await filesHolding(root, traces)).toEqual([]);
  expect(await digests(engine, "true")).toEqual(others);
});

test("the example leaves its subjects only where its record says", async () => {
  const cwd = temporaryFolder();
  cpSync(join(import.meta.dirname, "../../examples/erasure"), cwd, { recursive: true });
  await orrery(["sql", "-f", "shop.sql"], { cwd }).ended;
  const command = "erase --column email --subjects requests.csv --table customers --table orders --stream /exports";
  const { stdout } = await orrery(command.split(" "), { cwd }).ended;
  expect(stdout).toContain("table orders: 3 rows of 2 subjects");
  expect(stdout).toContain("raw files: /raw (2 files), /requests.csv");
  expect(await filesHolding(cwd, ["bo@example", "di@example"])).toEqual([
    "raw/customers.csv",
    "raw/orders.csv",
    "requests.csv",
  ]);
  expect(await query(await openEngine(cwd), "SELECT count(*) FROM spending")).toEqual([["2"]]);
});
