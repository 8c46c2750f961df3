// Turns some rows of a text file into a local file that the kernel is sure to read as our grammar does.
import { isUtf8 } from "node:buffer";
import { appendFileSync, createReadStream, createWriteStream, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import QuickLru from "quick-lru";
import { badRow } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import type { FileIo } from "../file-io.ts";
import { walkRows } from "./rows.ts";
import { skimPlainRows } from "./skim.ts";
import { fieldSplitter, fromRaw, isBlankRow, type RowCursor, type Syntax } from "./syntax.ts";
import { byteOrderMark, type TextFile } from "./text-file.ts";
import { kernelBufferBytes } from "./values.ts";

/** How the kernel must read a piece. Texts are raw. Pieces that agree on this share a scan. */
export interface PieceLayout {
  readonly delimiter: string;
  readonly quoting: boolean;
  readonly nullText: string | undefined;
  /** Lines before the data. */
  readonly skip: number;
  readonly width: number;
}

export interface Piece {
  readonly path: string;
  readonly layout: PieceLayout;
  /** The kernel's threads guess where rows start. Blank lines and misleading quotes make them fail, or lose rows. */
  readonly parallel: boolean;
  readonly hasQuotedNull: boolean;
  /** Whether every row is known to have `width` fields. */
  readonly counted: boolean;
  /** The rows that `silent` left out, and the text of the first. */
  readonly skipped?: { readonly rows: number; readonly first: string } | undefined;
}

/** The rows that start from `from`, itself a row's start, up to `until`. */
export interface RowRange {
  readonly from: number;
  readonly until: number;
}

interface Survey {
  readonly end: number;
  /** The line break of every row, if the kernel can read these bytes as they are. "" where there is none. */
  readonly lineBreak: string | undefined;
  readonly parallel: boolean;
  readonly hasQuotedNull: boolean;
}

const surveys = new QuickLru<string, Survey>({ maxSize: 20_000 });
const otherBreaks: Readonly<Record<string, RegExp>> = { "\n": /\r/, "\r": /\n/, "\r\n": /\r(?!\n)|(?<!\r)\n/ };

/** Only says that there is a fault. Finding the file's first is the reader's `explain`. */
export function faultIn(file: TextFile): OrreryError {
  return badRow(file.name, "a row is malformed");
}

/** `skip` is the usual number of lines before the data. A copy is padded to it, so that it can share a scan. */
export async function pieceOf(
  file: TextFile,
  range: RowRange,
  width: number,
  skip: number,
  io: FileIo,
): Promise<Piece> {
  const { delimiter, quoting, nullText, rowDelimiter } = file.syntax;
  const foreign = { delimiter: ",", quoting: true, nullText: nullText === undefined ? undefined : "", skip, width };
  await file.fetch(range.from, range.until);
  if (!kernelKnows(file.syntax, width)) return rewrite(file, range, foreign, io);
  const layout = { delimiter, quoting, nullText, skip, width };
  const { end, lineBreak, parallel, hasQuotedNull } = await survey(file, range, width);
  if (lineBreak === undefined) return rewrite(file, range, quoting || !rowDelimiter ? layout : foreign, io);
  // A survey from memory has not fetched the rest of the last row.
  await file.fetch(range.until, end);
  const piece = { layout, parallel, hasQuotedNull, counted: false };
  const prelude = file.preludeBreaks;
  const plainPrelude = prelude?.length === skip && prelude.every((each) => each === (lineBreak || prelude[0]));
  if (plainPrelude && range.from === file.dataStart && end === file.size && !file.grows)
    return { ...piece, path: file.path };
  const path = io.temporaryPath();
  writeFileSync(path, opening(skip, lineBreak || "\n"), "latin1");
  await pipeline(
    createReadStream(file.path, { start: range.from, end: end - 1, highWaterMark: Math.min(end, 2 ** 20) }),
    createWriteStream(path, { flags: "a" }),
  );
  return { ...piece, path };
}

function kernelKnows({ delimiter, rowDelimiter, escape: sign, nullText }: Syntax, width: number): boolean {
  // In a file of one column, the kernel drops empty lines unless they stand for null.
  if (sign !== undefined || (width === 1 && nullText)) return false;
  return delimiter.length === 1 && !/[\0 \r\n]/.test(delimiter) && (!rowDelimiter || rowDelimiter in otherBreaks);
}

/** The kernel expects every row to end like the first line, even if that ends inside quotes or in several CRs. */
function expectedBreak(firstRow: string): string | undefined {
  return /\r+\n?|\n/.exec(firstRow)?.[0].replace(/\r+/, "\r");
}

/** The mark keeps the kernel from taking a row's own U+FEFF for one. */
function opening(skip: number, lineBreak: string): string {
  return byteOrderMark + `-${lineBreak}`.repeat(skip);
}

function mayHavePadding({ text, end, sawMisleading }: RowCursor, { delimiter, quoting }: Syntax): boolean {
  const edge = String.raw`[\r\n\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}]`;
  const padding = new RegExp(`^ |${edge} | ${edge}| $`);
  const rows = text.slice(0, end);
  return padding.test(rows) && (!quoting || sawMisleading || padding.test(rows.replace(/"[^"]*"/g, "_")));
}

async function survey(file: TextFile, range: RowRange, width: number): Promise<Survey> {
  const key = JSON.stringify([file.path, file.version, range, file.syntax, width]);
  const known = surveys.get(key);
  if (known) return known;
  const stray = otherBreaks[file.syntax.rowDelimiter ?? ""];
  const { padded, silent } = file.syntax;
  const split = fieldSplitter(file.syntax);
  const { end: from, lineBreak: skimmed } = await skimPlainRows(file, range.from, range.until);
  let lineBreak: string | undefined = from > range.from ? skimmed : undefined;
  let [clean, misleading, hasQuotedNull] = [true, false, false];
  let [firstBlank, dataEnd] = [Infinity, from];
  const { offset, fault } = await walkRows(file, {
    from,
    until: range.until,
    onRow({ text, offset: base, start, contentEnd, end }: RowCursor): undefined {
      if (start === contentEnd) firstBlank = Math.min(firstBlank, base + start);
      else dataEnd = base + end;
      if ((padded || silent) && clean && start < contentEnd) {
        const content = text.slice(start, contentEnd);
        clean = !isBlankRow(content, file.syntax) && (!silent || split(content).length === width);
      }
      lineBreak ??= expectedBreak(text.slice(start, end)) ?? "";
      if (end === contentEnd) return;
      clean &&= end - contentEnd === lineBreak.length && text.charCodeAt(contentEnd) === lineBreak.charCodeAt(0);
    },
    onBlock(bytes: Buffer, cursor: RowCursor): void {
      if (!isUtf8(bytes)) throw faultIn(file);
      clean &&= !cursor.sawIndentedQuote && !stray?.test(cursor.text.slice(0, cursor.end));
      clean &&= !(padded && mayHavePadding(cursor, file.syntax));
      misleading ||= cursor.sawMisleading;
      hasQuotedNull ||= cursor.sawQuotedNull;
    },
  });
  if (fault) throw faultIn(file);
  // Leaving off the blank lines that end a file costs a copy, which is worth it only if they would slow it down.
  const large = offset >= kernelBufferBytes / 2;
  const end = large && width > 1 && dataEnd > range.from ? dataEnd : offset;
  const blanks = firstBlank < end;
  // Even on one thread, the kernel misreads a blank line whose CR and LF fall into different buffers.
  if (blanks && large && lineBreak === "\r\n") clean = false;
  const found = { end, lineBreak: clean ? lineBreak : undefined, parallel: !misleading && !blanks, hasQuotedNull };
  surveys.set(key, found);
  return found;
}

/** Parses the rows here and writes them out again plainly. */
async function rewrite(file: TextFile, range: RowRange, layout: PieceLayout, io: FileIo): Promise<Piece> {
  const { delimiter, quoting, nullText, width } = layout;
  const path = io.temporaryPath();
  const split = fieldSplitter(file.syntax);
  const { syntax } = file;
  const sameLayout = delimiter === syntax.delimiter && nullText === syntax.nullText && !syntax.escape && !syntax.padded;
  let skipped: Piece["skipped"];
  let [parallel, hasQuotedNull] = [true, false];
  const print = (value: string | null): string => {
    if (value === null || !quoting) return value ?? nullText ?? "";
    parallel &&= !value.includes(delimiter) && !/[\r\n]/.test(value);
    hasQuotedNull ||= value === nullText;
    return `"${value.replaceAll('"', '""')}"`;
  };
  let lines = "";
  let skip: number | undefined;
  writeFileSync(path, "");
  const { fault } = await walkRows(file, {
    ...range,
    onRow({ content }: RowCursor): undefined {
      if (width > 1 && isBlankRow(content, syntax)) return;
      const fields = split(content);
      if (fields.length !== width) {
        if (!syntax.silent) throw faultIn(file);
        skipped = { rows: (skipped?.rows ?? 0) + 1, first: skipped?.first ?? fromRaw(content) };
        return;
      }
      const line = sameLayout && !/["\r\n]/.test(content) ? content : fields.map(print).join(delimiter);
      if (skip === undefined) {
        // A line to skip shows the kernel how rows end, where the first row would mislead it.
        skip = Math.max(layout.skip, line.includes("\r") ? 1 : 0);
        lines = opening(skip, "\n");
      }
      parallel &&= line !== "";
      lines += `${line}\n`;
    },
    onBlock(bytes: Buffer): void {
      if (!isUtf8(bytes)) throw faultIn(file);
      appendFileSync(path, lines, "latin1");
      lines = "";
    },
  });
  if (fault) throw faultIn(file);
  return { path, layout: { ...layout, skip: skip ?? layout.skip }, parallel, hasQuotedNull, counted: true, skipped };
}
