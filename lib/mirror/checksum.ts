// A part travels as its bytes and then their SHA-256. The source's frontend adds that and the far side's checks it.
import { createHash, type Hash } from "node:crypto";
import { badChecksum } from "../errors/codes/mirror.ts";
import type { Bytes } from "../http/request.ts";
import type { Part } from "./api.ts";

export const checksumBytes = 32;

/** It covers the part's place too, so that sound bytes cannot end up in the wrong one. */
function hashFor({ version, start, end }: Part): Hash {
  return createHash("sha256").update(`${version} ${start} ${end}\n`);
}

export async function* withChecksum(part: Part, bytes: Bytes): AsyncIterable<Uint8Array> {
  const hash = hashFor(part);
  for await (const chunk of bytes) {
    hash.update(chunk);
    yield chunk;
  }
  yield hash.digest();
}

/** The part's own bytes. It throws at their end unless they are sound. */
export async function* verified(mirror: string, part: Part, bytes: Bytes): AsyncIterable<Uint8Array> {
  const hash = hashFor(part);
  let [left, checksum] = [part.end - part.start, Buffer.alloc(0)];
  for await (const chunk of bytes) {
    const own = chunk.subarray(0, left);
    left -= own.length;
    if (own.length < chunk.length) checksum = Buffer.concat([checksum, chunk.subarray(own.length)]);
    if (checksum.length > checksumBytes) throw badChecksum(mirror);
    hash.update(own);
    if (own.length > 0) yield own;
  }
  if (!hash.digest().equals(checksum)) throw badChecksum(mirror);
}
