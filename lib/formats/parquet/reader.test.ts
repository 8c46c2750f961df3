import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { splitsOf, wholeFile } from "../../plan/scan.ts";
import { arrayOf, decimal, types } from "../../types/data-type.ts";
import { withFiles } from "../file-io.ts";
import { openScan } from "../read.ts";
import { field, scanOf, useFolder } from "../testing/folder.ts";

const folder = useFolder();
const parquet = { kind: "parquet", internal: false };
const n = field("n", types.int64);

async function shares(scan, vertices) {
  const all = Array.from({ length: vertices }, (_, vertex) => splitsOf(scan.files, vertex, vertices));
  const parts = [];
  for (const splits of all) parts.push(await folder.readSplits(scan, splits));
  return parts;
}

test("a small file is spread over all vertices, whatever its columns are called", async () => {
  const file = await folder.putParquet(
    "/k=9/f[1].parquet",
    "SELECT 100 - range AS file_row_number, 'x' AS filename, 5 AS file_index, 1 AS k FROM range(70)",
  );
  const fields = [field("file_row_number", types.int64), field("filename", types.text), field("k", types.int32)];
  const parts = await shares(scanOf(parquet, fields, [file]), 7);
  expect(parts.every((rows) => Math.abs(rows.length - 10) <= 1)).toBe(true);
  expect(parts.flat()).toEqual(Array.from({ length: 70 }, (_, row) => [`${100 - row}`, "x", "1"]));
});

test("cuts fall between row groups when there are enough", async () => {
  const file = await folder.putParquet(
    "/groups.parquet",
    "SELECT range AS n FROM range(20480)",
    ", ROW_GROUP_SIZE 2048",
  );
  const parts = await shares(scanOf(parquet, [n], [file]), 3);
  expect(parts.map((rows) => rows.length)).toEqual([3 * 2048, 4 * 2048, 3 * 2048]);
  expect(parts.flat().every(([value], row) => value === `${row}`)).toBe(true);
});

test("whole files are one plain scan, even for a column that may not be null", async () => {
  const files = [
    await folder.putParquet("/p1.parquet", "SELECT 1::BIGINT n"),
    await folder.putParquet("/p2.parquet", "SELECT 2::BIGINT n"),
  ];
  const scan = scanOf(parquet, [{ ...n, nullable: false }], files);
  const { sql } = await withFiles(folder.workspace, files, {}, (io) => openScan(scan, files.map(wholeFile), io));
  expect(sql).toMatch(/^SELECT p0 AS c0 FROM read_parquet\([^()]*\) AS stored\(p0\)$/);
});

test("files that differ are each read by name and by their own types", async () => {
  const files = [
    { ...(await folder.putParquet("/d1.parquet", "SELECT 1 AS x, 'a' AS s")), virtualValues: ["one"] },
    { ...(await folder.putParquet("/d2.parquet", "SELECT 'b' AS S, 0 AS extra, 1.6 AS x")), virtualValues: ["two"] },
    { ...(await folder.putParquet("/d3.parquet", "SELECT 1 AS x, 'c' AS s WHERE false")), virtualValues: ["none"] },
  ];
  const scan = scanOf(parquet, [field("x", decimal(18, 1)), field("s", types.text)], files, [field("v", types.text)]);
  for (const vertices of [1, 2, 5]) {
    expect(await folder.read(scan, vertices)).toEqual([
      ["1.0", "a", "one"],
      ["1.6", "b", "two"],
    ]);
  }
});

test.each([
  ["5::BIGINT", types.int8, "5"],
  ["2.0::DOUBLE", types.int32, "2"],
  ["0.1::DOUBLE", decimal(38, 18), "0.100000000000000000"],
  ["19.99::DECIMAL(15,2)", types.float64, "19.99"],
  ["DATE '2024-03-01'", types.timestamp, "2024-03-01 00:00:00"],
  ["'2024-03-01 01:02:03.000004'::TIMESTAMP_NS", types.timestamp, "2024-03-01 01:02:03.000004"],
  ["'ab'::BLOB", types.text, "ab"],
  ["[1, NULL]", arrayOf(types.int64), "[1, NULL]"],
])("%s converts without loss", async (value, type, expected) => {
  const file = await folder.putParquet("/convert.parquet", `SELECT unnest([${value}, NULL]) AS x`);
  expect(await folder.read(scanOf(parquet, [field("x", type)], [file]))).toEqual([[expected], [null]]);
});

test.each([
  ["[1, 300]", field("x", types.int8), 'BAD_FIELD /loss.parquet, row 2, column "x": "300" does not fit tinyint'],
  ["[1, 1.6]", field("x", types.int32), 'row 2, column "x": "1.6" does not fit integer'],
  ["[1, 9007199254740993]", field("x", types.float64), '"9007199254740993" does not fit double precision'],
  ["[1.25, 1.255]", field("x", decimal(9, 2)), '"1.255" does not fit numeric(9,2)'],
  ["[TIMESTAMP '2024-03-01 01:00:00']", field("x", types.date), "does not fit date"],
  ["[1, NULL]", field("x", types.int32, false), 'row 2, column "x": the value is null'],
  [
    "['1']",
    field("x", types.int32),
    'SCHEMA_MISMATCH /loss.parquet: the column "x" holds text, which cannot be read as integer',
  ],
  ["[1]", field("y", types.int32), 'there is no column "y" | its columns are x'],
])("%s is refused as %j", async (values, declared, message) => {
  const file = await folder.putParquet("/loss.parquet", `SELECT unnest(${values}) AS x`);
  expect(await folder.failure(folder.read(scanOf(parquet, [declared], [file]), 2))).toContain(message);
});

test("a damaged file is named, and our link to it is not", async () => {
  const good = await folder.putParquet("/good.parquet", "SELECT range AS n FROM range(5000)");
  const bytes = readFileSync(join(folder.root, good.path));
  const damaged = {
    empty: "",
    text: "n\n1\n2\n3\n4\n5\n6\n",
    cut: bytes.subarray(0, 900),
    pages: Buffer.from(bytes).fill(255, 4, 200),
  };
  for (const [name, content] of Object.entries(damaged)) {
    const bad = await folder.put(`/${name}.parquet`, content);
    const message = await folder.failure(folder.read(scanOf(parquet, [n], [good, bad])));
    expect(message).toContain(`DAMAGED_FILE /${name}.parquet cannot be read as Parquet: `);
    expect(message).not.toContain("scratch");
  }
});
