import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { wholeFile } from "../plan/scan.ts";
import { arrayOf, decimal, types } from "../types/data-type.ts";
import { kernelType } from "../types/forms.ts";
import { withFiles } from "./file-io.ts";
import { openScan } from "./read.ts";
import { field, scanOf, useFolder } from "./testing/folder.ts";
import { writeRows } from "./write.ts";

const folder = useFolder();
const csv = { kind: "text", delimiter: ",", quoting: true, header: false };
let outputs = 0;

/** The query's columns are c0, c1 and so on. */
async function write(sql, fields, format, header = true) {
  const path = `/out-${outputs++}`;
  const localPath = join(folder.root, path);
  const columns = fields.map(({ type }, index) => ({ alias: `c${index}`, type }));
  const written = await withFiles(folder.workspace, [], {}, (io) =>
    writeRows(sql, columns, { format, fields }, { localPath, header }, io),
  );
  const content = readFileSync(localPath);
  expect(written.bytes).toBe(content.length);
  return { rows: written.rows, content, text: content.toString(), file: await folder.stat(path) };
}

const mixed = [
  field("n", types.int32),
  field('say "x"', types.text),
  field("at", types.timestamp),
  field("ok", types.boolean),
  field("c", types.char),
];
const mixedRows = `SELECT * FROM (VALUES (1, 'a,"~' || chr(10), TIMESTAMP '2024-03-01 08:30:00', true, 'é'),
  (NULL, NULL, NULL, NULL, NULL)) AS t(c0, c1, c2, c3, c4)`;

test.each([
  [{ charAsNumber: true }, '1,"a,""~\n",2024-03-01T08:30:00.0000000,True,233\r\n,,,,\r\n'],
  [
    { header: true, rowDelimiter: "\n", nullText: "NA", dateTimeFormat: "MMM d, yyyy" },
    '"n","say ""x""","at","ok","c"\n1,"a,""~\n","Mar 1, 2024",True,"é"\nNA,NA,NA,NA,NA\n',
  ],
  [{ quoting: false, escape: "~", rowDelimiter: "¶", dateTimeFormat: "yyyy" }, '1,a~,"~~~n,2024,True,é¶,,,,¶'],
  [{ delimiter: ":" }, '1:"a,""~\n":"2024-03-01T08:30:00.0000000":True:"é"\r\n::::\r\n'],
])("text is written with %j", async (options, expected) => {
  expect(await write(mixedRows, mixed, { ...csv, ...options })).toMatchObject({ rows: 2, text: expected });
});

test.each([
  {},
  { escape: "\\", quoting: false },
  { escape: "~", delimiter: "\t", rowDelimiter: ";" },
  { rowDelimiter: "\\" },
  { encoding: "utf-16be" },
])("any string reads back as it was written with %j", async (options) => {
  const strings = ["", "NA", " a ", '"', "\r\n", "\\n~r", ",\t;", "😀", "a\\", null];
  const values = strings.map((text, index) => `(${index}, ${text === null ? "NULL" : `'${text}'`})`);
  const fields = [field("n", types.int32), field("s", types.text)];
  const format = { ...csv, nullText: options.quoting === false ? "\\N" : "NA", ...options };
  const { file } = await write(`SELECT * FROM (VALUES ${values}) AS t(c0, c1)`, fields, format);
  const rows = await folder.read(scanOf({ ...format, spelling: "scope", skipRows: 0 }, fields, [file]), 3);
  expect(rows.map(([, text]) => text)).toEqual(strings);
});

test("an empty part is still a file, with a header only if it begins one", async () => {
  const [none, fields] = ["SELECT 1 AS c0 WHERE false", [field("n", types.int32)]];
  expect(await write(none, fields, { ...csv, header: true })).toMatchObject({ rows: 0, text: '"n"\r\n' });
  expect(await write(none, fields, { ...csv, header: true }, false)).toMatchObject({ rows: 0, text: "" });
  expect(await write(none, fields, { kind: "result" })).toMatchObject({ rows: 0, text: "" });
  const { file } = await write(none, fields, { kind: "parquet", internal: false });
  expect(await folder.read(scanOf({ kind: "parquet", internal: false }, fields, [file]))).toEqual([]);
});

test("gzip parts join into one file", async () => {
  const format = { ...csv, header: true, codec: "gzip" };
  const parts = [];
  for (const [index, where] of ["true", "false", "true"].entries()) {
    parts.push(
      (await write(`SELECT ${index} AS c0 WHERE ${where}`, [field("n", types.int32)], format, index === 0)).content,
    );
  }
  expect(gunzipSync(Buffer.concat(parts)).toString()).toBe('"n"\r\n0\r\n2\r\n');
});

test("an encoding writes its characters and refuses others", async () => {
  const writeAs = (encoding, text) => write(`SELECT '${text}' AS c0`, [field("s", types.text)], { ...csv, encoding });
  expect((await writeAs("windows-1252", "€é")).content.toString("latin1")).toBe('"\x80\xe9"\r\n');
  expect(await folder.failure(writeAs("ascii", "é"))).toContain('ascii has no character "é"');
});

test("a large query keeps its order in every format", async () => {
  const sql = "WITH t AS (SELECT range AS n FROM range(300000)) SELECT n AS c0 FROM t ORDER BY (n * 7919) % 300000";
  const fields = [field("n", types.int64)];
  const inOrder = (values) => values.length === 300_000 && values.every((n, row) => (n * 7919) % 300_000 === row);
  expect(inOrder((await write(sql, fields, csv)).text.match(/\d+/g))).toBe(true);
  expect(inOrder((await write(sql, fields, { kind: "result" })).text.match(/\d+/g))).toBe(true);
  const parquet = { kind: "parquet", internal: false };
  expect(inOrder((await folder.read(scanOf(parquet, fields, [(await write(sql, fields, parquet)).file]))).flat())).toBe(
    true,
  );
});

test("a result is a JSON array of texts per row", async () => {
  const { text } = await write(mixedRows, mixed, { kind: "result" });
  expect(
    text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([
    ["1", 'a,"~\n', "2024-03-01 08:30:00", "true", "é"],
    [null, null, null, null, null],
  ]);
});

const interval = (months, days, micros) => `to_months(${months}) + to_days(${days}) + to_microseconds(${micros})`;
const odd = interval(-13, 40, -90_000_000_001);
const record = {
  kind: "record",
  fields: [
    { name: "A b", type: types.interval },
    { name: "n", type: arrayOf(types.uuid) },
  ],
};

test.each([
  [types.null, []],
  [types.boolean, ["true", "false"]],
  [types.int8, ["-128", "127"]],
  [types.int16, ["-32768", "32767"]],
  [types.int32, ["-2147483648", "2147483647"]],
  [types.int64, ["-9223372036854775808", "9223372036854775807"]],
  [types.uint8, ["0", "255"]],
  [types.uint16, ["0", "65535"]],
  [types.uint32, ["0", "4294967295"]],
  [types.uint64, ["0", "18446744073709551615"]],
  [types.float32, ["'nan'", "'-inf'", "'0.0'", "'-0.0'", "'1e-45'", "'3.4028235e38'"]],
  [types.float64, ["'nan'", "'inf'", "'0.0'", "'-0.0'", "'5e-324'", "'1.7976931348623157e308'"]],
  [decimal(38, 0), [`'${"9".repeat(38)}'`, `'-${"9".repeat(38)}'`]],
  [decimal(38, 38), [`'-0.${"9".repeat(38)}'`]],
  [decimal(4, 2), ["-99.99"]],
  [types.text, ["''", "chr(0) || '😀'"]],
  [types.char, ["'é'"]],
  [types.bytes, ["''", String.raw`'\x00\xFF'`]],
  [types.date, ["'4713-01-01 (BC)'", "'5874897-12-31'", "'infinity'", "'-infinity'"]],
  [types.time, ["'00:00:00.000001'", "'24:00:00'"]],
  [types.timestamp, ["'0001-01-01'", "'294246-12-31 23:59:59.999999'", "'infinity'", "'-infinity'"]],
  [types.timestamptz, ["'0001-01-01'", "'9999-12-31 23:59:59.999999+00'", "'-infinity'"]],
  [types.uuid, ["'00000000-0000-0000-0000-000000000000'", "'ffffffff-ffff-ffff-ffff-ffffffffffff'"]],
  [
    types.interval,
    [odd, interval(2147483647, -2147483647, "9223372036854775807"), interval(-2147483647, 0, "-9223372036854775807")],
  ],
  [arrayOf(arrayOf(types.interval)), ["[]", `[[${odd}, NULL], NULL, []]`]],
  [
    { kind: "map", key: types.interval, value: types.interval },
    ["MAP {}", `MAP {${odd}: NULL, INTERVAL 1 DAY: ${odd}}`],
  ],
  [record, [`{'A b': ${odd}, 'n': [NULL]}`, "{'A b': NULL, 'n': NULL}"]],
])("the stored form keeps extreme values of %j", async (type, values) => {
  const rows = [...values, "NULL"].map((value) => `(CAST(${value} AS ${kernelType(type)}))`);
  const sql = `SELECT * FROM (VALUES ${rows}) AS t(c0)`;
  const [format, fields] = [{ kind: "parquet", internal: true }, [field("c7", type)]];
  const { file } = await write(sql, fields, format);
  const shown = (select) => `SELECT typeof(c0), CAST(c0 AS VARCHAR) FROM (${select})`;
  const [actual, expected] = await withFiles(folder.workspace, [file], {}, async (io) => {
    const scan = await openScan(scanOf(format, fields, [file]), [wholeFile(file)], io);
    return [await io.kernel.query(shown(scan.sql)), await io.kernel.query(shown(sql))];
  });
  expect(actual.rows).toEqual(expected.rows);
});
