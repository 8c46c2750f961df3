// The ports through which a backup leaves a plain folder or a virtual cluster, and enters one.
import type { Bytes } from "../http/request.ts";
import type { FileInfo } from "../volume/files.ts";
import type { FileVersion } from "../volume/volume.ts";
import type { SavedCatalog } from "./catalog.ts";

/** Only a plain folder has permissions. */
export type SavedEntry = FileInfo & { readonly mode?: number | undefined };

/** A place as it stood between two commits. */
export interface Moment {
  readonly catalog: SavedCatalog;
  readonly entries: readonly SavedEntry[];
  /** What is neither a file nor a folder. */
  readonly oddities: readonly string[];
  /** Fails with FILE_CHANGED where the file could not be held as it was. */
  read(file: FileVersion, signal: AbortSignal): AsyncIterable<Uint8Array>;
  release(): Promise<void>;
}

export interface BackupSource {
  catalog(): Promise<SavedCatalog>;
  /** A file that `isCopied` need not be held. */
  take(isCopied: (file: FileVersion) => boolean): Promise<Moment>;
}

/** Where a restore gathers, until its commit, the user's files and the tables' files by their numbers. */
export const stagedFiles = "/files";
export const stagedTableFile = (number: number): string => `/tables/${number}`;

export interface RestoreTarget {
  /** Refuses a place that is not empty. Gives the staged files that an interrupted restore has left whole. */
  begin(entries: readonly SavedEntry[], catalog: SavedCatalog): Promise<ReadonlySet<string>>;
  /** Nothing is kept if `bytes` throws. It can be read more than once. */
  stage(path: string, bytes: Bytes, signal: AbortSignal): Promise<void>;
  /** Shows all that was staged, and the catalog, at once. */
  commit(entries: readonly SavedEntry[], catalog: SavedCatalog): Promise<void>;
  close(): Promise<void>;
}

export function versionedFiles(entries: readonly SavedEntry[]): FileVersion[] {
  return entries.flatMap(({ kind, path, size, version = "" }) => (kind === "file" ? { path, size, version } : []));
}
