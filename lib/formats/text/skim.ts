// Passes over the rows that hold nothing to parse, at the speed of a search for one byte.
import { isUtf8 } from "node:buffer";
import { type FileHandle, open } from "node:fs/promises";
import { cancelled } from "../../errors/codes/evaluation.ts";
import type { TextSource } from "./rows.ts";

const blockBytes = 2 ** 19;
/** Reading costs more than searching, so several stretches are read at once, on other threads. */
const stretches = 4;
const [quote, carriageReturn, lineFeed] = [34, 13, 10];

export interface Skimmed {
  /** The start of a row. */
  readonly end: number;
  /** What all rows before it end in. */
  readonly lineBreak: "\n" | "\r\n";
}

async function read(file: FileHandle, buffer: Buffer, from: number, until: number): Promise<Buffer> {
  return buffer.subarray(0, (await file.read(buffer, 0, Math.min(buffer.length, until - from), from)).bytesRead);
}

function allEndInCrLf(rows: Buffer): boolean {
  const text = rows.toString("latin1");
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf("\r", start);
    if (end <= start || text.indexOf("\n", start) !== end + 1) return false;
    start = end + 2;
  }
  return true;
}

function arePlain(rows: Buffer, quoting: boolean, lineBreak: Skimmed["lineBreak"]): boolean {
  if (rows.length === 0 || (quoting && rows.includes(quote)) || !isUtf8(rows)) return false;
  if (lineBreak === "\r\n") return allEndInCrLf(rows);
  return !rows.includes(carriageReturn) && rows[0] !== lineFeed && !rows.includes("\n\n");
}

/**
 * How far, from `from`, every row is valid UTF-8, has no quote, is not blank and ends as the first does.
 * The bytes up to `until` must have been fetched.
 */
export async function skimPlainRows(
  { path, syntax, signal }: TextSource,
  from: number,
  until: number,
): Promise<Skimmed> {
  // A smaller range is parsed sooner than it is read on another thread.
  if (syntax.padded || syntax.silent || until - from < blockBytes) return { end: from, lineBreak: "\n" };
  const file = await open(path, "r");
  try {
    const probe = Buffer.allocUnsafe(2 ** 16);
    const head = await read(file, probe, from, until);
    const lineBreak = head[head.indexOf(lineFeed) - 1] === carriageReturn ? "\r\n" : "\n";
    if ((syntax.rowDelimiter ?? lineBreak) !== lineBreak) return { end: from, lineBreak };
    // These are starts of rows if all before them is plain, and else they do not count.
    const starts = [from];
    for (let index = 1; index < stretches; index++) {
      const near = from + Math.floor(((until - from) * index) / stretches);
      const found = (await read(file, probe, near, until)).indexOf(lineFeed);
      if (found >= 0) starts.push(near + found + 1);
    }
    let wanted = until;
    const skim = async (start: number, end: number): Promise<void> => {
      const buffer = Buffer.allocUnsafe(blockBytes);
      for (let offset = start; offset < Math.min(end, wanted) && !signal?.aborted; ) {
        const block = await read(file, buffer, offset, end);
        const rows = block.subarray(0, block.lastIndexOf(lineFeed) + 1);
        if (!arePlain(rows, syntax.quoting, lineBreak)) wanted = Math.min(wanted, offset);
        offset += rows.length;
      }
    };
    await Promise.all(starts.map((start, index) => skim(start, starts[index + 1] ?? until)));
    if (signal?.aborted) throw cancelled();
    return { end: wanted, lineBreak };
  } finally {
    await file.close();
  }
}
