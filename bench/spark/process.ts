import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export interface Spark {
  /** Gives the script a line, and waits for one. */
  ask(line: string): Promise<string>;
  close(): void;
}

const installed = join(import.meta.dirname, "..", "data", "spark");

/** Needs micromamba the first time. */
export function sparkHome(): string {
  if (!existsSync(installed)) {
    execFileSync("micromamba", ["create", "-y", "-p", installed, "-c", "conda-forge", "--no-deps", "pyspark", "py4j"], {
      stdio: "ignore",
    });
  }
  return join(installed, "pyspark");
}

/** Runs a PySpark script with a path and the number of cores. Needs Python and Java. */
export function startSpark(script: string, path: string, ...more: string[]): Spark {
  const child = spawn("python3", [script, path, `${availableParallelism()}`, ...more], {
    env: { ...process.env, PYTHONPATH: installed, SPARK_HOME: sparkHome(), SPARK_LOCAL_IP: "127.0.0.1" },
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async ask(line) {
      child.stdin.write(`${line}\n`);
      const { value, done } = await lines.next();
      if (done) throw new Error("Spark has stopped");
      return value;
    },
    close: () => child.stdin.end(),
  };
}
