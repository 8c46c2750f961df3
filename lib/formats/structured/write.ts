// Writes the parts of structured streams and clustered tables.
import { rm, truncate, writeFile } from "node:fs/promises";
import { present } from "../../errors/assert.ts";
import { quoteText } from "../../kernel/sql.ts";
import type { Clustering, Partitioning, Run } from "../../plan/clustering.ts";
import type { CodeColumn } from "../../plan/job-plan.ts";
import type { JobOutput, OutputPart } from "../../plan/output.ts";
import { type Ordinal, printOrdinal } from "../../types/ordinal.ts";
import { rangeKeySql } from "../../types/partition-keys.ts";
import type { FileIo } from "../file-io.ts";
import { boundsOf, mergeBounds } from "../parquet/bounds.ts";
import { endingOf } from "../parquet/merge.ts";
import { decodeFooter, type Metadata, writtenFooter } from "../parquet/metadata.ts";
import { writeRows } from "../write.ts";
import { partColumns, partsTable, type StreamDescription, streamVersion } from "./description.ts";

export interface Destination {
  readonly index: number;
  readonly output: JobOutput;
  newPartPath(): string;
}

/** Some of a vertex's rows, which become one part. */
interface Share {
  readonly select: string;
  readonly partition?: number | undefined;
  /** Its first range key, in hex. */
  readonly lowest?: string | undefined;
  /** As in `OutputPart`. */
  readonly place?: number | undefined;
}

type PartNote = StreamDescription["parts"][number] & Pick<Share, "lowest" | "place">;

export type NotedPart = PartNote & { readonly footer: Buffer };

export async function startNotes({ index }: Destination, io: FileIo): Promise<void> {
  await io.kernel.query(`CREATE TEMPORARY TABLE ${partsTable(index)} (part VARCHAR, footer BLOB)`);
}

export async function addNote({ footer, ...note }: NotedPart, { index }: Destination, io: FileIo): Promise<void> {
  await io.kernel.query(
    `INSERT INTO ${partsTable(index)} VALUES (${quoteText(JSON.stringify(note))}, from_base64('${footer.toString("base64")}'))`,
  );
}

/** `select` gives the rows of every writer's `partsTable`. */
export async function readNotes(select: string, io: FileIo): Promise<NotedPart[]> {
  const { rows } = await io.kernel.query(`SELECT part, to_base64(footer) FROM (${select})`);
  return rows.map(([note, footer]) => ({
    ...(JSON.parse(String(note)) as PartNote),
    footer: Buffer.from(String(footer), "base64"),
  }));
}

/** The rows that have each number in their last column. They arrive sorted by it, and the kernel keeps their order. */
export async function* numberedShares(
  select: string,
  columns: readonly CodeColumn[],
  { index, output }: Destination,
  io: FileIo,
): AsyncIterable<Share & { readonly number: number }> {
  const partitioning = output.clustering?.partitioning;
  const [table, last] = [`partitioned${index}`, present(columns.at(-1)).alias];
  const keys = partitioning?.keys.map((key) => ({ ...present(columns[key]), sql: present(columns[key]).alias }));
  const lowest =
    partitioning?.kind === "range" && !partitioning.bounds ? `hex(min(${rangeKeySql(present(keys))}))` : "NULL";
  await io.kernel.query(`CREATE TEMPORARY TABLE ${table} AS ${select}`);
  const { rows } = await io.kernel.query(`SELECT ${last}, ${lowest} FROM ${table} GROUP BY 1 ORDER BY 1`);
  for (const [number, key] of rows)
    yield {
      select: `SELECT * FROM ${table} WHERE ${last} = ${number}`,
      number: Number(number),
      lowest: key?.toString(),
    };
  await io.kernel.query(`DROP TABLE ${table}`);
}

/** A part for each partition that has rows. */
export async function writePartitions(
  select: string,
  columns: readonly CodeColumn[],
  destination: Destination,
  io: FileIo,
): Promise<OutputPart[]> {
  const { format, clustering } = destination.output;
  if (format.kind === "structured") await startNotes(destination, io);
  if (!clustering?.partitioning) return writeShare({ select }, columns, destination, io);
  const parts: OutputPart[] = [];
  for await (const share of numberedShares(select, columns, destination, io))
    parts.push(...(await writeShare({ ...share, partition: share.number }, columns, destination, io)));
  return parts;
}

export async function writeShare(
  { select, partition, lowest, place }: Share,
  columns: readonly CodeColumn[],
  destination: Destination,
  io: FileIo,
): Promise<OutputPart[]> {
  const { index, output, newPartPath } = destination;
  const location = newPartPath();
  const { rows, bytes: size } = await writeRows(select, columns, output, { localPath: location, header: true }, io);
  if (rows === 0) {
    await rm(location);
    return [];
  }
  const whole = { output: index, location, rows, bytes: size };
  if (output.format.kind !== "structured") return [asRun(whole, present(partition), output)];
  const footer = writtenFooter(location, size);
  const metadata = decodeFooter(footer, location);

  // The footer moves to the stream's ending.
  const bytes = present(metadata.rowGroups.at(-1)).chunks.reduce((last, { end }) => Math.max(last, end), 0);
  await truncate(location, bytes);
  await addNote({ partition, rows, bytes, lowest, place, footer }, destination, io);
  return [{ ...whole, ...affinityOf(partition, output), bytes, place }];
}

export function affinityOf(partition: number | undefined, { clustering }: JobOutput): Pick<OutputPart, "affinity"> {
  const group = clustering?.partitioning?.group;
  return group ? { affinity: `${group}/${partition}` } : {};
}

/** A Parquet file as a sorted run of a table's bucket. */
export function asRun(part: OutputPart, bucket: number, output: JobOutput): OutputPart {
  const metadata = decodeFooter(writtenFooter(part.location, part.bytes), part.location);
  return { ...part, ...affinityOf(bucket, output), run: runOf(bucket, metadata, output) };
}

/** A manifest keeps the bounds of only the keys and the sort columns: all of it lives in memory. */
function runOf(bucket: number, metadata: Metadata, { fields, clustering }: JobOutput): Run {
  const { partitioning, sortedBy } = present(clustering);
  const { keys, hashVersion } = present(partitioning);
  const leaves = metadata.schema().filter((node) => node.children === 0);
  const bounds = [...new Set([...keys, ...sortedBy.map(({ field }) => field)])].flatMap((field) => {
    const { name, type } = present(fields[field]);
    const leaf = leaves.findIndex((node) => node.name === name);
    // A record's member may have the same name.
    if (leaf < 0 || leaf !== leaves.findLastIndex((node) => node.name === name)) return [];
    const { min, max, nulls } = mergeBounds(
      metadata.rowGroups.map(({ rows, chunks }) => ({
        rows,
        ...boundsOf(present(chunks[leaf]), present(leaves[leaf]), type, true),
      })),
    );
    const print = (value: Ordinal | undefined): string | undefined =>
      value === undefined ? undefined : printOrdinal(value, type);
    return [{ column: name, min: print(min), max: print(max), nulls }];
  });
  return { bucket, hashVersion, bounds };
}

/** Whether a step gives the rows of `partsTable`, and not those of the stream. */
export function describesParts(columns: readonly CodeColumn[]): boolean {
  return columns[0]?.alias === partColumns[0]?.alias;
}

/** The last part of a stream. The writers' notes arrive in the order of the parts. */
export async function writeEnding(select: string, destination: Destination, io: FileIo): Promise<OutputPart> {
  const parts = await readNotes(select, io);
  const { partitioning, sortedBy }: Clustering = destination.output.clustering ?? { sortedBy: [] };
  return writeEndingOf(
    parts,
    { partitioning: partitioning && withBounds(partitioning, parts), sortedBy },
    destination,
    io,
  );
}

export async function writeEndingOf(
  parts: readonly NotedPart[],
  clustering: Clustering,
  { index, output, newPartPath }: Destination,
  io: FileIo,
): Promise<OutputPart> {
  const description: StreamDescription = {
    version: streamVersion,
    fields: output.fields,
    clustering,
    parts: parts.map(({ partition, rows, bytes }) => ({ partition, rows, bytes })),
  };

  const location = newPartPath();
  const nulls = output.fields.map(({ type }, at) => ({ alias: `o${at}`, type }));
  const noRows = `SELECT ${nulls.map(({ alias }) => `NULL AS ${alias}`).join(", ")} WHERE false`;
  const empty = await writeRows(noRows, nulls, output, { localPath: location, header: true }, io);
  const ending = endingOf(writtenFooter(location, empty.bytes), parts, JSON.stringify(description));
  await writeFile(location, ending);
  return { output: index, location, rows: 0, bytes: ending.length };
}

/** A range begins at its lowest key. One without rows begins where the next does, and so holds no key at all. */
function withBounds(partitioning: Partitioning, parts: readonly PartNote[]): Partitioning {
  if (partitioning.kind !== "range" || partitioning.bounds) return partitioning;
  const bounds: string[] = [];
  for (const { partition, lowest } of parts) while (bounds.length < present(partition)) bounds.push(present(lowest));
  return { ...partitioning, bounds };
}
