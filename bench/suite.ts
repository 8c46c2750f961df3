import { linkSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join, parse, resolve } from "node:path";
import { quoteName, quoteText } from "#lib/kernel/sql.ts";

export interface Query {
  readonly name: string;
  readonly sql: string;
}

/** Queries, and the statements that give each engine the same tables. */
export interface Suite {
  readonly queries: readonly Query[];
  /** Orrery's root: a temporary folder of links to the data, so that nothing is written beside it. */
  readonly root: string;
  readonly orrerySetup: string;
  readonly duckdbSetup: string;
  readonly sparkSetup: readonly string[];
  /** `entry` is its file or folder in the root. */
  readonly tables: readonly { readonly name: string; readonly entry: string }[];
  close(): void;
}

/** A hard link puts a file inside the root, as a user's own would be. A folder or another disk needs a symbolic one. */
function link(target: string, path: string): void {
  try {
    linkSync(realpathSync(target), path);
  } catch {
    symlinkSync(target, path);
  }
}

/** Has DuckDB follow PostgreSQL. It divides decimals as doubles, so 23 / 40 falls just short of the 0.575 that rounds up. */
const sameDialect = `SET integer_division = true; SET default_null_order = 'nulls_last_on_asc_first_on_desc';
  CREATE MACRO round(x) AS system.round(x), (x, digits) AS system.round(CAST(x AS DECIMAL(38, 12)), digits);`;

/** Each `NAME.parquet`, `NAME.csv` or folder `NAME` of Parquet files in `dataFolder` is a table. */
export function openSuite(queryFolder: string, dataFolder: string): Suite {
  const queries = readdirSync(queryFolder)
    .filter((name) => extname(name) === ".sql")
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((name) => ({ name: parse(name).name, sql: readFileSync(join(queryFolder, name), "utf8") }));
  const tables = readdirSync(dataFolder).flatMap((entry) => {
    const path = resolve(dataFolder, entry);
    const isFolder = statSync(path).isDirectory();
    const format = isFolder ? "parquet" : extname(entry).slice(1);
    if (entry.startsWith(".") || (format !== "parquet" && format !== "csv")) return [];
    return [
      {
        name: quoteName(parse(entry).name.toLowerCase()),
        entry,
        format,
        files: isFolder ? join(path, "**", "*.parquet") : path,
      },
    ];
  });
  const root = mkdtempSync(join(tmpdir(), "orrery-bench-"));
  for (const { entry } of tables) link(resolve(dataFolder, entry), join(root, entry));
  return {
    queries,
    root,
    orrerySetup: tables
      .map(
        ({ name, format, entry }) =>
          `CREATE EXTERNAL TABLE IF NOT EXISTS ${name} USING ${format} LOCATION ${quoteText(entry)};`,
      )
      .join("\n"),
    duckdbSetup:
      sameDialect +
      tables
        .map(({ name, format, files }) => `CREATE VIEW ${name} AS FROM read_${format}(${quoteText(files)});`)
        .join("\n"),
    sparkSetup: tables.map(
      ({ name, format, entry }) =>
        `CREATE OR REPLACE TEMPORARY VIEW ${name} USING ${format} OPTIONS (path ${quoteText(join(root, entry))}, header true, inferSchema true)`,
    ),
    tables,
    close: () => rmSync(root, { recursive: true, force: true }),
  };
}
