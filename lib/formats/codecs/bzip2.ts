import { internalError } from "../../errors/codes/evaluation.ts";
import { type Cursor, Truncation } from "../blocks/bytes.ts";
import { type Bzip2Module, library } from "./libraries.ts";

/** A stream ends with these 48 bits and a checksum of 32, anywhere in a byte. */
const endMark = 0x177245385090n;

/** Reads streams to the end of the input. A piece is good only during its call. */
export function decompressBzip2(input: Cursor, take: (piece: Buffer) => void): void {
  const [piece, recent] = [Buffer.allocUnsafe(2 ** 16), Buffer.alloc(16)];
  let [length, read] = [0, 0];
  const readByte = (): number => {
    const byte = input.byte();
    recent[read++ & 15] = byte;
    return byte;
  };
  const writeByte = (byte: number): void => {
    piece[length++] = byte;
    if (length < piece.length) return;
    take(piece);
    length = 0;
  };
  library("seek-bzip").decode({ readByte, read: readInto, eof: () => input.isDone }, { writeByte }, true);
  take(piece.subarray(0, length));
  // The library takes the end of any block for the end of the data.
  const tail = BigInt(
    `0x${Buffer.concat([recent.subarray(read & 15), recent.subarray(0, read & 15)]).toString("hex")}`,
  );
  const marks = Array.from({ length: 8 }, (_, padding) => BigInt.asUintN(48, tail >> BigInt(32 + padding)));
  if (!marks.includes(endMark)) throw new Truncation();

  function readInto(target: Uint8Array, offset: number, count: number): number {
    for (let at = 0; at < count; at++) target[offset + at] = readByte();
    return count;
  }
}

let compressor: Promise<(bytes: Buffer) => Buffer> | undefined;

export function bzip2Compressor(): Promise<(bytes: Buffer) => Buffer> {
  compressor ??= new Promise((resolve) => {
    // The library would take over the process's handling of stray errors.
    const emitter: NodeJS.EventEmitter = process;
    const before = ["uncaughtException", "unhandledRejection"].map(
      (event) => [event, emitter.listeners(event)] as const,
    );
    library("libbzip2-wasm")().then((module) => resolve((bytes) => compressWith(module, bytes)));
    for (const [event, own] of before)
      for (const listener of emitter.listeners(event))
        if (!own.includes(listener)) emitter.off(event, listener as () => void);
  });
  return compressor;
}

function compressWith(module: Bzip2Module, bytes: Buffer): Buffer {
  const { error, output } = module.compressBZ2(bytes, Math.min(9, 1 + Math.floor(bytes.length / 1e5)), 30);
  if (error) throw internalError(`bzip2 failed with the code ${error}`);
  return Buffer.from(output);
}
