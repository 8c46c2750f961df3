import { randomUUID } from "node:crypto";
import { join, sep } from "node:path";
import { OrreryError } from "../errors/error.ts";
import { type Kernel, type KernelBudget, KernelInstance } from "./kernel.ts";

export interface KernelTerms {
  readonly budget: KernelBudget;
  readonly scratch: string;
  readonly folders: readonly string[];
}

interface Pooled {
  readonly opening: Promise<KernelInstance>;
  readonly files: ReadonlySet<string>;
  holdsBuffers?: boolean;
}

function retire({ opening }: Pooled): void {
  opening.then(
    (instance) => instance.close(),
    () => undefined,
  );
}

/**
 * Lends kernels of one budget to one user, each to one borrower at a time. Opening a kernel costs as much as a small
 * query, so an idle one is lent again if its grants cover the request.
 */
export class KernelPool {
  private readonly idle: Pooled[] = [];
  private closed = false;

  /** `scratch` and `folders` are real paths that every kernel may use. */
  constructor(
    private readonly budget: KernelBudget,
    private readonly scratch: string,
    private readonly folders: readonly string[] = [],
  ) {}

  get terms(): KernelTerms {
    return { budget: this.budget, scratch: this.scratch, folders: this.folders };
  }

  /** Starts opening a kernel, on another thread, for the next borrower. A failure is that borrower's to report. */
  warm(): void {
    const pooled = this.borrow([]);
    pooled.opening.catch(() => undefined);
    this.idle.push(pooled);
  }

  /** Runs `work` on a kernel that may also read `files`, which are real paths. */
  async use<T>(
    files: readonly string[],
    signal: AbortSignal | undefined,
    work: (kernel: Kernel) => Promise<T>,
  ): Promise<T> {
    const pooled = this.borrow(files);
    const instance = await pooled.opening;
    const kernel = await instance.connect(signal);
    let sound = true;
    try {
      return await work(kernel);
    } catch (error) {
      // After an internal error the kernel refuses all further queries.
      sound = error instanceof OrreryError && error.fault === "user";
      throw error;
    } finally {
      kernel.close();
      pooled.holdsBuffers = instance.kept.databases.size > 0;
      if (sound && !this.closed) this.idle.push(pooled);
      else retire(pooled);
    }
  }

  /** Closes the idle kernels that keep blocks of databases in memory. */
  shed(): void {
    for (const pooled of this.idle.splice(0)) {
      if (pooled.holdsBuffers) retire(pooled);
      else this.idle.push(pooled);
    }
  }

  close(): void {
    this.closed = true;
    for (const pooled of this.idle.splice(0)) retire(pooled);
  }

  private borrow(wanted: readonly string[]): Pooled {
    const folders = [this.scratch, ...this.folders];
    const prefixes = folders.map((folder) => join(folder, sep));
    const outside = wanted.filter((file) => !prefixes.some((prefix) => file.startsWith(prefix)));
    const last = this.idle.pop();
    if (last && outside.every((file) => last.files.has(file))) return last;
    if (last) retire(last);
    const files = new Set([...(last?.files ?? []), ...outside]);
    const spillFolder = join(this.scratch, `spill-${randomUUID()}`);
    return { files, opening: KernelInstance.open(this.budget, { folders, files: [...files] }, spillFolder) };
  }
}
