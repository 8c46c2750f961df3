// The kernel's quick ways with JSON, on seeded and oddly spelled documents, against a real PostgreSQL.

import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { expect, test } from "vitest";
import { quoteText } from "#lib/kernel/sql.ts";
import { isSurelyJson } from "#lib/types/text-sql.ts";
import { query } from "../testing/engine.ts";
import { engineAndReferee } from "./referee.ts";

const { engine, postgres } = await engineAndReferee();

const numbers = "0 -0 7 -7 1.50 1e2 -0.0 1E+2 123456789012345678901234567890".split(" ");
const strings = String.raw`"a" "" "é" "\u00e9" "\u0061" "a\/b" "\"a\"" "\ud83c\udf0d" "null" "x,}" "info" "🌍"`.split(
  " ",
);
const keys = fc.constantFrom('"a"', '"a"', '"b"', '"é"', String.raw`"\u0061"`, String.raw`"\u00e9"`, '"0"');
const comma = fc.constantFrom(",", " , ", ",\n");

const { document } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...numbers, ...strings, "true", "null"), tie("document")),
  document: fc.oneof(
    fc.tuple(fc.array(tie("value"), { maxLength: 3 }), comma).map(([items, gap]) => `[${items.join(gap)}]`),
    fc
      .tuple(fc.array(fc.tuple(keys, tie("value")), { maxLength: 3 }), comma)
      .map(([entries, gap]) => `{${entries.map((entry) => entry.join(":")).join(gap)}}`),
  ),
}));

test.each(["json", "jsonb"])("parts of %s are PostgreSQL's", async (type) => {
  const rows = fc.sample(document, { seed: 1, numRuns: 3000 }).map((text, id) => `(${id}, ${quoteText(text)})`);
  const setup = `CREATE TABLE ${type}s (id int, written text); INSERT INTO ${type}s VALUES ${rows}`;
  await Promise.all([query(engine, setup), postgres.query(setup)]);
  const paths = ["'a'", "'é'", "0", "-1", "'a' -> 'b'", "0 -> 'a'", "'a' -> 'a'"];
  const parts = paths.flatMap((path) => [`(doc -> ${path})::text`, `doc -> ${path}`.replace(/(.*)->/, "$1->>")]);
  const whole = type === "jsonb" ? ["doc::text", `(doc @> '{"a": 100}')::text`, `(doc @> '["é"]')::text`] : [];
  const text = `SELECT ${[...parts, ...whole]} FROM (SELECT id, written::${type} AS doc FROM ${type}s) t ORDER BY id`;
  expect(await query(engine, text)).toEqual((await postgres.query({ text, rowMode: "array" })).rows);
});

test("the kernel passes most JSON without a routine, and nothing else", async () => {
  const flaws = fc.constantFrom(
    "",
    ",",
    "NaN",
    "-inf",
    "Infinity",
    "+",
    "0",
    ".",
    "'",
    "\t",
    "\\",
    "//",
    "\ufeff",
    "\x01",
  );
  const flawed = fc
    .tuple(fc.oneof(document, fc.constantFrom(...numbers, "")), fc.nat(30), fc.nat(2), flaws)
    .map(([text, at, lost, flaw]) => [...text].toSpliced(at % (text.length + 1), lost, flaw).join(""));
  const texts = fc.sample(flawed, { seed: 1, numRuns: 5000 });
  const isJson = (text) => {
    try {
      return JSON.parse(text) !== undefined;
    } catch {
      return false;
    }
  };
  const kernel = await (await DuckDBInstance.create()).connect();
  const read = await kernel.runAndReadAll(
    `SELECT ${isSurelyJson("text")} FROM (VALUES ${texts.map((text) => `(${quoteText(text)})`)}) t (text)`,
  );
  const taken = read.getRows().flatMap(([isTaken], at) => (isTaken ? [texts[at]] : []));
  expect(taken.filter((text) => !isJson(text))).toEqual([]);
  expect(taken.length).toBeGreaterThan(0.7 * texts.filter(isJson).length);
});
