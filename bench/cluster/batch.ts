// Jobs that move all their rows: log cooking, a sort beyond memory, and a join with a heavy key.
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { quoteText } from "#lib/kernel/sql.ts";
import { type Engine, openDuckdb } from "../engines.ts";
import { printHeading, printTiming, race } from "../race.ts";
import { openTunedSpark } from "../spark/queries.ts";
import { LocalCluster } from "./local-cluster.ts";

const oneThread = ["--threads", "1"];
const tsv = "(FORMAT csv, DELIMITER '\t', HEADER false)";

interface Job {
  readonly name: string;
  /** For the workers together, and for Spark. */
  readonly memory?: { readonly own: string; readonly spark: string };
  /** Queries by the name of the file that each fills. */
  readonly inputs: Readonly<Record<string, string>>;
  readonly script: string;
  readonly sparkSql: (input: string, output: string) => string[];
  /** SQL for the rows of a folder of output, with the `key` that they are sorted by. */
  readonly rowsIn: (folder: string) => string;
}

const [requests, accounts, servers] = [10_000_000, 200_000, 8];
// One request in twenty is logged again a second later.
const logOf = (server: number): string => `SELECT md5(CAST(r AS VARCHAR))[:20],
    TIMESTAMP '2027-01-01' + to_seconds(CAST(hash(r) % 86400 AS BIGINT) + i % 2), hash(r, 1) % ${accounts},
    '/section-' || hash(r, 2) % 200 || '/item/' || hash(r, 3) % 1000000 || '?from=search', 200 + 100 * (hash(r, 4) % 40 // 13), hash(r, 5) % 5000
  FROM (SELECT i, i - CAST(i % 20 = 1 AS INTEGER) AS r FROM range(${server}, ${requests}, ${servers}) t(i))`;

export const cooking: Job = {
  name: "cooking 10 million lines of log",
  inputs: {
    ...Object.fromEntries(Array.from({ length: servers }, (_, at) => [`log-${at}.tsv`, logOf(at)])),
    "accounts.tsv": `SELECT i, ['free', 'team', 'firm'][1 + i % 3] FROM range(${accounts}) t(i)`,
  },
  script: `@log = EXTRACT request string, at DateTime, account int, url string, status int, ms int FROM "/in/log-{*}.tsv" USING Extractors.Tsv();
    @accounts = EXTRACT account int, plan string FROM "/in/accounts.tsv" USING Extractors.Tsv();
    @numbered = SELECT *, ROW_NUMBER() OVER (PARTITION BY request ORDER BY at) AS copy FROM @log;
    @cooked = SELECT l.account, l.at, l.request, l.url, l.status, l.ms, a.plan
              FROM @numbered AS l JOIN @accounts AS a ON l.account == a.account WHERE l.copy == 1;
    OUTPUT @cooked TO "/out/part-{*}.parquet" ORDER BY account, at USING Outputters.Parquet();`,
  sparkSql: (input, output) => [
    `CREATE OR REPLACE TEMPORARY VIEW log (request STRING, at TIMESTAMP_NTZ, account INT, url STRING, status INT, ms INT)
       USING csv OPTIONS (path '${input}/log-*.tsv', sep '\\t')`,
    `CREATE OR REPLACE TEMPORARY VIEW accounts (account INT, plan STRING) USING csv OPTIONS (path '${input}/accounts.tsv', sep '\\t')`,
    `INSERT OVERWRITE DIRECTORY '${output}' USING parquet SELECT account, at, request, url, status, ms, plan
       FROM (SELECT *, row_number() OVER (PARTITION BY request ORDER BY at) AS copy FROM log) JOIN accounts USING (account)
       WHERE copy = 1 ORDER BY account, at`,
  ],
  rowsIn: (folder) => `SELECT (account, "at") AS key, request, url, status, ms, plan FROM '${folder}/*.parquet'`,
};

const records = 20_000_000;
const recordsOf = (part: number): string =>
  `SELECT md5(CAST(i AS VARCHAR))[:10], lpad(CAST(i AS VARCHAR), 24, '0') || md5(i || 'a') || md5(i || 'b') FROM range(${part}, ${records}, 4) t(i)`;

export const sorting: Job = {
  name: "sorting 2 GB of 100-byte records in 500 MB",
  // Spark keeps 300 MB for itself, and fails in less than this.
  memory: { own: "500MB", spark: "1g" },
  inputs: Object.fromEntries([0, 1, 2, 3].map((part) => [`records-${part}.tsv`, recordsOf(part)])),
  script: `@records = EXTRACT key string, rest string FROM "/in/records-{*}.tsv" USING Extractors.Tsv(quoting: false);
    OUTPUT @records TO "/out/part-{*}.csv" ORDER BY key USING Outputters.Tsv(quoting: false, rowDelimiter: "\\n");`,
  sparkSql: (input, output) => [
    `CREATE OR REPLACE TEMPORARY VIEW records (key STRING, rest STRING) USING csv OPTIONS (path '${input}', sep '\\t')`,
    `INSERT OVERWRITE DIRECTORY '${output}' USING csv OPTIONS (sep '\\t') SELECT * FROM records ORDER BY key`,
  ],
  rowsIn: (folder) =>
    `FROM read_csv('${folder}/*.csv', delim = '\t', header = false, columns = {key: VARCHAR, rest: VARCHAR})`,
};

async function putInputs(
  inputs: Job["inputs"],
  options: string,
  cluster: LocalCluster,
  duckdb: Engine,
): Promise<string> {
  const folder = join(cluster.folder, "in");
  mkdirSync(folder);
  for (const [name, sql] of Object.entries(inputs))
    await duckdb.query(`COPY (${sql}) TO ${quoteText(join(folder, name))} ${options}`);
  await cluster.orrery("fs", "put", "-r", folder, "/in");
  return folder;
}

async function raceJob(job: Job, rounds: number, duckdb: Engine): Promise<void> {
  const flags = [...oneThread, ...(job.memory ? ["--memory", job.memory.own] : [])];
  await LocalCluster.with(async (cluster) => {
    const input = await putInputs(job.inputs, tsv, cluster, duckdb);
    const outputs = ["own", "spark"].map((name) => join(cluster.folder, name)) as [string, string];
    const spark = openTunedSpark(cluster.folder, job.memory?.spark);
    try {
      const sample = join(cluster.folder, "sample");
      mkdirSync(sample);
      for (const name of readdirSync(input))
        await duckdb.query(`COPY (${job.inputs[name]} LIMIT 200000) TO ${quoteText(join(sample, name))} ${tsv}`);
      await spark.sql(...job.sparkSql(sample, outputs[1]));
      const own = (): Promise<unknown> => cluster.client.query({ script: job.script, language: "scope" });
      printTiming(await race(job.name, rounds, own, () => spark.sql(...job.sparkSql(input, outputs[1]))));
    } finally {
      spark.close();
    }
    await cluster.orrery("fs", "get", "-r", "/out", outputs[0]);
    const digests = [];
    for (const folder of outputs) {
      const rows = `SELECT hash(t) AS digest, key < lag(key) OVER () AS falls FROM (${job.rowsIn(folder)}) t`;
      digests.push(String(await duckdb.query(`SELECT count(*), sum(digest), count_if(falls) FROM (${rows})`)));
    }
    if (digests[0] !== digests[1] || !digests[0]?.endsWith(",0"))
      throw new Error(`the outputs differ: ${digests.join(" and ")}`);
  }, flags);
}

async function raceSkew(rounds: number, duckdb: Engine): Promise<void> {
  const [facts, keys] = [24_000_000, 12_000_000];
  const factsWith = (key: string): string =>
    `SELECT CAST(${key} AS BIGINT) AS key, i % 1000 AS amount FROM range(${facts}) t(i)`;
  const inputs = {
    "even.parquet": factsWith(`hash(i) % ${keys}`),
    "skewed.parquet": factsWith(`CASE WHEN hash(i, 1) % 2 = 0 THEN 7 ELSE hash(i) % ${keys} END`),
    "keys.parquet": `SELECT i * 7919 % ${keys} AS key, 'group ' || i % 50 AS label FROM range(${keys}) t(i)`,
  };
  await LocalCluster.with(async (cluster) => {
    const folder = await putInputs(inputs, "", cluster, duckdb);
    const sql = (side: string, home: string): string =>
      `SELECT label, sum(amount) FROM '${home}/${side}.parquet' f JOIN '${home}/keys.parquet' k ON f.key = k.key GROUP BY 1 ORDER BY 1`;
    for (const side of ["skewed", "even"]) {
      const { rows } = await cluster.client.query(sql(side, "/in"));
      if (String(rows) !== String(await duckdb.query(sql(side, folder)))) throw new Error("the answers differ");
    }
    await cluster.settled();
    const run = (side: string) => () => cluster.client.query(sql(side, "/in"));
    printHeading("A join of 24 and 12 million rows", "even");
    printTiming(await race("one key holds half the rows", rounds, run("skewed"), run("even")));
  }, oneThread);
}

export async function raceBatchJobs(wants: (section: string) => boolean, rounds: number): Promise<void> {
  const duckdb = await openDuckdb({ duckdbSetup: "SELECT 1" });
  if (wants("cooking") || wants("sort")) printHeading("Jobs on the cluster", "Spark");
  if (wants("cooking")) await raceJob(cooking, rounds, duckdb);
  if (wants("sort")) await raceJob(sorting, rounds, duckdb);
  if (wants("skew")) await raceSkew(rounds, duckdb);
  duckdb.close();
}
