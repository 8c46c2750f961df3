// The suite's files on a real S3 server, against the same files in the extent store.
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { present } from "#lib/errors/assert.ts";
import { askS3, type S3Server, startCeph } from "../../e2e/stack/testing/ceph.ts";
import { LocalCluster, program, runNode } from "../cluster/local-cluster.ts";
import { checked, type Pass, passOver, printPasses } from "../passes.ts";
import { printHeading, printTiming, race } from "../race.ts";
import type { Suite } from "../suite.ts";

const flags = ["--threads", "1", "--workers", String(availableParallelism())];

function medianPass(passes: readonly Pass[]): Pass {
  const totalOf = (pass: Pass): number => [...pass.values()].reduce((sum, { ms }) => sum + ms, 0);
  return present(passes.toSorted((a, b) => totalOf(a) - totalOf(b))[passes.length >> 1]);
}

async function raceOn(
  cluster: LocalCluster,
  server: S3Server,
  suite: Suite,
  data: string,
  rounds: number,
): Promise<void> {
  const secret = join(cluster.folder, "s3.env");
  writeFileSync(secret, `AWS_ACCESS_KEY_ID=${server.accessKeyId}\nAWS_SECRET_ACCESS_KEY=${server.secretAccessKey}\n`);
  const connecting = ["connection", "set", "lake", "s3://lake", "--endpoint", server.endpoint, "--secret", secret];
  await cluster.putTables(suite, data);
  await cluster.orrery(...connecting);
  await cluster.orrery("fs", "put", "-r", data, "s3://lake/data");
  const remoteSetup = suite.orrerySetup.replaceAll("LOCATION '", "LOCATION 's3://lake/data/");
  await cluster.client.query(`CREATE DATABASE remote; USE remote; ${remoteSetup}`);

  const passes = { remote: [] as Pass[], master: [] as Pass[] };
  const warm = { remote: [] as Pass[], master: [] as Pass[] };
  for (let round = 0; round < rounds; round++)
    for (const database of round % 2 ? (["master", "remote"] as const) : (["remote", "master"] as const)) {
      await cluster.restart(flags);
      const { client } = cluster;
      for (const kept of [passes, warm])
        kept[database].push(
          await passOver(suite.queries, async (sql) => (await client.query(`USE ${database}; ${sql}`)).rows),
        );
    }
  for (const [title, { remote, master }] of Object.entries({ "From S3, with empty caches": passes, "And again": warm }))
    printPasses(title, checked(medianPass(remote), medianPass(master)), "Store", medianPass(master));

  printHeading("Whole commands on S3", "Own");
  const embedded = (...args: string[]): Promise<string> => runNode([program, ...args, "--root", suite.root]);
  await embedded(...connecting);
  await embedded("sql", "-c", `${suite.orrerySetup}; CREATE DATABASE remote; USE remote; ${remoteSetup}`);
  const all = suite.queries.map(({ sql }) => sql).join(";\n");
  const { entry } = present(suite.tables.find(({ name }) => /orders/.test(name)) ?? suite.tables[0]);
  const copying = (to: string) => () =>
    cluster.orrery("sql", "-c", `COPY (SELECT * FROM '/data/${entry}') TO '${to}/copy.parquet'`);
  printTiming(
    await race(
      "all queries, in a folder",
      rounds,
      () => embedded("sql", "-c", `USE remote; ${all}`),
      () => embedded("sql", "-c", all),
    ),
  );
  printTiming(await race(`writing ${entry}, on the cluster`, rounds, copying("s3://lake"), copying("")));
}

export async function raceS3(suite: Suite, data: string, rounds: number): Promise<void> {
  const server = await startCeph();
  await askS3(server, "PUT", "/lake");
  await LocalCluster.with((cluster) => raceOn(cluster, server, suite, data, rounds), flags).finally(server.stop);
}
