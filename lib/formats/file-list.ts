// A scan that gives a row for each whole file, for a user's extractor to read.
import pMap from "p-map";
import { quoteText } from "../kernel/sql.ts";
import type { FileScan, Split } from "../plan/scan.ts";
import { type Field, types } from "../types/data-type.ts";
import { concurrentFetches, type FileIo } from "./file-io.ts";
import { type ScanReader, selectList, unionOf } from "./scan-sql.ts";

/** Its local copy, its path in the store, and how messages name it. */
export const fileListFields: Field[] = ["local", "path", "shown"].map((name) => ({
  name,
  type: types.text,
  nullable: false,
}));

export function fileListReader(scan: FileScan, io: FileIo): ScanReader {
  return {
    async select(splits: readonly Split[]): Promise<string> {
      const files = splits.filter(({ start }) => start === 0).map(({ file }) => file);
      if (files.length === 0) return unionOf(scan, []);
      await pMap(files, (file) => io.fetch(file, [{ start: 0, end: file.size }]), { concurrency: concurrentFetches });
      const rows = files.map(
        (file, at) => `(${at}, ${[io.pathOf(file), file.path, io.nameOf(file)].map(quoteText).join(", ")})`,
      );
      const list = selectList(scan, files, (_, position) => `f${position}`);
      return `SELECT ${list} FROM (VALUES ${rows.join(", ")}) AS v(file_index, f0, f1, f2)`;
    },
    explain: async () => undefined,
  };
}
