// The forms of expression that the optimiser and the kernel's scans depend on.
import { expect, test } from "vitest";
import { decimal, types } from "#lib/types/data-type.ts";
import { kernelType } from "#lib/types/forms.ts";
import { useKernel } from "#lib/types/testing/kernel.ts";
import { exprSql } from "../emit/expr-sql.ts";
import { literal } from "../plan/expr.ts";
import { bind, column, libraries, outcome } from "./testing/expressions.ts";

const query = useKernel();

const columns = Object.entries({
  i: types.int32,
  l: types.int64,
  f: types.float64,
  q: decimal(15, 2),
  d: types.date,
  t: types.timestamp,
  s: types.text,
  v: { kind: "text", maxLength: 3 },
}).map(([name, type]) => column(type, name));

function shape(expr) {
  if (expr.kind === "call") return `${expr.operation.name}(${expr.args.map(shape).join(", ")})`;
  return expr.kind === "column" ? expr.name : `${expr.value}:${kernelType(expr.type)}`;
}

test.each([
  ["sql", "q < 24", "<(q, 24.00:DECIMAL(15,2))"],
  ["sql", "q >= 0.05", ">=(q, 0.05:DECIMAL(15,2))"],
  ["sql", "q = 0.055", "=(widen(q), 0.055:DECIMAL(16,3))"],
  ["sql", "i = l", "=(widen(i), l)"],
  ["sql", "i = 2.0", "=(i, 2:INTEGER)"],
  ["sql", "l IN (1, '2', NULL)", "IN(l, 1:BIGINT, 2:BIGINT, null:BIGINT)"],
  ["sql", "d < '1995-01-01'", "<(d, 1995-01-01:DATE)"],
  ["sql", "d < CAST('1996-01-01' AS date)", "<(d, 1996-01-01:DATE)"],
  [
    "sql",
    "d <= date '1998-12-01' - interval '90' day",
    "<=(d, cast(-(1998-12-01 00:00:00:TIMESTAMP, 90 day:INTERVAL)))",
  ],
  ["sql", "t < now()", "<(t, 2024-03-01 08:30:00.000:TIMESTAMP)"],
  ["sql", "v = 'abcd'", "=(v, abcd:VARCHAR)"],
  ["sql", "s LIKE '%green%'", "LIKE(s, %green%:VARCHAR)"],
  ["sql", "extract(year FROM d)", "year(d)"],
  ["scope", "i == 1", "==(i, 1:INTEGER)"],
  ["scope", "s != null", "NOT(IS NULL(s))"],
  ["scope", "f < 1", "coalesce(<(f, 1:DOUBLE), false:BOOLEAN)"],
  ["scope", "f > 1", "AND(coalesce(>(f, 1:DOUBLE), false:BOOLEAN), is not NaN(f))"],
  ["scope", "i == 1 && l == 2", "AND(==(i, 1:INTEGER), ==(l, 2:BIGINT))"],
  ["scope", "i == 1 && s.Length == 2", "case(==(i, 1:INTEGER), ==(Length(not null(s)), 2:INTEGER), false:BOOLEAN)"],
])("%s: %s is %s", (dialect, text, expected) => {
  expect(shape(bind(dialect, text, columns))).toBe(expected);
});

test.each([
  ["sql", "1000", (x) => `${x} / 1.0`, "1000.0000000000000000"],
  ["sql", "abs(1.5)", (x) => `${x} * (2 / 2.0)`, "1.500000000000000000"],
  ["sql", "1::float8", (x) => `(${x} / 1)`, "1"],
  ["sql", "'7'", (x) => `split_part(upper(nullif(${x}, '')), ',', 1)::int::text`, "7"],
  ["sql", "'a'", (x) => `array_to_string(string_to_array(${x}, ','), ',')`, "a"],
  ["scope", '"é"', (x) => `${x}.Trim().Substring(0).Split(',')[0]`, "é"],
  ["scope", "1.0", (x) => `(${x} > 0 ? 1.0 : 2.0)`, "1"],
])("%s: nesting around %s stays linear", async (dialect, innermost, wrap, expected) => {
  const nested = (depth) => (depth === 0 ? innermost : wrap(nested(depth - 1)));
  const size = (depth) => exprSql(bind(dialect, nested(depth))).length;
  expect(size(24)).toBeLessThan(2.5 * size(12));
  expect(await outcome(query, dialect, nested(24))).toBe(expected);
});

test.each(["sql", "scope"])("%s takes lists of 200,000 items", (dialect) => {
  const library = libraries[dialect];
  const items = Array.from({ length: 200_000 }, (_, index) => literal(index, types.int32));
  expect(exprSql(library.operator("IN", [columns[1], ...items]))).toContain("CAST('199999' AS BIGINT))");
  expect(library.unify([...items, columns[1]], "VALUES").every(({ type }) => type.kind === "int64")).toBe(true);
});

test("assignment checks a length that a cast would cut to", async () => {
  const assigned = (text) => query(`SELECT ${exprSql(libraries.sql.assign(bind("sql", text), columns[7].type))}`);
  expect(await assigned("'abc  '")).toEqual([["abc"]]);
  await expect(assigned("'abcd'")).rejects.toThrow('value "abcd" is too long for type varchar(3)');
  expect(() => libraries.sql.assign(columns[6], types.int32)).toThrow("expected integer, but the value is text");
  expect(() => libraries.scope.assign(columns[1], types.int32)).toThrow("expected int, but the value is long");
});

test("a decimal of no stated scale becomes a column with room for other values", () => {
  expect(kernelType(libraries.sql.settle(bind("sql", "i::numeric", columns)).type)).toBe("DECIMAL(38,16)");
});

test("SCOPE takes the dates of SQL tables for DateTime", () => {
  expect(bind("scope", "d.AddDays(1).Year + (t - d).Days", columns).type).toBe(types.int32);
});
