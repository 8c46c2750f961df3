import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { crc32 } from "@node-rs/crc32";

const chunkBytes = 2 ** 20;

/** Up to `size` bytes of a file. Reads synchronously, since running kernels may hold every thread of the pool. */
export async function* chunksOf(path: string, size: number): AsyncIterable<Buffer> {
  const descriptor = openSync(path, "r");
  try {
    for (let position = 0; position < size; ) {
      if (position > 0) await setImmediate();
      const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, size - position));
      const length = readSync(descriptor, chunk, 0, chunk.length, position);
      if (length === 0) return;
      position += length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(descriptor);
  }
}

export async function checksumOf({ path, bytes }: { readonly path: string; readonly bytes: number }): Promise<number> {
  let checksum = 0;
  for await (const chunk of chunksOf(path, bytes)) checksum = crc32(chunk, checksum);
  return checksum;
}
