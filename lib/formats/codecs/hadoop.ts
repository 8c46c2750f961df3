// What Hadoop's codecs write: deflate with zlib's header, and Snappy, LZ4 and LZO in blocks with their lengths.
import { deflateSync, inflateSync } from "node:zlib";
import { Cursor, Damage, maxBlockBytes, Output } from "../blocks/bytes.ts";
import {
  blamingBytes,
  type Compress,
  compressorOf,
  decompress,
  deflateOptions,
  tooLarge,
  zlibLimits,
} from "./codecs.ts";
import type { CodecName } from "./names.ts";

/** With what compression may add, it fits the buffer that Hadoop reads into. */
const framedBytes = 2 ** 17;

const isFramed = (codec: CodecName): boolean => codec === "snappy" || codec === "lz4" || codec === "lzo";

/** Each block has its plain length, and then as many compressed pieces as make that. */
export function readFrames(codec: CodecName, input: Cursor, take: (piece: Buffer) => void): void {
  while (!input.isDone) {
    let left = input.int32();
    if (left < 0 || left > maxBlockBytes) throw new Damage(`it is not ${codec} data as Hadoop frames it`);
    while (left > 0) {
      const piece = decompress(codec, input.take(input.int32()), left);
      left -= piece.length;
      take(piece);
    }
  }
}

export function decompressHadoop(codec: CodecName, bytes: Buffer, limit = maxBlockBytes): Buffer {
  if (codec === "deflate") return blamingBytes(codec, () => inflateSync(bytes, zlibLimits(bytes, limit)));
  if (!isFramed(codec)) return decompress(codec, bytes, limit);
  const pieces: Buffer[] = [];
  let length = 0;
  readFrames(codec, new Cursor(bytes), (piece) => {
    length += piece.length;
    if (length > limit) throw tooLarge();
    pieces.push(piece);
  });
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}

export async function hadoopCompressorOf(codec: CodecName): Promise<Compress> {
  if (codec === "deflate") return (bytes) => deflateSync(bytes, deflateOptions);
  const compress = await compressorOf(codec);
  if (!isFramed(codec)) return compress;
  return (bytes) => {
    const out = new Output(16 + (bytes.length >> 1));
    if (bytes.length === 0) out.int32(0);
    for (let at = 0; at < bytes.length; at += framedBytes) {
      const plain = bytes.subarray(at, at + framedBytes);
      const packed = compress(plain);
      out.int32(plain.length);
      out.int32(packed.length);
      out.append(packed);
    }
    return out.written;
  };
}
