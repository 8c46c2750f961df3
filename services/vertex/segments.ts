// Builds the segments of indexes from Parquet files on this machine.
import { randomUUID } from "node:crypto";
import { stat } from "node:fs/promises";
import { blockRows, leastIndexedRows, segmentFields } from "#lib/catalog/table-index.ts";
import { present } from "#lib/errors/assert.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import { footersOf } from "#lib/formats/parquet/footers.ts";
import { openScan } from "#lib/formats/read.ts";
import { writeRows } from "#lib/formats/write.ts";
import type { OutputPart } from "#lib/plan/output.ts";
import { type FileScan, wholeFile } from "#lib/plan/scan.ts";
import type { OutputPlace } from "./output.ts";

/** A part for each of the output's indexes, unless the file is too small for one. */
async function segmentsOf(
  local: string,
  shown: string,
  { index, output, newPartPath }: OutputPlace,
  io: FileIo,
): Promise<OutputPart[]> {
  const { fields, indexes, internal } = present(output.indexed);
  const file = { path: shown, size: (await stat(local)).size, version: randomUUID(), virtualValues: [] };
  const own: FileIo = {
    ...io,
    decoded: undefined,
    pathOf: () => local,
    fetch: async () => undefined,
    nameOf: () => shown,
  };
  if (present((await footersOf([file], own))[0]).rows < leastIndexedRows) return [];
  const parts: OutputPart[] = [];
  for (const { id, keys } of indexes) {
    const stored = segmentFields(keys.map((key) => present(fields[key])));
    const columns = keys.map((field, at) => ({ alias: `k${at}`, field }));
    const scan: FileScan = { format: { kind: "parquet", internal }, fields, virtualFields: [], files: [file], columns };
    const { sql, diagnose } = await openScan(scan, [wholeFile(file)], own);
    const entries = `SELECT *, (row_number() OVER () - 1) // ${blockRows} AS block FROM (${sql}) ORDER BY ALL`;
    const location = newPartPath();
    const written = await writeRows(
      entries,
      stored.map(({ name, type }) => ({ alias: name, type })),
      { format: { kind: "parquet", internal: true, codec: "none", deltas: true }, fields: stored },
      { localPath: location, header: true },
      io,
    ).catch(async (error: unknown) => Promise.reject((await diagnose()) ?? error));
    parts.push({ output: index, location, rows: 0, bytes: written.bytes, segment: id });
  }
  return parts;
}

/** Each new file of a table, followed by its segments. */
export async function withSegments(
  parts: readonly OutputPart[],
  place: OutputPlace,
  io: FileIo,
): Promise<OutputPart[]> {
  const all: OutputPart[] = [];
  for (const part of parts) {
    all.push(part);
    if (part.rows >= leastIndexedRows) all.push(...(await segmentsOf(part.location, part.location, place, io)));
  }
  return all;
}

/** `select` gives the rows of a `file-list` scan. */
export async function indexFiles(select: string, place: OutputPlace, io: FileIo): Promise<OutputPart[]> {
  const all: OutputPart[] = [];
  for (const [local, path, shown] of (await io.kernel.query(select)).rows) {
    for (const part of await segmentsOf(String(local), String(shown), place, io))
      all.push({ ...part, path: String(path) });
  }
  return all;
}
