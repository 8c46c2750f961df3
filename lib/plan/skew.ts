// When a shuffle is uneven enough to tell its user of.

/** Below this, the heaviest partition is done in a moment anyway. */
export const leastSkewedRows = 10_000;

/** Whether the largest partition has more than three times the mean of the others. */
export function isLopsided(partitionBytes: readonly number[]): boolean {
  const largest = partitionBytes.reduce((most, bytes) => Math.max(most, bytes), 0);
  const others = partitionBytes.reduce((total, bytes) => total + bytes, 0) - largest;
  return partitionBytes.length > 1 && largest * (partitionBytes.length - 1) > 3 * others;
}
