// The format of SQL's text tables, and the names of their columns.
import { createHash } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import QuickLru from "quick-lru";
import { badOption, limitExceeded, notSupported } from "#lib/errors/codes/compile.ts";
import { damagedFile, schemaMismatch, shown } from "#lib/errors/codes/data.ts";
import { type FileIo, type Workspace, withFiles } from "#lib/formats/file-io.ts";
import type { TextReadFormat } from "#lib/formats/format.ts";
import { malformedRow, usualDelimiters } from "#lib/formats/text/faults.ts";
import { type TextSource, walkRows } from "#lib/formats/text/rows.ts";
import { fieldSplitter, fromRaw, type RowCursor, syntaxOf } from "#lib/formats/text/syntax.ts";
import { decodedSource, openTextFile } from "#lib/formats/text/text-file.ts";
import { type Field, isNumeric } from "#lib/types/data-type.ts";
import { typeName } from "#lib/types/forms.ts";
import { canParseText } from "#lib/types/parse-text.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { inferTypes } from "./infer.ts";
import { checkLayout, Options, type OptionValues } from "./options.ts";

interface TextDescription {
  readonly format: TextReadFormat;
  readonly fields: Field[];
}

const maxColumns = 10_000;
const sampleRows = 100;
const descriptions = new QuickLru<string, TextDescription>({ maxSize: 200 });
const defaultDelimiters: Readonly<Record<string, string>> = { csv: ",", tsv: "\t", text: "|" };
const optionNames = ["text.delimiter", "text.null", "header", "skip.rows", "quoting", "escape", "encoding"];

/** Other systems' names for our options. */
const synonyms: ReadonlyMap<string, string> = new Map(
  Object.entries({
    delimiter: "text.delimiter",
    "csvfile.delimiter": "text.delimiter",
    null: "text.null",
    "csvfile.null": "text.null",
    "text.skip.headerlines": "skip.rows",
    "skip.header.line.count": "skip.rows",
  }),
);

/** Tajo's scripts spell characters as Java does. */
function unescaped(value: string): string {
  if (value === "\\t") return "\t";
  const [, hex, octal] = /^\\(?:u([\da-f]{4})|([0-7]{3}))$/i.exec(value) ?? [];
  return hex || octal ? String.fromCharCode(Number.parseInt(hex ?? octal ?? "", hex ? 16 : 8)) : value;
}

export async function describeText(
  workspace: Workspace,
  files: readonly FileVersion[],
  using: string,
  values: OptionValues,
  declared: readonly Field[] | undefined,
  signal: AbortSignal | undefined,
): Promise<TextDescription> {
  const entries = [...values].map(([name, value]) => [synonyms.get(name) ?? name, value && unescaped(value)] as const);
  const options = new Options(`the format ${using}`, new Map(entries), optionNames);
  // Elsewhere these options count the header among the skipped lines.
  const skipsHeader = values.has("text.skip.headerlines") || values.has("skip.header.line.count");
  const format: TextReadFormat = {
    kind: "text",
    spelling: "sql",
    delimiter: options.character("text.delimiter") ?? defaultDelimiters[using] ?? ",",
    quoting: options.flag("quoting") ?? using !== "text",
    escape: options.character("escape"),
    nullText: options.text("text.null")?.replace(/^\\\\N$/, "\\N") ?? "",
    encoding: options.encoding("encoding"),
    skipRows: options.count("skip.rows") ?? 0,
    header: options.flag("header") ?? (using !== "text" && !skipsHeader),
    trailingDelimiter: using === "text",
  };
  checkLayout(format);
  const unreadable = declared?.find(({ type }) => !canParseText(type, "sql"));
  if (unreadable) throw notSupported(`reading the ${typeName(unreadable.type)} column "${unreadable.name}" from text`);
  const open = { delimiter: using === "csv" && !options.text("text.delimiter"), header: !options.text("header") };
  if (declared && !open.delimiter && !(open.header && format.header)) return { format, fields: [...declared] };

  const versions = files.map((file) => [workspace.volume.describe(file.path), file.size, file.version]);
  const key = createHash("sha1")
    .update(JSON.stringify([versions, format, open, declared]))
    .digest("hex");
  const known = descriptions.get(key);
  if (known) return known;
  const temporaryFolder = await mkdtemp(join(workspace.scratch, "describe-"));
  try {
    const description = await withFiles(workspace, files, { signal, temporaryFolder }, (io) =>
      examine(files, format, open, declared, io),
    );
    descriptions.set(key, description);
    return description;
  } finally {
    await rm(temporaryFolder, { recursive: true, force: true });
  }
}

/** `open` says which options the user left to their defaults. */
async function examine(
  files: readonly FileVersion[],
  given: TextReadFormat,
  open: { delimiter: boolean; header: boolean },
  declared: readonly Field[] | undefined,
  io: FileIo,
): Promise<TextDescription> {
  for (const file of files) {
    const [source, name] = [await decodedSource(file, given, io), io.nameOf(file)];
    const format = open.delimiter ? await detectDelimiter(source, name, given) : given;
    const [first, ...rest] = await sample(source, name, format);
    if (!first) continue;
    if (format.header && open.header) refuseDataAsHeader(first, declared, name);
    if (declared) return { format, fields: [...declared] };
    if (format.header && open.header) refuseTitleAsHeader(first, rest, name);
    if (first.length > maxColumns) throw limitExceeded(`the number of columns in ${name}`, maxColumns);
    const header = first.map((cell) => (format.header ? cell.trim() : ""));
    const ended = format.trailingDelimiter && first.length > 1 && first.at(-1) === "";
    const named = { ...format, headerNames: format.header ? header : undefined };
    return {
      format: named,
      fields: await inferTypes(files, named, uniqueNames(ended ? header.slice(0, -1) : header), io),
    };
  }
  if (declared) return { format: given, fields: [...declared] };
  const names = files.slice(0, 1).map((file) => io.nameOf(file));
  throw damagedFile(names.join(), "a table", "it is empty").hinting("declare its columns in an external table");
}

/** The first rows that are not blank, the header included. Empty if the very first is malformed. */
async function sample(source: TextSource, name: string, format: TextReadFormat, lenient = false): Promise<string[][]> {
  const syntax = { ...syntaxOf(format), nullText: undefined };
  const file = await openTextFile({ ...source, syntax }, name, { ...format, header: false });
  const split = fieldSplitter(syntax);
  const rows: string[][] = [];
  const onRow = ({ content }: RowCursor): boolean => {
    if (content !== "") rows.push(split(content).map((cell) => fromRaw(cell ?? "")));
    return rows.length < sampleRows;
  };
  const { offset, fault } = await walkRows(file, { from: file.dataStart, until: file.size, onRow });
  if (fault && rows.length === 0 && !lenient) throw await malformedRow(file, name, format, offset, fault);
  return rows;
}

/** Spreadsheets in many countries save "CSV" with semicolons, and some announce it in a first line `sep=;`. */
async function detectDelimiter(source: TextSource, name: string, given: TextReadFormat): Promise<TextReadFormat> {
  const [opening] = await sample(source, name, { ...given, delimiter: "\0", quoting: false }, true);
  const announced = /^"?sep=(.)"?$/.exec(opening?.[0] ?? "")?.[1];
  if (announced) return { ...given, delimiter: announced, skipRows: given.skipRows + 1 };
  let best = { delimiter: given.delimiter, even: false, width: 1 };
  let titled: string | undefined;
  for (const delimiter of usualDelimiters.filter((each) => !given.nullText?.includes(each) && each !== given.escape)) {
    const [first = [], ...rest] = await sample(source, name, { ...given, delimiter }, true);
    const [width, even] = [first.length, rest.every((row) => row.length === first.length)];
    if (width > 1 && (even === best.even ? width > best.width : even)) best = { delimiter, even, width };
    if (width === 1 && rest.length > 1 && rest.slice(-2).every((row) => row.length > 1)) titled ??= first[0];
  }
  if (best.width === 1 && titled !== undefined && given.header) {
    throw schemaMismatch(name, `the first row, ${shown(titled)}, has one field, but later rows have several`).hinting(
      "skip a title with ('skip.rows' = '1') in an external table's options, or set its 'text.delimiter'",
    );
  }
  return { ...given, delimiter: best.delimiter };
}

/** Taking a row of data for the header would lose it without a word. */
function refuseDataAsHeader(first: readonly string[], declared: readonly Field[] | undefined, name: string): void {
  const isValue = (cell: string): boolean => /^\s*-?\d+(?:\.\d+|-\d\d-\d\d\b.*)?\s*$/.test(cell);
  const typed = (field: Field | undefined): boolean =>
    field !== undefined && (isNumeric(field.type) || /^(?:date|timestamp)/.test(field.type.kind));
  const isData = declared
    ? first.some((cell, index) => typed(declared[index]) && isValue(cell) && cell !== declared[index]?.name)
    : first.every(isValue);
  if (!isData) return;
  throw badOption(`the first row of ${name} looks like data, not like a header: ${shown(first.join(", "))}`).hinting(
    "say which it is: CREATE EXTERNAL TABLE name USING csv WITH ('header' = 'false') LOCATION '...'",
  );
}

/** A spreadsheet pads a title, or the upper row of a two-row header, with empty cells. The true header would be data. */
function refuseTitleAsHeader(first: readonly string[], rest: readonly (readonly string[])[], name: string): void {
  const filled = (row: readonly string[]): number => row.filter((cell) => cell.trim() !== "").length;
  const next = rest.find((row) => filled(row) > 1);
  const named = next?.every((cell) => /\p{L}/u.test(cell));
  if (!named || first.length - filled(first) < Math.max(2, first.length / 2)) return;
  throw badOption(`the first row of ${name} looks like a title, not like a header: ${shown(first.join(","))}`).hinting(
    "in an external table's options, skip it with ('skip.rows' = '1'), or keep it with ('header' = 'true')",
  );
}

/** An empty name becomes `column3`, and the second `id` becomes `id_2`. */
function uniqueNames(header: readonly string[]): string[] {
  const written = new Set(header.map((name) => name.toLowerCase()));
  const used = new Set<string>();
  return header.map((name, index) => {
    const base = name || `column${index + 1}`;
    const taken = (candidate: string): boolean =>
      used.has(candidate.toLowerCase()) || (candidate !== name && written.has(candidate.toLowerCase()));
    let unique = base;
    for (let copy = 2; taken(unique); copy++) unique = `${base}_${copy}`;
    used.add(unique.toLowerCase());
    return unique;
  });
}
