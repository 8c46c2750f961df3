import * as z from "zod/mini";
import { readFormatSchema } from "../formats/format.ts";
import { fieldSchema } from "../types/data-type.ts";
import { fileVersionSchema } from "../volume/volume.ts";

export const scanFileSchema = z.extend(fileVersionSchema, {
  /** One value per virtual field, as text that the kernel casts exactly. */
  virtualValues: z.array(z.string()),
});
export type ScanFile = z.infer<typeof scanFileSchema>;

export const fileScanSchema = z.object({
  format: readFormatSchema,
  /** Every column that the files hold, in their order. */
  fields: z.array(fieldSchema),
  /** Columns whose values come from each file's path. */
  virtualFields: z.array(fieldSchema),
  files: z.array(scanFileSchema),
  /** What the stage reads, and its name in the generated code. `field` indexes `fields` followed by `virtualFields`. */
  columns: z.array(z.object({ alias: z.string(), field: z.int() })),
});
export type FileScan = z.infer<typeof fileScanSchema>;

/** A range of a file's bytes. Its format gives each row to exactly one of the ranges that tile the file. */
export interface Split {
  readonly file: ScanFile;
  readonly start: number;
  readonly end: number;
  /** The usual distance between cuts, alike for all splits of a scan. A format may move a cut by a fraction of it. */
  readonly stride?: number;
}

export function wholeFile(file: ScanFile): Split {
  return { file, start: 0, end: file.size };
}

/** What one of a stage's vertices reads. */
export function shareOf(scan: FileScan, vertex: number, vertices: number): Split[] {
  return splitsOf(scan.files, vertex, vertices);
}

/** The share of one of `vertices` vertices: the files end to end, cut into equal runs of bytes. */
export function splitsOf(files: readonly ScanFile[], vertex: number, vertices: number): Split[] {
  const total = files.reduce((bytes, file) => bytes + file.size, 0);
  const cut = (index: number): number => Number((BigInt(total) * BigInt(index)) / BigInt(vertices));
  const [from, to] = [cut(vertex), cut(vertex + 1)];
  const stride = total / vertices;
  const splits: Split[] = [];
  let offset = 0;
  for (const file of files) {
    const start = Math.max(from - offset, 0);
    const end = Math.min(to - offset, file.size);
    // An empty file goes to the first vertex, since its format may have to refuse it.
    if (start < end) splits.push({ file, start, end, stride });
    else if (file.size === 0 && vertex === 0) splits.push(wholeFile(file));
    offset += file.size;
  }
  return splits;
}
