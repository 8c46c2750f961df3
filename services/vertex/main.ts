// A worker: runs vertices of many jobs, and serves their shuffle output and their results.

import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { expectBulkBytes } from "#lib/http/bulk.ts";
import { createServer } from "#lib/http/server.ts";
import { log } from "#lib/telemetry/log.ts";
import { watch } from "#lib/telemetry/metrics.ts";
import { FileCache } from "#lib/volume/cache.ts";
import { emptyScratch } from "#lib/volume/cache-scratch.ts";
import { workerCopies } from "./worker/decoding.ts";
import { Disk } from "./worker/disk.ts";
import { lowerKernelPriority } from "./worker/priority.ts";
import { ResultShelf } from "./worker/results.ts";
import { serveWorker } from "./worker/routes.ts";
import { hasExpressSlot, Slots, type WorkerBudget } from "./worker/slots.ts";
import { Worker } from "./worker/worker.ts";

export interface VertexConfig extends ServiceConfig, WorkerBudget {
  readonly cacheDir: string;
  readonly cacheBytes: number;
  /** What a join may write, however small its input. */
  readonly joinFloorBytes?: number;
}

export async function start(config: VertexConfig): Promise<void> {
  expectBulkBytes();
  await lowerKernelPriority();
  const scratch = emptyScratch(config.dir, config.cacheDir);
  const cache = new FileCache(config.cacheDir, config.cacheBytes);
  const metadata = metadataAt(config.metadata);
  const slots = new Slots(config, scratch, cache.folder);
  const { diskBytes, joinFloorBytes = 2 ** 30 } = config;
  const [results, disk] = [new ResultShelf(scratch), new Disk(scratch, cache, diskBytes)];
  const runsUserCode = !config.crew || config.crew.job !== undefined;
  // A job's own pod ends too soon to gain from them.
  const decoded = config.crew?.job === undefined ? workerCopies(cache, scratch, config.memoryBytes) : undefined;
  watch(
    "orrery_vertex_decoding_backlog",
    "Slabs of cached Parquet that wait to be decoded.",
    () => decoded?.chores.backlog ?? 0,
  );
  const worker = new Worker(
    scratch,
    metadata,
    { slots, cache, decoded, results, disk, joinFloorBytes, runsUserCode },
    config.crew,
  );
  const app = createServer();
  serveWorker(app, worker);
  await app.listen(config.listen);
  await startHeartbeat(
    metadata.as({ token: config.token }),
    config,
    () => ({
      slots: config.slots,
      slotBytes: config.memoryBytes / config.slots,
      hasExpressSlot: hasExpressSlot(config),
      jobs: worker.jobIds.map((id) => ({ id })),
    }),
    ({ endedJobs, lastErased }) => {
      cache.forgetErased(lastErased);
      worker.end(endedJobs).catch((err) => log.error({ err }, "ending jobs"));
    },
  );
}
