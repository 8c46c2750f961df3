// The sources of uploads, and which of them can be sent a second time.
import { badUsage } from "../errors/codes/job.ts";
import type { Bytes } from "../http/request.ts";

/** Text is sent as UTF-8. */
export type Content = string | Uint8Array | Bytes;

class Rereadable implements AsyncIterable<Uint8Array> {
  constructor(private readonly open: () => Bytes) {}

  async *[Symbol.asyncIterator](): AsyncIterator<Uint8Array> {
    yield* this.open();
  }
}

/** Bytes that `open` gives from their start each time, so that a broken upload of them is repeated. */
export function rereadable(open: () => Bytes): AsyncIterable<Uint8Array> {
  return new Rereadable(open);
}

export interface Upload {
  readonly bytes: Bytes;
  readonly length: number | undefined;
  readonly repeatable: boolean;
}

/** A stream that ends within this is held in memory, which makes it repeatable. */
const heldBytes = 4 * 2 ** 20;

async function* chunksOf(bytes: Bytes): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) {
    if (!(chunk instanceof Uint8Array)) throw badUsage("an upload's chunks must be bytes");
    yield chunk;
  }
}

export async function uploadOf(content: Content): Promise<Upload> {
  if (typeof content === "string") return uploadOf(Buffer.from(content));
  if (content instanceof Uint8Array) return { bytes: [content], length: content.length, repeatable: true };
  if (content instanceof Rereadable) return { bytes: content, length: undefined, repeatable: true };

  const source = chunksOf(content);
  const held: Uint8Array[] = [];
  for (let length = 0; length <= heldBytes || Array.isArray(content); ) {
    const { done, value } = await source.next();
    if (done) return { bytes: held, length, repeatable: true };
    held.push(value);
    length += value.length;
  }
  async function* all(): AsyncIterable<Uint8Array> {
    try {
      yield* held.splice(0);
      yield* source;
    } finally {
      await source.return(undefined);
    }
  }
  return { bytes: all(), length: undefined, repeatable: false };
}
