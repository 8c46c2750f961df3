// The columns of JSON files, from every one of their objects.
import { createHash } from "node:crypto";
import QuickLru from "quick-lru";
import { present } from "#lib/errors/assert.ts";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { damagedFile } from "#lib/errors/codes/data.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import { openScan } from "#lib/formats/read.ts";
import { type FileScan, type Split, wholeFile } from "#lib/plan/scan.ts";
import { arrayOf, type DataType, type Field, types } from "#lib/types/data-type.ts";
import type { FileVersion } from "#lib/volume/volume.ts";

const maxColumns = 10_000;
/** An object with more keys than this uses them as data. */
const maxRecordFields = 200;
const maxDepth = 30;
/** So little is read by one thread. */
const headBytes = 2 ** 20;
const known = new QuickLru<string, Field[]>({ maxSize: 200 });

const scalars: Readonly<Record<string, DataType>> = {
  BOOLEAN: types.boolean,
  BIGINT: types.int64,
  UBIGINT: types.int64,
  HUGEINT: types.int64,
  DOUBLE: types.float64,
};

/** Marking the keys keeps those that look like numbers in their order. */
function membersOf(shape: object): [string, unknown][] {
  return Object.entries(shape).map(([key, member]) => [key.slice(1), member]);
}

/** Values of mixed kinds are text. */
function typeOf(shape: unknown, depth: number): DataType {
  if (typeof shape !== "object" || shape === null || depth > maxDepth) return scalars[String(shape)] ?? types.text;
  if (Array.isArray(shape)) return arrayOf(typeOf(shape[0], depth + 1));
  const fields = membersOf(shape).map(([name, member]) => ({ name, type: typeOf(member, depth + 1) }));
  const names = new Set(fields.map(({ name }) => name.toLowerCase()));
  if (names.size === fields.length && names.size > 0 && names.size <= maxRecordFields && !names.has(""))
    return { kind: "record", fields };
  const [only, rival] = new Map(fields.map(({ type }) => [JSON.stringify(type), type])).values();
  return { kind: "map", key: types.text, value: only && !rival ? only : types.text };
}

export async function inferJson(versions: readonly FileVersion[], io: FileIo): Promise<Field[]> {
  const key = createHash("sha1")
    .update(JSON.stringify(versions.map((file) => [io.nameOf(file), file.size, file.version])))
    .digest("hex");
  const fields = known.get(key) ?? (await readFields(versions, io));
  known.set(key, fields);
  return fields;
}

async function readFields(versions: readonly FileVersion[], io: FileIo): Promise<Field[]> {
  const scan: FileScan = {
    format: { kind: "json", asExamples: true },
    fields: [{ name: "row", type: types.text, nullable: true }],
    virtualFields: [],
    files: versions.map((file) => ({ ...file, virtualValues: [] })),
    columns: [{ alias: "document", field: 0 }],
  };
  const whole = scan.files.map(wholeFile);
  let before = 0;
  const head = whole.flatMap((split) => {
    const end = Math.min(split.end, headBytes - before);
    before += split.end;
    return end > 0 ? { ...split, end } : [];
  });
  // Threads finish in any order, so that of the columns comes from the first rows alone.
  const shapeOf = async (splits: readonly Split[]): Promise<[string, unknown][]> => {
    const { sql } = await openScan(scan, splits, io);
    const {
      rows: [[text] = []],
    } = await io.kernel.query(`SELECT CAST(json_group_structure(CAST(document AS JSON)) AS VARCHAR) FROM (${sql})`);
    const marked = String(text).replace(/"((?:[^"\\]|\\.)*)"(:?)/g, (whole, name, colon) =>
      colon ? `"k${name}":` : whole,
    );
    const shape = JSON.parse(marked);
    return typeof shape === "object" && shape !== null ? membersOf(shape) : [];
  };
  const [early, all] = [await shapeOf(head), new Map(await shapeOf(whole))];
  const name = io.nameOf(present(versions[0]));
  if (all.size === 0) throw damagedFile(name, "a table", "it has no keys").hinting("declare its columns");
  if (all.size > maxColumns) throw limitExceeded(`the number of keys in ${name}`, maxColumns);
  const names = new Set([...early.map(([key]) => key), ...[...all.keys()].sort()]);
  return [...names].map((key) => ({ name: key, type: typeOf(all.get(key), 0), nullable: true }));
}
