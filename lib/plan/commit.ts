import { posix } from "node:path";
import { maxClaimedKeys } from "../catalog/keyed/log.ts";
import { type Partition, partitionKey, type TableFile } from "../catalog/table.ts";
import { type Segment, segmentVersion } from "../catalog/table-index.ts";
import type { TableWrite } from "../catalog/transaction.ts";
import { present } from "../errors/assert.ts";
import { limitExceeded } from "../errors/codes/compile.ts";
import { normalizePath } from "../volume/path.ts";
import type { FileVersion } from "../volume/volume.ts";
import type { JobPlan, Stage } from "./job-plan.ts";
import { editOf, type JobOutput, type OutputPart } from "./output.ts";

/** For each of a plan's outputs, the winning attempts' parts in the order of their stages and vertices. */
export type OutputParts = readonly (readonly OutputPart[])[];

/** The port through which a job manager publishes all of its job's outputs and catalog changes, or none. */
export interface Committer {
  /** A cancellation that comes after the commit is recorded has no effect. */
  commit(parts: OutputParts, signal: AbortSignal | undefined): Promise<void>;
}

export function filesScannedBy(stage: Stage): FileVersion[] {
  return stage.inputs.flatMap((input) => (input.kind === "files" ? input.scan.files : []));
}

/** What must be unchanged if the job replaces it. */
export function filesReadBy({ stages, outputs }: Pick<JobPlan, "stages" | "outputs">): FileVersion[] {
  return [...stages.flatMap(filesScannedBy), ...outputs.flatMap((output) => editOf(output)?.file ?? [])];
}

/** Whether a job does more than return rows. */
export function changesStore(plan: JobPlan): boolean {
  return (
    plan.catalogChanges.length > 0 ||
    plan.registrations !== undefined ||
    plan.outputs.some(({ target }) => target.kind !== "result")
  );
}

type FileOf = (part: OutputPart, index: number) => Pick<FileVersion, "path" | "version">;

function segmentOf(part: OutputPart, stored: ReturnType<FileOf>, { path, size, version }: FileVersion): Segment {
  return {
    ...stored,
    size: part.bytes,
    format: segmentVersion,
    index: present(part.segment),
    of: { path, size, version },
  };
}

export function indexWriteOf(
  { name, tableId, revision, files }: Extract<JobOutput["target"], { kind: "index" }>,
  parts: readonly OutputPart[],
  fileOf: FileOf,
): TableWrite {
  const indexed = new Map(files.map((file) => [file.path, file]));
  const segments = parts.map((part, at) => segmentOf(part, fileOf(part, at), present(indexed.get(present(part.path)))));
  return { name, tableId, revision, files: [], segments };
}

/** `fileOf` says where a part is stored. It is not asked about parts without rows, which the table does not keep. */
export function tableWriteOf(
  target: Extract<JobOutput["target"], { kind: "table" }>,
  parts: readonly OutputPart[],
  fileOf: FileOf,
): TableWrite {
  const { name, tableId, revision, replacesVersion, seen, tombstones, compactsFrom, removed } = target;
  const [files, segments]: [TableFile[], Segment[]] = [[], []];
  for (const [index, part] of parts.entries()) {
    const { rows, run } = part;
    if (part.segment) segments.push(segmentOf(part, fileOf(part, index), present(files.at(-1))));
    if (rows === 0) continue;
    const label: Partition | undefined = target.byPartition ? JSON.parse(present(part.path)) : undefined;
    const partition = label?.slice(0, run ? -1 : undefined) ?? target.partition;
    files.push({
      ...fileOf(part, index),
      size: part.bytes,
      rows,
      ...(run && { run }),
      ...(partition && { partition }),
      ...(tombstones && { tombstones }),
    });
  }
  const named = [target, ...files].flatMap(({ partition }) => (partition ? [partition] : []));
  const partitions = [...new Map(named.map((partition) => [partitionKey(partition), partition])).values()];
  const replaced =
    seen && partitions.map((partition) => ({ partition, seen: seen[partitionKey(partition)] ?? { count: 0 } }));
  const added = target.addsPartitions ? partitions : undefined;
  return {
    name,
    tableId,
    revision,
    replacesVersion,
    replaced,
    added,
    toTrash: true,
    ...(compactsFrom !== undefined && { compactsFrom, removed }),
    files,
    ...(segments.length > 0 && { segments }),
  };
}

export function analysisWriteOf(
  { name, tableId, revision, columns, draw }: Extract<JobOutput["target"], { kind: "analysis" }>,
  [part]: readonly OutputPart[],
): TableWrite {
  const [rows = 0, ...counts] = present(part?.counts, "an analysis");
  if (draw) {
    const [isCalled, high = 0, low = 0] = counts;
    const position = { last: String((BigInt(high) << 32n) + BigInt(low)), isCalled: isCalled === 1 };
    return {
      name,
      tableId,
      revision,
      files: [],
      draw: { ...draw, to: counts.length > 0 && rows > 0 ? position : rows },
    };
  }
  const distinct = Object.fromEntries(columns.map((id, at) => [id, present(counts[at])]));
  return { name, tableId, revision, files: [], analysis: { rows, distinct } };
}

export function removalOf(
  { name, tableId, revision, paths }: Extract<JobOutput["target"], { kind: "removal" }>,
  parts: readonly OutputPart[],
): TableWrite {
  const removed = parts.flatMap(({ counts }) => present(counts).map((at) => present(paths[at])));
  return { name, tableId, revision, files: [], removed };
}

export function claimOf(
  { name, tableId, revision, basedOn }: Extract<JobOutput["target"], { kind: "claim" }>,
  parts: readonly OutputPart[],
): TableWrite {
  const keys = parts.flatMap(({ counts }) => present(counts));
  return {
    name,
    tableId,
    revision,
    files: [],
    claim: { basedOn, keys: keys.length > maxClaimedKeys ? undefined : keys },
  };
}

const maxSplitFiles = 10_000;

export function checkSplitCount(files: number, pattern: string): void {
  if (files > maxSplitFiles) throw limitExceeded(`the number of files of the output ${pattern}`, maxSplitFiles);
}

/** The parts of a split output with their paths, in the order of those. */
export function splitFiles(pattern: string, parts: readonly OutputPart[]): (OutputPart & { path: string })[] {
  checkSplitCount(parts.length, pattern);
  return parts
    .map((part) => ({ ...part, path: normalizePath(present(part.path, "the path of a part")) }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The path of a file set's part. Padded, so that the order of the names is the order of the parts. */
export function memberOf(pattern: string, part: number): string {
  return posix.join(posix.dirname(pattern), posix.basename(pattern).replaceAll("{*}", String(part).padStart(5, "0")));
}

/** Whether an earlier OUTPUT to this pattern can have written the file. Others that match it are the user's own. */
export function isMemberOf(pattern: string, path: string): boolean {
  const start = posix.basename(pattern).indexOf("{*}");
  return [5, 6].some((digits) => {
    const number = posix.basename(path).slice(start, start + digits);
    return /^\d+$/.test(number) && memberOf(pattern, Number(number)) === path;
  });
}
