import { join, sep } from "node:path";
import { OrreryError } from "../errors/error.ts";
import { type Kernel, type KernelBudget, KernelInstance } from "./kernel.ts";

interface Pooled {
  readonly instance: KernelInstance;
  readonly files: ReadonlySet<string>;
}

/**
 * Lends kernels of one budget to one user, each to one borrower at a time. Opening a kernel costs as much as a small
 * query, so an idle one is lent again if its grants cover the request.
 */
export class KernelPool {
  private readonly idle: Pooled[] = [];
  private opened = 0;

  /** `scratch` and `folders` are real paths that every kernel may use. */
  constructor(
    private readonly budget: KernelBudget,
    private readonly scratch: string,
    private readonly folders: readonly string[] = [],
  ) {}

  /** Runs `work` on a kernel that may also read `files`, which are real paths. */
  async use<T>(
    files: readonly string[],
    signal: AbortSignal | undefined,
    work: (kernel: Kernel) => Promise<T>,
  ): Promise<T> {
    const pooled = await this.borrow(files);
    const kernel = await pooled.instance.connect(signal);
    let sound = true;
    try {
      return await work(kernel);
    } catch (error) {
      // After an internal error the kernel refuses all further queries.
      sound = error instanceof OrreryError && error.fault === "user";
      throw error;
    } finally {
      kernel.close();
      if (sound) this.idle.push(pooled);
      else pooled.instance.close();
    }
  }

  close(): void {
    for (const { instance } of this.idle.splice(0)) instance.close();
  }

  private async borrow(wanted: readonly string[]): Promise<Pooled> {
    const folders = [this.scratch, ...this.folders];
    const outside = wanted.filter((file) => !folders.some((folder) => file.startsWith(join(folder, sep))));
    const last = this.idle.pop();
    if (last && outside.every((file) => last.files.has(file))) return last;
    last?.instance.close();
    const files = new Set([...(last?.files ?? []), ...outside]);
    const spillFolder = join(this.scratch, `spill-${this.opened++}`);
    return { files, instance: await KernelInstance.open(this.budget, { folders, files: [...files] }, spillFolder) };
  }
}
