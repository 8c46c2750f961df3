// A managed table's decoded copies never change an answer.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "../testing/engine.ts";

const load = `CREATE TABLE t AS SELECT n, CASE WHEN n % 7 > 0 THEN 'text ' || n % 100 END AS s, ARRAY[n % 3] AS a,
  make_interval(days => -n % 5) AS i, (n / 8.0)::numeric(12, 3) AS d FROM generate_series(1, 250000) n`;
const sums = "SELECT count(*), sum(n), count(s), max(s), sum(a[1]), min(i), sum(d) FROM t";
const expected = [["250000", "31250125000", "214286", "text 99", "250000", "-4 days", "3906265625.000"]];

async function setUp() {
  const root = temporaryFolder();
  const engine = await openEngine(root);
  await query(engine, load);
  const inStore = (name) => {
    const folder = join(root, ".orrery", name);
    return existsSync(folder) ? readdirSync(folder).map((file) => join(folder, file)) : [];
  };
  return { root, engine, copies: () => inStore("decoded"), files: () => inStore("tables") };
}

/** All but the ends, where a file tells what it is. */
function spoil(path, spared) {
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.fill(0x55, spared, bytes.length - spared));
}

test("loading makes a copy, which other processes read in place of the file, whole or in parts", async () => {
  const { root, copies, files } = await setUp();
  expect(copies()).toHaveLength(1);
  spoil(files()[0], 20_000);
  const engine = await openEngine(root);
  for (const layout of [{}, { partitions: 3 }]) expect(await query(engine, sums, layout)).toEqual(expected);
  expect(await query(engine, "SELECT n, s FROM t WHERE n BETWEEN 122880 AND 122881")).toEqual([
    ["122880", "text 80"],
    ["122881", "text 81"],
  ]);
});

test("changes find their rows through a copy, and an added column reads as its default", async () => {
  const { engine, copies } = await setUp();
  await query(engine, "ALTER TABLE t ADD COLUMN extra int DEFAULT 2");
  expect(await query(engine, "SELECT sum(extra), sum(n) FROM t")).toEqual([["500000", "31250125000"]]);
  await query(engine, "DELETE FROM t WHERE n % 1000 <> 0 OR n < 248000", { partitions: 3 });
  expect([await query(engine, "SELECT n FROM t ORDER BY n"), copies()]).toEqual([
    [["248000"], ["249000"], ["250000"]],
    [],
  ]);
});

test.each([0, 2 ** 14])(
  "a copy that is damaged from byte %i on is dropped, and ANALYZE makes another",
  async (spared) => {
    const { root, copies } = await setUp();
    spoil(copies()[0], spared);
    const engine = await openEngine(root);
    expect([await query(engine, sums), copies()]).toEqual([expected, []]);
    await query(engine, "ANALYZE t");
    expect([await query(engine, sums), copies().length]).toEqual([expected, 1]);
    await query(engine, "DROP TABLE t");
    expect(copies()).toEqual([]);
  },
);

test("an idle process decodes the columns that it has read twice, and more as they are needed", async () => {
  const { engine, copies } = await setUp();
  rmSync(copies()[0]);
  const columnsHeld = () => copies().map((path) => path.split("-").at(-2));
  for (const [column, mask] of [
    ["n", "1"],
    ["d", "11"],
  ]) {
    for (const _ of [1, 2]) await query(engine, `SELECT sum(${column}) FROM t`);
    await expect.poll(columnsHeld, { timeout: 30_000 }).toEqual([mask]);
  }
  expect(await query(engine, "SELECT sum(n), sum(d) FROM t")).toEqual([["31250125000", "3906265625.000"]]);
});

test("temporary tables get no copy, nor does any with ORRERY_DECODED_COPIES=off", async () => {
  const { engine, copies } = await setUp();
  const [job] = await engine.parse({ name: "temporary", text: "CREATE TEMP TABLE u AS TABLE t" }, "sql");
  await engine.run(job, { settings: { session_id: "1" } });
  vi.stubEnv("ORRERY_DECODED_COPIES", "off");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect([copies().length, (await setUp()).copies().length]).toEqual([1, 0]);
});
