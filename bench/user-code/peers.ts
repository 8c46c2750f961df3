import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type DuckDBConnection, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import { section } from "./clicks.ts";

export function registerPerValue(connection: DuckDBConnection): void {
  connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name: "section",
      returnType: VARCHAR,
      parameterTypes: [VARCHAR],
      mainFunction(_, input, output) {
        const urls = input.getColumnVector(0);
        for (let row = 0, rows = input.rowCount; row < rows; row++)
          output.setItem(row, section(urls.getItem(row) as string));
        output.flush();
      },
    }),
  );
}

/** Needs Python, Java, and micromamba the first time. */
export function startSpark(installed: string, parquet: string): { run(): Promise<string>; close(): void } {
  if (!existsSync(installed)) {
    execFileSync("micromamba", ["create", "-y", "-p", installed, "-c", "conda-forge", "--no-deps", "pyspark", "py4j"], {
      stdio: "ignore",
    });
  }
  const child = spawn("python3", [join(import.meta.dirname, "spark-visits.py"), parquet, `${availableParallelism()}`], {
    env: { ...process.env, PYTHONPATH: installed, SPARK_HOME: join(installed, "pyspark"), SPARK_LOCAL_IP: "127.0.0.1" },
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async run() {
      child.stdin.write("\n");
      return String((await lines.next()).value);
    },
    close: () => child.stdin.end(),
  };
}
