// A worker: runs vertices of many jobs, and serves their shuffle output and their results.
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { createServer } from "#lib/http/server.ts";
import { log } from "#lib/telemetry/log.ts";
import { FileCache } from "#lib/volume/cache.ts";
import { emptyScratch } from "#lib/volume/cache-scratch.ts";
import { Disk } from "./worker/disk.ts";
import { ResultShelf } from "./worker/results.ts";
import { serveWorker } from "./worker/routes.ts";
import { Slots, type WorkerBudget } from "./worker/slots.ts";
import { Worker } from "./worker/worker.ts";

export interface VertexConfig extends ServiceConfig, WorkerBudget {
  readonly cacheDir: string;
  readonly cacheBytes: number;
  /** What a join may write, however small its input. */
  readonly joinFloorBytes?: number;
}

export async function start(config: VertexConfig): Promise<void> {
  const scratch = emptyScratch(config.dir, config.cacheDir);
  const cache = new FileCache(config.cacheDir, config.cacheBytes);
  const metadata = metadataAt(config.metadata);
  const slots = new Slots(config, scratch, cache.folder);
  const { diskBytes, joinFloorBytes = 2 ** 30 } = config;
  const [results, disk] = [new ResultShelf(scratch), new Disk(scratch, cache, diskBytes)];
  const runsUserCode = !config.crew || config.crew.job !== undefined;
  const worker = new Worker(
    scratch,
    metadata,
    { slots, cache, results, disk, joinFloorBytes, runsUserCode },
    config.crew,
  );
  const app = createServer();
  serveWorker(app, worker);
  await app.listen(config.listen);
  await startHeartbeat(
    metadata.as({ token: config.token }),
    config,
    () => ({ slots: config.slots, jobs: worker.jobIds.map((id) => ({ id })) }),
    ({ endedJobs }) => void worker.end(endedJobs).catch((err) => log.error({ err }, "ending jobs")),
  );
}
