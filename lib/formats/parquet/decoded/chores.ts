// Work that waits until its process has nothing else to do, and gives way to what then arrives.

export interface Chore {
  /** It neither waits nor gives way. */
  readonly isUrgent: boolean;
  /** Never fails. One that is stopped runs again. */
  run(signal: AbortSignal): Promise<void>;
}

/** Longer than the pauses between a script's statements, or between a job's stages. */
const quietMs = 1000;

export class Chores {
  private readonly waiting = new Map<string, Chore>();
  private running: { readonly chore: Chore; readonly stopper: AbortController } | undefined;
  private busy = 0;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  get backlog(): number {
    return this.waiting.size;
  }

  add(key: string, chore: Chore): void {
    this.waiting.set(key, chore);
  }

  async yieldingTo<T>(work: () => Promise<T>): Promise<T> {
    this.busy++;
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.running?.chore.isUrgent) this.running?.stopper.abort();
    try {
      return await work();
    } finally {
      if (--this.busy === 0 && this.waiting.size > 0) {
        this.timer = setTimeout(() => {
          this.timer = undefined;
          this.next();
        }, quietMs).unref();
      }
      this.next();
    }
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.running?.stopper.abort();
  }

  private next(): void {
    if (this.running || this.isClosed) return;
    const isQuiet = this.busy === 0 && !this.timer;
    const [key, chore] = [...this.waiting].find(([, { isUrgent }]) => isQuiet || isUrgent) ?? [];
    if (key === undefined || !chore) return;
    const stopper = new AbortController();
    this.running = { chore, stopper };
    void chore.run(stopper.signal).finally(() => {
      if (!stopper.signal.aborted && this.waiting.get(key) === chore) this.waiting.delete(key);
      this.running = undefined;
      this.next();
    });
  }
}
