// The row groups of an RCFile: a key with the lengths of all cells, and then the cells column by column.
import { Cursor, Damage, maxBlockBytes, Output } from "../blocks/bytes.ts";
import type { Compress } from "../codecs/codecs.ts";
import { decompressHadoop } from "../codecs/hadoop.ts";
import type { CodecName } from "../codecs/names.ts";
import { markerOf, recordLength } from "./header.ts";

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

/** Reads the next row group, and decompresses only the wanted columns. Undefined after a marker. */
export function readGroup(
  file: Cursor,
  { codec, sync, width }: GroupFraming,
  wanted: readonly number[],
): { rows: number; columns: Cells[] } | undefined {
  const length = recordLength(file, sync);
  if (length === undefined) return undefined;
  const keyLength = file.int32();
  const key = new Cursor(
    decompressHadoop(codec, file.take(file.int32()), Math.max(0, Math.min(keyLength, maxBlockBytes))),
  );
  const [rows, columns]: [number, Cells[]] = [key.vlong(), []];
  if (rows < 0 || rows > maxGroupRows) throw new Damage("a row group has an impossible number of rows");
  let total = keyLength;
  for (let position = 0; position < width; position++) {
    const [storedLength, plainLength, lengths] = [key.vlong(), key.vlong(), new Cursor(key.take(key.vlong()))];
    total += storedLength;
    if (position === 0) checkRows(new Cursor(lengths.bytes), rows);
    if (!wanted.includes(position)) {
      file.pass(storedLength);
      continue;
    }
    const stored = file.take(storedLength);
    const plain =
      plainLength === 0
        ? stored.subarray(0, 0)
        : decompressHadoop(codec, stored, Math.max(0, Math.min(plainLength, maxBlockBytes)));
    if (plain.length !== plainLength) throw new Damage("the length of a column is wrong");
    columns[wanted.indexOf(position)] = new Cells(new Cursor(plain), lengths);
  }
  if (total !== length || !key.isDone) throw new Damage("the length of a row group is wrong");
  return { rows, columns };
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
