import { availableParallelism, totalmem } from "node:os";
import type { KernelBudget } from "#lib/kernel/kernel.ts";

/** Below this a kernel cannot hold the buffers that it needs to spill. */
export const minimumMemoryBytes = 128 * 2 ** 20;

/** Most of the machine's memory, or of the container's where that is less. */
export function defaultMemoryBytes(): number {
  return Math.floor(0.9 * Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY));
}

export function defaultThreads(): number {
  return availableParallelism();
}

/** What each of several attempts that run at once may use. */
export function shareOf({ memoryBytes, threads, spillBytes }: KernelBudget, attempts: number): KernelBudget {
  return {
    memoryBytes: memoryBytes / attempts,
    threads: Math.max(1, Math.floor(threads / attempts)),
    spillBytes: spillBytes / attempts,
  };
}
