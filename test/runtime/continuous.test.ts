// Steps of continuous jobs in a folder. e2e/changing/continuous.test.ts has real processes, kills and a cluster.
import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { filesScannedBy } from "#lib/plan/commit.ts";
import { contentsOf, temporaryFolder } from "#lib/volume/testing/folders.ts";
import { follower } from "../testing/continuous.ts";
import { openEngine, query } from "../testing/engine.ts";

const tables = `CREATE EXTERNAL TABLE IF NOT EXISTS e (at timestamp, k text, n int) USING csv LOCATION '/in';
  CREATE TABLE IF NOT EXISTS o (at timestamp, k text, n bigint);`;
const copy = `${tables} INSERT INTO o SELECT * FROM e`;
const header = "at,k,n\n";
const row = (second, k = "a", n = 1) => `${new Date(1000 * second).toISOString().slice(0, 19)},${k},${n}\n`;

async function folder(files = { "in/a.csv": header }) {
  const root = temporaryFolder(files);
  const engine = await openEngine(root);
  const rows = async (sql) => (await query(engine, sql)).map((values) => values.join(" "));
  return { root, engine, rows, append: (text, path = "in/a.csv") => appendFileSync(join(root, path), text) };
}

test("a half-written header, line, quoted field or CRLF waits, and a step reads only what is new", async () => {
  const { engine, append, rows } = await folder({ "in/a.csv": "at," });
  const job = await follower(engine, copy);
  expect((await job.plan()).step).toMatchObject({ isIdle: true, unfinished: ["/in/a.csv"] });
  const written = [];
  for (const text of ["k,n\r\n,a,", '1\r\n,"b\r\n', '""c",2\r', "\n,d,3"]) {
    append(text);
    written.push((await job.step()).tally.rows);
  }
  expect(written).toEqual([0, 1, 1, 2]);
  expect((await job.plan("closed")).stages.flatMap(filesScannedBy)).toMatchObject([{ start: 27, size: 31 }]);
  await job.step("closed");
  expect(await rows("SELECT k, n FROM o ORDER BY n")).toEqual(["a 1", 'b\r\n"c 2', "d 3"]);
  append("\n");
  await expect(job.plan()).rejects.toThrow("it was closed, and /in/a.csv has grown since");
});

test("a renamed file keeps its position, and a cut or rewritten one stops the job", async () => {
  const { root, engine, append, rows } = await folder({ "in/a.csv": header + row(1), "in/z.csv.gz": gzipSync(header) });
  const job = await follower(engine, copy);
  await job.step();
  append(row(2));
  renameSync(join(root, "in/a.csv"), join(root, "in/a.1.csv"));
  append(header + row(3));
  await job.step();
  expect(await rows("SELECT extract(second FROM at)::int FROM o ORDER BY 1")).toEqual(["1", "2", "3"]);

  const refusal = (text) => expect(job.plan()).rejects.toMatchObject({ code: "INPUT_REWRITTEN", message: text });
  writeFileSync(join(root, "in/a.csv"), header);
  await refusal(expect.stringContaining("it was cut or replaced"));
  writeFileSync(join(root, "in/a.csv"), header + row(4) + row(5));
  await refusal(expect.stringContaining("it was rewritten or replaced"));
  rmSync(join(root, "in/a.csv"));
  append(header + row(3) + row(4));
  expect((await job.step()).tally.rows).toBe(4);
  append(gzipSync(row(5)), "in/z.csv.gz");
  await refusal(expect.stringContaining("can only be read whole"));
});

test("a file that is moved by copying it is not read again", async () => {
  const old = header + row(1).repeat(100);
  const { root, engine, append } = await folder({ "in/a.csv": old });
  const job = await follower(engine, copy);
  await job.step();
  append(old + row(2), "in/b.csv");
  rmSync(join(root, "in/a.csv"));
  expect((await job.step()).tally.rows).toBe(101);
});

test.each([
  ["merged", "sum(n)"],
  ["kept as rows", "sum(DISTINCT n)"],
])("windows that are %s close with the watermark, and late rows are counted", async (_, total) => {
  const { engine, append, rows } = await folder();
  const windows = `SELECT tumble(at, '10 s', '5 s') AS w, k, ${total} FROM e GROUP BY w, k`;
  const job = await follower(engine, `${tables} INSERT INTO o ${windows}`);
  append(`${row(1)}${row(14, "b")},none,7\n`);
  expect((await job.step()).tally).toMatchObject({ rows: 0, watermark: 9000 });
  append(row(9, "a", 2) + row(15, "b", 4));
  expect((await job.step()).tally).toMatchObject({ rows: 1, lateRows: 0, watermark: 10_000 });
  append(row(9) + row(8) + row(10, "b", 8));
  expect((await job.step()).tally).toMatchObject({ rows: 1, lateRows: 2, watermark: 10_000 });
  await job.step("closed");
  expect(await rows("SELECT k, n FROM o ORDER BY at")).toEqual(["a 3", "b 13", "none 7"]);
});

test("TUMBLE and HOP count from 1970, also before it", async () => {
  const { rows } = await folder();
  const at = "timestamp '1969-12-31 23:59:59'";
  expect(await rows(`SELECT tumble(${at}, '1 hour')::text, tumble(NULL, '1 s') IS NULL`)).toEqual([
    expect.stringMatching(/^1969-12-31 23:00:00 t/),
  ]);
  expect(await rows(`SELECT w::time::text FROM unnest(hop(${at}, '5 s', '2 s')) w`)).toEqual(["23:59:56", "23:59:58"]);
  await expect(rows(`SELECT tumble(${at}, '1 month')`)).rejects.toThrow("a positive size, without months");
  await expect(rows(`SELECT hop(${at}, '1 day', '1 s')`)).rejects.toThrow("at most 10000 hopping windows");
});

test("a changed script, another name and a second runner never count a row twice", async () => {
  const { root, engine, append, rows } = await folder({ "in/a.csv": header + row(1) });
  const [job, rival] = [await follower(engine, copy), await follower(await openEngine(root), copy)];
  for (const second of [2, 3]) {
    append(row(second));
    await Promise.all([job.step(), rival.step()]);
  }
  expect(await rows("SELECT count(*) FROM o")).toEqual(["3"]);
  const plan = async (text, terms?) => (await follower(engine, text, terms)).plan();
  await expect(plan(`${copy} WHERE n > 0`)).rejects.toThrow("its script changed since its first step");
  await expect(plan(copy, { name: "other" })).rejects.toThrow('the job "job" has the same script');
  await expect(rows("DELETE FROM continuous.job")).rejects.toThrow("holds a continuous job's progress");
  await expect(plan(`DROP TABLE o; ${copy}`)).rejects.toThrow("its outputs changed");
  await rows("DROP TABLE continuous.job");
  expect((await job.step()).tally).toMatchObject({ steps: 1, rows: 3 });
});

test("a script of SCOPE's adds files to its set, from JSON lines and a lookup", async () => {
  const { root, engine, append } = await folder({ "in/a.json": '{"k":"a"}\n{"k":', "names.csv": "a,Ann\nb,Bob\n" });
  const script = `@e = EXTRACT k string FROM "/in/{*}.json" USING Extractors.Json();
    @names = EXTRACT k string, name string FROM "/names.csv" USING Extractors.Csv();
    @o = SELECT name FROM @e AS e JOIN @names AS n ON e.k == n.k;
    OUTPUT @o TO "/out/{*}.csv" USING Outputters.Csv(quoting: false);`;
  const job = await follower(engine, script, { dialect: "scope", lookups: ["/names.csv"] });
  for (const text of ["", '"c"}\n', '{"k":"b"}\n']) {
    append(text, "in/a.json");
    await job.step();
  }
  expect(Object.values(contentsOf(join(root, "out")))).toEqual(["Ann\r\n", "Bob\r\n"]);
  await query(engine, "DROP TABLE continuous.job");
  await expect(job.plan()).rejects.toThrow("is left from an earlier job");
});

test("what cannot run a step at a time is refused, with the reason and the place", async () => {
  const { engine } = await folder({ "in/a.csv": header + row(1) });
  await query(engine, `${tables} CREATE TABLE t (k text PRIMARY KEY)`);
  const refusal = async (text, dialect) => {
    const error = await (await follower(engine, text, { dialect })).plan().catch((thrown) => thrown);
    const place = error.place?.lineText.slice(error.place.column - 1).slice(0, 14);
    return `${text}\n  ${error.code} at "${place}": ${error.message}\n`;
  };
  const window = "tumble(at, '1 s', '1 s')";
  const sql = [
    ...[
      "SELECT max(at), k, count(*) FROM e GROUP BY k",
      "SELECT * FROM (SELECT DISTINCT * FROM e) d",
      "SELECT tumble(at, '1 s') w, '', count(*) FROM e GROUP BY w",
      "SELECT tumble(at, '1 s', n * interval '1 s') w, '', count(*) FROM e GROUP BY w",
      `SELECT w, '', count(*) FROM (SELECT ${window} w, k FROM e GROUP BY w, k) g GROUP BY w`,
      "SELECT a.* FROM e a JOIN e b USING (k)",
      "SELECT e.* FROM t LEFT JOIN e USING (k)",
      "SELECT * FROM e WHERE n > (SELECT min(n) FROM e)",
      "SELECT at, k, row_number() OVER () FROM e",
      "SELECT * FROM e LIMIT 3",
      "SELECT * FROM e UNION ALL SELECT NULL, k, 1 FROM t",
      "SELECT * FROM e EXCEPT ALL SELECT NULL, k, 1 FROM t",
      "SELECT NULL, k, 1 FROM t",
      "SELECT * FROM 'in/a.csv'",
      "SELECT * FROM e WHERE k NOT IN (SELECT k FROM o)",
    ].map((select) => `INSERT INTO o ${select}`),
    "INSERT OVERWRITE INTO o SELECT * FROM e",
    "INSERT INTO t SELECT k FROM e ON CONFLICT DO NOTHING",
    "INSERT INTO e SELECT * FROM e",
  ];
  const scope = [
    'OUTPUT @e TO "/out.csv";',
    'OUTPUT @e TO "/out/{*}.csv" ORDER BY k;',
    "TRUNCATE TABLE t; INSERT INTO t SELECT k FROM @e;",
    "CREATE TABLE u (k string); INSERT INTO u SELECT k FROM @e;",
    "CREATE TABLE IF NOT EXISTS u AS SELECT k FROM @e;",
  ].map((text) => `@e = EXTRACT k string FROM "/in/a.csv";\n${text}`);
  const refusals = [];
  for (const text of sql) refusals.push(await refusal(text, "sql"));
  for (const text of scope) refusals.push(await refusal(text, "scope"));
  await expect(refusals.join("")).toMatchFileSnapshot(join(import.meta.dirname, "testdata/not-incremental.txt"));
});

test("the example gives the rows of its batch run", async () => {
  const outputs = [];
  for (const isBatch of [true, false]) {
    const { root, engine, rows, append } = await folder({});
    cpSync(join(import.meta.dirname, "../../examples/continuous"), root, { recursive: true });
    const job = await follower(engine, readFileSync(join(root, "traffic.sql"), "utf8"));
    if (!isBatch) expect((await job.step()).tally.rows).toBe(1);
    append("2027-03-01 08:01:59,dee,/docs/sql\n", "clicks/web-1.csv");
    await (isBatch ? job.batch() : job.step("closed"));
    outputs.push(await rows("SELECT minute::time::text, section, clicks, visitors FROM traffic ORDER BY 1, 2"));
  }
  const expected = ["08:00:00 marketing 3 3", "08:01:00 manual 3 3", "08:02:00 marketing 1 1"];
  expect(outputs).toEqual([expected, expected]);
});
