// Log-structured tables, against a model and beside one another's commits.
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { heldFiles } from "#lib/catalog/table.ts";
import { LiveSession } from "#lib/session/live-session.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { eventually } from "#test/cluster/testing/cluster.ts";
import { layouts, openEngine, query, rowsOf } from "#test/testing/engine.ts";
import { mirroredEngine, sharedCluster } from "#test/testing/tenant.ts";
import { inFolder, onCluster } from "../stack/testing/places.ts";

const cluster = sharedCluster();

const key = fc.nat(11);
const steps = fc.oneof(
  fc.tuple(fc.constantFrom("upsert", "upsert", "update", "move", "delete", "insert", "merge"), key, key),
  fc.tuple(fc.constantFrom("VACUUM t", "VACUUM t", "VACUUM FULL t", "VACUUM (PURGE) t", "upsert", "update"), key, key),
);

/** The statement, after doing the same to the model. */
function statementOf([kind, a, b], n, model) {
  const range = [...model.keys()].filter((id) => id >= a && id <= a + 2);
  if (kind === "upsert") for (const id of [a, a + 1]) model.set(id, n);
  if (kind === "update") for (const id of range) model.set(id, model.get(id) + n);
  if (kind === "delete") for (const id of range) model.delete(id);
  if (kind === "insert" && !model.has(a)) model.set(a, n);
  if (kind === "merge" && !model.delete(a)) model.set(a, n);
  if (kind === "move" && model.has(a) && !model.has(b)) model.set(b, model.get(a)).delete(a);
  const statements = {
    upsert: `UPSERT INTO t VALUES (${a}, ${n}), (${a + 1}, ${n})`,
    update: `UPDATE t SET n = n + ${n} WHERE id BETWEEN ${a} AND ${a + 2}`,
    delete: `DELETE FROM t WHERE id BETWEEN ${a} AND ${a + 2}`,
    insert: `INSERT INTO t VALUES (${a}, ${n}) ON CONFLICT DO NOTHING`,
    merge: `MERGE INTO t USING (VALUES (${a})) s (id) ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id, ${n})`,
    move: `UPDATE t SET id = ${b} WHERE id = ${a} AND ${b} NOT IN (SELECT id FROM t)`,
  };
  return statements[kind] ?? kind;
}

test.each([
  ["one vertex", ""],
  ["3 partitions", "CLUSTERED BY (id) SORTED BY (n) INTO 2 BUCKETS"],
  ["by cost", ""],
])(
  "random changes and compactions leave the model's rows, as does replaying the feed, on %s",
  async (layout, clustering) => {
    const engine = await openEngine(temporaryFolder());
    const run = (text) => query(engine, text, layouts[layout]);
    // The first file is too large for any but a full compaction to take along.
    await run(`CREATE TABLE t (id int PRIMARY KEY, n int) ${clustering}; CREATE INDEX ON t (n); ALTER TABLE t SET (change_feed = on);
    INSERT INTO t SELECT id, 0 FROM generate_series(-120000, 5) id`);
    const model = new Map([0, 1, 2, 3, 4, 5].map((id) => [id, 0]));
    const sorted = (rows) => [...rows].map(String).sort();
    for (const [at, step] of fc.sample(steps, { seed: layout.length, numRuns: 45 }).entries()) {
      await run(statementOf(step, at + 1, model));
      expect(sorted(await run("SELECT * FROM t WHERE id >= 0")), `${step}`).toEqual(sorted(model));
    }
    expect(await run("SELECT count(*) FROM t WHERE n = 0")).toEqual([
      [`${120000 + [...model.values()].filter((n) => !n).length}`],
    ]);
    const replayed = new Map();
    for (const [change, id, n] of await run("SELECT _change, id, n FROM t$changes WHERE id >= 0 ORDER BY _position"))
      if (change === "insert") replayed.set(id, n);
      else replayed.delete(id);
    expect(sorted(replayed)).toEqual(sorted(model));
    const { tables, retired } = await engine.catalog();
    const paths = [...heldFiles(tables.get("t")), ...retired].map(({ path }) => path);
    expect(new Set(paths).size).toBe(paths.length);
  },
);

test.each(["one vertex", "3 partitions"])("a purge rewrites only the files with dead rows, on %s", async (layout) => {
  const engine = await openEngine(temporaryFolder());
  const load = (from) => `INSERT INTO t SELECT id, 0 FROM generate_series(${from}, ${from + 100_000}) id`;
  await query(
    engine,
    `CREATE TABLE t (id int PRIMARY KEY, n int); ${load(0)}; ${load(200_000)}; UPDATE t SET n = 1 WHERE id = 7;
    ${load(400_000)}; ${load(600_000)}; DELETE FROM t WHERE id IN (8, 600000); UPSERT INTO t VALUES (8, 2), (-1, 4)`,
    layouts["one vertex"],
  );
  const files = async () => (await engine.catalog()).tables.get("t").files;
  const loaded = (await files()).filter(({ rows }) => rows === 100_001);
  await query(engine, "VACUUM (PURGE) t", layouts[layout]);
  const after = await files();
  expect(loaded.map((file) => after.some(({ path }) => path === file.path))).toEqual([false, true, true, false]);
  expect(after.reduce((sum, { rows }) => sum + rows, 0)).toBe(400_004);
  expect(await query(engine, "SELECT count(DISTINCT id), count(*), sum(n) FROM t")).toEqual([
    ["400004", "400004", "7"],
  ]);
});

function sessionOn(engine) {
  const live = new LiveSession({}, async () => undefined);
  return async (text) => {
    let rows = [];
    for (const job of await engine.parse({ name: "session", text }, "sql")) {
      const report = await live.run(job, () => engine.run(job, { settings: live.settings, isInSession: true }));
      rows = report.results[0] ? await rowsOf(report.results[0]) : [];
    }
    return rows.map(String);
  };
}

describe.each([
  ["in a folder", () => openEngine(temporaryFolder()), inFolder],
  ["on a cluster", () => mirroredEngine(cluster, temporaryFolder()), () => onCluster(cluster)],
])("%s", (_, open, openPlace) => {
  const setUp =
    "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT id, 0 FROM generate_series(1, 100) id";

  test.each([
    ["UPDATE t SET n = 5 WHERE id = 2; VACUUM t", "1,2"],
    ["UPSERT INTO t VALUES (101, 0); DELETE FROM t WHERE id = 3; VACUUM FULL t", "1,2"],
    ["DELETE FROM t WHERE id = 3; VACUUM (PURGE) t", "1,2"],
    ["UPSERT INTO t VALUES (1, 7); VACUUM t", "COMMIT_CONFLICT"],
    ["DELETE FROM t WHERE id < 90", "COMMIT_CONFLICT"],
    ["TRUNCATE t", "COMMIT_CONFLICT"],
    ["INSERT OVERWRITE t VALUES (2, 2)", "COMMIT_CONFLICT"],
  ])("a transaction that updates one row meets %s", async (other, outcome) => {
    const engine = await open();
    const [own, theirs] = [sessionOn(engine), sessionOn(engine)];
    const twice = "UPDATE t SET n = n + 1 WHERE id = 1; UPDATE t SET n = n + 1 WHERE id = 1";
    await own(`${setUp}; BEGIN ISOLATION LEVEL REPEATABLE READ; ${twice}`);
    await theirs(other);
    expect(await own("COMMIT; SELECT * FROM t WHERE id = 1").then(String, ({ code }) => code)).toBe(outcome);
  });

  test("a long log is compacted unasked, and a backup and a continuous job see through it", async () => {
    const { rows, ok } = await openPlace();
    const updates = Array.from({ length: 20 }, (_, at) => `UPDATE t SET n = n + 1 WHERE id <= ${at + 1}`).join(";");
    await rows(`${setUp}; ALTER TABLE t SET (change_feed = on); CREATE TABLE seen (change text, id int); ${updates}`);
    await eventually(async () =>
      expect(await rows("EXPLAIN TABLE t")).not.toContainEqual(expect.stringMatching(/ \d\d files/)),
    );
    expect(await rows("SELECT sum(n), count(*) FROM t")).toEqual(["210,100"]);

    const folder = temporaryFolder({ "copy.sql": "INSERT INTO seen SELECT _change, id FROM t$changes" });
    const drain = ["run", `${folder}/copy.sql`, "--follow", "--drain"];
    await ok(drain);
    await rows("DELETE FROM t WHERE id = 1");
    await ok(drain);
    await ok(drain);
    expect(await rows("SELECT change, count(*) FROM seen GROUP BY 1 ORDER BY 1")).toEqual(["delete,211", "insert,210"]);

    await ok(["backup", `${folder}/backup`]);
    const restored = await inFolder();
    await restored.ok(["restore", `${folder}/backup`]);
    expect(await restored.rows("SELECT sum(n), count(*), (SELECT max(_change) FROM t$changes) FROM t")).toEqual([
      "190,99,reset",
    ]);

    await rows("UPDATE t SET n = 0; TRUNCATE t");
    await expect(ok(drain)).rejects.toThrow(/no longer has all the changes/);
  });
});

test("the example's feed has each balance in turn, and a SCOPE script reads it too", async () => {
  const { ok, run } = inFolder();
  const { stdout } = await ok([
    "sql",
    "--format",
    "csv",
    "-f",
    join(import.meta.dirname, "../../examples/keyed/bank.sql"),
  ]);
  expect(stdout).toBe("name,balance\nada,100\nbo,100\ncy,100\nada,70\nbo,130\n");
  await run(
    `@gone = SELECT COUNT(*) AS n FROM [accounts$changes] WHERE _change == "delete"; OUTPUT @gone TO "/n.csv" USING Outputters.Csv();`,
  );
  expect(Number((await ok("fs cat /n.csv")).stdout)).toBe(5);
});

test("the audit log tells of a keyed table's deletion, and not of its compaction", async () => {
  const { rows, ok } = await onCluster(cluster);
  await rows(
    "CREATE TABLE t (id int PRIMARY KEY); UPSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 1; VACUUM t",
  );
  expect((await ok("audit")).stdout.match(/change-rows/g)).toHaveLength(1);
});
