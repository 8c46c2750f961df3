// The files of the user's that a job's parts become, wherever those lie.
import type { TableWrite } from "../catalog/transaction.ts";
import type { Registration } from "../connectors/hive/registration.ts";
import { present } from "../errors/assert.ts";
import { internalError } from "../errors/codes/evaluation.ts";
import { canConcatenate } from "../formats/format.ts";
import { normalizePath } from "../volume/path.ts";
import type { FileVersion } from "../volume/volume.ts";
import { memberOf, type OutputParts, splitFiles } from "./commit.ts";
import { folderWriteOf } from "./folder-write.ts";
import { type JobOutput, type OutputPart, pathOfTarget, type ReplacedFolder } from "./output.ts";

export interface UserFiles {
  /** Each is its parts, end to end. */
  readonly files: {
    readonly path: string;
    readonly parts: readonly OutputPart[];
    readonly lifetimeMs?: number | undefined;
    /** The file that it replaces, where it keeps some bytes of that. */
    readonly edited?: FileVersion | undefined;
  }[];
  /** `{*}` patterns, whose members go unless they are among `files`. */
  readonly fileSets: string[];
  readonly replaced: ReplacedFolder[];
  /** These two list new partitions, and are given for all outputs. */
  readonly tableWrites: TableWrite[];
  readonly registrations: Registration[];
}

export function userFilesOf(
  outputs: readonly JobOutput[],
  allParts: OutputParts,
  isWanted: (path: string) => boolean,
): UserFiles {
  const found: UserFiles = { files: [], fileSets: [], replaced: [], tableWrites: [], registrations: [] };
  for (const [output, { target, format }] of outputs.entries()) {
    const [parts, path] = [present(allParts[output], "an output's parts"), normalizePath(pathOfTarget(target))];
    const folder = target.kind === "folder" ? folderWriteOf(target, parts) : undefined;
    found.tableWrites.push(...(folder?.tableWrites ?? []));
    found.registrations.push(...(folder?.registrations ?? []));
    if (target.kind === "file" && isWanted(path)) {
      if (parts.length > 1 && !canConcatenate(format)) throw internalError(`${path} has several writers`);
      const ordered = target.edits ? parts.toSorted((a, b) => present(a.place) - present(b.place)) : parts;
      found.files.push({ path, parts: ordered, lifetimeMs: target.lifetimeMs, edited: target.edits?.file });
    }
    if (target.kind === "file-set" && isWanted(path)) {
      found.fileSets.push(path);
      found.files.push(...parts.map((part, at) => ({ path: memberOf(path, at), parts: [part] })));
    }
    // A partition's folder may lie in another system than its table's.
    const placed = folder?.files ?? (target.kind === "split" ? splitFiles(target.pattern, parts) : []);
    found.files.push(...placed.flatMap((part) => (isWanted(part.path) ? { path: part.path, parts: [part] } : [])));
    found.replaced.push(...(folder?.replaced.filter((each) => isWanted(each.folder)) ?? []));
  }
  return found;
}
