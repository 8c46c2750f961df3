import { join } from "node:path";
import type { Rows } from "../answers.ts";
import { startSpark } from "./process.ts";

export interface SparkSession {
  /** The rows of the last statement, as text. */
  sql(...statements: string[]): Promise<Rows>;
  /** The keys and values of a SequenceFile, or the records of an Avro file. */
  read(as: "pairs" | "avro", path: string): Promise<unknown[]>;
  close(): void;
}

/** Hive's words for the formats that Spark has through it. */
export const storedAs = {
  sequencefile: "STORED AS SEQUENCEFILE",
  rcfile: "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe' STORED AS RCFILE",
  avro: "STORED AS AVRO",
};

/** It works in `folder`. */
export function openSpark(folder: string, settings: Readonly<Record<string, string | number>> = {}): SparkSession {
  const { ask, close } = startSpark(join(import.meta.dirname, "session.py"), folder, JSON.stringify(settings));
  const run = async (action: string, text: string): Promise<Rows> => {
    const { rows, error } = JSON.parse(await ask(JSON.stringify([action, text])));
    if (error) throw new Error(`Spark failed on ${text}: ${error}`);
    return rows;
  };
  return {
    async sql(...statements) {
      let rows: Rows = [];
      for (const statement of statements) rows = await run("sql", statement);
      return rows;
    },
    read: async (as, path) => [...(await run(as, path))],
    close,
  };
}
