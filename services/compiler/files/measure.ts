// Statistics of files for the optimiser, from their footers or a small sample.

import { constants, gunzipSync } from "node:zlib";
import { codecOfPath } from "#lib/formats/codecs/names.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { ReadFormat, TextReadFormat } from "#lib/formats/format.ts";
import { readBytes } from "#lib/formats/local-bytes.ts";
import { type Footer, loadFooters, mergeStated, nothingStated } from "#lib/formats/parquet/footers.ts";
import type { ScanFile } from "#lib/plan/scan.ts";
import type { ColumnStatistics, Statistics } from "#lib/plan/statistics.ts";
import { type Field, isInteger } from "#lib/types/data-type.ts";
import { typicalWidth } from "#lib/types/forms.ts";
import type { FileVersion } from "#lib/volume/volume.ts";

/** A guess, for the codecs that cannot decompress just the head of a file. */
const compressedRowBytes = 30;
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
  if (format.kind === "file-list") return { rows: files.length, columns: [] };
  if (format.kind === "postgres") return { rows: format.rows ?? 0, columns: fields.map(() => ({})) };
  if (format.kind === "orc")
    return (await import("./measure-blocks.ts")).measureBlocks(workspace, format, fields, files, signal);
  if (format.kind !== "parquet") {
    const rowBytes = fields.reduce((bytes, { type }) => bytes + typicalWidth(type) / 2, 1);
    const rows =
      format.kind === "text" || format.kind === "json"
        ? await estimateRows(workspace, format.kind === "text" ? format : { skipRows: 0 }, files, signal)
        : Math.ceil(files.reduce((bytes, { size }) => bytes + size, 0) / rowBytes);
    return { rows, columns: fields.map(() => ({})) };
  }
  const footers = (await loadFooters(workspace, files, signal)).filter((footer) => footer.rows > 0);
  const rows = footers.reduce((total, footer) => total + footer.rows, 0);
  const groups = footers.flatMap((footer) => footer.rowGroups);
  const groupRows = groups.reduce((largest, group) => Math.max(largest, group), 0);
  return { rows, columns: fields.map((field) => measureColumn(field, footers, rows, groupRows)) };
}

function measureColumn(field: Field, footers: readonly Footer[], rows: number, groupRows: number): ColumnStatistics {
  const positions = new Map<Footer["columns"], number>();
  let merged = nothingStated;
  for (const { columns, stated } of footers) {
    let position = positions.get(columns);
    if (position === undefined) {
      position = columns.findIndex(({ name }) => name === field.name);
      if (position < 0) position = columns.findIndex(({ name }) => name.toLowerCase() === field.name.toLowerCase());
      positions.set(columns, position);
    }
    const own = stated[position];
    if (!own) return {};
    merged = mergeStated(merged, own);
  }
  const { min, max, nulls, distinct: perGroup } = merged;
  const bounded = Number.isFinite(min) && Number.isFinite(max) && min <= max;
  const most = bounded && (isInteger(field.type) || field.type.kind === "date") ? max - min + 1 : rows;
  const scale = perGroup <= groupRows * fewDistinctShare ? 1 : rows / groupRows;
  return {
    ...(bounded && { min, max }),
    ...(nulls >= 0 && { nulls }),
    ...(perGroup > 0 && { distinct: Math.min(Math.round(perGroup * scale), most, rows) }),
  };
}

/** Plain and zipped files are each taken to be like the largest of their kind. */
async function estimateRows(
  { volume }: Workspace,
  format: Pick<TextReadFormat, "rowDelimiter" | "skipRows" | "header">,
  files: readonly Pick<ScanFile, keyof FileVersion | "start">[],
  signal: AbortSignal | undefined,
): Promise<number> {
  let rows = 0;
  for (const zipped of [false, true]) {
    const alike = files.filter((file) => file.size > 0 && (codecOfPath(file.path) !== undefined) === zipped);
    if (alike.length === 0) continue;
    const largest = alike.reduce((a, b) => (b.size > a.size ? b : a));
    const [path, end] = [await volume.localPath(largest), Math.min(largest.size, sampleBytes)];
    await volume.fetch(largest, [{ start: 0, end }], signal);
    const head = readBytes(path, 0, end);
    const text = (zipped ? unzipHead(head) : head).toString();
    const isOpaque = zipped && codecOfPath(largest.path) !== "gzip";
    const lines = isOpaque
      ? head.length / compressedRowBytes
      : text.split(format.rowDelimiter ?? /\r\n?|\n/).filter(Boolean).length;
    rows +=
      (Math.max(lines, 1) / head.length) * alike.reduce((bytes, file) => bytes + file.size - (file.start ?? 0), 0);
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
