import { setFlagsFromString } from "node:v8";

/**
 * For a process that passes many bytes through a small heap. V8 counts the sockets' buffers against the heap's limit, and
 * would otherwise collect the whole heap for every few megabytes of them.
 */
export function expectBulkBytes(): void {
  setFlagsFromString("--heap-growing-percent=500");
}
