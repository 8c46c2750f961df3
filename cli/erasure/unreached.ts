// Where the subjects may still be after an erasure.
import { isAmong } from "#lib/catalog/erasure.ts";
import { isTemporary } from "#lib/catalog/names.ts";
import type { Table } from "#lib/catalog/table.ts";
import { subjectsFolder } from "#lib/cluster/erasure.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { reuseFolder } from "#lib/plan/reuse.ts";
import { counted } from "#lib/text/amounts.ts";
import type { Files } from "#lib/volume/files.ts";
import { isWithin } from "#lib/volume/path.ts";
import { isStreamPath } from "#services/compiler/files/streams.ts";
import type { Unreached } from "./record.ts";
import type { Site } from "./site.ts";
import type { ChosenStreams } from "./streams.ts";

/** A folder may have millions, so files are counted by the folder at the top. */
async function otherFiles(site: Site, chosen: ReadonlySet<string>): Promise<{ streams: string[]; raw: string[] }> {
  const files: Files = site.files;
  const counts = { streams: [] as string[], raw: [] as string[] };
  const skipped = [subjectsFolder, ...(site.kind === "cluster" ? [reuseFolder, "/vc"] : [])];
  for await (const top of files.list("/")) {
    if (skipped.includes(top.path)) continue;
    const found = { streams: 0, raw: 0 };
    try {
      for await (const { kind, path } of top.kind === "file" ? [top] : files.list(top.path, { recursive: true }))
        if (kind === "file" && !chosen.has(path)) found[isStreamPath(path) ? "streams" : "raw"]++;
    } catch (error) {
      if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
      counts.raw.push(`${top.path} (not all of it can be listed)`);
    }
    for (const sort of ["streams", "raw"] as const)
      if (found[sort] > 0)
        counts[sort].push(top.kind === "file" ? top.path : `${top.path} (${counted(found[sort], "file")})`);
  }
  return counts;
}

export async function findUnreached(
  site: Site,
  column: string,
  tables: readonly Table[],
  { streams, paths }: ChosenStreams,
): Promise<Unreached[]> {
  const catalog = await site.catalog();
  const hasColumn = ({ columns }: Table): boolean =>
    columns.some(({ name }) => name.toLowerCase() === column.toLowerCase());
  const namesOf = (some: readonly Table[]): string[] => [...new Set(some.map(({ name }) => name))];
  const others = catalog.tables.filter((table) => !isAmong(tables, table) && !table.sequence);
  const otherwise = (test: (table: Table) => unknown): string[] => namesOf(others.filter(test));
  const trashed = catalog.trash.map(({ table }) => table).filter((table) => !isAmong(tables, table));
  const [chosen, hidden] = [new Set(paths), await site.hiddenTrash()];
  const files = await otherFiles(site, chosen);
  const fileTrash = (await site.files.listTrash()).filter(
    ({ path }) => !chosen.has(path) && !isWithin(path, subjectsFolder),
  );
  const found: Record<string, string[]> = {
    "tables with this column that were not named": otherwise(
      (table) => hasColumn(table) && !table.external && !table.view && !isTemporary(table.home),
    ),
    "temporary tables": otherwise((table) => isTemporary(table.home)),
    "external tables": otherwise((table) => table.external),
    "materialized views that were not refreshed": otherwise((table) => table.view),
    "other tables in the trash with this column": namesOf(trashed.filter(hasColumn)),
    "other structured streams": files.streams,
    "raw files": files.raw,
    "the rest of the trash of files": [
      ...new Set(fileTrash.map(({ path }) => path)),
      ...(hidden > 0 ? [`${hidden} of other users`] : []),
    ],
    "old range bounds, in job records and in streams that REFERENCE these": streams.flatMap(({ path, clustering }) =>
      clustering.partitioning?.kind === "range" ? path : [],
    ),
    "the bounds in the definitions of the partitions of": namesOf(tables.filter(({ divided }) => divided)),
    "partition values, and each file's lowest and highest key, in the catalog's log of": namesOf(
      tables.filter(({ partitionedBy, clustered }) => site.kind === "folder" && (partitionedBy ?? clustered)),
    ),
  };
  const always = [
    "records of jobs that are running, or that do not name both a subject and a target",
    "rows that were copied elsewhere: to tables without this column, other virtual clusters or other systems",
    "files in use by a job that outlasts the grace period, until it ends",
    "backups",
    ...(site.kind === "cluster"
      ? [
          "mirrors that were stopped, and the others until they have caught up and their own grace period is over",
          "nodes that are down, until they are back",
          "the services' logs, and earlier entries of the audit log",
        ]
      : []),
    "the file of subjects that you gave",
  ];
  return [
    ...Object.entries(found).flatMap(([what, names]) => (names.length > 0 ? { what, names } : [])),
    ...always.map((what) => ({ what, names: [] })),
  ];
}
