import { setMaxListeners } from "node:events";
import DataLoader from "dataloader";
import pLimit from "p-limit";
import type { MetadataClient } from "../cluster/metadata-api.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import { inputChanged } from "../errors/codes/store.ts";
import { type OpenStream, openStreams } from "../store/reader.ts";
import { type CacheEntry, contentKey, type FileCache } from "./cache.ts";
import type { ByteRange, FileVersion } from "./volume.ts";

/** Up to this size, a second request would cost more than the bytes that it could save. */
const wholeFileBytes = 256 * 2 ** 10;
const filesPerOpen = 1000;
const concurrentReads = 12;

export type StreamOpener<Stream = OpenStream> = (file: FileVersion) => Promise<Stream | undefined>;
export type ReadableFile = Pick<OpenStream, "size" | "read">;

/** Opens each file once with one job's token, and those that are asked for together in one call. */
export function streamOpener(metadata: MetadataClient, signal?: AbortSignal): StreamOpener {
  const open = (files: readonly FileVersion[]): Promise<(OpenStream | undefined)[]> =>
    openStreams(
      metadata,
      files.map(({ version }) => version),
      signal,
    );
  const loader = new DataLoader(open, { cacheKeyFn: contentKey, maxBatchSize: filesPerOpen });
  return (file) => loader.load(file);
}

/** One attempt's or one compilation's use of the cache. Its files keep their local paths until it is closed. */
export class CacheReader {
  readonly cached = true;
  private readonly pinned = new Map<string, CacheEntry>();
  private readonly inTurn = pLimit(concurrentReads);
  private closed = false;

  constructor(
    private readonly cache: FileCache,
    private readonly open: StreamOpener<ReadableFile>,
    readonly describe: (path: string) => string,
    private readonly signal: AbortSignal | undefined,
  ) {
    // Each read that is under way listens.
    if (signal) setMaxListeners(0, signal);
  }

  async localPath(file: FileVersion): Promise<string> {
    return this.filled(file, file.size <= wholeFileBytes ? [{ start: 0, end: file.size }] : [], this.signal);
  }

  async fetch(file: FileVersion, ranges: readonly ByteRange[], signal?: AbortSignal): Promise<void> {
    await this.filled(file, ranges, signal ?? this.signal);
  }

  close(): void {
    this.closed = true;
    for (const entry of this.pinned.values()) this.cache.unpin(entry);
    this.pinned.clear();
  }

  private async filled(file: FileVersion, ranges: readonly ByteRange[], signal?: AbortSignal): Promise<string> {
    const checkWanted = (): void => {
      if (this.closed || signal?.aborted) throw cancelled();
    };
    // Also on a hit, since opening is what shows that this job may read the file.
    const stream = await this.open(file);
    if (!stream || stream.size < file.size) throw inputChanged(this.describe(file.path)).hinting("run the job again");
    checkWanted();
    const entry = this.pinned.get(contentKey(file)) ?? this.cache.pin(file);
    this.pinned.set(entry.key, entry);
    await entry.file.fill(ranges, (range, receive) =>
      this.inTurn(async () => {
        checkWanted();
        for await (const bytes of stream.read(range, signal)) receive(bytes);
      }),
    );
    return entry.file.path;
  }
}
