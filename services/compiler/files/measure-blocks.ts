// What the footers of files in a block format say about their rows.
import pMap from "p-map";
import type { Scanner } from "#lib/formats/blocks/block-format.ts";
import { loadBlockFormat } from "#lib/formats/blocks/block-formats.ts";
import { openFile } from "#lib/formats/blocks/reader.ts";
import { blamed } from "#lib/formats/blocks/stored-file.ts";
import { concurrentFetches, type Workspace, withFiles } from "#lib/formats/file-io.ts";
import type { DecodedFormat } from "#lib/formats/format.ts";
import type { ColumnStatistics, Statistics } from "#lib/plan/statistics.ts";
import type { Field } from "#lib/types/data-type.ts";
import type { FileVersion } from "#lib/volume/volume.ts";

/** An answer for each file, or undefined for one without rows. */
export async function askFiles<T>(
  workspace: Workspace,
  { format, fields, files }: { format: DecodedFormat; fields: readonly Field[]; files: readonly FileVersion[] },
  signal: AbortSignal | undefined,
  ask: (scanner: Scanner) => T | Promise<T>,
): Promise<(T | undefined)[]> {
  const { title } = await loadBlockFormat(format.kind);
  return withFiles(workspace, files, { signal }, (io) => {
    const askOne = async (file: FileVersion): Promise<T | undefined> => {
      const { scanner, stored } = await openFile(file, format, fields, io);
      try {
        return scanner && (await ask(scanner));
      } catch (error) {
        throw blamed(error, stored.name, title);
      }
    };
    return pMap(files, askOne, { concurrency: concurrentFetches });
  });
}

export async function measureBlocks(
  workspace: Workspace,
  format: DecodedFormat,
  fields: readonly Field[],
  files: readonly FileVersion[],
  signal: AbortSignal | undefined,
): Promise<Statistics> {
  const measured = await askFiles(workspace, { format, fields, files }, signal, (scanner) => scanner.measure?.(fields));
  const stated = measured.filter((own): own is Statistics => own !== undefined && own.rows > 0);
  const columns = fields.map((_, position): ColumnStatistics => {
    const fold = (key: keyof ColumnStatistics, first: number, merge: (a: number, b: number) => number): number =>
      stated.reduce((merged, own) => merge(merged, own.columns[position]?.[key] ?? Number.NaN), first);
    const [min, max, nulls] = [
      fold("min", Infinity, Math.min),
      fold("max", -Infinity, Math.max),
      fold("nulls", 0, (a, b) => a + b),
    ];
    return { ...(Number.isFinite(max - min) && min <= max && { min, max }), ...(nulls >= 0 && { nulls }) };
  });
  return { rows: stated.reduce((rows, own) => rows + own.rows, 0), columns };
}
