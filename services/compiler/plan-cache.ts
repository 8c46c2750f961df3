// The plans of queries that come again, as a dashboard's do.
import { isDeepStrictEqual } from "node:util";
import QuickLru from "quick-lru";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { isTemporary } from "#lib/catalog/names.ts";
import { changesStore, filesScannedBy } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";
import type { CompileEnvironment } from "./compile.ts";

interface Cached {
  readonly plan: JobPlan;
  /** What the compiler asked of the files, with the answers. */
  readonly lookUps: readonly { ask(volume: VolumeReader): Promise<unknown>; readonly answer: unknown }[];
}

const most = { plans: 128, textLength: 2 ** 15, files: 1000 };

function recording(volume: VolumeReader, lookUps: Cached["lookUps"][number][]): VolumeReader {
  const noted = async <T>(ask: (volume: VolumeReader) => Promise<T>): Promise<T> => {
    const answer = await ask(volume);
    lookUps.push({ ask, answer: structuredClone(answer) });
    return answer;
  };
  return {
    ...(volume.cached && { cached: true }),
    stat: (path) => noted((each) => each.stat(path)),
    list: (folder) => noted((each) => each.list(folder)),
    localPath: (file) => volume.localPath(file),
    fetch: (file, ranges, signal) => volume.fetch(file, ranges, signal),
    describe: (path) => volume.describe(path),
  };
}

async function stillHolds({ lookUps }: Cached, volume: VolumeReader): Promise<boolean> {
  const checks = lookUps.map(async ({ ask, answer }) => isDeepStrictEqual(await ask(volume), answer));
  return (await Promise.all(checks).catch(() => [false])).every(Boolean);
}

/** A plan stands while its catalog and its files do, unless it has read the clock or drawn a random value. */
export class PlanCache {
  private readonly byCatalog = new WeakMap<
    CatalogSnapshot,
    { plans: QuickLru<string, Cached>; hasTemporary: boolean }
  >();

  async planOf(
    query: string,
    environment: CompileEnvironment,
    compile: (environment: CompileEnvironment) => Promise<JobPlan>,
  ): Promise<JobPlan> {
    const { catalog, workspace, settings, parameters, layout, endsSession, job, reuse, rowCounts } = environment;
    if (reuse || rowCounts || query.length > most.textLength) return compile(environment);
    const { plans, hasTemporary } = this.shelfOf(catalog);
    // Without a session, a job's temporary tables go by its id.
    const owner = hasTemporary && !settings?.session_id ? job?.id : undefined;
    const given = [settings, [...parameters], environment.arguments, layout, endsSession, job?.account, owner];
    const key = JSON.stringify([query, given]);
    const known = plans.get(key);
    if (known && (await stillHolds(known, workspace.volume))) return known.plan;

    const lookUps: Cached["lookUps"][number][] = [];
    let isFleeting = false;
    const plan = await compile({
      ...environment,
      workspace: { ...workspace, volume: recording(workspace.volume, lookUps) },
      onFleeting: () => {
        isFleeting = true;
      },
    });
    const isSmall = key.length <= 2 * most.textLength && plan.stages.flatMap(filesScannedBy).length <= most.files;
    if (!isFleeting && isSmall && !plan.code && !plan.connections && !changesStore(plan))
      plans.set(key, { plan, lookUps });
    return plan;
  }

  private shelfOf(catalog: CatalogSnapshot): { plans: QuickLru<string, Cached>; hasTemporary: boolean } {
    const shelf = this.byCatalog.get(catalog) ?? {
      plans: new QuickLru<string, Cached>({ maxSize: most.plans }),
      hasTemporary: [...catalog.tables.values(), ...catalog.objects.values()].some(({ home }) => isTemporary(home)),
    };
    this.byCatalog.set(catalog, shelf);
    return shelf;
  }
}
