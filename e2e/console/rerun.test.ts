// `orrery job playback` and `orrery job debug`, as a user runs them, on a cluster and in a folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { SourceMap } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import WebSocket from "ws";
import { OrreryClient } from "#lib/client/index.ts";
import { eventually, startCluster } from "../../test/cluster/testing/cluster.ts";

// Each test runs the command several times.
vi.setConfig({ testTimeout: 300_000 });

let cluster: Awaited<ReturnType<typeof startCluster>>;
let client: OrreryClient;
const home = realpathSync(mkdtempSync(join(tmpdir(), "orrery-rerun-")));
const temporary = join(home, "tmp");

beforeAll(async () => {
  mkdirSync(temporary);
  cluster = await startCluster(["--workers", "2"]);
  client = new OrreryClient({ server: cluster.server, token: cluster.token });
});

afterAll(async () => {
  await cluster?.stop();
  rmSync(home, { recursive: true, force: true });
});

function write(path, text) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), text);
}

function start(args, env = cluster.env) {
  const child = spawn(process.execPath, [cluster.program, ...args], { cwd: home, env: { ...env, TMPDIR: temporary } });
  const said = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (text) => {
      said[name] += text;
    });
  }
  return { child, said, ended: once(child, "close").then(([status]) => ({ status, ...said })) };
}

const orrery = (...args) => start(args).ended;

async function json(...args) {
  const { status, stdout, stderr } = await orrery(...args, "--json");
  expect(stdout, stderr).not.toBe("");
  return { status, ...JSON.parse(stdout) };
}

const outputsOf = ({ statements }) =>
  statements.flatMap(({ outputs }) => outputs.map(({ name, verdict, baseline }) => `${name}: ${verdict} ${baseline}`));

const filesIn = (root) => readdirSync(root, { recursive: true }).map((name) => join(root, name));

function editRecords(root, edit) {
  for (const path of filesIn(root).filter((each) => /history.*\.json$/.test(each))) {
    const record = JSON.parse(readFileSync(path, "utf8"));
    edit(record);
    writeFileSync(path, JSON.stringify(record));
  }
}

const sales = `shop,amount\n${Array.from({ length: 60 }, (_, n) => `s${n % 6},${n / 10}\n`).join("")}`;

test("a cluster's jobs play back against their own outputs, which stay as they are", async () => {
  await client.files.write("/in/1.csv", sales);
  // It stands for something that an upgrade changes.
  write("factor", "2");
  write(
    "night.sql",
    `#TS
     import { readFileSync } from "node:fs";
     export function scaled(n: number): number { return n * Number(readFileSync(${JSON.stringify(join(home, "factor"))}, "utf8")); }
     #ENDTS
     CREATE TABLE totals (id serial, shop text, total float8);
     INSERT INTO totals (shop, total) SELECT shop, sum(amount::float8) FROM '/in/*.csv' GROUP BY shop ORDER BY shop;
     DELETE FROM totals WHERE shop = :shop;
     COPY (SELECT shop, scaled(total) AS total, now() AS at FROM totals) TO '/out/report.csv' (FORMAT csv, HEADER);
     SELECT count(*) FROM totals;`,
  );
  const night = await json("job", "submit", "night.sql", "--param", "shop=s0", "--partitions", "3", "--wait");
  expect(night.error).toBeUndefined();
  await client.files.write("/in/2.csv", sales);
  const state = async () => [
    await client.catalog.whole(),
    await client.files.stat("/out/report.csv"),
    (await client.jobs.list()).length,
  ];
  const before = await state();

  const reader = { ...cluster.env, ORRERY_TOKEN: (await client.tokens.create({ role: "reader" })).token };
  const same = JSON.parse(
    (await start(["job", "playback", "--since", "1h", "--search", "totals", "--json"], reader).ended).stdout,
  );
  expect(outputsOf(same.jobs[0])).toEqual([
    "table totals: same original",
    "table totals: same original",
    "/out/report.csv: same original",
    "the result: same digest",
  ]);
  expect([same.summary.same, same.summary.plansChanged]).toEqual([1, 0]);

  write("factor", "3");
  const changed = await json("job", "playback", night.id, "--keep", "kept");
  expect([changed.status, changed.jobs[0].verdict]).toEqual([1, "changed"]);
  expect(changed.jobs[0].statements[3].outputs[0].difference).toMatchObject({ missing: 5, extra: 5 });
  expect(readFileSync(join(home, "kept", night.id, "out/report.csv"), "utf8")).toMatch(/^s3,90/m);
  expect(await state()).toEqual(before);
  expect(readdirSync(temporary)).toEqual([]);
});

test("in a folder, playback tells a real change from new inputs and from chance, and writes nothing", async () => {
  const root = join(home, "root");
  write("root/sales.csv", sales);
  write("root/moving.csv", "n\n1\n");
  write(
    "day.sql",
    `CREATE TABLE big AS SELECT * FROM 'sales.csv' WHERE amount > 5;
     UPDATE big SET shop = 'x' WHERE shop = 's5';
     COPY (SELECT shop, sum(amount::float8) AS total FROM 'sales.csv' GROUP BY 1) TO 'sums.csv';
     COPY (SELECT * FROM 'sales.csv' WHERE amount < 1) TO 'small.parquet';
     SELECT sum(n) FROM 'moving.csv';
     SELECT random();
     SELECT 10 / 5;
     DROP TABLE big;`,
  );
  expect((await orrery("run", "day.sql", "--root", root, "--partitions", "3")).status).toBe(0);
  write("root/moving.csv", "n\n2\n");
  // As if an earlier version had understood these scripts otherwise.
  editRecords(root, ({ script }) => {
    script.script = script.script
      .replace("amount < 1", "amount < 0.85")
      .replace("10 / 5", "10 / 0")
      .replace("sum(amount::float8)", "sum(amount::float8) * (1 + 1e-13::float8)");
  });
  const state = () => filesIn(root).map((path) => [path, statSync(path).ctimeMs]);
  const before = state();

  const { status, jobs } = await json("job", "playback", "--root", root);
  jobs.reverse();
  expect([status, ...jobs.map((job) => outputsOf(job)[0] ?? job.verdict)]).toEqual([
    1,
    "table big: agrees recorded-plan",
    "table big: agrees recorded-plan",
    "/sums.csv: same original",
    "/small.parquet: changed original",
    "the result: inputs-changed undefined",
    "the result: unrepeatable recorded-plan",
    "failed",
    "not-compared",
  ]);
  const { stdout } = await orrery("job", "playback", jobs[3].id, "--root", root);
  expect(stdout).toMatch(/1 row only before, 0 rows only now\n +- s3 \| 0.9\n/);
  expect(stdout).toMatch(/the plan has changed:[\s\S]*- +filter amount < 1.*\n +\+ +filter .* < 0.85/);
  expect(jobs[0].statements[0].planDiff).toEqual([]);
  expect(state()).toEqual(before);
});

test("playback reads every format back, whatever the number of parts, and reports a slowdown and a clock", async () => {
  const root = join(home, "formats");
  write("formats/sales.csv", sales);
  const endings = ["csv", "csv.gz", "json", "parquet", "orc", "avro"];
  write(
    "all.usql",
    `#TS
     export function late(): number { const end = Date.now() + 300; while (Date.now() < end); return end; }
     #ENDTS
     @sales = EXTRACT shop string, amount double FROM "/sales.csv" USING Extractors.Csv(skipFirstNRows: 1);
     OUTPUT @sales TO "/set/{*}.csv" USING Outputters.Csv(outputHeader: true);
     OUTPUT @sales TO "/by/{shop}.tsv" USING Outputters.Tsv();
     @late = SELECT late() AS at FROM (VALUES (1)) AS one (n);
     OUTPUT @late TO "/late.csv" USING Outputters.Csv();`,
  );
  write(
    "all.sql",
    endings
      .map((ending) => `COPY (SELECT shop, sum(amount) AS total FROM 'sales.csv' GROUP BY 1) TO 'o.${ending}';`)
      .join("\n"),
  );
  for (const script of ["all.usql", "all.sql"]) expect((await orrery("run", script, "--root", root)).status).toBe(0);
  editRecords(root, ({ statements: [trace] }) => {
    trace.plan.basis.layout.partitions = 3;
    if (trace.plan.code) trace.ended = trace.started;
  });
  const { status, jobs } = await json("job", "playback", "--root", root);
  expect([status, ...jobs.reverse().flatMap(outputsOf)]).toEqual([
    0,
    "/set/{*}.csv: same original",
    "/by/{shop}.tsv: same original",
    "/late.csv: unrepeatable original",
    ...endings.map((ending) => `/o.${ending}: same original`),
  ]);
  expect(jobs[0].statements[0].slower).toBe(true);
});

const module = `import { limit } from "../shared/limits.ts";

export const timeoutSeconds = 1;

export function* Check(rows: Iterable<{ shop: string; amount: number }>) {
  for (const row of rows) {
    if (row.amount > limit) {
      throw new Error("too much, token " + process.env.ORRERY_TOKEN);
    }
    yield row;
  }
}
`;

async function connect(url) {
  const socket = new WebSocket(url);
  await once(socket, "open");
  const heard = [];
  let calls = 0;
  socket.on("message", (text) => heard.push(JSON.parse(text)));
  const next = (matches) =>
    eventually(() => heard.find(matches) ?? false).then((one) => heard.splice(heard.indexOf(one), 1)[0]);
  return {
    event: async (method, matches = (_params) => true) =>
      (await next((each) => each.method === method && matches(each.params))).params,
    async call(method, params = {}) {
      const id = ++calls;
      socket.send(JSON.stringify({ id, method, params }));
      return (await next((each) => each.id === id)).result;
    },
  };
}

test("a vertex that failed on shuffled rows fails alike here, stops at a breakpoint, and can be mended", async () => {
  await client.files.write("/debug/sales.csv", sales);
  write("shared/limits.ts", "export const limit: number = 5.85;\n");
  write("job/check.ts", module);
  write(
    "job/check.usql",
    `REFERENCE MODULE "./check.ts";
     @sales = EXTRACT shop string, amount double FROM "/debug/sales.csv" USING Extractors.Csv(skipFirstNRows: 1);
     @checked = REDUCE @sales ON shop PRODUCE shop string, amount double USING new Check();
     OUTPUT @checked TO "/debug/checked.csv" USING Outputters.Csv();`,
  );
  const job = await json("job", "submit", "job/check.usql", "--partitions", "3", "--wait");
  expect(job.error).toMatchObject({ place: { line: 8 } });

  const first = await json("job", "debug", job.id, "--dir", "vertex");
  expect(first).toMatchObject({ status: 1, outcome: "reproduced", error: { message: job.error.message } });
  expect(first.error.place).toMatchObject({ file: "vertex/src/job/check.ts", line: 8 });
  expect(first.error.message).toMatch(/token undefined.*s5/);
  expect(readdirSync(join(home, "vertex/inputs")).join()).toMatch(/^(?:[\w-]+\.parquet,?){3}$/);
  const source = join(home, "vertex/src/job/check.ts");
  expect(readFileSync(source, "utf8")).toBe(module);

  const alone = { PATH: process.env.PATH };
  const run = start(["job", "debug", "--dir", "vertex", "--inspect", "--port", "0"], alone);
  try {
    const url = await eventually(() => /ws:\/\/127\.0\.0\.1:\S+(?=\n)/.exec(run.said.stderr)?.[0] ?? false);
    const inspector = await connect(url);
    await inspector.call("Debugger.enable");
    await inspector.call("Runtime.runIfWaitingForDebugger");
    await inspector.event("Debugger.paused");
    // What any debugger does with a breakpoint in a file: it finds the script whose source map has that file.
    const script = await inspector.event("Debugger.scriptParsed", ({ url }) => url.startsWith("orrery-module:"));
    const map = new SourceMap(JSON.parse(Buffer.from(script.sourceMapURL.split(",")[1], "base64").toString()));
    const lineNumber = Array.from({ length: script.endLine }, (_, line) => map.findEntry(line, 1000)).findIndex(
      (entry) => entry.originalSource === pathToFileURL(source).href && entry.originalLine === 7,
    );
    const { breakpointId } = await inspector.call("Debugger.setBreakpoint", {
      location: { scriptId: script.scriptId, lineNumber },
    });
    await inspector.call("Debugger.resume");
    const { callFrames, hitBreakpoints } = await inspector.event("Debugger.paused");
    expect(hitBreakpoints).toEqual([breakpointId]);
    // It keeps the code from its rows for longer than the module's timeout.
    const expression = "{ const end = Date.now() + 1600; while (Date.now() < end); } row.amount";
    const { result } = await inspector.call("Debugger.evaluateOnCallFrame", {
      callFrameId: callFrames[0].callFrameId,
      expression,
    });
    expect(result.value).toBe(5.9);
    void inspector.call("Debugger.resume").catch(() => undefined);
    expect((await run.ended).stderr).toContain("the failure is reproduced");
  } finally {
    run.child.kill();
  }

  write("vertex/src/shared/limits.ts", "export const limit: number = 100;\n");
  const mended = await start(["job", "debug", "--dir", "vertex", "--json"], alone).ended;
  expect([mended.status, JSON.parse(mended.stdout).outcome]).toEqual([0, "succeeded"]);
  expect(await client.files.stat("/debug/checked.csv")).toBeUndefined();
});

test("in a folder, debug reproduces a bad row until its file changes", async () => {
  const root = join(home, "other");
  write("other/n.csv", "n\n1\n0\n");
  mkdirSync(join(root, ".orrery"));
  write("divide.sql", "SELECT 1 / n FROM 'n.csv'");
  const { id } = await json("run", "divide.sql", "--root", root);
  expect((await json("job", "debug", id, "--root", root, "--dir", "zero")).outcome).toBe("reproduced");
  expect((await json("job", "debug", id, "--root", root, "--dir", "other")).error.message).toMatch(/is not empty/);
  write("other/n.csv", "n\n1\n2\n");
  const { error } = await json("job", "debug", id, "--root", root, "--dir", "late");
  expect([error.code, error.message]).toEqual(["CANNOT_REPRODUCE", expect.stringContaining("n.csv")]);
  expect(readdirSync(home)).not.toContain("late");
  expect((await json("job", "debug", "--dir", "zero")).outcome).toBe("reproduced");
});
