import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { present } from "../errors/assert.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { KernelPool } from "../kernel/pool.ts";
import type { ByteRange, FileVersion, VolumeReader } from "../volume/volume.ts";
import type { UserWriteFormat } from "./format.ts";
import type { DecodedCopies } from "./parquet/decoded/copies.ts";
import type { Rows } from "./write.ts";

/** What a process reads files with. */
export interface Workspace {
  readonly volume: VolumeReader;
  readonly kernels: KernelPool;
  /** A private local folder that every kernel may use. */
  readonly scratch: string;
  readonly decoded?: DecodedCopies | undefined;
}

/** A kernel with access to some files. */
export interface FileIo {
  readonly kernel: Kernel;
  readonly signal: AbortSignal | undefined;
  readonly decoded?: DecodedCopies | undefined;
  /** Set where what is scanned meets other rows in a join. */
  readonly isJoined?: boolean | undefined;
  /** A generated local name for one of the files. The kernel would read a user's own name as a glob. */
  pathOf(file: FileVersion): string;
  /** Whatever is read under that name, here or by the kernel, must be fetched first. */
  fetch(file: FileVersion, ranges: readonly ByteRange[]): Promise<void>;
  /** How a message names the file. */
  nameOf(file: FileVersion): string;
  /** An unused local name for a temporary file. */
  temporaryPath(): string;
  /** Only in the process that runs the user's code. */
  runOutputter?(rows: Rows, format: UserWriteFormat, io: FileIo): Promise<number>;
}

/** How many files a reader fetches from at once. */
export const concurrentFetches = 64;

export interface FileIoOptions {
  readonly signal?: AbortSignal | undefined;
  /** Where temporary files go, inside the workspace's scratch folder. Its owner removes them. */
  readonly temporaryFolder?: string;
}

/** The kernel caches footers by name, so each version of a file has a name of its own. */
function linkTo(target: string, { version }: FileVersion, scratch: string): string {
  const link = join(scratch, `in-${createHash("sha1").update(`${target}\0${version}`).digest("hex")}`);
  if (!existsSync(link)) symlinkSync(target, link);
  return link;
}

export async function withFiles<T>(
  { volume, kernels, scratch, decoded }: Workspace,
  files: readonly FileVersion[],
  { signal, temporaryFolder = scratch }: FileIoOptions,
  work: (io: FileIo) => Promise<T>,
): Promise<T> {
  const targets = await Promise.all(files.map((file) => volume.localPath(file)));
  const links = new Map<string, string>();
  files.forEach((file, index) => {
    const target = present(targets[index]);
    links.set(file.path, volume.cached ? target : linkTo(target, file, scratch));
  });
  return kernels.use(targets, signal, (kernel) =>
    work({
      kernel,
      signal,
      decoded,
      pathOf: (file) => present(links.get(file.path), `the local name of ${file.path}`),
      fetch: (file, ranges) => volume.fetch(file, ranges, signal),
      nameOf: (file) => volume.describe(file.path),
      temporaryPath() {
        mkdirSync(temporaryFolder, { recursive: true });
        return join(temporaryFolder, randomUUID());
      },
    }),
  );
}

/** As `withFiles`, with a temporary folder that is removed afterwards. */
export async function withScratch<T>(
  workspace: Workspace,
  files: readonly FileVersion[],
  signal: AbortSignal | undefined,
  work: (io: FileIo) => Promise<T>,
): Promise<T> {
  const temporaryFolder = await mkdtemp(join(workspace.scratch, "describe-"));
  try {
    return await withFiles(workspace, files, { signal, temporaryFolder }, work);
  } finally {
    await rm(temporaryFolder, { recursive: true, force: true });
  }
}
