// Statistics of files for the optimiser, from their footers or a small sample.
import { constants, gunzipSync } from "node:zlib";
import type { Workspace } from "#lib/formats/file-io.ts";
import { isGzipPath, type ReadFormat, type TextReadFormat } from "#lib/formats/format.ts";
import { type Footer, type LeafStatistics, loadFooters, mergeStatistics } from "#lib/formats/parquet/footers.ts";
import { readBytes } from "#lib/formats/text/rows.ts";
import type { ColumnStatistics, Statistics } from "#lib/plan/statistics.ts";
import { type Field, isInteger } from "#lib/types/data-type.ts";
import type { FileVersion } from "#lib/volume/volume.ts";

const sampleBytes = 2 ** 15;
/** Below this share of a row group's rows, its distinct values are taken to be all that there are. */
const fewDistinctShare = 0.1;

export async function measureFiles(
  workspace: Workspace,
  format: ReadFormat,
  fields: readonly Field[],
  files: readonly FileVersion[],
  signal?: AbortSignal,
): Promise<Statistics> {
  if (format.kind === "text") {
    return { rows: await estimateRows(workspace, format, files), columns: fields.map(() => ({})) };
  }
  const footers = (await loadFooters(workspace, files, signal)).filter((footer) => footer.rows > 0);
  const rows = footers.reduce((total, footer) => total + footer.rows, 0);
  const groups = footers.flatMap((footer) => footer.rowGroups);
  const groupRows = groups.reduce((largest, group) => Math.max(largest, group), 0);
  return { rows, columns: fields.map((field) => measureColumn(field, footers, rows, groupRows)) };
}

function measureColumn(field: Field, footers: readonly Footer[], rows: number, groupRows: number): ColumnStatistics {
  const leaves = new Map<Footer["columns"], number | undefined>();
  let merged: LeafStatistics | undefined;
  for (const { columns, leaves: statistics } of footers) {
    if (!leaves.has(columns)) {
      const alike = columns.filter(({ name }) => name.toLowerCase() === field.name.toLowerCase());
      leaves.set(columns, (alike.find(({ name }) => name === field.name) ?? alike[0])?.leaf);
    }
    const own = statistics[leaves.get(columns) ?? -1];
    if (!own) return {};
    merged = merged ? mergeStatistics(merged, own) : own;
  }
  if (!merged) return {};
  const { min, max, nulls, distinct: perGroup } = merged;
  const bounds = min !== null && max !== null ? { min, max } : undefined;
  const whole = isInteger(field.type) || field.type.kind === "date";
  const most = bounds && whole ? bounds.max - bounds.min + 1 : rows;
  const scale = (perGroup ?? 0) <= groupRows * fewDistinctShare ? 1 : rows / groupRows;
  return {
    ...bounds,
    ...(nulls !== null && { nulls }),
    ...(perGroup !== null && { distinct: Math.min(Math.round(perGroup * scale), most, rows) }),
  };
}

/** Plain and zipped files are each taken to be like the largest of their kind. */
async function estimateRows(
  { volume }: Workspace,
  format: TextReadFormat,
  files: readonly FileVersion[],
): Promise<number> {
  let rows = 0;
  for (const zipped of [false, true]) {
    const alike = files.filter((file) => file.size > 0 && isGzipPath(file.path) === zipped);
    if (alike.length === 0) continue;
    const largest = alike.reduce((a, b) => (b.size > a.size ? b : a));
    const head = readBytes(await volume.localPath(largest), 0, Math.min(largest.size, sampleBytes));
    const text = (zipped ? unzipHead(head) : head).toString();
    const lines = text.split(format.rowDelimiter ?? /\r\n?|\n/).filter(Boolean).length;
    rows += (Math.max(lines, 1) / head.length) * alike.reduce((bytes, file) => bytes + file.size, 0);
  }
  const skipped = (format.skipRows + (format.header ? 1 : 0)) * files.length;
  return Math.max(Math.round(rows) - skipped, Math.min(files.length, 1));
}

function unzipHead(head: Buffer): Buffer {
  try {
    return gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // The scan reports the damage, and only if the file is read.
    return head;
  }
}
