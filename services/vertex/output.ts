import type { FileIo } from "#lib/formats/file-io.ts";
import { describesParts, writeEnding, writePartitions } from "#lib/formats/structured/write.ts";
import { writeRows } from "#lib/formats/write.ts";
import type { CodeColumn } from "#lib/plan/job-plan.ts";
import type { JobOutput, OutputPart } from "#lib/plan/output.ts";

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
  const { index, output, vertex, newPartPath } = place;
  if (describesParts(columns)) return [await writeEnding(select, place, io)];
  if (output.clustering) return writePartitions(select, columns, place, io);
  const localPath = newPartPath();
  const header = output.target.kind !== "file" || vertex === 0;
  const { rows, bytes } = await writeRows(select, columns, output, { localPath, header }, io);
  return [{ output: index, location: localPath, rows, bytes }];
}
