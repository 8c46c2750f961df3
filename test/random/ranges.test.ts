// Seeded ranges of every type under every operation, against a real PostgreSQL.
import fc from "fast-check";
import { expect, test } from "vitest";
import { query, rowsOf } from "../testing/engine.ts";
import { engineAndReferee } from "./referee.ts";

const { engine, postgres } = await engineAndReferee();

const expected = async (text) => [await postgres.query({ text, rowMode: "array" })].flat().at(-1).rows;

const clocks = [
  "-infinity",
  "0044-03-15 12:00 BC",
  "2024-03-10 01:59:59.5",
  "2024-03-10 01:59:59.55",
  "2024-07-01",
  "infinity",
];

/** The type of each one's bounds, and some of those in their order. */
const kinds = {
  int4range: ["int", "-2147483648", "-10", "-9", "0", "1", "2", "10", "2147483646"],
  int8range: ["bigint", "-9223372036854775808", "-1", "0", "9007199254740992", "9007199254740993"],
  numrange: ["bignumeric", "-Infinity", "-10", "-1.55", "-1.5", "0", "0.05", "1.5", "10", "1e50", "Infinity", "NaN"],
  daterange: [
    "date",
    "-infinity",
    "0001-12-31 BC",
    "0001-01-01",
    "2024-02-28",
    "2024-02-29",
    "12000-01-01",
    "infinity",
  ],
  tsrange: ["timestamp", ...clocks],
  tstzrange: ["timestamptz", ...clocks],
};

function rangesOver(values) {
  const at = fc.nat(values.length - 1);
  const range = fc.tuple(at, at, fc.constantFrom("[]", "[)", "(]", "()"), fc.nat(7)).map(([a, b, ends, missing]) => {
    const bounds = [Math.min(a, b), Math.max(a, b)].map((index, side) => (missing === side ? "" : values[index]));
    return `'${ends[0]}${bounds}${ends[1]}'`;
  });
  return [...fc.sample(range, { seed: 1, numRuns: 24 }), "' Empty '", "'(,)'", "NULL"];
}

test.each(Object.entries(kinds))("%s", async (kind, [element, ...values]) => {
  const setup = `CREATE TABLE ${kind}s (id int, r ${kind});
    INSERT INTO ${kind}s VALUES ${rangesOver(values).map((range, id) => `(${id}, ${range})`)}`;
  await Promise.all([query(engine, setup), postgres.query(setup)]);
  const texts = (...exprs) => exprs.map((expr) => `(${expr})::text`).join();
  const pairs = `FROM ${kind}s a, ${kind}s b`;
  const symbols = "= <> < >= @> <@ && << >> &< &> -|- *".split(" ").map((symbol) => `a.r ${symbol} b.r`);
  const parts = "lower upper isempty lower_inc upper_inc lower_inf upper_inf".split(" ").map((name) => `${name}(r)`);
  const made = (of) => `${kind}(lower(${of}.r), upper(${of}.r))`;
  const held = values.map((value) => `r @> '${value}'::${element}`);
  for (const sql of [
    `SELECT ${texts("r", `r::text::${kind}`, "ARRAY[r]", "to_json(r)", `${kind}(lower(r), upper(r), '[)')`, ...parts, ...held)} FROM ${kind}s t ORDER BY t.r, id`,
    `SELECT ${texts(...symbols, "range_merge(a.r, b.r)")} ${pairs} ORDER BY a.id, b.id`,
    `SELECT ${texts("a.r + b.r")} ${pairs} WHERE a.r && b.r OR a.r -|- b.r OR isempty(a.r) OR isempty(b.r) ORDER BY a.id, b.id`,
    `SELECT ${texts("a.r - b.r")} ${pairs} WHERE a.r &< b.r OR a.r &> b.r OR isempty(a.r) OR isempty(b.r) ORDER BY a.id, b.id`,
    `SELECT ${texts(`${made("a")} && ${made("b")}`, `${made("a")} && b.r`, `${made("a")} @> lower(b.r)`)} ${pairs} ORDER BY a.id, b.id`,
    `SELECT r, count(*), rank() OVER (ORDER BY r DESC) FROM ${kind}s GROUP BY r ORDER BY 1`,
  ]) {
    const script = `SET TIME ZONE '${kind === "tstzrange" ? "Etc/GMT+5" : "UTC"}'; ${sql}`;
    const rows = await expected(script.replaceAll("bignumeric", "numeric"));
    expect(await inOneSession(script), sql).toEqual(rows);
  }
});

async function inOneSession(text) {
  let [rows, settings] = [];
  for (const job of await engine.parse({ name: "query.sql", text }, "sql")) {
    const report = await engine.run(job, { settings, layout: { partitions: 2 } });
    settings = report.settings ?? settings;
    rows = report.results[0] && (await rowsOf(report.results[0]));
    report.release();
  }
  return rows;
}
