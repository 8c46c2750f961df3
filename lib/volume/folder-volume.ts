import { accessSync, type BigIntStats, constants, readdirSync, realpathSync, statSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { cannotRead, inputChanged, storeDamaged } from "../errors/codes/store.ts";
import { isAbsent, reasonOf } from "../errors/system.ts";
import { isReservedName, normalizePath, storeFolderName } from "./path.ts";
import type { Entry, FileVersion, VolumeReader } from "./volume.ts";

export const tableFolder = `/${storeFolderName}/tables`;

/** A managed table's file never changes, and must stay valid when the root is copied to another disk. */
export const immutableVersion = "immutable";

/** Marks what a listing found but nobody can read, so that it fails only the jobs whose pattern matches it. */
const unreadableVersion = "unreadable";

/** The change time shows an edit even where a tool has put the modification time back. */
function versionOf({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return [ino, size, mtimeNs, ctimeNs].map((part) => part.toString(36)).join("-");
}

const prefixMark = "+";

const inodeOf = (version: string): string => version.slice(0, version.indexOf("-"));

/** A version that still holds when bytes are appended. Its reader must keep within `size`. */
export function asPrefix<File extends FileVersion>(file: File): File {
  return file.version === unreadableVersion ? file : { ...file, version: file.version + prefixMark };
}

/** Survives appends and renames. An inode's number alone is soon used again. */
export function identityOf({ version }: FileVersion, created = 0): string {
  return `${inodeOf(version)}-${created.toString(36)}`;
}

function stillHolds({ version, size }: FileVersion, now: FileVersion): boolean {
  if (!version.endsWith(prefixMark)) return version === now.version;
  return inodeOf(version) === inodeOf(now.version) && size <= now.size;
}

/** A plain folder as a volume. Its calls are synchronous inside: a trip to the thread pool costs more than a stat. */
export class FolderVolume implements VolumeReader {
  readonly root: string;

  constructor(root: string) {
    this.root = resolve(root);
  }

  async stat(path: string): Promise<Entry | undefined> {
    return this.entryAt(normalizePath(path));
  }

  async list(folder: string): Promise<Entry[]> {
    const parent = normalizePath(folder);
    const names = this.reading(parent, (local) => readdirSync(local)) ?? [];
    return names
      .filter((name) => !isReservedName(name))
      .sort()
      .map((name) => this.listed(posix.join(parent, name)));
  }

  async localPath(file: FileVersion): Promise<string> {
    if (file.version === immutableVersion) return this.tableFilePath(file);
    const entry = this.entryAt(normalizePath(file.path));
    if (!entry && file.version === unreadableVersion) {
      throw cannotRead(this.describe(file.path), "it is a broken link, or its name is not UTF-8");
    }
    const real = entry?.kind === "file" && stillHolds(file, entry) && this.readablePath(entry.path);
    if (!real) throw inputChanged(this.describe(file.path)).hinting("run the job again");
    return real;
  }

  /** The local file is the file itself. */
  async fetch(): Promise<void> {}

  describe(path: string): string {
    return join(this.root, path);
  }

  private tableFilePath({ path, size }: FileVersion): string {
    const entry = posix.dirname(path) === tableFolder ? this.entryAt(path) : undefined;
    if (entry?.kind === "file" && entry.size !== size) {
      throw storeDamaged(this.describe(path), `it has ${entry.size} bytes, and the catalog says ${size}`);
    }
    const real = entry && this.readablePath(path);
    if (!real) throw inputChanged(this.describe(path));
    return real;
  }

  private readablePath(path: string): string | undefined {
    return this.reading(path, (local) => {
      accessSync(local, constants.R_OK);
      return realpathSync.native(local);
    });
  }

  private listed(path: string): Entry {
    const unreadable: Entry = { kind: "file", path, size: 0, version: unreadableVersion };
    try {
      return this.entryAt(path) ?? unreadable;
    } catch {
      return unreadable;
    }
  }

  private entryAt(path: string): Entry | undefined {
    const stats = this.reading(path, (local) => statSync(local, { bigint: true, throwIfNoEntry: false }));
    if (!stats) return undefined;
    if (stats.isDirectory()) return { kind: "folder", path };
    if (!stats.isFile()) throw cannotRead(this.describe(path), "it is a pipe, socket or device, not a file");
    const times = { created: Number(stats.birthtimeMs), modified: Number(stats.mtimeMs) };
    return { kind: "file", path, size: Number(stats.size), version: versionOf(stats), ...times };
  }

  private reading<T>(path: string, read: (local: string) => T): T | undefined {
    try {
      return read(join(this.root, path));
    } catch (error) {
      if (isAbsent(error)) return undefined;
      throw cannotRead(this.describe(path), reasonOf(error));
    }
  }
}
