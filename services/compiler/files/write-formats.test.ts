import { expect, test } from "vitest";
import { writeSample } from "#lib/formats/testing/blocks.ts";
import { field, scanOf, useFolder } from "#lib/formats/testing/folder.ts";
import { types } from "#lib/types/data-type.ts";
import { tableFormat } from "./describe-text.ts";
import { fileEndingOf, writeFormatOf } from "./write-formats.ts";

const folder = useFolder();

async function roundTrip(using: string, options, values: (string | null)[]) {
  const list = values.map((value) => (value === null ? "NULL" : `'${value}'`));
  const columns = [
    { field: field("word", types.text), sql: `[${list}][i + 1]` },
    { field: field("n", types.int32), sql: "7" },
  ];
  const [fields, read] = [
    columns.map((column) => column.field),
    tableFormat(using, new Map(Object.entries(options)), false),
  ];
  const format = writeFormatOf(read, fields);
  const file = await folder.put(
    `/${using}${fileEndingOf(format)}`,
    await writeSample(folder, format, columns, [values.length]),
  );
  return (await folder.read(scanOf(read, fields, [file]))).map(([word]) => word);
}

const awkward = ["plain", "", null, " padded ", 'a "quote"', "a,b|c\td", "two\nlines", "back\\slash"];

test.each([
  ["csv", {}],
  ["tsv", { trim: "true", "text.null": "plain", compression: "zstd" }],
  ["text", { escape: "\\", "text.null": "NULL" }],
])("%s with %j reads back what it writes", async (using, options) => {
  expect(await roundTrip(using, options, awkward)).toEqual(awkward);
});

test.each([
  ["", "stands for null"],
  ["a|b", "holds the delimiter"],
])("text without quotes refuses %j", async (value, message) => {
  expect(await folder.failure(roundTrip("text", {}, [value]))).toContain(message);
});
