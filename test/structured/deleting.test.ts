// DELETE from a structured stream.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { numbers, setUp } from "./testing/setup.ts";

async function streamAt(path: string) {
  const bytes = readFileSync(path);
  const file = new Uint8Array(bytes).buffer;
  const { parts, clustering } = JSON.parse(parquetMetadata(file).key_value_metadata[0].value);
  let end = 0;
  const contents = parts.map((part) => {
    end += part.bytes;
    return bytes.toString("hex", end - part.bytes, end);
  });
  return { contents, ...clustering, keys: (await parquetReadObjects({ file })).map(({ k }) => k) };
}

test.each([1, 3])("%i vertices write only the parts that lose rows, in their order", async (partitions) => {
  const { root, sql, scope, compile } = await setUp();
  await sql(`CREATE TABLE t AS SELECT n * 7 % 1000 AS k, n AS position FROM ${numbers(3)}`);
  const layouts = ["CLUSTERED BY k INTO 5", "RANGE CLUSTERED BY k INTO 5", "SORTED BY position DESC"];
  await scope(layouts.map((layout, at) => `OUTPUT t TO SSTREAM "/${at}.ss" ${layout};`).join(""), { partitions: 5 });
  for (const at of layouts.keys()) {
    const before = await streamAt(join(root, `${at}.ss`));
    const gone = [before.keys[1], before.keys.at(-1)];
    const statement = `DELETE FROM '${at}.ss' AS s WHERE s.k IN (SELECT k FROM t WHERE k IN (${gone}))`;
    expect(JSON.stringify((await compile(statement)).outputs)).not.toContain("bounds");
    await sql(statement, { partitions });
    const after = await streamAt(join(root, `${at}.ss`));
    expect(after.keys).toEqual(before.keys.filter((k) => !gone.includes(k)));
    expect(after.contents.map((part, place) => part === before.contents[place])).toEqual([
      false,
      true,
      true,
      true,
      false,
    ]);
    expect([after.partitioning, after.sortedBy]).toEqual([before.partitioning, before.sortedBy]);
  }
});

test("a range's bound goes with its row, and every other row is still found by its key", async () => {
  const { root, sql, scope } = await setUp();
  await sql(`CREATE TABLE t AS SELECT n AS k FROM ${numbers(3)}`);
  await scope('OUTPUT t TO SSTREAM "/a.ss" RANGE CLUSTERED BY k INTO 5;');
  await scope('OUTPUT t TO SSTREAM "/twin.ss" CLUSTERED BY k REFERENCE SSTREAM "/a.ss";');
  for (const where of ["k BETWEEN 150 AND 450", "k > 700", "false", "k < 500", "true"]) {
    await sql(`DELETE FROM 'a.ss' WHERE ${where}; DELETE FROM t WHERE ${where}`);
    const { keys, partitioning } = await streamAt(join(root, "a.ss"));
    expect(keys.map(String)).toEqual((await sql("SELECT k FROM t ORDER BY k")).flat());
    // A small key's own four digits come before the four that end a bound.
    for (const bound of partitioning.bounds) expect(keys).toContain(Number.parseInt(bound.slice(-8, -4), 16));
    const ends = [keys[0] ?? 0, keys.at(-1) ?? 0, 451];
    for (const source of [`'a.ss' WHERE k IN (${ends})`, "'a.ss' JOIN 'twin.ss' USING (k)"])
      expect(await sql(`SELECT count(*) FROM ${source}`, { partitions: 3 })).toEqual(
        await sql(`SELECT count(*) FROM ${source.replace("'a.ss'", "t")}`),
      );
  }
});

test("what is not one stream, or could not be rolled back, is refused", async () => {
  const { sql, scope } = await setUp();
  await sql("CREATE TABLE t AS SELECT 1 AS k; COPY t TO 'plain.parquet'");
  await scope('OUTPUT t TO SSTREAM "/out/a.ss";');
  for (const rest of ["'plain.parquet'", "'out'", "'out/*.ss'", "'out/a.ss' RETURNING k", "'out/a.ss' USING t"])
    await expect(sql(`DELETE FROM ${rest}`)).rejects.toMatchObject({ code: "NOT_SUPPORTED" });
  await expect(sql("WITH d AS (DELETE FROM 'out/a.ss') DELETE FROM 'out/a.ss'")).rejects.toMatchObject({
    code: "DUPLICATE_NAME",
  });
  expect(await sql("TABLE 'out/a.ss'")).toEqual([["1"]]);
});
