// A scan that gives a row for each file, or for each run of its lines, for a user's extractor to read.
import pMap from "p-map";
import { quoteText } from "../kernel/sql.ts";
import type { FileScan, Split } from "../plan/scan.ts";
import { type Field, types } from "../types/data-type.ts";
import { codecOfPath } from "./codecs/names.ts";
import { concurrentFetches, type FileIo } from "./file-io.ts";
import { type ScanReader, selectList, unionOf } from "./scan-sql.ts";

/** Its local copy, its path in the store, how messages name it, and the bytes to read. */
export const fileListFields: Field[] = ["local", "path", "shown", "start", "end"].map((name, position) => ({
  name,
  type: position < 3 ? types.text : types.int64,
  nullable: false,
}));

export function fileListReader(scan: FileScan, splittable: boolean, io: FileIo): ScanReader {
  const fetchRun = async (split: Split): Promise<Split[]> => {
    const { file } = split;
    if (!splittable || codecOfPath(file.path) || file.size === 0) {
      if (split.start > 0) return [];
      await io.fetch(file, [{ start: 0, end: file.size }]);
      return [{ file, start: 0, end: file.size }];
    }
    const { cutAtMarkers, lineEnds, storedFile } = await import("./blocks/stored-file.ts");
    const runs = await cutAtMarkers(storedFile(file, io), split, lineEnds);
    const [first, last] = [runs[0], runs.at(-1)];
    return first && last ? [{ file, start: first.start, end: last.end }] : [];
  };
  return {
    async select(splits: readonly Split[]): Promise<string> {
      const runs = (await pMap(splits, fetchRun, { concurrency: concurrentFetches })).flat();
      if (runs.length === 0) return unionOf(scan, []);
      const rows = runs.map(({ file, start, end }, at) => {
        const names = [io.pathOf(file), file.path, io.nameOf(file)].map(quoteText);
        return `(${at}, ${names.join(", ")}, CAST(${start} AS BIGINT), CAST(${end} AS BIGINT))`;
      });
      const list = selectList(
        scan,
        runs.map(({ file }) => file),
        (_, position) => `f${position}`,
      );
      return `SELECT ${list} FROM (VALUES ${rows.join(", ")}) AS v(file_index, f0, f1, f2, f3, f4)`;
    },
    explain: async () => undefined,
  };
}
