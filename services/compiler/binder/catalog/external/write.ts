// Rows that go into a folder of the user's.
import { randomUUID } from "node:crypto";
import type { Partition, Table } from "#lib/catalog/table.ts";
import { present } from "#lib/errors/assert.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import type { WriteFormat } from "#lib/formats/format.ts";
import type { FolderTarget } from "#lib/plan/output.ts";
import { filesUnder } from "../../../files/file-set.ts";
import { fileEndingOf, writeFormatOf } from "../../../files/write-formats.ts";
import type { Binding } from "../../context.ts";
import { sinkOf, type Write } from "../../job.ts";
import type { Relation } from "../../scope.ts";
import { tableOutputter } from "../../user-code/formats.ts";
import { byPartition, partitionKeysOf } from "../partitions.ts";
import { mayBecomeFolder } from "./definition.ts";
import { folderKeys, folderOf, foldersOf, inFolders, locationOf } from "./partitions.ts";
import { heldFields } from "./rows.ts";

/** `replaceable` are the folders whose files the job may replace. */
export async function folderTarget(
  path: string,
  format: WriteFormat,
  replaceable: readonly string[],
  { surroundings }: Binding,
): Promise<FolderTarget> {
  const { volume } = surroundings.workspace;
  const entry = await volume.stat(path);
  if (entry ? entry.kind === "file" : !mayBecomeFolder(path))
    throw cannotWrite(volume.describe(path), "rows can be inserted only into a folder").hinting(
      "COPY ... TO writes one file",
    );
  if (path === "/") throw cannotWrite(volume.describe(path), "it is the root");
  const files = await Promise.all(replaceable.map((folder) => filesUnder(volume, folder)));
  const seen = replaceable.length > 0 ? [...new Set(files.flat().map((file) => file.path))] : undefined;
  // By time first, so that the files of a folder are read in the order of their inserts.
  const name = `part-${Date.now().toString(36)}-${randomUUID().slice(0, 8)}-{*}${fileEndingOf(format)}`;
  return { kind: "folder", path, name, seen };
}

/** Also where folders lie that the table does not list, so that an insert never makes a second one for a partition. */
async function knownFolders(table: Table, binding: Binding): Promise<Record<string, string> | undefined> {
  if (!table.external?.discovers) return table.folders;
  const [location, { volume }] = [locationOf(table), binding.surroundings.workspace];
  const files = await inFolders(await filesUnder(volume, location), location, folderKeys(table), binding);
  return Object.fromEntries(foldersOf(table, files, binding));
}

/** `partition` is the one that all rows belong to, if that is known. */
export async function externalWrite(
  rows: Relation,
  table: Table,
  { overwrite, partition }: { readonly overwrite: boolean; readonly partition: Partition | undefined },
  binding: Binding,
): Promise<Write> {
  const { format: read, discovers } = present(table.external);
  const [fields, keys, path] = [heldFields(table), partitionKeysOf(rows, table), locationOf(table)];
  const format = tableOutputter(read, fields, binding) ?? writeFormatOf(read, fields);
  const folders = await knownFolders(table, binding);
  const replaceable = partition
    ? [folderOf({ ...table, folders }, partition)]
    : [path, ...Object.values(table.folders ?? {})];
  const held = rows.columns.filter((_, at) => !table.partitionedBy?.includes(present(table.columns[at]).id));
  const sink = sinkOf({ ...rows, columns: held });
  const isSpread = keys.length > 0 && !partition;
  const target: FolderTarget = {
    ...(await folderTarget(path, format, overwrite ? replaceable : [], binding)),
    ...(keys.length > 0 && {
      keys: folderKeys(table).map(({ name }) => name),
      folders,
      partition,
      byPartition: isSpread,
    }),
    table: { name: table.name, id: table.id, revision: table.revision, listsPartitions: keys.length > 0 && !discovers },
  };
  return { sink: isSpread ? byPartition(sink, keys, binding) : sink, output: { format, fields, target } };
}
