// How SQL's statements write files.
import { badOption, duplicateName, notSupported } from "#lib/errors/codes/compile.ts";
import { codecOfPath, codecSpellings } from "#lib/formats/codecs/names.ts";
import type { ReadFormat, TextReadFormat, TextWriteFormat, WriteFormat } from "#lib/formats/format.ts";
import type { Field } from "#lib/types/data-type.ts";
import { tableFormat } from "./describe-text.ts";
import { checkParquetFields } from "./options.ts";

/** Writes what `format` reads back. */
export function writeFormatOf(format: ReadFormat, fields: readonly Field[]): WriteFormat {
  if (format.kind === "text") return textWriteFormat(format);
  if (format.kind !== "parquet") throw notSupported(`writing the format ${format.kind}`);
  checkParquetFields(fields);
  return format;
}

/** By the format's name, or else by the path's ending. */
export function namedWriteFormat(
  using: string | undefined,
  options: readonly { name: string; value: string }[],
  path: string,
  fields: readonly Field[],
): WriteFormat {
  const values = new Map<string, string>();
  for (const { name, value } of options) {
    if (values.has(name)) throw duplicateName("option", name);
    values.set(name, value);
  }
  const name = using?.toLowerCase() ?? /\.(parquet|csv|tsv)(?:\.gz)?$/.exec(path)?.[1];
  if (!name) throw badOption(`the name of ${path} does not tell its format`);
  if (name === "parquet") return writeFormatOf({ kind: name, internal: false }, fields);
  return writeFormatOf({ ...tableFormat(name, values, false), codec: codecOfPath(path) }, fields);
}

/** With its dot, as in `.csv.gz`. */
export function fileEndingOf(format: WriteFormat): string {
  if (format.kind !== "text") return `.${format.kind}`;
  const plain = format.delimiter === "\t" ? "tsv" : format.quoting ? "csv" : "tbl";
  return `.${[plain, ...codecSpellings[format.codec ?? "none"].endings.slice(0, 1)].join(".")}`;
}

function textWriteFormat(format: TextReadFormat): TextWriteFormat {
  const { delimiter, rowDelimiter = "\n", quoting, nullText, encoding, codec, skipRows, headerNames } = format;
  const refuse = (what: string): never => {
    throw notSupported(`writing text that is read with ${what}`);
  };
  if (skipRows + Number(format.header ?? false) > 1 || format.skipLastRows) refuse("skipped rows");
  const notations = [format.decimalMark, format.dateOrder, ...(format.notations ?? [])];
  if (notations.includes(",")) refuse("a decimal comma");
  if (notations.some((notation) => notation === "DMY" || notation === "MDY")) refuse("the year last in its dates");
  const header = format.header === true || skipRows === 1;
  const layout = { delimiter, rowDelimiter, quoting, escape: format.escape, nullText, encoding };
  return { kind: "text", ...layout, spelling: format.spelling, header, headerNames, codec };
}
