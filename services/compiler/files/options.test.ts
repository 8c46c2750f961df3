import { expect, test } from "vitest";
import { field } from "#lib/formats/testing/folder.ts";
import { arrayOf, types } from "#lib/types/data-type.ts";
import { extractorFormat, outputterFormat } from "./options.ts";

const given = (options) => new Map(Object.entries(options));

function refusal(work) {
  try {
    return work();
  } catch (error) {
    return `${error.code} ${error.message} | ${error.hint}`;
  }
}

test("options become a format, and null asks for the default", () => {
  const options = {
    delimiter: "|",
    rowDelimiter: "\r\n",
    encoding: "Unicode",
    quoting: "false",
    escapeCharacter: null,
    nullEscape: "\\N",
    skipFirstNRows: "2",
    charFormat: "string",
    silent: "false",
  };
  expect(extractorFormat("Extractors.Text", given(options))).toEqual({
    kind: "text",
    spelling: "scope",
    delimiter: "|",
    rowDelimiter: "\r\n",
    encoding: "utf-16le",
    quoting: false,
    nullText: "\\N",
    skipRows: 2,
    charAsNumber: false,
  });
  expect(outputterFormat("Outputters.Tsv", given({ outputHeader: "true" }), "/a.tsv.gz", []).format).toEqual({
    kind: "text",
    delimiter: "\t",
    quoting: true,
    header: true,
    codec: "gzip",
    charAsNumber: true,
  });
});

test.each([
  ["Extractors.CSV", {}, 'did you mean "Extractors.Csv"?'],
  ["Extractors.Spreadsheet", {}, "use one of Extractors.Parquet"],
  ["Extractors.Csv", { skipFirstRows: "1" }, 'did you mean "skipFirstNRows"?'],
  ["Extractors.Csv", { delimiter: ";" }, "use Extractors.Text"],
  ["Extractors.Csv", { dateOrder: "dmy" }, 'must be "DMY" or "MDY"'],
  ["Extractors.Csv", { encoding: "koi8-r" }, "NOT_SUPPORTED the encoding koi8-r"],
  ["Extractors.Csv", { skipFirstNRows: "-1" }, "must be a whole number"],
  ["Extractors.Csv", { nullEscape: "a,b" }, "which is the delimiter"],
  ["Extractors.Text", { delimiter: "||" }, "must be one character"],
  ["Extractors.Text", { delimiter: "|", rowDelimiter: "|" }, "the delimiter and the row delimiter must differ"],
  ["Extractors.Text", { escapeCharacter: '"' }, "the quote and the escape character must differ"],
  ["Extractors.Parquet", { quoting: "true" }, 'has no option "quoting"'],
])("%s with %j is refused", (name, options, message) => {
  expect(refusal(() => extractorFormat(name, given(options)))).toContain(message);
});

test.each([
  ["Outputters.Parquet", [field("a", types.text), field("A", types.text)], "DUPLICATE_NAME"],
  ["Outputters.Parquet", [field("a", arrayOf(types.interval))], 'Parquet cannot hold "a"'],
  ["Outputters.Csv", [field("a", arrayOf(types.text))], 'cannot write "a"'],
])("%s refuses columns that it cannot hold: %#", (name, fields, message) => {
  expect(refusal(() => outputterFormat(name, new Map(), "/out", fields))).toContain(message);
});
