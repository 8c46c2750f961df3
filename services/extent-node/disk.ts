// The port to a node's disk: one flat folder of files.
import { statfsSync } from "node:fs";
import { type FileHandle, open, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { isAbsent } from "#lib/errors/system.ts";
import { sync } from "#lib/volume/durable.ts";

export interface DiskFile {
  /** Fewer bytes where the file ends sooner. */
  read(position: number, length: number): Promise<Buffer>;
  write(position: number, chunks: readonly Buffer[]): Promise<void>;
  truncate(size: number): Promise<void>;
  size(): Promise<number>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

export interface Disk {
  list(): Promise<string[]>;
  /** 0 for a file that is not there. */
  sizeOf(name: string): Promise<number>;
  open(name: string): Promise<DiskFile | undefined>;
  /** Fails if the file exists. Its name is durable only after `syncNames`. */
  create(name: string): Promise<DiskFile>;
  remove(name: string): Promise<void>;
  syncNames(): Promise<void>;
  space(): { readonly freeBytes: number; readonly totalBytes: number };
}

function fileOf(handle: FileHandle): DiskFile {
  return {
    async read(position, length) {
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
      return buffer.subarray(0, bytesRead);
    },
    async write(position, chunks) {
      const { bytesWritten } = await handle.writev(chunks, position);
      // A write that fills the disk stops short without an error.
      if (bytesWritten < chunks.reduce((total, chunk) => total + chunk.length, 0)) {
        throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
      }
    },
    truncate: (size) => handle.truncate(size),
    size: async () => (await handle.stat()).size,
    sync: () => handle.datasync(),
    close: () => handle.close(),
  };
}

function unlessAbsent(error: unknown): undefined {
  if (!isAbsent(error)) throw error;
}

export function folderDisk(folder: string): Disk {
  return {
    list: () => readdir(folder),
    sizeOf: async (name) => (await stat(join(folder, name)).catch(unlessAbsent))?.size ?? 0,
    open: (name) => open(join(folder, name), "r+").then(fileOf, unlessAbsent),
    create: (name) => open(join(folder, name), "wx+", 0o600).then(fileOf),
    remove: (name) => rm(join(folder, name), { force: true }),
    syncNames: () => sync(folder),
    space() {
      const { bavail, blocks, bsize } = statfsSync(folder);
      return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
    },
  };
}
