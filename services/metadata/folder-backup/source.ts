// A plain folder between two commits. Its files are held by keeping them open: a hard link would alter their change
// times, and so fail the jobs that are reading them.
import { closeSync, constants, fstatSync, openSync, read, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { promisify } from "node:util";
import { lastingCatalog, type SavedCatalog, withoutStaleSegments } from "#lib/backup/catalog.ts";
import { type BackupSource, type Moment, type SavedEntry, versionedFiles } from "#lib/backup/places.ts";
import { fileChanged } from "#lib/errors/codes/frontend.ts";
import { cannotRead, storeDamaged } from "#lib/errors/codes/store.ts";
import { isAbsent, reasonOf, systemCode } from "#lib/errors/system.ts";
import { immutableVersion } from "#lib/volume/folder-volume.ts";
import { isReservedName } from "#lib/volume/path.ts";
import type { FileVersion } from "#lib/volume/volume.ts";
import type { FolderStore } from "../folder/folder-store.ts";
import { entriesIn, entryAt, infoOf } from "../folder-files/entries.ts";
import { FolderFiles } from "../folder-files/folder-files.ts";
import type { CatalogView } from "../replica.ts";

/** Within the usual limit of open files. */
const maxHeld = 800;
const chunkBytes = 2 ** 20;

const readAt = promisify(read);

/** By path. */
type Found = Map<string, SavedEntry | "odd">;

interface Held {
  readonly descriptor: number;
  readonly modified: number;
}

function catalogIn({ state }: CatalogView): SavedCatalog {
  return lastingCatalog(state.tables.values(), state.objects.values());
}

export class FolderSource implements BackupSource {
  private readonly root: string;

  /** `excluded` is the real path of the backup itself, which may lie in the root. */
  constructor(
    private readonly store: FolderStore,
    private readonly excluded?: string,
  ) {
    this.root = store.volume.root;
  }

  async catalog(): Promise<SavedCatalog> {
    return catalogIn(await this.store.latest());
  }

  take(isCopied: (file: FileVersion) => boolean): Promise<Moment> {
    return new FolderFiles(this.store.volume).withoutChanges(async () => {
      let view = await this.store.latest();
      const found: Found = new Map();
      this.look("/", found);
      const held = new Map<string, Held>();
      const release = async (): Promise<void> => {
        for (const { descriptor } of held.values()) closeSync(descriptor);
        held.clear();
      };
      const hold = (paths: Iterable<string>): void => {
        const entries = [...paths].flatMap((path) => found.get(path) ?? []).filter((entry) => entry !== "odd");
        // Where they are too many to hold, the latest are the likeliest to be replaced.
        for (const file of versionedFiles(entries.sort((a, b) => b.modified - a.modified))) {
          const opened = held.size < maxHeld && !held.has(file.path) && !isCopied(file) && this.open(file);
          if (opened) held.set(file.path, opened);
        }
      };
      hold(found.keys());
      // Only what a commit has touched is looked at again, so a large folder does not have to stand still.
      for (let next = await this.store.latest(); next.position > view.position; next = await this.store.latest()) {
        const touched = [...(await this.store.pathsTouchedSince(view))];
        for (const path of touched) {
          const stale = held.get(path);
          if (stale) closeSync(stale.descriptor);
          held.delete(path);
          if (!path.split("/").some(isReservedName)) this.lookAgain(path, found);
        }
        hold(touched);
        view = next;
      }
      return {
        catalog: await this.withCurrentSegments(catalogIn(view), found),
        entries: [...found.values()].filter((entry) => entry !== "odd"),
        oddities: [...found].flatMap(([path, entry]) => (entry === "odd" ? path : [])),
        read: (file) => this.read(file, held.get(file.path)),
        release,
      };
    });
  }

  private async withCurrentSegments(catalog: SavedCatalog, found: Found): Promise<SavedCatalog> {
    const files = new Map<string, Partial<FileVersion> | undefined>();
    for (const { external, segments = [] } of catalog.tables)
      for (const { of } of external ? segments : []) files.set(of.path, await this.store.volume.stat(of.path));
    // The moment's own file may have been replaced since.
    const isSame = (path: string): boolean => {
      const seen = found.get(path);
      return seen !== "odd" && seen?.version === entryAt(this.root, path)?.version;
    };
    return withoutStaleSegments(catalog, (path) => (isSame(path) ? files.get(path) : undefined));
  }

  private look(folder: string, found: Found, above: readonly string[] = []): void {
    const real = realpathSync.native(join(this.root, folder));
    if (real === this.excluded) found.delete(folder);
    else if (above.includes(real)) found.set(folder, "odd");
    else {
      for (const { path } of entriesIn(this.root, folder, false))
        if (this.note(path, found)?.kind === "folder") this.look(path, found, [...above, real]);
    }
  }

  private lookAgain(path: string, found: Found): void {
    const folder = posix.dirname(path);
    if (folder !== "/" && !found.has(folder)) this.lookAgain(folder, found);
    if (this.note(path, found)?.kind === "folder") this.look(path, found);
  }

  private note(path: string, found: Found): SavedEntry | undefined {
    try {
      const stats = statSync(join(this.root, path), { bigint: true });
      const entry = { ...infoOf(path, stats), mode: Number(stats.mode) & 0o777 };
      found.set(path, stats.isFile() || stats.isDirectory() ? entry : "odd");
      return entry;
    } catch (error) {
      if (!isAbsent(error) && systemCode(error) !== "ELOOP") throw cannotRead(join(this.root, path), reasonOf(error));
      if (entryAt(this.root, path)) found.set(path, "odd");
      else found.delete(path);
      return undefined;
    }
  }

  /** Undefined if the file is no longer this one. */
  private open({ path, size, version }: FileVersion): Held | undefined {
    let descriptor: number;
    try {
      descriptor = openSync(join(this.root, path), constants.O_RDONLY | constants.O_NONBLOCK);
    } catch (error) {
      if (isAbsent(error) && version !== immutableVersion) return undefined;
      throw cannotRead(join(this.root, path), reasonOf(error));
    }
    const now = infoOf(path, fstatSync(descriptor, { bigint: true }));
    if (version === immutableVersion ? now.size === size : now.version === version)
      return { descriptor, modified: now.modified };
    closeSync(descriptor);
    if (version !== immutableVersion) return undefined;
    throw storeDamaged(join(this.root, path), `it has ${now.size} bytes, and the catalog says ${size}`);
  }

  private async *read(file: FileVersion, held: Held | undefined): AsyncIterable<Uint8Array> {
    const { path, size } = file;
    const local = join(this.root, path);
    const opened = held ?? this.open(file);
    if (!opened) throw fileChanged(local);
    try {
      for (let at = 0; at < size; ) {
        const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, size - at));
        const { bytesRead } = await readAt(opened.descriptor, chunk, 0, chunk.length, at);
        if (bytesRead === 0) throw fileChanged(local);
        at += bytesRead;
        yield chunk.subarray(0, bytesRead);
      }
      // An append leaves these bytes alone. Any other write in place is another program's.
      const now = infoOf(path, fstatSync(opened.descriptor, { bigint: true }));
      if (now.modified !== opened.modified && now.size <= size) throw fileChanged(local);
    } catch (error) {
      throw systemCode(error) ? cannotRead(local, reasonOf(error)) : error;
    } finally {
      if (!held) closeSync(opened.descriptor);
    }
  }
}
