/** Below this, the transfers that share a rate would wait long enough to be taken for dead. */
export const leastBytesPerSecond = 64 * 2 ** 10;

export const usualIntervalSeconds = 1;
export const mostIntervalSeconds = 86_400;
