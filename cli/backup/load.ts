// Brings a backup into an empty place.
import { createHash } from "node:crypto";
import { type RestoreTarget, type SavedEntry, stagedFiles, stagedTableFile } from "#lib/backup/places.ts";
import { heldFiles } from "#lib/catalog/table.ts";
import { rereadable } from "#lib/client/upload.ts";
import { present } from "#lib/errors/assert.ts";
import { badBackup } from "#lib/errors/codes/backup.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { isAbsent, reasonOf, systemCode } from "#lib/errors/system.ts";
import { type Copy, copyAll } from "../commands/fs/transfer.ts";
import type { ArchiveReader } from "./archive.ts";
import { type Blob, blobPath, type Manifest } from "./manifest.ts";

interface Item extends Blob {
  readonly staged: string;
  /** What a message calls it. */
  readonly label: string;
}

function itemsOf({ entries, catalog, tableFiles }: Manifest): Item[] {
  const owners = catalog.tables.flatMap((table) => heldFiles(table).map(() => `part of the table "${table.name}"`));
  return [
    ...entries.flatMap(({ path, blob }) => (blob ? { ...blob, staged: stagedFiles + path, label: path } : [])),
    ...tableFiles.map((blob, at) => ({ ...blob, staged: stagedTableFile(at), label: present(owners[at]) })),
  ];
}

class BlobReader {
  constructor(private readonly archive: ArchiveReader) {}

  async check(item: Item): Promise<void> {
    const flaw = await this.archive
      .flawOf(blobPath(item.number), item.size)
      .catch((error) => Promise.reject(this.explained(item, error)));
    if (flaw) throw this.flaw(item, flaw);
  }

  /** Throws at the end if the bytes were not the right ones. */
  async *read(item: Item, signal: AbortSignal): AsyncIterable<Uint8Array> {
    const hash = createHash("sha256");
    try {
      const chunks = await this.archive.read(blobPath(item.number), item.size);
      if (!chunks) throw this.flaw(item, "is missing");
      for await (const chunk of chunks) {
        signal.throwIfAborted();
        hash.update(chunk);
        yield chunk;
      }
    } catch (error) {
      throw this.explained(item, error);
    }
    if (hash.digest("hex") !== item.sha256) throw this.flaw(item, "fails its checksum");
  }

  private flaw({ number, label }: Item, what: string): OrreryError {
    return badBackup(this.archive.name, `${blobPath(number)}, which holds ${label}, ${what}`);
  }

  private explained(item: Item, error: unknown): unknown {
    if (!systemCode(error)) return error;
    return this.flaw(item, isAbsent(error) ? "is missing" : `cannot be read: ${reasonOf(error)}`);
  }
}

/** Reads every byte, and changes nothing. */
export async function verifyBackup(archive: ArchiveReader, manifest: Manifest, stop: AbortSignal): Promise<void> {
  const [reader, items] = [new BlobReader(archive), itemsOf(manifest)];
  for (const item of items) await reader.check(item);
  const copyOf = (item: Item): Copy<void> => ({
    size: item.size,
    async run(metered, signal) {
      for await (const _ of metered(reader.read(item, signal)));
    },
  });
  await copyAll(items.map(copyOf), stop);
}

export async function loadBackup(
  archive: ArchiveReader,
  manifest: Manifest,
  target: RestoreTarget,
  stop: AbortSignal,
): Promise<void> {
  const [reader, items] = [new BlobReader(archive), itemsOf(manifest)];
  for (const item of items) await reader.check(item);
  const entries = manifest.entries.map(
    ({ blob, ...entry }): SavedEntry => ({ ...entry, kind: blob ? "file" : "folder", size: blob?.size ?? 0 }),
  );
  const copyOf = (item: Item): Copy<void> => ({
    size: item.size,
    run: (metered, signal) =>
      target.stage(
        item.staged,
        rereadable(() => metered(reader.read(item, signal))),
        signal,
      ),
  });
  try {
    const staged = await target.begin(entries, manifest.catalog);
    await copyAll(items.filter((item) => !staged.has(item.staged)).map(copyOf), stop);
    if (stop.aborted) throw cancelled();
    await target.commit(entries, manifest.catalog);
  } finally {
    await target.close();
  }
}
