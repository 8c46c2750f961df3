// What a commit does for an output into a folder of the user's, such as an external table's.

import { posix } from "node:path";
import { partitionPath, readsAsNull } from "../catalog/hive-paths.ts";
import { type Partition, partitionKey } from "../catalog/table.ts";
import type { TableWrite } from "../catalog/transaction.ts";
import { nullPartition, type Registration } from "../connectors/hive/registration.ts";
import { present } from "../errors/assert.ts";
import { cannotWrite, commitConflict } from "../errors/codes/store.ts";
import { checkSplitCount, memberOf } from "./commit.ts";
import type { FolderTarget, OutputPart, ReplacedFolder } from "./output.ts";

export interface FolderWrite {
  readonly files: (OutputPart & { readonly path: string })[];
  readonly replaced: ReplacedFolder[];
  readonly tableWrites: TableWrite[];
  readonly registrations: Registration[];
}

function folderOf({ path, keys = [], folders }: FolderTarget, partition: Partition): string {
  const odd = partition.find((value) => value !== null && readsAsNull(value));
  if (odd === undefined)
    return folders?.[partitionKey(partition)] ?? posix.join(path, partitionPath(keys, partition), ".");
  throw cannotWrite(path, `a folder cannot tell the partition value '${odd}' from null`).hinting(
    `write NULLIF(value, '${odd}'), or use a table without a LOCATION`,
  );
}

/** The files under each of the folders. */
function filesIn(folders: readonly string[], paths: readonly string[]): ReplacedFolder[] {
  const found = new Map(folders.map((folder) => [folder, [] as string[]]));
  for (const path of paths) {
    for (let above = path; above !== "/"; ) {
      above = posix.dirname(above);
      found.get(above)?.push(path);
    }
  }
  return [...found].map(([folder, files]) => ({ folder, files }));
}

export function folderWriteOf(target: FolderTarget, parts: readonly OutputPart[]): FolderWrite {
  checkSplitCount(parts.length, target.path);
  const { table, partition: fixed = [], seen } = target;
  // A folder without a file would say nothing of its columns.
  const filled = parts.filter(({ rows }) => rows > 0);
  const kept = filled.length > 0 || target.skipsEmpty ? filled : parts.slice(0, 1);
  const partitions = kept.map((part): Partition => (target.byPartition ? JSON.parse(present(part.path)) : fixed));
  const folders = partitions.map((partition) => folderOf(target, partition));
  const files = kept.map((part, at) => ({
    ...part,
    path: posix.join(present(folders[at]), memberOf(target.name, at)),
  }));
  const added = table?.listsPartitions ? partitions : [];
  const unlisted = new Map(
    partitions.filter((each) => !target.folders?.[partitionKey(each)]).map((each) => [partitionKey(each), each]),
  );
  const registered = [...unlisted.values()].map((partition) => ({
    values: partition.map((value) => value ?? nullPartition),
    folder: partitionPath(target.keys ?? [], partition),
  }));
  return {
    files,
    registrations:
      target.registered && target.keys
        ? [{ kind: "add-partitions", ...target.registered, partitions: registered }]
        : [],
    replaced: seen ? filesIn(folders, seen) : [],
    tableWrites: table ? [{ name: table.name, tableId: table.id, revision: table.revision, files: [], added }] : [],
  };
}

/** Rows that came meanwhile must not go unseen. */
export function checkUnchanged({ folder, files }: ReplacedFolder, found: readonly string[]): void {
  const seen = new Set(files);
  if (found.length !== seen.size || found.some((path) => !seen.has(path)))
    throw commitConflict(folder, "changed", "folder");
}
