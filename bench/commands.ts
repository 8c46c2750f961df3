// Whole commands, as a user runs them, from the start of the process to its end.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { race, type Timing } from "./race.ts";
import type { Query, Suite } from "./suite.ts";

function node(script: string, ...args: readonly string[]): void {
  execFileSync(process.execPath, [join(import.meta.dirname, script), ...args], { stdio: ["ignore", "ignore", "pipe"] });
}

export function runOrrery(root: string, ...args: readonly string[]): void {
  node("../bin/orrery", ...args, "--root", root);
}

/** Prepares a bare DuckDB process that runs these statements. */
export function bareDuckdb(root: string, statements: readonly string[]): () => void {
  const path = join(root, "statements.json");
  writeFileSync(path, JSON.stringify(statements));
  return () => node("bare-duckdb.cjs", path);
}

/** The suite's tables must be in Orrery's catalog already. */
export function raceScript(
  name: string,
  suite: Suite,
  queries: readonly Query[],
  rounds: number,
  flags: readonly string[],
): Promise<Timing> {
  const script = join(suite.root, "queries.sql");
  writeFileSync(script, queries.map(({ sql }) => sql).join("\n;\n"));
  const peer = bareDuckdb(suite.root, [suite.duckdbSetup, ...queries.map(({ sql }) => sql)]);
  return race(name, rounds, () => runOrrery(suite.root, "sql", "-f", script, "--format", "json", ...flags), peer);
}

export async function raceOneRowJobs(root: string, rounds: number): Promise<Timing[]> {
  const script = join(root, "one-row.usql");
  writeFileSync(script, '@one = SELECT * FROM (VALUES (1)) AS t(x); OUTPUT @one TO "/one.csv" USING Outputters.Csv();');
  const start = (): void => node("bare-duckdb.cjs");
  return [
    await race("orrery run, one row to a file", rounds, () => runOrrery(root, "run", script), start),
    await race("orrery sql -c 'SELECT 1'", rounds, () => runOrrery(root, "sql", "-c", "SELECT 1"), start),
  ];
}
