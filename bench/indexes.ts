// A lookup by an index, against the same query without one, on rows in no order.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import type { Engine } from "#cli/engine.ts";
import { RemoteEngine } from "#cli/remote/engine.ts";
import { LocalCluster } from "./cluster/local-cluster.ts";
import { runOrrery } from "./commands.ts";
import { lastRows } from "./engines.ts";
import { printHeading, printTiming, race } from "./race.ts";

const prime = 4_294_967_311n;
const keyOf = (row: number): bigint => (BigInt(row) * 2_654_435_761n) % prime;

/** `key + 0` hides the key from the index, but also from the kernel's own filter, so the peer is a copy of the table. */
const setUp = (rows: number): string => `
  CREATE OR REPLACE TABLE plain AS
  SELECT n * 2654435761 % ${prime} AS key, 'order-' || n * 7919 % ${prime} AS code, n AS id, n % 1000 / 8.0 AS amount
  FROM generate_series(1::bigint, ${rows}) n;
  CREATE OR REPLACE TABLE indexed AS SELECT * FROM plain;
  CREATE INDEX by_key ON indexed (key);
  CREATE INDEX by_code ON indexed (code);
  PURGE TRASH`;

const filters: Readonly<Record<string, (row: number) => string>> = {
  "a number": (row) => `key = ${keyOf(row)}`,
  "a text": (row) => `code = 'order-${(BigInt(row) * 7919n) % prime}'`,
  "a range of 500 numbers": (row) => `key BETWEEN ${keyOf(row)} AND ${keyOf(row) + 499n}`,
};

async function raceLookups(place: string, engine: Engine, rows: number, rounds: number): Promise<void> {
  await lastRows(engine, setUp(rows));
  for (const [name, filter] of Object.entries(filters)) {
    let row = 0;
    const ask = (table: string): Promise<unknown> =>
      lastRows(engine, `SELECT * FROM ${table} WHERE ${filter(row)} ORDER BY id`);
    const another = (): void => {
      row = 1 + Math.floor(Math.random() * rows);
    };
    another();
    if (!isDeepStrictEqual(await ask("indexed"), await ask("plain")))
      throw new Error(`the answers differ for row ${row}`);
    printTiming(
      await race(
        `${place}, ${rows / 1e6} M rows, ${name}`,
        3 * rounds,
        () => ask("indexed"),
        () => ask("plain"),
        another,
      ),
    );
  }
}

export async function raceIndexes(rounds: number): Promise<void> {
  const [small, large] = [1_000_000, 60_000_000];
  printHeading("With an index", "scan");
  const root = mkdtempSync(join(tmpdir(), "orrery-indexes-"));
  const engine = await EmbeddedEngine.open({ root });
  try {
    for (const rows of [small, large]) await raceLookups("warm", engine, rows, rounds);
    const command = (table: string) => () =>
      runOrrery(root, "sql", "-c", `SELECT * FROM ${table} WHERE key = ${keyOf(7)}`);
    printTiming(await race("a whole command, 60 M rows, a number", rounds, command("indexed"), command("plain")));
  } finally {
    engine.close();
    rmSync(root, { recursive: true });
  }
  await LocalCluster.with(async (cluster) => {
    const remote = new RemoteEngine({ server: cluster.file.server, token: cluster.file.token });
    await raceLookups("up", remote, large, rounds).finally(() => remote.close());
  });
}
