import { lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join, posix, relative, sep } from "node:path";
import pLimit from "p-limit";
import { present } from "#lib/errors/assert.ts";
import { alreadyExists, appendConflict, notFound } from "#lib/errors/codes/cluster.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { needsCluster } from "#lib/errors/codes/frontend.ts";
import { badPath, cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf, systemCode } from "#lib/errors/system.ts";
import type { Bytes } from "#lib/http/request.ts";
import { sync } from "#lib/volume/durable.ts";
import type {
  Appended,
  AppendOptions,
  ChangeOptions,
  FileInfo,
  Files,
  Health,
  PlaceOptions,
  ReadOptions,
  TrashEntry,
  WriteOptions,
} from "#lib/volume/files.ts";
import type { FolderVolume } from "#lib/volume/folder-volume.ts";
import { abandonedIn, ownedName } from "#lib/volume/owner.ts";
import { isReservedName, isWithin, normalizePath } from "#lib/volume/path.ts";
import { checkDestinations, type Destination } from "../folder/destination.ts";
import { appendInPlace, holds, undoTornAppend } from "./append.ts";
import { entriesIn, entryAt, existingAt, readAt } from "./entries.ts";
import { type Lock, lock, mayLock } from "./lock.ts";
import { Trash } from "./trash.ts";

const stagedPrefix = ".orrery-staged-file-";

/** A plain folder has nowhere to keep these. */
function refuseUnkept({ lifetimeMs, key, requestId }: WriteOptions & AppendOptions): void {
  if (lifetimeMs !== undefined) throw needsCluster("expiry");
  if (key !== undefined) throw needsCluster("an append with a key").hinting("in a plain folder, give its offset");
  if (requestId !== undefined) throw needsCluster("an idempotency key");
}

/** The Files port on a plain folder. Bytes are staged and synced beside their target, then placed under a lock. */
export class FolderFiles implements Files {
  private readonly root: string;
  private readonly trash: Trash;
  private readonly inTurn = pLimit(1);
  private readonly swept = new Set<string>();

  constructor(private readonly volume: FolderVolume) {
    this.root = volume.root;
    this.trash = new Trash(volume.root);
  }

  /** Takes over the lock of a dead process, and tidies up after it. */
  recover(): Promise<void> {
    return this.changing("/", async () => undefined);
  }

  /** No file command changes anything during `work`, unless this user may not take the lock or nobody ever has. */
  withoutChanges<T>(work: () => Promise<T>): Promise<T> {
    return mayLock(this.root) ? this.changing("/", work) : work();
  }

  describe(path: string): string {
    return this.volume.describe(path);
  }

  async stat(path: string): Promise<FileInfo | undefined> {
    return entryAt(this.root, normalizePath(path));
  }

  async *list(path: string, options?: { readonly recursive?: boolean | undefined }): AsyncIterable<FileInfo> {
    const info = existingAt(this.root, normalizePath(path));
    yield* info.kind === "file" ? [info] : entriesIn(this.root, info.path, options?.recursive ?? false);
  }

  async read(path: string, options?: ReadOptions): ReturnType<Files["read"]> {
    return readAt(this.root, normalizePath(path), options);
  }

  async write(given: string, bytes: Bytes, options: WriteOptions = {}): Promise<FileInfo> {
    refuseUnkept(options);
    const path = normalizePath(given);
    return this.staging(this.vacancy(path, options), bytes, options, (staged) => this.place(staged, path, options));
  }

  async append(given: string, bytes: Bytes, options: AppendOptions = {}): Promise<Appended> {
    refuseUnkept(options);
    const path = normalizePath(given);
    return this.staging(this.vacancy(path, { overwrite: true }), bytes, options, async (staged, held) => {
      const length = statSync(staged).size;
      const old = entryAt(this.root, path);
      if (old) this.refuseOwn(path, this.describe(path));
      const size = old?.size ?? 0;
      const { offset = size } = options;
      if (offset === size) {
        await (old ? appendInPlace(this.root, path, staged, held) : this.place(staged, path, {}));
        return { offset, length, repeated: false };
      }
      const local = this.describe(path);
      if (offset + length <= size && (await holds(local, offset, staged))) return { offset, length, repeated: true };
      throw appendConflict(local, offset > size ? `it has only ${size} bytes` : `other bytes lie at offset ${offset}`);
    });
  }

  concatenate(sources: readonly string[], target: string, options?: PlaceOptions): Promise<FileInfo> {
    const { root } = this;
    async function* joined(): AsyncIterable<Uint8Array> {
      for (const source of sources) yield* (await readAt(root, normalizePath(source))).bytes;
    }
    return this.write(target, joined(), options);
  }

  async move(givenFrom: string, givenTo: string, options: PlaceOptions = {}): Promise<FileInfo> {
    refuseUnkept(options);
    const [from, to] = [normalizePath(givenFrom), normalizePath(givenTo)];
    return this.changing(to, async () => {
      const moving = this.movable(from);
      if (to === from) return moving;
      if (isWithin(to, from)) throw cannotWrite(this.describe(to), `it lies inside ${this.describe(from)}`);
      const overwrite = options.overwrite && moving.kind === "file";
      // Renaming a link over the file that it leads to would leave a link to itself.
      if (overwrite && this.vacancy(to, options).realPath === realpathSync.native(this.describe(from))) {
        throw cannotWrite(this.describe(to), `it is the same file as ${this.describe(from)}`);
      }
      const info = await this.place(this.describe(from), to, { overwrite });
      await sync(dirname(this.describe(from)));
      return info;
    });
  }

  async makeFolder(given: string): Promise<FileInfo> {
    const path = normalizePath(given);
    return this.changing(path, async () => {
      const kind = entryAt(this.root, path)?.kind;
      if (kind === "file") throw cannotWrite(this.describe(path), "it is a file");
      if (!kind) await this.makeFolders(this.vacancy(path, {}).folder, path);
      return existingAt(this.root, path);
    });
  }

  async expire(): Promise<FileInfo> {
    throw needsCluster("expiry");
  }

  async remove(given: string, options: Parameters<Files["remove"]>[1] = {}): Promise<TrashEntry> {
    refuseUnkept(options);
    const path = normalizePath(given);
    const local = this.describe(path);
    return this.changing(path, async () => {
      const info = this.movable(path);
      if (!options.recursive && lstatSync(local).isDirectory() && readdirSync(local).length > 0) {
        throw cannotWrite(local, "the folder is not empty").hinting("add --recursive to remove all that is in it");
      }
      const entry = await this.trash.add(info, "move");
      await sync(dirname(local));
      return entry;
    });
  }

  async listTrash(): Promise<TrashEntry[]> {
    return this.trash.list();
  }

  async restore(entry: string, options: Parameters<Files["restore"]>[1] = {}): Promise<FileInfo> {
    refuseUnkept(options);
    return this.changing(options.to ?? entry, async () => {
      const entries = this.trash.list();
      const found =
        entries.find(({ id }) => id === entry) ?? entries.findLast(({ path }) => path === normalizePath(entry));
      if (!found) throw notFound(`${entry} in the trash of ${this.root}`);
      const info = await this.place(this.trash.contentOf(found), normalizePath(options.to ?? found.path), {});
      this.trash.delete(found);
      return info;
    });
  }

  async purge(given: string, options: ChangeOptions = {}): Promise<TrashEntry[]> {
    refuseUnkept(options);
    const folder = normalizePath(given);
    return this.changing(folder, async () => {
      const entries = this.trash.list().filter(({ path }) => isWithin(path, folder));
      for (const entry of entries) this.trash.delete(entry);
      this.trash.sweep();
      return entries;
    });
  }

  /** There are no replicas or checksums, so all that `deep` can do is to read every byte. */
  async check(path: string, options: Parameters<Files["check"]>[1] = {}): Promise<Health> {
    const totals = { files: 0, bytes: 0 };
    for await (const info of this.list(path, { recursive: true })) {
      if (info.kind === "folder") continue;
      totals.files++;
      totals.bytes += info.size;
      if (options.deep) for await (const _ of (await this.read(info.path, options)).bytes);
    }
    return { healthy: true, ...totals, extents: 0, copies: 1, underReplicated: 0, unreadable: 0, problems: [] };
  }

  private async writing<T>(path: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      const code = systemCode(error);
      if (!code) throw error;
      throw cannotWrite(
        this.describe(path),
        code === "EXDEV" ? "it would move to another file system" : reasonOf(error),
      );
    }
  }

  private changing<T>(path: string, change: (held: Lock) => Promise<T>): Promise<T> {
    return this.writing(path, () =>
      this.inTurn(async () => {
        const held = await lock(this.root);
        // If this fails the lock stays, and with it the record of what is to be undone.
        await undoTornAppend(this.root, held, this.trash);
        return change(held).finally(held.release);
      }),
    );
  }

  private async staging<T>(
    { path, folder, mode }: Destination,
    bytes: Bytes,
    { signal }: ChangeOptions,
    change: (staged: string, held: Lock) => Promise<T>,
  ): Promise<T> {
    const local = this.describe(folder);
    if (!this.swept.has(local)) for (const file of abandonedIn(local, stagedPrefix)) rmSync(file, { force: true });
    this.swept.add(local);
    const staged = join(local, ownedName(stagedPrefix));
    const handle = await this.writing(path, () => open(staged, "wx", mode));
    try {
      for await (const chunk of bytes) {
        if (signal?.aborted) throw cancelled();
        await this.writing(path, () => handle.appendFile(chunk));
      }
      if (mode !== undefined) await handle.chmod(mode);
      await this.writing(path, () => handle.sync());
      return await this.changing(path, (held) => change(staged, held));
    } finally {
      await handle.close();
      rmSync(staged, { force: true });
    }
  }

  /** Throws unless something can be put at the path. */
  private vacancy(path: string, { overwrite }: PlaceOptions): Destination {
    const old = entryAt(this.root, path);
    if (old && !overwrite) throw alreadyExists(this.describe(path));
    return present(checkDestinations(this.volume, [path])[0]);
  }

  private movable(path: string): FileInfo {
    if (path === "/") throw cannotWrite(this.root, "it is the root");
    const info = existingAt(this.root, path);
    this.refuseOwn(path, dirname(this.describe(path)));
    return info;
  }

  private refuseOwn(path: string, local: string): void {
    const real = relative(realpathSync.native(this.root), realpathSync.native(local));
    if (real.split(sep).some(isReservedName)) throw badPath(path, "leads into a folder that is Orrery's own");
  }

  private async makeFolders(existing: string, folder: string): Promise<void> {
    mkdirSync(this.describe(folder), { recursive: true });
    for (let made = folder; made !== existing; made = posix.dirname(made)) await sync(dirname(this.describe(made)));
  }

  private async place(local: string, path: string, options: PlaceOptions): Promise<FileInfo> {
    await this.makeFolders(this.vacancy(path, options).folder, posix.dirname(path));
    const old = entryAt(this.root, path);
    if (old) await this.trash.add(old, "link");
    renameSync(local, this.describe(path));
    await sync(dirname(this.describe(path)));
    return existingAt(this.root, path);
  }
}
