import { statfsSync } from "node:fs";
import pLimit from "p-limit";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import { usableShare } from "./disk.ts";

export interface WorkerBudget {
  /** How many attempts it runs at once. They share the memory, the threads and the disk. */
  readonly slots: number;
  readonly memoryBytes: number;
  readonly threads: number;
  /** For all of its files, the cache included. Unset, it takes what its disk has. */
  readonly diskBytes?: number | undefined;
}

/** A slot's share of everything; the same with all threads, on an idle worker; or the whole worker. */
type AttemptSize = "share" | "all-threads" | "whole";

/** It comes on top of the slots' shares, which leave their kernels only part of the memory. */
const expressBudget = { memoryBytes: 2 ** 28, threads: 1, spillBytes: 2 ** 28 };

/** For a small query that finds every slot taken. */
export function hasExpressSlot({ memoryBytes }: WorkerBudget): boolean {
  return memoryBytes >= 8 * expressBudget.memoryBytes;
}

/** Admits attempts in turn, however many job managers send them. */
export class Slots {
  private free: number;
  private readonly waiting = new Set<{ readonly weight: number; admit(): void }>();
  private readonly express: KernelPool;
  private readonly inTurn = pLimit(1);
  private pools: Record<AttemptSize, KernelPool>;

  constructor(
    private readonly budget: WorkerBudget,
    private readonly scratch: string,
    private readonly cacheFolder: string,
  ) {
    this.free = budget.slots;
    this.express = new KernelPool(expressBudget, scratch, [cacheFolder]);
    this.pools = this.openPools();
  }

  async use<T>(alone: boolean, signal: AbortSignal, work: (kernels: KernelPool) => Promise<T>): Promise<T> {
    const weight = alone ? this.budget.slots : 1;
    await this.admission(weight, signal);
    try {
      // Idle kernels keep their buffers.
      if (alone) this.renewKernels();
      const size = alone ? "whole" : this.free === this.budget.slots - 1 ? "all-threads" : "share";
      for (const pool of Object.values(this.pools)) if (pool !== this.pools[size]) pool.shed();
      return await work(this.pools[size]);
    } finally {
      if (alone) this.renewKernels();
      this.free += weight;
      this.admitNext();
    }
  }

  useExpress<T>(work: (kernels: KernelPool) => Promise<T>): Promise<T> {
    return this.inTurn(() => work(this.express));
  }

  /** A kernel gives up its memory and its spill folder only when it closes. One that is in use closes afterwards. */
  renewKernels(): void {
    for (const pool of Object.values(this.pools)) pool.close();
    this.pools = this.openPools();
  }

  private openPools(): Record<AttemptSize, KernelPool> {
    const { slots, memoryBytes, threads, diskBytes = Infinity } = this.budget;
    const { bavail, bsize } = statfsSync(this.scratch);
    // A spill that the kernel itself refuses gets the remedies for a lack of memory, so its limit is the lower.
    const spillBytes = 0.9 * Math.min(bavail * bsize, usableShare * diskBytes);
    const pool = (sharers: number, threads: number): KernelPool => {
      const budget = { memoryBytes: memoryBytes / sharers, threads, spillBytes: spillBytes / sharers };
      return new KernelPool(budget, this.scratch, [this.cacheFolder]);
    };
    const threadsEach = Math.max(1, Math.floor(threads / slots));
    const allThreads = pool(slots, threads);
    allThreads.warm();
    const share = threadsEach === threads ? allThreads : pool(slots, threadsEach);
    return { share, "all-threads": allThreads, whole: pool(1, threads) };
  }

  private admission(weight: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) throw cancelled();
      const waiter = { weight, admit: resolve };
      signal.addEventListener("abort", () => {
        if (this.waiting.delete(waiter)) this.admitNext();
        reject(cancelled());
      });
      this.waiting.add(waiter);
      this.admitNext();
    });
  }

  private admitNext(): void {
    for (const waiter of this.waiting) {
      if (waiter.weight > this.free) return;
      this.free -= waiter.weight;
      this.waiting.delete(waiter);
      waiter.admit();
    }
  }
}
