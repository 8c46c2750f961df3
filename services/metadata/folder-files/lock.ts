// One change at a time in a root. The lock is a folder with one file in it, which is named for its holder.
import {
  accessSync,
  constants,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { isAbsent, systemCode } from "#lib/errors/system.ts";
import { abandonedIn, ownedName } from "#lib/volume/owner.ts";
import { storeFolderName } from "#lib/volume/path.ts";

const patienceMs = 120_000;

export interface Lock {
  /** The holder's file. What it writes there is given to the next holder if it dies. */
  readonly file: string;
  /** What a dead holder had written. */
  readonly legacy: string;
  release(): void;
}

function lockFolder(root: string): string {
  return join(root, storeFolderName, "locks", "files");
}

function deadHolder(folder: string): string | undefined {
  if (!statSync(folder, { throwIfNoEntry: false })) return undefined;
  const booted = Date.now() - uptime() * 1000;
  const predatesBoot = (file: string): boolean =>
    (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? booted) < booted;
  const holders = readdirSync(folder).map((name) => join(folder, name));
  return abandonedIn(folder)[0] ?? holders.find(predatesBoot);
}

export function hasDeadHolder(root: string): boolean {
  try {
    return deadHolder(lockFolder(root)) !== undefined;
  } catch (error) {
    if (systemCode(error)) return false;
    throw error;
  }
}

/** False too where taking the lock would be the first change to the root. */
export function mayLock(root: string): boolean {
  try {
    accessSync(join(lockFolder(root), ".."), constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** False if another process was first. */
function renamed(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (isAbsent(error) || ["ENOTEMPTY", "EEXIST"].includes(systemCode(error) ?? "")) return false;
    throw error;
  }
}

export async function lock(root: string): Promise<Lock> {
  const folder = lockFolder(root);
  const name = ownedName();
  const file = join(folder, name);
  const release = (): void => rmSync(file, { force: true });
  const bid = join(folder, "..", name);
  mkdirSync(bid, { recursive: true });
  try {
    writeFileSync(join(bid, name), "");
    for (const deadline = performance.now() + patienceMs; performance.now() < deadline; await sleep(5)) {
      // A folder can be renamed onto an empty one, but not onto one that has a holder.
      if (renamed(bid, folder)) return { file, legacy: "", release };
      const dead = deadHolder(folder);
      if (!dead || !renamed(dead, file)) continue;
      for (const stale of abandonedIn(join(folder, ".."))) rmSync(stale, { recursive: true, force: true });
      return { file, legacy: readFileSync(file, "utf8"), release };
    }
    throw cannotWrite(root, "another command has been changing its files for minutes").hinting(
      `if none is running, empty ${folder}`,
    );
  } finally {
    rmSync(bid, { recursive: true, force: true });
  }
}
