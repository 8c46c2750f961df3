import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Command, Option } from "commander";
import { agreement } from "./answers.ts";
import { raceChanges } from "./changes.ts";
import { raceBatchJobs } from "./cluster/batch.ts";
import { raceInteractive } from "./cluster/interactive.ts";
import { LocalCluster } from "./cluster/local-cluster.ts";
import { raceMetadataRestart } from "./cluster/metadata.ts";
import { raceMirror } from "./cluster/mirror.ts";
import { raceClusterQueries } from "./cluster/queries.ts";
import { raceReuse } from "./cluster/reuse.ts";
import { raceSmallFiles } from "./cluster/small-files.ts";
import { raceTransfers } from "./cluster/transfer.ts";
import { raceUpserts } from "./cluster/upserts.ts";
import { raceOneRowJobs, raceScript } from "./commands.ts";
import { raceCompiling } from "./compile.ts";
import { racePostgresSource } from "./connectors/postgres.ts";
import { raceS3 } from "./connectors/s3.ts";
import { raceContinuous } from "./continuous.ts";
import { openDuckdb, openOrrery } from "./engines.ts";
import { raceFormats } from "./formats/race.ts";
import { raceIndexes } from "./indexes.ts";
import { raceKeyed } from "./keyed.ts";
import { measureManager } from "./manager/measure.ts";
import { racePsql } from "./postgres.ts";
import { printHeading, printTiming, race, type Timing, total } from "./race.ts";
import { measureKubernetesJobs, measureLocalJobs } from "./scheduling/race.ts";
import { openSuite, type Suite } from "./suite.ts";
import { raceOwnTables } from "./tables.ts";
import { generateTpch } from "./tpch/generate.ts";
import { raceUserCode } from "./user-code/race.ts";
import { localWays, raceFeatureJobs, raceFeatures } from "./wide/race.ts";

interface Options {
  readonly scale: number;
  readonly seed: number;
  readonly queries: string;
  readonly data?: string;
  readonly partitions?: number;
  readonly rounds: number;
  readonly gigabytes: number;
  readonly only: readonly string[];
  readonly ways: readonly string[];
}

const sections = [
  "warm",
  "tables",
  "commands",
  "start",
  "user-code",
  "formats",
  "compile",
  "indexes",
  "changes",
  "keyed",
  "upserts",
  "psql",
  "postgres",
  "s3",
  "cluster",
  "spark",
  "scaling",
  "cooking",
  "sort",
  "skew",
  "interactive",
  "reuse",
  "continuous",
  "wide",
  "manager",
  "small-files",
  "transfer",
  "mirror",
  "metadata",
  "jobs",
];

const sparkWarmUpScale = 0.3;

const options = new Command("bench")
  .description("Times Orrery and a peer in turn, checks that their answers agree, and prints the ratios.")
  .option("--scale <factor>", "size of the generated data; 1 is 6 million line items", Number, 1)
  .option("--seed <number>", "of the generated data", Number, 1)
  .option("--queries <folder>", "a .sql file per query", join(import.meta.dirname, "tpch", "queries"))
  .option("--data <folder>", "a Parquet file, CSV file or folder per table, in place of generated data")
  .option("--partitions <count>", "passed to Orrery", Number)
  .option("--rounds <count>", "timed runs of each row", Number, 5)
  .addOption(new Option("--only <sections...>").choices([...sections, "kubernetes", "wide-jobs"]).default(sections))
  .option("--ways <interfaces...>", "for the section wide", [...localWays])
  .option("--gigabytes <size>", "of the file that is put and got", Number, 1)
  .parse()
  .opts<Options>();

async function generatedData({ scale, seed }: Options): Promise<string> {
  const folder = join(import.meta.dirname, "data", `tpch-${scale}-${seed}`);
  if (!existsSync(folder)) {
    console.error(`Generating scale ${scale} into ${folder}`);
    await generateTpch(folder, { scale, seed });
  }
  return folder;
}

/** Checks every answer, and returns the queries that both engines ran and agreed on. */
async function raceWarm(suite: Suite, { partitions, rounds, only }: Options): Promise<Suite["queries"]> {
  const [orrery, duckdb] = [await openOrrery(suite, { partitions }), await openDuckdb(suite)];
  const timings: Timing[] = [];
  printHeading("Queries in a warm process");
  for (const { name, sql } of suite.queries) {
    try {
      const expected = await duckdb.query(sql);
      const verdict = agreement(await orrery.query(sql), expected);
      if (verdict === "DIFFERENT") throw new Error("the answers differ");
      const timing = await race(
        name,
        only.includes("warm") ? rounds : 1,
        () => orrery.query(sql),
        () => duckdb.query(sql),
      );
      timings.push(timing);
      printTiming({ ...timing, remark: `${expected.length} row(s), ${verdict}` });
    } catch (error) {
      console.log(`  ${name} FAILED: ${error instanceof Error ? error.message.split("\n")[0] : error}`);
      process.exitCode = 1;
    }
  }
  printTiming(total(`total of ${timings.length}`, timings));
  orrery.close();
  duckdb.close();
  return suite.queries.filter((query) => timings.some(({ name }) => name === query.name));
}

const data = options.data ?? (await generatedData(options));
const suite = openSuite(options.queries, data);
const wants = (section: string): boolean => options.only.includes(section);
try {
  console.log(
    `${availableParallelism()} ${process.arch} cores, Node ${process.versions.node}; medians of ${options.rounds} rounds`,
  );
  const agreed = wants("warm") || wants("commands") ? await raceWarm(suite, options) : [];
  if (wants("commands")) {
    const flags = options.partitions ? ["--partitions", String(options.partitions)] : [];
    printHeading("Whole commands");
    printTiming(await raceScript("all queries in one", suite, agreed, options.rounds, flags));
    const singly: Timing[] = [];
    for (const query of agreed) singly.push(await raceScript(query.name, suite, [query], options.rounds, flags));
    printTiming(total("a command per query, in total", singly));
  }
  if (wants("start")) {
    printHeading("Against starting Node and opening DuckDB");
    (await raceOneRowJobs(suite.root, 3 * options.rounds)).forEach(printTiming);
  }
  const { rounds, gigabytes } = options;
  if (wants("tables")) {
    const fresh = openSuite(options.queries, data);
    await raceOwnTables(fresh, rounds).finally(fresh.close);
  }
  if (wants("user-code")) await raceUserCode(Math.round(6e6 * options.scale), rounds);
  if (wants("formats")) await raceFormats(data, rounds);
  if (wants("compile")) await raceCompiling(rounds);
  if (wants("indexes")) await raceIndexes(rounds);
  if (wants("changes")) await raceChanges(rounds);
  if (wants("keyed")) await raceKeyed(rounds);
  if (wants("upserts"))
    await LocalCluster.with((cluster) => raceUpserts(cluster, Math.round(1e6 * options.scale), rounds));
  if (wants("psql")) await LocalCluster.with((cluster) => racePsql(cluster, rounds));
  if (wants("postgres")) await LocalCluster.with((cluster) => racePostgresSource(cluster, rounds));
  if (wants("s3")) {
    const fresh = openSuite(options.queries, data);
    await raceS3(fresh, data, rounds).finally(fresh.close);
  }
  if (wants("cluster") || wants("spark") || wants("scaling")) {
    const sample = wants("spark") && (options.data ?? (await generatedData({ ...options, scale: sparkWarmUpScale })));
    const sparkWarmUp = sample ? openSuite(options.queries, sample) : undefined;
    await raceClusterQueries(suite, data, { sparkWarmUp, scaling: wants("scaling") }).finally(sparkWarmUp?.close);
  }
  await raceBatchJobs(wants, rounds);
  if (wants("interactive")) await raceInteractive();
  if (wants("reuse")) await LocalCluster.with((cluster) => raceReuse(cluster, suite, data));
  if (wants("continuous")) await LocalCluster.with((cluster) => raceContinuous(cluster, rounds));
  if (wants("wide"))
    await LocalCluster.with((cluster) => raceFeatures(cluster, suite, data, options.ways), ["--threads", "1"]);
  if (wants("manager")) await measureManager(rounds);
  if (wants("small-files")) await LocalCluster.with((cluster) => raceSmallFiles(cluster, rounds));
  if (wants("transfer")) await LocalCluster.with((cluster) => raceTransfers(cluster, gigabytes, rounds));
  if (wants("mirror"))
    await LocalCluster.with((near) => LocalCluster.with((far) => raceMirror(near, far, gigabytes, rounds)));
  if (wants("metadata")) await LocalCluster.with((cluster) => raceMetadataRestart(cluster, 1_000_000, rounds));
  if (wants("jobs")) await LocalCluster.with((cluster) => measureLocalJobs(cluster, rounds));
  if (wants("kubernetes")) await measureKubernetesJobs(rounds);
  if (wants("wide-jobs")) await raceFeatureJobs(suite, data);
} finally {
  suite.close();
}
// A watch of Kubernetes would keep the process alive.
process.exit();
