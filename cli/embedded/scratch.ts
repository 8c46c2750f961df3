import { mkdirSync, realpathSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf } from "#lib/errors/system.ts";
import { abandonedIn, keepAlive, ownedName } from "#lib/volume/owner.ts";

const prefix = "orrery-";

function remove(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3, retryDelay: 10 });
}

/** A private folder for spill, shuffle and results. It lies outside the root, which may be read-only. */
export class Scratch {
  readonly path: string;
  private readonly stopTouching: () => void;

  constructor() {
    try {
      this.path = join(realpathSync.native(tmpdir()), ownedName(prefix));
      mkdirSync(this.path, { mode: 0o700 });
    } catch (error) {
      throw cannotWrite(tmpdir(), reasonOf(error)).hinting("set TMPDIR to a folder for temporary files");
    }
    this.stopTouching = keepAlive(this.path);
  }

  static sweep(): void {
    for (const folder of abandonedIn(tmpdir(), prefix)) remove(folder);
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.path);
    return bavail * bsize;
  }

  remove(): void {
    this.stopTouching();
    remove(this.path);
  }
}
