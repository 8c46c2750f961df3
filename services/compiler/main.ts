// The standing compiler.
import { compilerApi } from "#lib/cluster/compiler-api.ts";
import { startHeartbeat } from "#lib/cluster/heartbeat.ts";
import type { ServiceConfig } from "#lib/cluster/members.ts";
import { metadataAt } from "#lib/cluster/metadata-api.ts";
import { rowsApi } from "#lib/cluster/rows-api.ts";
import { createServer, serveRpc } from "#lib/http/server.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import { FileCache } from "#lib/volume/cache.ts";
import { emptyScratch } from "#lib/volume/cache-scratch.ts";
import { observeCompiler } from "./metrics.ts";
import type { Runtime } from "./rows/runtime.ts";
import { rowsService } from "./rows/service.ts";
import { compilerService } from "./service/compiler-service.ts";

export interface CompilerConfig extends ServiceConfig {
  readonly cacheDir: string;
  readonly cacheBytes: number;
}

/** For constants, and for samples of files. */
const kernelBudget = { memoryBytes: 2 ** 30, threads: 2, spillBytes: 2 ** 30 };

export async function start(config: CompilerConfig, loadRuntime: () => Promise<Runtime>): Promise<void> {
  const scratch = emptyScratch(config.dir, config.cacheDir);
  const cache = new FileCache(config.cacheDir, config.cacheBytes);
  const kernels = new KernelPool(kernelBudget, scratch, [cache.folder]);
  kernels.warm();
  const metadata = metadataAt(config.metadata);
  const app = createServer();
  serveRpc(
    app,
    compilerApi,
    observeCompiler(compilerService({ metadata, cache, kernels, scratch, token: config.token })),
  );
  // The compiler of a job's own crew serves that job alone.
  if (!config.crew) serveRpc(app, rowsApi, rowsService({ metadata, cache, scratch, runtime: await loadRuntime() }));
  await app.listen(config.listen);
  await startHeartbeat(
    metadata.as({ token: config.token }),
    config,
    () => ({}),
    ({ lastErased }) => cache.forgetErased(lastErased),
  );
}
