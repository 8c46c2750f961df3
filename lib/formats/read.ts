import type { OrreryError } from "../errors/error.ts";
import type { FileScan, Split } from "../plan/scan.ts";
import type { FileIo } from "./file-io.ts";
import { fileListReader } from "./file-list.ts";
import { ParquetReader } from "./parquet/reader.ts";
import { faultOf, firstFailing, type Omissions, probe, type ScanReader } from "./scan-sql.ts";
import { TextReader } from "./text/reader.ts";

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
  const { format } = scan;
  const reader: ScanReader =
    format.kind === "parquet"
      ? new ParquetReader(scan, format.internal, io)
      : format.kind === "text"
        ? new TextReader(scan, format, io)
        : fileListReader(scan, io);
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
