// The decoded copies of what a worker has cached.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { DecodedCopies } from "#lib/formats/parquet/decoded/copies.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import { contentKey, type FileCache } from "#lib/volume/cache.ts";

/** It comes on top of the slots' shares, which leave their kernels only part of the memory. */
const budget = { memoryBytes: 2 ** 29, threads: 1, spillBytes: 2 ** 30 };
const leastWorkerBytes = 4 * budget.memoryBytes;

export function workerCopies(cache: FileCache, scratch: string, memoryBytes: number): DecodedCopies | undefined {
  const folder = join(cache.folder, "decoded");
  rmSync(folder, { recursive: true, force: true });
  if (memoryBytes < leastWorkerBytes || process.env.ORRERY_DECODED_COPIES === "off") return undefined;
  const kernels = new KernelPool(budget, scratch, [cache.folder]);
  return new DecodedCopies({
    folder,
    kernels: () => kernels,
    contentOf: contentKey,
    open(file) {
      const entry = cache.pin(file);
      return { path: entry.file.path, holds: (ranges) => entry.file.holds(ranges), release: () => cache.unpin(entry) };
    },
    cache,
  });
}
