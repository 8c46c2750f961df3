// A folder for each entry. Its record is written first, and it counts once its content is there.
import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { cp, link } from "node:fs/promises";
import { dirname, join } from "node:path";
import { storeDamaged, storeTooNew } from "#lib/errors/codes/store.ts";
import { sync, writeSynced } from "#lib/volume/durable.ts";
import { type FileInfo, type TrashEntry, trashEntrySchema } from "#lib/volume/files.ts";
import { storeFolderName } from "#lib/volume/path.ts";

const formatVersion = 1;

function bytesAt(local: string): number {
  const stats = lstatSync(local);
  if (!stats.isDirectory()) return stats.isFile() ? stats.size : 0;
  return readdirSync(local).reduce((sum, name) => sum + bytesAt(join(local, name)), 0);
}

export const trashFolder = `/${storeFolderName}/trash`;

export function newEntryId(): string {
  return randomBytes(6).toString("hex");
}

/** Makes an entry's own folder, with its record. */
export async function beginEntry(own: string, entry: TrashEntry): Promise<void> {
  // What lay in a private folder must not become readable by being here.
  mkdirSync(own, { mode: 0o700 });
  await writeSynced(join(own, "entry.json"), JSON.stringify({ version: formatVersion, ...entry }));
}

/** Whoever changes it holds the root's lock. */
export class Trash {
  private readonly folder: string;
  private latest = 0;

  constructor(private readonly root: string) {
    this.folder = join(root, trashFolder);
  }

  contentOf({ id }: Pick<TrashEntry, "id">): string {
    return join(this.folder, id, "content");
  }

  list(): TrashEntry[] {
    return this.ids()
      .filter((id) => lstatSync(this.contentOf({ id }), { throwIfNoEntry: false }))
      .map((id) => this.read(id))
      .sort((a, b) => a.removed - b.removed);
  }

  /** `move` takes it from its place. `link` and `copy` leave a file there, to be replaced or changed. */
  async add({ kind, path }: FileInfo, how: "move" | "link" | "copy"): Promise<TrashEntry> {
    const local = join(this.root, path);
    // Entries of one millisecond keep their order.
    this.latest = Math.max(Date.now(), this.latest + 1);
    const entry = { id: newEntryId(), kind, path, size: bytesAt(local), removed: this.latest };
    const content = this.contentOf(entry);
    const own = dirname(content);
    const copy = async (): Promise<void> => {
      await cp(local, `${content}.part`, { verbatimSymlinks: true, preserveTimestamps: true });
      if (lstatSync(local).isFile()) await sync(`${content}.part`);
      renameSync(`${content}.part`, content);
    };
    mkdirSync(this.folder, { recursive: true });
    try {
      await beginEntry(own, entry);
      for (const folder of [own, this.folder]) await sync(folder);
      if (how === "move") renameSync(local, content);
      else await (how === "link" ? link(local, content).catch(copy) : copy());
    } catch (error) {
      this.delete(entry);
      throw error;
    }
    await sync(own);
    return entry;
  }

  delete({ id }: Pick<TrashEntry, "id">): void {
    const content = this.contentOf({ id });
    // A folder that is half deleted must not be restored as if it were whole.
    if (lstatSync(content, { throwIfNoEntry: false })) renameSync(content, `${content}.purged`);
    rmSync(dirname(content), { recursive: true, force: true });
  }

  /** Removes what killed commands left. */
  sweep(): void {
    for (const id of this.ids()) if (!lstatSync(this.contentOf({ id }), { throwIfNoEntry: false })) this.delete({ id });
  }

  /** Those of other users are theirs alone. */
  private ids(): string[] {
    const user = process.getuid?.() ?? 0;
    const isOwn = (id: string): boolean =>
      user === 0 || lstatSync(join(this.folder, id), { throwIfNoEntry: false })?.uid === user;
    return existsSync(this.folder)
      ? readdirSync(this.folder).filter((id) => /^[\da-f]{12}$/.test(id) && isOwn(id))
      : [];
  }

  private read(id: string): TrashEntry {
    const file = join(this.folder, id, "entry.json");
    let record: { version: number };
    try {
      record = JSON.parse(readFileSync(file, "utf8"));
      if (record.version <= formatVersion) return { ...trashEntrySchema.parse(record), id };
    } catch {
      throw storeDamaged(file, "it does not describe an entry of the trash");
    }
    throw storeTooNew(file, record.version, formatVersion);
  }
}
