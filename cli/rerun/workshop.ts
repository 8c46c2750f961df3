import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { KernelBudget } from "#lib/kernel/kernel.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { VolumeReader } from "#lib/volume/volume.ts";
import { defaultMemoryBytes, defaultThreads, minimumMemoryBytes, shareOf } from "../embedded/budget.ts";
import { Scratch } from "../embedded/scratch.ts";
import { stopSignal } from "../signals.ts";

export const userCodeWarning =
  "the job's code runs on this machine, as you: it is handed no token, but it can reach whatever you can";

export interface BudgetFlags {
  readonly memory?: number;
  readonly threads?: number;
}

/** This machine's scratch space and kernels, on which past work is done again. */
export class Workshop {
  readonly scratch = new Scratch();
  readonly signal = stopSignal(() => this.close());
  /** By the number of attempts that share the budget, and the folders that they may read. */
  private readonly pools = new Map<string, KernelPool>();

  private constructor(private readonly flags: BudgetFlags) {}

  static async use<T>(flags: BudgetFlags, work: (workshop: Workshop) => Promise<T>): Promise<T> {
    Scratch.sweep();
    const workshop = new Workshop(flags);
    return work(workshop).finally(() => workshop.close());
  }

  private get budget(): KernelBudget {
    const { memory = defaultMemoryBytes(), threads = defaultThreads() } = this.flags;
    return { memoryBytes: memory, threads, spillBytes: 0.9 * this.scratch.freeBytes };
  }

  /** How many of a plan's vertices run at once: as many as it was made for, if this machine has room for them. */
  tokensFor({ basis, code, stages }: JobPlan): number {
    const { workers = 1, cores = workers } = basis?.layout ?? {};
    const widest = stages.reduce((most, { vertices }) => Math.max(most, vertices), 1);
    const { memoryBytes, threads } = this.budget;
    return Math.max(1, Math.min(code ? cores : workers, widest, threads, Math.floor(memoryBytes / minimumMemoryBytes)));
  }

  /** `folders` spare a kernel from being opened anew for each of the files in them. */
  workspace(volume: VolumeReader, folders: readonly string[], attempts = 1): Workspace {
    const key = JSON.stringify([attempts, folders]);
    const kernels = this.pools.get(key) ?? new KernelPool(shareOf(this.budget, attempts), this.scratch.path, folders);
    this.pools.set(key, kernels);
    return { volume, kernels, scratch: this.scratch.path };
  }

  newFolder(): string {
    return mkdtempSync(join(this.scratch.path, "work-"));
  }

  private close(): void {
    for (const pool of this.pools.values()) pool.close();
    this.scratch.remove();
  }
}
