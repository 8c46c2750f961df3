// A volume that also has the files and tables of some connections.
import { present } from "../errors/assert.ts";
import type { FileCache } from "../volume/cache.ts";
import { CacheReader, type ReadableFile } from "../volume/cache-reader.ts";
import { normalizePath } from "../volume/path.ts";
import type { FileVersion, VolumeReader } from "../volume/volume.ts";
import type { Connectors } from "./connectors.ts";
import { isRemote, shownPath } from "./paths.ts";
import { isTableShare } from "./postgres/share.ts";

export interface RemoteSite {
  readonly connectors: Connectors;
  cache(): FileCache;
  /** For the rows of tables. Its owner removes it. */
  readonly folder: string;
  readonly signal: AbortSignal | undefined;
}

/** Remote files keep their local paths until it is closed. */
export function withRemotes(own: VolumeReader, site: RemoteSite): VolumeReader & { close(): void } {
  const { connectors, signal } = site;
  const open = async (file: FileVersion): Promise<ReadableFile> => {
    const store = await connectors.storeAt(file.path);
    return { size: file.size, read: (range, readSignal) => store.read(file, range, readSignal) };
  };
  let reader: CacheReader | undefined;
  let shares: Promise<{ localPath(file: FileVersion): Promise<string>; close(): void }> | undefined;
  const readerOf = (file: FileVersion): Pick<VolumeReader, "localPath" | "fetch"> => {
    if (!isRemote(file.path)) return own;
    if (!isTableShare(file)) {
      reader ??= new CacheReader(site.cache(), open, shownPath, signal);
      return reader;
    }
    shares ??= import("./postgres/read.ts").then(({ ShareReader }) => new ShareReader(site));
    return { localPath: async () => (await present(shares)).localPath(file), fetch: async () => undefined };
  };
  const remote = (path: string): string | undefined =>
    /^\/?\w+:/.test(path) ? [normalizePath(path)].find(isRemote) : undefined;
  return {
    ...(own.cached && { cached: true }),
    stat: (path) => (remote(path) ? connectors.stat(normalizePath(path), signal) : own.stat(path)),
    list: (folder) => (remote(folder) ? connectors.list(normalizePath(folder), signal) : own.list(folder)),
    localPath: (file) => readerOf(file).localPath(file),
    fetch: (file, ranges, fetchSignal) => readerOf(file).fetch(file, ranges, fetchSignal),
    describe: (path) => (isRemote(path) ? shownPath(path) : own.describe(path)),
    close() {
      reader?.close();
      void shares?.then((each) => each.close());
    },
  };
}
