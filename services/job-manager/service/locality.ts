// Where a vertex's files are cheapest to read.

import QuickLRU from "quick-lru";
import type { Stage } from "#lib/plan/job-plan.ts";
import type { WorkerId } from "#lib/plan/launcher.ts";
import { type Split, scannedBytes, shareOf } from "#lib/plan/scan.ts";
import { slicePieces } from "#lib/store/layout.ts";
import type { StreamOpener } from "#lib/volume/cache-reader.ts";
import type { SlotRequest } from "../slot-pool.ts";

/** The largest of a vertex's splits, which stands for them all. */
export function mainSplitOf({ inputs, vertices }: Stage, vertex: number): Split | undefined {
  const splits = inputs.flatMap((input) =>
    input.kind === "files" && !input.scan.whole ? shareOf(input.scan, vertex, vertices) : [],
  );
  return splits.reduce((a, b) => (a && a.end - a.start >= b.end - b.start ? a : b), splits[0]);
}

export function bytesScannedBy({ inputs }: Stage): number {
  const files = inputs.flatMap((input) => (input.kind === "files" ? input.scan.files : []));
  return files.reduce((total, file) => total + scannedBytes(file), 0);
}

/** The hosts that have a replica of the middle of a split. */
export async function hostsOf({ file, start, end }: Split, open: StreamOpener): Promise<string[]> {
  const stream = await open(file).catch(() => undefined);
  const middle = Math.floor((start + end) / 2);
  return slicePieces(stream?.pieces ?? [], middle, middle + 1).flatMap(({ replicas }) =>
    replicas.map(({ host }) => host),
  );
}

/** Scans cut a file at slightly different places. If each share keeps to its worker, no two cache the same bytes. */
export function usualWorkerOf({ vertices }: Stage, vertex: number, workers: readonly WorkerId[]): WorkerId[] {
  const at = Math.floor((vertex * workers.length) / vertices);
  return vertices > 1 ? workers.slice(at, at + 1) : [];
}

const likings = { holdsInput: 8, hasCached: 4, hasReplica: 2, isUsual: 1 };

export function likesOf(workers: Record<keyof typeof likings, readonly WorkerId[]>): SlotRequest["likes"] {
  const likes: { worker: WorkerId; liking: number }[] = [];
  for (const reason of ["holdsInput", "hasCached", "hasReplica", "isUsual"] as const) {
    for (const worker of workers[reason]) {
      const known = likes.find((like) => like.worker === worker);
      if (known) known.liking |= likings[reason];
      else likes.push({ worker, liking: likings[reason] });
    }
  }
  return likes.sort((a, b) => b.liking - a.liking);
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
