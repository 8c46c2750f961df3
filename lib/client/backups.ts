// A virtual cluster as the source of a backup, and as the target of a restore.
import { checkEmpty, type SavedCatalog } from "../backup/catalog.ts";
import { holdMs, restoringFolder } from "../backup/cluster.ts";
import { type BackupSource, type Moment, type RestoreTarget, type SavedEntry, stagedFiles } from "../backup/places.ts";
import { limitExceeded } from "../errors/codes/compile.ts";
import { cannotWrite } from "../errors/codes/store.ts";
import type { Bytes } from "../http/request.ts";
import type { Connection } from "./connection.ts";
import { RemoteFiles } from "./files.ts";

const timesPerCall = 2000;
/** Within what one request may have. */
export const maxCommitBytes = 60 * 2 ** 20;

/** Renews a hold, and gives the function that ends it. */
export function keepHold(connection: Connection, hold: { readonly id: string }): () => Promise<void> {
  // If the hold is lost all the same, so is the first file that it was needed for, and the copy fails.
  const renewal = setInterval(() => connection.call("renewBackup", hold).catch(() => undefined), holdMs / 10).unref();
  return async () => {
    clearInterval(renewal);
    await connection.call("endBackup", hold, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
  };
}

export class ClusterSource implements BackupSource {
  constructor(private readonly connection: Connection) {}

  async catalog(): Promise<SavedCatalog> {
    return (await this.connection.call("showBackup", { catalogOnly: true })).catalog;
  }

  async take(): Promise<Moment> {
    const { connection } = this;
    const files = new RemoteFiles(connection);
    const release = keepHold(connection, await connection.call("beginBackup", {}));
    return {
      ...(await connection.call("showBackup", {})),
      oddities: [],
      async *read({ path, version, size }, signal) {
        if (size > 0) yield* (await files.read(path, { version, end: size, signal })).bytes;
      },
      release,
    };
  }
}

export class ClusterTarget implements RestoreTarget {
  private readonly files: RemoteFiles;
  private readonly top: string;

  constructor(
    private readonly connection: Connection,
    private readonly backup: string,
  ) {
    this.files = new RemoteFiles(connection);
    this.top = restoringFolder(backup);
  }

  async begin(entries: readonly SavedEntry[], catalog: SavedCatalog): Promise<ReadonlySet<string>> {
    const { files, top } = this;
    // This also learns the virtual cluster's name.
    const isGranted = await files.stat("/vc");
    const others: string[] = [];
    for await (const { path } of files.list("/")) if (path !== top && !(isGranted && path === "/vc")) others.push(path);
    checkEmpty(files.describe("/"), await new ClusterSource(this.connection).catalog(), others);
    if (entries.some(({ path }) => path === "/vc"))
      throw cannotWrite(files.describe("/vc"), "a cluster keeps this name for grants").hinting(
        "restore into a folder, rename it there, and back that up",
      );
    if (Buffer.byteLength(JSON.stringify(catalog)) > maxCommitBytes)
      throw limitExceeded("the size of a catalog that is restored into a cluster", maxCommitBytes);

    await files.makeFolder(top + stagedFiles);
    // Uploads make the others.
    const parents = new Set(entries.map(({ path }) => path.slice(0, path.lastIndexOf("/"))));
    for (const { kind, path } of entries)
      if (kind === "folder" && !parents.has(path)) await files.makeFolder(top + stagedFiles + path);
    const staged = new Set<string>();
    for await (const { kind, path } of files.list(top, { recursive: true }))
      if (kind === "file") staged.add(path.slice(top.length));
    return staged;
  }

  async stage(path: string, bytes: Bytes, signal: AbortSignal): Promise<void> {
    await this.files.write(this.top + path, bytes, { signal });
  }

  async commit(all: readonly SavedEntry[], catalog: SavedCatalog): Promise<void> {
    const { backup, connection } = this;
    for (let at = 0; at < all.length; at += timesPerCall) {
      const entries = all
        .slice(at, at + timesPerCall)
        .map(({ path, modified, expires }) => ({ path, modified, expires }));
      await connection.call("setRestoredTimes", { backup, entries });
    }
    await connection.call("commitRestore", { backup, catalog });
  }

  /** What is staged stays, for the next try. */
  async close(): Promise<void> {}
}
