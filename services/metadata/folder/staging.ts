import { mkdirSync, readdirSync, readlinkSync, realpathSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { isAbsent, reasonOf, systemCode } from "#lib/errors/system.ts";
import { keepAlive, ownedName } from "#lib/volume/owner.ts";
import { storeFolderName } from "#lib/volume/path.ts";

export const stagingRoot = `/${storeFolderName}/staging`;

const outpostPrefix = `${storeFolderName}-staged-`;
const pointerPrefix = "outpost-";

/** Retries, since another process may be finishing the same intent and moving files in. */
export function removeFolder(local: string): void {
  rmSync(local, { recursive: true, force: true, maxRetries: 5, retryDelay: 5 });
}

/** Removes a staging folder with its outposts. */
export function removeStaging(local: string): void {
  try {
    for (const name of readdirSync(local).filter((name) => name.startsWith(pointerPrefix))) {
      const outpost = readlinkSync(join(local, name));
      if (basename(outpost) === outpostPrefix + basename(local)) removeFolder(outpost);
    }
  } catch (error) {
    if (!isAbsent(error)) throw error;
  }
  removeFolder(local);
}

function canRename(fromFolder: string, toFolder: string): boolean {
  if (statSync(fromFolder).dev !== statSync(toFolder).dev) return false;
  try {
    // Two mounts of one device refuse too, and say so before they look for the file.
    renameSync(join(fromFolder, "no-such-file"), join(toFolder, `${outpostPrefix}probe`));
    return true;
  } catch (error) {
    return systemCode(error) !== "EXDEV";
  }
}

/**
 * Where one job's files wait for its commit: a folder in the store, and a hidden outpost on each other file system that
 * the job writes to, since a rename cannot cross from one to another. Paths start at the root.
 */
export class Staging {
  readonly home: string;
  private readonly name = ownedName();
  private readonly outposts: string[] = [];
  private readonly nearest = new Map<string, string>();
  private readonly stopTouching: () => void;

  constructor(private readonly root: string) {
    this.home = posix.join(stagingRoot, this.name);
    try {
      mkdirSync(join(root, this.home), { recursive: true });
    } catch (error) {
      throw cannotWrite(join(root, storeFolderName), reasonOf(error));
    }
    this.stopTouching = keepAlive(join(root, this.home));
  }

  /** The home comes last: it is what records the outposts. */
  get folders(): string[] {
    return [...this.outposts, this.home];
  }

  /** The staging folder from which a file can be renamed into an existing folder. */
  near(folder: string): string {
    const staging =
      this.nearest.get(folder) ??
      this.folders.find((candidate) => canRename(join(this.root, candidate), join(this.root, folder))) ??
      this.addOutpost(folder);
    this.nearest.set(folder, staging);
    return staging;
  }

  /** Leaves the folders to whoever finishes the intent or sweeps. */
  abandon(): void {
    this.stopTouching();
  }

  remove(): void {
    this.abandon();
    removeStaging(join(this.root, this.home));
  }

  private addOutpost(folder: string): string {
    const name = outpostPrefix + this.name;
    const local = join(realpathSync.native(join(this.root, folder)), name);
    symlinkSync(local, join(this.root, this.home, pointerPrefix + this.outposts.length));
    mkdirSync(local);
    const outpost = posix.join(folder, name);
    this.outposts.push(outpost);
    return outpost;
  }
}
