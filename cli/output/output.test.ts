import { expect, test } from "vitest";
import { syntaxError } from "#lib/errors/codes/compile.ts";
import { placeOf } from "#lib/errors/source.ts";
import { decimal, types } from "#lib/types/data-type.ts";
import { csvResult } from "./csv.ts";
import { errorLines } from "./errors.ts";
import { jsonResult } from "./json.ts";
import { tableResult } from "./table.ts";

function resultOf(columns, ...batches) {
  const fields = Object.entries(columns).map(([name, type]) => ({ name, type, nullable: true }));
  return { fields, rowCount: batches.flat().length, rows: () => batches.values() };
}

async function textOf(pieces) {
  let text = "";
  for await (const piece of pieces) text += piece;
  return text;
}

test.each([
  [types.int64, "9007199254740992", 9007199254740992],
  [types.int64, "-9007199254740993", "-9007199254740993"],
  [types.float64, "1e+20", 1e20],
  [types.float64, "NaN", "NaN"],
  [types.float32, "-Infinity", "-Infinity"],
  [decimal(3, 2), "1.50", "1.50"],
  [types.boolean, "false", false],
  [types.boolean, "true", true],
  [types.text, "12", "12"],
  [types.int32, null, null],
])("JSON gives %j %s as %j", async (type, cell, value) => {
  const { rows } = JSON.parse(await textOf(jsonResult(resultOf({ a: type }, [[cell]], [[cell]]), 1)));
  expect(rows).toEqual([[value], [value]]);
});

test("a table lines up wide characters and numbers", async () => {
  const result = resultOf({ name: types.text, n: types.int32 }, [["日本語", "1"]], [[null, "2"]]);
  expect(await textOf(tableResult(result))).toBe(" name   | n\n--------+---\n 日本語 | 1\n NULL   | 2\n(2 rows)\n");
  expect(await textOf(tableResult(resultOf({ a: types.text })))).toBe(" a\n---\n(0 rows)\n");
});

test("CSV tells null from the empty string, and keeps values exact", async () => {
  const result = resultOf({ "a,b": types.text }, [[null], [""], ['say "\u001b"\n']]);
  expect(await textOf(csvResult(result, false))).toBe('"a,b"\n\n""\n"say ""\u001b""\n"\n');
});

test("no format lets a control character reach a terminal", async () => {
  const cell = "\u001b[2J\r\u009b\u007f\u202e";
  const result = resultOf({ [cell]: types.text }, [[cell]]);
  for (const pieces of [tableResult(result), csvResult(result, true), jsonResult(result, 0)]) {
    expect(await textOf(pieces)).toMatch(/^[ -~\n]+$/);
  }
});

function linesFor(text, word) {
  const start = text.indexOf(word);
  const place = placeOf({ name: "a.sql", text }, { start, end: start + word.length });
  return errorLines(Object.assign(syntaxError("no").hinting("yes"), { place }));
}

test("the caret lies under the error, past tabs and wide characters", async () => {
  expect(await linesFor("\n\t'日😀' oops;", "oops")).toEqual([
    "a.sql:2:7: error SYNTAX: no",
    " 2 |     '日😀' oops;",
    "   |            ^^^^",
    "hint: yes",
  ]);
});

test("only a window of a very long line is shown", async () => {
  const [, line, carets] = await linesFor(`${"a".repeat(50_000)} oops ${"b".repeat(50_000)}`, "oops");
  expect(line).toMatch(/^ 1 \| \.\.\.a{79} oops b{35}\.\.\.$/);
  expect(carets.indexOf("^^^^")).toBe(line.indexOf("oops"));
});
