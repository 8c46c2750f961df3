// UPDATE and DELETE against bare DuckDB with a database file, which changes rows in place.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { lastRows } from "./engines.ts";
import { printHeading, printTiming, race } from "./race.ts";

const rows = 4_000_000;

/** The first also cuts the one loaded file into several. */
const changes: Readonly<Record<string, (round: number) => string>> = {
  "UPDATE of every row": () => "UPDATE t SET amount = amount + 1",
  "UPDATE of one row": (round) => `UPDATE t SET amount = 0 WHERE id = ${(round * 1_234_567) % rows}`,
  "UPDATE of every tenth row": () => "UPDATE t SET amount = 0 WHERE shop < 100",
  "DELETE of 100,000 neighbours": (round) =>
    `DELETE FROM t WHERE id BETWEEN ${round * 1e5} AND ${round * 1e5 + 99_999}`,
  "DELETE of every thousandth row": (round) => `DELETE FROM t WHERE shop = ${round}`,
};

export async function raceChanges(rounds: number): Promise<void> {
  printHeading(`Changes of ${rows / 1e6} M rows`);
  const root = mkdtempSync(join(tmpdir(), "orrery-changes-"));
  const [engine, instance] = [await EmbeddedEngine.open({ root }), await DuckDBInstance.create(join(root, "peer.db"))];
  try {
    const peer = await instance.connect();
    const setUp = `CREATE TABLE t AS SELECT n AS id, n % 1000 AS shop, 'order ' || n AS code, n * 1.5::float8 AS amount
      FROM generate_series(1::bigint, ${rows}) AS g (n)`;
    await Promise.all([lastRows(engine, setUp), peer.run(setUp)]);
    for (const [name, change] of Object.entries(changes)) {
      let [own, theirs] = [0, 0];
      const inPlace = (): Promise<unknown> => peer.run(`${change(++theirs)}; CHECKPOINT`);
      printTiming(await race(name, rounds, () => lastRows(engine, change(++own)), inPlace));
    }
    const check = "SELECT count(*)::text, sum(amount)::bigint::text FROM t";
    if (String(await lastRows(engine, check)) !== String((await peer.runAndReadAll(check)).getRows()))
      throw new Error("the tables differ after the changes");
  } finally {
    engine.close();
    instance.closeSync();
    rmSync(root, { recursive: true });
  }
}
