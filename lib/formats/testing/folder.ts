import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { OrreryError } from "../../errors/error.ts";
import { KernelPool } from "../../kernel/pool.ts";
import { quoteText } from "../../kernel/sql.ts";
import { type FileScan, type ScanFile, type Split, splitsOf } from "../../plan/scan.ts";
import type { DataType, Field } from "../../types/data-type.ts";
import { FolderVolume } from "../../volume/folder-volume.ts";
import { withFiles } from "../file-io.ts";
import type { ReadFormat } from "../format.ts";
import { openScan } from "../read.ts";
import { HoleyVolume } from "./holey-volume.ts";

export const field = (name: string, type: DataType, nullable = true): Field => ({ name, type, nullable });

export function scanOf(format: ReadFormat, fields: Field[], files: ScanFile[], virtualFields: Field[] = []): FileScan {
  const columns = [...fields, ...virtualFields].map((_, index) => ({ alias: `c${index}`, field: index }));
  return { format, fields, virtualFields, files, columns };
}

/** A real folder, seen through a cache with holes, and real kernels, for one test file. */
export function useFolder() {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "orrery-formats-")));
  const [root, scratch] = [join(base, "root"), join(base, "scratch")];
  mkdirSync(root);
  mkdirSync(scratch);
  const volume = new HoleyVolume(new FolderVolume(root), join(scratch, "cache"));
  const kernels = new KernelPool({ memoryBytes: 2 ** 30, threads: 2, spillBytes: 0 }, scratch, [root]);
  const workspace = { volume, kernels, scratch };
  afterAll(() => {
    kernels.close();
    rmSync(base, { recursive: true });
  });

  const query = (sql: string) => kernels.use([], undefined, (kernel) => kernel.query(sql));
  const prepare = (path: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  async function stat(path: string, virtualValues: string[] = []): Promise<ScanFile> {
    const { kind: _, ...version } = await volume.stat(path);
    return { ...version, virtualValues };
  }
  function put(path: string, content: string | Buffer, virtualValues: string[] = []) {
    writeFileSync(prepare(path), content);
    return stat(path, virtualValues);
  }
  async function putParquet(path: string, select: string, options = "") {
    await query(`COPY (${select}) TO ${quoteText(prepare(path))} (FORMAT parquet ${options})`);
    return stat(path);
  }

  /** The splits' rows with values as the kernel prints them. Fails as a vertex would. */
  function readSplits(scan: FileScan, splits: Split[]) {
    const files = splits.map((split) => split.file);
    volume.forget();
    return withFiles(workspace, files, {}, async (io) => {
      const opened = await openScan(scan, splits, io);
      try {
        // The kernel's client would drop a U+FEFF that begins a value.
        const { rows } = await io.kernel.query(`SELECT '.' || CAST(COLUMNS(*) AS VARCHAR) FROM (${opened.sql})`);
        return rows.map((row) => row.map((value) => value?.slice(1) ?? null));
      } catch (error) {
        throw (await opened.diagnose()) ?? error;
      }
    });
  }
  async function read(scan: FileScan, vertices = 1) {
    const parts = [];
    for (let vertex = 0; vertex < vertices; vertex++) {
      parts.push(await readSplits(scan, splitsOf(scan.files, vertex, vertices)));
    }
    return parts.flat();
  }

  /** The user error of some work, as one line without the root's name. */
  async function failure(work: Promise<unknown>) {
    const error = await work.then(
      (result) => new Error(`expected a failure, got ${JSON.stringify(result)}`),
      (thrown) => thrown,
    );
    if (!(error instanceof OrreryError) || error.fault !== "user") throw error;
    return `${error.code} ${error.message}${error.hint ? ` | ${error.hint}` : ""}`.replaceAll(root, "");
  }
  return { root, workspace, volume, query, stat, put, putParquet, read, readSplits, failure };
}
