import { onTestFinished } from "vitest";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import type { Engine } from "#cli/engine.ts";

/** Ways to run a job, which must all give the same rows. */
export const layouts = {
  "one vertex": { workers: 1 },
  "3 partitions": { workers: 1, partitions: 3 },
  "7 partitions": { workers: 2, partitions: 7 },
  // Small enough that test files are spread, and the smallest are broadcast.
  "by cost": { workers: 2, bytesPerVertex: 16 },
};

/** Set by `make test-layouts`, which has the time. */
export const runsAllLayouts = process.env.ALL_LAYOUTS === "1";

let open = (root: string) => EmbeddedEngine.open({ root });

/** Makes the tests of this file, and those that it imports, run somewhere else. */
export function useEngine(opener) {
  open = opener;
}

export async function openEngine(root: string) {
  const engine = await open(root);
  onTestFinished(() => engine.close());
  return engine;
}

export async function rowsOf(result) {
  const rows = [];
  for await (const batch of result.rows()) for (const row of batch) rows.push(row);
  return rows;
}

/** The rows of the last statement. */
export async function query(engine: Engine, text: string, layout = {}) {
  let rows = [];
  for (const job of await engine.parse({ name: "query.sql", text }, "sql")) {
    const report = await engine.run(job, { layout });
    rows = report.results[0] ? await rowsOf(report.results[0]) : [];
    report.release();
  }
  return rows;
}
