// What a statement has left in each of its outputs, as files that can be read back.
import { posix } from "node:path";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { present } from "#lib/errors/assert.ts";
import { isMemberOf } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { type JobOutput, targetName } from "#lib/plan/output.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { Outcome, Shelf } from "./sandbox.ts";

export interface Piece extends FileVersion {
  /** What its place says of its rows: their partition, or the file that they were sent to. */
  readonly label: string;
}

export interface Content {
  readonly output: JobOutput;
  readonly pieces: readonly Piece[];
}

/** By a name for people, the positions of the outputs that hold rows. A table counts once, however often it is written. */
export function rowOutputs({ outputs }: JobPlan): Map<string, number> {
  const named = new Map<string, number>();
  let results = 0;
  for (const [at, { target }] of outputs.entries()) {
    if (target.kind === "result") named.set(results++ > 0 ? `result ${results}` : targetName(target), at);
    else if (
      !["index", "analysis", "removal", "claim", "count", "progress"].includes(target.kind) &&
      !("tombstones" in target)
    )
      named.set(targetName(target), at);
  }
  return named;
}

/** Whether the output can have written the file. */
export function belongsTo({ target }: JobOutput, path: string): boolean {
  switch (target.kind) {
    case "file":
      return path === normalizePath(target.path);
    case "file-set":
      return isMemberOf(normalizePath(target.pattern), path);
    case "folder":
      return isMemberOf(posix.join(posix.dirname(path), target.name), path);
    case "split": {
      const fixed = normalizePath(target.pattern).split(/\{[^}]*\}/);
      return new RegExp(`^${fixed.map((text) => text.replace(/\W/g, "\\$&")).join(".*")}$`, "s").test(path);
    }
    default:
      return false;
  }
}

export function fileContent(output: JobOutput, files: readonly FileVersion[]): Content {
  const { kind } = output.target;
  const labelOf = (path: string): string => (kind === "split" ? path : kind === "folder" ? posix.dirname(path) : "");
  const own = files.filter(({ path }) => belongsTo(output, path));
  return { output, pieces: own.map(({ path, size, version }) => ({ path, size, version, label: labelOf(path) })) };
}

export function tableContent(output: JobOutput, name: string, catalog: Pick<CatalogSnapshot, "tables">): Content {
  const files = catalog.tables.get(name)?.files.filter(({ tombstones }) => !tombstones) ?? [];
  return {
    output,
    pieces: files.map(({ path, size, version, partition }) => ({
      path,
      size,
      version,
      label: partition ? JSON.stringify(partition) : "",
    })),
  };
}

export function contentOf({ plan, parts, files, after }: Outcome, at: number, shelf: Shelf): Content {
  const output = present(plan.outputs[at]);
  if (output.target.kind === "table") return tableContent(output, output.target.name, after);
  if (output.target.kind !== "result") return fileContent(output, files);
  const pieces = present(parts[at]).map(({ location }, part) => shelf.add(location, `/result-${at}-${part}.jsonl`));
  return { output, pieces: pieces.map((piece) => ({ ...piece, label: "" })) };
}
