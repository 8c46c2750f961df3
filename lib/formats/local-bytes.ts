import { closeSync, openSync, readSync } from "node:fs";

/** A small range of a local file. Synchronous, as a trip to the thread pool would cost more than the read. */
export function readBytes(path: string, start: number, end: number): Buffer {
  const bytes = Buffer.allocUnsafe(end - start);
  const descriptor = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}
