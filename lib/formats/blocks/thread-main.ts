// The program of the threads that threads.ts starts.
import { parentPort } from "node:worker_threads";
import { toOrreryError } from "../../errors/unexpected.ts";
import { recode } from "../codecs/files.ts";
import { loadAppender, loadBlockFormat } from "./block-formats.ts";
import { Channel, type ChannelEnd } from "./channel.ts";
import { type Decoding, slabsOf } from "./decode.ts";
import { slabBytes } from "./slab.ts";
import type { Answer, Decoded, Order, Returned } from "./threads.ts";

async function decode(decoding: Decoding, end: ChannelEnd, maxLentBytes: number): Promise<void> {
  const channel = new Channel<Returned, Decoded>(end);
  const free: ArrayBuffer[] = [];
  let lentBytes = 0;
  try {
    const format = await loadBlockFormat(decoding.kind);
    for (const slab of slabsOf(format, decoding, () => free.pop() ?? new ArrayBuffer(slabBytes))) {
      lentBytes += slab.buffer.byteLength;
      channel.send(slab, slab.buffer);
      for (;;) {
        const buffer = channel.receive(lentBytes > maxLentBytes ? Infinity : 0);
        if (buffer === null) return;
        if (!buffer) break;
        lentBytes -= buffer.byteLength;
        free.push(buffer);
      }
    }
  } catch (error) {
    channel.send({ failure: toOrreryError(error).toFailure() });
  } finally {
    channel.close();
  }
}

async function run(order: Order): Promise<unknown> {
  switch (order.kind) {
    case "decode":
      return decode(order.decoding, order.end, order.aheadBytes);
    case "encode":
      return (await loadAppender(order.format, order.fields)).encode(order.chunks);
    case "recode":
      return recode(order.recoding);
  }
}

parentPort?.on("message", async (order: Order) => {
  const answer: Answer = await run(order).then(
    (value) => ({ value }),
    (error) => ({ failure: toOrreryError(error).toFailure() }),
  );
  parentPort?.postMessage(answer);
});
