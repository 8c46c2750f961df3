// A replica's file: a label of fixed size that says what it is, then its blocks.
import { crc32 } from "@node-rs/crc32";
import { type BlockHeader, blockHeaderBytes, parseBlockHeader } from "#lib/store/blocks.ts";
import type { ByteRange } from "#lib/volume/volume.ts";
import type { DiskFile } from "./disk.ts";

const formatVersion = 1;
export const labelBytes = 1536;
const windowBytes = 2 ** 14;
const chunkBytes = 2 ** 20;

export interface Label {
  readonly extent: string;
  readonly target: string;
  readonly time: number;
}

export function encodeLabel(label: Label): Buffer {
  const text = JSON.stringify(label);
  const bytes = Buffer.alloc(labelBytes, " ");
  bytes.write(`orrery-extent ${formatVersion} ${crc32(text)} ${text}\n`);
  return bytes;
}

/** Undefined where it is damaged. */
export async function readLabel(file: DiskFile): Promise<Label | undefined> {
  const bytes = await file.read(0, labelBytes);
  try {
    const label = JSON.parse(bytes.toString("utf8", bytes.indexOf("{")));
    return encodeLabel(label).equals(bytes) ? label : undefined;
  } catch {
    return undefined;
  }
}

/** Where a replica's blocks begin, in the extent and in the file. The last entry of each is the end. */
export class BlockIndex {
  private readonly offsets = [0];
  private readonly positions = [labelBytes];

  /** Stops at the first block that is cut short or out of sequence, so a torn tail is left out. */
  static async scan(file: DiskFile): Promise<BlockIndex> {
    const [index, size] = [new BlockIndex(), await file.size()];
    let window: { start: number; bytes: Buffer } = { start: 0, bytes: Buffer.alloc(0) };
    for (let wanted = windowBytes; ; ) {
      const position = index.fileEnd;
      if (position + blockHeaderBytes > window.start + window.bytes.length) {
        window = { start: position, bytes: await file.read(position, wanted) };
      }
      const header = parseBlockHeader(window.bytes.subarray(position - window.start));
      if (header?.offset !== index.length || position + blockHeaderBytes + header.storedLength > size) return index;
      index.add(header);
      wanted = header.storedLength > windowBytes ? blockHeaderBytes : windowBytes;
    }
  }

  get length(): number {
    return this.offsets.at(-1) ?? 0;
  }

  get fileEnd(): number {
    return this.positions.at(-1) ?? labelBytes;
  }

  add({ length, storedLength }: BlockHeader): void {
    this.offsets.push(this.length + length);
    this.positions.push(this.fileEnd + blockHeaderBytes + storedLength);
  }

  /** The stretch of the file whose blocks cover as much of a range as there is. */
  locate({ start, end }: ByteRange): ByteRange {
    const last = this.offsets.findIndex((offset) => offset >= end);
    const first = this.offsets.findLastIndex((offset) => offset <= start);
    return { start: this.positions[first] ?? labelBytes, end: this.positions[last] ?? this.fileEnd };
  }
}

/** Reads one chunk ahead. */
export async function* chunksOf(file: DiskFile, { start, end }: ByteRange): AsyncIterable<Buffer> {
  const readAt = (position: number): Promise<Buffer> | undefined => {
    const reading = position < end ? file.read(position, Math.min(chunkBytes, end - position)) : undefined;
    reading?.catch(() => undefined);
    return reading;
  };
  for (let position = start, reading = readAt(start); reading; ) {
    const chunk = await reading;
    position += chunkBytes;
    reading = readAt(position);
    yield chunk;
  }
}
