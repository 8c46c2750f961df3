import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { layouts, openEngine, query } from "../testing/engine.ts";
import { Dice, QueryGenerator } from "./query-generator.ts";
import { creationSql, tables } from "./tables.ts";

// For a longer run: SEEDS=200 FIRST_SEED=1000 npx vitest run test/random
const firstSeed = Number(process.env.FIRST_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.SEEDS ?? 2) }, (_, index) => firstSeed + index);
const queriesPerSeed = 20;

/** The engines give a sum of decimals different scales, which changes no value. */
function comparable(rows, ordered: boolean) {
  const lines = rows.map((row) =>
    JSON.stringify(row.map((cell) => (cell === null ? null : String(cell).replace(/\.0*$|(\.\d*?)0+$/, "$1")))),
  );
  return ordered ? lines : lines.sort();
}

/** The same Parquet files, under the same names, for Orrery and for one bare kernel. */
async function setUp(dice: Dice) {
  const root = temporaryFolder();
  const instance = await DuckDBInstance.create(":memory:");
  onTestFinished(() => instance.closeSync());
  const kernel = await instance.connect();
  // The kernel's optimiser has faults of its own, and the referee must not share any with Orrery.
  await kernel.run("PRAGMA disable_optimizer");
  const engine = await openEngine(root);
  for (const sql of creationSql(dice)) await kernel.run(sql);
  for (const { name } of tables) {
    await kernel.run(`COPY ${name} TO '${join(root, `${name}.parquet`)}'`);
    await query(engine, `CREATE EXTERNAL TABLE ${name} USING parquet LOCATION '/${name}.parquet'`);
  }
  return { kernel, engine };
}

test.each(seeds)("every layout agrees with a single kernel (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const { kernel, engine } = await setUp(dice);
  for (let count = 0; count < queriesPerSeed; count++) {
    const { sql, ordered } = new QueryGenerator(dice).statement();
    const expected = comparable((await kernel.runAndReadAll(sql)).getRows(), ordered);
    for (const [name, layout] of Object.entries(layouts)) {
      expect(comparable(await query(engine, sql, layout), ordered), `${name}: ${sql}`).toEqual(expected);
    }
  }
});

test.each(seeds.slice(0, Math.ceil(seeds.length / 2)))(
  "layouts agree on what the kernel cannot referee (seed %i)",
  async (seed) => {
    const dice = new Dice(-seed);
    const { engine } = await setUp(dice);
    for (let count = 0; count < queriesPerSeed; count++) {
      const { sql, ordered } = new QueryGenerator(dice, true).statement();
      const expected = comparable(await query(engine, sql), ordered);
      for (const name of ["3 partitions", "by cost"]) {
        expect(comparable(await query(engine, sql, layouts[name]), ordered), `${name}: ${sql}`).toEqual(expected);
      }
    }
  },
);
