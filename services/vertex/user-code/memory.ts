// How an attempt's memory is divided when it runs user code.
import { userCodeStopped } from "#lib/errors/codes/user-code.ts";
import type { OrreryError } from "#lib/errors/error.ts";

const mebibyte = 2 ** 20;
/** Past a container's limit the system kills without a word, so the watchdog must act first. The parent needs room too. */
const containerBytes = (process.constrainedMemory() || Infinity) - 144 * mebibyte;

export interface MemoryShares {
  readonly kernelBytes: number;
  readonly heapBytes: number;
  /** Also bounds the buffers that lie outside the heap. It has room for Node itself. */
  readonly processBytes: number;
}

export function sharesOf(memoryBytes: number): MemoryShares {
  const heapBytes = Math.min(4096 * mebibyte, Math.max(96 * mebibyte, 0.35 * memoryBytes));
  return {
    kernelBytes: Math.max(0.65 * memoryBytes, memoryBytes - heapBytes),
    heapBytes,
    processBytes: Math.min(memoryBytes + 256 * mebibyte, containerBytes),
  };
}

export function outOfUserMemory(bytes: number): OrreryError {
  return userCodeStopped(`user code ran out of memory, at ${Math.round(bytes / mebibyte)} MiB`).hinting(
    "look for what it keeps from row to row; --memory, or a virtual cluster's tokenSize, gives it more",
  );
}
