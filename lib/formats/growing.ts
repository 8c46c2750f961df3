// Where the whole rows of a file end, while something may still be appending to it.
import { createHash } from "node:crypto";
import type { FileScan } from "../plan/scan.ts";
import type { FileVersion } from "../volume/volume.ts";
import { codecOfPath } from "./codecs/names.ts";
import type { FileIo } from "./file-io.ts";
import type { TextReadFormat } from "./format.ts";
import { readBytes } from "./local-bytes.ts";
import { settleLayout } from "./text/layout.ts";
import { maxRowBytes, rowStartAt, walkRows } from "./text/rows.ts";
import { type RowCursor, syntaxOf } from "./text/syntax.ts";
import { decodedSource, isReadWhole, openTextFile } from "./text/text-file.ts";

const edgeBytes = 2 ** 14;

async function bytesOf(file: FileVersion, start: number, end: number, io: FileIo): Promise<Buffer> {
  if (start < end) await io.fetch(file, [{ start, end }]);
  return readBytes(io.pathOf(file), start, end);
}

/** Of the first `length` bytes. It covers only their two ends, so that its cost does not grow with the file. */
export async function fingerprintOf(file: FileVersion, length: number, io: FileIo): Promise<string> {
  const headEnd = Math.min(length, edgeBytes);
  return createHash("sha1")
    .update(await bytesOf(file, 0, headEnd, io))
    .update(await bytesOf(file, Math.max(headEnd, length - edgeBytes), length, io))
    .digest("base64url");
}

/** The end of the last of these marks after `from`, or `from`. */
async function afterLast(marks: readonly string[], file: FileVersion, from: number, io: FileIo): Promise<number> {
  for (let reach = edgeBytes; ; reach *= 8) {
    const start = Math.max(from, file.size - reach);
    const bytes = await bytesOf(file, start, file.size, io);
    // A CR at the very end may be half of a CRLF.
    const settled = marks.length > 1 && bytes.at(-1) === 13 ? bytes.subarray(0, -1) : bytes;
    const ends = marks.flatMap((mark) => {
      const at = settled.lastIndexOf(mark);
      return at < 0 ? [] : start + at + Buffer.byteLength(mark);
    });
    if (ends.length > 0 || start === from) return Math.max(from, ...ends);
  }
}

async function textEnd(
  file: FileVersion,
  from: number,
  given: TextReadFormat,
  fields: FileScan["fields"],
  io: FileIo,
): Promise<number> {
  const size = await afterLast(given.rowDelimiter ? [given.rowDelimiter] : ["\n", "\r"], file, from, io);
  if (size === from) return from;
  const [source, name] = [{ ...(await decodedSource(file, given, io)), size }, io.nameOf(file)];
  const format = await settleLayout(source, name, given, given.headerNames ? undefined : fields);
  const text = await openTextFile({ ...source, syntax: syntaxOf(format) }, name, format);
  // No row is so long that the one which is still being written could begin before the cut.
  const start = await rowStartAt(text, Math.max(from, text.dataStart), size - maxRowBytes - edgeBytes);
  if (start === undefined) return size;
  let end = start;
  const onRow = (row: RowCursor): undefined => {
    if (row.end > row.contentEnd) end = row.offset + row.end;
  };
  const { fault } = await walkRows(text, { from: start, until: size, onRow });
  // Any other fault is for the scan to report.
  return fault && fault !== "unclosed-quote" ? size : end;
}

/** As the reader judges it, except that a first line may be unfinished. */
async function hasJsonLines(file: FileVersion, io: FileIo): Promise<boolean> {
  const head = (await bytesOf(file, 0, Math.min(file.size, 2 ** 16), io)).toString("latin1");
  const firstLine = /^(?:\xef\xbb\xbf)?\s*(\[|\S[^\n]*\n)/.exec(head)?.[1];
  return firstLine === undefined || firstLine.trimEnd().endsWith("}");
}

/** `from` is a row's start. Undefined for a file that can only be read whole. */
export async function wholeRowsEnd(
  file: FileVersion,
  from: number,
  { format, fields }: Pick<FileScan, "format" | "fields">,
  io: FileIo,
): Promise<number | undefined> {
  if (codecOfPath(file.path)) return undefined;
  if (format.kind === "json") return (await hasJsonLines(file, io)) ? afterLast(["\n"], file, from, io) : undefined;
  if (format.kind !== "text" || (await isReadWhole(file, format, io))) return undefined;
  return textEnd(file, from, format, fields, io);
}
