import { afterAll, beforeAll, expect, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { layouts, openEngine, query, runsAllLayouts } from "../testing/engine.ts";
import { startPostgres } from "../testing/postgres.ts";
import { Dice, QueryGenerator } from "./query-generator.ts";
import { creationSql } from "./tables.ts";

// For a longer run: SEEDS=200 FIRST_SEED=1000 npx vitest run test/random
const firstSeed = Number(process.env.FIRST_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.SEEDS ?? 3) }, (_, index) => firstSeed + index);
const queriesPerSeed = 25;
/** The few longer ones would take most of the time. */
const longestQuery = runsAllLayouts ? 5000 : 1500;
const [usual, ...others] = Object.entries(layouts);

let postgres: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  postgres = await startPostgres();
});

afterAll(() => postgres.stop());

/** A column of Orrery's has one scale, and a value of PostgreSQL's its own. That changes no value. */
function comparable(rows, ordered: boolean) {
  const lines = rows.map((row) => JSON.stringify(row.map((cell) => cell?.replace(/\.0*$|(\.\d*?)0+$/, "$1"))));
  return ordered ? lines : lines.sort();
}

/** PostgreSQL gives up on a FULL join whose equality it has folded away. */
function unlessBeyondPostgres(error) {
  if (!error.message.startsWith("FULL JOIN is only supported")) throw error;
}

test.each(seeds)("every layout agrees with PostgreSQL (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const [referee, engine] = [await postgres.connect(), await openEngine(temporaryFolder())];
  await referee.query("SET search_path = pg_temp");
  for (const sql of creationSql(dice)) await Promise.all([referee.query(sql), query(engine, sql)]);

  for (let count = 0; count < queriesPerSeed; ) {
    const { sql, ordered } = new QueryGenerator(dice).statement();
    if (sql.length > longestQuery) continue;
    const answer = await referee.query({ text: sql, rowMode: "array" }).catch(unlessBeyondPostgres);
    if (!answer) continue;
    const inTurn = others.filter((_, at) => runsAllLayouts || at === count % others.length);
    for (const [name, layout] of [usual, ...inTurn]) {
      const rows = await query(engine, sql, layout).then((rows) => comparable(rows, ordered), String);
      expect.soft(rows, `${name}: ${sql}`).toEqual(comparable(answer.rows, ordered));
    }
    count++;
  }
  await referee.end();
});
