// Writes a backup.
import { createHash, type Hash } from "node:crypto";
import { tableFilesOf } from "#lib/backup/catalog.ts";
import { type BackupSource, type Moment, versionedFiles } from "#lib/backup/places.ts";
import { present } from "#lib/errors/assert.ts";
import { fileChanged } from "#lib/errors/codes/frontend.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import { type Copy, copyAll } from "../commands/fs/transfer.ts";
import { note } from "../output/streams.ts";
import type { ArchiveWriter } from "./archive.ts";
import { type Blob, blobPath, type Manifest, manifestText } from "./manifest.ts";

const maxRounds = 10;

const keyOf = ({ path, size, version }: FileVersion): string => `${version} ${size} ${path}`;

class Blobs {
  private readonly copied = new Map<string, Blob>();
  private count = 0;
  /** The latest file that changed before it was copied. */
  missed: OrreryError | undefined;

  constructor(private readonly archive: ArchiveWriter) {}

  has(file: FileVersion): boolean {
    return this.copied.has(keyOf(file));
  }

  of(file: FileVersion): Blob {
    return present(this.copied.get(keyOf(file)));
  }

  copyOf(file: FileVersion, moment: Moment): Copy<unknown> {
    const { size } = file;
    const run: Copy<unknown>["run"] = async (metered, signal) => {
      const number = this.count++;
      let hash: Hash | undefined;
      async function* bytes(): AsyncIterable<Uint8Array> {
        hash = createHash("sha256");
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
        await this.archive.write(blobPath(number), bytes, signal);
        this.copied.set(keyOf(file), { number, size, sha256: present(hash).digest("hex") });
      } catch (error) {
        if (!(error instanceof OrreryError) || error.code !== fileChanged.code) throw error;
        this.missed = error;
      }
    };
    return { size, run };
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

export async function saveBackup(source: BackupSource, archive: ArchiveWriter, signal: AbortSignal): Promise<Manifest> {
  const manifest = await copyMoment(source, new Blobs(archive), signal);
  const blobs = [...manifest.entries.flatMap(({ blob }) => blob ?? []), ...manifest.tableFiles];
  await archive.finish(manifestText(manifest), new Set(blobs.map(({ number }) => blobPath(number))));
  return manifest;
}
