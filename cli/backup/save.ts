// Writes a backup into a local folder.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { tableFilesOf } from "#lib/backup/catalog.ts";
import { type BackupSource, type Moment, versionedFiles } from "#lib/backup/places.ts";
import { present } from "#lib/errors/assert.ts";
import { notEmpty } from "#lib/errors/codes/backup.ts";
import { fileChanged } from "#lib/errors/codes/frontend.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import { sync, writeBytesSynced } from "#lib/volume/durable.ts";
import { abandonedIn, keepAlive, ownedName } from "#lib/volume/owner.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { type Copy, copyAll } from "../commands/fs/transfer.ts";
import { note } from "../output/streams.ts";
import { type Blob, blobPath, dataFolder, type Manifest, manifestName, manifestText } from "./manifest.ts";

/** Marks the folder as a backup under way, and in the end becomes its manifest. */
const draftPrefix = "unfinished-";
const maxRounds = 10;

const keyOf = ({ path, size, version }: FileVersion): string => `${version} ${size} ${path}`;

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

class Blobs {
  private readonly copied = new Map<string, Blob>();
  private count = 0;
  /** The latest file that changed before it was copied. */
  missed: OrreryError | undefined;

  constructor(private readonly folder: string) {}

  has(file: FileVersion): boolean {
    return this.copied.has(keyOf(file));
  }

  of(file: FileVersion): Blob {
    return present(this.copied.get(keyOf(file)));
  }

  copyOf(file: FileVersion, moment: Moment): Copy<unknown> {
    const { size } = file;
    const run: Copy<unknown>["run"] = async (metered, signal) => {
      const [number, hash] = [this.count++, createHash("sha256")];
      const local = join(this.folder, blobPath(number));
      mkdirSync(dirname(local), { recursive: true });
      async function* bytes(): AsyncIterable<Uint8Array> {
        let length = 0;
        for await (const chunk of metered(moment.read(file, signal))) {
          signal.throwIfAborted();
          hash.update(chunk);
          length += chunk.length;
          yield chunk;
        }
        if (length !== size) throw fileChanged(file.path);
      }
      try {
        await writeBytesSynced(local, bytes());
        this.copied.set(keyOf(file), { number, size, sha256: hash.digest("hex") });
      } catch (error) {
        if (!(error instanceof OrreryError) || error.code !== fileChanged.code) throw error;
        this.missed = error;
        rmSync(local);
      }
    };
    return { size, run };
  }

  /** Removes the copies of files that were replaced before the moment, and makes the rest durable. */
  async keep(files: readonly FileVersion[]): Promise<void> {
    const wanted = new Set(files.map(keyOf));
    const folders = new Set<string>();
    for (const [key, { number }] of this.copied) {
      const local = join(this.folder, blobPath(number));
      if (wanted.has(key)) folders.add(dirname(local));
      else rmSync(local);
    }
    for (const folder of [...folders, join(this.folder, dataFolder), this.folder]) await sync(folder);
  }
}

/** Where a moment cannot be held, each round copies what the one before has missed, until one moment is whole. */
async function copyMoment(source: BackupSource, blobs: Blobs, signal: AbortSignal): Promise<Manifest> {
  for (let round = 1; ; round++) {
    const moment = await source.take((file) => blobs.has(file));
    const time = Date.now();
    const { catalog, entries, oddities } = moment;
    const files = [...versionedFiles(entries), ...tableFilesOf(catalog)];
    const copies = files.filter((file) => !blobs.has(file)).map((file) => blobs.copyOf(file, moment));
    await copyAll(copies, signal).finally(moment.release);
    if (files.every((file) => blobs.has(file))) {
      await blobs.keep(files);
      note(
        ...oddities.map((path) => `leaving out ${path}, which is a broken or circular link, pipe, socket or device`),
      );
      const saved = entries.map(({ kind, path, size, version = "", modified, expires, mode }) => {
        return { path, modified, expires, mode, blob: kind === "file" ? blobs.of({ path, size, version }) : undefined };
      });
      return { time, entries: saved, catalog, tableFiles: tableFilesOf(catalog).map((file) => blobs.of(file)) };
    }
    if (round === maxRounds) throw present(blobs.missed).hinting("back up while less is being written");
  }
}

/** `open` is given the real path of the folder. */
export async function saveBackup(
  open: (folder: string) => Promise<BackupSource>,
  folder: string,
  signal: AbortSignal,
): Promise<Manifest> {
  try {
    const draft = claim(folder);
    const stopTouching = keepAlive(draft);
    try {
      const manifest = await copyMoment(await open(realpathSync.native(folder)), new Blobs(folder), signal);
      writeFileSync(draft, manifestText(manifest));
      await sync(draft);
      renameSync(draft, join(folder, manifestName));
      return manifest;
    } catch (error) {
      for (const path of [join(folder, dataFolder), draft]) rmSync(path, { recursive: true, force: true });
      throw error;
    } finally {
      stopTouching();
      await sync(folder);
    }
  } catch (error) {
    throw systemCode(error) ? cannotWrite(folder, reasonOf(error)) : error;
  }
}
