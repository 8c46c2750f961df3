import { randomBytes } from "node:crypto";
import { existsSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const ballastBytes = 8 * 2 ** 20;

/** Space that is set aside for when something else fills the disk, since making room takes a record too. */
export class Ballast {
  constructor(private readonly path: string) {}

  /** Takes the space, once there is plenty. */
  keep(): void {
    if (existsSync(this.path)) return;
    const { bavail, bsize } = statfsSync(dirname(this.path));
    // Random, so that no file system stores it in less.
    if (bavail * bsize > 2 * ballastBytes) writeFileSync(this.path, randomBytes(ballastBytes));
  }

  /** False if it has been given up already. */
  release(): boolean {
    const wasKept = existsSync(this.path);
    rmSync(this.path, { force: true });
    return wasKept;
  }
}
