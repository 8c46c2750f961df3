// Where a vertex's files are cheapest to read.
import QuickLRU from "quick-lru";
import type { Stage } from "#lib/plan/job-plan.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import { type Split, shareOf } from "#lib/plan/scan.ts";
import { slicePieces } from "#lib/store/layout.ts";
import type { StreamOpener } from "#lib/volume/cache-reader.ts";

/** The largest of a vertex's splits, which stands for them all. */
export function mainSplitOf({ inputs, vertices }: Stage, vertex: number): Split | undefined {
  const splits = inputs.flatMap((input) => (input.kind === "files" ? shareOf(input.scan, vertex, vertices) : []));
  return splits.reduce((a, b) => (a && a.end - a.start >= b.end - b.start ? a : b), splits[0]);
}

/** The hosts that have a replica of the middle of a split. */
export async function hostsOf({ file, start, end }: Split, open: StreamOpener): Promise<string[]> {
  const stream = await open(file).catch(() => undefined);
  const middle = Math.floor((start + end) / 2);
  return slicePieces(stream?.pieces ?? [], middle, middle + 1).flatMap(({ replicas }) =>
    replicas.map(({ host }) => host),
  );
}

/** Which worker last read each split, and so probably has it in its cache. */
export class ReadHistory {
  private readonly readers = new QuickLRU<string, WorkerId>({ maxSize: 50_000 });

  readerOf(split: Split): WorkerId | undefined {
    return this.readers.get(keyOf(split));
  }

  record(split: Split, worker: WorkerId): void {
    this.readers.set(keyOf(split), worker);
  }
}

function keyOf({ file, start, end }: Split): string {
  return `${file.version} ${file.size} ${start} ${end}`;
}
