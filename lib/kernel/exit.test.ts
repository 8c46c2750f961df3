import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { temporaryFolder } from "../volume/testing/folders.ts";

test("a process can exit while a query runs", async () => {
  const program = `
    import { KernelPool } from ${JSON.stringify(join(import.meta.dirname, "pool.ts"))};
    const pool = new KernelPool({ memoryBytes: 2 ** 28, threads: 1, spillBytes: 2 ** 20 }, process.argv[1]);
    await pool.use([], undefined, async (kernel) => {
      const progress = await kernel.trackProgress();
      setInterval(() => progress() > 0 && (console.log("running"), process.exit()), 20);
      await kernel.query("SELECT sum(hash(i)) FROM range(1000000000000) t (i)");
    });`;
  const args = ["--import", "tsx", "--input-type=module", "--eval", program, temporaryFolder()];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 60_000, killSignal: "SIGKILL" });
  expect(stdout).toBe("running\n");
});
