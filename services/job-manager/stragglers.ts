import type { StageNode } from "./graph.ts";

/** Below this, a second attempt could save too little. */
const leastMs = 2000;
const slowness = 3;

/** How long an attempt may run before it is a straggler. There is no telling until half of its stage has finished. */
export function patienceFor({ durations, vertices }: StageNode): number {
  if (durations.length * 2 < vertices.length || vertices.length < 2) return Number.POSITIVE_INFINITY;
  const median = durations.sort((a, b) => a - b)[durations.length >> 1] ?? 0;
  return Math.max(leastMs, slowness * median);
}
