import type { MetadataApi, MetadataClient } from "../cluster/metadata-api.ts";
import { present } from "../errors/assert.ts";
import { extentSealed } from "../errors/codes/cluster.ts";
import { OrreryError } from "../errors/error.ts";
import type { InputOf } from "../http/rpc.ts";
import type { Appended } from "../volume/files.ts";
import { batchBytes, sizeOf } from "./batches.ts";
import { slicePieces } from "./layout.ts";
import { ExtentWriter, type WriterOptions } from "./writer.ts";

export type AppendTerms = Omit<InputOf<MetadataApi["append"]>["appends"][number], "pieces">;

interface Waiting {
  readonly chunks: readonly Uint8Array[];
  readonly terms: AppendTerms;
  resolve(appended: Appended): void;
  reject(error: unknown): void;
}

const idleMs = 60_000;
const maxAppendsPerCommit = 1000;
const maxTries = 5;

/** Small appends to one file. Those that arrive together share one write to the nodes, and one commit. */
export class Appender {
  private readonly writer: ExtentWriter;
  private readonly queue: Waiting[] = [];
  private busy = false;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly metadata: MetadataClient,
    private readonly path: string,
    options: WriterOptions,
    private readonly onIdle: () => void,
  ) {
    this.writer = new ExtentWriter(metadata, options);
  }

  /** Takes up to `batchBytes`. */
  append(chunks: readonly Uint8Array[], terms: AppendTerms): Promise<Appended> {
    return new Promise((resolve, reject) => {
      this.queue.push({ chunks, terms, resolve, reject });
      if (!this.busy) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.busy = true;
    clearTimeout(this.idleTimer);
    while (this.queue.length > 0) {
      let bytes = 0;
      const beyond = this.queue.findIndex(({ chunks }, index) => {
        bytes += sizeOf(chunks);
        return index > 0 && (bytes > batchBytes || index === maxAppendsPerCommit);
      });
      const group = this.queue.splice(0, beyond < 0 ? this.queue.length : beyond);
      await this.commit(group).catch((error) => {
        for (const { reject } of group) reject(error);
      });
      await this.writer.release();
    }
    this.busy = false;
    this.idleTimer = setTimeout(() => {
      this.onIdle();
      void this.writer.abandon();
    }, idleMs).unref();
  }

  private async commit(group: readonly Waiting[], tries = 1): Promise<void> {
    const all = group.flatMap(({ chunks }) => chunks);
    const written = sizeOf(all) > 0 ? [await this.writer.write(all)] : [];
    let end = 0;
    const appends = group.map(({ chunks, terms }) => {
      const start = end;
      end += sizeOf(chunks);
      return { ...terms, pieces: slicePieces(written, start, end) };
    });
    try {
      const outcomes = await this.metadata.append({ path: this.path, appends });
      for (const [index, { resolve, reject }] of group.entries()) {
        const outcome = present(outcomes[index]);
        if ("error" in outcome) reject(new OrreryError(outcome.error));
        else resolve(outcome);
      }
    } catch (error) {
      if ((error as OrreryError).code !== extentSealed.code || tries === maxTries) throw error;
      this.writer.leaveExtent();
      await this.commit(group, tries + 1);
    }
  }
}
