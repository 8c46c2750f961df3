import { readdirSync, renameSync, rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { present } from "#lib/errors/assert.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import { decodeFooter, writtenFooter } from "#lib/formats/parquet/metadata.ts";
import { asRun, describesParts, writeEnding, writePartitions } from "#lib/formats/structured/write.ts";
import { writeRows } from "#lib/formats/write.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { checkSplitCount } from "#lib/plan/commit.ts";
import type { CodeColumn } from "#lib/plan/job-plan.ts";
import { editOf, isSplit, type JobOutput, type OutputPart, targetName } from "#lib/plan/output.ts";
import { indexFiles, withSegments } from "./segments.ts";

/** Which share of which output a vertex writes. */
export interface OutputPlace {
  readonly index: number;
  readonly output: JobOutput;
  readonly vertex: number;
  readonly vertices: number;
  newPartPath(): string;
}

/** Writes a query's rows as local files. */
export async function writeOutput(
  select: string,
  columns: readonly CodeColumn[],
  place: OutputPlace,
  io: FileIo,
): Promise<OutputPart[]> {
  const { indexed, target } = place.output;
  if (target.kind === "index") return indexFiles(select, place, io);
  const parts = await writeParts(select, columns, place, io);
  return indexed ? withSegments(parts, place, io) : parts;
}

async function writeParts(
  select: string,
  columns: readonly CodeColumn[],
  place: OutputPlace,
  io: FileIo,
): Promise<OutputPart[]> {
  const { index, output, vertex, newPartPath } = place;
  if (editOf(output)) {
    const { endEdit, writeEditedParts } = await import("#lib/formats/structured/edit.ts");
    return describesParts(columns) ? endEdit(select, place, io) : writeEditedParts(select, columns, place, io);
  }
  if (describesParts(columns)) return [await writeEnding(select, place, io)];
  if (isSplit(output)) return writeSplit(select, columns, place, io);
  if (output.clustering) return writePartitions(select, columns, place, io);
  if (["analysis", "removal", "claim", "count", "progress"].includes(output.target.kind)) {
    const counts = (await io.kernel.query(select)).rows.flat().map(Number);
    return [{ output: index, location: "", rows: Number(output.target.kind === "analysis"), bytes: 0, counts }];
  }
  const localPath = newPartPath();
  const header = output.target.kind !== "file" || vertex === 0;
  const { rows, bytes } = await writeRows(select, columns, output, { localPath, header }, io);
  const isFolder = output.format.kind === "parquet" && output.format.fileBytes;
  return isFolder ? partsIn(localPath, place) : [{ output: index, location: localPath, rows, bytes }];
}

function partsIn(folder: string, { index, newPartPath }: OutputPlace): OutputPart[] {
  const names = readdirSync(folder).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const parts = names.map((name) => {
    const location = newPartPath();
    renameSync(join(folder, name), location);
    const bytes = statSync(location).size;
    const { rowGroups } = decodeFooter(writtenFooter(location, bytes), location);
    return { output: index, location, bytes, rows: rowGroups.reduce((sum, { rows }) => sum + rows, 0) };
  });
  rmdirSync(folder);
  return parts;
}

/** The rows arrive sorted by path, so the kernel skips most of the table for each file. */
async function writeSplit(
  select: string,
  columns: readonly CodeColumn[],
  { index, output, newPartPath }: OutputPlace,
  io: FileIo,
): Promise<OutputPart[]> {
  const [table, column] = [`split${index}`, present(columns.at(-1)).alias];
  await io.kernel.query(`CREATE TEMPORARY TABLE ${table} AS ${select}`);
  const count = await io.kernel.query(`SELECT count(DISTINCT ${column}) FROM ${table}`);
  if (output.target.kind !== "table" || output.target.addsPartitions)
    checkSplitCount(Number(count.rows[0]?.[0]), targetName(output.target));
  const spans = await io.kernel.query(`SELECT ${column}, min(rowid), max(rowid) FROM ${table} GROUP BY 1`);
  const parts: OutputPart[] = [];
  for (const [path, first, last] of spans.rows) {
    const own = `SELECT * FROM ${table} WHERE rowid BETWEEN ${first} AND ${last} AND ${column} = ${quoteText(String(path))}`;
    const localPath = newPartPath();
    const written = await writeRows(own, columns, output, { localPath, header: true }, io);
    const part = { output: index, location: localPath, path: String(path), ...written };
    parts.push(output.clustering ? asRun(part, Number(JSON.parse(part.path).at(-1)), output) : part);
  }
  await io.kernel.query(`DROP TABLE ${table}`);
  return parts;
}
