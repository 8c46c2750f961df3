import { expect, test } from "vitest";
import { Dice, QueryGenerator } from "../random/query-generator.ts";
import { creationSql, tables } from "../random/tables.ts";
import { layouts } from "../testing/engine.ts";
import { setUp } from "./testing/setup.ts";

// For a longer run: SEEDS=100 FIRST_SEED=1000 npx vitest run test/structured/random
const firstSeed = Number(process.env.FIRST_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.SEEDS ?? 2) }, (_, index) => firstSeed + index);

/** The generator's queries seldom join on just the keys that the rows are placed by. */
function keyedQuery(dice: Dice, key: string) {
  const [a, b, c] = [0, 1, 2].map(() => dice.pick(tables).name);
  const join = () => dice.pick(["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]);
  const equals = () => dice.pick(["=", "=", "IS NOT DISTINCT FROM"]);
  const where = dice.pick(["true", "true", "a.k IN (-1, 2)", "b.k IS NULL", "a.k > 0", "b.d <= 1.5 OR b.s = 'a'"]);
  const from = `FROM ${a} a ${join()} ${b} b ON a.${key} ${equals()} b.${key}`;
  const [side, other] = [`${dice.pick(["a", "b"])}.${key}`, `c.${key}`];
  const sql = dice.pick([
    `SELECT ${side}, count(*), sum(b.v) ${from} WHERE ${where} GROUP BY 1`,
    `SELECT ${other}, count(*) ${from} ${join()} ${c} c ON ${side} ${equals()} ${other} WHERE ${where} GROUP BY 1`,
    `SELECT a.v, count(*) OVER (PARTITION BY ${side}) ${from} WHERE ${where}`,
    `SELECT a.v, b.v ${from} WHERE ${dice.pick(["", "NOT"])} EXISTS (SELECT 1 FROM ${c} c WHERE ${other} = ${side})`,
    `SELECT n, c.v FROM (SELECT ${side} AS g, count(*) AS n ${from} GROUP BY 1) x ${join()} ${c} c ON g = ${other}`,
  ]);
  return { sql, ordered: false };
}

test.each(seeds)("clustered tables and streams give the rows of plain tables (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const { sql, scope } = await setUp();
  await sql(creationSql(dice).join(";"));
  const key = dice.pick(["k", "k", "k", "d", "s", "t"]);
  const anyLayout = () => dice.pick(Object.values(layouts));
  const sources = new Map<string, string>();
  for (const [index, { name }] of tables.entries()) {
    const count = dice.pick([1, 2, 3, 4, 6, 8, 12]);
    const keys = dice.chance(85) ? key : `${key}, v`;
    if (dice.chance(50)) {
      await sql(
        `CREATE TABLE stored_${name} CLUSTERED BY (${keys}) SORTED BY (h) INTO ${count} BUCKETS AS SELECT * FROM ${name} WHERE v > 0;
        INSERT INTO stored_${name} SELECT * FROM ${name} WHERE v <= 0 OR v IS NULL`,
        anyLayout(),
      );
      sources.set(name, `stored_${name}`);
    } else {
      const copied = index > 0 && key !== "d" && dice.chance(60);
      const layout = copied
        ? `CLUSTERED BY ${key} REFERENCE SSTREAM "/model.ss"`
        : `${dice.pick(["HASH", "RANGE"])} CLUSTERED BY ${keys} INTO ${count}`;
      await scope(`OUTPUT ${name} TO SSTREAM "/${name}.ss" ${layout};`, anyLayout());
      sources.set(name, `'${name}.ss'`);
    }
    if (index === 0)
      await scope(`OUTPUT ${name} TO SSTREAM "/model.ss" RANGE CLUSTERED BY ${key} INTO ${count + 1};`, anyLayout());
  }
  for (const [name, source] of sources) {
    const where = dice.pick(["v % 3 = 0", `${key} = (SELECT min(${key}) FROM ${name})`, "k >= 1", "k IS NULL"]);
    await sql(`DELETE FROM ${source} WHERE ${where}; DELETE FROM ${name} WHERE ${where}`, anyLayout());
  }
  const tableNames = new RegExp(`\\b(?:${[...sources.keys()].join("|")})\\b`, "g");
  for (let count = 0; count < 16; count++) {
    const { sql: plain, ordered } = count % 4 === 0 ? new QueryGenerator(dice).statement() : keyedQuery(dice, key);
    const stored = plain.replace(tableNames, (name) => sources.get(name));
    const arranged = (rows) => (ordered ? rows : rows.map((row) => JSON.stringify(row)).sort());
    const expected = arranged(await sql(plain));
    for (const [name, layout] of Object.entries(layouts)) {
      expect(arranged(await sql(stored, layout)), `${name}: ${stored}`).toEqual(expected);
    }
  }
});
