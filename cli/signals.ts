const stopSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const blockedOutputMs = 500;

/** Aborts at the first stop signal. A second ends the process. */
export function stopSignal(beforeForcedEnd?: () => void): AbortSignal {
  const stopper = new AbortController();
  const stop = (name: (typeof stopSignals)[number]): void => {
    for (const other of stopSignals) process.off(other, stop);
    stopper.abort();
    setInterval(() => {
      // A reader that takes no more output would hold the process for ever.
      if (process.stdout.writableLength === 0) return;
      beforeForcedEnd?.();
      process.kill(process.pid, name);
    }, blockedOutputMs).unref();
  };
  for (const name of stopSignals) process.on(name, stop);
  return stopper.signal;
}
