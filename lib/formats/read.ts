import type { OrreryError } from "../errors/error.ts";
import type { FileScan, Split } from "../plan/scan.ts";
import type { FileIo } from "./file-io.ts";
import type { ReadFormat } from "./format.ts";
import { formats, type OpenReader } from "./formats.ts";
import { faultOf, firstFailing, type Omissions, probe } from "./scan-sql.ts";

export interface OpenScan {
  /** A SELECT of the scan's columns under their aliases, in file order. */
  readonly sql: string;
  readonly bytes: number;
  readonly omissions: Omissions | undefined;
  /** For when a query over `sql` has failed: the first fault in the data, if there is one. */
  diagnose(): Promise<OrreryError | undefined>;
}

/** Prepares some splits of a scan for the kernel. Faults that show on the way are thrown, as `diagnose` words them. */
export async function openScan(scan: FileScan, splits: readonly Split[], io: FileIo): Promise<OpenScan> {
  const reader = await (formats[scan.format.kind].read as OpenReader<ReadFormat>)(scan, scan.format, io);
  const diagnose = async (): Promise<OrreryError | undefined> => {
    const fails = (some: readonly Split[]): Promise<OrreryError | undefined> => probe(reader, some, io);
    if (splits.length === 0 || !(await fails(splits))) return undefined;
    const { file } = await firstFailing(splits, fails);
    return faultOf(async () => {
      const fault = await reader.explain(file);
      if (fault) throw fault;
    });
  };
  let sql = "";
  let omissions: Omissions | undefined;
  const fault = await faultOf(async () => {
    sql = await reader.select(splits);
    omissions = await reader.omissions?.();
  });
  if (fault) throw (await diagnose()) ?? fault;
  return { sql, bytes: splits.reduce((bytes, split) => bytes + split.end - split.start, 0), omissions, diagnose };
}
