// An extent is a run of blocks, alike on the wire and on disk, so that one checksum covers the whole way.
// A block's header: stored length (4 bytes), length (4), offset in the extent (6), codec (2), CRC-32 (4).
import { crc32 } from "@node-rs/crc32";
import { compressSync, uncompressSync } from "snappy";
import { storeDamaged } from "../errors/codes/store.ts";

export const blockHeaderBytes = 20;
/** A ranged read fetches whole blocks, so they are far smaller than the format allows. */
const usualBlockBytes = 2 ** 18;
const maxBlockBytes = 4 * 2 ** 20;
const checksumAt = 16;
const codecs = { none: 0, snappy: 1 };
const sampleBytes = 2 ** 12;
const worthwhileShare = 0.8;

export interface BlockHeader {
  readonly storedLength: number;
  readonly length: number;
  readonly offset: number;
}

/** A block whose checksum has been verified. */
export interface Block extends BlockHeader {
  readonly header: Buffer;
  readonly stored: readonly Buffer[];
}

/** Undefined where the bytes cannot be a header. */
export function parseBlockHeader(bytes: Buffer): BlockHeader | undefined {
  if (bytes.length < blockHeaderBytes) return undefined;
  const [storedLength, length, offset] = [bytes.readUInt32LE(0), bytes.readUInt32LE(4), bytes.readUIntLE(8, 6)];
  const sound = storedLength > 0 && storedLength <= length && length <= maxBlockBytes;
  return sound ? { storedLength, length, offset } : undefined;
}

/** It covers the extent's name too, so a block from elsewhere never passes. */
function checksumOf(extent: string, header: Buffer, stored: readonly Buffer[]): number {
  return stored.reduce((sum, bytes) => crc32(bytes, sum), crc32(header.subarray(0, checksumAt), crc32(extent)));
}

function compressed(bytes: Buffer): Buffer | undefined {
  const shrunk = (some: Buffer): Buffer | undefined => {
    const packed = compressSync(some);
    return packed.length < some.length * worthwhileShare ? packed : undefined;
  };
  const middle = bytes.length >> 1;
  return bytes.length <= 2 * sampleBytes || shrunk(bytes.subarray(middle, middle + sampleBytes))
    ? shrunk(bytes)
    : undefined;
}

/** Hands out a queue of chunks in runs of any length, without copying. */
export class ChunkQueue {
  length = 0;
  private readonly chunks: Buffer[] = [];

  push(chunk: Uint8Array): void {
    if (chunk.length > 0) this.chunks.push(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
    this.length += chunk.length;
  }

  take(length: number): Buffer[] {
    let [count, missing] = [0, Math.min(length, this.length)];
    this.length -= missing;
    while (missing > 0) missing -= this.chunks[count++]?.length ?? 0;
    const taken = this.chunks.splice(0, count);
    const last = taken.at(-1);
    if (last && missing < 0) {
      this.chunks.unshift(last.subarray(missing));
      taken[count - 1] = last.subarray(0, missing);
    }
    return taken;
  }
}

/** `into` must be large enough, like a buffer that has held as many bytes before. */
export function encodeBlocks(extent: string, offset: number, chunks: readonly Uint8Array[], into?: Buffer): Buffer {
  const queue = new ChunkQueue();
  for (const chunk of chunks) queue.push(chunk);
  const encoded =
    into ?? Buffer.allocUnsafe(queue.length + Math.ceil(queue.length / usualBlockBytes) * blockHeaderBytes);
  let position = 0;
  while (queue.length > 0) {
    const start = position + blockHeaderBytes;
    let length = 0;
    for (const chunk of queue.take(usualBlockBytes)) length += chunk.copy(encoded, start + length);
    const packed = compressed(encoded.subarray(start, start + length));
    const storedLength = packed?.copy(encoded, start) ?? length;
    const header = encoded.subarray(position, start);
    header.writeUInt32LE(storedLength, 0);
    header.writeUInt32LE(length, 4);
    header.writeUIntLE(offset, 8, 6);
    header.writeUInt16LE(packed ? codecs.snappy : codecs.none, 14);
    position = start + storedLength;
    header.writeUInt32LE(checksumOf(extent, header, [encoded.subarray(start, position)]), checksumAt);
    offset += length;
  }
  return encoded.subarray(0, position);
}

/** Throws STORE_DAMAGED at the first block that is wrong, cut short or out of sequence. */
export async function* decodeBlocks(extent: string, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Block> {
  const damaged = (reason: string): Error => storeDamaged(`a replica of the extent ${extent}`, reason);
  const queue = new ChunkQueue();
  let next: (BlockHeader & { header: Buffer }) | undefined;
  let end: number | undefined;
  for await (const chunk of chunks) {
    queue.push(chunk);
    while (queue.length >= (next?.storedLength ?? blockHeaderBytes)) {
      if (next) {
        const block = { ...next, stored: queue.take(next.storedLength) };
        if (checksumOf(extent, block.header, block.stored) !== block.header.readUInt32LE(checksumAt)) {
          throw damaged(`the block at byte ${block.offset} fails its checksum`);
        }
        [next, end] = [undefined, block.offset + block.length];
        yield block;
      } else {
        const header = Buffer.concat(queue.take(blockHeaderBytes));
        const parsed = parseBlockHeader(header);
        if (!parsed || parsed.offset !== (end ?? parsed.offset)) throw damaged("a block's header is wrong");
        next = { ...parsed, header };
      }
    }
  }
  if (next || queue.length > 0) throw damaged("its last block is cut short");
}

/** Those of a block's bytes that lie from `start` up to `end` in its extent. */
export function bytesOfBlock({ header, stored, offset, length }: Block, start: number, end: number): Buffer[] {
  const isPlain = header.readUInt16LE(14) === codecs.none;
  const queue = new ChunkQueue();
  for (const chunk of isPlain ? stored : [uncompressSync(Buffer.concat(stored)) as Buffer]) queue.push(chunk);
  if (queue.length !== length) throw storeDamaged(`the block at byte ${offset}`, "its length is not as stated");
  queue.take(Math.max(0, start - offset));
  return queue.take(end - Math.max(start, offset));
}
