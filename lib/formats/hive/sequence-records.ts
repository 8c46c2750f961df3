// The records of a SequenceFile: plain, with each value compressed, or compressed in blocks.
import { Cursor, Damage, Output } from "../blocks/bytes.ts";
import type { Compress } from "../codecs/codecs.ts";
import { decompressHadoop } from "../codecs/hadoop.ts";
import { type Header, markerOf, recordLength } from "./header.ts";

export type Framing = Pick<Header, "codec" | "compressesBlocks" | "sync">;

export class RecordReader {
  /** These cover exactly the current record's. */
  key = new Cursor(Buffer.alloc(0));
  value = new Cursor(Buffer.alloc(0));
  private block: { keyLengths: Cursor; keys: Cursor; valueLengths: Cursor; values: Cursor } | undefined;
  private left = 0;

  constructor(
    private readonly file: Cursor,
    private readonly framing: Framing,
  ) {}

  next(): boolean {
    const { file, framing } = this;
    while (this.left === 0) {
      if (this.block && !Object.values(this.block).every(({ isDone }) => isDone))
        throw new Damage("a block has more bytes than its records");
      if (file.isDone) return false;
      const length = recordLength(file, framing.sync);
      if (length !== undefined) return this.readRecord(length);
      if (framing.compressesBlocks && !file.isDone) this.readBlock();
    }
    const { keyLengths, keys, valueLengths, values } = this.block as NonNullable<typeof this.block>;
    this.left--;
    this.key = part(this.key, keys, keyLengths.vlong());
    this.value = part(this.value, values, valueLengths.vlong());
    return true;
  }

  private readRecord(length: number): true {
    const { file, framing } = this;
    if (framing.compressesBlocks) throw new Damage("a block does not begin with the file's marker");
    const keyLength = file.int32();
    this.key = part(this.key, file, keyLength);
    if (framing.codec === "none") this.value = part(this.value, file, length - keyLength);
    else this.value = new Cursor(decompressHadoop(framing.codec, file.take(length - keyLength)));
    return true;
  }

  private readBlock(): void {
    const { file, framing } = this;
    const buffer = (): Cursor => new Cursor(decompressHadoop(framing.codec, file.take(file.vlong())));
    this.left = file.vlong();
    if (this.left < 0) throw new Damage("a length is negative");
    this.block = { keyLengths: buffer(), keys: buffer(), valueLengths: buffer(), values: buffer() };
  }
}

/** A cursor over the next bytes of another. It is the earlier one, if that is over the same buffer. */
function part(earlier: Cursor, source: Cursor, length: number): Cursor {
  const start = source.skip(length);
  const cursor = earlier.bytes === source.bytes ? earlier : new Cursor(source.bytes);
  cursor.at = start;
  cursor.end = start + length;
  return cursor;
}

/** Between markers, before compression. */
const blockBytes = 2 ** 20;

/** A record's key is appended to `keys` and its value to `values`, and then it is ended. */
export class RecordWriter {
  readonly keys = new Output();
  readonly values = new Output(2 * blockBytes);
  private readonly out = new Output(blockBytes);
  private readonly keyEnds: number[] = [];
  private readonly valueEnds: number[] = [];

  constructor(
    private readonly framing: Framing,
    private readonly compress: Compress,
  ) {}

  endRecord(): void {
    this.keyEnds.push(this.keys.length);
    this.valueEnds.push(this.values.length);
    if (this.keys.length + this.values.length >= blockBytes) this.flush();
  }

  finish(): Buffer {
    if (this.keyEnds.length > 0) this.flush();
    return this.out.written;
  }

  private flush(): void {
    const { out, keys, values, keyEnds, valueEnds, framing } = this;
    out.append(markerOf(framing.sync));
    if (framing.compressesBlocks) {
      out.vlong(keyEnds.length);
      for (const plain of [lengthsOf(keyEnds), keys, lengthsOf(valueEnds), values]) {
        const stored = this.compress(plain.written);
        out.vlong(stored.length);
        out.append(stored);
      }
    } else for (let record = 0; record < keyEnds.length; record++) this.writeRecord(record);
    keys.length = values.length = keyEnds.length = valueEnds.length = 0;
  }

  private writeRecord(record: number): void {
    const { out, keys, values, keyEnds, valueEnds } = this;
    const [keyStart, valueStart] =
      record === 0 ? [0, 0] : [keyEnds[record - 1] as number, valueEnds[record - 1] as number];
    const [keyLength, head] = [(keyEnds[record] as number) - keyStart, out.extend(4)];
    out.int32(keyLength);
    out.copy(keys.view, keyStart, keyLength);
    if (this.framing.codec === "none") out.copy(values.view, valueStart, (valueEnds[record] as number) - valueStart);
    else out.append(this.compress(values.bytes.subarray(valueStart, valueEnds[record])));
    out.view.setInt32(head, out.length - head - 8);
  }
}

function lengthsOf(ends: readonly number[]): Output {
  const out = new Output(2 * ends.length);
  let start = 0;
  for (const end of ends) {
    out.vlong64(end - start, 0);
    start = end;
  }
  return out;
}
