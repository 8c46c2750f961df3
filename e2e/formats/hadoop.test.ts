// Reads the ORC files, SequenceFiles and RCFiles that other systems wrote.
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { quoteText } from "#lib/kernel/sql.ts";
import { temporaryFolder } from "#lib/volume/testing/folders.ts";
import { openEngine, query } from "#test/testing/engine.ts";
import { namesIn, root } from "./samples.ts";

/** An engine over a copy of one sample, by default under the name that Hive would give it. */
async function engineWith(path: string, name = "000000_0") {
  const folder = temporaryFolder();
  copyFileSync(join(root, path), join(folder, name));
  return { folder, engine: await openEngine(folder) };
}

async function expectTable(path: string, columns: string, expected: unknown[][]) {
  const { engine } = await engineWith(path);
  await query(
    engine,
    `CREATE EXTERNAL TABLE t (${columns}) USING ${path.endsWith(".rc") ? "rcfile" : "sequencefile"} LOCATION '/000000_0'`,
  );
  for (const partitions of [1, 7]) expect(await query(engine, "SELECT * FROM t", { partitions })).toEqual(expected);
}

const linesOf = (text: string) => text.split("\n").filter(Boolean);
/** Numbers become texts, since they may be too long for a double. */
const parseExactly = (line: string) =>
  JSON.parse(line.replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.eE+-]*)/g, (whole, number) => (number ? `"${number}"` : whole)));

/** Turns a value that DuckDB has read into what ORC's tools print. */
function asPrinted(value, type, expected) {
  if (value === null) return null;
  const name = type.toString();
  if (type.entryNames?.[0] === "tag") {
    const { tag } = value.entries;
    return {
      tag: String(tag),
      value: asPrinted(value.entries[`field${tag}`], type.entryTypes[tag + 1], expected?.value),
    };
  }
  if (type.entryNames)
    return Object.fromEntries(
      type.entryNames.map((key, at) => [key, asPrinted(value.entries[key], type.entryTypes[at], expected?.[key])]),
    );
  if (type.keyType) {
    return value.entries.map((entry, at) => ({
      key: asPrinted(entry.key, type.keyType, expected?.[at]?.key),
      value: asPrinted(entry.value, type.valueType, expected?.[at]?.value),
    }));
  }
  if (type.valueType) return value.items.map((item, at) => asPrinted(item, type.valueType, expected?.[at]));
  if (name === "BLOB") return [...value.bytes].map(String);
  const text = String(value);
  const isSame =
    name === "FLOAT" || name === "DOUBLE"
      ? value === (name === "FLOAT" ? Math.fround(expected) : Number(expected))
      : name === "TIMESTAMP"
        ? text ===
          String(expected)
            .replace(/(\.\d{6})\d*$/, "$1")
            .replace(/\.?0*$/, (zeros, at) => (at >= 19 ? "" : zeros.slice(0, 19 - at)))
        : // The tools cut a decimal of Hive 0.11, which has no scale, after six places.
          name === "DECIMAL(38,10)" && text.slice(0, -4) === expected;
  return isSame ? expected : text === "true" || text === "false" ? value : text;
}

test.each(namesIn("orc", ".orc"))("orc/%s gives its JSON", async (name) => {
  const { engine, folder } = await engineWith(`orc/${name}.orc`, "in.orc");
  const connection = await (await DuckDBInstance.create()).connect();
  const read = async (partitions: number) => {
    const text = '@r = EXTRACT * FROM "/in.orc"; OUTPUT @r TO "/out.parquet";';
    for (const job of await engine.parse({ name: "script", text }, "scope"))
      await engine.run(job, { layout: { partitions } });
    return connection.runAndReadAll(`FROM ${quoteText(join(folder, "out.parquet"))}`);
  };
  const whole = await read(1);
  expect((await read(7)).getRows()).toEqual(whole.getRows());
  const expectedPath = join(root, "orc", `${name}.jsn.gz`);
  // The file without any has the columns of the LZ4 one, whose second counts the rows.
  if (!existsSync(expectedPath))
    return expect(whole.getColumns()[1]).toEqual(Array.from({ length: 10_000 }, (_, row) => row));
  const expected = linesOf(gunzipSync(readFileSync(expectedPath)).toString()).map(parseExactly);
  const type = { entryNames: whole.columnNames(), entryTypes: whole.columnTypes(), toString: () => "" };
  const rows = whole
    .getRowObjects()
    .map((entries, at) =>
      type.entryNames.join() === "value"
        ? asPrinted(entries.value, type.entryTypes[0], expected[at])
        : asPrinted({ entries }, type, expected[at]),
    );
  expect(rows.length).toBe(expected.length);
  const wrong = rows.findIndex((row, at) => JSON.stringify(row) !== JSON.stringify(expected[at]));
  expect(rows[wrong]).toEqual(expected[wrong]);
});

test.each(namesIn("sequencefile", ".sequencefile"))("sequencefile/%s gives its pairs", async (name) => {
  const path = `sequencefile/${name}.sequencefile`;
  const pairs = [
    ["Alice", "Practice"],
    ["Bob", "Hope"],
  ];
  await expectTable(path, "name TEXT, word TEXT", pairs);
  const rows = await query((await engineWith(path, "in.seq")).engine, "SELECT key, value FROM 'in.seq'");
  expect(rows).toEqual(pairs.map((pair) => pair.map((text) => `\\x${Buffer.from(text).toString("hex")}`)));
});

const filesIn = (folder: string) =>
  [".rc", ".seq"].flatMap((ending) => namesIn(folder, ending).map((name) => name + ending));

test.each(filesIn("hive"))("hive/%s gives its text", async (name) => {
  const base = name.replace(/\.\w+$/, "").replace(/^part$/, "part_tiny");
  const expected =
    base === "rc-file-v0"
      ? [["Tester", "Bart", "333 X St.", "Reno", "NV", "USA"]]
      : linesOf(readFileSync(join(root, "hive", `${base}.txt`), "utf8")).map((line) => line.split("\x01"));
  const columns = expected[0].map(
    (_, at) => `c${at} ${expected.every((row) => /^\d+$/.test(row[at])) ? "INT" : "TEXT"}`,
  );
  await expectTable(`hive/${name}`, columns.join(), expected);
  expect(await query((await engineWith(`hive/${name}`, name)).engine, `SELECT * FROM '${name}'`)).toEqual(expected);
});

test.each(filesIn("hive-typed"))("hive-typed/%s gives its JSON", async (name) => {
  const expected = linesOf(readFileSync(join(root, "hive-typed", "typed.expected.jsonl"), "utf8")).map((line) =>
    Object.values(JSON.parse(line)).map((value) => (value === null ? null : String(value))),
  );
  const columns =
    "id INT, big BIGINT, flag BOOLEAN, ratio DOUBLE PRECISION, name TEXT, price DECIMAL(10,2), day DATE, at TIMESTAMP";
  await expectTable(`hive-typed/${name}`, columns, expected);
});
