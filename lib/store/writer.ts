// An extent has one writer, which never sends other bytes for an offset. So its replicas cannot disagree, only be
// shorter, and its length is whatever the metadata's log says.
import { heartbeatIntervalMs } from "../cluster/members.ts";
import type { MetadataClient } from "../cluster/metadata-api.ts";
import { storeFull, unavailable } from "../errors/codes/cluster.ts";
import { cancelled } from "../errors/codes/evaluation.ts";
import type { OrreryError } from "../errors/error.ts";
import { type Bytes, isUnavailable } from "../http/request.ts";
import { delay } from "../time/delay.ts";
import { batchBytes, batchesOf, sizeOf } from "./batches.ts";
import { encodeBlocks } from "./blocks.ts";
import { type ExtentAccess, joinPieces, type Piece } from "./layout.ts";
import { type Append, httpLink, type NodeLink } from "./node-api.ts";

const maxExtentBytes = 31 * batchBytes;
/** A node finds a block by walking the headers before it. */
const maxAppendsPerExtent = 8192;

/** An extent that no job owns is given up this long after its writer was last heard of. */
export const leaseMs = 5 * 60_000;

const patienceMs = 4000;
const avoidMs = 3000;
const persistMs = 30_000;

export type WriterMetadata = Pick<MetadataClient, "allocate" | "renew" | "seal" | "abandon">;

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

interface OpenExtent {
  access: ExtentAccess;
  sent: number;
  /** By every replica. */
  synced: number;
  appends: number;
}

/** A batch on its way to the nodes. */
interface Flight {
  readonly chunks: readonly Uint8Array[];
  readonly extent: OpenExtent;
  readonly piece: Piece;
  readonly blocks: Buffer;
  readonly failures: Promise<Map<string, OrreryError>>;
}

/** Puts bytes on the nodes, in as many extents as it takes. They belong to no stream until a commit names them. */
export class ExtentWriter {
  private open: OpenExtent | undefined;
  /** The buffers of full batches, for those that follow. */
  private readonly spares: Buffer[] = [];
  private readonly held = new Set<string>();
  private readonly avoided = new Map<string, number>();
  private readonly renewal = setInterval(() => this.renew().catch(() => undefined), leaseMs / 5).unref();

  constructor(
    private readonly metadata: WriterMetadata,
    private readonly options: WriterOptions,
  ) {}

  /** Writes up to `batchBytes`, and resolves once every replica has synced them. One call at a time. */
  async write(chunks: readonly Uint8Array[]): Promise<Piece> {
    return this.land(await this.launch(chunks, Date.now() + persistMs, 1));
  }

  /** The nodes take in each batch while they sync the one before. */
  async writeAll(batches: AsyncIterable<Buffer[]>): Promise<Piece[]> {
    let pieces: Piece[] = [];
    const flights: Flight[] = [];
    const landOne = async (): Promise<void> => {
      const flight = flights.shift();
      if (flight) pieces = joinPieces(pieces, [await this.land(flight)]);
    };
    for await (const batch of batches) {
      if (flights[0]?.extent !== this.open || !this.hasRoomFor(batch)) await landOne();
      if (flights.push(await this.launch(batch, Date.now() + persistMs, 1)) > 1) await landOne();
    }
    await landOne();
    return pieces;
  }

  /** Ends the open extent at what all its replicas hold. From then on it is repaired like any other. */
  async seal(): Promise<void> {
    const { open } = this;
    this.open = undefined;
    if (open)
      await this.metadata.seal({ extent: open.access.extent, length: open.synced }, { signal: this.options.signal });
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

  private hasRoomFor(chunks: readonly Uint8Array[]): boolean {
    const { sent = 0, appends = 0 } = this.open ?? {};
    return sent + sizeOf(chunks) <= maxExtentBytes && appends < maxAppendsPerExtent;
  }

  private async launch(chunks: readonly Uint8Array[], deadline: number, tries: number): Promise<Flight> {
    const { target, signal, link = httpLink } = this.options;
    const length = sizeOf(chunks);
    if (!this.hasRoomFor(chunks)) await this.seal();
    this.open ??= { access: await this.allocate(length, deadline), sent: 0, synced: 0, appends: 0 };
    const extent = this.open;
    const { access, sent: offset } = extent;
    extent.sent += length;
    extent.appends++;
    const blocks = encodeBlocks(access.extent, offset, chunks, this.spares.pop());
    const failures = appendToAll(link, access, { offset, blocks, target, signal, patienceMs: patienceMs * tries });
    return { chunks, extent, piece: { extent: access.extent, start: offset, length }, blocks, failures };
  }

  /** In the order of their launches. A batch that fails, or that follows one which did, goes to another extent. */
  private async land(first: Flight): Promise<Piece> {
    const { signal } = this.options;
    const deadline = Date.now() + persistMs;
    for (let [flight, tries] = [first, 1]; ; flight = await this.launch(first.chunks, deadline, ++tries)) {
      const { extent, piece, blocks } = flight;
      if (extent !== this.open) continue;
      const failures = await flight.failures;
      if (signal?.aborted) throw cancelled();
      if (failures.size === 0) {
        extent.synced += piece.length;
        if (piece.length === batchBytes) this.spares.push(Buffer.from(blocks.buffer));
        return piece;
      }
      await this.seal();
      const errors = [...failures.values()];
      const full = errors.find(({ code }) => code === storeFull.code);
      if (Date.now() > deadline) throw full ?? unavailable("the store", errors[0]?.message ?? "");
      // A full node says so in its next heartbeat. And where all fail, the fault is hardly one node's.
      if (full || failures.size === extent.access.replicas.length) await delay(heartbeatIntervalMs / 2, signal);
      else for (const node of failures.keys()) this.avoided.set(node, Date.now() + avoidMs);
    }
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
