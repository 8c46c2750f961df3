// Rows by key over REST, against PostgreSQL with synchronous commit on the same machine.
import { isDeepStrictEqual } from "node:util";
import { printHeading, printTiming, race } from "../race.ts";
import type { LocalCluster } from "./local-cluster.ts";

type Row = readonly [id: string, name: string, amount: string, day: string];

interface Peer {
  connect(): Promise<{ query(query: object | string): Promise<{ rows: unknown[] }> }>;
  stop(): Promise<void>;
}

const batchSizes = [100, 1000, 10_000, 100_000];
const rangeRows = 100;
const upsert = `INSERT INTO accounts SELECT * FROM unnest($1::bigint[], $2::text[], $3::numeric[], $4::date[])
  ON CONFLICT (id) DO UPDATE SET name = excluded.name, amount = excluded.amount, day = excluded.day`;
const digest = "SELECT count(*), sum(id * amount), sum(length(name)), max(day) FROM accounts";

function randomBelow(end: number): number {
  return Math.floor(Math.random() * end);
}

/** A tenth of its keys are new at first. */
function batchOf(size: number, tableRows: number): Row[] {
  const ids = new Set<number>();
  while (ids.size < size) ids.add(randomBelow(1.1 * tableRows));
  return Array.from(ids, (id) => [
    String(id),
    `customer ${randomBelow(1e9)}`,
    (randomBelow(1e6) / 100).toFixed(2),
    `2027-0${1 + randomBelow(9)}-${10 + randomBelow(19)}`,
  ]);
}

export async function raceUpserts({ client }: LocalCluster, tableRows: number, rounds: number): Promise<void> {
  // The tests' helper has no types, so the checker must not follow this.
  const { startPostgres } = await import(String("#test/testing/postgres.ts"));
  const peer: Peer = await startPostgres({ more: ["fsync=on", "synchronous_commit=on"] });
  try {
    const postgres = await peer.connect();
    const ask = async (text: string, values: unknown[] = []): Promise<unknown[]> =>
      (await postgres.query({ text, values, rowMode: "array" })).rows;
    const setUp = `CREATE TABLE accounts (id BIGINT PRIMARY KEY, name TEXT, amount NUMERIC(10,2), day DATE);
      INSERT INTO accounts SELECT n, 'customer ' || n * 7, n % 9973 / 8.0, DATE '2020-01-01' + n % 2000
      FROM generate_series(0, ${tableRows - 1}) n`;
    await client.query(`${setUp}; VACUUM FULL accounts`);
    for (const statement of [setUp, "VACUUM ANALYZE", "CHECKPOINT"]) await postgres.query(statement);

    /** Both get the same inputs in the same order. The first is not timed. */
    const raceOn = async <T>(
      name: string,
      inputs: readonly T[],
      ...ways: readonly [(input: T) => Promise<unknown>, (input: T) => Promise<unknown>]
    ): Promise<void> => {
      const [own, peers]: [unknown[], unknown[]] = [[], []];
      const orrery = async (): Promise<unknown> => own.push(await ways[0](inputs[own.length] as T));
      const other = async (): Promise<unknown> => peers.push(await ways[1](inputs[peers.length] as T));
      await race(name, 1, orrery, other);
      printTiming(await race(name, inputs.length - 1, orrery, other));
      if (!isDeepStrictEqual(own, peers)) throw new Error(`${name}: the answers differ`);
    };
    const raceReads = async (when: string): Promise<void> => {
      const ids = Array.from({ length: 10 * rounds + 1 }, () => randomBelow(tableRows));
      await raceOn(
        `get of a row, ${when}`,
        ids,
        async (id) => (await client.rows.get("accounts", [[id]])).rows,
        (id) => ask("SELECT * FROM accounts WHERE id = $1", [id]),
      );
      await raceOn(
        `range of ${rangeRows} rows, ${when}`,
        ids,
        async (id) => (await client.rows.scan("accounts", { from: [id], limit: rangeRows })).rows,
        (id) => ask(`SELECT * FROM accounts WHERE id >= $1 ORDER BY id LIMIT ${rangeRows}`, [id]),
      );
    };

    printHeading(`By key, in a table of ${tableRows} rows`, "PG");
    await raceReads("after the load");
    for (const size of batchSizes.filter((each) => each <= tableRows)) {
      await raceOn(
        `put of ${size} rows`,
        // Enough that compaction runs beside them.
        Array.from({ length: (size > 10_000 ? 2 : 10) * rounds + 1 }, () => batchOf(size, tableRows)),
        async (rows) => void (await client.rows.put("accounts", rows)),
        async (rows) =>
          void (await ask(
            upsert,
            [0, 1, 2, 3].map((at) => rows.map((row) => row[at])),
          )),
      );
    }
    await raceReads("after the puts");
    if (!isDeepStrictEqual((await client.query(digest)).rows, await ask(digest))) throw new Error("the tables differ");
  } finally {
    await peer.stop();
  }
}
