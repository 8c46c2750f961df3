// Turns the parts that vertices wrote into the files that a commit publishes.

import { createReadStream, createWriteStream, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { TableWrite } from "#lib/catalog/transaction.ts";
import { isRemote } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import {
  analysisWriteOf,
  claimOf,
  indexWriteOf,
  memberOf,
  type OutputParts,
  removalOf,
  tableWriteOf,
} from "#lib/plan/commit.ts";
import type { JobOutput, OutputPart, ReplacedFolder } from "#lib/plan/output.ts";
import { pathOfTarget } from "#lib/plan/output.ts";
import { progressWriteOf } from "#lib/plan/step.ts";
import { type UserFiles, userFilesOf } from "#lib/plan/user-files.ts";
import { immutableVersion, tableFolder } from "#lib/volume/folder-volume.ts";
import { normalizePath } from "#lib/volume/path.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";

type Reading = Pick<VolumeReader, "localPath" | "fetch">;

/** A whole file at a local path, and the path that it is to have. */
export interface NewFile {
  readonly location: string;
  readonly path: string;
}

export interface AssembledOutputs {
  readonly userFiles: NewFile[];
  readonly tableFiles: NewFile[];
  readonly tableWrites: TableWrite[];
  readonly replaced: ReplacedFolder[];
}

/** A path that each file or file set is sure to write, known before the job runs. Refuses an expiry. */
export function firstPaths(outputs: readonly JobOutput[]): string[] {
  return outputs.flatMap(({ target }) => {
    if (isRemote(pathOfTarget(target))) return [];
    if (target.kind === "file" && target.lifetimeMs !== undefined) {
      throw cannotWrite(target.path, "files in a plain folder do not expire").hinting(
        "leave out the expiry, or run the script on a cluster",
      );
    }
    if (target.kind === "file") return [normalizePath(target.path)];
    return target.kind === "file-set" ? [memberOf(normalizePath(target.pattern), 0)] : [];
  });
}

const copyChunkBytes = 2 ** 20;

async function concatenate(
  { parts, edited }: UserFiles["files"][number],
  volume: Reading,
  signal: AbortSignal | undefined,
): Promise<string> {
  const first = present(parts[0], "the first part of a file");
  const whole = first.kept ? `${present(parts.at(-1)).location}-whole` : first.location;
  for (const { location, kept } of first.kept ? parts : parts.slice(1)) {
    if (kept) await volume.fetch(present(edited), [kept], signal);
    const part = createReadStream(kept ? await volume.localPath(present(edited)) : location, {
      highWaterMark: copyChunkBytes,
      ...(kept && { start: kept.start, end: kept.end - 1 }),
    });
    await pipeline(part, createWriteStream(whole, { flags: "a" }), { signal });
    if (!kept) rmSync(location);
  }
  return whole;
}

export async function assembleOutputs(
  job: string,
  outputs: readonly JobOutput[],
  allParts: OutputParts,
  volume: Reading,
  signal: AbortSignal | undefined,
  isWanted: (path: string) => boolean = () => true,
): Promise<AssembledOutputs> {
  const { files, tableWrites, replaced } = userFilesOf(outputs, allParts, isWanted);
  const assembled: AssembledOutputs = { userFiles: [], tableFiles: [], tableWrites, replaced };
  for (const file of files)
    assembled.userFiles.push({ location: await concatenate(file, volume, signal), path: file.path });
  for (const [output, { target }] of outputs.entries()) {
    const parts = present(allParts[output], "an output's parts");
    const tableFile = ({ location }: OutputPart, part: number): { path: string; version: string } => {
      const path = `${tableFolder}/${job}-${output}-${part}.parquet`;
      assembled.tableFiles.push({ location, path });
      return { path, version: immutableVersion };
    };
    switch (target.kind) {
      case "analysis":
        assembled.tableWrites.push(analysisWriteOf(target, parts));
        break;
      case "progress":
        assembled.tableWrites.push(progressWriteOf(target, parts, allParts));
        break;
      case "claim":
        assembled.tableWrites.push(claimOf(target, parts));
        break;
      case "removal":
        assembled.tableWrites.push(removalOf(target, parts));
        break;
      case "table":
        assembled.tableWrites.push(tableWriteOf(target, parts, tableFile));
        break;
      case "index":
        assembled.tableWrites.push(indexWriteOf(target, parts, tableFile));
        break;
    }
  }
  return assembled;
}
