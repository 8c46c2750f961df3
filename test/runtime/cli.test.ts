import { once } from "node:events";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { contentsOf, temporaryFolder } from "#lib/volume/testing/folders.ts";
import { bundle, start } from "#lib/volume/testing/processes.ts";

const program = bundle(join(import.meta.dirname, "../../cli/main.ts"));
const reader = bundle(join(import.meta.dirname, "testing/unprivileged.ts"));

function setUp(files = {}) {
  const root = temporaryFolder(files);
  const scratch = temporaryFolder();
  const launch = (args, nodeFlags = []) =>
    start(process.execPath, [...nodeFlags, program, ...args], { cwd: root, env: { TMPDIR: scratch } });
  return { root, scratch, launch, orrery: (...args) => launch(args).ended };
}

const jsonLines = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
const numbers = (count) => `n\n${Array.from({ length: count }, (_, n) => n).join("\n")}\n`;

test("sql prints a line of JSON for each statement, and keeps going when asked", async () => {
  const { orrery } = setUp();
  const args = ["sql", "--format", "json", "-c", "CREATE TABLE IF NOT EXISTS t (a INT); SELEC; SELECT 1 AS a"];
  const done = { columns: [], rows: [], ms: expect.any(Number) };
  const failed = { error: expect.objectContaining({ code: "SYNTAX" }) };
  const stopped = await orrery(...args);
  expect([stopped.status, ...jsonLines(stopped.stdout)]).toEqual([1, done, failed]);
  const kept = await orrery(...args, "--keep-going");
  const selected = { ...done, columns: [{ name: "a", type: "integer" }], rows: [[1]] };
  expect([kept.status, ...jsonLines(kept.stdout)]).toEqual([1, done, failed, selected]);
});

test("sql reads standard input, with a byte-order mark and a parameter", async () => {
  const { launch, root, scratch } = setUp();
  const { child, ended } = launch(["sql", "--format", "csv", "--param", "word=it's=so"]);
  child.stdin.end("\ufeffSELECT :word AS a;");
  expect(await ended).toMatchObject({ status: 0, stdout: "a\nit's=so\n", stderr: "" });
  expect([...readdirSync(root), ...readdirSync(scratch)]).toEqual([]);
});

test("run --json prints one report, whether the job succeeds or fails", async () => {
  const { orrery, root } = setUp({
    "it's [a] k=1/in.csv": "1\n2\n",
    "job.usql": `DECLARE EXTERNAL @by int = 1;
      @a = EXTRACT n int FROM "/in.csv" USING Extractors.Csv();
      @b = SELECT n / @by AS n FROM @a;
      OUTPUT @b TO "/out/b.csv" ORDER BY n USING Outputters.Csv();`,
  });
  const args = ["run", "job.usql", "--root", "it's [a] k=1", "--json", "--partitions", "2", "--workers", "2"];
  const report = JSON.parse((await orrery(...args)).stdout);
  expect(Object.keys(report)).toEqual(["id", "state", "ms", "outputs", "stages"]);
  expect(report).toMatchObject({ state: "Succeeded", outputs: ["/out/b.csv"] });
  expect(Object.keys(report.stages[0])).toEqual([
    "name",
    "vertices",
    "attempts",
    "rowsOut",
    "bytesIn",
    "bytesShuffled",
  ]);
  const { status, stdout, stderr } = await orrery(...args, "--param", "by=0");
  expect([status, JSON.parse(stdout)]).toMatchObject([
    1,
    { state: "Failed", outputs: [], error: { code: "DIVISION_BY_ZERO" } },
  ]);
  expect(stderr).toMatch(/^error DIVISION_BY_ZERO: .*\n$/);
  expect(contentsOf(join(root, "it's [a] k=1/out"))).toEqual({ "b.csv": "1\r\n2\r\n" });
});

test.each(["run", "check"])("%s reports a syntax error before it runs anything", async (command) => {
  const { orrery, root } = setUp({ "a.sql": "CREATE TABLE t (a INT);\nSELEC 1;" });
  const { status, stdout, stderr } = await orrery(command, "a.sql");
  expect([status, stdout, readdirSync(root)]).toEqual([1, "", ["a.sql"]]);
  expect(stderr).toMatch(
    /^a\.sql:2:1: error SYNTAX: .*\n 2 \| SELEC 1;\n {3}\| \^{5}\nhint: did you mean "SELECT"\?\n$/,
  );
});

test("check and explain see the tables of earlier statements, and write nothing", async () => {
  const { orrery, root } = setUp({
    "in.csv": numbers(9),
    "a.sql": "CREATE TABLE t AS SELECT n FROM 'in.csv'; SELECT n, count(*) FROM t GROUP BY n;",
  });
  expect(await orrery("check", "a.sql")).toMatchObject({ status: 0, stdout: "" });
  const { stdout } = await orrery("explain", "a.sql", "--partitions", "3", "--code");
  for (const text of ["create table t", "3 vertices", "1 file, 20 B: /in.csv", "by partition", "SELECT "]) {
    expect(stdout).toContain(text);
  }
  expect(jsonLines((await orrery("explain", "a.sql", "--json")).stdout)).toMatchObject([
    { version: 3 },
    { version: 3 },
  ]);
  expect(readdirSync(root).sort()).toEqual(["a.sql", "in.csv"]);
});

test.each([
  [["run", "a.sql", "--param", "dya=1"], /no parameter "dya"\nhint: did you mean "day"/],
  [["run", "missing.sql"], /missing\.sql: no such file/],
  [["run", "a.txt"], /cannot tell the language/],
  [["check", "utf16.sql"], /not UTF-8/],
  [["run", "a.sql", "--root", "a.sql"], /is not a folder/],
  [["run", "a.sql", "--memory", "512"], /at least 128MB/],
  [["run", "a.sql", "--partitions", "0"], /whole number/],
  [["sql", "-c", "SELECT 1", "-f", "a.sql"], /cannot be used with/],
])("%j is wrong usage", async (args, message) => {
  const { orrery } = setUp({ "a.sql": "SELECT :day", "utf16.sql": Buffer.from("\ufeffSELECT 1", "utf16le") });
  expect(await orrery(...args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(message) });
});

const wide = "x".repeat(1000);
const largeQuery = `SELECT a.n, b.n AS m, '${wide}' AS s FROM 'in.csv' a, 'in.csv' b`;

test.each(["table", "csv", "json"])("a result larger than the heap streams as %s", async (format) => {
  const { launch } = setUp({ "in.csv": numbers(250) });
  const { status, stdout } = await launch(["sql", "--format", format, "-c", largeQuery], ["--max-old-space-size=40"])
    .ended;
  expect([status, stdout.split(wide).length - 1]).toEqual([0, 250 ** 2]);
});

test("a closed pipe is quiet, and a blocked one does not outlast a stop signal", async () => {
  const { launch, scratch } = setUp({ "in.csv": numbers(100) });
  const closed = launch(["sql", "-c", largeQuery]);
  await once(closed.child.stdout, "data");
  closed.child.stdout.destroy();
  expect(await closed.ended).toMatchObject({ status: 0, stderr: "" });

  const { child } = launch(["sql", "-c", largeQuery]);
  await once(child.stdout, "data");
  child.stdout.pause();
  child.kill("SIGTERM");
  await once(child, "exit");
  expect(readdirSync(scratch)).toEqual([]);
});

test.each([
  ["SIGINT", 1],
  ["SIGTERM", 1],
  ["SIGKILL", null],
])("a job stopped by %s leaves the earlier output and nothing else", async (signal, expected) => {
  const files = {
    "in.csv": numbers(20_000),
    "old.csv": "earlier",
    "job.usql": `@a = EXTRACT n long FROM "/in.csv" USING Extractors.Csv(skipFirstNRows: 1);
      OUTPUT @a TO "/old.csv" USING Outputters.Csv();
      @b = SELECT MAX(a.n * b.n + c.n) AS n FROM @a AS a CROSS JOIN @a AS b CROSS JOIN @a AS c;
      OUTPUT @b TO "/new/b.csv" USING Outputters.Csv();`,
  };
  const { launch, orrery, root, scratch } = setUp(files);
  const { child, ended } = launch(["run", "job.usql", "--json", "--threads", "1"]);
  await vi.waitUntil(
    () =>
      existsSync(join(root, ".orrery/staging")) &&
      readdirSync(join(root, ".orrery/staging"), { recursive: true }).length > 1,
    { timeout: 30_000 },
  );
  child.kill(signal);
  const { status, stdout } = await ended;
  expect(status).toBe(expected);
  if (status) expect(JSON.parse(stdout).state).toBe("Cancelled");
  else await orrery("sql", "-c", "SELECT 1");
  expect(contentsOf(root)).toEqual(files);
  expect(readdirSync(root, { recursive: true }).filter((path) => path.includes("staging/"))).toEqual([]);
  expect(readdirSync(scratch)).toEqual([]);
});

test("commands that insert at once all count, and a user who may only read sees it", async () => {
  const { orrery, root, scratch } = setUp();
  const inserts = `CREATE TABLE IF NOT EXISTS t (a INT); ${"INSERT INTO t VALUES (1);".repeat(5)}`;
  const writers = await Promise.all([1, 2, 3].map(() => orrery("sql", "-c", inserts)));
  expect(writers.map(({ status }) => status)).toEqual([0, 0, 0]);

  chmodSync(scratch, 0o777);
  const folders = [root, join(root, ".orrery/staging")];
  for (const folder of folders) chmodSync(folder, 0o555);
  onTestFinished(() => {
    for (const folder of folders) chmodSync(folder, 0o755);
  });
  const { child, ended } = start(process.execPath, [reader, "sql", "--format", "csv", "--keep-going"], {
    cwd: root,
    env: { TMPDIR: scratch },
  });
  child.stdin.end("SELECT sum(a) AS a FROM t; INSERT INTO t VALUES (1)");
  const refusal = expect.stringMatching(/^error CANNOT_WRITE: .*permission denied\n$/);
  expect(await ended).toMatchObject({ status: 1, stdout: "a\n15\n", stderr: refusal });
});
