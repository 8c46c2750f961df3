// The contestants, each open in this process and giving every row as text.

import { DuckDBInstance } from "@duckdb/node-api";
import { EmbeddedEngine } from "#cli/embedded/engine.ts";
import type { Engine as Orrery } from "#cli/engine.ts";
import type { Layout } from "#services/compiler/compile.ts";
import type { Rows } from "./answers.ts";
import type { Suite } from "./suite.ts";

export interface Engine {
  /** The rows of the last statement. */
  query(sql: string): Promise<Rows>;
  close(): void;
}

export async function openDuckdb(suite: Pick<Suite, "duckdbSetup">): Promise<Engine> {
  const instance = await DuckDBInstance.create(":memory:");
  const connection = await instance.connect();
  await connection.run(suite.duckdbSetup);
  return {
    query: async (sql) =>
      (await connection.runAndReadAll(sql))
        .getRows()
        .map((row) => row.map((cell) => (cell === null ? null : String(cell)))),
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}

/** Of the last statement. */
export async function lastRows(engine: Orrery, text: string, layout: Partial<Layout> = {}): Promise<Rows> {
  let rows: Rows[number][] = [];
  for (const job of await engine.parse({ name: "query", text }, "sql")) {
    const { results, release } = await engine.run(job, { layout });
    rows = [];
    for await (const batch of results[0]?.rows() ?? []) for (const row of batch) rows.push(row);
    release();
  }
  return rows;
}

export async function openOrrery(suite: Pick<Suite, "root" | "orrerySetup">, layout: Partial<Layout>): Promise<Engine> {
  const engine = await EmbeddedEngine.open({ root: suite.root });
  const query = (text: string): Promise<Rows> => lastRows(engine, text, layout);
  await query(suite.orrerySetup);
  return { query, close: () => engine.close() };
}
