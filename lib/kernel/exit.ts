// An exit waits for running queries, and a container's first process cannot kill itself instead.

export interface RunningQuery {
  interrupt(): void;
  /** It calls routines, which run on the main thread, so it cannot end while that thread waits for it. */
  readonly callsBack: boolean;
}

export const runningQueries = new Set<RunningQuery>();

const pollMs = 5;

function interruptAll(): { isStuck: boolean } {
  for (const query of runningQueries) query.interrupt();
  return { isStuck: [...runningQueries].some(({ callsBack }) => callsBack) };
}

process.on("exit", () => {
  if (interruptAll().isStuck) process.kill(process.pid, "SIGKILL");
});

/** For a process that may be running queries. */
export function exitAfterQueries(status: number): void {
  if (interruptAll().isStuck) setTimeout(exitAfterQueries, pollMs, status);
  else process.exit(status);
}
