// Snapshot isolation on a cluster, through PostgreSQL's protocol. PostgreSQL itself is the referee.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { OrreryClient } from "#lib/client/index.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { eventually } from "#test/cluster/testing/cluster.ts";
import { startPostgres } from "#test/testing/postgres.ts";
import { newTenant, sharedCluster } from "#test/testing/tenant.ts";

const cluster = sharedCluster();
const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ";
let referee: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  referee = await startPostgres();
  return referee.stop;
});

async function open({ vc, token }) {
  const port = Number(new URL(cluster.postgres).port);
  const client = new pg.Client({ host: "127.0.0.1", port, user: vc, password: token }).on("error", () => undefined);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

const rowsOf = async (client, text: string) =>
  [await client.query({ text, rowMode: "array" })].flat().at(-1).rows.map(String);
const outcomeOf = (client, text: string) => rowsOf(client, text).catch(({ code }) => code ?? "lost");

const setUp =
  "CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (id serial, n int); INSERT INTO t VALUES (1, 10), (2, 20)";
const all = "SELECT * FROM t ORDER BY id";

/** A and B are sessions. No step makes PostgreSQL wait. */
const histories = {
  "a row and a phantom stay as they were": `A ${begin} | A ${all} | B UPDATE t SET n = 11 WHERE id = 1 | B INSERT INTO t VALUES (3, 30)
    | A ${all} | A SELECT count(*) FROM t | A COMMIT | A ${all}`,
  "the first query takes the snapshot, of every table": `A ${begin} | A SET application_name = 'a' | B DELETE FROM t WHERE id = 2
    | A SELECT 1 | B INSERT INTO u (n) VALUES (1) | B DELETE FROM t | A ${all} | A TABLE u | A ROLLBACK`,
  "an update is not lost": `A ${begin} | A ${all} | B UPDATE t SET n = n + 1 | A UPDATE t SET n = n + 5 | A COMMIT | A ${all}`,
  "own changes show, and others' do not": `A ${begin} | A INSERT INTO u (n) VALUES (1) | B INSERT INTO u (n) VALUES (2)
    | A INSERT INTO u (n) VALUES (3) | A SELECT * FROM u ORDER BY id | A COMMIT | B SELECT * FROM u ORDER BY id`,
  "a savepoint keeps the snapshot": `A ${begin} | A SAVEPOINT s | A UPDATE t SET n = 0 | A ROLLBACK TO s | B UPDATE t SET n = 7 | A ${all}
    | A COMMIT AND CHAIN | A ${all} | B UPDATE t SET n = 8 | A ${all} | A COMMIT`,
  "write skew is allowed": `A ${begin} | B ${begin} | A TABLE u | B ${all} | A UPDATE t SET n = 0 | B INSERT INTO u (n) SELECT sum(n) FROM t
    | A COMMIT | B COMMIT | A TABLE u`,
};

test.each(Object.entries(histories))("%s, as in PostgreSQL", async (_, history) => {
  const tenant = await newTenant(cluster, "writer");
  const played = async (connect, first) => {
    const [sessions, outcomes] = [{ A: await connect(), B: await connect() }, []];
    await sessions.A.query(first + setUp);
    for (const step of history.split(/\s+\| /))
      outcomes.push([step, await outcomeOf(sessions[step[0]], step.slice(2))]);
    await Promise.all(Object.values(sessions).map((session) => session.end()));
    return outcomes;
  };
  expect(await played(() => open(tenant), "")).toEqual(await played(referee.connect, "DROP TABLE IF EXISTS t, u;"));
});

test("a key that another has taken since the snapshot is not taken twice", async () => {
  const tenant = await newTenant(cluster, "writer");
  const [a, b] = [await open(tenant), await open(tenant)];
  await a.query(`${setUp}; CREATE TABLE child (id int REFERENCES t)`);
  for (const [theirs, own] of [
    ["INSERT INTO t VALUES (3, 0)", "INSERT INTO t VALUES (3, 1)"],
    ["DELETE FROM t WHERE id = 3", "INSERT INTO child VALUES (3)"],
    ["INSERT INTO child VALUES (1)", "DELETE FROM t WHERE id = 1"],
  ]) {
    await a.query(`${begin}; SELECT 1`);
    await b.query(theirs);
    expect(await outcomeOf(a, own)).toBe("40001");
    await a.query("ROLLBACK");
  }
});

test("a reader has snapshots too, which outlast a drop, but can end no one else's transaction", async () => {
  const tenant = await newTenant(cluster, "admin");
  const { token } = await tenant.client.tokens.create({ role: "reader" });
  const [writer, reader] = [await open(tenant), await open({ ...tenant, token })];
  const pending = async () => (await cluster.metadata({ vc: tenant.vc }).lookUp({ stat: [], list: [] })).pending;
  await writer.query(setUp);
  await writer.query(`${begin}; SELECT 1`);
  const [{ id }] = await pending();
  const transaction = JSON.stringify({ id, hasFailed: false, mark: 0, first: {}, lasting: {}, savepoints: [] });
  const readers = new OrreryClient({ server: cluster.server, token });
  await expect(readers.query({ script: "ROLLBACK", language: "sql", settings: { transaction } })).rejects.toMatchObject(
    { code: "FORBIDDEN" },
  );
  await writer.query("COMMIT");

  await reader.query(`${begin}; SELECT 1`);
  await writer.query("DROP TABLE t PURGE");
  expect(await rowsOf(reader, all)).toEqual(["1,10", "2,20"]);
  await reader.query("COMMIT");
  expect([await outcomeOf(reader, all), await outcomeOf(reader, `${begin}; INSERT INTO u (n) VALUES (1)`)]).toEqual([
    "42P01",
    "42501",
  ]);
  await reader.end();
  expect((await readers.query(`${begin}; SELECT 1; SELECT 2`)).rows).toEqual([["2"]]);
  await eventually(async () => expect(await pending()).toEqual([]), 20_000);
});

const bank = `CREATE TABLE checking (id int PRIMARY KEY, balance int); CREATE TABLE savings (LIKE checking INCLUDING ALL);
  CREATE TABLE transfers (name text, amount int);
  INSERT INTO checking SELECT n, 100 FROM generate_series(0, 9) n; INSERT INTO savings TABLE checking`;
const transfer = (
  name: string,
  n: number,
) => `${begin}; UPDATE checking SET balance = balance - ${n} WHERE id = ${n % 10};
  UPDATE savings SET balance = balance + ${n} WHERE id = ${n % 7}; INSERT INTO transfers VALUES ('${name}', ${n}); COMMIT`;
/** Three statements, so that only a snapshot makes them agree. */
const audit = `${begin}; SELECT sum(balance) FROM checking; SELECT sum(balance) FROM savings;
  SELECT coalesce(sum(amount), 0) FROM transfers; COMMIT`;

/** `run` gives the first value of each query, or nothing if it conflicts or is cut off. */
async function transferUnder(run, faults) {
  const acknowledged = [];
  let [isOver, audits] = [false, 0];
  const checkTotals = ([checking, savings, moved]) => {
    expect([checking + moved, savings - moved]).toEqual([1000, 1000]);
    audits++;
  };
  const repeat = async (work) => {
    for (let round = 1; !isOver; round++) await work(round);
  };
  const writer = (who) =>
    repeat(async (round) => {
      if (await run(transfer(`${who}${round}`, round))) acknowledged.push(`${who}${round}`);
      else await sleep(100 + 150 * (round % 3));
    });
  const auditor = repeat(() => run(audit).then((totals) => (totals ? checkTotals(totals) : sleep(100))));
  const compactor = repeat((round) =>
    run(`VACUUM ${round % 3 ? "" : "FULL "}checking, savings; SELECT 1`).then(() => sleep(500)),
  );
  const suffer = async () => {
    for (const fault of faults) {
      const [commits, checks] = [acknowledged.length, audits];
      await fault();
      await eventually(() => acknowledged.length > commits + 1 && audits > checks, 90_000);
    }
  };
  await Promise.race([suffer(), Promise.all([auditor, compactor, writer("a"), writer("b")])]).finally(() => {
    isOver = true;
  });
  const names = acknowledged.map((name) => `'${name}'`);
  expect(await run(`SELECT 1; SELECT count(*) FROM transfers WHERE name IN (${names})`)).toEqual([1, names.length]);
  checkTotals(await run(audit));
}

test("transfers keep the total in every snapshot while services are killed and compaction runs, and none that was acknowledged is lost", async () => {
  const tenant = await newTenant(cluster, "writer");
  await tenant.client.query(bank);
  const run = async (script) => {
    const client = await open(tenant).catch(() => undefined);
    const results = await client?.query({ text: script, rowMode: "array" }).catch(() => undefined);
    await client?.end();
    return results?.flatMap(({ rows }) => rows.map(Number));
  };
  const kill = (role) => async () => {
    const [{ name, pid }] = cluster.processes(role);
    process.kill(pid, "SIGKILL");
    await eventually(() => cluster.processes().find((each) => each.name === name).pid !== pid);
  };
  await transferUnder(run, ["metadata", "job-manager", "vertex", "frontend", "extent-node"].map(kill));
});

test("and so they do in a plain folder, while commands are killed", async () => {
  const [root, running] = [temporaryFolder(), new Set()];
  const run = async (script) => {
    const command = promisify(execFile)(cluster.program, ["sql", "--root", root, "--format", "json", "-c", script]);
    running.add(command.child);
    const ended = await command.catch(() => undefined);
    running.delete(command.child);
    return ended?.stdout
      .trim()
      .split("\n")
      .flatMap((line) => JSON.parse(line).rows.map(Number));
  };
  await run(bank);
  const killAfter = (ms) => async () => {
    await sleep(ms);
    for (const child of running) child.kill("SIGKILL");
  };
  await transferUnder(run, [500, 350, 420, 610].map(killAfter));
});
