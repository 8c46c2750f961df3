// Walks the rows of a local UTF-8 file in bounded memory, and finds where they start.
import { setImmediate } from "node:timers/promises";
import { cancelled } from "../../errors/codes/evaluation.ts";
import { readBytes } from "../local-bytes.ts";
import { RowCursor, type RowFault, type Syntax } from "./syntax.ts";

export const maxRowBytes = 4 * 2 ** 20;

export interface TextSource {
  readonly path: string;
  readonly version: string;
  readonly size: number;
  /** The file at `path` may be longer than `size`. */
  readonly grows?: boolean;
  readonly syntax: Syntax;
  readonly signal: AbortSignal | undefined;
  /** Makes sure that the file at `path` holds these bytes. */
  fetch(start: number, end: number): Promise<void>;
}

/** A small range, cut off at the end of the file. */
export async function bytesAt(source: TextSource, start: number, length: number): Promise<Buffer> {
  const end = Math.min(start + length, source.size);
  await source.fetch(start, end);
  return readBytes(source.path, start, end);
}

export interface Walk {
  /** The start of a row. */
  readonly from: number;
  /** No row that starts here or later is visited. */
  readonly until: number;
  /** Pretends that `from` lies inside a quoted field. */
  readonly quoted?: boolean;
  /** Returns false to stop after this row. */
  onRow?(row: RowCursor): boolean | undefined;
  /** Gets the bytes of the rows visited since the last call. */
  onBlock?(bytes: Buffer, cursor: RowCursor): void;
}

/** The start of the first row not visited, and what is wrong with that row. */
export interface WalkEnd {
  readonly offset: number;
  readonly fault?: RowFault;
}

const firstBlockBytes = 2 ** 14;
/** Any larger, and V8 would map fresh pages for each block's string. */
const blockBytes = 120_000;

export async function walkRows(source: TextSource, walk: Walk): Promise<WalkEnd> {
  let offset = walk.from;
  let opening = walk.quoted ? '"' : "";
  let wanted = firstBlockBytes;
  while (offset < Math.min(walk.until, source.size)) {
    const bytes = await bytesAt(source, offset, wanted);
    const last = offset + wanted >= source.size;
    const cursor = new RowCursor(opening + bytes.toString("latin1"), offset - opening.length, last, source.syntax);
    const outcome = walkBlock(cursor, walk);
    if (cursor.end > 0) {
      walk.onBlock?.(bytes.subarray(0, cursor.end), cursor);
      [offset, opening] = [cursor.offset + cursor.end, ""];
    }
    if (outcome === "done") break;
    if (outcome !== "partial") return { offset, fault: outcome };
    if (cursor.end === 0 && wanted > maxRowBytes + 8) return { offset, fault: "too-long" };
    // Blocks grow to the same sizes wherever a walk began, so a row has the same fault in every walk.
    if (cursor.end === 0) wanted = Math.min(wanted * 4, maxRowBytes + 9);
    else wanted = Math.min(blockBytes, walk.until - offset + firstBlockBytes);
    await setImmediate();
    if (source.signal?.aborted) throw cancelled();
  }
  return { offset };
}

function walkBlock(cursor: RowCursor, { until, onRow }: Walk): "done" | "partial" | RowFault {
  while (cursor.offset + cursor.end < until && cursor.end < cursor.text.length) {
    const outcome = cursor.next();
    if (outcome !== "row") return outcome;
    if (onRow?.(cursor) === false) return "done";
  }
  return "done";
}

/**
 * The start of the first row at or after `cut`, or undefined if an earlier row is malformed. `dataStart` is a row's.
 *
 * A line that begins shortly before the cut begins either a row or the rest of a quoted field. Both readings are
 * followed past the cut. If one breaks the grammar or both arrive at the same place, that settles it; if not, the
 * search goes further back. Should the true reading break, so does the split that holds the row, and the job fails.
 */
export async function rowStartAt(source: TextSource, dataStart: number, cut: number): Promise<number | undefined> {
  if (cut <= dataStart) return dataStart;
  for (let reach = 16; cut - reach > dataStart; reach *= 8) {
    const from = await lineStartAfter(source, cut - reach);
    if (from === undefined || from >= cut) continue;
    const readings = [await walkRows(source, { from, until: cut })];
    if (source.syntax.quoting) readings.push(await walkRows(source, { from, until: cut, quoted: true }));
    const starts = new Set(readings.filter(({ fault }) => !fault).map(({ offset }) => offset));
    if (starts.size <= 1) return [...starts][0];
  }
  const { offset, fault } = await walkRows(source, { from: dataStart, until: cut });
  return fault ? undefined : offset;
}

/** The second line break is taken, as the first may follow escapes that began before `position`. */
async function lineStartAfter(source: TextSource, position: number): Promise<number | undefined> {
  let lines = 0;
  const { offset, fault } = await walkRows(
    { ...source, syntax: { ...source.syntax, quoting: false } },
    { from: position, until: source.size, onRow: () => ++lines < 2 },
  );
  return fault ? undefined : offset;
}

/** The number, from 1, of the line that holds an offset, as an editor counts them. */
export async function lineAt(source: TextSource, offset: number): Promise<number> {
  const { rowDelimiter } = source.syntax;
  const syntax = {
    ...source.syntax,
    quoting: false,
    escape: undefined,
    rowDelimiter: rowDelimiter === "\r\n" ? "\n" : rowDelimiter,
  };
  let line = 1;
  const onRow = (row: RowCursor): undefined => {
    if (row.offset + row.end <= offset && row.end > row.contentEnd) line++;
  };
  await source.fetch(0, offset);
  await walkRows({ ...source, syntax }, { from: 0, until: offset, onRow });
  return line;
}
