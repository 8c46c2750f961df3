import { once, quoteText } from "../../kernel/sql.ts";
import { type DataType, type Field, isNumeric, types } from "../../types/data-type.ts";
import { parseText } from "../../types/parse-text.ts";
import type { TextReadFormat } from "../format.ts";
import { hashUnescaped } from "./hash-escapes.ts";
import { respelled } from "./notations.ts";
import { maxRowBytes } from "./rows.ts";

/** A field's value, which is null if the text is invalid, and the condition under which null is its true value. */
export interface FieldReading {
  readonly value: string;
  /** Unset if every text is valid. */
  readonly mayBeNull?: string;
  /** Whether an invalid text gives null, and no error. */
  readonly forgiven?: boolean | undefined;
}

export function isInvalid({ value, mayBeNull }: FieldReading): string {
  return `(${value}) IS NULL AND NOT (${mayBeNull})`;
}

/** `text` is null where the file has its text for null. */
export function readField(
  text: string,
  { type, nullable }: Field,
  position: number,
  format: TextReadFormat,
): FieldReading {
  const unescaped = format.hashEscapes && (type.kind === "text" || type.kind === "char") ? hashUnescaped(text) : text;
  if (type.kind === "text") {
    const value = parseText(unescaped, type, format.spelling);
    return nullable && !type.maxLength ? { value } : { value, mayBeNull: nullable ? `${text} IS NULL` : "false" };
  }
  const stated = isNumeric(type) ? format.decimalMark : /^(?:date$|timestamp)/.test(type.kind) && format.dateOrder;
  const notation = format.notations?.[position] ?? stated;
  return {
    value: notation
      ? once(respelled(text, notation), (plain) => readValue(plain, type, format))
      : readValue(unescaped, type, format),
    mayBeNull: nullable ? `COALESCE(${text}, '') = ''` : "false",
    forgiven: nullable && format.silent,
  };
}

function readValue(text: string, type: DataType, format: TextReadFormat): string {
  const { spelling } = format;
  const value =
    type.kind === "char" && format.charAsNumber
      ? once(
          parseText(text, types.uint16, spelling),
          (code) => `CASE WHEN ${code} NOT BETWEEN 55296 AND 57343 THEN chr(${code}) END`,
        )
      : parseText(
          type.kind === "bytes" && format.nullText === undefined ? `NULLIF(${text}, '')` : text,
          type,
          spelling,
        );
  const plain = format.inferred && isSpelledPlainly(text, type);
  return plain ? `CASE WHEN ${plain} THEN ${value} END` : value;
}

/** Rules out what a declared type would take: leading zeros, digits to round away, month-first dates, zones to drop. */
function isSpelledPlainly(text: string, type: DataType): string | undefined {
  const either = (usual: string, pattern: string): string =>
    `CASE WHEN ${usual} THEN true ELSE regexp_full_match(${text}, ${quoteText(` *${pattern} *`)}) END`;
  const day = String.raw`\d{4}-\d\d-\d\d`;
  switch (type.kind) {
    case "int64":
      return either(`${text} >= '1'`, String.raw`-?(?:0|[1-9]\d*)`);
    case "decimal":
      return either(
        `(${text} >= '1' OR prefix(${text}, '0.')) AND ${text} LIKE '%.${"_".repeat(type.scale)}' AND NOT contains(${text}, '-')`,
        String.raw`-?(?:0|[1-9]\d*)?(?:\.\d{0,${type.scale}}0*)?`,
      );
    case "date":
      return either(`${text} LIKE '____-__-__'`, day);
    case "timestamp":
      return either(`${text} LIKE '____-__-_____:__:__'`, String.raw`${day}(?:[T ][\d:]+(?:\.\d{1,6}0*)?)?`);
    case "timestamptz":
      return either(`${text} LIKE '____-__-__%'`, `${day}.*`);
    default:
      return undefined;
  }
}

export const kernelBufferBytes = 8 * maxRowBytes;

export interface CsvOptions {
  readonly delimiter: string;
  readonly quoting: boolean;
  readonly width: number;
  readonly skip: number;
  /** The unquoted text that becomes null. The kernel lets any row end in extra fields with that text. */
  readonly nullText: string | undefined;
  readonly parallel: boolean;
}

/** A kernel scan that guesses nothing, with the text columns `f0`, `f1` and so on. */
export function readCsv(pathsSql: string, { delimiter, quoting, width, skip, nullText, parallel }: CsvOptions): string {
  const columns = Array.from({ length: width }, (_, index) => `f${index}: 'VARCHAR'`);
  const quote = quoting ? `'"'` : "''";
  // No unquoted field holds a line break, so by default none is null. Quoting a row anew may make it longer.
  return `read_csv(${pathsSql}, auto_detect = false, header = false, hive_partitioning = false, compression = 'none',
    delim = ${quoteText(delimiter)}, quote = ${quote}, escape = ${quote}, skip = ${skip}, parallel = ${parallel},
    nullstr = ${quoteText(nullText ?? "\n")}, allow_quoted_nulls = false,
    max_line_size = ${3 * maxRowBytes}, buffer_size = ${kernelBufferBytes}, columns = {${columns.join(", ")}})`;
}
