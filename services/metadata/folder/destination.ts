// Once an intent is published its renames must succeed, so whatever would stop one is refused here, beforehand.
import { accessSync, constants, lstatSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join, posix, relative, sep } from "node:path";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { isAbsent, reasonOf } from "#lib/errors/system.ts";
import { isMemberOf } from "#lib/plan/commit.ts";
import type { FolderVolume } from "#lib/volume/folder-volume.ts";
import { isReservedName } from "#lib/volume/path.ts";

export interface Destination {
  readonly path: string;
  /** The nearest folder above it that exists. */
  readonly folder: string;
  /** Its local path with the links among its folders followed. */
  readonly realPath: string;
  /** The permissions of the file that it replaces. */
  readonly mode: number | undefined;
}

const maxNameBytes = 255;
const stickyBit = 0o1000;

const followed = (path: string): Stats => statSync(path);
const unfollowed = (path: string): Stats => lstatSync(path);

function lookUp<T>(stat: (path: string) => T, path: string): T | undefined {
  try {
    return stat(path);
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

function inspect(volume: FolderVolume, path: string): Destination {
  const local = join(volume.root, path);
  const refuse = (reason: string): OrreryError => cannotWrite(local, reason);
  if (path.split("/").some((name) => Buffer.byteLength(name) > maxNameBytes)) throw refuse("name too long");

  let folder = posix.dirname(path);
  while (folder !== "/" && !lookUp(unfollowed, join(volume.root, folder))) folder = posix.dirname(folder);
  const localFolder = join(volume.root, folder);
  const folderStats = lookUp(followed, localFolder);
  if (!folderStats) throw refuse(`${localFolder} is a broken link`);
  if (!folderStats.isDirectory()) throw refuse(`${localFolder} is a file, not a folder`);
  accessSync(localFolder, constants.R_OK | constants.W_OK | constants.X_OK);

  const content = lookUp(followed, local);
  if (content?.isDirectory()) throw refuse("it is a folder");
  if (content && !content.isFile()) throw refuse("it is a pipe, socket or device, not a file");
  // Another job's commit may remove it at any moment.
  lookUp((file) => accessSync(file, constants.W_OK), local);
  const entry = lookUp(unfollowed, local);
  if (entry && folderStats.mode & stickyBit && ![0, entry.uid, folderStats.uid].includes(process.getuid?.() ?? 0)) {
    throw refuse("it belongs to another user");
  }

  const realPath = join(realpathSync.native(localFolder), posix.relative(folder, path));
  return { path, folder, realPath, mode: content && content.mode & 0o777 };
}

/** Checks that a file can be renamed to or from a path. */
export function destinationOf(volume: FolderVolume, path: string): Destination {
  try {
    return inspect(volume, path);
  } catch (error) {
    throw error instanceof OrreryError ? error : cannotWrite(volume.describe(path), reasonOf(error));
  }
}

/** Checks that a job's files can all be written, together, and that no link leads one of them into a store. */
export function checkDestinations(volume: FolderVolume, paths: readonly string[]): Destination[] {
  const destinations = paths.map((path) => destinationOf(volume, path));
  const realRoot = realpathSync.native(volume.root);
  const taken = new Set<string>();
  for (const { path, realPath } of destinations) {
    if (taken.has(realPath)) throw cannotWrite(volume.describe(path), "two of the job's outputs go there");
    if (relative(realRoot, realPath).split(sep).some(isReservedName))
      throw cannotWrite(volume.describe(path), "that folder is Orrery's own");
    taken.add(realPath);
  }
  for (const { path, realPath } of destinations) {
    for (let above = dirname(realPath); above !== dirname(above); above = dirname(above)) {
      if (taken.has(above)) throw cannotWrite(volume.describe(path), `the job also writes ${above} as a file`);
    }
  }
  return destinations;
}

/** The files that an earlier OUTPUT to this pattern can have written. */
export function membersOf(volume: FolderVolume, pattern: string): string[] {
  const folder = posix.dirname(pattern);
  const local = join(volume.root, folder);
  if (!lookUp(followed, local)) return [];
  return readdirSync(local, { withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map(({ name }) => posix.join(folder, name))
    .filter((path) => isMemberOf(pattern, path));
}
