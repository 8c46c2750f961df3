// The place where past jobs ran, as playback and debugging see it. Nothing here can change it.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { type CatalogSnapshot, catalogOf } from "#lib/catalog/editor.ts";
import type { OrreryClient } from "#lib/client/index.ts";
import { isTableShare } from "#lib/connectors/postgres/share.ts";
import { withRemotes } from "#lib/connectors/volume.ts";
import { fileNotFound } from "#lib/errors/codes/data.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { FolderHistory } from "#lib/history/folder-history.ts";
import type { HistoryPage, HistoryQuery, JobRecord } from "#lib/history/record.ts";
import { contentKey, FileCache } from "#lib/volume/cache.ts";
import { CacheReader, type ReadableFile, type StreamOpener } from "#lib/volume/cache-reader.ts";
import type { Entry, FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import { entryOf } from "#services/compiler/service/snapshot.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { folderConnectors } from "../embedded/connections.ts";
import { volumeAt } from "../embedded/root.ts";
import type { Scratch } from "../embedded/scratch.ts";
import { openClient, type PlaceFlags, placeOf } from "../place.ts";

export interface Origin {
  /** Its jobs ran on other machines, so their times say nothing about times here. */
  readonly isCluster: boolean;
  readonly history: { record(id: string): Promise<JobRecord>; search(query: HistoryQuery): Promise<HistoryPage> };
  /** The local folders in which a kernel finds its files. */
  readonly folders: readonly string[];
  catalog(): Promise<CatalogSnapshot>;
  /** The local copies of a cluster's files stay until `work` ends. */
  reading<T>(work: (volume: VolumeReader) => Promise<T>): Promise<T>;
}

const goneCodes = [inputChanged.code, fileNotFound.code, "NOT_FOUND"];

export function isGone(error: unknown): boolean {
  return goneCodes.includes(toOrreryError(error).code);
}

/** Those whose bytes are no longer to be had. */
export async function goneAmong(files: readonly FileVersion[], volume: VolumeReader): Promise<FileVersion[]> {
  const distinct = [...new Map(files.map((file) => [`${file.path} ${contentKey(file)}`, file])).values()];
  const check = async (file: FileVersion): Promise<FileVersion[]> => {
    // Its snapshot ended with its job.
    if (isTableShare(file)) return [file];
    return volume.localPath(file).then(
      () => [],
      (error) => (isGone(error) ? [file] : Promise.reject(error)),
    );
  };
  return (await pLimit(concurrentRequests).map(distinct, check)).flat();
}

const concurrentRequests = 16;

type Opener = StreamOpener<ReadableFile>;

function openerOf({ files }: OrreryClient): Opener {
  const opened = new Map<string, ReturnType<Opener>>();
  const inTurn = pLimit(concurrentRequests);
  const open: Opener = async ({ path, version }) => {
    try {
      const { info, bytes } = await files.read(path, { version, start: 0, end: 0 });
      await buffer(bytes);
      return {
        size: info.size,
        async *read(range, signal) {
          yield* (await files.read(path, { ...range, version, signal })).bytes as AsyncIterable<Buffer>;
        },
      };
    } catch (error) {
      if (isGone(error)) return undefined;
      throw error;
    }
  };
  return (file) => {
    const stream = opened.get(contentKey(file)) ?? inTurn(open, file);
    opened.set(contentKey(file), stream);
    return stream;
  };
}

const cacheIn = ({ path, freeBytes }: Scratch): FileCache => new FileCache(join(path, "cache"), freeBytes / 2);

async function clusterOrigin(client: OrreryClient, scratch: Scratch, signal: AbortSignal): Promise<Origin> {
  const { files } = client;
  await client.identify();
  const cache = cacheIn(scratch);
  const stat = async (path: string): Promise<Entry | undefined> => {
    const info = await files.stat(path);
    return info && entryOf(info);
  };
  const list = async (folder: string): Promise<Entry[]> => {
    const entries: Entry[] = [];
    if ((await stat(folder))?.kind === "folder")
      for await (const info of files.list(folder)) entries.push(entryOf(info));
    return entries;
  };
  return {
    isCluster: true,
    history: client.jobs,
    folders: [],
    async catalog() {
      const { tables, objects, trash } = await client.catalog.whole();
      return catalogOf(tables, objects, trash);
    },
    async reading(work) {
      const reader = new CacheReader(cache, openerOf(client), (path) => files.describe(path), signal);
      return work(Object.assign(reader, { stat, list })).finally(() => reader.close());
    },
  };
}

export async function openOrigin(flags: PlaceFlags, scratch: Scratch, signal: AbortSignal): Promise<Origin> {
  const place = placeOf(flags);
  if (place.kind === "cluster") return clusterOrigin(await openClient(flags, "job"), scratch, signal);
  const volume = volumeAt(place.root);
  const store = new FolderStore(volume);
  return {
    isCluster: false,
    history: new FolderHistory(volume.root),
    folders: [realpathSync.native(volume.root)],
    catalog: async () => (await store.latest()).state,
    reading(work) {
      const connectors = folderConnectors(volume.root);
      const reader = withRemotes(volume, { connectors, cache: () => cacheIn(scratch), folder: scratch.path, signal });
      return work(reader).finally(reader.close);
    },
  };
}
