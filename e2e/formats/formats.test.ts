// Reads the CSV and Parquet files that other systems wrote.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { quoteText } from "#lib/kernel/sql.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "#test/testing/engine.ts";
import { namesIn, root } from "./samples.ts";

test.each(namesIn("csv-spectrum", ".csv"))("csv-spectrum/%s gives its JSON", async (name) => {
  const engine = await openEngine(root);
  const expected = JSON.parse(readFileSync(join(root, "csv-spectrum", `${name}.json`), "utf8"));
  for (const partitions of [1, 7]) {
    const rows = await query(engine, `SELECT * FROM 'csv-spectrum/${name}.csv'`, { partitions });
    expect(rows.map((row) => row.map((cell) => cell ?? ""))).toEqual(expected.map(Object.values));
  }
});

test.each(namesIn("csv-spectrum", ".csv"))("csv-spectrum/%s gives its JSON through EXTRACT", async (name) => {
  const folder = temporaryFolder();
  copyFileSync(join(root, "csv-spectrum", `${name}.csv`), join(folder, "in.csv"));
  const engine = await openEngine(folder);
  const expected = JSON.parse(readFileSync(join(root, "csv-spectrum", `${name}.json`), "utf8"));
  const names = Object.keys(expected[0]);
  const extracts = [
    '* FROM "/in.csv" USING Extractors.Csv()',
    `${names.map((each) => `[${each}] string`)} FROM "/in.csv" USING Extractors.Csv(skipFirstNRows: 1)`,
  ];
  for (const extract of extracts) {
    const text = `@r = EXTRACT ${extract}; OUTPUT @r TO "/out.parquet" USING Outputters.Parquet();`;
    for (const job of await engine.parse({ name: "script", text }, "scope")) await engine.run(job);
    const rows = await query(engine, `SELECT ${names} FROM 'out.parquet'`);
    expect(rows.map((row) => row.map((cell) => cell ?? ""))).toEqual(expected.map(Object.values));
  }
});

test.each(namesIn("parquet", "_expect.csv"))("parquet/%s gives its CSV", async (name) => {
  const engine = await openEngine(root);
  const rows = await query(engine, `SELECT * FROM 'parquet/${name}.parquet'`);
  const connection = await (await DuckDBInstance.create()).connect();
  const path = quoteText(join(root, "parquet", `${name}_expect.csv`));
  expect(rows).toEqual((await connection.runAndReadAll(`FROM read_csv(${path}, all_varchar = true)`)).getRows());
});

test.each(namesIn("parquet", ".parquet"))("parquet/%s has the same rows however it is cut", async (name) => {
  const engine = await openEngine(root);
  const read = (partitions: number) => query(engine, `SELECT * FROM 'parquet/${name}.parquet'`, { partitions });
  if (name === "map_no_value") return expect(read(1)).rejects.toMatchObject({ fault: "user" });
  const connection = await (await DuckDBInstance.create()).connect();
  const path = quoteText(join(root, "parquet", `${name}.parquet`));
  const [[count]] = (await connection.runAndReadAll(`SELECT count(*) FROM read_parquet(${path})`)).getRows();
  const rows = await read(1);
  expect(rows).toHaveLength(Number(count));
  expect(await read(7)).toEqual(rows);
});
