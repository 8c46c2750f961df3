// How SQL's statements write files.
import { badOption, duplicateName, notSupported } from "#lib/errors/codes/compile.ts";
import { codecSpellings } from "#lib/formats/codecs/names.ts";
import type { ReadFormat, TextReadFormat, TextWriteFormat, WriteFormat } from "#lib/formats/format.ts";
import type { Field } from "#lib/types/data-type.ts";
import { tableFormat } from "./describe-text.ts";
import { formatNamed, formatOfPath, formatWith, isTextName, namedFormats } from "./table-formats.ts";
import { checkCodec, withCodecOfPath, writable } from "./writable.ts";

/** Writes what `format` reads back. */
export function writeFormatOf(format: ReadFormat, fields: readonly Field[]): WriteFormat {
  if (format.kind === "file-list") throw notSupported("writing what your own extractor reads");
  if (format.kind === "postgres") throw notSupported("writing files as a table of PostgreSQL's");
  return format.kind === "text" ? textWriteFormat(format, fields) : writable(format, fields);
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
  const name = using === undefined ? formatOfPath(path) : formatNamed(using);
  if (!name)
    throw badOption(`the name of ${path} does not tell its format`).hinting(
      "name the format, or end the name in .csv, .parquet or the like",
    );
  const format = isTextName(name) ? tableFormat(name, values, false) : formatWith(name, values);
  return writeFormatOf(withCodecOfPath(format, path), fields);
}

/** With its dot, as in `.csv.gz`. */
export function fileEndingOf(format: WriteFormat): string {
  if (format.kind === "structured") return ".ss";
  if (format.kind === "user" || format.kind === "result") return "";
  const name =
    format.kind !== "text" ? format.kind : format.delimiter === "\t" ? "tsv" : format.quoting ? "csv" : "text";
  const [around] =
    format.kind === "text" || format.kind === "json" ? codecSpellings[format.codec ?? "none"].endings : [];
  return `.${namedFormats[name].endings[0]}${around ? `.${around}` : ""}`;
}

function textWriteFormat(format: TextReadFormat, fields: readonly Field[]): TextWriteFormat {
  const { delimiter, rowDelimiter = "\n", quoting, nullText, encoding, codec, skipRows, headerNames } = format;
  const refuse = (what: string): never => {
    throw notSupported(`writing text that is read with ${what}`);
  };
  if (skipRows + Number(format.header ?? false) > 1 || format.skipLastRows) refuse("skipped rows");
  const notations = [format.decimalMark, format.dateOrder, ...(format.notations ?? [])];
  if (notations.includes(",")) refuse("a decimal comma");
  if (notations.some((notation) => notation === "DMY" || notation === "MDY")) refuse("the year last in its dates");
  checkCodec("text", codec);
  const header = format.header === true || skipRows === 1;
  const layout = { delimiter, rowDelimiter, quoting, escape: format.escape, nullText, encoding };
  const named = headerNames?.length === fields.length ? headerNames : undefined;
  return { kind: "text", ...layout, spelling: format.spelling, header, headerNames: named, codec };
}
