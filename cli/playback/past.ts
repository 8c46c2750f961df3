// The files and the catalog as a job found them, as far as they can still be had.
import { type CatalogSnapshot, catalogOf, seenFiles } from "#lib/catalog/editor.ts";
import type { Table } from "#lib/catalog/table.ts";
import type { JobRecord } from "#lib/history/record.ts";
import type { Basis } from "#lib/plan/basis.ts";
import { filesScannedBy } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { tableFolder } from "#lib/volume/folder-volume.ts";
import type { FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { goneAmong } from "../rerun/origin.ts";
import { belongsTo } from "./contents.ts";

function filesReadBy({ stages }: JobPlan): FileVersion[] {
  const files = stages.flatMap((stage) => [...filesScannedBy(stage), ...(stage.resources ?? [])]);
  return files.map(({ path, size, version }) => ({ path, size, version }));
}

/** Undefined where the record has left the table's files out, and they are no longer the first of those that it has. */
function tableAsSeen({ was, seen }: Basis["tables"][number], now: Table | undefined): Table | undefined {
  if (!was || !seen) return was;
  const files = now?.id === was.id ? now.files.slice(0, seen.count) : [];
  return now && seenFiles(files).hash === seen.hash ? { ...now, ...was, files } : undefined;
}

export interface PastCatalog {
  readonly catalog: CatalogSnapshot;
  /** The inputs that are as they are now, and not as they were. */
  readonly changed: readonly string[];
}

/** Each name stands for what the first of the plans that asked for it found. `gone` has the paths of lost files. */
export function rewound(now: CatalogSnapshot, plans: readonly JobPlan[], gone: ReadonlySet<string>): PastCatalog {
  const bases = plans.flatMap(({ basis }) => basis ?? []).reverse();
  const [tables, objects, changed] = [new Map(now.tables), new Map(now.objects), [] as string[]];
  for (const [name, entry] of new Map(
    bases.flatMap((basis) => basis.tables.map((each) => [each.name, each] as const)),
  )) {
    const table = tableAsSeen(entry, now.tables.get(name));
    if (!entry.was) tables.delete(name);
    else if (table && !table.files.some(({ path }) => gone.has(path))) tables.set(name, table);
    else changed.push(name);
  }
  for (const { key, was } of bases.flatMap((basis) => basis.objects)) {
    if (was) objects.set(key, was);
    else objects.delete(key);
  }
  return { catalog: { ...catalogOf(), tables, objects, trash: now.trash }, changed };
}

export interface Past extends PastCatalog {
  /** The job's inputs. They stand in place of whatever has their paths now. */
  readonly files: readonly FileVersion[];
  /** Listings leave out the other files that are newer than this, and those that the job itself has written. */
  readonly time: number;
  readonly written: ReadonlySet<string>;
}

export async function pastOf(
  { job, statements }: JobRecord,
  now: CatalogSnapshot,
  volume: VolumeReader,
): Promise<Past> {
  const plans = statements.map(({ plan }) => plan);
  const asked = new Set(plans.flatMap(({ basis }) => basis?.tables.map(({ name }) => name) ?? []));
  const tables = [...rewound(now, plans, new Set()).catalog.tables.values()].filter(({ name }) => asked.has(name));
  const stored = new Set(tables.flatMap(({ files }) => files.map(({ path }) => path)));
  const isTables = ({ path }: FileVersion): boolean => path.startsWith(`${tableFolder}/`);
  // What the job's own statements have made is made again.
  const [inputs, earlier] = [[] as FileVersion[], [] as JobOutput[]];
  for (const plan of plans) {
    for (const file of filesReadBy(plan)) {
      if (isTables(file) ? stored.has(file.path) : !earlier.some((output) => belongsTo(output, file.path)))
        inputs.push(file);
    }
    earlier.push(...plan.outputs);
  }
  const gone = new Set((await goneAmong(inputs, volume)).map(({ path }) => path));
  const { catalog, changed } = rewound(now, plans, gone);
  const usersFiles = inputs.filter((file) => !isTables(file));
  const lost = usersFiles.filter(({ path }) => gone.has(path)).map(({ path }) => volume.describe(path));
  return {
    catalog,
    changed: [...changed.map((name) => `table ${name}`), ...lost],
    files: usersFiles.filter(({ path }) => !gone.has(path)),
    // With other inputs nothing is compared, and the job runs on all that there is now.
    time: lost.length > 0 ? Date.now() : (statements[0]?.started ?? job.submitted),
    written: new Set(job.outputs),
  };
}
