import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { field, scanOf, useFolder } from "#lib/formats/testing/folder.ts";
import { types } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { describeFiles } from "./describe.ts";
import { measureFiles } from "./measure.ts";

const folder = useFolder();

async function table(files, { options = {}, ...request } = {}) {
  const { format, fields } = await describeFiles(folder.workspace, files, {
    ...request,
    options: new Map(Object.entries(options)),
  });
  const columns = fields.map(({ name, type }) => `${name} ${typeName(type)}`).join(", ");
  return { columns, rows: await folder.read(scanOf(format, fields, files), 2) };
}

const csvTable = async (content, request = {}, path = "/t.csv") => table([await folder.put(path, content)], request);

test.each([
  [["1", "-20", " 3 ", "9223372036854775807"], "bigint"],
  [["1", "9223372036854775808"], "numeric(38,0)"],
  [["1".repeat(39)], "text"],
  [["1", "007"], "text"],
  [["+4930123"], "text"],
  [["1", "-2.25", ".5"], "numeric(18,2)"],
  [["12345678901234567.89"], "numeric(38,2)"],
  [["0.30000000000000004", "1234.5"], "double precision"],
  [["0.1234567890123456789012"], "numeric(38,22)"],
  [["1.5e-7", "1E+15", "2", "NaN"], "double precision"],
  [["1.5e-7", "9007199254740993"], "text"],
  [["1.0e999"], "text"],
  [["12E3"], "text"],
  [["1", "NA"], "text"],
  [["1.2.3", "192.168.100.200"], "text"],
  [["555 123 456"], "text"],
  [["true", "FALSE"], "boolean"],
  [["true", "1"], "text"],
  [["2024-02-29"], "date"],
  [["2023-02-29"], "text"],
  [["31/02/2024"], "text"],
  [["1/31/2024 8:30 PM", "2/1/2024"], "timestamp"],
  [["2024-03-01", "2024-03-01T08:30:00.1234560", "2024-03-01 08:30"], "timestamp"],
  [["2024-03-01T08:30:00.1234567"], "text"],
  [["2024-03-01T08:30:00Z", "2024-03-01 08:30:00+05:30", "2024-03-01 08:30-0800"], "timestamptz"],
  [["2024-03-01T08:30:00Z", "2024-03-01T08:30:00"], "text"],
  [["08:30:00", "23:59:59.5"], "time"],
  [[], "text"],
])("%j is %s", async (values, type) => {
  const { columns, rows } = await csvTable(`k,v\n${[...values, ""].map((value) => `x,${value}\n`).join("")}`);
  expect(columns).toBe(`k text, v ${type}`);
  expect(rows.map(([, value]) => value === null)).toEqual([...values.map(() => false), true]);
});

test("a late row decides a column's type too", async () => {
  const { columns, rows } = await csvTable(`a,b,c,d\n${"10000,20000,,x\n".repeat(30_000)}007,2.5,3,y\n`);
  expect(columns).toBe("a text, b numeric(18,1), c bigint, d text");
  expect(rows.at(-1)).toEqual(["007", "2.5", "3", "y"]);
});

test("late rows give the types that early ones would", async () => {
  const pairs = [
    ["1", "+2"],
    ["1", "1.0"],
    ["1", "0x10"],
    ["1", "99999999999999999999"],
    ["1.25", "1.255"],
    ["1.25", "01.25"],
    ["1.25", "1e-9"],
    ["1.25", "12345678901234567.5"],
    ["2024-03-01", "2024-02-30"],
    ["2024-03-01", "2024/03/01"],
    ["2024-03-01", "2024-03-01 01:00:00"],
    ["2024-03-01T08:30:00", "2024-03-01T08:30+02"],
    ["2024-03-01 08:30:00", "2024-03-01 24:00:00"],
    ["true", "yes"],
  ];
  const [header, usual, late] = [pairs.map((_, index) => `c${index}`), pairs.map(([a]) => a), pairs.map(([, b]) => b)];
  const columnsOf = async (copies) => {
    const file = await folder.put("/late.csv", `${header}\n${`${usual}\n`.repeat(copies)}${late}\n`);
    return (await describeFiles(folder.workspace, [file], { options: new Map() })).fields;
  };
  expect(await columnsOf(10_000)).toEqual(await columnsOf(1));
});

test.each([
  "\ufeffid,name\r\n1,a b\r\n\r\n",
  "\n\nid, name\n1,a b",
  "id;name\n1;a b\n",
  '"id";"name"\n"1";"a b"\n',
  "sep=|\nid|name\n1|a b\n",
  "Sales report\nid;name\n1;a b\n",
  "Sales report,,\n,,\nid,name,\n1,a b,\n,,\n",
  "Report\n\nid,name\n1,a b,\n",
  ' id , name \n  \n 1 , "a b" \n',
  Buffer.from("\ufeffid\tname\r\n1\ta b\r\n", "utf16le"),
  "id\tname\r1\ta b\r",
])("%j is the same table", async (content) => {
  expect(await csvTable(content)).toEqual({ columns: "id bigint, name text", rows: [["1", "a b"]] });
});

test.each([
  ["1", "20", "007"],
  ["1.25", "-3.5", "1.255"],
  ["1.2345", "0.5000000", "1.5e-9"],
  ["2024-03-01", "2024-03-02", "02/03/2024"],
  ["2024-03-01 08:30:00", "2024-03-01T08:30", "2024-03-01 08:30:00+02"],
])("a table inferred from %s later takes %s and refuses %s", async (first, fitting, changed) => {
  const files = [await folder.put("/first.csv", `v\n${first}\n`)];
  const { format, fields } = await describeFiles(folder.workspace, files, { using: "csv", options: new Map() });
  const read = async (value) =>
    folder.read(scanOf(format, fields, [...files, await folder.put("/later.csv", `v\n${value}\n`)]));
  expect(await read(fitting)).toHaveLength(2);
  expect(await folder.failure(read(changed))).toContain(`line 2, column "v": "${changed}" is not a valid`);
});

test.each([
  ["a;b\n1.234,5;31.01.2024\n-2;01.02.2024\n", {}],
  ["a;b\n1\u00a0234,5;31/1/2024\n\u22122;1/2/2024\n", {}],
  ['a,b\n"1,234.5",1/31/2024\n-2,2/1/2024\n', {}],
  ["a,b\n１２３４．５,31-Jan-24\n(2),1/2/24\nTotal,2\n\n", { "date.order": "DMY", "skip.last.rows": "1" }],
  ['a,b\n1234.5,31 Jan 2024\n-2,"February 1, 2024"\n', {}],
  ['a,b\n"1234,5",2024/01/31\n-2,1-2-2024\n', { "decimal.separator": ",", "date.order": "DMY" }],
])("%j with %j has the same numbers and dates", async (content, options) => {
  expect((await csvTable(content, { options })).rows).toEqual([
    ["1234.5", "2024-01-31"],
    ["-2.0", "2024-02-01"],
  ]);
});

test("each file of a set has its own layout, and all of them settle a column's notation, in any order", async () => {
  const files = [
    await folder.put("/a.csv", "n,day\n7,01/02/2024\n"),
    await folder.put("/b.csv", "sep=;\nn;day\n1.250,0;13/02/2024\n"),
    await folder.put("/c.csv", "Report\n\nn;day\n0,5;\n"),
  ];
  for (const order of [files, files.toReversed()]) {
    expect((await table(order)).rows.sort()).toEqual([
      ["0.5", null],
      ["1250.0", "2024-02-13"],
      ["7.0", "2024-02-01"],
    ]);
    const pointed = await folder.put("/d.csv", "n,day\n1.250,\n");
    expect(await folder.failure(table([...order, pointed]))).toContain("may part thousands or decimals");
  }
});

test("empty and repeated names are made distinct", async () => {
  const { columns } = await csvTable("id,,ID,id_2,id\n");
  expect(columns).toBe("id text, column2 text, ID_3 text, id_2 text, id_4 text");
});

test("text has bars and no header, and may end its rows with a bar", async () => {
  const declared = [field("id", types.int32), field("name", types.text)];
  expect(await csvTable('1|"a|\n', {}, "/t.tbl")).toEqual({
    columns: "column1 bigint, column2 text",
    rows: [["1", '"a']],
  });
  const options = { "text.delimiter": "\\u0001", "text.null": "\\\\N" };
  expect((await csvTable("1\x01\\N\n2\x01\n", { using: "text", options, declared })).rows).toEqual([
    ["1", null],
    ["2", ""],
  ]);
  expect((await csvTable(gzipSync("a\tb\n1\t2\n"), {}, "/t.tsv.gz")).columns).toBe("a bigint, b bigint");
});

test.each([
  ["", {}, "/t.csv cannot be read as a table: it is empty"],
  ["1,2\n3,4\n", {}, "looks like data, not like a header"],
  ["1,a\n2,b\n", { declared: [field("id", types.int32), field("s", types.text)] }, "looks like data"],
  ["7,Ann\n8,Bo\n", {}, "looks like data"],
  ["Staff\nfirst;last\nAnn;Lee\n", {}, "'skip.rows' = '1'"],
  ["Who,,When,\nid,name,day,hour\n1,a,b,c\n", {}, "looks like a title"],
  ["a,b\n01/02/2024,1\n", {}, 'dates such as "01/02/2024", where the day or the month may come first'],
  ["a,b\n13/02/2024,1\n02/13/2024,1\n", {}, "some with the month first"],
  ["a,b\n1/31/24,1\n", {}, "without a century"],
  ["a,b\nx,1\ny,2\nTotal,3\n,\n", {}, "the last row looks like totals"],
  ["a,b\n,kg\nx,1\ny,2\n", {}, "looks like units"],
  ["a\tb\n1,5\t1\n", {}, "may be decimals or lists"],
  ["a;b\n1.234;1\n", {}, "'decimal.separator'"],
  ['a,b\n"1,234",1\n', {}, "may part thousands or decimals"],
  ["a;b\n1,5;1\n2.5;1\n", {}, "has decimal points, and also decimal commas"],
  ["a,b\n1,2\n3\n", {}, "/t.csv, line 3: expected 2 fields but found 1"],
  ["a\n", { options: { heder: "true" } }, 'did you mean "header"?'],
  ["a\n", { using: "orc" }, "it is not an ORC file"],
  ["a\n", { using: "parqet" }, 'did you mean "parquet"?'],
])("%j with %j is refused", async (content, request, message) => {
  expect(await folder.failure(csvTable(content, request))).toContain(message);
});

test("text files must share their header, and their values share a type", async () => {
  const files = [
    await folder.put("/0.csv", ""),
    await folder.put("/1.csv", "a,b\n1,2\n"),
    await folder.put("/2.csv", "A,b\r\n1.5,x"),
  ];
  expect((await table(files)).columns).toBe("a numeric(18,1), b text");
  const swapped = await folder.put("/3.csv", "b,a\n1,2\n");
  expect(await folder.failure(table([...files, swapped]))).toContain("/3.csv: the header is (b, a) where (a, b)");
});

test.each([
  [["1::INTEGER", "2::BIGINT"], "bigint"],
  [["1::TINYINT", "2::UTINYINT"], "smallint"],
  [["1::UBIGINT", "2::TINYINT", "1.6"], "numeric(21,1)"],
  [["1::INTEGER", "1.5::FLOAT"], "double precision"],
  [["DATE '2024-03-01'", "TIMESTAMP '2024-03-01 01:00:00'"], "timestamp"],
  [["[1]", "[1.5]"], "numeric(11,1)[]"],
  [["1::BIGINT", "1.5::DOUBLE"], undefined],
  [["1", "'a'"], undefined],
])("Parquet files of %j make %s in either order", async (values, type) => {
  const files = [];
  for (const [index, value] of values.entries())
    files.push(await folder.putParquet(`/${index}.parquet`, `SELECT ${value} AS x`));
  for (const order of [files, files.toReversed()]) {
    if (type) expect((await table(order)).columns).toBe(`x ${type}`);
    else expect(await folder.failure(table(order))).toMatch(/^SCHEMA_MISMATCH .*"x" holds/);
  }
});

test("a Parquet file that lacks a column is named in either order", async () => {
  const files = [
    await folder.putParquet("/ab.parquet", "SELECT 1 a, 2 b"),
    await folder.putParquet("/a.parquet", "SELECT 1 a"),
  ];
  for (const order of [files, files.toReversed()]) {
    expect(await folder.failure(table(order))).toContain('/a.parquet: there is no column "b", which /ab.parquet has');
  }
});

test("statistics come from Parquet footers", async () => {
  const select = `SELECT [range] AS list, range AS id, 'k' || range % 5 AS kind, DATE '1970-01-11' + (range % 3)::INTEGER AS day,
    CASE WHEN range % 2 = 0 THEN -1.25 END AS price FROM range(10000)`;
  const files = [await folder.putParquet("/stats.parquet", select, ", ROW_GROUP_SIZE 4096")];
  const { format, fields } = await describeFiles(folder.workspace, files, { options: new Map() });
  expect(await measureFiles(folder.workspace, format, fields, files)).toEqual({
    rows: 10_000,
    columns: [
      {},
      { min: 0, max: 9999, nulls: 0 },
      { nulls: 0, distinct: 5 },
      { min: 10, max: 12, nulls: 0, distinct: 3 },
      { min: -1.25, max: -1.25, nulls: 5000, distinct: 1 },
    ],
  });
});

test("the rows of text are estimated from a sample", async () => {
  const text = Array.from({ length: 50_000 }, (_, row) => `${100_000 + ((row * 7919) % 50_000)},abc\n`).join("");
  const files = [await folder.put("/m.csv", text), await folder.put("/m.csv.gz", gzipSync(text))];
  const format = { kind: "text", spelling: "sql", delimiter: ",", quoting: true, skipRows: 0 };
  const { rows } = await measureFiles(folder.workspace, format, [], files);
  expect(Math.abs(rows - 100_000)).toBeLessThan(15_000);
});
