// Opens a user's text file: unzips and decodes it, and steps over what comes before its data.
import { isUtf8 } from "node:buffer";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import type { Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import { badEncoding, damagedFile } from "../../errors/codes/data.ts";
import { cancelled } from "../../errors/codes/evaluation.ts";
import type { FileVersion } from "../../volume/volume.ts";
import { codecOfPath } from "../codecs/names.ts";
import { decompressFile } from "../codecs/whole-files.ts";
import type { FileIo } from "../file-io.ts";
import type { TextReadFormat } from "../format.ts";
import { markedEncoding, readsAsUtf8, toUtf8 } from "./encodings.ts";
import { malformedRow, notUtf8, option } from "./faults.ts";
import { bytesAt, type TextSource, walkRows } from "./rows.ts";
import { fieldSplitter, fromRaw, isBlankRow, type RowCursor, syntaxOf, toRaw } from "./syntax.ts";

export const byteOrderMark = toRaw("\ufeff");

const chunkBytes = 2 ** 20;

export interface TextFile extends TextSource {
  /** How messages name it. */
  readonly name: string;
  /** Where the text begins, after any byte-order mark. */
  readonly textStart: number;
  readonly dataStart: number;
  readonly header: readonly string[] | undefined;
  /** The line breaks of the rows before the data, unless the kernel might count those rows differently. */
  readonly preludeBreaks: readonly string[] | undefined;
}

function storedSource(file: FileVersion, format: TextReadFormat, io: FileIo): TextSource {
  const { version, size } = file;
  const fetch: TextSource["fetch"] = async (start, end) => {
    if (start < Math.min(end, size)) await io.fetch(file, [{ start, end: Math.min(end, size) }]);
  };
  return { path: io.pathOf(file), version, size, syntax: syntaxOf(format), signal: io.signal, fetch };
}

/** A byte-order mark overrules the option. */
async function encodingOf(source: TextSource, format: TextReadFormat): Promise<string | undefined> {
  return markedEncoding(await bytesAt(source, 0, 4)) ?? format.encoding;
}

/** Whether the rows can only be reached from the file's first byte. */
export async function isReadWhole(file: FileVersion, format: TextReadFormat, io: FileIo): Promise<boolean> {
  return codecOfPath(file.path) !== undefined || !readsAsUtf8(await encodingOf(storedSource(file, format, io), format));
}

/** The file as local UTF-8 text. */
export async function decodedSource(file: FileVersion, format: TextReadFormat, io: FileIo): Promise<TextSource> {
  const name = io.nameOf(file);
  let source = storedSource(file, format, io);
  if (codecOfPath(file.path)) source = copyAt(await decompressFile(file, io), source);
  const encoding = await encodingOf(source, format);
  return readsAsUtf8(encoding) ? source : converted(source, toUtf8(encoding, name), io);
}

async function converted(source: TextSource, step: Transform, io: FileIo): Promise<TextSource> {
  await source.fetch(0, source.size);
  const path = io.temporaryPath();
  const input = createReadStream(source.path, { highWaterMark: Math.min(chunkBytes, source.size + 1) });
  try {
    await pipeline(input, step, createWriteStream(path), { signal: io.signal });
  } catch (error) {
    throw io.signal?.aborted ? cancelled() : error;
  }
  return copyAt(path, source);
}

function copyAt(path: string, source: TextSource): TextSource {
  return { ...source, path, size: statSync(path).size, fetch: async () => undefined };
}

export async function openTextFile(source: TextSource, name: string, format: TextReadFormat): Promise<TextFile> {
  const head = (await bytesAt(source, 0, 8)).toString("latin1");
  refuseOtherContent(head, name, format);
  const textStart = head.startsWith(byteOrderMark) ? byteOrderMark.length : 0;
  const breaks: string[] = [];
  let plain = true;
  let header: string[] | undefined;
  const wanted = (): boolean => breaks.length < format.skipRows || (format.header === true && !header);
  const onRow = (row: RowCursor): boolean => {
    const { content } = row;
    if (breaks.length >= format.skipRows && !isBlankRow(content, source.syntax)) {
      if (!isUtf8(Buffer.from(content, "latin1"))) throw notUtf8(`${name}, line ${breaks.length + 1}`, format);
      const names = fieldSplitter({ ...source.syntax, nullText: undefined })(content);
      header = names.map((field) => fromRaw(field ?? "").trim());
    }
    plain &&= /^[^\r\n]+$/.test(content) && !row.sawIndentedQuote && isUtf8(Buffer.from(content, "latin1"));
    breaks.push(row.text.slice(row.contentEnd, row.end));
    return wanted();
  };
  let dataStart = textStart;
  while (wanted() && dataStart < source.size) {
    const end = await walkRows(source, { from: dataStart, until: source.size, onRow });
    dataStart = end.offset;
    if (!end.fault) continue;
    // A skipped row is not checked: where its quotes make no sense, it is just a line.
    const unquoted = { ...source, syntax: { ...source.syntax, quoting: false } };
    const skipped =
      breaks.length < format.skipRows && (await walkRows(unquoted, { from: dataStart, until: dataStart + 1, onRow }));
    if (!skipped || skipped.fault) throw await malformedRow(source, name, format, dataStart, end.fault);
    [dataStart, plain] = [skipped.offset, false];
  }
  return { ...source, name, textStart, dataStart, header, preludeBreaks: plain ? breaks : undefined };
}

function refuseOtherContent(head: string, name: string, format: TextReadFormat): void {
  const refuse = (detail: string, hint: string): never => {
    throw damagedFile(name, "text", detail).hinting(hint);
  };
  if (head.startsWith("\x1f\x8b")) refuse("it is gzip data", "give it a name that ends in .gz");
  if (head.startsWith("PK\x03\x04")) refuse("it is a zip archive or a workbook", "unpack it, or save it as CSV");
  if (head.startsWith("PAR1\x15")) refuse("it is a Parquet file", "read it as Parquet");
  const hadoops = Object.entries({ SequenceFile: "SEQ\x06", RCFile: "RCF\x01", Avro: "Obj\x01" });
  for (const [kind, magic] of hadoops)
    if (head.startsWith(magic)) refuse(`it is in the format ${kind}`, `read it as ${kind}`);
  const zeros = [...head].map((byte) => (byte === "\0" ? "0" : "x")).join("");
  const little = zeros === "x0x0x0x0";
  if (little || zeros === "0x0x0x0x") {
    const [member, label] = little ? ["Unicode", "utf-16le"] : ["BigEndianUnicode", "utf-16be"];
    const fix = option(format, `encoding: Encoding.${member}`, `'encoding' = '${label}'`);
    throw badEncoding(name, "the text is UTF-16").hinting(`save it as UTF-8, or read it with ${fix}`);
  }
}
