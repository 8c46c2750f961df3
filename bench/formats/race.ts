// Line items written and read in each format, by warm engines. All read the files that Spark wrote.
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { quoteText } from "#lib/kernel/sql.ts";
import { agreement } from "../answers.ts";
import { type Engine, openDuckdb, openOrrery } from "../engines.ts";
import { printHeading, printTiming, race, type Timing } from "../race.ts";
import { openSpark, type SparkSession, storedAs } from "../spark/session.ts";

const columns = {
  ...{ l_orderkey: "BIGINT", l_partkey: "BIGINT", l_linenumber: "INT", l_quantity: "DECIMAL(15,2)" },
  ...{ l_extendedprice: "DECIMAL(15,2)", l_discount: "DOUBLE", l_returnflag: "STRING", l_shipdate: "DATE" },
  ...{ l_shipinstruct: "STRING", l_comment: "STRING" },
};
const sparkColumns = Object.entries(columns).map((pair) => pair.join(" "));
const ownColumns = sparkColumns.map((column) => column.replace("STRING", "TEXT").replace("DOUBLE", "FLOAT8"));

const queries = {
  "3 columns": (table: string) =>
    `SELECT l_returnflag, count(*), sum(l_quantity) FROM ${table} WHERE l_shipdate < DATE '1998-01-01' GROUP BY 1 ORDER BY 1`,
  // With a filter, since some engines take a plain maximum from the statistics.
  "all columns": (table: string) =>
    `SELECT ${Object.keys(columns).map((name) => `max(${name})`)} FROM ${table} WHERE l_partkey % 2 = 0`,
  "one order": (table: string) => `SELECT count(*), max(l_comment) FROM ${table} WHERE l_orderkey = 1001`,
};

/** Both write with the same codec. */
const formats = {
  parquet: { spark: "USING parquet", own: "parquet", duckdb: (files: string) => `read_parquet(${files})` },
  orc: { spark: "USING orc OPTIONS (compression 'zstd')", own: "orc" },
  csv: {
    spark: "USING csv",
    own: "csv WITH ('header' = 'false')",
    duckdb: (files: string) => `read_csv(${files}, header = false, columns = ${duckdbColumns})`,
  },
  json: {
    spark: "USING json",
    own: "json",
    duckdb: (files: string) => `read_ndjson(${files}, columns = ${duckdbColumns})`,
  },
  avro: { spark: storedAs.avro, own: "avro WITH ('compression' = 'none')" },
  sequencefile: { spark: storedAs.sequencefile, own: "sequencefile" },
  rcfile: { spark: storedAs.rcfile, own: "rcfile" },
};
const duckdbColumns = `{${Object.entries(columns).map(([name, type]) => `${name}: '${type}'`)}}`;

interface Field {
  readonly root: string;
  readonly rounds: number;
  readonly orrery: Engine;
  readonly duckdb: Engine;
  readonly spark: SparkSession;
}

function megabytesIn(folder: string): string {
  return (readdirSync(folder).reduce((bytes, name) => bytes + statSync(join(folder, name)).size, 0) / 1e6).toFixed(1);
}

/** Prints the timings against Spark, and returns those against DuckDB. */
async function raceFormat(
  name: keyof typeof formats,
  size: string,
  { root, rounds, orrery, duckdb, spark }: Field,
): Promise<Timing[]> {
  const [format, table, source] = [formats[name], `${name}_${size}`, join(root, `${size}.parquet`)];
  const declare = (own: string): Promise<unknown> =>
    orrery.query(`CREATE EXTERNAL TABLE ${own} (${ownColumns}) USING ${format.own} LOCATION '/${own}'`);
  await spark.sql(`CREATE TABLE ${table} (${sparkColumns}) ${format.spark} LOCATION ${quoteText(join(root, table))}`);
  await declare(`own_${table}`);
  const write = (): Promise<unknown> =>
    orrery.query(`INSERT OVERWRITE INTO own_${table} SELECT * FROM '${size}.parquet'`);
  const sparkWrite = (): Promise<unknown> => spark.sql(`INSERT OVERWRITE ${table} SELECT * FROM parquet.\`${source}\``);
  const writing = await race(`${name}: write`, rounds, write, sparkWrite);
  const sizes = [`own_${table}`, table].map((folder) => megabytesIn(join(root, folder)));
  printTiming({ ...writing, remark: `${sizes.join(" and ")} MB` });
  await declare(table);

  const timings: Timing[] = [];
  if ("duckdb" in format) {
    const copy = `COPY (FROM ${quoteText(source)}) TO ${quoteText(join(root, "duckdb-output"))} (FORMAT ${name})`;
    timings.push(await race(`${name}: write`, rounds, write, () => duckdb.query(copy)));
  }
  for (const [title, query] of Object.entries(queries)) {
    if (title === "one order" && name !== "orc" && name !== "parquet") continue;
    const [read, expected] = [(): Promise<unknown> => orrery.query(query(table)), await spark.sql(query(table))];
    for (const own of [table, `own_${table}`]) {
      if (agreement(await orrery.query(query(own)), expected) === "DIFFERENT")
        throw new Error(`${own}, ${title}: the answers differ`);
    }
    printTiming(await race(`${name}: read ${title}`, rounds, read, () => spark.sql(query(table))));
    if (!("duckdb" in format)) continue;
    const sql = query(format.duckdb(quoteText(join(root, table, "part-*"))));
    timings.push(await race(`${name}: read ${title}`, rounds, read, () => duckdb.query(sql)));
  }
  return timings;
}

/** `data` has the generated tables. FORMAT_NAMES may list the formats to time. */
export async function raceFormats(data: string, rounds: number): Promise<void> {
  const root = mkdtempSync(join(data, "..", "formats-"));
  const [duckdb, orrery] = [
    await openDuckdb({ duckdbSetup: "SELECT 1" }),
    await openOrrery({ root, orrerySetup: "SELECT 1" }, {}),
  ];
  const field = { root, rounds, orrery, duckdb, spark: openSpark(root) };
  const names = (process.env.FORMAT_NAMES?.split(",") ?? Object.keys(formats)) as (keyof typeof formats)[];
  try {
    for (const [size, limit] of Object.entries({ small: "LIMIT 1000", large: "" })) {
      const items = Object.entries(columns).map(([name, type]) => `CAST(${name} AS ${type}) AS ${name}`);
      const rows = `SELECT ${items} FROM ${quoteText(join(data, "lineitem.parquet"))} ${limit}`;
      const [[count] = []] = await duckdb.query(`COPY (${rows}) TO ${quoteText(join(root, `${size}.parquet`))}`);
      const title = `${Number(count).toLocaleString("en-US")} line items`;
      const timings: Timing[] = [];
      printHeading(title, "Spark");
      for (const name of names) timings.push(...(await raceFormat(name, size, field)));
      printHeading(title);
      timings.forEach(printTiming);
    }
  } finally {
    field.spark.close();
    orrery.close();
    duckdb.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}
