// The words for what is wrong with a text file, and for what is likely to mend it.
import { badEncoding, badField, badRow, shown } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { type Field, isInteger, isNumeric } from "../../types/data-type.ts";
import { typeName } from "../../types/forms.ts";
import type { TextReadFormat } from "../format.ts";
import { bytesAt, lineAt, maxRowBytes, type TextSource } from "./rows.ts";
import type { RowFault } from "./syntax.ts";

export const usualDelimiters = [",", "\t", ";", "|"];
export const totalsLabel = /^(?:(?:grand )?totals?|sum|summe|gesamt):?$/i;
export const missingValue = /^(?:null|na|n\/a|nan|none|\\N|-|#NULL#)$/i;

/** An option as each dialect spells it. */
export function option({ spelling }: TextReadFormat, scope: string, sql: string): string {
  return spelling === "scope" ? scope : `WITH (${sql}) on an external table`;
}

export async function placeAt(source: TextSource, name: string, offset: number): Promise<string> {
  return `${name}, line ${await lineAt(source, offset)}`;
}

/** The start of the line that begins there. */
export async function textAt(source: TextSource, offset: number): Promise<string> {
  return (await bytesAt(source, offset, 400)).toString().split(/[\r\n]/, 1)[0] ?? "";
}

export function notUtf8(place: string, format: TextReadFormat): OrreryError {
  const example = option(format, 'encoding: Encoding.GetEncoding("windows-1252")', "'encoding' = 'windows-1252'");
  return badEncoding(place, "the text is not valid UTF-8").hinting(
    `save it as UTF-8, or name its encoding: ${example}`,
  );
}

export async function malformedRow(
  source: TextSource,
  name: string,
  format: TextReadFormat,
  offset: number,
  fault: RowFault,
): Promise<OrreryError> {
  const place = await placeAt(source, name, offset);
  const line = await textAt(source, offset);
  const problem = {
    "unclosed-quote": "a quoted field is never closed",
    "text-after-quote": "a quoted field goes on after its closing quote",
    "too-long": `the row is longer than the limit of ${maxRowBytes / 2 ** 20} MiB`,
  }[fault];
  const unquoted = option(format, "quoting: false", "'quoting' = 'false'");
  const other = usualDelimiters.find((delimiter) => delimiter !== format.delimiter && line.includes(`"${delimiter}`));
  const hint =
    other && fault === "text-after-quote"
      ? delimiterHint(other, format)
      : `write a quote inside a quoted field twice; if quotes are plain text in this file, use ${unquoted}`;
  return badRow(place, `${problem}: ${shown(line)}`).hinting(format.quoting ? hint : undefined);
}

function delimiterHint(delimiter: string, format: TextReadFormat): string {
  const text = delimiter === "\t" ? "\\t" : delimiter;
  const fix = option(format, `Extractors.Text(delimiter: '${text}')`, `'text.delimiter' = '${text}'`);
  return `the fields seem to be separated by '${text}': use ${fix}`;
}

export interface RowFacts {
  readonly place: string;
  /** Whether it is the first row of its file's data. */
  readonly first: boolean;
  /** How the row begins. */
  readonly text: string;
}

/** For a row that a spreadsheet or a person has added to the data, or padded. */
function rowHint({ text, first }: RowFacts, format: TextReadFormat): string | undefined {
  const cells = text.split(format.delimiter);
  const trim = option(format, "trim: true", "'trim' = 'true'");
  if (!format.padded && cells.length + text.length > 1 && cells.every((cell) => cell.trim() === ""))
    return `to skip rows of only spaces and delimiters, use ${trim}`;
  if (!format.padded && format.quoting && cells.some((cell) => /^ +"/.test(cell)))
    return `a quote counts only at the start of a field; to pass over the spaces, use ${trim}`;
  if (first && /^sep=.$/.test(text))
    return `skip this line with ${option(format, "skipFirstNRows", "'skip.rows' = '1'")}`;
  if (!first && totalsLabel.test(cells[0] ?? ""))
    return `if the last row holds totals, leave it out with ${option(format, "skipLastNRows: 1", "'skip.last.rows' = '1'")}`;
  return undefined;
}

export function wrongFieldCount(
  facts: RowFacts,
  row: string,
  found: number,
  fields: readonly Field[],
  format: TextReadFormat,
): OrreryError {
  const { place, first } = facts;
  const expected = fields.length;
  const other = usualDelimiters.find(
    (delimiter) => expected > 1 && delimiter !== format.delimiter && row.split(delimiter).length === expected,
  );
  const skip = option(format, "skipFirstNRows", "'skip.rows' = '1'");
  let hint: string | undefined;
  if (other) hint = delimiterHint(other, format);
  else if (found === expected + 1 && row.endsWith(format.delimiter)) {
    hint = "the row ends with a delimiter; if every row does, declare one more column";
  } else if (first && format.headerNames) {
    hint = `the header has ${expected}; if a title stands above the true one, skip it with ${skip}`;
  } else if (first && found > expected) {
    hint = `the file has ${found - expected} more than is declared: add a column for every field, used or not`;
  } else if (first) hint = `declare a column for every field; rows that are not data can be skipped with ${skip}`;
  else if (found > expected) hint = "a value that holds the delimiter must be quoted";
  else hint = `the column "${fields[found]?.name}" has no field`;
  const problem = `expected ${expected} ${expected === 1 ? "field" : "fields"} but found ${found}: ${shown(row)}`;
  return badRow(place, problem).hinting(rowHint(facts, format) ?? hint);
}

export function invalidField(row: RowFacts, field: Field, value: string | null, format: TextReadFormat): OrreryError {
  const type = typeName(field.type, format.spelling);
  if (!value) {
    const fix = format.spelling === "scope" ? `declare it as ${type}?` : "leave out NOT NULL";
    return badField(
      row.place,
      field.name,
      `${value === null ? "null" : "an empty field"} is not a valid ${type}`,
    ).hinting(rowHint(row, format) ?? `to allow missing values, ${fix}`);
  }
  return badField(row.place, field.name, `${shown(value)} is not a valid ${type}`).hinting(
    rowHint(row, format) ?? valueHint(row, field, value.trim(), format),
  );
}

function valueHint({ first, text }: RowFacts, field: Field, value: string, format: TextReadFormat): string | undefined {
  const { type } = field;
  if (missingValue.test(value)) {
    const fix = option(format, `nullEscape: ${JSON.stringify(value)} and a nullable type`, `'text.null' = '${value}'`);
    return `if that stands for a missing value, use ${fix}`;
  }
  const hasNumbers = text.split(format.delimiter).some((cell) => /^\s*-?\d/.test(cell));
  const mayBeHeader = first && !format.header && !hasNumbers && /^\p{L}/u.test(value);
  if (value.toLowerCase() === field.name.toLowerCase() || mayBeHeader) {
    const fix = option(format, `skipFirstNRows: ${format.skipRows + 1}`, "'header' = 'true'");
    return first ? `if this row is a header, skip it with ${fix}` : "this row looks like a repeated header";
  }
  if (format.inferred)
    return "the type was inferred from earlier files: create the table again, or declare its columns";
  if (type.kind === "char" && format.charAsNumber)
    return `a char is read as its code number, unless charFormat is "string"`;
  if (isInteger(type) && /^[+-]?\d+$/.test(value)) return "it is out of the type's range: declare a wider one";
  if (isInteger(type) && /^[+-]?\d*\.\d+$/.test(value)) return "for fractions, declare a decimal or double column";
  if (isNumeric(type) && /^[+-]?[\d.,]*\d,\d[\d.,]*$/.test(value)) {
    const fix = option(format, "decimalSeparator: ','", "'decimal.separator' = ','");
    return `if the comma is the decimal mark, use ${fix}; if it parts thousands, give '.' there`;
  }
  if (/^(?:date$|timestamp)/.test(type.kind) && /^(?:1[3-9]|[23]\d)[-/.]\d\d?[-/.]\d{4}/.test(value))
    return `if the day comes before the month, use ${option(format, 'dateOrder: "DMY"', "'date.order' = 'DMY'")}`;
  if (first && format.skipRows > 0 && !format.header && format.spelling === "scope")
    return "fields are read by position: check the columns' order, or declare this one as string and convert it";
  return `to read other spellings, declare the column as ${format.spelling === "scope" ? "string" : "text"} and convert it`;
}
