import { accessSync, chmodSync, realpathSync, rmSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import type { Intent, TableWrite } from "#lib/catalog/transaction.ts";
import { isRemote } from "#lib/connectors/paths.ts";
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { type Committer, changesStore, filesReadBy, type OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { sync } from "#lib/volume/durable.ts";
import { normalizePath } from "#lib/volume/path.ts";
import { checkDestinations, type Destination, destinationOf, membersOf } from "./destination.ts";
import type { FolderStore } from "./folder-store.ts";
import { syncFoldersAbove } from "./intent.ts";
import { assembleOutputs, type NewFile } from "./outputs.ts";
import { type Outdated, outdatedFiles } from "./replaced.ts";
import { Staging } from "./staging.ts";

/** One job's dealings with a plain folder: a place for its parts, and one atomic commit. */
export class FolderJob implements Committer {
  /** The users' files that the commit has written. */
  written: readonly string[] = [];
  tableWrites: readonly TableWrite[] = [];
  private readonly staging: Staging | undefined;
  mayBeCommitted = false;

  constructor(
    private readonly store: FolderStore,
    readonly id: string,
    private readonly plan: JobPlan,
  ) {
    const writesFiles = plan.registrations || plan.outputs.some(({ target }) => target.kind !== "result");
    this.staging = writesFiles ? new Staging(store.volume.root) : undefined;
  }

  /** The real path of the folder in which vertices write their parts of files and tables. */
  get partFolder(): string {
    return realpathSync.native(this.local(present(this.staging, "a staging folder").home));
  }

  /** `records` are files for the store's own folder, which appear with the commit. */
  async commit(parts: OutputParts, signal: AbortSignal | undefined, records: readonly NewFile[] = []): Promise<void> {
    try {
      if (changesStore(this.plan)) await this.publish(parts, signal, records);
      else await this.checkInputs();
    } catch (error) {
      throw signal?.aborted && !this.mayBeCommitted ? cancelled() : error;
    }
  }

  /** Removes whatever was staged and not committed. */
  async close(): Promise<void> {
    this.staging?.abandon();
    // If this fails, the staged files may be the only copy of committed output, so they stay.
    if (this.mayBeCommitted) await this.store.latest();
    this.staging?.remove();
    if (this.staging && !this.mayBeCommitted) this.store.removeIfUnused();
  }

  private async publish(
    parts: OutputParts,
    signal: AbortSignal | undefined,
    records: readonly NewFile[],
  ): Promise<void> {
    const { store, plan } = this;
    const { userFiles, tableFiles, tableWrites, replaced } = await assembleOutputs(
      this.id,
      plan.outputs,
      parts,
      store.volume,
      signal,
      (path) => !isRemote(path),
    );
    const userPaths = userFiles.map(({ path }) => path);
    const moves = await this.stage([...userFiles, ...tableFiles, ...records]);
    // Each round checks against a folder in which every earlier commit is whole, and counts only if none came between.
    while (!this.mayBeCommitted) {
      const base = await store.latest();
      let intent: Intent | undefined;
      try {
        await this.checkInputs();
        const outdated = this.staging && (await outdatedFiles(store.volume, this.staging, replaced));
        intent = this.intentFor(moves, checkDestinations(store.volume, userPaths), outdated);
      } catch (error) {
        if ((await store.latest()).position === base.position) throw error;
        continue;
      }
      const { catalogChanges } = plan;
      const collected = store.collect(base);
      if (signal?.aborted) throw cancelled();
      const transaction = { job: this.id, time: Date.now(), catalogChanges, tableWrites, collected, intent };
      this.mayBeCommitted = true;
      this.mayBeCommitted = await store.propose(base, transaction);
    }
    this.written = userPaths;
    this.tableWrites = tableWrites;
    await store.latest();
  }

  /** Brings each file to the file system where it will live, durably. */
  private async stage(files: readonly NewFile[]): Promise<Intent["moves"]> {
    const moves: Intent["moves"] = [];
    for (const { location, path } of files) {
      const staging = present(this.staging, "a staging folder");
      const { folder, mode } = destinationOf(this.store.volume, path);
      const near = staging.near(folder);
      const from = posix.join(near, basename(location));
      if (near !== staging.home) {
        await copyFile(location, this.local(from));
        rmSync(location);
      }
      await sync(this.local(from));
      if (mode !== undefined) chmodSync(this.local(from), mode);
      moves.push({ from, to: path });
    }
    const stagedPaths = moves.map(({ from }) => from);
    await syncFoldersAbove(this.store.volume.root, stagedPaths);
    return moves;
  }

  private intentFor(
    moves: Intent["moves"],
    written: readonly Destination[],
    outdated: Outdated | undefined,
  ): Intent | undefined {
    const { staging } = this;
    if (!staging) return undefined;
    const { volume } = this.store;
    // To a finisher, a staged file that is missing is one that has been moved already.
    for (const { from } of moves) accessSync(this.local(from));
    const kept = new Set(written.map(({ realPath }) => realPath));
    const removals = this.plan.outputs
      .flatMap(({ target }) =>
        target.kind === "file-set" && !isRemote(target.pattern) ? membersOf(volume, normalizePath(target.pattern)) : [],
      )
      .map((path) => destinationOf(volume, path))
      .filter(({ realPath }) => !kept.has(realPath))
      .map(({ path, folder }, index) => ({ from: path, to: posix.join(staging.near(folder), `removed-${index}`) }));
    const trashed = outdated?.trashed.length ? outdated.trashed : undefined;
    return { moves, removals: [...removals, ...(outdated?.removals ?? [])], trashed, stagingFolders: staging.folders };
  }

  private async checkInputs(): Promise<void> {
    for (const file of filesReadBy(this.plan)) if (!isRemote(file.path)) await this.store.volume.localPath(file);
  }

  local(path: string): string {
    return join(this.store.volume.root, path);
  }
}
