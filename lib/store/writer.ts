// An extent has one writer, which never sends other bytes for an offset. So its replicas cannot disagree, only be
// shorter, and its length is whatever the metadata's log says.
import { heartbeatIntervalMs } from "../cluster/members.ts";
import type { MetadataClient } from "../cluster/metadata-api.ts";
import { storeFull, unavailable } from "../errors/codes/cluster.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import type { OrreryError } from "../errors/error.ts";
import { type Bytes, isUnavailable } from "../http/request.ts";
import { delay } from "../time/delay.ts";
import { ChunkQueue, encodeBlocks } from "./blocks.ts";
import { type ExtentAccess, joinPieces, type Piece } from "./layout.ts";
import { type Append, httpLink, type NodeLink } from "./node-api.ts";

export const batchBytes = 8 * 2 ** 20;
export const maxExtentBytes = 31 * batchBytes;
/** A node finds a block by walking the headers before it. */
const maxAppendsPerExtent = 8192;

/** An extent that no job owns is given up this long after its writer was last heard of. */
export const leaseMs = 5 * 60_000;

const patienceMs = 4000;
const avoidMs = 3000;
const persistMs = 30_000;

export interface WriterOptions {
  /** What the bytes are for, such as a path. */
  readonly target: string;
  readonly affinity?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly link?: NodeLink | undefined;
}

/** Sends blocks to every replica, and returns the failure of each node that did not sync them. */
export async function appendToAll(
  link: NodeLink,
  access: ExtentAccess,
  append: Append,
): Promise<Map<string, OrreryError>> {
  const failures = new Map<string, OrreryError>();
  await Promise.all(
    access.replicas.map((replica) =>
      link.append(access, replica, append).catch((error) => failures.set(replica.node, error)),
    ),
  );
  return failures;
}

/** Bytes in runs of `batchBytes`, and then the rest. */
export async function* batchesOf(bytes: Bytes): AsyncGenerator<Buffer[]> {
  const queue = new ChunkQueue();
  for await (const chunk of bytes) {
    queue.push(chunk);
    while (queue.length >= batchBytes) yield queue.take(batchBytes);
  }
  if (queue.length > 0) yield queue.take(queue.length);
}

export function sizeOf(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((total, chunk) => total + chunk.length, 0);
}

/** Puts bytes on the nodes, in as many extents as it takes. They belong to no stream until a commit names them. */
export class ExtentWriter {
  private open: { access: ExtentAccess; length: number; appends: number } | undefined;
  private readonly held = new Set<string>();
  private readonly avoided = new Map<string, number>();
  private readonly renewal = setInterval(() => this.renew().catch(() => undefined), leaseMs / 5).unref();

  constructor(
    private readonly metadata: MetadataClient,
    private readonly options: WriterOptions,
  ) {}

  /** Writes up to `batchBytes`, and resolves once every replica has synced them. One call at a time. */
  async write(chunks: readonly Uint8Array[]): Promise<Piece> {
    const { target, signal, link = httpLink } = this.options;
    const length = sizeOf(chunks);
    if (this.open && (this.open.length + length > maxExtentBytes || this.open.appends >= maxAppendsPerExtent)) {
      await this.seal();
    }
    const deadline = Date.now() + persistMs;
    for (let tries = 1; ; tries++) {
      this.open ??= { access: await this.allocate(length, deadline), length: 0, appends: 0 };
      const { access, length: offset } = this.open;
      const blocks = encodeBlocks(access.extent, offset, chunks);
      const failures = await appendToAll(link, access, {
        offset,
        blocks,
        target,
        signal,
        patienceMs: patienceMs * tries,
      });
      if (signal?.aborted) throw cancelled();
      if (failures.size === 0) {
        this.open.length += length;
        this.open.appends++;
        return { extent: access.extent, start: offset, length };
      }
      await this.seal();
      const errors = [...failures.values()];
      const full = errors.find(({ code }) => code === storeFull.code);
      if (Date.now() > deadline) throw full ?? unavailable("the store", errors[0]?.message ?? "");
      // A full node says so in its next heartbeat. And where all fail, the fault is hardly one node's.
      if (full || failures.size === access.replicas.length) await delay(heartbeatIntervalMs / 2, signal);
      else for (const node of failures.keys()) this.avoided.set(node, Date.now() + avoidMs);
    }
  }

  /** Reads the next batch while it writes the one before. */
  async writeAll(batches: AsyncIterable<Buffer[]>): Promise<Piece[]> {
    let pieces: Piece[] = [];
    let writing: Promise<void> = Promise.resolve();
    try {
      for await (const batch of batches) {
        await writing;
        writing = this.write(batch).then((piece) => {
          pieces = joinPieces(pieces, [piece]);
        });
        writing.catch(() => undefined);
      }
    } finally {
      await writing;
    }
    return pieces;
  }

  /** Ends the open extent at what all its replicas hold. From then on it is repaired like any other. */
  async seal(): Promise<void> {
    const { open } = this;
    this.open = undefined;
    if (open)
      await this.metadata.seal({ extent: open.access.extent, length: open.length }, { signal: this.options.signal });
  }

  /** Goes on in a new extent, as the metadata service has sealed this one. */
  leaveExtent(): void {
    this.open = undefined;
  }

  /** Gives up the extents that it has finished with. What is not committed of them is collected. */
  async release(): Promise<void> {
    const extents = [...this.held].filter((extent) => extent !== this.open?.access.extent);
    for (const extent of extents) this.held.delete(extent);
    // If this fails, their leases run out.
    if (extents.length > 0) await this.metadata.abandon({ extents }, { persistMs: 1000 }).catch(() => undefined);
  }

  /** Stops, and gives up all its extents. */
  abandon(): Promise<void> {
    this.close();
    return this.release();
  }

  /** Stops, and leaves its extents to the commit or the job that has them. */
  close(): void {
    clearInterval(this.renewal);
    this.open = undefined;
  }

  private async allocate(bytes: number, deadline: number): Promise<ExtentAccess> {
    const { affinity, signal } = this.options;
    for (;;) {
      const avoid = [...this.avoided].flatMap(([node, until]) => (until > Date.now() ? node : []));
      try {
        const access = await this.metadata.allocate({ affinity, avoid, bytes }, { signal, persistMs: 1000 });
        this.held.add(access.extent);
        return access;
      } catch (error) {
        if (!isUnavailable(error) || Date.now() > deadline) throw error;
        await delay(100, signal);
      }
    }
  }

  private async renew(): Promise<void> {
    if (this.held.size === 0) return;
    const grants = await this.metadata.renew({ extents: [...this.held] });
    const grant = this.open && grants[this.open.access.extent];
    if (this.open && grant) this.open.access = { ...this.open.access, grant };
  }
}

/** Writes bytes for a job's commit to name. */
export async function writeStream(metadata: MetadataClient, bytes: Bytes, options: WriterOptions): Promise<Piece[]> {
  const writer = new ExtentWriter(metadata, options);
  try {
    const pieces = await writer.writeAll(batchesOf(bytes));
    await writer.seal();
    writer.close();
    return pieces;
  } catch (error) {
    await writer.abandon();
    throw error;
  }
}
