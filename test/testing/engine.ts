import { onTestFinished } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import { parseJobs } from "#services/compiler/compile.ts";

/** Ways to run a job, which must all give the same rows. */
export const layouts = {
  "one vertex": { workers: 1 },
  "3 partitions": { workers: 1, partitions: 3 },
  "7 partitions": { workers: 2, partitions: 7 },
  // Small enough that test files are spread, and the smallest are broadcast.
  "by cost": { workers: 2, bytesPerVertex: 16 },
};

export async function openEngine(root: string) {
  const engine = await EmbeddedEngine.open({ root });
  onTestFinished(() => engine.close());
  return engine;
}

export async function rowsOf(result) {
  const rows = [];
  for await (const batch of result.rows()) for (const row of batch) rows.push(row);
  return rows;
}

/** The rows of the last statement. */
export async function query(engine: EmbeddedEngine, text: string, layout = {}) {
  let rows = [];
  for (const job of parseJobs({ name: "query.sql", text }, "sql")) {
    const report = await engine.run(job, { layout });
    rows = report.results[0] ? await rowsOf(report.results[0]) : [];
    report.release();
  }
  return rows;
}
