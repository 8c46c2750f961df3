import fc from "fast-check";
import { expect, test } from "vitest";
import { OrreryError } from "../../errors/error.ts";
import { splitsOf } from "../../plan/scan.ts";
import { codecSpellings } from "../codecs/names.ts";
import { withFiles } from "../file-io.ts";
import { openScan } from "../read.ts";
import { samples, selectOf, variants, writeSample } from "../testing/blocks.ts";
import { scanOf, useFolder } from "../testing/folder.ts";

const folder = useFolder();
const named = (...names: string[]) => samples.filter(({ field }) => names.includes(field.name));
let files = 0;

async function scanWith(format, columns, bytes: Buffer) {
  const ending = format.kind === "json" ? (codecSpellings[format.codec ?? "none"].endings[0] ?? "json") : format.kind;
  return scanOf(
    format,
    columns.map(({ field }) => field),
    [await folder.put(`/${files++}.${ending}`, bytes)],
  );
}

/** A digest of each row, in order. */
async function readDigests(scan, vertices: number) {
  const all = [];
  for (let vertex = 0; vertex < vertices; vertex++) {
    folder.volume.forget();
    await withFiles(folder.workspace, scan.files, {}, async (io) => {
      const { sql } = await openScan(scan, splitsOf(scan.files, vertex, vertices), io);
      all.push(...(await io.kernel.query(`SELECT hash(CAST(t AS VARCHAR)) FROM (${sql}) t`)).rows.flat());
    });
  }
  return all;
}

async function expectRoundTrip(format, columns, ends: number[], vertices: number) {
  const scan = await scanWith(
    format,
    columns,
    await writeSample(folder, format, columns, format.kind === "orc" ? ends.slice(-1) : ends),
  );
  const expected = (
    await folder.query(`SELECT hash(CAST(t AS VARCHAR)) FROM (${selectOf(columns, 0, ends.at(-1))}) t`)
  ).rows.flat();
  const found = await readDigests(scan, vertices);
  const wrong = expected.findIndex((digest, row) => digest !== found[row]);
  if (wrong >= 0) {
    const { rows } = await folder.query(
      `SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (${selectOf(columns, wrong, wrong + 1)})`,
    );
    expect((await folder.read(scan, vertices))[wrong]).toEqual(rows[0]);
  }
  expect([wrong, found.length]).toEqual([-1, expected.length]);
}

test.each(Object.entries(variants))("%s gives back every type, from parts and in splits", (_, format) =>
  expectRoundTrip(format, samples, [700, 700, 1500, 4500], 3),
);

test.each([
  ...["none", "deflate", "snappy", "lz4"].map((codec) => ["orc", codec]),
  ...["none", "deflate", "bzip2", "zstd"].map((codec) => ["avro", codec]),
  ...["gzip", "deflate", "bzip2", "snappy", "zstd", "lz4"].flatMap((codec) => [
    ["json", codec],
    ["binary SequenceFile", codec],
  ]),
  ["binary RCFile", "lz4"],
])("%s is written and read with %s", (name, codec) =>
  expectRoundTrip({ ...variants[name], codec }, named("id", "word", "flag"), [0, 1100, 2500], 2),
);

test.each(["orc", "avro"])("a large %s file is written and read by threads, in order", async (name) => {
  const [format, columns, rows] = [
    { ...variants[name], codec: "none", stripeBytes: 2 ** 23 },
    named("id", "unsigned", "word"),
    name === "orc" ? 750_000 : 250_000,
  ];
  const scan = await scanWith(format, columns, await writeSample(folder, format, columns, [rows]));
  const digest = (sql: string) =>
    `SELECT count(*), sum(hash(n, c0, c1, c2)) FROM (SELECT *, row_number() OVER () AS n FROM (${sql}))`;
  await withFiles(folder.workspace, scan.files, {}, async (io) => {
    const { sql } = await openScan(scan, splitsOf(scan.files, 0, 1), io);
    expect((await io.kernel.query(`SELECT c0 FROM (${sql}) LIMIT 1`)).rows).toEqual([[0n]]);
    expect((await io.kernel.query(digest(sql))).rows).toEqual(
      (await io.kernel.query(digest(selectOf(columns, 0, rows)))).rows,
    );
  });
});

test.each(["orc", "binary RCFile"])("of %s, only the needed columns and rows are fetched", async (name) => {
  const [format, columns] = [{ ...variants[name], stripeBytes: 2 ** 25 }, named("flag", "unsigned", "blob")];
  const ends = name === "orc" ? [30_000] : Array.from({ length: 10 }, (_, part) => 3000 * (part + 1));
  const scan = await scanWith(format, columns, await writeSample(folder, format, columns, ends));
  const share = async (read, vertices: number) => {
    await folder.readSplits(read, splitsOf(scan.files, 0, vertices));
    return folder.volume.fetchedBytes / scan.files[0].size;
  };
  expect(await share({ ...scan, columns: scan.columns.slice(0, 1) }, 1)).toBeLessThan(name === "orc" ? 0.05 : 0.2);
  expect(await share(scan, 10)).toBeLessThan(0.3);
});

const runs = Number(process.env.FUZZ_RUNS ?? 12);

test.each(Object.entries(variants))("damaged %s gives rows or a user's error", async (name, variant) => {
  const columns = named("id", "flag", "price", "word", "unique", "moment", "map", "points");
  for (const codec of ["none", name === "avro" ? "snappy" : "zstd"]) {
    const format = { ...variant, codec };
    const whole = await writeSample(folder, format, columns, [60]);
    const place = fc.nat(whole.length - 1).map((at) => (at * 7919) % whole.length);
    const damage = fc.oneof(
      place.map((end) => ({ end, changes: [] })),
      {
        weight: 3,
        arbitrary: fc
          .array(fc.tuple(place, fc.nat(255)), { minLength: 1, maxLength: 3 })
          .map((changes) => ({ end: whole.length, changes })),
      },
    );
    const property = fc.asyncProperty(damage, async ({ end, changes }) => {
      const bytes = Buffer.from(whole.subarray(0, end));
      for (const [at, byte] of changes) bytes[at] = byte;
      const outcome = await readDigests(await scanWith(format, columns, bytes), 1).catch((error) => error);
      if (outcome instanceof Error && !(outcome instanceof OrreryError && outcome.fault === "user")) throw outcome;
      // Only a cut between lines or blocks cannot be seen.
      if (changes.length === 0 && Array.isArray(outcome))
        expect(name === "json" || (name !== "orc" && outcome.length === 0) || name.endsWith("SequenceFile")).toBe(true);
    });
    await fc.assert(property, { seed: 6, numRuns: runs, endOnFailure: true });
  }
});
