import { afterAll, beforeAll, expect, test } from "vitest";
import { rowsChangedIn } from "#lib/plan/report.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { layouts, openEngine, query, rowsOf, runsAllLayouts } from "../testing/engine.ts";
import { startPostgres } from "../testing/postgres.ts";
import { changedTables, changeSql, creationSql } from "./change-generator.ts";
import { Dice } from "./query-generator.ts";

// For a longer run: SEEDS=100 FIRST_SEED=1000 npx vitest run test/random/changes
const firstSeed = Number(process.env.FIRST_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.SEEDS ?? 1) }, (_, index) => firstSeed + index);
const changesPerSeed = seeds.length > 1 ? 20 : 12;
const everything = changedTables
  .map((name) => `SELECT '${name}', k, r, v, ${name === "sales" ? "twice" : 0} FROM ${name}`)
  .join(" UNION ALL ");

let postgres: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  postgres = await startPostgres();
});

afterAll(() => postgres.stop());

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

/** Where a statement breaks several constraints, either may be the one that is named. */
function refusal(error) {
  if (/^(?:23|21000|DUPLICATE_KEY|CHANGED_TWICE|NULL_VALUE|NO_PARTITION|\w+_VIOLATED)/.test(error.code))
    return "refused";
  throw error;
}

test.each(seeds)("a run of changes agrees with PostgreSQL (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const [referee, engine] = [await postgres.connect(), await openEngine(temporaryFolder())];
  const ask = (text: string) => referee.query({ text, rowMode: "array" });
  await ask("SET search_path = pg_temp");
  for (const sql of creationSql(new Dice(seed), false)) await ask(sql);
  for (const sql of creationSql(dice, true)) await query(engine, sql);

  const run = async (text: string, layout) => {
    const [job] = await engine.parse({ name: "change.sql", text }, "sql");
    const { results, stages } = await engine.run(job, { layout });
    const rows = results[0] ? await rowsOf(results[0]) : [];
    const count = job.command === "SELECT" ? rows.length : (rowsChangedIn(stages) ?? stages.at(-1).rowsOut);
    return { count, rows: sorted(rows) };
  };
  const all = Object.entries(layouts);
  for (let count = 0; count < changesPerSeed; count++) {
    const sql = changeSql(dice);
    const [name, layout] = all[runsAllLayouts ? count % all.length : Number(count % 10 === 0)];
    const expected = await ask(sql).then(({ rowCount, rows }) => ({ count: rowCount, rows: sorted(rows) }), refusal);
    expect(await run(sql, layout).catch(refusal), `${name}: ${sql}`).toEqual(expected);
    expect(sorted(await query(engine, everything)), `${name}: ${sql}`).toEqual(sorted((await ask(everything)).rows));
  }
  await referee.end();
});
