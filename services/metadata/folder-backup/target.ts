// A restore into a plain folder is staged and committed as a job's output is.
import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, utimesSync } from "node:fs";
import { join, posix } from "node:path";
import { checkEmpty, lastingCatalog, restoringChanges, type SavedCatalog } from "#lib/backup/catalog.ts";
import { type RestoreTarget, type SavedEntry, stagedFiles, stagedTableFile } from "#lib/backup/places.ts";
import type { Intent } from "#lib/catalog/transaction.ts";
import { present } from "#lib/errors/assert.ts";
import { cannotWrite } from "#lib/errors/codes/store.ts";
import { reasonOf } from "#lib/errors/system.ts";
import type { Bytes } from "#lib/http/request.ts";
import { writeBytesSynced } from "#lib/volume/durable.ts";
import { FolderVolume, immutableVersion, tableFolder } from "#lib/volume/folder-volume.ts";
import { isReservedName } from "#lib/volume/path.ts";
import type { FolderStore } from "../folder/folder-store.ts";
import { syncFoldersAbove } from "../folder/intent.ts";
import { Staging } from "../folder/staging.ts";
import type { CatalogView } from "../replica.ts";

export class FolderTarget implements RestoreTarget {
  private readonly root: string;
  private staging: Staging | undefined;
  private mayBeCommitted = false;

  constructor(private readonly store: FolderStore) {
    this.root = store.volume.root;
  }

  async begin(entries: readonly SavedEntry[]): Promise<ReadonlySet<string>> {
    await this.emptyView();
    this.staging = new Staging(this.root);
    // Private, since the permissions are set only at the end.
    for (const folder of [stagedFiles, posix.dirname(stagedTableFile(0))])
      mkdirSync(this.local(folder), { mode: 0o700 });
    for (const { kind, path } of entries) {
      try {
        if (kind === "folder") mkdirSync(this.local(stagedFiles + path));
      } catch (error) {
        throw cannotWrite(join(this.root, path), reasonOf(error));
      }
    }
    return new Set();
  }

  stage(path: string, bytes: Bytes): Promise<void> {
    return writeBytesSynced(this.local(path), bytes);
  }

  async commit(entries: readonly SavedEntry[], catalog: SavedCatalog): Promise<void> {
    const { home, folders: stagingFolders } = present(this.staging);
    const job = randomUUID();
    for (const { kind, path, modified, mode } of entries) {
      const local = this.local(stagedFiles + path);
      // The middle of the millisecond, which rounding cannot leave.
      utimesSync(local, new Date(), (Math.max(0, modified) + 0.5) / 1000);
      // A folder must be writable to be moved.
      if (mode !== undefined) chmodSync(local, kind === "folder" ? mode | 0o700 : mode);
    }
    const moves: Intent["moves"] = entries
      .filter(({ path }) => posix.dirname(path) === "/")
      .map(({ path }) => ({ from: home + stagedFiles + path, to: path }));
    const versions = await this.indexedVersions(catalog);
    const changes = restoringChanges(
      catalog,
      (number) => {
        const path = `${tableFolder}/${job}-${number}.parquet`;
        moves.push({ from: home + stagedTableFile(number), to: path });
        return { path, version: immutableVersion };
      },
      (path) => versions.get(path),
    );
    const staged = [stagedTableFile(0), ...entries.map(({ path }) => stagedFiles + path)];
    await syncFoldersAbove(
      this.root,
      staged.map((path) => home + path),
    );
    const intent = { moves, removals: [], stagingFolders };
    while (!this.mayBeCommitted) {
      const base = await this.emptyView();
      this.mayBeCommitted = true;
      this.mayBeCommitted = await this.store.propose(base, {
        job,
        time: Date.now(),
        ...changes,
        collected: [],
        intent,
      });
    }
    await this.store.latest();
  }

  async close(): Promise<void> {
    this.staging?.abandon();
    // If this fails, the staged files may be the only copy of what is committed, so they stay.
    if (this.mayBeCommitted) await this.store.latest();
    this.staging?.remove();
    this.store.removeIfUnused();
  }

  /** A file keeps its version when the folder above it moves. One that moves itself is scanned until REINDEX. */
  private async indexedVersions({ tables }: SavedCatalog): Promise<Map<string, string>> {
    const volume = new FolderVolume(this.local(stagedFiles));
    const versions = new Map<string, string>();
    for (const { of } of tables.flatMap(({ external, segments = [] }) => (external ? segments : []))) {
      const entry = await volume.stat(of.path);
      if (entry?.kind === "file") versions.set(of.path, entry.version);
    }
    return versions;
  }

  private async emptyView(): Promise<CatalogView> {
    const view = await this.store.latest();
    const paths = readdirSync(this.root).flatMap((name) => (isReservedName(name) ? [] : `/${name}`));
    checkEmpty(this.root, lastingCatalog(view.state.tables.values(), view.state.objects.values()), paths);
    return view;
  }

  private local(path: string): string {
    return join(this.root, present(this.staging).home, path);
  }
}
