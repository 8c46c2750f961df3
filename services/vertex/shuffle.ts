// An attempt's shuffle output is a folder: a Parquet file for each partition that has rows, and an index of them.
// The index is what tells an empty partition from a lost one, so the job manager needs to know neither.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { internalError } from "#lib/errors/codes/evaluation.ts";
import { isAbsent } from "#lib/errors/system.ts";
import type { Kernel } from "#lib/kernel/kernel.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import type { Span, VertexTask } from "#lib/plan/attempt.ts";
import { type CodeColumn, partitionAlias, type StageInput } from "#lib/plan/job-plan.ts";
import { kernelType } from "#lib/types/forms.ts";
import { fromStored, toStored } from "#lib/types/stored.ts";

const indexName = "index.json";
const indexSchema = z.object({
  version: z.literal(1),
  files: z.array(z.object({ partition: z.int(), name: z.string(), bytes: z.int() })),
});

export interface ShuffleFile {
  readonly path: string;
  readonly bytes: number;
}

export interface PartitionFile extends ShuffleFile {
  readonly partition: number;
}

/** Stands in where a relation has rows but no columns. */
const filler = "true AS filler";

// Dictionaries, Bloom filters and compression cost more than they save on a file that is read once.
const plainParquet = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0, WRITE_BLOOM_FILTER false";

export async function writeShuffle(
  kernel: Kernel,
  selectSql: string,
  columns: readonly CodeColumn[],
  { folder, partitions }: { readonly folder: string; readonly partitions: number },
): Promise<{ rows: number; partitionBytes: number[] }> {
  const stored = columns
    .filter(({ alias }) => alias !== partitionAlias)
    .map(({ alias, type }) => `${toStored(`CAST(${alias} AS ${kernelType(type)})`, type)} AS ${alias}`);
  const items = stored.join(", ") || filler;
  const options = `${plainParquet}, ROW_GROUP_SIZE_BYTES ${kernel.rowGroupBytes}`;
  const onlyPartition = join(folder, `${partitionAlias}=0`);
  mkdirSync(partitions === 1 ? onlyPartition : folder, { recursive: true });
  const { rows } = await kernel.query(
    partitions === 1
      ? `COPY (SELECT ${items} FROM (${selectSql})) TO ${quoteText(join(onlyPartition, "data_0.parquet"))}
           (${options}, WRITE_EMPTY_FILE false)`
      : `COPY (SELECT ${items}, ${partitionAlias} FROM (${selectSql})) TO ${quoteText(folder)}
           (${options}, PARTITION_BY (${partitionAlias}), WRITE_PARTITION_COLUMNS false)`,
  );
  const files = readdirSync(folder).flatMap((subfolder) => {
    const partition = Number(subfolder.slice(partitionAlias.length + 1));
    if (!(Number.isInteger(partition) && partition >= 0 && partition < partitions)) {
      throw internalError(`a shuffle of ${partitions} partitions got rows for ${subfolder}`);
    }
    return readdirSync(join(folder, subfolder)).map((file) => {
      const name = join(subfolder, file);
      return { partition, name, bytes: statSync(join(folder, name)).size };
    });
  });
  files.sort((a, b) => a.partition - b.partition);
  const index: z.infer<typeof indexSchema> = { version: 1, files };
  writeFileSync(join(folder, indexName), JSON.stringify(index));
  const partitionBytes = Array<number>(partitions).fill(0);
  for (const { partition, bytes } of files) partitionBytes[partition] = (partitionBytes[partition] ?? 0) + bytes;
  return { rows: Number(rows[0]?.[0]), partitionBytes };
}

/** The partitions that a task reads of an input. Undefined for all. */
export function partitionsRead(task: VertexTask, input: StageInput): Span | undefined {
  if (input.kind !== "stage" || input.route !== "partition") return undefined;
  return task.partitions ?? { start: task.vertex, end: task.vertex + 1 };
}

export function isAmong({ partition }: { readonly partition: number }, partitions: Span | undefined): boolean {
  return !partitions || (partition >= partitions.start && partition < partitions.end);
}

export function areWhole(files: readonly ShuffleFile[]): boolean {
  return files.every(({ path, bytes }) => statSync(path, { throwIfNoEntry: false })?.size === bytes);
}

/** The files of some partitions, or of all in order. Undefined if any of them is missing or cut short. */
export function findShuffleFiles(folder: string, partitions: Span | undefined): PartitionFile[] | undefined {
  try {
    const files = indexSchema
      .parse(JSON.parse(readFileSync(join(folder, indexName), "utf8")))
      .files.filter((file) => isAmong(file, partitions))
      .map(({ partition, name, bytes }) => ({ partition, path: join(folder, name), bytes }));
    return areWhole(files) ? files : undefined;
  } catch (error) {
    if (isAbsent(error) || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** A SELECT of the files' rows, in the files' order. */
export function readShuffleSql(files: readonly ShuffleFile[], columns: readonly CodeColumn[]): string {
  const select = (value: (column: CodeColumn) => string): string =>
    `SELECT ${columns.map((column) => `${value(column)} AS ${column.alias}`).join(", ") || filler}`;
  if (files.length === 0) return `${select(({ type }) => `CAST(NULL AS ${kernelType(type)})`)} WHERE false`;
  const paths = files.map(({ path }) => quoteText(path)).join(", ");
  return `${select(({ alias, type }) => fromStored(alias, type))} FROM read_parquet([${paths}], hive_partitioning = false)`;
}
