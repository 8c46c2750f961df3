// Finds a file's delimiter and header where the user has left them open. Each file is judged alone.
import { badOption } from "../../errors/codes/compile.ts";
import { schemaMismatch, shown } from "../../errors/codes/data.ts";
import { type Field, isNumeric } from "../../types/data-type.ts";
import type { TextReadFormat } from "../format.ts";
import { malformedRow, missingValue, option, usualDelimiters } from "./faults.ts";
import { type TextSource, walkRows } from "./rows.ts";
import { fieldSplitter, fromRaw, isBlankRow, type RowCursor, syntaxOf } from "./syntax.ts";
import { openTextFile } from "./text-file.ts";

export interface SampleRow {
  readonly cells: readonly string[];
  /** How many rows lie above it, blank and skipped ones included. */
  readonly above: number;
}

const sampleRows = 100;
const maxTitleRows = 10;

/** The first rows that are not blank, the header included. A malformed first row fails unless `lenient`. */
export async function sample(
  source: TextSource,
  name: string,
  format: TextReadFormat,
  { count = sampleRows, lenient = false } = {},
): Promise<SampleRow[]> {
  const syntax = { ...syntaxOf(format), nullText: undefined };
  const file = await openTextFile({ ...source, syntax }, name, { ...format, header: false });
  const split = fieldSplitter(syntax);
  const rows: SampleRow[] = [];
  let above = format.skipRows;
  const onRow = ({ content }: RowCursor): boolean => {
    if (!isBlankRow(content, syntax)) rows.push({ cells: split(content).map((cell) => fromRaw(cell ?? "")), above });
    above++;
    return rows.length < count;
  };
  const { offset, fault } = await walkRows(file, { from: file.dataStart, until: file.size, onRow });
  if (fault && rows.length === 0 && !lenient) throw await malformedRow(file, name, format, offset, fault);
  return rows;
}

/** The format of one file, with nothing left open. */
export async function settleLayout(
  source: TextSource,
  name: string,
  { open, ...given }: TextReadFormat,
  declared: readonly Field[] | undefined,
): Promise<TextReadFormat> {
  if (!open) return given;
  const expected = given.header && (given.headerNames ?? declared?.map((field) => field.name));
  if (expected && expected.length > 1) {
    const [first] = await sample(source, name, given, { count: 1, lenient: true });
    if (first?.cells.join("\n") === expected.join("\n")) return given;
  }
  const format = open.delimiter ? await withDelimiter(source, name, given, declared?.length ?? 0) : given;
  if (!open.header) return format;
  const all = await sample(source, name, format);
  const [header, ...data] = all.slice(titleRows(all, name, format));
  if (!header) return format;
  refuseDataAsHeader(header, data, declared, name, format);
  if (!declared) refuseUnits(data, name, format);
  return header === all[0] ? format : { ...format, skipRows: header.above };
}

/** Spreadsheets in many countries save "CSV" with semicolons, and some announce it in a first line `sep=;`. */
async function withDelimiter(
  source: TextSource,
  name: string,
  given: TextReadFormat,
  declaredWidth: number,
): Promise<TextReadFormat> {
  const lines = { ...given, delimiter: "\0", quoting: false, padded: false };
  const [opening] = await sample(source, name, lines, { count: 1, lenient: true });
  const announced = /^"?sep=(.)"?$/i.exec(opening?.cells[0] ?? "")?.[1];
  if (opening && announced) return { ...given, delimiter: announced, skipRows: opening.above + 1 };
  let best = { delimiter: ",", rank: 0, width: 1 };
  for (const delimiter of usualDelimiters.filter((each) => !given.nullText?.includes(each) && each !== given.escape)) {
    const rows = await sample(source, name, { ...given, delimiter }, { lenient: true });
    const widths = rows.map(({ cells }) => cells.length);
    const start = widths.findLastIndex((width) => width !== widths.at(-1)) + 1;
    if (declaredWidth > 1 && start === 0 && widths[0] === declaredWidth) return { ...given, delimiter };
    // From the best: all rows are alike, all below a title are, or only the first has several fields.
    const titled = given.header && start <= maxTitleRows && isHeaderOf(rows.slice(start));
    const rank = start === 0 ? 3 : titled && widths.at(-1) !== 1 ? 2 : 1;
    const width = widths[rank === 1 ? 0 : start] ?? 0;
    if (width > 1 && (rank === best.rank ? width > best.width : rank > best.rank)) best = { delimiter, rank, width };
  }
  return { ...given, delimiter: best.delimiter };
}

const filled = ({ cells }: SampleRow): string[] => cells.filter((cell) => cell.trim() !== "");

function kindOf(cell: string): "number" | "date" | undefined {
  if (/^\s*(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?:[ T][\d:.+Z -]*(?:[AP]M)?)?\s*$/.test(cell))
    return "date";
  return /^\s*-?\d+(?:[.,]\d+)*\s*$/.test(cell) ? "number" : undefined;
}

/** Whether the first of these rows could name the columns of the others. */
function isHeaderOf([first, second]: readonly SampleRow[]): boolean {
  if (!first || !second) return false;
  const names = filled(first);
  const worded = names.filter((cell) => /\p{L}/u.test(cell));
  return names.length >= Math.max(2, first.cells.length - 1) && worded.length === names.length;
}

/** How many rows stand above the header. A row is passed over only if it cannot be the header or data. */
function titleRows(rows: readonly SampleRow[], name: string, format: TextReadFormat): number {
  const [first] = rows;
  const isNarrow = (row: SampleRow, header: SampleRow): boolean =>
    row.cells.length < filled(header).length ||
    row.cells.length - filled(row).length >= Math.max(2, row.cells.length / 2);
  const isSetOff = (index: number): boolean => (rows[index]?.above ?? 0) > (rows[index - 1]?.above ?? 0) + 1;
  const count = rows.slice(0, maxTitleRows + 1).findIndex((header, index) => {
    const fits = rows.slice(index + 1).every((row) => row.cells.length >= filled(header).length);
    const isAbove = (row: SampleRow): boolean => isNarrow(row, header) || (isSetOff(index) && filled(row).length === 1);
    return index > 0 && fits && isHeaderOf(rows.slice(index)) && rows.slice(0, index).every(isAbove);
  });
  const header = rows[count];
  if (!first || !header) return 0;
  const isTitle = (row: SampleRow): boolean => filled(row).length === 1 && /\p{L}/u.test(row.cells[0] ?? "");
  const isNote = (row: SampleRow): boolean => filled(row).length === 2 && /:\s*$/.test(row.cells[0] ?? "");
  const headsValues = rows[count + 1]?.cells.some(kindOf);
  if (rows.slice(0, count).every((row) => isTitle(row) || isNote(row)) && (isSetOff(count) || headsValues))
    return count;
  const skip = option(format, `skipFirstNRows: ${header.above}, header: true`, `'skip.rows' = '${header.above}'`);
  const problem = `the first row, ${shown(first.cells.join(format.delimiter))}, looks like a title, not like a header`;
  throw schemaMismatch(name, problem).hinting(
    `if the header is ${shown(header.cells.join(format.delimiter))}, use ${skip}; if not, ${option(format, "header: true", "'header' = 'true'")}`,
  );
}

/** Taking a row of data for the header would lose it without a word. Years are common names for columns. */
function refuseDataAsHeader(
  { cells }: SampleRow,
  data: readonly SampleRow[],
  declared: readonly Field[] | undefined,
  name: string,
  format: TextReadFormat,
): void {
  const isYear = (cell: string): boolean => /^\s*(?:19|20)\d\d\s*$/.test(cell);
  const isValue = (cell: string, index: number): boolean => {
    const [field, kind] = [declared?.[index], kindOf(cell)];
    if (!kind || cell === field?.name) return false;
    if (field && (isNumeric(field.type) || /^(?:date$|timestamp)/.test(field.type.kind))) return true;
    const below = data.flatMap((row) => row.cells[index]?.trim() || []);
    return below.length > 0 && below.every((each) => kindOf(each) === kind && (!isYear(cell) || isYear(each)));
  };
  if (!cells.some(isValue) && (declared || !cells.every(kindOf))) return;
  throw badOption(`the first row of ${name} looks like data, not like a header: ${shown(cells.join(", "))}`).hinting(
    `say which it is: ${option(format, "header: false", "'header' = 'false'")}, or true`,
  );
}

/** A row of units under the header would turn its columns into text. */
function refuseUnits([first, ...rest]: readonly SampleRow[], name: string, format: TextReadFormat): void {
  if (!first || first.cells.length < 2 || rest.length < 2) return;
  const isUnit = (cell: string, index: number): boolean =>
    !/\d/.test(cell) &&
    !missingValue.test(cell) &&
    rest.every(({ cells }) => !cells[index] || kindOf(cells[index])) &&
    rest.some(({ cells }) => cells[index]);
  if (!first.cells.every((cell, index) => cell === "" || isUnit(cell, index))) return;
  const skip = option(
    format,
    `skipFirstNRows: ${first.above + 1}`,
    `'header' = 'false', 'skip.rows' = '${first.above + 1}'`,
  );
  throw schemaMismatch(
    name,
    `the row under the header looks like units, not like data: ${shown(first.cells.join(format.delimiter))}`,
  ).hinting(
    `declare the columns and use ${skip}, or keep the row with ${option(format, "header: true", "'header' = 'true'")}`,
  );
}
