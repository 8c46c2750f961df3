import { availableParallelism } from "node:os";
import type { Engine } from "../engines.ts";
import type { Suite } from "../suite.ts";
import { openSpark, type SparkSession } from "./session.ts";

/** Adaptive execution is on by default, and merges partitions where these are too many. */
export function openTunedSpark(folder: string, memory = "8g"): SparkSession {
  return openSpark(folder, {
    "driver.memory": memory,
    "sql.shuffle.partitions": 4 * availableParallelism(),
    "sql.autoBroadcastJoinThreshold": "64m",
    "sql.ansi.doubleQuotedIdentifiers": "true",
    "sql.catalogImplementation": "in-memory",
  });
}

export async function sparkOver(spark: SparkSession, { sparkSetup }: Suite): Promise<Engine> {
  await spark.sql(...sparkSetup);
  return { query: (sql) => spark.sql(sql.trim().replace(/;$/, "")), close: spark.close };
}
