import type { JobCommit } from "#lib/cluster/job.ts";
import { piecesOf } from "#lib/cluster/worker-api.ts";
import { isRemote } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import {
  analysisWriteOf,
  claimOf,
  filesReadBy,
  indexWriteOf,
  isMemberOf,
  type OutputParts,
  removalOf,
  tableWriteOf,
} from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { progressWriteOf } from "#lib/plan/step.ts";
import { userFilesOf } from "#lib/plan/user-files.ts";

export type Changes = Omit<JobCommit, "statement" | "last" | "stages" | "events">;

/** What a statement commits. Joining parts into a file moves no bytes. `holderOf` is unset if the rows are dropped. */
export function changesOf(
  { outputs, stages, catalogChanges }: Pick<JobPlan, "outputs" | "stages" | "catalogChanges">,
  allParts: OutputParts,
  holderOf: ((part: OutputPart) => string) | undefined,
): Changes {
  const { files, fileSets, replaced, tableWrites } = userFilesOf(outputs, allParts, (path) => !isRemote(path));
  const changes: Changes = {
    files: files.map(({ parts, edited, ...file }) => ({
      ...file,
      pieces: parts.flatMap(piecesOf),
      ...(edited && { isEdit: true }),
    })),
    fileSets,
    replaced,
    inputs: [],
    catalogChanges,
    tableWrites,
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
      case "analysis":
        changes.tableWrites.push(analysisWriteOf(target, parts));
        break;
      case "progress":
        changes.tableWrites.push(progressWriteOf(target, parts, allParts));
        break;
      case "claim":
        changes.tableWrites.push(claimOf(target, parts));
        break;
      case "removal":
        changes.tableWrites.push(removalOf(target, parts));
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
  const overwritten = filesReadBy({ stages, outputs }).filter(({ path }) => isReplaced(path));
  changes.inputs = overwritten.map(({ path, size, version }) => ({ path, size, version }));
  return changes;
}
