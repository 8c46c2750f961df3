// The row groups of an RCFile: a key with the lengths of all cells, and then the cells column by column.
import type { ByteRange } from "../../volume/volume.ts";
import { Cursor, Damage, maxBlockBytes, noBytes, Output, Truncation } from "../blocks/bytes.ts";
import { pieceBytes, readRange, type StoredFile } from "../blocks/stored-file.ts";
import type { Compress } from "../codecs/codecs.ts";
import { decompressHadoop } from "../codecs/hadoop.ts";
import type { CodecName } from "../codecs/names.ts";
import { markerBytes, markerOf, recordLength } from "./header.ts";

export interface GroupFraming {
  readonly codec: CodecName;
  readonly sync: string;
  /** The file's columns. */
  readonly width: number;
}

const maxGroupRows = 2 ** 28;

/** The cells of one column. A negative length says how many more have the one before it. */
export class Cells {
  start = 0;
  end = 0;
  private length = -1;
  private repeats = 0;

  constructor(
    readonly input: Cursor,
    private readonly lengths: Cursor,
  ) {}

  get isDone(): boolean {
    return this.end === this.input.end && this.lengths.isDone && this.repeats === 0;
  }

  next(): void {
    if (this.repeats > 0) this.repeats--;
    else {
      const length = this.lengths.vlong();
      if (length < 0) this.repeats = ~length - 1;
      else this.length = length;
    }
    this.start = this.end;
    this.end += this.length;
    if (this.length < 0 || this.end > this.input.end) throw new Damage("the lengths of a column's cells are wrong");
  }
}

interface Key {
  readonly rows: number;
  readonly columns: readonly {
    readonly storedLength: number;
    readonly plainLength: number;
    readonly lengths: Buffer;
  }[];
}

const boundedSize = (bytes: number): number => Math.max(0, Math.min(bytes, maxBlockBytes));

/** What follows the length of a row group. */
function readKey(file: Cursor, length: number, { codec, width }: GroupFraming): Key {
  const keyLength = file.int32();
  const key = new Cursor(decompressHadoop(codec, file.take(file.int32()), boundedSize(keyLength)));
  const rows = key.vlong();
  if (rows < 0 || rows > maxGroupRows) throw new Damage("a row group has an impossible number of rows");
  const columns = Array.from({ length: width }, () => ({
    storedLength: key.vlong(),
    plainLength: key.vlong(),
    lengths: key.take(key.vlong()),
  }));
  const total = columns.reduce((bytes, { storedLength }) => bytes + storedLength, keyLength);
  if (total !== length || !key.isDone || columns.some(({ storedLength }) => storedLength < 0))
    throw new Damage("the length of a row group is wrong");
  return { rows, columns };
}

/** Reads the next row group, and decompresses only the wanted columns. Undefined after a marker. */
export function readGroup(
  file: Cursor,
  framing: GroupFraming,
  wanted: readonly number[],
): { rows: number; columns: Cells[] } | undefined {
  const length = recordLength(file, framing.sync);
  if (length === undefined) return undefined;
  const [key, columns]: [Key, Cells[]] = [readKey(file, length, framing), []];
  for (const [position, { storedLength, plainLength, lengths }] of key.columns.entries()) {
    if (position === 0) checkRows(new Cursor(lengths), key.rows);
    if (!wanted.includes(position)) {
      file.pass(storedLength);
      continue;
    }
    const stored = file.take(storedLength);
    const plain = plainLength === 0 ? noBytes : decompressHadoop(framing.codec, stored, boundedSize(plainLength));
    if (plain.length !== plainLength) throw new Damage("the length of a column is wrong");
    columns[wanted.indexOf(position)] = new Cells(new Cursor(plain), new Cursor(lengths));
  }
  return { rows: key.rows, columns };
}

/** Fetches the keys and the wanted columns of the row groups from `start` to the first marker that is not before `until`. */
export async function fetchGroups(
  file: StoredFile,
  start: number,
  until: number,
  framing: GroupFraming,
  wanted: readonly number[],
): Promise<ByteRange[]> {
  const [runs, needed]: [ByteRange[], ByteRange[]] = [[], []];
  let [runStart, at] = [start, start];
  while (at < file.size) {
    const head = new Cursor(await readRange(file, at, Math.min(at + markerBytes, file.size)));
    const length = recordLength(head, framing.sync);
    if (length === undefined) {
      if (at >= until) break;
      at += markerBytes;
      continue;
    }
    head.skip(4);
    const keyEnd = at + 12 + Math.max(0, head.int32());
    const key = readKey(new Cursor(await readRange(file, at + 4, keyEnd)), length, framing);
    at = keyEnd;
    for (const [position, { storedLength }] of key.columns.entries()) {
      if (wanted.includes(position)) needed.push({ start: at, end: at + storedLength });
      at += storedLength;
    }
    if (at > file.size) throw new Truncation();
    if (at - runStart < pieceBytes) continue;
    runs.push({ start: runStart, end: at });
    runStart = at;
  }
  await file.fetch(needed);
  return runStart < at ? [...runs, { start: runStart, end: at }] : runs;
}

/** Counting the rows reads no cells, which would show a wrong number. */
function checkRows(lengths: Cursor, rows: number): void {
  let count = 0;
  while (!lengths.isDone) {
    const length = lengths.vlong();
    count += length < 0 ? ~length : 1;
  }
  if (count !== rows) throw new Damage("the lengths of a column's cells are wrong");
}

/** A cell is appended to `cells`, and then it is ended. */
export class CellWriter {
  readonly cells = new Output(2 ** 16);
  private readonly lengths = new Output();
  private end = 0;
  private length = -1;
  private repeats = 0;

  endCell(): void {
    const length = this.cells.length - this.end;
    this.end += length;
    if (length === this.length) this.repeats++;
    else {
      this.endRun();
      this.lengths.vlong64(length, 0);
      this.length = length;
    }
  }

  finishLengths(): Buffer {
    this.endRun();
    return this.lengths.written;
  }

  private endRun(): void {
    if (this.repeats > 0) this.lengths.vlong64(~this.repeats, -1);
    this.repeats = 0;
  }
}

export function writeGroup(rows: number, columns: readonly CellWriter[], sync: string, compress: Compress): Buffer {
  const [key, head] = [new Output(), new Output()];
  key.vlong(rows);
  const values = columns.map((column) => {
    const [stored, lengths] = [compress(column.cells.written), column.finishLengths()];
    for (const length of [stored.length, column.cells.length, lengths.length]) key.vlong(length);
    key.append(lengths);
    return stored;
  });
  const storedKey = compress(key.written);
  for (const length of [values.reduce((total, { length }) => total + length, key.length), key.length, storedKey.length])
    head.int32(length);
  return Buffer.concat([markerOf(sync), head.written, storedKey, ...values]);
}
