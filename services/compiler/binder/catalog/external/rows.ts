// The files of an external table, as a source of rows.
import type { Table, TableDefinition } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import type { Field } from "#lib/types/data-type.ts";
import { filesUnder, matchLocation } from "../../../files/file-set.ts";
import type { Binding, ResolvedSource } from "../../context.ts";
import { partitionColumns } from "../partitions.ts";
import { folderKeys, folderOf, inFolders, locationOf } from "./partitions.ts";

/** The columns that the files hold, by their names there. */
export function heldFields({ columns, partitionedBy = [] }: TableDefinition): Field[] {
  return columns.flatMap(({ id, name, source = name, type, nullable }) =>
    partitionedBy.includes(id) ? [] : { name: source, type, nullable },
  );
}

async function filesOfTable(table: Table, binding: Binding): Promise<ScanFile[]> {
  const { volume } = binding.surroundings.workspace;
  const { location, discovers } = present(table.external);
  // S3 has no empty folder, so a metastore's table without rows has none.
  if (binding.catalog.attachedTables.has(table.name) && !table.partitions && !(await volume.stat(locationOf(table))))
    return [];
  if (!table.partitionedBy) return matchLocation(volume, location);
  if (discovers) return inFolders(await matchLocation(volume, location), locationOf(table), folderKeys(table), binding);
  const found = (table.partitions ?? []).map(async (partition) =>
    (await filesUnder(volume, folderOf(table, partition))).map((file) => ({ ...file, virtualValues: partition })),
  );
  return (await Promise.all(found)).flat();
}

export async function externalSource(table: Table, binding: Binding): Promise<ResolvedSource> {
  const [keys, fields] = [partitionColumns(table), heldFields(table)];
  const inFileOrder = [...table.columns.filter((column) => !keys.includes(column)), ...keys];
  const { format } = present(table.external);
  return {
    name: table.name,
    columns: table.columns.map((column) => ({ name: column.name, field: inFileOrder.indexOf(column) })),
    source: { format, fields, virtualFields: folderKeys(table), files: await filesOfTable(table, binding) },
  };
}
