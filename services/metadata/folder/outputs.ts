// Turns the parts that vertices wrote into the files that a commit publishes.

import { createReadStream, createWriteStream, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { TableWrite } from "#lib/catalog/transaction.ts";
import { present } from "#lib/errors/assert.ts";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { canConcatenate } from "#lib/formats/format.ts";
import {
  analysisWriteOf,
  indexWriteOf,
  memberOf,
  type OutputParts,
  removalOf,
  splitFiles,
  tableWriteOf,
} from "#lib/plan/commit.ts";
import { folderWriteOf } from "#lib/plan/folder-write.ts";
import type { JobOutput, OutputPart, ReplacedFolder } from "#lib/plan/output.ts";
import { immutableVersion, tableFolder } from "#lib/volume/folder-volume.ts";
import { normalizePath } from "#lib/volume/path.ts";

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

async function concatenate(parts: readonly OutputPart[], signal: AbortSignal | undefined): Promise<string> {
  const whole = present(parts[0], "the first part of a file").location;
  for (const { location } of parts.slice(1)) {
    const part = createReadStream(location, { highWaterMark: copyChunkBytes });
    await pipeline(part, createWriteStream(whole, { flags: "a" }), { signal });
    rmSync(location);
  }
  return whole;
}

export async function assembleOutputs(
  job: string,
  outputs: readonly JobOutput[],
  allParts: OutputParts,
  signal: AbortSignal | undefined,
): Promise<AssembledOutputs> {
  const assembled: AssembledOutputs = { userFiles: [], tableFiles: [], tableWrites: [], replaced: [] };
  for (const [output, { target, format }] of outputs.entries()) {
    const parts = present(allParts[output], "an output's parts");
    const tableFile = ({ location }: OutputPart, part: number): { path: string; version: string } => {
      const path = `${tableFolder}/${job}-${output}-${part}.parquet`;
      assembled.tableFiles.push({ location, path });
      return { path, version: immutableVersion };
    };
    switch (target.kind) {
      case "result":
        break;
      case "file":
        if (parts.length > 1 && !canConcatenate(format)) throw internalError(`${target.path} has several writers`);
        assembled.userFiles.push({ location: await concatenate(parts, signal), path: normalizePath(target.path) });
        break;
      case "file-set":
        for (const [part, { location }] of parts.entries()) {
          assembled.userFiles.push({ location, path: memberOf(normalizePath(target.pattern), part) });
        }
        break;
      case "split":
        assembled.userFiles.push(...splitFiles(target.pattern, parts));
        break;
      case "folder": {
        const { files, replaced, tableWrites } = folderWriteOf(target, parts);
        assembled.userFiles.push(...files);
        assembled.replaced.push(...replaced);
        assembled.tableWrites.push(...tableWrites);
        break;
      }
      case "analysis":
        assembled.tableWrites.push(analysisWriteOf(target, parts));
        break;
      case "removal":
        assembled.tableWrites.push(removalOf(target, parts));
        break;
      case "count":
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
