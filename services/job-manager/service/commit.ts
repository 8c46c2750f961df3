import type { JobCommit } from "#lib/cluster/job.ts";
import { piecesOf } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import {
  analysisWriteOf,
  filesScannedBy,
  indexWriteOf,
  isMemberOf,
  memberOf,
  type OutputParts,
  removalOf,
  splitFiles,
  tableWriteOf,
} from "#lib/plan/commit.ts";
import { folderWriteOf } from "#lib/plan/folder-write.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { normalizePath } from "#lib/volume/path.ts";

export type Changes = Omit<JobCommit, "statement" | "last" | "stages" | "events">;

/** What a statement commits. Joining parts into a file moves no bytes. `holderOf` is unset if the rows are dropped. */
export function changesOf(
  { outputs, stages, catalogChanges }: Pick<JobPlan, "outputs" | "stages" | "catalogChanges">,
  allParts: OutputParts,
  holderOf: ((part: OutputPart) => string) | undefined,
): Changes {
  const changes: Changes = {
    files: [],
    fileSets: [],
    inputs: [],
    catalogChanges,
    tableWrites: [],
    tableFiles: {},
    results: [],
  };
  for (const [output, { target, fields }] of outputs.entries()) {
    const parts = present(allParts[output], "an output's parts");
    const tableFile = (part: OutputPart, at: number): { path: string; version: string } => {
      const key = `${output}-${at}`;
      changes.tableFiles[key] = piecesOf(part);
      return { path: key, version: key };
    };
    switch (target.kind) {
      case "result": {
        if (!holderOf) break;
        const held = parts.map((part) => ({
          worker: holderOf(part),
          name: part.location,
          rows: part.rows,
          bytes: part.bytes,
        }));
        changes.results.push({ fields, parts: held });
        break;
      }
      case "file":
        changes.files.push({
          path: normalizePath(target.path),
          pieces: parts.flatMap(piecesOf),
          lifetimeMs: target.lifetimeMs,
        });
        break;
      case "file-set": {
        const pattern = normalizePath(target.pattern);
        changes.fileSets.push(pattern);
        for (const [at, part] of parts.entries())
          changes.files.push({ path: memberOf(pattern, at), pieces: piecesOf(part) });
        break;
      }
      case "split":
        for (const part of splitFiles(target.pattern, parts))
          changes.files.push({ path: part.path, pieces: piecesOf(part) });
        break;
      case "folder": {
        const { files, replaced, tableWrites } = folderWriteOf(target, parts);
        for (const part of files) changes.files.push({ path: part.path, pieces: piecesOf(part) });
        changes.replaced = [...(changes.replaced ?? []), ...replaced];
        changes.tableWrites.push(...tableWrites);
        break;
      }
      case "analysis":
        changes.tableWrites.push(analysisWriteOf(target, parts));
        break;
      case "removal":
        changes.tableWrites.push(removalOf(target, parts));
        break;
      case "count":
        break;
      case "table":
        changes.tableWrites.push(tableWriteOf(target, parts, tableFile));
        break;
      case "index":
        changes.tableWrites.push(indexWriteOf(target, parts, tableFile));
        break;
    }
  }
  const written = new Set(changes.files.map(({ path }) => path));
  const isReplaced = (path: string): boolean =>
    written.has(path) || changes.fileSets.some((set) => isMemberOf(set, path));
  const replaced = stages.flatMap(filesScannedBy).filter(({ path }) => isReplaced(path));
  changes.inputs = replaced.map(({ path, size, version }) => ({ path, size, version }));
  return changes;
}
