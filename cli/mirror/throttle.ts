import type { Bytes } from "#lib/http/request.ts";
import { delay } from "#lib/time/delay.ts";

/** What a pause saves up, so that timers which fire late do not lower the rate. */
const burstMs = 100;

/** One rate for all the transfers that pass through it. */
export class Throttle {
  private paidUntil = -Infinity;

  constructor(private readonly bytesPerSecond: number) {}

  async *pace(bytes: Bytes, signal: AbortSignal): AsyncIterable<Uint8Array> {
    for await (const chunk of bytes) {
      const now = performance.now();
      this.paidUntil = Math.max(this.paidUntil, now - burstMs) + (1000 * chunk.length) / this.bytesPerSecond;
      if (this.paidUntil > now) await delay(this.paidUntil - now, signal);
      yield chunk;
    }
  }
}
