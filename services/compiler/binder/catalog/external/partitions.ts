// The folders of an external table's partitions.

import { posix } from "node:path";
import { partitionPath } from "#lib/catalog/hive-paths.ts";
import { type Partition, partitionKey, type Table, type TableDefinition } from "#lib/catalog/table.ts";
import { pathOf } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { invalidQuery } from "#lib/errors/codes/compile.ts";
import { badFileSet } from "#lib/errors/codes/data.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import { filesUnder } from "../../../files/file-set.ts";
import { type PathValue, pathValues } from "../../../files/hive-layout.ts";
import { literal } from "../../../plan/expr.ts";
import type { FileReference } from "../../../syntax/ast.ts";
import type { Binding } from "../../context.ts";
import { describePartition, partitionColumns, partitionTexts } from "../partitions.ts";

/** The partition columns, by the names that the folders have. */
export function folderKeys(table: TableDefinition): Field[] {
  return partitionColumns(table).map(({ name, source = name, type, nullable }) => ({ name: source, type, nullable }));
}

export function locationOf({ external }: TableDefinition): string {
  return pathOf(present(external).location);
}

function usualFolder(table: TableDefinition, partition: Partition): string {
  return posix.join(
    locationOf(table),
    partitionPath(
      folderKeys(table).map(({ name }) => name),
      partition,
    ),
  );
}

export function folderOf(table: Table, partition: Partition): string {
  return table.folders?.[partitionKey(partition)] ?? usualFolder(table, partition);
}

export function refuseDiscovered({ external, name }: Table): void {
  if (!external?.discovers) return;
  throw invalidQuery(`the partitions of "${name}" are whichever folders it has`).hinting(
    "to choose them, create the table with PARTITION BY COLUMN",
  );
}

/** Each spelling of a key's values, as the catalog spells it. */
export async function canonical(
  key: Field,
  steps: readonly PathValue[],
  binding: Binding,
): Promise<Map<string | null, string | null>> {
  const { sqlLibrary } = await import("../../../functions/sql/library.ts");
  const distinct = [...new Map(steps.map((step) => [step.value, step])).values()];
  const convert = async (some: readonly PathValue[]): Promise<Partition> =>
    partitionTexts(
      some.map(({ value }) => sqlLibrary.assign({ ...literal(value, types.text), untyped: true }, key.type)),
      binding,
    );
  const texts = await convert(distinct).catch(async (error: unknown) => {
    for (const step of distinct) {
      await convert([step]).catch((cause: unknown) => {
        if (!(cause instanceof OrreryError) || binding.surroundings.signal?.aborted) throw cause;
        throw badFileSet(binding.surroundings.workspace.volume.describe(step.folder), cause.message);
      });
    }
    throw error;
  });
  return new Map(distinct.map(({ value }, at) => [value, texts[at] ?? null]));
}

/** Gives each file the values of its folders. One that lacks any is an error, since its rows would go unseen. */
export async function inFolders(
  files: readonly ScanFile[],
  location: string,
  keys: readonly Field[],
  binding: Binding,
): Promise<(ScanFile & { readonly folder: string })[]> {
  const steps = files.map(({ path }) => {
    const found = pathValues(path, location);
    return keys.map(({ name }) => {
      const step = found.find((each) => each.name.toLowerCase() === name.toLowerCase());
      if (step) return step;
      const { volume } = binding.surroundings.workspace;
      throw badFileSet(volume.describe(path), `it lies in no folder named ${name}=VALUE`).hinting(
        "move it into a partition, or out of the table's folder",
      );
    });
  });
  const known: Map<string | null, string | null>[] = [];
  for (const [at, key] of keys.entries())
    known.push(
      await canonical(
        key,
        steps.map((own) => present(own[at])),
        binding,
      ),
    );
  return files.map((file, index) => {
    const own = present(steps[index]);
    const folder = own.reduce((deepest, step) => (step.folder.length > deepest.length ? step.folder : deepest), "");
    return { ...file, folder, virtualValues: own.map(({ value }, at) => present(known[at]).get(value) ?? null) };
  });
}

/** The one folder of each partition that these files lie in, by `partitionKey`. */
export function foldersOf(
  table: Table,
  files: Awaited<ReturnType<typeof inFolders>>,
  binding: Binding,
): Map<string, string> {
  const { volume } = binding.surroundings.workspace;
  const folders = new Map<string, string>();
  for (const { folder, virtualValues } of files) {
    const other = folders.get(partitionKey(virtualValues)) ?? folder;
    if (other !== folder)
      throw badFileSet(
        volume.describe(folder),
        `it and ${volume.describe(other)} are both the partition ${describePartition(table, virtualValues)}`,
      );
    folders.set(partitionKey(virtualValues), folder);
  }
  return folders;
}

/** REPAIR PARTITION. */
export async function addFoundPartitions(table: Table, binding: Binding): Promise<void> {
  if (!table.external || table.external.discovers) return;
  const { catalog, surroundings } = binding;
  const location = locationOf(table);
  const listed = Object.values(table.folders ?? {});
  const isListed = ({ path }: ScanFile): boolean => listed.some((folder) => path.startsWith(`${folder}/`));
  const files = (await filesUnder(surroundings.workspace.volume, location)).filter((file) => !isListed(file));
  for (const [key, found] of foldersOf(table, await inFolders(files, location, folderKeys(table), binding), binding)) {
    const partition: Partition = JSON.parse(key);
    if (!catalog.hasPartition(table, partition)) {
      const folder = found === usualFolder(table, partition) ? undefined : found;
      catalog.change({
        kind: "add-partition",
        name: table.name,
        tableId: table.id,
        partition,
        folder,
        ifNotExists: true,
      });
    } else if (found !== folderOf(table, partition))
      binding.warnings.push(
        `${found} is not read: the partition ${describePartition(table, partition)} lies in ${folderOf(table, partition)}`,
      );
  }
}

/** Whether an insert might use the folder, or one in or above it, for another partition. */
async function isAnothersPlace(folder: string, table: Table, partition: Partition, binding: Binding): Promise<boolean> {
  const [location, keys] = [locationOf(table), folderKeys(table)];
  const probe = { path: posix.join(folder, "file"), size: 0, version: "", virtualValues: [] };
  const steps = folder.startsWith(posix.join(location, "/")) ? pathValues(probe.path, location) : [];
  const named = keys.filter((key) => steps.some(({ name }) => name.toLowerCase() === key.name.toLowerCase()));
  if (named.length < keys.length) return named.length > 0;
  const [found] = await inFolders([probe], location, keys, binding);
  return partitionKey(present(found).virtualValues) !== partitionKey(partition);
}

/** For ADD PARTITION. Undefined is the usual one. */
export async function folderFor(
  table: Table,
  partition: Partition,
  given: FileReference | undefined,
  binding: Binding,
): Promise<string | undefined> {
  if (given && !table.external) throw invalidQuery("only an external table's partition has a LOCATION").at(given.span);
  if (!table.external) return undefined;
  const folder = given ? pathOf(given.location) : usualFolder(table, partition);
  const { volume } = binding.surroundings.workspace;
  const entry = await volume.stat(folder);
  if (entry?.kind === "file") throw badFileSet(volume.describe(folder), "a partition's LOCATION is a folder");
  if (!entry) binding.warnings.push(`there is no folder ${volume.describe(folder)} yet, so the partition is empty`);
  if (!given) return undefined;
  const overlaps = (other: string): boolean => `${other}/`.startsWith(`${folder}/`) || folder.startsWith(`${other}/`);
  const others = (table.partitions ?? []).filter((other) => partitionKey(other) !== partitionKey(partition));
  if (`${locationOf(table)}/`.startsWith(`${folder}/`) || others.some((other) => overlaps(folderOf(table, other))))
    throw invalidQuery(`${folder} overlaps the folder of the table or of another partition`).at(given.span);
  if (await isAnothersPlace(folder, table, partition, binding))
    throw invalidQuery(`${folder} is named for another partition`).at(given.span);
  return folder;
}
