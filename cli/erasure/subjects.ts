// The list of those to erase. No message may show one of them, so each names a line.
import { createReadStream } from "node:fs";
import { limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import { badEncoding, badRow } from "#lib/errors/codes/data.ts";
import { cannotRead } from "#lib/errors/codes/store.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import { markedEncoding } from "#lib/formats/text/encodings.ts";
import { fieldSplitter, RowCursor, type Syntax } from "#lib/formats/text/syntax.ts";
import { type DataType, type Field, isInteger } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";

export interface Subjects {
  readonly file: string;
  /** The line on which each first stands. */
  readonly lines: ReadonlyMap<string, number>;
}

const maxBytes = 2 ** 27;
const delimiters = [",", ";", "\t", "|"];
/** As many as SCOPE's decimal always holds. */
const maxDigits = 28;
const formHint =
  "give one subject a line, in quotes if it has a comma or semicolon, or a first line that names the column";

function syntaxWith(delimiter: string): Syntax {
  return { delimiter, quoting: true, padded: true, rowDelimiter: undefined, escape: undefined, nullText: undefined };
}

async function textOf(path: string, file: string): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > maxBytes) throw limitExceeded("the size of a list of subjects", maxBytes);
    }
  } catch (error) {
    throw systemCode(error) ? cannotRead(file, reasonOf(error)) : error;
  }
  const bytes = Buffer.concat(chunks);
  const notText = badEncoding(file, "it is not text in UTF-8 or UTF-16").hinting("save it as CSV in UTF-8");
  let text: string;
  try {
    text = new TextDecoder(markedEncoding(bytes.subarray(0, 4)), { fatal: true }).decode(bytes);
  } catch {
    throw notText;
  }
  if (text.includes("\0")) throw notText;
  return text;
}

/** Those that are not blank. */
function* rowsOf(text: string, syntax: Syntax, file: string): Iterable<{ row: string; line: number }> {
  const cursor = new RowCursor(text, 0, true, syntax);
  for (let line = 1; cursor.end < text.length; line += cursor.content.split(/\r\n?|\n/).length) {
    if (cursor.next() !== "row") throw badRow(`${file}, line ${line}`, "its quotes are wrong").hinting(formHint);
    if (/[^\s,;]/.test(cursor.content)) yield { row: cursor.content, line };
  }
}

function headerOf(text: string, column: string): { delimiter: string; position: number; width: number } | undefined {
  const first = /^.*[^\s,;].*$/m.exec(text)?.[0] ?? "";
  for (const delimiter of delimiters) {
    const names = fieldSplitter(syntaxWith(delimiter))(first).map((name) => name?.trim().toLowerCase());
    const position = names.indexOf(column.toLowerCase());
    if (position >= 0) return { delimiter, position, width: names.findLastIndex(Boolean) + 1 };
  }
  return undefined;
}

export function parseSubjects(saved: string, column: string, file: string): Subjects {
  const text = saved.replace(/^sep=.(?=[\r\n])/i, "");
  const header = headerOf(text, column);
  const { delimiter = ",", position = 0, width = 1 } = header ?? {};
  const syntax = syntaxWith(delimiter);
  const [split, lines] = [fieldSplitter(syntax), new Map<string, number>()];
  for (const { row, line } of [...rowsOf(text, syntax, file)].slice(header ? 1 : 0)) {
    const fault = (problem: string): Error => badRow(`${file}, line ${line}`, problem).hinting(formHint);
    const content = width > 1 ? row : row.trim().replace(/(?<![\s,;])[\s,;]+$/, "");
    const [fields, hasQuotes] = [split(content), content.includes('"')];
    if (fields.slice(width).some(Boolean) || (width === 1 && !hasQuotes && /[;\t]/.test(content)))
      throw fault(
        header ? "it has more fields than the header" : `it has several fields, and no header names "${column}"`,
      );
    const subject = hasQuotes ? fields[position] : fields[position]?.trim();
    // An empty one would erase all who have left the column empty.
    if (!subject && width > 1) throw fault(`its "${column}" is empty`);
    if (subject && !lines.has(subject)) lines.set(subject, line);
  }
  if (lines.size === 0) throw badRow(file, "it lists no subject");
  return { file, lines };
}

export async function readSubjects(path: string, column: string): Promise<Subjects> {
  const file = path === "-" ? "<stdin>" : path;
  return parseSubjects(await textOf(path, file), column, file);
}

function holds(type: DataType, number: bigint): boolean {
  if (type.kind === "decimal") return (number < 0 ? -number : number) < 10n ** BigInt(type.precision - type.scale);
  const bits = Number(type.kind.replace(/\D+/, ""));
  return number === (type.kind.startsWith("u") ? BigInt.asUintN : BigInt.asIntN)(bits, number);
}

/** The one spelling of its value in a type. Null where the type cannot hold it, and undefined where it is no such value. */
export function valueIn(type: DataType, subject: string): string | null | undefined {
  if (type.kind === "text") return type.padded ? subject.replace(/(?<! ) +$/, "") : subject;
  if (type.kind === "uuid") {
    const digits = subject.replace(/^\{(.*)\}$/, "$1").replaceAll("-", "");
    const groups = /^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$/.exec(digits.toLowerCase());
    return /^[\da-f]+$/i.test(digits) ? groups?.slice(1).join("-") : undefined;
  }
  // 1.000 may mean a thousand.
  const [, sign, whole] = /^([+-]?)(\d+)(?:\.(?!000$)0+)?$/.exec(subject.trim()) ?? [];
  if (!whole || whole.length > maxDigits) return undefined;
  const number = BigInt(sign + whole);
  return holds(type, number) ? String(number) : null;
}

/** `where` names the table or stream. */
export function valuesFor({ name, type }: Field, where: string, { file, lines }: Subjects): Set<string> {
  const isNumber = isInteger(type) || type.kind === "decimal";
  if (!isNumber && type.kind !== "uuid" && (type.kind !== "text" || type.enumeration))
    throw notSupported(`erasing by "${name}" of ${where}, which is of type ${typeName(type)},`).hinting(
      "subjects are texts, whole numbers or UUIDs",
    );
  const values = new Set<string>();
  for (const [subject, line] of lines) {
    const value = valueIn(type, subject);
    if (value === undefined) {
      const problem = `it is no ${isNumber ? "whole number" : "UUID"}, as "${name}" of ${where} needs`;
      const isFirst = line === lines.values().next().value;
      throw badRow(`${file}, line ${line}`, problem).hinting(isFirst ? `a header must say ${name}` : undefined);
    }
    if (value !== null) values.add(value);
  }
  return values;
}
