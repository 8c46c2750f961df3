import type { Bytes } from "../http/request.ts";

/** What a writer sends to the nodes at once. */
export const batchBytes = 8 * 2 ** 20;

/**
 * Bytes in runs of `batchBytes`, and then the rest. A batch is overwritten once the second after it is asked for.
 * Holding the chunks themselves for that long would cost a full garbage collection every few batches.
 */
export async function* batchesOf(bytes: Bytes): AsyncGenerator<Buffer[]> {
  let [filling, other]: [Buffer, Buffer] = [Buffer.alloc(0), Buffer.alloc(0)];
  let length = 0;
  for await (const chunk of bytes) {
    for (let taken = 0; taken < chunk.length; ) {
      const part = chunk.subarray(taken, taken + batchBytes - length);
      if (length + part.length > filling.length) {
        const larger = Buffer.allocUnsafe(
          length === 0 && other.length === 0 ? part.length : Math.min(batchBytes, 8 * (length + part.length)),
        );
        filling.copy(larger, 0, 0, length);
        filling = larger;
      }
      filling.set(part, length);
      [taken, length] = [taken + part.length, length + part.length];
      if (length < batchBytes) continue;
      yield [filling];
      [filling, other, length] = [other, filling, 0];
    }
  }
  if (length > 0) yield [filling.subarray(0, length)];
}

export function sizeOf(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((total, chunk) => total + chunk.length, 0);
}
