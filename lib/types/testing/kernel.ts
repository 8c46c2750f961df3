import { tmpdir } from "node:os";
import { afterAll, beforeAll } from "vitest";
import { type Kernel, KernelInstance } from "../../kernel/kernel.ts";

/** A real kernel for one test file. The function it returns runs SQL and gives the rows. */
export function useKernel() {
  let instance: KernelInstance;
  let kernel: Kernel;
  beforeAll(async () => {
    const budget = { memoryBytes: 2 ** 30, threads: 1, spillBytes: 0 };
    instance = await KernelInstance.open(budget, { folders: [], files: [] }, tmpdir());
    kernel = await instance.connect();
  });
  afterAll(() => {
    kernel.close();
    instance.close();
  });
  return async (sql: string) => (await kernel.query(sql)).rows;
}
