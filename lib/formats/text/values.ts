import { once, quoteText } from "../../kernel/sql.ts";
import { type Field, types } from "../../types/data-type.ts";
import { parseText } from "../../types/parse-text.ts";
import type { TextReadFormat } from "../format.ts";
import { maxRowBytes } from "./rows.ts";

/** A field's value, which is null if the text is invalid, and the condition under which null is its true value. */
export interface FieldReading {
  readonly value: string;
  /** Unset if every text is valid. */
  readonly mayBeNull?: string;
}

/** `text` is null where the file has its text for null. */
export function readField(text: string, { type, nullable }: Field, format: TextReadFormat): FieldReading {
  const { spelling } = format;
  if (type.kind === "text") {
    const value = parseText(text, type, spelling);
    return nullable && !type.maxLength ? { value } : { value, mayBeNull: nullable ? `${text} IS NULL` : "false" };
  }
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
  return { value, mayBeNull: nullable ? `COALESCE(${text}, '') = ''` : "false" };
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
