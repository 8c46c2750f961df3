import { createHash, randomUUID } from "node:crypto";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { present } from "../errors/assert.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { KernelPool } from "../kernel/pool.ts";
import type { FileVersion, VolumeReader } from "../volume/volume.ts";

/** What a process reads files with. */
export interface Workspace {
  readonly volume: VolumeReader;
  readonly kernels: KernelPool;
  /** A private local folder that every kernel may use. */
  readonly scratch: string;
}

/** A kernel with access to some files. */
export interface FileIo {
  readonly kernel: Kernel;
  readonly signal: AbortSignal | undefined;
  /** A generated local name for one of the files. The kernel would read a user's own name as a glob. */
  pathOf(file: FileVersion): string;
  /** How a message names the file. */
  nameOf(file: FileVersion): string;
  /** An unused local name for a temporary file. */
  temporaryPath(): string;
}

export interface FileIoOptions {
  readonly signal?: AbortSignal | undefined;
  /** Where temporary files go, inside the workspace's scratch folder. Its owner removes them. */
  readonly temporaryFolder?: string;
}

export async function withFiles<T>(
  { volume, kernels, scratch }: Workspace,
  files: readonly FileVersion[],
  { signal, temporaryFolder = scratch }: FileIoOptions,
  work: (io: FileIo) => Promise<T>,
): Promise<T> {
  const targets = await Promise.all(files.map((file) => volume.localPath(file)));
  const links = new Map<string, string>();
  files.forEach((file, index) => {
    const target = present(targets[index]);
    // The kernel caches footers by name, so each version of a file has a name of its own.
    const link = join(scratch, `in-${createHash("sha1").update(`${target}\0${file.version}`).digest("hex")}`);
    if (!existsSync(link)) symlinkSync(target, link);
    links.set(file.path, link);
  });
  return kernels.use(targets, signal, (kernel) =>
    work({
      kernel,
      signal,
      pathOf: (file) => present(links.get(file.path), `the local name of ${file.path}`),
      nameOf: (file) => volume.describe(file.path),
      temporaryPath: () => join(temporaryFolder, randomUUID()),
    }),
  );
}
