// Each codec's own form of one block, without any framing. Deflate has no zlib header here.
import { deflateRawSync, gunzipSync, gzipSync, inflateRawSync } from "node:zlib";
import { internalError } from "../../errors/codes/evaluation.ts";
import { Cursor, Damage, Output } from "../blocks/bytes.ts";
import { bzip2Compressor, decompressBzip2 } from "./bzip2.ts";
import { library } from "./libraries.ts";
import { decompressLzo } from "./lzo.ts";
import type { CodecName } from "./names.ts";
import { compressZstd, decompressZstd } from "./zstd.ts";

export type Compress = (bytes: Buffer) => Buffer;

/** Higher levels are several times slower, and gain a tenth. */
export const deflateOptions = { level: 3 };

export function zlibLimits(bytes: Buffer, limit: number): { maxOutputLength: number; chunkSize: number } {
  return { maxOutputLength: Math.max(limit, 1), chunkSize: 64 + Math.min(limit, 8 * bytes.length, 2 ** 20) };
}

export const tooLarge = (): Damage => new Damage("a compressed block holds more than it may");

/** Whatever a library throws is about the bytes. */
export function blamingBytes<T>(codec: CodecName, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof Damage || /^(?:E[A-Z]+|MODULE_NOT_FOUND)$/.test((error as { code?: string }).code ?? ""))
      throw error;
    throw new Damage(`its ${codec} data is damaged (${(error as Error).message})`);
  }
}

/** `earlier` is what a block may refer back to. */
export function decompressLz4(bytes: Buffer, limit: number, earlier?: Buffer): Buffer {
  const sized = Buffer.allocUnsafe(4 + bytes.length);
  sized.writeUInt32LE(Math.min(limit, 255 * bytes.length));
  sized.set(bytes, 4);
  return library("lz4-napi").uncompressSync(sized, earlier);
}

/** Fails if there are more than `limit` bytes. */
export function decompress(codec: CodecName, bytes: Buffer, limit: number): Buffer {
  return blamingBytes(codec, () => {
    switch (codec) {
      case "none":
        return bytes;
      case "gzip":
        return gunzipSync(bytes, zlibLimits(bytes, limit));
      case "deflate":
        return inflateRawSync(bytes, zlibLimits(bytes, limit));
      case "snappy":
        if (new Cursor(bytes).varint() > Math.min(limit, 32 * bytes.length)) throw tooLarge();
        return library("snappy").uncompressSync(bytes) as Buffer;
      case "zstd":
        return decompressZstd(bytes, limit);
      case "lz4":
        return decompressLz4(bytes, limit);
      case "lzo":
        return decompressLzo(bytes, limit);
      case "bzip2": {
        const out = new Output();
        decompressBzip2(new Cursor(bytes), (piece) => {
          if (out.length + piece.length > limit) throw tooLarge();
          out.append(piece);
        });
        return out.written;
      }
    }
  });
}

export async function compressorOf(codec: CodecName): Promise<Compress> {
  switch (codec) {
    case "none":
      return (bytes) => bytes;
    case "gzip":
      return (bytes) => gzipSync(bytes, deflateOptions);
    case "deflate":
      return (bytes) => deflateRawSync(bytes, deflateOptions);
    case "snappy":
      return (bytes) => library("snappy").compressSync(bytes);
    case "zstd":
      return compressZstd;
    case "lz4":
      return (bytes) => library("lz4-napi").compressSync(bytes).subarray(4);
    case "bzip2":
      return bzip2Compressor();
    case "lzo":
      throw internalError("LZO is only read");
  }
}
