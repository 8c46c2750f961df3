import { viewOf } from "../../kernel/vectors/kernel-memory.ts";
import { Cursor, Damage, maxBlockBytes, noBytes, Truncation } from "../blocks/bytes.ts";
import { decompress } from "../codecs/codecs.ts";
import { readBytes } from "../local-bytes.ts";
import { type Compression, chunkAt } from "./footer.ts";
import type { StreamRange } from "./stripe.ts";

/** The chunk that a stream read last, in which the next task of the thread may well begin. */
export interface LastChunk {
  path?: string;
  start?: number;
  end: number;
  bytes: Buffer;
}

const plainChunkBytes = 2 ** 18;

/** The plain bytes of a stream. It reads a chunk only when a byte of that is needed. */
export class Stream extends Cursor {
  private next: number;
  private offset: number;
  /** What is left of a chunk whose first bytes were joined to the last of the one before. */
  private rest: Buffer = noBytes;

  constructor(
    private readonly path: string,
    private readonly compression: Compression,
    private readonly range: StreamRange,
    private readonly last: LastChunk,
  ) {
    super(noBytes);
    this.next = range.start;
    this.offset = range.offset;
  }

  protected override refill(count: number): void {
    if (count > maxBlockBytes) throw new Damage("a value is larger than 512 MB");
    const pieces = this.left > 0 ? [this.bytes.subarray(this.at, this.end)] : [];
    for (let needed = count - this.left; needed > 0; ) {
      const chunk = this.rest.length > 0 ? this.rest : this.nextChunk();
      const taken = pieces.length === 0 ? chunk.length : Math.min(needed, chunk.length);
      if (taken > 0) pieces.push(chunk.subarray(0, taken));
      this.rest = chunk.subarray(taken);
      needed -= taken;
    }
    this.bytes = pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
    this.view = viewOf(this.bytes);
    this.at = 0;
    this.end = this.bytes.length;
  }

  private nextChunk(): Buffer {
    const { path, last, next: start, offset } = this;
    const { codec, chunkBytes } = this.compression;
    if (start >= this.range.end) throw new Truncation();
    if (codec === "none") {
      this.next = Math.min(start + plainChunkBytes, this.range.end);
      return readBytes(path, start, this.next);
    }
    if (last.path !== path || last.start !== start) {
      const { length, isPlain } = chunkAt(readBytes(path, start, start + 3), 0);
      const end = start + 3 + length;
      if (end > this.range.end) throw new Damage("a stream ends within a chunk");
      const stored = readBytes(path, start + 3, end);
      Object.assign(last, { path, start, end, bytes: isPlain ? stored : decompress(codec, stored, chunkBytes) });
    }
    if (offset > last.bytes.length) throw new Damage("its row index is damaged");
    this.next = last.end;
    this.offset = 0;
    return last.bytes.subarray(offset);
  }
}
