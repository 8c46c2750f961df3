// Continuous jobs: how soon an appended row shows, and whether a step costs more when much has come before it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { present } from "#lib/errors/assert.ts";
import { delay } from "#lib/time/delay.ts";
import { type LocalCluster, program } from "./cluster/local-cluster.ts";
import { lastRows } from "./engines.ts";
import { median, printHeading, printTiming, race } from "./race.ts";

const targetMs = 2000;
const rowsPerStep = 1000;

const tables = `CREATE EXTERNAL TABLE IF NOT EXISTS clicks (at timestamp, page int) USING csv LOCATION '/clicks';
  CREATE TABLE IF NOT EXISTS found (at timestamp, n bigint);`;
const scripts = {
  "a filter": `${tables} INSERT INTO found SELECT at, page FROM clicks WHERE page < 100`,
  windows: `${tables} INSERT INTO found SELECT tumble(at, '1 s', '0 s') AS w, count(*) FROM clicks GROUP BY w, page % 10`,
};
const header = "at,page\n";

function clicksAt(second: number, count = rowsPerStep): string {
  const at = new Date(1000 * second).toISOString().slice(0, 19);
  return Array.from({ length: count }, (_, page) => `${at},${page % 1000}\n`).join("");
}

interface Place {
  readonly flags: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  append(text: string): unknown;
  query(sql: string): Promise<unknown>;
}

/** Each append ends the window before it. */
async function timeAppends(name: string, folder: string, place: Place, rounds: number): Promise<void> {
  const script = join(folder, "clicks.sql");
  writeFileSync(script, scripts.windows);
  await place.append(header + clicksAt(0));
  await place.query(tables);
  const runner = spawn(process.execPath, [program, "run", script, "--follow", ...place.flags], {
    env: place.env,
    stdio: "ignore",
  });
  const ended = once(runner, "exit");
  const times: number[] = [];
  try {
    for (let second = 1; second <= rounds + 1; second++) {
      // Appends fall anywhere between two looks at the input.
      await delay(300 * Math.random());
      const started = performance.now();
      await place.append(clicksAt(second));
      while (Number(await place.query("SELECT COALESCE(sum(n), 0) FROM found")) < second * rowsPerStep) {
        if (runner.exitCode !== null) throw new Error("the continuous job has ended");
        await delay(20);
      }
      if (second > 1) times.push(performance.now() - started);
    }
  } finally {
    runner.kill();
    await ended;
  }
  printTiming({
    name,
    orreryMs: median(times),
    peerMs: targetMs,
    remark: `longest ${Math.max(...times).toFixed(0)} ms`,
  });
}

async function inFolder<T>(work: (root: string, engine: EmbeddedEngine) => Promise<T>): Promise<T> {
  const root = mkdtempSync(join(tmpdir(), "orrery-continuous-"));
  mkdirSync(join(root, "clicks"));
  const engine = await EmbeddedEngine.open({ root });
  try {
    return await work(root, engine);
  } finally {
    engine.close();
    rmSync(root, { recursive: true });
  }
}

interface Job {
  step(rows?: number): Promise<void>;
  look(): Promise<unknown>;
}

async function jobIn(root: string, engine: EmbeddedEngine, text: string, addsFiles: boolean): Promise<Job> {
  const options = { follow: { name: "clicks" } };
  const statement = present((await engine.parse({ name: "clicks.sql", text }, "sql")).at(-1));
  await lastRows(engine, tables);
  let second = 0;
  return {
    async step(rows) {
      const path = join(root, "clicks", `${addsFiles ? second : 0}.csv`);
      appendFileSync(path, (addsFiles || second === 0 ? header : "") + clicksAt(second++, rows));
      await engine.run(statement, options);
    },
    look: () => engine.compile(statement, options),
  };
}

async function raceOldJob(name: string, text: string, addsFiles: boolean, rounds: number): Promise<void> {
  const [steps, rows] = [100 * rounds, 1_000_000 * rounds];
  await inFolder((oldRoot, oldEngine) =>
    inFolder(async (root, engine) => {
      const [old, young] = [
        await jobIn(oldRoot, oldEngine, text, addsFiles),
        await jobIn(root, engine, text, addsFiles),
      ];
      for (let step = 0; step < steps; step++) await old.step(step < rounds ? rows / rounds : undefined);
      await young.step();
      const remark = `after ${steps} steps and ${rows / 1e6} M rows`;
      printTiming({ ...(await race(name, 4 * rounds, old.step, young.step)), remark });
      printTiming(await race("  a look that finds nothing", 4 * rounds, old.look, young.look));
    }),
  );
}

export async function raceContinuous(cluster: LocalCluster, rounds: number): Promise<void> {
  printHeading("From an append to its output", "target");
  await inFolder((root, engine) => {
    const append = (text: string): void => appendFileSync(join(root, "clicks/0.csv"), text);
    const place = { flags: ["--root", root], env: process.env, append, query: (sql: string) => lastRows(engine, sql) };
    return timeAppends("in a folder", root, place, 4 * rounds);
  });
  const { client, env } = cluster;
  const append = (text: string): Promise<unknown> => client.files.append("/clicks/0.csv", [Buffer.from(text)]);
  const query = async (sql: string): Promise<unknown> => (await client.query(sql)).rows;
  await timeAppends("on a cluster", cluster.folder, { flags: [], env, append, query }, 4 * rounds);

  printHeading(`A step of ${rowsPerStep} rows in an old job`, "new job");
  await raceOldJob("a filter, on one growing file", scripts["a filter"], false, rounds);
  await raceOldJob("windows, on one growing file", scripts.windows, false, rounds);
  await raceOldJob("windows, on a new file each step", scripts.windows, true, rounds);
}
