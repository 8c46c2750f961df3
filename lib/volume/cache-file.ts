import { closeSync, ftruncateSync, openSync, rmSync, writeSync } from "node:fs";
import { internalError } from "../errors/codes/evaluation.ts";
import type { ByteRange } from "./volume.ts";

const blockBytes = 64 * 2 ** 10;
/** A longer range is fetched as several runs at once. */
const blocksPerRun = 128;

/** Calls `receive` with a range's bytes, in order. */
export type RangeSource = (range: ByteRange, receive: (bytes: Buffer) => void) => Promise<void>;

/** A local file of its full size, with holes where no block has been fetched. */
export class SparseFile {
  private readonly held: Uint8Array;
  private readonly arriving = new Map<number, Promise<void>>();

  constructor(
    readonly path: string,
    private readonly size: number,
    private readonly onGrowth: (bytes: number) => void,
  ) {
    this.held = new Uint8Array(Math.ceil(size / blockBytes));
    const descriptor = openSync(path, "wx");
    try {
      ftruncateSync(descriptor, size);
    } finally {
      closeSync(descriptor);
    }
  }

  /** Fetches the blocks that are missing, and waits for those that another caller is fetching. */
  async fill(ranges: readonly ByteRange[], source: RangeSource): Promise<void> {
    // Another caller may fail or be cancelled, and then its blocks are still missing in the next round.
    for (let missing = this.missing(ranges); missing.length > 0; missing = this.missing(ranges)) {
      const others = new Set(missing.flatMap((block) => this.arriving.get(block) ?? []));
      const own = runsOf(missing.filter((block) => !this.arriving.has(block))).map((run) => this.start(run, source));
      await Promise.all([...own, Promise.allSettled(others)]);
    }
  }

  holds(ranges: readonly ByteRange[]): boolean {
    return this.missing(ranges).length === 0;
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }

  private missing(ranges: readonly ByteRange[]): number[] {
    const blocks = new Set<number>();
    for (const range of ranges) {
      const [start, end] = [Math.max(0, range.start), Math.min(range.end, this.size)];
      if (start >= end) continue;
      for (let block = Math.floor(start / blockBytes); block * blockBytes < end; block++) {
        if (!this.held[block]) blocks.add(block);
      }
    }
    return [...blocks].sort((a, b) => a - b);
  }

  private start(run: ByteRange, source: RangeSource): Promise<void> {
    const arrival = this.load(run, source).finally(() => {
      for (let block = run.start; block < run.end; block++) this.arriving.delete(block);
    });
    for (let block = run.start; block < run.end; block++) this.arriving.set(block, arrival);
    return arrival;
  }

  /** Writes synchronously, since running kernels may hold every thread of the pool. */
  private async load(run: ByteRange, source: RangeSource): Promise<void> {
    const range = { start: run.start * blockBytes, end: Math.min(run.end * blockBytes, this.size) };
    let position = range.start;
    let descriptor: number | undefined;
    try {
      await source(range, (bytes) => {
        descriptor ??= openSync(this.path, "r+");
        for (let done = 0; done < bytes.length; ) {
          done += writeSync(descriptor, bytes, done, bytes.length - done, position + done);
        }
        position += bytes.length;
      });
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
    if (position !== range.end) throw internalError(`a read ended at byte ${position}, and not at ${range.end}`);
    this.held.fill(1, run.start, run.end);
    this.onGrowth(range.end - range.start);
  }
}

/** Ranges of block numbers. */
function runsOf(blocks: readonly number[]): ByteRange[] {
  const runs: { start: number; end: number }[] = [];
  for (const block of blocks) {
    const last = runs.at(-1);
    if (last?.end === block && last.end - last.start < blocksPerRun) last.end++;
    else runs.push({ start: block, end: block + 1 });
  }
  return runs;
}
