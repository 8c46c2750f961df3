// The replicated store behind the Files port. Bytes go straight to and from the nodes; the rest is the metadata's.
import { createHash, type Hash } from "node:crypto";
import { defaultVc, describePath } from "../cluster/access.ts";
import type { MetadataClient, MetadataEndpoint } from "../cluster/metadata-api.ts";
import { present } from "../errors/assert.ts";
import { appendConflict, notFound } from "../errors/codes/cluster.ts";
import { cannotRead } from "../errors/codes/store.ts";
import { OrreryError } from "../errors/error.ts";
import type { Bytes } from "../http/request.ts";
import type { Credentials } from "../http/rpc.ts";
import type { Appended, AppendOptions, FileInfo, Files, ReadOptions, WriteOptions } from "../volume/files.ts";
import { normalizePath } from "../volume/path.ts";
import { Appender, type AppendTerms } from "./appender.ts";
import { batchBytes, batchesOf, sizeOf } from "./batches.ts";
import type { Piece } from "./layout.ts";
import { httpLink, type NodeLink } from "./node-api.ts";
import { openStreams } from "./reader.ts";
import { ExtentWriter } from "./writer.ts";

const checkMs = 3_600_000;

export class Store {
  private readonly appenders = new Map<string, Appender>();

  constructor(
    private readonly endpoint: Pick<MetadataEndpoint, "as">,
    private readonly link: NodeLink = httpLink,
  ) {}

  files(credentials: Credentials): Files {
    const metadata = this.endpoint.as(credentials);
    const streams = new Streams(metadata, credentials, this.link, this.appenders);
    return {
      describe: (path) => describePath(credentials.vc ?? defaultVc, normalizePath(path)),
      stat: async (path) => (await metadata.stat({ path })).info,
      async *list(path, { recursive } = {}) {
        for (let after: string | undefined, more = true; more; ) {
          const page = await metadata.list({ path, recursive, after });
          yield* page.entries;
          [after, more] = [page.entries.at(-1)?.path, page.more];
        }
      },
      read: (path, options = {}) => streams.read(path, options),
      write: (path, bytes, options = {}) => streams.write(path, bytes, options),
      append: (path, bytes, options = {}) => streams.append(path, bytes, options),
      concatenate: (sources, target, { overwrite, ...call } = {}) =>
        metadata.concatenate({ sources: [...sources], target, overwrite }, call),
      move: (from, to, { overwrite, ...call } = {}) => metadata.move({ from, to, overwrite }, call),
      makeFolder: (path) => metadata.makeFolder({ path }),
      expire: (path, lifetimeMs) => metadata.expire({ path, lifetimeMs }),
      remove: (path, { recursive, ...call } = {}) => metadata.remove({ path, recursive }, call),
      listTrash: () => metadata.listTrash({}),
      restore: (entry, { to, ...call } = {}) => metadata.restore({ entry, to }, call),
      purge: (path, call) => metadata.purge({ path }, call),
      check: (path, { deep, signal } = {}) => metadata.check({ path, deep }, { signal, slowMs: checkMs }),
    };
  }
}

async function* hashing(bytes: Bytes, hash: Hash): AsyncIterable<Uint8Array> {
  for await (const chunk of bytes) {
    hash.update(chunk);
    yield chunk;
  }
}

/** The operations that move bytes, for one caller. */
class Streams {
  constructor(
    private readonly metadata: MetadataClient,
    private readonly credentials: Credentials,
    private readonly link: NodeLink,
    private readonly appenders: Map<string, Appender>,
  ) {}

  async read(path: string, { start = 0, end = Infinity, version, signal }: ReadOptions): ReturnType<Files["read"]> {
    if (version !== undefined) {
      const [stream] = await openStreams(this.metadata, [version], signal, this.link);
      if (!stream) throw notFound(`version ${version} of the file ${path}`);
      const info = { kind: "file", path, size: stream.size, modified: 0, version } as const;
      return { info, bytes: stream.read({ start, end }, signal) };
    }
    const { info, vc } = await this.metadata.stat({ path }, { signal });
    const name = describePath(vc, normalizePath(path));
    if (info?.kind === "folder") throw cannotRead(name, "it is a folder");
    const [stream] = info ? await openStreams(this.metadata, [present(info.version)], signal, this.link) : [];
    if (!info || !stream) throw notFound(`file ${name}`);
    return { info, bytes: stream.read({ start, end: Math.min(end, info.size) }, signal) };
  }

  async write(path: string, bytes: Bytes, { overwrite, lifetimeMs, ...call }: WriteOptions): Promise<FileInfo> {
    const target = await this.probe(path, overwrite, call);
    return this.upload(target, batchesOf(bytes), call.signal, (pieces) =>
      this.metadata.write({ path, pieces, overwrite, lifetimeMs }, call),
    );
  }

  async append(path: string, bytes: Bytes, { offset, key, requestId, signal }: AppendOptions): Promise<Appended> {
    const hash = createHash("sha256");
    const batches = batchesOf(offset === undefined && key === undefined ? bytes : hashing(bytes, hash));
    const terms = (): AppendTerms => ({
      offset,
      requestId,
      key: key === undefined ? undefined : { name: key, digest: hash.copy().digest("base64url").slice(0, 22) },
    });
    const appenderKey = JSON.stringify([this.credentials, normalizePath(path)]);
    const target = this.appenders.has(appenderKey) ? path : await this.probe(path, true, { signal });
    const first = (await batches.next()).value ?? [];
    let length = sizeOf(first);
    try {
      if (length < batchBytes) return await this.appenderFor(appenderKey, path, target).append(first, terms());
      const all = async function* (): AsyncIterable<Buffer[]> {
        yield first;
        for await (const batch of batches) {
          length += sizeOf(batch);
          yield batch;
        }
      };
      return await this.upload(target, all(), signal, async (pieces, writer) => {
        const [outcome] = await this.metadata.append({ path, appends: [{ ...terms(), pieces }] }, { signal });
        await writer.abandon();
        if (outcome && "error" in outcome) throw new OrreryError(outcome.error);
        return present(outcome);
      });
    } catch (error) {
      if (offset === undefined || (error as OrreryError).code !== appendConflict.code) throw error;
      if (await this.holds(path, { start: offset, end: offset + length, signal }, hash.digest("hex"))) {
        return { offset, length, repeated: true };
      }
      throw error;
    }
  }

  private async holds(path: string, range: ReadOptions & { end: number }, digest: string): Promise<boolean> {
    const { info } = await this.metadata.stat({ path });
    if (!info || info.size < range.end) return false;
    const hash = createHash("sha256");
    for await (const chunk of (await this.read(path, range)).bytes) hash.update(chunk);
    return hash.digest("hex") === digest;
  }

  /** Refuses before any bytes are taken, and returns the label for the extents. */
  private async probe(path: string, overwrite: boolean | undefined, call: WriteOptions): Promise<string> {
    const { vc } = await this.metadata.probe({ path, overwrite }, call);
    return describePath(vc, normalizePath(path));
  }

  private async upload<T>(
    target: string,
    batches: AsyncIterable<Buffer[]>,
    signal: AbortSignal | undefined,
    commit: (pieces: Piece[], writer: ExtentWriter) => Promise<T>,
  ): Promise<T> {
    const writer = new ExtentWriter(this.metadata, { target, signal, link: this.link });
    try {
      return await commit(await writer.writeAll(batches), writer);
    } catch (error) {
      await writer.abandon();
      throw error;
    } finally {
      writer.close();
    }
  }

  private appenderFor(key: string, path: string, target: string): Appender {
    const appender =
      this.appenders.get(key) ??
      new Appender(this.metadata, path, { target, link: this.link }, () => this.appenders.delete(key));
    this.appenders.set(key, appender);
    return appender;
  }
}
