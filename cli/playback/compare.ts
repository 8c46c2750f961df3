// Compares two outputs as bags of rows, whatever their order and their number of parts.
import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { type FileIo, withScratch } from "#lib/formats/file-io.ts";
import type { ReadFormat } from "#lib/formats/format.ts";
import { openScan } from "#lib/formats/read.ts";
import type { JobOutput } from "#lib/plan/output.ts";
import { wholeFile } from "#lib/plan/scan.ts";
import { type Field, types } from "#lib/types/data-type.ts";
import type { FileVersion, VolumeReader } from "#lib/volume/volume.ts";
import type { Content, Piece } from "./contents.ts";
import type { Shelf } from "./sandbox.ts";

export interface Difference {
  /** How many rows only the one side has, with a few of them. */
  readonly missing: number;
  readonly extra: number;
  readonly missingRows: readonly string[];
  readonly extraRows: readonly string[];
}

/** Relative. The order of a sum changes its last digits. */
const tolerances: Readonly<Record<string, number>> = { float64: 1e-9, float32: 1e-5 };
const examples = 3;
const exampleLength = 200;

const asText = (name: string): Field => ({ name, type: types.text, nullable: true });

async function whole(file: FileVersion, volume: VolumeReader): Promise<string> {
  const path = await volume.localPath(file);
  await volume.fetch(file, [{ start: 0, end: file.size }]);
  return path;
}

async function fingerprint(pieces: readonly Piece[], volume: VolumeReader): Promise<string> {
  const prints: string[] = [];
  for (const piece of pieces) {
    const hash = createHash("sha256").update(`${piece.label}\0`);
    for await (const chunk of createReadStream(await whole(piece, volume))) hash.update(chunk);
    prints.push(hash.digest("hex"));
  }
  return prints.sort().join();
}

interface Reading {
  readonly format: ReadFormat;
  readonly fields: readonly Field[];
  readonly pieces: readonly Piece[];
}

/** For what no reader knows: each line becomes a JSON object of texts. */
async function asLines(
  pieces: readonly Piece[],
  count: number,
  cellsOf: (line: string) => unknown[],
  shelf: Shelf,
): Promise<Reading> {
  const converted: Piece[] = [];
  for (const piece of pieces) {
    const [from, to] = [await whole(piece, shelf.volume), join(shelf.folder, randomUUID())];
    await pipeline(async function* () {
      for await (const line of createInterface({ input: createReadStream(from), crlfDelay: Infinity }))
        yield `${JSON.stringify(Object.fromEntries(cellsOf(line).map((cell, at) => [`c${at}`, cell])))}\n`;
    }, createWriteStream(to));
    converted.push({ ...shelf.add(to, `${piece.path}.jsonl`), label: piece.label });
  }
  return {
    format: { kind: "json" },
    fields: Array.from({ length: count }, (_, at) => asText(`c${at}`)),
    pieces: converted,
  };
}

async function readingOf({ output: { format, fields }, pieces }: Content, shelf: Shelf): Promise<Reading> {
  switch (format.kind) {
    case "result":
      return asLines(pieces, fields.length, JSON.parse, shelf);
    case "user":
      return asLines(pieces, 1, (line) => [line], shelf);
    case "structured":
      return { format: { kind: "parquet", internal: true }, fields, pieces };
    case "text": {
      const { header, headerNames, spelling = "scope", ...layout } = format;
      return {
        format: { ...layout, spelling, skipRows: Number(header) },
        fields: fields.map((_, at) => asText(`c${at}`)),
        pieces,
      };
    }
    default:
      return { format, fields, pieces };
  }
}

function tolerancesOf({ format, fields }: JobOutput): (number | undefined)[] {
  return format.kind === "user" ? [undefined] : fields.map(({ type }) => tolerances[type.kind]);
}

/** Fills a table with `exact`, which is all that must be equal, a column for each float, and the row for people. */
async function load(
  table: string,
  { format, fields, pieces }: Reading,
  slack: readonly (number | undefined)[],
  io: FileIo,
): Promise<void> {
  const columns = [...fields, "label"].map((_, field) => ({ alias: `c${field}`, field }));
  const files = pieces.map((piece) => ({ ...piece, virtualValues: [piece.label] }));
  const scan = { format, fields: [...fields], virtualFields: [asText("piece label")], files, columns };
  const { sql } = await openScan(scan, files.map(wholeFile), io);
  const [texts, label] = [fields.map((_, at) => `CAST(c${at} AS VARCHAR)`), `nullif(c${fields.length}, '')`];
  const numbers = texts.map(
    (text) => `CASE WHEN isfinite(TRY_CAST(${text} AS DOUBLE)) THEN TRY_CAST(${text} AS DOUBLE) END`,
  );
  const exact = texts.map((text, at) =>
    slack[at] ? `CASE WHEN ${numbers[at]} IS NULL THEN ${text} ELSE '' END` : text,
  );
  const floats = numbers.flatMap((number, at) => (slack[at] ? [`, coalesce(${number}, 0) AS f${at}`] : []));
  const shown = `concat_ws(' | ', ${[label, ...texts.map((text) => `coalesce(${text}, 'NULL')`)].join(", ")})`;
  await io.kernel.query(
    `CREATE TEMPORARY TABLE ${table} AS SELECT [${[label, ...exact].join(", ")}] AS exact, ${shown} AS shown${floats.join("")} FROM (${sql})`,
  );
}

async function differenceOf(
  slack: readonly (number | undefined)[],
  { kernel }: FileIo,
): Promise<Difference | undefined> {
  const floats = slack.flatMap((tolerance, at) => (tolerance ? [{ name: `f${at}`, tolerance }] : []));
  // By the leading digits first, since noise in one column must not decide the order where another does.
  const keys = [...floats.map(({ name }) => `TRY_CAST(${name} AS FLOAT)`), ...floats.map(({ name }) => name)];
  const order = keys.length > 0 ? `ORDER BY ${keys.join(", ")}` : "";
  // Equal rows go first, so that one more row does not shift all the pairs after it.
  const rest = (own: string, other: string): string =>
    `(SELECT *, row_number() OVER (PARTITION BY exact ${order}) AS n FROM (FROM ${own} EXCEPT ALL FROM ${other}))`;
  const near = floats.map(
    ({ name, tolerance }) => ` AND abs(a.${name} / 2 - b.${name} / 2) <= ${tolerance} * abs(a.${name} / 2)`,
  );
  await kernel.query(
    `CREATE TEMPORARY TABLE unpaired AS SELECT a.shown AS missing, b.shown AS extra
     FROM ${rest("earlier", "later")} a FULL JOIN ${rest("later", "earlier")} b ON a.exact = b.exact AND a.n = b.n
     WHERE NOT (a.n IS NOT NULL AND b.n IS NOT NULL${near.join("")})`,
  );
  const [missing = 0, extra = 0] = (await kernel.query("SELECT count(missing), count(extra) FROM unpaired")).rows
    .flat()
    .map(Number);
  const some = async (side: string): Promise<string[]> => {
    const select = `SELECT left(${side}, ${exampleLength}) FROM unpaired WHERE ${side} IS NOT NULL ORDER BY 1 LIMIT ${examples}`;
    return (await kernel.query(select)).rows.flat().map(String);
  };
  return missing + extra === 0
    ? undefined
    : { missing, extra, missingRows: await some("missing"), extraRows: await some("extra") };
}

const withoutThoseOf = ({ output, pieces }: Content, other: Content): Content => {
  const common = new Set(other.pieces.map(({ path, version }) => `${version} ${path}`));
  return { output, pieces: pieces.filter(({ path, version }) => !common.has(`${version} ${path}`)) };
};

/** Undefined if they hold the same rows. Both must have the same columns. Throws if either cannot be read back. */
export async function compareRows(sides: readonly [Content, Content], shelf: Shelf): Promise<Difference | undefined> {
  const [earlier, later] = [withoutThoseOf(sides[0], sides[1]), withoutThoseOf(sides[1], sides[0])];
  const { volume } = shelf;
  const bytesOf = ({ pieces }: Content): number => pieces.reduce((sum, { size }) => sum + size, 0);
  if (
    bytesOf(earlier) === bytesOf(later) &&
    (await fingerprint(earlier.pieces, volume)) === (await fingerprint(later.pieces, volume))
  )
    return undefined;
  // A reader knows a file by its path, which both sides may have.
  const apart = async (content: Content, side: string): Promise<Reading> => {
    const { pieces, ...reading } = await readingOf(content, shelf);
    const moved: Piece[] = [];
    for (const piece of pieces)
      moved.push({ ...shelf.add(await whole(piece, volume), `/${side}${piece.path}`), label: piece.label });
    return { ...reading, pieces: moved };
  };
  const [a, b] = [await apart(earlier, "earlier"), await apart(later, "later")];
  const slack = tolerancesOf(later.output);
  return withScratch(shelf.workspace(), [...a.pieces, ...b.pieces], shelf.signal, async (io) => {
    await load("earlier", a, slack, io);
    await load("later", b, slack, io);
    return differenceOf(slack, io);
  });
}
