import { runawayJoin } from "#lib/errors/codes/job.ts";
import type { Kernel } from "#lib/kernel/kernel.ts";
import { bytesUnder, sizeText } from "./usage.ts";

export interface JoinLimit {
  /** How many times its input a vertex with a join may write. */
  readonly growth: number;
  /** Up to this, it may write any multiple. */
  readonly floorBytes: number;
}

/** Returns a check of what is written from now on. Spills count, since a sort or a grouping writes nothing else first. */
export function joinGuard(
  { growth, floorBytes }: JoinLimit,
  vertex: { readonly stage: string; readonly bytesIn: number; readonly folders: readonly string[] },
  kernel: Kernel,
): () => void {
  const { stage, bytesIn } = vertex;
  const folders = [...vertex.folders, kernel.spillFolder];
  const measure = (): number => folders.reduce((total, folder) => total + bytesUnder(folder), 0);
  const before = measure();
  return () => {
    const written = measure() - before;
    if (written <= Math.max(floorBytes, growth * bytesIn)) return;
    throw runawayJoin(stage, sizeText(written), sizeText(bytesIn), growth).hinting(
      "the join probably lacks a condition, or has a key that many rows of both sides share; " +
        "if it is meant, raise the virtual cluster's maxJoinGrowth, or set that to 0",
    );
  };
}
