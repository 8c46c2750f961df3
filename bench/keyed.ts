// A keyed table that has been changed, against the same rows in a checkpoint.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { LiveSession } from "#lib/session/live-session.ts";
import { printHeading, printTiming, race } from "./race.ts";

const scans: Readonly<Record<string, string>> = {
  "every column": "SELECT max(id), max(shop), max(code), sum(amount) FROM TABLE",
  "a grouping": "SELECT shop, sum(amount) FROM TABLE GROUP BY shop ORDER BY shop",
  "one sum": "SELECT sum(amount) FROM TABLE",
  "one key": "SELECT * FROM TABLE WHERE id = 77777",
};

async function raceAt(engine: EmbeddedEngine, rows: number, rounds: number): Promise<void> {
  const session = new LiveSession({}, async () => undefined);
  const run = async (text: string): Promise<string> => {
    let answer = "";
    for (const job of await engine.parse({ name: "bench", text }, "sql")) {
      const report = await session.run(job, () => engine.run(job, { settings: session.settings, isInSession: true }));
      for await (const batch of report.results[0]?.rows() ?? []) answer += String(batch);
      report.release();
    }
    return answer;
  };
  const change = (table: string): string => `UPDATE ${table} SET amount = amount + 1 WHERE id * 7919 % 10007 < 1001`;
  const definition = "(id bigint PRIMARY KEY, shop int, code text, amount bigint)";
  const load = (table: string, columns = definition): string => `CREATE TABLE ${table} ${columns};
    INSERT INTO ${table} SELECT n, n % 1000, 'order ' || n, n * 3 FROM generate_series(1::bigint, ${rows}) AS g (n)`;
  await run(`${load("logged")}; ${load("compacted")}; ${load("plain", definition.replace(" PRIMARY KEY", ""))}`);
  await run(`${change("compacted")}; ${change("plain")}; VACUUM FULL compacted`);
  const raceScans = async (when: string): Promise<void> => {
    printHeading(`${rows.toLocaleString("en")} rows, a tenth changed, ${when}`, "Merged");
    for (const [name, scan] of Object.entries(scans)) {
      const of = (table: string) => () => run(scan.replace("TABLE", table));
      if ((await of("logged")()) !== (await of("compacted")())) throw new Error("the answers differ");
      printTiming(await race(name, rounds, of("logged"), of("compacted")));
    }
  };
  // Nothing compacts what an open transaction has written.
  await run(`BEGIN; ${change("logged")}`);
  await raceScans("uncommitted");
  const started = performance.now();
  await run("COMMIT");
  console.log(`  COMMIT, with the compaction that follows: ${(performance.now() - started).toFixed(0)} ms`);
  await raceScans("committed");
  printHeading("With a primary key and without", "Without");
  let id = 0;
  const update = (table: string) => () => run(`UPDATE ${table} SET amount = 0 WHERE id = ${(++id * 1_234_567) % rows}`);
  printTiming(await race("UPDATE of one row", rounds, update("compacted"), update("plain")));
  await run("DROP TABLE logged, compacted, plain PURGE");
}

export async function raceKeyed(rounds: number): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "orrery-keyed-"));
  const engine = await EmbeddedEngine.open({ root });
  try {
    for (const rows of [100_000, 10_000_000]) await raceAt(engine, rows, rounds);
  } finally {
    engine.close();
    rmSync(root, { recursive: true });
  }
}
