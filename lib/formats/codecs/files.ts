// Compresses and decompresses whole local files, a piece at a time, without giving way.
import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { type Cursor, Damage, maxBlockBytes, noBytes } from "../blocks/bytes.ts";
import { blamed, FileCursor } from "../blocks/stored-file.ts";
import { readBytes } from "../local-bytes.ts";
import { decompressBzip2 } from "./bzip2.ts";
import { blamingBytes, decompress, decompressLz4 } from "./codecs.ts";
import { hadoopCompressorOf, readFrames } from "./hadoop.ts";
import type { CodecName } from "./names.ts";
import { decompressZstdFrames } from "./zstd.ts";

export interface Recoding {
  readonly codec: CodecName;
  readonly from: string;
  readonly to: string;
  /** Set to decompress: how messages name the file. */
  readonly name?: string;
  /** Set to compress only these bytes. */
  readonly range?: { readonly start: number; readonly end: number };
}

type Take = (piece: Uint8Array) => void;

const lz4Magic = "04224d18";
const lzopMagic = "894c5a4f";
const pieceBytes = 2 ** 22;

export async function recode({ codec, from, to, name, range }: Recoding): Promise<void> {
  const [{ start, end } = { start: 0, end: statSync(from).size }, descriptor] = [range, openSync(to, "w")];
  const take: Take = (piece) => writeFileSync(descriptor, piece);
  try {
    if (name === undefined) {
      const compress = await hadoopCompressorOf(codec);
      for (let at = start; at === start || at < end; at += pieceBytes)
        take(compress(readBytes(from, at, Math.min(at + pieceBytes, end))));
      return;
    }
    const [input, magic] = [new FileCursor(from, start, end), readBytes(from, 0, 4).toString("hex")];
    blamingBytes(codec, () => {
      if (codec === "bzip2") decompressBzip2(input, take);
      else if (codec === "zstd") decompressZstdFrames(input, take);
      else if (codec === "lz4" && magic === lz4Magic) while (!input.isDone) readLz4Frame(input, take);
      else if (codec === "lzo" && magic === lzopMagic) while (!input.isDone) readLzop(input, take);
      else readFrames(codec, input, take);
    });
  } catch (error) {
    throw blamed(error, name ?? from, codec);
  } finally {
    closeSync(descriptor);
  }
}

/** What the program lz4 writes. */
function readLz4Frame(input: Cursor, take: Take): void {
  if (input.take(4).toString("hex") !== lz4Magic) throw new Damage("something other than a frame follows a frame");
  const [flags, blockBytes] = [input.byte(), 2 ** (8 + 2 * ((input.byte() >> 4) & 7))];
  input.skip((flags & 8) + 4 * (flags & 1) + 1);
  let earlier = noBytes;
  for (let head = input.take(4).readInt32LE(); head !== 0; head = input.take(4).readInt32LE()) {
    const stored = input.take(head & 0x7fffffff);
    const piece = head < 0 ? stored : decompressLz4(stored, blockBytes, earlier);
    if (!(flags & 32)) earlier = Buffer.concat([earlier, piece]).subarray(-(2 ** 16));
    if (flags & 16) input.skip(4);
    take(piece);
  }
  input.skip(flags & 4);
}

/** What the program lzop and Hadoop's LzopCodec write. */
function readLzop(input: Cursor, take: Take): void {
  if (input.take(9).toString("hex", 0, 4) !== lzopMagic) throw new Damage("something other than a file follows a file");
  const isRecent = input.take(4).readUInt16BE() >= 0x940;
  input.skip(isRecent ? 4 : 1);
  const flags = input.int32();
  if (flags & 0x840) throw new Damage("it has a filter or an extra field");
  input.skip(isRecent ? 12 : 8);
  input.skip(input.byte() + 4);
  const sums = (...bits: number[]): number => 4 * bits.filter((bit) => flags & bit).length;
  for (let length = input.int32(); length !== 0; length = input.int32()) {
    const stored = input.int32();
    if (length > maxBlockBytes || stored > length) throw new Damage("the length of a block is wrong");
    input.skip(sums(0x1, 0x100) + (stored < length ? sums(0x2, 0x200) : 0));
    const piece = stored < length ? decompress("lzo", input.take(stored), length) : input.take(stored);
    if (piece.length !== length) throw new Damage("the length of a block is wrong");
    take(piece);
  }
}
