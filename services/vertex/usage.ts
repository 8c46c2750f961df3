// Watching what running code writes. The kernel tells nothing of that, so the files are measured.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isAbsent } from "#lib/errors/system.ts";

const leastPauseMs = 50;
/** Measuring takes at most one part in this many of the time. */
const restFactor = 20;

/** The disk space of a file or folder that may be changing. What `known` has is not looked into. */
export function bytesUnder(path: string, known?: (path: string) => number | undefined): number {
  try {
    const given = known?.(path);
    if (given !== undefined) return given;
    const entry = lstatSync(path);
    const names = entry.isDirectory() ? readdirSync(path) : [];
    return names.reduce((total, name) => total + bytesUnder(join(path, name), known), 512 * entry.blocks);
  } catch (error) {
    if (isAbsent(error)) return 0;
    throw error;
  }
}

/** Calls `check` again and again, until it throws or the function returned is called. */
export function keepChecking(check: () => void, onFailure: (error: unknown) => void): () => void {
  const round = (): void => {
    const started = performance.now();
    try {
      check();
      timer = setTimeout(round, Math.max(leastPauseMs, restFactor * (performance.now() - started)));
    } catch (error) {
      onFailure(error);
    }
  };
  let timer = setTimeout(round, leastPauseMs);
  return () => clearTimeout(timer);
}

/** Follows the most that a kernel has had in its spill folder, until the function returned is called for that. */
export function watchSpill(folder: string): () => number {
  let most = 0;
  const measure = (): void => {
    const names = existsSync(folder) ? readdirSync(folder) : [];
    most = Math.max(
      most,
      names.reduce((bytes, name) => bytes + bytesUnder(join(folder, name)), 0),
    );
  };
  const stop = keepChecking(measure, () => undefined);
  return () => {
    stop();
    return most;
  };
}

/** Stops work from within, and keeps the reason. The work itself sees only a cancellation. */
export class Brake {
  private readonly stopper = new AbortController();
  readonly signal = this.stopper.signal;
  private cause: unknown;

  /** It also follows `outer`, which must not outlive the work by much. */
  constructor(outer: AbortSignal) {
    if (outer.aborted) this.stopper.abort();
    else outer.addEventListener("abort", () => this.stopper.abort(), { once: true });
  }

  readonly pull = (cause: unknown): void => {
    this.cause ??= cause;
    this.stopper.abort();
  };

  throwIfPulled(): void {
    if (this.cause) throw this.cause;
  }
}

export function sizeText(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
