// Brings an attempt's shuffle input to its worker. The checksums are the producer's, so they cover disks and network.
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "@node-rs/crc32";
import pMap from "p-map";
import { type ShuffleRequest, shufflePath, workerApi } from "#lib/cluster/worker-api.ts";
import { present } from "#lib/errors/assert.ts";
import { isAbsent } from "#lib/errors/system.ts";
import { bytesOf, type HttpRequest, isUnavailable, persisting, send, sendForJson } from "#lib/http/request.ts";
import type { AttemptId, Span, VertexTask } from "#lib/plan/attempt.ts";
import type { Stage } from "#lib/plan/job-plan.ts";
import { areWhole, type PartitionFile, partitionsRead, type ShuffleFile } from "../shuffle.ts";
import { checksumOf } from "./local-files.ts";

export interface SealedFile extends PartitionFile {
  readonly checksum: number;
}

export interface PullSite {
  readonly token: string;
  /** Exists, and is removed after the attempt. */
  readonly folder: string;
  readonly peers: readonly { readonly url: string; readonly attempts: readonly AttemptId[] }[];
  readonly signal: AbortSignal;
  held(attempt: AttemptId, partitions: Span | undefined): SealedFile[] | undefined;
}

const concurrentPeers = 4;
const patienceMs = 5000;
/** Long enough to replace a kept connection that the peer has just closed. */
const persistMs = 50;

export class ShufflePull {
  /** Some producer's worker did not answer. */
  unreachable = false;
  private readonly found = new Map<string, readonly ShuffleFile[]>();
  private names = 0;

  constructor(private readonly site: PullSite) {}

  /** Undefined for a producer whose output is gone, damaged or out of reach. */
  filesOf(input: number, producer: AttemptId): readonly ShuffleFile[] | undefined {
    const files = this.found.get(`${input} ${producer}`);
    return files && areWhole(files) ? files : undefined;
  }

  async run(stage: Stage, task: VertexTask): Promise<void> {
    const urls = new Map(this.site.peers.flatMap(({ url, attempts }) => attempts.map((attempt) => [attempt, url])));
    const pulls = stage.inputs.flatMap((stageInput, input) => {
      const byPeer = new Map<string | undefined, AttemptId[]>();
      for (const producer of present(task.producers[input])) {
        const url = urls.get(producer);
        if (!byPeer.get(url)?.push(producer)) byPeer.set(url, [producer]);
      }
      const partitions = partitionsRead(task, stageInput);
      return [...byPeer].map(([url, attempts]) => ({ input, url, request: { attempts, partitions } }));
    });
    // Each vertex begins elsewhere, so that they do not all call on one peer at once.
    pulls.push(...pulls.splice(0, task.vertex % (pulls.length || 1)));
    const pull = ({ input, url, request }: (typeof pulls)[number]): Promise<void> =>
      url === undefined ? this.checkLocal(input, request) : this.pullFrom(url, input, request);
    // All must have stopped writing before the folder can go.
    await pMap(pulls, pull, { concurrency: concurrentPeers, stopOnError: false }).catch((error: AggregateError) =>
      Promise.reject(error.errors[0]),
    );
  }

  private async checkLocal(input: number, { attempts, partitions }: ShuffleRequest): Promise<void> {
    for (const attempt of attempts) {
      const files = this.site.held(attempt, partitions);
      if (files && (await areSound(files))) this.found.set(`${input} ${attempt}`, files);
    }
  }

  private async pullFrom(peer: string, input: number, json: ShuffleRequest): Promise<void> {
    const { token, signal } = this.site;
    const request = (path: string): HttpRequest => ({
      method: "POST",
      url: peer + path,
      token,
      json,
      signal,
      patienceMs,
    });
    const briefly = <T>(work: () => Promise<T>): Promise<T> => persisting(work, { forMs: persistMs, signal });
    let body: ByteReader | undefined;
    try {
      const listing = workerApi.listShuffle.output.parse(await briefly(() => sendForJson(request("/listShuffle"))));
      const hasBytes = listing.some((files) => files?.length);
      const download = request(shufflePath);
      body = new ByteReader(hasBytes ? bytesOf(await briefly(() => send(download)), download) : undefined);
      for (const [at, listed] of listing.entries()) {
        if (!listed) continue;
        const files: ShuffleFile[] = [];
        for (const { bytes, checksum } of listed) {
          const path = join(this.site.folder, `pulled-${this.names++}.parquet`);
          if ((await body.copy(bytes, path)) === checksum) files.push({ path, bytes });
        }
        if (files.length === listed.length) this.found.set(`${input} ${json.attempts[at]}`, files);
      }
      await body.finish();
    } catch (error) {
      if (!isUnavailable(error)) throw error;
      this.unreachable = true;
    } finally {
      await body?.close();
    }
  }
}

async function areSound(files: readonly SealedFile[]): Promise<boolean> {
  try {
    for (const file of files) if ((await checksumOf(file)) !== file.checksum) return false;
    return true;
  } catch (error) {
    if (isAbsent(error)) return false;
    throw error;
  }
}

/** Cuts one body into files. */
class ByteReader {
  private readonly chunks: AsyncIterator<Buffer> | undefined;
  private rest: Buffer = Buffer.alloc(0);

  constructor(body: AsyncIterable<Buffer> | undefined) {
    this.chunks = body?.[Symbol.asyncIterator]();
  }

  /** Returns the checksum, or undefined if the body ends too soon. */
  async copy(length: number, path: string): Promise<number | undefined> {
    const descriptor = openSync(path, "wx");
    try {
      let checksum = 0;
      for (let left = length; left > 0; ) {
        if (this.rest.length === 0) {
          const next = await this.chunks?.next();
          if (!next || next.done) return undefined;
          this.rest = next.value;
        }
        const bytes = this.rest.subarray(0, left);
        this.rest = this.rest.subarray(bytes.length);
        writeFileSync(descriptor, bytes);
        checksum = crc32(bytes, checksum);
        left -= bytes.length;
      }
      return checksum;
    } finally {
      closeSync(descriptor);
    }
  }

  /** Reading to the end keeps the connection for the next pull. */
  async finish(): Promise<void> {
    await this.chunks?.next();
  }

  async close(): Promise<void> {
    await this.chunks?.return?.();
  }
}
