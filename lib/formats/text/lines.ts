// The lines of a text outputter: its rows as kernel SQL, and its header.
import { badField, shown } from "../../errors/codes/data.ts";
import { once, quoteText, raise } from "../../kernel/sql.ts";
import { type DataType, isJson, isNumeric } from "../../types/data-type.ts";
import { formatDateTime } from "../../types/dotnet-format.ts";
import { printText } from "../../types/print-text.ts";
import type { TextWriteFormat } from "../format.ts";
import { hashEscaped } from "./hash-escapes.ts";

interface Value {
  readonly sql: string;
  readonly name: string;
  readonly type: DataType;
}

type Replacement = readonly [from: string, to: string];

export function rowDelimiterOf(format: TextWriteFormat): string {
  return format.rowDelimiter ?? "\r\n";
}

/** What changes in a string on its way out, in order. */
function replacements({ escape: sign, delimiter, rowDelimiter, quoting }: TextWriteFormat): Replacement[] {
  const doubled: Replacement[] = quoting ? [['"', '""']] : [];
  if (sign === undefined) return doubled;
  const specials = [sign, delimiter, ...(rowDelimiter && !/[\r\n]/.test(rowDelimiter) ? [rowDelimiter] : [])];
  return [
    ...specials.map((text): Replacement => [text, sign + text]),
    ["\n", `${sign}n`],
    ["\r", `${sign}r`],
    ...doubled,
  ];
}

export function headerLine(names: readonly string[], format: TextWriteFormat): string {
  const quote = format.quoting && (format.spelling !== "sql" || names.some((name) => /\W/.test(name))) ? '"' : "";
  const escaped = (name: string): string =>
    replacements(format).reduce((text, [from, to]) => text.split(from).join(to), name);
  return names.map((name) => quote + escaped(name) + quote).join(format.delimiter);
}

export function rowLine(values: readonly Value[], format: TextWriteFormat): string {
  const fields = values.map((value) => {
    const text = format.spelling === "sql" ? printSqlField(value, format) : printField(value.sql, value.type, format);
    return format.nullText ? `COALESCE(${text}, ${quoteText(format.nullText)})` : text;
  });
  return `concat(${fields.join(`, ${quoteText(format.delimiter)}, `)})`;
}

/** Bare wherever that reads back the same. Without quotes, a value that would not is refused. */
function printSqlField({ sql, name, type }: Value, format: TextWriteFormat): string {
  const { delimiter, nullText = "", quoting, escape: sign } = format;
  const printed = printText(sql, type, "sql");
  const isPlain = isNumeric(type) || type.kind === "boolean" || type.kind === "date";
  if (isPlain && !/[\w .+-]/.test(delimiter + (sign ?? "")) && /^(?:\\N|NULL)?$/i.test(nullText)) return printed;
  const specials = [delimiter, rowDelimiterOf(format), "\r\n", quoting ? '"' : "", sign ?? ""].join("");
  const oneOf = `[${[...specials].map((special) => `\\x{${special.codePointAt(0)?.toString(16)}}`).join("")}]`;
  return once(printed, (text) => {
    const [isSpecial, isNull] = [`regexp_matches(${text}, '${oneOf}')`, `${text} = ${quoteText(nullText)}`];
    const shielded = printString(text, format);
    if (quoting) {
      const isPadded = `prefix(${text}, ' ') OR suffix(${text}, ' ')`;
      return `CASE WHEN ${isSpecial} OR ${isNull} OR ${isPadded} THEN ${shielded} ELSE ${text} END`;
    }
    const refuse = (problem: string): string => raise(badField, quoteText(`a value of "${name}" ${problem}`));
    const broken = refuse("holds the delimiter or a line break: set 'quoting' = 'true', or an 'escape'");
    const mistaken = refuse(`is ${shown(nullText)}, which stands for null: set another 'text.null', such as '\\N'`);
    return `CASE WHEN ${isNull} THEN ${mistaken} WHEN ${isSpecial} THEN ${sign ? shielded : broken} ELSE ${text} END`;
  });
}

function printField(sql: string, type: DataType, format: TextWriteFormat): string {
  if (type.kind === "char" && format.charAsNumber) return `CAST(unicode(${sql}) AS VARCHAR)`;
  if (type.kind === "text" || type.kind === "char" || isJson(type)) return printString(sql, format);
  const pattern = type.kind === "date" || type.kind.startsWith("timestamp") ? format.dateTimeFormat : undefined;
  const text = pattern ? formatDateTime(sql, pattern) : printText(sql, type, "scope");
  // Other values go out bare, unless they hold a character that would then end the field.
  const specials = [format.delimiter, rowDelimiterOf(format), format.escape ?? '"'];
  const risky = pattern ? [...specials, '"', "\r", "\n"] : specials.filter((special) => /[\w.:+-]/.test(special));
  if (risky.length === 0) return text;
  return once(text, (value) => {
    const holds = risky.map((special) => `contains(${value}, ${quoteText(special)})`).join(" OR ");
    return `CASE WHEN ${holds} THEN ${printString(value, format)} ELSE ${value} END`;
  });
}

/** Without quotes, nothing could shield a delimiter other than the tab. */
function printHashEscaped(sql: string, { delimiter }: TextWriteFormat): string {
  if (delimiter === "\t") return hashEscaped(sql);
  const problem = `a value holds the delimiter ${shown(delimiter)}, which only Outputters.Text can quote`;
  return once(
    hashEscaped(sql),
    (text) =>
      `CASE WHEN contains(${text}, ${quoteText(delimiter)}) THEN ${raise(badField, quoteText(problem))} ELSE ${text} END`,
  );
}

function printString(sql: string, format: TextWriteFormat): string {
  if (format.hashEscapes) return printHashEscaped(sql, format);
  const escaped = replacements(format).reduce(
    (text, [from, to]) => `replace(${text}, ${quoteText(from)}, ${quoteText(to)})`,
    sql,
  );
  return format.quoting ? `('"' || ${escaped} || '"')` : escaped;
}
