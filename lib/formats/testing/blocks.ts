import { readFileSync } from "node:fs";
import { join } from "node:path";
import { arrayOf, decimal, types } from "../../types/data-type.ts";
import { kernelType } from "../../types/forms.ts";
import { withFiles } from "../file-io.ts";
import { writeRows } from "../write.ts";
import { field, type useFolder } from "./folder.ts";

const sync = "000102030405060708090a0b0c0d0e0f";
const hive = { sync, delimiters: ["\x01", "\x02", "\x03"], nullText: "\\N" };

/** Small stripes, chunks and groups, so that a few thousand rows have many. */
export const variants = {
  orc: { kind: "orc", stripeBytes: 300_000, chunkBytes: 1000, groupRows: 1003 },
  avro: { kind: "avro", sync },
  json: { kind: "json" },
  "text SequenceFile": { kind: "sequencefile", serde: "text", ...hive },
  "binary SequenceFile": { kind: "sequencefile", serde: "binary", ...hive },
  "text RCFile": { kind: "rcfile", serde: "text", ...hive },
  "binary RCFile": { kind: "rcfile", serde: "binary", ...hive },
};

const point = {
  kind: "record",
  fields: [
    { name: "x", type: types.int16 },
    { name: "tags", type: arrayOf(types.text) },
  ],
};
const signed = (bits: number) => `(CAST(hash(i) AS HUGEINT) - ${2n ** 63n}) >> ${64 - bits}`;

/** Each type with its extremes, as SQL over the row's number `i`. */
export const samples = [
  ["id", types.int64, "i"],
  ["flag", types.boolean, "hash(i) % 3 = 0"],
  ["tiny", types.int8, "i // 5 % 256 - 128"],
  ["int", types.int32, "CAST(hash(i) % 4294967296 AS BIGINT) - 2147483648"],
  [
    "long",
    types.int64,
    `[${-(2n ** 63n)}, ${2n ** 63n - 1n}, 0, (${signed(64)}) // (1::HUGEINT << (i // 600 * 8 % 64))][CASE WHEN i < 3 THEN i + 1 ELSE 4 END]`,
  ],
  ["rising", types.int64, "4294960000 + i * 7 + hash(i) % 5"],
  ["unsigned", types.uint64, "hash(i)"],
  ["real", types.float32, "[i / 7, 'nan', '-inf'][i % 3 + 1]"],
  ["double", types.float64, "(i - 50) * 1e-3 * 10 ** (i % 40)"],
  ["price", decimal(10, 2), "(i - 100) * 1.25"],
  ["wide", decimal(38, 9), `CAST((${signed(64)}) AS DECIMAL(38, 9)) + 0.000000001`],
  [
    "word",
    types.text,
    String.raw`['', 'Vénus 🪐', 'a "long" one, with \ and more than twelve bytes', 'two' || chr(10)][i % 4 + 1]`,
  ],
  ["unique", types.text, "repeat(CAST(i AS VARCHAR), i % 9 + CASE WHEN i = 9 THEN 2000 ELSE 0 END)"],
  ["blob", types.bytes, "unhex('ff00' || md5(CAST(i AS VARCHAR)))"],
  ["day", types.date, "DATE '0001-01-01' + CAST(i * 431 % 3600000 AS INTEGER)"],
  [
    "moment",
    types.timestamp,
    "make_timestamp((i - 20) * CASE WHEN i < 40 THEN 100001 ELSE 999999999999 * (i % 3 - 1) END)",
  ],
  [
    "instant",
    types.timestamptz,
    "CASE i WHEN 1 THEN 'infinity' WHEN 2 THEN '-infinity' ELSE make_timestamp(i * 1000000000) END",
  ],
  ["clock", types.time, "TIME '00:00' + to_microseconds(i * 1234567)"],
  ["span", types.interval, "to_days(CAST(i AS INTEGER)) - to_hours(1)"],
  ["uuid", types.uuid, "md5(CAST(i AS VARCHAR))"],
  ["list", arrayOf(types.int32), "[i, NULL, -i][1:i % 4]"],
  ["map", { kind: "map", key: types.text, value: decimal(5, 1) }, "MAP {'k' || i: i % 999, 'none': NULL}"],
  ["points", arrayOf(point), "[{x: i % 99, tags: ['a', NULL]}, NULL, {x: NULL, tags: NULL}][1:i % 4]"],
].map(([name, type, sql], at) => ({
  field: field(name, type),
  sql: `CAST(CASE WHEN ${at === 0 ? "true" : `i < 3 OR hash(i, ${at}) % 7 > 0`} THEN ${sql} END AS ${kernelType(type)})`,
}));

export const selectOf = (columns, from: number, to: number) =>
  `SELECT ${columns.map(({ sql }, at) => `${sql} AS c${at}`)} FROM range(${from}, ${to}) t(i)`;

/** A file of the rows up to each of `ends`, written as that many parts. */
export async function writeSample(folder: ReturnType<typeof useFolder>, format, columns, ends: number[]) {
  const [fields, localPath] = [columns.map((column) => column.field), join(folder.workspace.scratch, "part")];
  const aliases = fields.map(({ type }, at) => ({ alias: `c${at}`, type }));
  const parts = [];
  for (const [index, end] of ends.entries()) {
    const select = selectOf(columns, ends[index - 1] ?? 0, end);
    await withFiles(folder.workspace, [], {}, (io) =>
      writeRows(select, aliases, { format, fields }, { localPath, header: index === 0 }, io),
    );
    parts.push(readFileSync(localPath));
  }
  return Buffer.concat(parts);
}
