import type { MetadataClient } from "../cluster/metadata-api.ts";
import { inputChanged } from "../errors/codes/store.ts";
import { isUnavailable } from "../http/request.ts";
import { delay } from "../time/delay.ts";
import type { ByteRange } from "../volume/volume.ts";
import { bytesOfBlock } from "./blocks.ts";
import { readBlocks } from "./extent-reader.ts";
import { grantLifeMs } from "./grants.ts";
import { type LocatedPiece, lengthOf, type Piece, slicePieces } from "./layout.ts";
import { httpLink, type NodeLink } from "./node-api.ts";

/** A reader opens its stream again this often, which keeps a replaced or purged one from being collected. */
export const readerRenewalMs = 5000;

const persistMs = 45_000;
const retryPauseMs = 250;

/** A stream as it was when it was opened. */
export class OpenStream {
  readonly size: number;
  private opened = Date.now();

  constructor(
    private readonly metadata: Pick<MetadataClient, "open" | "suspect">,
    private readonly version: string,
    public pieces: readonly LocatedPiece[],
    private readonly link: NodeLink,
  ) {
    this.size = lengthOf(pieces);
  }

  /** Only bytes whose checksums have been verified. */
  async *read(range: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer> {
    const end = Math.min(range.end, this.size);
    const renewal = setInterval(() => this.reopen(signal).catch(() => undefined), readerRenewalMs).unref();
    let position = range.start;
    let failure: { position: number; time: number } | undefined;
    try {
      while (position < end) {
        if (failure || Date.now() - this.opened > grantLifeMs / 2) await this.reopen(signal);
        const { pieces } = this;
        try {
          for (const piece of slicePieces(pieces, position, end)) {
            const wanted = { start: piece.start, end: piece.start + piece.length };
            const onUnsound = (): void => void this.metadata.suspect({ extent: piece.extent }).catch(() => undefined);
            for await (const block of readBlocks(piece, wanted, { link: this.link, signal, onUnsound })) {
              for (const bytes of bytesOfBlock(block, wanted.start, wanted.end)) {
                position += bytes.length;
                yield bytes;
              }
            }
            // A long read goes on with the newer grants and locations.
            if (this.pieces !== pieces) break;
          }
        } catch (error) {
          // The replicas may only have moved, so any failure gets a second try.
          if (failure?.position !== position) failure = { position, time: Date.now() };
          else if (!isUnavailable(error) || Date.now() - failure.time > persistMs) throw error;
          else await delay(retryPauseMs, signal);
        }
      }
    } finally {
      clearInterval(renewal);
    }
  }

  private async reopen(signal: AbortSignal | undefined): Promise<void> {
    const [pieces] = await this.metadata.open({ versions: [this.version] }, { signal });
    if (!pieces || lengthOf(pieces) < this.size) throw inputChanged("a file that was being read");
    [this.pieces, this.opened] = [pieces, Date.now()];
  }
}

/** Undefined for a stream that is gone, or that the caller may not read. */
export async function openStreams(
  metadata: MetadataClient,
  versions: readonly string[],
  signal?: AbortSignal,
  link: NodeLink = httpLink,
): Promise<(OpenStream | undefined)[]> {
  const located = await metadata.open({ versions: [...versions] }, { signal });
  return versions.map((version, index) => {
    const pieces = located[index];
    return pieces ? new OpenStream(metadata, version, pieces, link) : undefined;
  });
}

/** For a job manager: what its job has written, and need not commit. */
export async function* readPieces(
  metadata: MetadataClient,
  pieces: readonly Piece[],
  signal?: AbortSignal,
): AsyncIterable<Buffer> {
  const locate = (): Promise<LocatedPiece[]> => metadata.locate({ pieces: [...pieces] }, { signal });
  const stream = new OpenStream({ ...metadata, open: async () => [await locate()] }, "", await locate(), httpLink);
  yield* stream.read({ start: 0, end: stream.size }, signal);
}
