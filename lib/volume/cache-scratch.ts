import { readdirSync, realpathSync, rmSync } from "node:fs";
import { join, resolve, sep } from "node:path";

/** Removes what an earlier process left in its folder, except a cache that lies there. Returns the real path. */
export function emptyScratch(folder: string, cacheFolder: string): string {
  for (const name of readdirSync(folder)) {
    const holdsCache = join(resolve(cacheFolder), sep).startsWith(join(resolve(folder), name, sep));
    if (!holdsCache) rmSync(join(folder, name), { recursive: true, force: true });
  }
  return realpathSync(folder);
}
