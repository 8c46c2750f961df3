import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { quoteText } from "../kernel/sql.ts";
import { arrayOf, decimal, types } from "./data-type.ts";
import { formatDateTime } from "./dotnet-format.ts";
import { kernelType, typeName } from "./forms.ts";
import { parseText } from "./parse-text.ts";
import { printText } from "./print-text.ts";
import { useKernel } from "./testing/kernel.ts";

const query = useKernel();

async function reprint(texts, type, dialect) {
  const values = texts.map((text, index) => `(${index}, ${text === null ? "NULL::VARCHAR" : quoteText(text)})`);
  const parsed = `SELECT i, ${parseText("s", type, dialect)} AS x FROM (VALUES ${values}) t(i, s)`;
  const typed = `typeof(x) = typeof(NULL::${kernelType(type)})`;
  const rows = await query(`SELECT ${printText("x", type, dialect)}, ${typed} FROM (${parsed}) ORDER BY i`);
  expect(rows.every((row) => row[1])).toBe(true);
  return rows.map((row) => row[0]);
}

const guid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
const morning = "2024-03-01T08:30:00.0000000";

/** Dialect, type, then items parted by `|`: `text => printed`, `text` if it prints as written, `!text` if invalid. */
const cases = [
  ["sql", types.int32, "7|-2147483648| +07 => 7|-0 => 0|!1.5|!1.|!1e2|!0x1F|!0b1|!1_0|!2147483648|!-|!1 2"],
  ["scope", types.uint8, "255| 3  => 3|!256|!-1"],
  ["sql", types.boolean, "true| T => true|yes => true|of => false|0 => false|!o|!2"],
  ["scope", types.boolean, "True|false => False| TRUE => True|!1|!t"],
  ["sql", types.float64, "250|0.1|-0|1e15 => 1e+15|-1234567890123456.8 => -1.2345678901234568e+15|1e+16|1e-05|0.0001"],
  [
    "sql",
    types.float64,
    "nan => NaN|-inf => -Infinity|.5 => 0.5|123456789012345|!1e400|!1e-400|0e-400 => 0|5e-324|!1_0|!+-1|!1e|!0x1p3",
  ],
  ["sql", types.float32, "100000|1e6 => 1e+06|1234567 => 1.234567e+06|0.1|!1e39|!1e-46"],
  ["scope", types.float64, "250|-0 => 0|1e15 => 1E+15|1E-05|0.30000000000000004|NaN|-Infinity|1e-400 => 0|!inf|!1,000"],
  ["scope", types.float32, "1234567|1e7 => 1E+07|0.1"],
  ["sql", decimal(5, 2), "1.5 => 1.50|1.005 => 1.01|-1.005 => -1.01|1e2 => 100.00|!1000|!1_0|!.|!NaN"],
  ["sql", decimal(2, 2), "0.50|-.5 => -0.50"],
  ["scope", { ...decimal(38, 16), trimmed: true }, "100|1.50 => 1.5|0|-0.001|!1e2|!1,000"],
  ["sql", { kind: "text", maxLength: 2 }, "éé|ab   => ab|!abc"],
  ["scope", types.char, "é|!ab|!😀"],
  ["sql", types.bytes, String.raw`\x00ff|\xAB => \xab|é => \xc3a9|a\001\\ => \x61015c|!\xabc|!\9`],
  ["scope", types.bytes, "00FF|ab => AB|!abc|!zz"],
  ["sql", types.uuid, `${guid}|{${guid}} => ${guid}|${guid.replaceAll("-", "")} => ${guid}|!-${guid}`],
  ["scope", types.uuid, `${guid.toUpperCase()} => ${guid}| {${guid}} => ${guid}|!${guid}0`],
  ["sql", types.date, "2024-02-29|0001-01-01|infinity|2024-3-1 => 2024-03-01|20240301 => 2024-03-01"],
  ["sql", types.date, "3/1/2024 => 2024-03-01|March 1, 2024 => 2024-03-01|01-Mar-2024 => 2024-03-01"],
  [
    "sql",
    types.date,
    "2024-03-01 23:30:00-05 => 2024-03-01|!24-03-01|!  24-03-01|!2023-02-29|!0000-01-01|!2024-03-01x",
  ],
  ["sql", types.timestamp, "2024-03-01 08:30:00.5|2024-03-01T08:30+02 => 2024-03-01 08:30:00|!2024-03-01 25:00:00"],
  ["sql", types.timestamp, "2024-03-01 08:30:00.1234567 => 2024-03-01 08:30:00.123457|!2024-03-01 08:30:00 Mars"],
  [
    "sql",
    types.timestamptz,
    "2024-03-01 08:30:00+02 => 2024-03-01 06:30:00+00|2024-03-01 8:30 -0130 => 2024-03-01 10:00:00+00",
  ],
  ["scope", types.timestamp, `${morning}|3/1/2024 8:30:00 AM => ${morning}|2024-03-01T10:30:00+02:00 => ${morning}`],
  ["scope", types.timestamp, `Fri, 01 Mar 2024 08:30:00 GMT => ${morning}|3/1/2024 12:30 am -08:00 => ${morning}`],
  [
    "scope",
    types.timestamp,
    "9999-12-31T23:59:59.9999999 => 9999-12-31T23:59:59.9999990|!2024-03-01T24:00:00|!20240301",
  ],
  ["sql", types.time, "08:30:00|24:00:00|8:30 pm => 20:30:00|!25:00|!8"],
  ["sql", types.interval, "1 year 2 mons -3 days +04:05:06.5|-1 mons +1 day|00:00:00|3 month => 3 mons|90 => 00:01:30"],
  ["sql", types.interval, "1.5 days => 1 day 12:00:00|P1Y2M3DT4H5M => 1 year 2 mons 3 days 04:05:00|PT5M => 00:05:00"],
  ["sql", types.interval, "1-2 => 1 year 2 mons|3 4:05 => 3 days 04:05:00|@ 1 day 2 hours ago => -1 days -02:00:00"],
  ["sql", types.interval, "1h30m => 01:30:00|-00:00:01|100:00:00|!1 fortnight|!01:00:00 x|!day"],
  ["scope", types.interval, "01:02:03|-1.02:03:04.5000000|3 => 3.00:00:00|!24:00:00"],
  ["sql", arrayOf(types.int32), "{}|{1,NULL}|{ 1 , 2 } => {1,2}|!{1.5}|!{1,}|!1"],
  ["sql", arrayOf(types.text), String.raw`{a,"b c","","NULL",NULL,"q\"\\"}|{a b} => {"a b"}`],
];

describe("text is read and printed by the dialect's rules", () => {
  test.each(cases.map(([dialect, type, items]) => [dialect, typeName(type, dialect), items, type]))(
    "%s %s: %s",
    async (dialect, _name, items, type) => {
      const pairs = items.split("|").map((item) => {
        const [text, printed = text] = item.split(" => ");
        return item.startsWith("!") ? [item.slice(1), null] : [text, printed];
      });
      const texts = [...pairs.map(([text]) => text), null];
      expect(await reprint(texts, type, dialect)).toEqual([...pairs.map(([, printed]) => printed), null]);
    },
  );
});

test.each(["sql", "scope"])("no text makes reading fail in %s", async (dialect) => {
  const pieces = ["0", "1", "12", "2024", "99999999999999999999", "-", "+", ":", ".", "/", " ", "T", "e", "\\", "x"];
  const unit = fc.constantFrom(...pieces, "{", "}", ",", '"', "é", "days", "ago", "2024-03-01", "08:30:00", "P", "Z");
  const texts = fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 1, numRuns: 1500 });
  for (const type of [...Object.values(types), decimal(9, 2)]) {
    expect(await reprint(texts, type, dialect)).toHaveLength(texts.length);
  }
});

test.each(["sql", "scope"])("a printed double reads back the same in %s", async (dialect) => {
  const numbers = fc.sample(fc.double({ noNaN: true }), { seed: 2, numRuns: 500 }).flatMap((n, i) => [n, 1.1 ** i]);
  const printed = await reprint(numbers.map(String), types.float64, dialect);
  expect(printed.map(Number)).toEqual(numbers.map((number) => number + 0));
});

test("records print as PostgreSQL's rows do", async () => {
  const fields = [types.boolean, types.text, types.int32].map((type, index) => ({ name: `f${index}`, type }));
  const sql = printText(`{'f0': true, 'f1': 'a "b"', 'f2': NULL::INT}`, { kind: "record", fields }, "sql");
  expect(await query(`SELECT ${sql}`)).toEqual([['(t,"a ""b""",)']]);
});

test.each([
  ["O", "2024-03-01T20:05:09.1200000"],
  ["G", "3/1/2024 8:05:09 PM"],
  ["D", "Friday, March 1, 2024"],
  ["r", "Fri, 01 Mar 2024 20:05:09 GMT"],
  ["yyyyMMdd_HH", "20240301_20"],
  ["yy MMM d h t 'at' \\d ff", "24 Mar 1 8 P at d 12"],
  ["ss.FFFF '100%' zzz", "09.12 100% +00:00"],
  ["%d", "1"],
])("the .NET date format %s", async (format, expected) => {
  const sql = formatDateTime("x", format);
  const rows = await query(`SELECT ${sql} FROM (VALUES (TIMESTAMP '2024-03-01 20:05:09.12'), (NULL)) t(x)`);
  expect(rows).toEqual([[expected], [null]]);
});

test.each(["Q", "yyyy 'open", "ffffffff"])("%s is no date format", (format) => {
  expect(() => formatDateTime("x", format)).toThrow("not a valid date and time format");
});
