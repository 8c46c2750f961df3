import type { Decoder, Encoder } from "@toondepauw/node-zstd";
import { Cursor, Damage } from "../blocks/bytes.ts";
import { library } from "./libraries.ts";

const frameMagic = 0x28b52ffd;
const mostPerBlock = 2 ** 17;
const level = 1;

let decoder: Decoder | undefined;
let encoder: Encoder | undefined;

/** Steps over a frame a part at a time, and gives each part with the most bytes that it can stand for. */
export function* frameParts(input: Cursor): Generator<{ bytes: Buffer; most: number }> {
  const head = input.take(5);
  const descriptor = head[4] as number;
  if (head.readUInt32LE() >>> 4 === 0x184d2a5) {
    input.skip(descriptor + 256 * input.take(3).readUIntLE(0, 3));
    return;
  }
  if (head.readInt32BE() !== frameMagic) throw new Damage("it is not zstd data");
  const isOneSegment = (descriptor >> 5) & 1;
  const sizeBytes = [isOneSegment, 2, 4, 8][descriptor >> 6] as number;
  yield {
    bytes: Buffer.concat([head, input.take(1 - isOneSegment + ((1 << (descriptor & 3)) >> 1) + sizeBytes)]),
    most: 0,
  };
  for (let isLast = false; !isLast; ) {
    const blockHead = input.take(3);
    const bits = blockHead.readUIntLE(0, 3);
    const [kind, size] = [(bits >> 1) & 3, bits >> 3];
    isLast = (bits & 1) === 1;
    yield { bytes: blockHead, most: 0 };
    yield { bytes: input.take(kind === 1 ? 1 : size), most: kind === 2 ? mostPerBlock : size };
  }
  if (descriptor & 4) yield { bytes: input.take(4), most: 0 };
}

export function decompressZstd(bytes: Buffer, limit: number): Buffer {
  let most = 0;
  for (const input = new Cursor(bytes); !input.isDone; ) for (const part of frameParts(input)) most += part.most;
  // The library has no limit of its own. An encoder may cut its input into many small blocks.
  if (most > limit + 2 ** 26) throw new Damage("a compressed block holds more than it may");
  decoder ??= new (library("@toondepauw/node-zstd").Decoder)();
  return decoder.decodeSync(bytes);
}

export function compressZstd(bytes: Buffer): Buffer {
  encoder ??= new (library("@toondepauw/node-zstd").Encoder)(level);
  return encoder.encodeSync(bytes);
}

const wholeFrameBytes = 2 ** 27;

/** The native library takes only whole frames, so a very large one goes to a slower one, which streams. */
export function decompressZstdFrames(input: Cursor, take: (piece: Uint8Array) => void): void {
  while (!input.isDone) {
    const held: Buffer[] = [];
    let [most, stream]: [number, InstanceType<typeof import("fzstd").Decompress> | undefined] = [0, undefined];
    for (const part of frameParts(input)) {
      held.push(part.bytes);
      most += part.most;
      if (most > wholeFrameBytes) stream ??= new (library("fzstd").Decompress)(take);
      if (stream) for (const bytes of held.splice(0)) stream.push(bytes);
    }
    if (stream) stream.push(new Uint8Array(0), true);
    else if (held.length > 0) take(decompressZstd(Buffer.concat(held), wholeFrameBytes));
  }
}
