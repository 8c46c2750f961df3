// User code and EXTRACT over generated clicks. Orrery is timed as a whole command, and its peers warm.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { quoteText } from "#lib/kernel/sql.ts";
import { bareDuckdb, runOrrery } from "../commands.ts";
import { printHeading, printTiming, race } from "../race.ts";
import { type Spark, startSpark } from "../spark/process.ts";
import { registerPerValue } from "./peers.ts";

/** Each user has 60, in a few bursts. */
const clicks = (rows: number): string => `SELECT 'user-' || hash(i) % ${Math.ceil(rows / 60)} AS "user",
    TIMESTAMP '2027-01-01' + to_seconds(CAST(hash(i, 1) % 6 * 14400 + hash(i, 2) % 3000 AS BIGINT)) AS "at",
    'https://shop' || hash(i, 3) % 50 || '.example.com/section-' || hash(i, 4) % 200 || '/item?id=' || hash(i, 5) % 1000000 AS url,
    CAST(hash(i, 6) % 5000 AS INTEGER) AS ms, hash(i, 7) % 100000 / 100 AS price
  FROM range(${rows}) t(i)`;
const columns = "user string, at DateTime, url string, ms int, price double";

export async function raceUserCode(rows: number, rounds: number): Promise<void> {
  const data = join(import.meta.dirname, "..", "data");
  mkdirSync(data, { recursive: true });
  const root = mkdtempSync(join(data, "clicks-"));
  const [parquet, tsv] = [join(root, "clicks.parquet"), join(root, "clicks.tsv")];
  const duckdb = await (await DuckDBInstance.create(":memory:")).connect();
  const ask = async (sql: string): Promise<string> => (await duckdb.runAndReadAll(sql)).getRows().join("\n");
  const orrery = (script: string) => (): string => {
    const module = `REFERENCE MODULE "../../user-code/clicks.ts";`;
    const text = `${script.includes("Tsv") ? "" : module} ${script}; OUTPUT @out TO "/out.csv" USING Outputters.Csv(quoting: false);`;
    writeFileSync(join(root, "s.usql"), text);
    runOrrery(root, "run", join(root, "s.usql"));
    return readFileSync(join(root, "out.csv"), "utf8").trimEnd().replaceAll("\r", "");
  };
  const compare = async (
    name: string,
    own: () => string,
    answer: () => Promise<string>,
    peer: () => unknown = answer,
  ): Promise<void> => {
    const [given, expected] = [own(), await answer()];
    if (given !== expected)
      throw new Error(`${name}: the answers differ: ${given.slice(0, 100)} and ${expected.slice(0, 100)}`);
    printTiming(await race(name, rounds, own, peer));
  };
  const fromParquet = `@c = EXTRACT ${columns} FROM "/clicks.parquet" USING Extractors.Parquet();`;
  let spark: Spark | undefined;
  try {
    await duckdb.run(`COPY (${clicks(rows)}) TO ${quoteText(parquet)}`);
    await duckdb.run(`COPY (FROM ${quoteText(parquet)}) TO ${quoteText(tsv)} (DELIMITER '\t', HEADER false)`);
    registerPerValue(duckdb);

    printHeading(`Over ${rows.toLocaleString("en")} clicks`);
    const types = `{'user': 'VARCHAR', 'at': 'TIMESTAMP', 'url': 'VARCHAR', 'ms': 'INTEGER', 'price': 'DOUBLE'}`;
    const totals = `SELECT max("user"), second(max("at")), max(url), sum(ms), max(price)
      FROM read_csv(${quoteText(tsv)}, delim = '\t', header = false, auto_detect = false, columns = ${types})`;
    const extract = `@c = EXTRACT ${columns} FROM "/clicks.tsv" USING Extractors.Tsv();
      @out = SELECT MAX(user) AS a, MAX(at).Second AS b, MAX(url) AS c, SUM(ms) AS d, MAX(price) AS e FROM @c`;
    await compare("EXTRACT of TSV, both as commands", orrery(extract), () => ask(totals), bareDuckdb(root, [totals]));
    await compare(
      "a string function, against one per value",
      orrery(`${fromParquet} @out = SELECT section(url) AS s, COUNT(*) AS n FROM @c GROUP BY section(url) ORDER BY s`),
      () => ask(`SELECT section(url), count(*) FROM ${quoteText(parquet)} GROUP BY 1 ORDER BY 1`),
    );

    printHeading("The same", "PySpark");
    spark = startSpark(join(import.meta.dirname, "spark-visits.py"), parquet);
    const { ask: askSpark } = spark;
    const reduce = `${fromParquet}
      @v = REDUCE @c PRESORT at ON user PRODUCE user, start DateTime, clicks int READONLY user REQUIRED at USING new Visits(gapMinutes: 30);
      @out = SELECT COUNT(*) AS a, SUM(clicks) AS b, MAX(clicks) AS c, SUM(start.Second) AS d FROM @v`;
    await compare("a reducer that cuts them into visits", orrery(reduce), () => askSpark(""));
  } finally {
    spark?.close();
    duckdb.closeSync();
    rmSync(root, { recursive: true });
  }
}
