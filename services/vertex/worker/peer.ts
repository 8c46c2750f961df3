// Takes files from another worker. The checksums are those of the files' origin, so they cover every disk and link since.
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { crc32 } from "@node-rs/crc32";
import { type Listing, type ShuffleRequest, shufflePath, workerApi } from "#lib/cluster/worker-api.ts";
import { bytesOf, type HttpRequest, persisting, send, sendForJson } from "#lib/http/request.ts";
import type { CheckedFile } from "./local-files.ts";

export const concurrentPeers = 4;
/** Long enough to replace a kept connection that the peer has just closed. */
const persistMs = 50;

/** The files of one entry of a listing, whole and sound. */
export interface Arrival {
  readonly at: number;
  readonly files: CheckedFile[];
}

/** Where files go. */
export interface Landing {
  newPath(): string;
  /** May refuse. */
  expect?(bytes: number): void;
}

export class Peer {
  constructor(
    private readonly url: string,
    private readonly token: string,
    private readonly signal: AbortSignal,
    private readonly patienceMs = 5000,
  ) {}

  ask(operation: keyof typeof workerApi, json: unknown): Promise<unknown> {
    return this.briefly(() => sendForJson(this.request(`/${operation}`, json)));
  }

  async *shuffleOutput(request: ShuffleRequest, landing: Landing): AsyncIterable<Arrival> {
    const listing = workerApi.listShuffle.output.parse(await this.ask("listShuffle", request));
    yield* this.download(shufflePath, request, listing, landing);
  }

  async *download(path: string, json: unknown, listing: Listing, landing: Landing): AsyncIterable<Arrival> {
    const request = this.request(path, json);
    landing.expect?.(listing.flat().reduce((total, file) => total + (file?.bytes ?? 0), 0));
    const hasBytes = listing.some((files) => files?.length);
    const body = new ByteReader(hasBytes ? bytesOf(await this.briefly(() => send(request)), request) : undefined);
    let unsettled: CheckedFile[] = [];
    const dropUnsettled = (): void => {
      for (const file of unsettled.splice(0)) rmSync(file.path, { force: true });
    };
    try {
      for (const [at, listed] of listing.entries()) {
        if (!listed) continue;
        const files = listed.map((file) => ({ ...file, path: landing.newPath() }));
        unsettled = [...files];
        let isSound = true;
        for (const { bytes, path, checksum } of files) isSound = (await body.copy(bytes, path)) === checksum && isSound;
        if (!isSound) dropUnsettled();
        unsettled = [];
        if (isSound) yield { at, files };
      }
      await body.finish();
    } finally {
      dropUnsettled();
      await body.close();
    }
  }

  private request(path: string, json: unknown): HttpRequest {
    const { token, signal, patienceMs } = this;
    return { method: "POST", url: this.url + path, token, json, signal, patienceMs };
  }

  private briefly<T>(work: () => Promise<T>): Promise<T> {
    return persisting(work, { forMs: persistMs, signal: this.signal });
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
