// The catalog as a backup holds it, and the one transaction that brings it into an empty place.

import * as z from "zod/mini";
import type { CatalogChange } from "../catalog/change.ts";
import { positionOf } from "../catalog/counter.ts";
import { isTemporary } from "../catalog/names.ts";
import { type CatalogObject, catalogObjectSchema, objectKinds } from "../catalog/object.ts";
import { heldFiles, partitionKey, type Table, type TableDefinition, tableSchema } from "../catalog/table.ts";
import type { TableWrite, Transaction } from "../catalog/transaction.ts";
import { notEmpty } from "../errors/codes/backup.ts";
import { normalizePath } from "../volume/path.ts";
import type { FileVersion } from "../volume/volume.ts";

export const savedCatalogSchema = z.object({ tables: z.array(tableSchema), objects: z.array(catalogObjectSchema) });
export type SavedCatalog = z.infer<typeof savedCatalogSchema>;

/** The version that the user's file at a path has, if there is one. */
type VersionAt = (path: string) => string | undefined;

/** Less what is temporary or granted, and the logs of keyed tables, which hold none of their rows. */
export function lastingCatalog(tables: Iterable<Table>, objects: Iterable<CatalogObject>): SavedCatalog {
  const lasts = ({ home, owner }: Table | CatalogObject): boolean => !isTemporary(home) && owner === undefined;
  return { tables: [...tables].filter(lasts).map(({ log, ...table }) => table), objects: [...objects].filter(lasts) };
}

/** A restore ties each segment to the file at its path, so one whose file has changed since must stay behind. */
export function withoutStaleSegments(
  { tables, objects }: SavedCatalog,
  fileAt: (path: string) => Partial<FileVersion> | undefined,
): SavedCatalog {
  const isCurrent = ({ path, size, version }: FileVersion): boolean => {
    const file = fileAt(path);
    return file?.version === version && file.size === size;
  };
  const pruned = (table: Table): Table => ({ ...table, segments: table.segments?.filter(({ of }) => isCurrent(of)) });
  return { tables: tables.map((table) => (table.external ? pruned(table) : table)), objects };
}

/** A backup and a restore both number them in this order. */
export function tableFilesOf({ tables }: SavedCatalog): FileVersion[] {
  return tables.flatMap(heldFiles);
}

type Place = Pick<FileVersion, "path" | "version">;

/** A table's files and segments where `place` has put them. `versionOf` is asked about an external table's files. */
export function placedFiles(
  table: Table,
  place: (file: FileVersion) => Place,
  versionOf: (file: FileVersion) => string | undefined,
): Pick<Table, "files" | "segments"> {
  const places = new Map<string, Place>();
  const placed = <File extends FileVersion>(file: File): File => {
    places.set(file.path, place(file));
    return { ...file, ...places.get(file.path) };
  };
  const files = table.files.map(placed);
  const segments = table.segments?.map(placed).map(({ of, ...segment }) => ({
    ...segment,
    of: table.external ? { ...of, version: versionOf(of) ?? "" } : { ...of, ...places.get(of.path) },
  }));
  return { files, segments };
}

/** `place` says where each of `tableFilesOf` now lies. No path of the backup's own is taken for one. */
export function restoringChanges(
  saved: SavedCatalog,
  place: (number: number, table: Table) => Place,
  versionAt: VersionAt,
): Pick<Transaction, "catalogChanges" | "tableWrites"> {
  const { tables, objects } = lastingCatalog(saved.tables, saved.objects);
  const catalogChanges: CatalogChange[] = objectKinds
    .flatMap((kind) => objects.filter((object) => object.kind === kind))
    .map((object) => ({ kind: "create", object, ifPresent: "fail" }));
  const tableWrites: TableWrite[] = [];
  let count = 0;
  for (const table of tables) {
    const {
      version,
      files,
      segments,
      partitions = [],
      folders = {},
      analysis,
      drawn = {},
      progress,
      log,
      ...rest
    } = table;
    // A table's new kind of state stops the build here, until it is restored too.
    const definition: TableDefinition & Record<Exclude<keyof typeof rest, keyof TableDefinition>, never> = rest;
    const { name, id: tableId, revision, external } = definition;
    if (external) normalizePath(external.location);
    catalogChanges.push({ kind: "create-table", table: definition, ifNotExists: false });
    for (const { id: column, counter } of definition.columns) {
      if (!counter || !drawn[column]) continue;
      const [from, to] = [positionOf(counter, undefined), positionOf(counter, drawn[column])];
      catalogChanges.push({ kind: "draw", name, tableId, revision, column, from, to });
    }
    for (const partition of partitions) {
      const given = folders[partitionKey(partition)];
      const folder = given === undefined ? undefined : normalizePath(given);
      catalogChanges.push({ kind: "add-partition", name, tableId, partition, folder, ifNotExists: false });
    }
    const rows = placedFiles(
      table,
      () => place(count++, table),
      ({ path }) => versionAt(path),
    );
    tableWrites.push({ name, tableId, revision, ...rows, isRestored: true });
    if (analysis) tableWrites.push({ name, tableId, revision, files: [], analysis });
    if (progress)
      tableWrites.push({ name, tableId, revision, files: [], advance: { ...progress, after: 0, forgotten: [] } });
  }
  return { catalogChanges, tableWrites };
}

/** `paths` are of what lies at the top of the place. */
export function checkEmpty(
  place: string,
  { tables, objects }: SavedCatalog,
  paths: readonly string[],
  hint = "restore into a new folder or virtual cluster",
): void {
  const [held] = [
    ...tables.map(({ name }) => `the table "${name}"`),
    ...objects.map(({ kind, name }) => `the ${kind} "${name}"`),
    ...paths,
  ];
  if (held !== undefined) throw notEmpty(place, held).hinting(hint);
}
