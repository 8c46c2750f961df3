import {
  createReadStream,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { notEmpty } from "#lib/errors/codes/backup.ts";
import { isAbsent } from "#lib/errors/system.ts";
import { sync, writeBytesSynced } from "#lib/volume/durable.ts";
import { abandonedIn, keepAlive, ownedName } from "#lib/volume/owner.ts";
import { smallFileBytes } from "../commands/fs/transfer.ts";
import type { ArchiveReader, ArchiveWriter } from "./archive.ts";
import { dataFolder, manifestName } from "./manifest.ts";

/** Marks the folder as a backup under way, and in the end becomes its manifest. */
const draftPrefix = "unfinished-";

/** Takes the folder, which may hold what a killed backup has left. Returns the draft's path. */
function claim(folder: string): string {
  mkdirSync(folder, { recursive: true });
  const dead = abandonedIn(folder, draftPrefix);
  const draft = join(folder, ownedName(draftPrefix));
  // Made before looking, so that of two backups at once at least one sees the other.
  writeFileSync(draft, "", { mode: 0o600 });
  const known = [draft, ...dead, ...(dead.length > 0 ? [dataFolder] : [])].map((path) => basename(path));
  const other = readdirSync(folder).find((name) => !known.includes(name));
  if (other !== undefined) {
    rmSync(draft);
    throw notEmpty(folder, other).hinting("give each backup a new folder");
  }
  for (const path of [join(folder, dataFolder), ...dead]) rmSync(path, { recursive: true, force: true });
  // It may hold files that only their owner could read.
  mkdirSync(join(folder, dataFolder), { mode: 0o700 });
  return draft;
}

export function localWriter(folder: string): ArchiveWriter {
  const draft = claim(folder);
  const [stopTouching, written] = [keepAlive(draft), new Set<string>()];
  return {
    realPath: realpathSync.native(folder),
    async write(name, bytes) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      written.add(name);
      await writeBytesSynced(join(folder, name), bytes());
    },
    async finish(manifest, kept) {
      for (const name of written) if (!kept.has(name)) rmSync(join(folder, name), { force: true });
      for (const each of [...new Set([...kept].map(dirname)), dataFolder, "."]) await sync(join(folder, each));
      writeFileSync(draft, manifest);
      await sync(draft);
      renameSync(draft, join(folder, manifestName));
    },
    async close() {
      stopTouching();
      if (!existsSync(join(folder, manifestName)))
        for (const path of [join(folder, dataFolder), draft]) rmSync(path, { recursive: true, force: true });
      await sync(folder);
    },
  };
}

export function localReader(folder: string): ArchiveReader {
  return {
    name: folder,
    async flawOf(name, size) {
      const local = join(realpathSync.native(folder), name);
      const stats = lstatSync(local);
      // A link would bring in one of this machine's own files.
      if (!stats.isFile() || realpathSync.native(local) !== local) return "is not a plain file";
      return stats.size === size ? undefined : `has ${stats.size} bytes in place of ${size}`;
    },
    async read(name, size = 0) {
      const local = join(folder, name);
      if (size > smallFileBytes) return createReadStream(local, { highWaterMark: 2 ** 20 });
      return readFile(local).then(
        (bytes) => [bytes],
        (error) => (isAbsent(error) ? undefined : Promise.reject(error)),
      );
    },
  };
}
