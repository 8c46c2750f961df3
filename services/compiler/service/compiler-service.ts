import { isDeepStrictEqual } from "node:util";
import QuickLRU from "quick-lru";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { previewCatalog } from "#lib/catalog/state.ts";
import { describePath } from "#lib/cluster/access.ts";
import { clusterConnectors } from "#lib/cluster/ask-scheduler.ts";
import type { compilerApi } from "#lib/cluster/compiler-api.ts";
import type { Script } from "#lib/cluster/job.ts";
import type { MetadataEndpoint } from "#lib/cluster/metadata-api.ts";
import { withRemotes } from "#lib/connectors/volume.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import type { InputOf } from "#lib/http/rpc.ts";
import type { RpcCall, RpcHandlers } from "#lib/http/server.ts";
import type { KernelPool } from "#lib/kernel/pool.ts";
import { defaultAdaptation, type JobPlan } from "#lib/plan/job-plan.ts";
import type { FileCache } from "#lib/volume/cache.ts";
import { CacheReader, streamOpener } from "#lib/volume/cache-reader.ts";
import type { CompileEnvironment } from "../compile.ts";
import { type JobSource, parseJobs } from "../compile.ts";
import { checkFollowable } from "../continuous/script.ts";
import { checkParameters } from "../parameters.ts";
import { PlanCache } from "../plan-cache.ts";
import { type KnownCatalog, Snapshot } from "./snapshot.ts";

export interface CompilerParts {
  readonly metadata: MetadataEndpoint;
  readonly cache: FileCache;
  readonly kernels: KernelPool;
  readonly scratch: string;
  /** The service's own. */
  readonly token: string;
}

type Compilation = InputOf<(typeof compilerApi)["explain"]>;
type Compile = (
  job: JobSource,
  catalog: CatalogSnapshot,
  more?: Pick<CompileEnvironment, "endsSession" | "rowCounts" | "reuse" | "follow">,
) => Promise<JobPlan>;

const maxBytesPerVertex = 2 ** 30;
/** Each round keeps the answers of the last, so only a new folder to look into can spoil it. */
const maxRounds = 40;

export function compilerService({
  metadata,
  cache,
  kernels,
  scratch,
  token,
}: CompilerParts): RpcHandlers<typeof compilerApi> {
  const catalogs = new QuickLRU<string, KnownCatalog>({ maxSize: 64 });
  const plans = new PlanCache();
  // A job asks for each of its statements in turn, and must not have the whole script parsed for each.
  const parsed = new QuickLRU<string, { script: Script; jobs: JobSource[] }>({ maxSize: 8 });

  const jobsOf = (script: Script, token: string): JobSource[] => {
    const known = parsed.get(token);
    const fields = ["name", "language", "script"] as const;
    if (
      known &&
      fields.every((field) => known.script[field] === script[field]) &&
      isDeepStrictEqual(known.script.files, script.files)
    )
      return known.jobs;
    const jobs = parseJobs({ name: script.name, text: script.script, files: script.files }, script.language);
    if (jobs.length > 1) parsed.set(token, { script, jobs });
    return jobs;
  };

  /** Runs `work` until all that it saw of the store, whether it succeeded or failed, was of one moment. */
  const atOneMoment = async <T>(
    request: Compilation,
    now: number,
    call: RpcCall,
    work: (catalog: CatalogSnapshot, compile: Compile) => Promise<T>,
  ): Promise<T> => {
    const { signal, vc = "" } = call;
    const client = metadata.as(call);
    const snapshot = await Snapshot.take(client, catalogs.get(vc), signal);
    catalogs.set(vc, snapshot.catalog);
    const parameters = new Map(Object.entries(request.parameters ?? {}));

    const describe = (path: string): string => describePath(snapshot.catalog.vc, path);
    const stored = Object.assign(new CacheReader(cache, streamOpener(client, signal), describe, signal), {
      stat: (path: string) => snapshot.stat(path),
      list: (folder: string) => snapshot.list(folder),
    });
    const connectors = clusterConnectors(metadata, token, call, signal);
    const volume = withRemotes(stored, { connectors, cache: () => cache, folder: scratch, signal });
    const { workers, partitions, memoryBytes } = request;
    const layout = { workers, partitions, maxBytesPerVertex, memoryBytes };
    const environment = {
      workspace: { volume, kernels, scratch },
      connectors,
      parameters,
      layout,
      now: new Date(now),
      signal,
    };
    const compile: Compile = async (job, catalog, more) => {
      const plan = await job.compile({
        ...environment,
        catalog,
        ...more,
        plans,
        scriptRun: request.job?.id,
        settings: request.settings,
        arguments: request.arguments,
        job: { ...request.job, account: snapshot.catalog.vc },
      });
      return partitions === undefined ? { ...plan, adaptation: defaultAdaptation } : plan;
    };
    try {
      for (let round = 0; round < maxRounds; round++) {
        const outcome = work(snapshot.catalog, compile);
        await outcome.catch(() => undefined);
        if (await snapshot.confirm()) return await outcome;
      }
      throw inputChanged("the set of the job's input files");
    } finally {
      volume.close();
      stored.close();
    }
  };

  const soundJobsOf = (request: Compilation, { token }: RpcCall): JobSource[] => {
    const jobs = jobsOf(request, token);
    for (const { syntaxError } of jobs) if (syntaxError) throw syntaxError;
    checkParameters(Object.keys(request.parameters ?? {}), jobs);
    if (request.follow) checkFollowable(jobs, { name: request.name, text: request.script });
    return jobs;
  };

  return {
    compile: (request, call) =>
      atOneMoment(request, request.now, call, async (catalog, compile) => {
        const jobs = soundJobsOf(request, call);
        // A continuous job runs its last statement again and again.
        const job = jobs[request.follow ? Math.min(request.statement, jobs.length - 1) : request.statement];
        const follow = job === jobs.at(-1) ? request.follow : undefined;
        const { rowCounts, reuse } = request;
        const endsSession = !request.settings?.session_id && job === jobs.at(-1);
        return {
          statements: jobs.length,
          plan: job && (await compile(job, catalog, { endsSession, rowCounts, reuse, follow })),
        };
      }),
    explain: (request, call) =>
      atOneMoment(request, Date.now(), call, async (catalog, compile) => {
        const compiled = [];
        for await (const each of inTurn(soundJobsOf(request, call), catalog, compile, request.follow))
          compiled.push(each);
        return compiled;
      }),
    assist: (request, call) =>
      atOneMoment(request, Date.now(), call, async (catalog, compile) => {
        const [{ assist }, { settings, files }] = [await import("../language/assist.ts"), request];
        return assist(request, { catalog, settings, files, explain: (jobs) => inTurn(jobs, catalog, compile) });
      }),
  };
}

async function* inTurn(
  jobs: readonly JobSource[],
  first: CatalogSnapshot,
  compile: Compile,
  follow?: Script["follow"],
): AsyncIterable<{ command: string; plan: JobPlan }> {
  let catalog = first;
  for (const job of jobs) {
    const plan = await compile(job, catalog, job === jobs.at(-1) ? { follow } : {});
    catalog = previewCatalog(catalog, plan.catalogChanges);
    yield { command: job.command, plan };
  }
}
