import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { wholeFile } from "../../plan/scan.ts";
import { decimal, types } from "../../types/data-type.ts";
import { kernelType } from "../../types/forms.ts";
import { withFiles } from "../file-io.ts";
import { openScan } from "../read.ts";
import { field, scanOf, useFolder } from "../testing/folder.ts";

const folder = useFolder();
const csv = { kind: "text", spelling: "scope", delimiter: ",", quoting: true, skipRows: 0 };
const sqlCsv = { ...csv, spelling: "sql", nullText: "" };
const people = [field("id", types.int32, false), field("name", types.text)];

async function read(content, options = {}, fields = people, vertices = 1, path = "/a.csv") {
  return folder.read(scanOf({ ...csv, ...options }, fields, [await folder.put(path, content)]), vertices);
}

test("values arrive in exactly their kernel types, from files and from none", async () => {
  const fields = [
    types.int8,
    decimal(9, 2),
    types.timestamp,
    types.boolean,
    types.bytes,
    types.char,
    types.float32,
  ].map((type, index) => field(`f${index}`, type));
  const day = field("day", types.timestamp, false);
  const file = await folder.put("/typed.csv", "-7,1.5,3/1/2024 8:30:00 AM,TRUE,4142,233,1e2\n,,,,,,\n", ["2024-03-01"]);
  const scan = scanOf({ ...csv, charAsNumber: true }, fields, [file], [day]);
  expect(await folder.read(scan)).toEqual([
    ["-7", "1.50", "2024-03-01 08:30:00", "true", "AB", "é", "100.0", "2024-03-01 00:00:00"],
    [null, null, null, null, null, null, null, "2024-03-01 00:00:00"],
  ]);
  for (const splits of [[wholeFile(file)], []]) {
    const result = await withFiles(folder.workspace, [file], {}, async (io) =>
      io.kernel.query((await openScan(scan, splits, io)).sql),
    );
    expect(result.types.map(String)).toEqual([...fields, day].map(({ type }) => kernelType(type)));
    expect(result.rows).toHaveLength(2 * splits.length);
  }
});

test("an empty string is empty in SCOPE, and in SQL null unless quoted", async () => {
  expect(await read('1,\n2,""\n')).toEqual([
    ["1", ""],
    ["2", ""],
  ]);
  expect(await read('1,\n2,""\n', sqlCsv)).toEqual([
    ["1", null],
    ["2", ""],
  ]);
  expect(await read('1,\\N\n2,"\\N"\n3,\n', { nullText: "\\N", escape: "\\" })).toEqual([
    ["1", null],
    ["2", "\\N"],
    ["3", ""],
  ]);
  expect(await read('"",a\nNA,b\n', { nullText: "NA" }, [field("n", types.int32), people[1]])).toEqual([
    [null, "a"],
    [null, "b"],
  ]);
});

test("only the columns that are read are converted, and a scan of none counts rows", async () => {
  const scan = scanOf(csv, people, [await folder.put("/some.csv", "x,a\ny,b\n")]);
  expect(await folder.read({ ...scan, columns: [{ alias: "n", field: 1 }] })).toEqual([["a"], ["b"]]);
  expect(await folder.read({ ...scan, columns: [] }, 3)).toHaveLength(2);
});

test.each([
  [
    "id,name\n1,a\n",
    {},
    'BAD_FIELD /a.csv, line 1, column "id": "id" is not a valid int | if this row is a header, skip it with skipFirstNRows: 1',
  ],
  ['1,"a\nb"\r\n\n2.5,c\nx\n', {}, 'line 4, column "id": "2.5" is not a valid int | for fractions'],
  [
    "1,a\n,b\n",
    {},
    'line 2, column "id": an empty field is not a valid int | to allow missing values, declare it as int?',
  ],
  ["1,a\n3000000000,b\n", {}, "declare a wider one"],
  ["1,a\nNULL,b\n", {}, 'use nullEscape: "NULL"'],
  ["1;a\n2;b\n", {}, "line 1: expected 2 fields but found 1: \"1;a\" | the fields seem to be separated by ';'"],
  ["1,a\n2,b,\n", {}, "line 2: expected 2 fields but found 3"],
  ['1,""\n2,b,\n', sqlCsv, "line 2: expected 2 fields but found 3"],
  ['1,a\n2,"b\n3,c\n', {}, "line 2: a quoted field is never closed"],
  ['1,"a"b\n', {}, "line 1: a quoted field goes on after its closing quote"],
  [Buffer.from("1,a\n2,caf\xe9\n", "latin1"), {}, "BAD_ENCODING /a.csv, line 2: the text is not valid UTF-8 | save it"],
  [
    Buffer.from("1,a\n", "utf16le"),
    {},
    "the text is UTF-16 | save it as UTF-8, or read it with encoding: Encoding.Unicode",
  ],
  [gzipSync("1,a\n"), {}, "it is gzip data"],
  ["name,id\na,1\n", { ...sqlCsv, header: true }, "the header is (name, id) where (id, name) is expected"],
  [
    "1|a|\n2|b|c\n",
    { delimiter: "|", trailingDelimiter: true },
    "line 2: expected 2 fields, each ended by a delimiter",
  ],
])("a fault has one message however the file is cut: %#", async (content, options, message) => {
  const whole = await folder.failure(read(content, options));
  expect(whole).toContain(message);
  expect(await folder.failure(read(content, options, people, 5))).toBe(whole);
});

test("a row past the limit is refused", async () => {
  const message = await folder.failure(read(`1,a\n2,${"x".repeat(5 * 2 ** 20)}\n`));
  expect(message).toContain("line 2: the row is longer than the limit of 4 MiB");
});

test("a bad value deep in a large file is found on its line", async () => {
  const content = `${`1,${"a".repeat(200)}\n`.repeat(90_000)}x,b\n2,c\n`;
  expect(await folder.failure(read(content, {}, people, 1))).toContain('line 90001, column "id": "x"');
});

test("a failure that is not the data's has no diagnosis", async () => {
  const file = await folder.put("/fine.csv", "1,a\n");
  const diagnosis = await withFiles(folder.workspace, [file], {}, async (io) =>
    (await openScan(scanOf(csv, people, [file]), [wholeFile(file)], io)).diagnose(),
  );
  expect(diagnosis).toBeUndefined();
});

test("skipped rows are not checked, and a header may span lines or follow blank ones", async () => {
  expect(await read('"Report" of 2024\n\nid,name,more\n1,a\n', { skipRows: 3 }, people, 4)).toEqual([["1", "a"]]);
  expect(await read('\n"i\nd",name\n1,a\n', { header: true }, people, 4)).toEqual([["1", "a"]]);
  expect(await read("only\n", { skipRows: 5 })).toEqual([]);
  expect(await read("", { header: true })).toEqual([]);
});

test("each file may end its rows with a delimiter, where the format allows it", async () => {
  const files = [await folder.put("/1.tbl", "1|a|\n2||\n"), await folder.put("/2.tbl", "3|\n4|d")];
  const format = { ...sqlCsv, delimiter: "|", quoting: false, trailingDelimiter: true };
  for (const vertices of [1, 4]) {
    expect(await folder.read(scanOf(format, people, files), vertices)).toEqual([
      ["1", "a"],
      ["2", null],
      ["3", null],
      ["4", "d"],
    ]);
  }
});

test("gzip members and other encodings are read once, by the first split", async () => {
  const rows = [
    ["1", "€"],
    ["2", "é"],
  ];
  const members = Buffer.concat([gzipSync("1,€\n"), gzipSync("2,é\n")]);
  expect(await read(members, {}, people, 3, "/a.csv.gz")).toEqual(rows);
  expect(await read(Buffer.from("\ufeff1,€\r\n2,é", "utf16le"), { encoding: "utf-16le" }, people, 3)).toEqual(rows);
  const marked = Buffer.from("\ufeff1,€\r\n2,é", "utf16le");
  expect(await read(marked, {}, people, 3)).toEqual(rows);
  expect(await read(gzipSync(marked.swap16()), { encoding: "utf-16le" }, people, 3, "/a.csv.gz")).toEqual(rows);
  expect(await read("1,+IKw\n2,+AOk-", { encoding: "utf-7" })).toEqual(rows);
  expect(await read(Buffer.from("fffe0000310000002c00000000f60100", "hex"))).toEqual([["1", "😀"]]);
  expect(await read(Buffer.from("1,\x80\n2,\xe9", "latin1"), { encoding: "windows-1252" }, people, 3)).toEqual(rows);
});

test.each([
  [
    gzipSync("1,a\n".repeat(1000)).subarray(0, 25),
    "DAMAGED_FILE /a.csv.gz cannot be read as gzip: unexpected end of file",
  ],
  ["1,a\n", "DAMAGED_FILE /a.csv.gz cannot be read as gzip: incorrect header check"],
  ["", "DAMAGED_FILE /a.csv.gz cannot be read as gzip: it is empty"],
  [gzipSync("1,a\nx,b\n"), 'BAD_FIELD /a.csv.gz, line 2, column "id"'],
])("a bad gzip file is named: %#", async (content, message) => {
  expect(await folder.failure(read(content, {}, people, 2, "/a.csv.gz"))).toContain(message);
});

test("many files of mixed habits are one kernel scan, in order, with their own virtual values", async () => {
  const habits = [(n) => `h\n${n},a\n`, (n) => `h\r\n${n},"a"`, (n) => `h\n${n},a\r\n\n`];
  const files = [];
  for (let n = 0; n < 300; n++) files.push(await folder.put(`/many/${n}.csv`, habits[n % 3](n), [`${n}`]));
  const scan = scanOf({ ...csv, skipRows: 1 }, people, files, [field("n", types.int64, false)]);
  expect(await folder.read(scan)).toEqual(files.map((_, n) => [`${n}`, "a", `${n}`]));
  const { sql } = await withFiles(folder.workspace, files, {}, (io) => openScan(scan, files.map(wholeFile), io));
  expect(sql.match(/read_csv/g)).toHaveLength(1);
  files[200] = await folder.put("/many/200.csv", "h\n1,a\nx,a\n", ["200"]);
  expect(await folder.failure(folder.read(scan))).toContain("/many/200.csv, line 3");
});
