import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { temporaryFolder } from "../volume/testing/folders.ts";

test.each([
  ["a query", "hash(i)", "process.exit()"],
  ["a query that calls routines", "hash(orrery_routine('jsonb', i::VARCHAR))", "exitAfterQueries(0)"],
])("a process can exit while %s runs", async (_, value, exit) => {
  const program = `
    import { KernelPool } from ${JSON.stringify(join(import.meta.dirname, "pool.ts"))};
    import { exitAfterQueries } from ${JSON.stringify(join(import.meta.dirname, "exit.ts"))};
    const pool = new KernelPool({ memoryBytes: 2 ** 28, threads: 1, spillBytes: 2 ** 20 }, process.argv[1]);
    await pool.use([], undefined, async (kernel) => {
      const progress = await kernel.trackProgress();
      const watch = setInterval(() => progress() > 0 && (clearInterval(watch), console.log("running"), ${exit}), 20);
      await kernel.query("SELECT sum(${value}) FROM range(1000000000000) t (i)").catch(() => undefined);
    });`;
  const args = ["--import", "tsx", "--input-type=module", "--eval", program, temporaryFolder()];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 60_000, killSignal: "SIGKILL" });
  expect(stdout).toBe("running\n");
});
