import type { DuckDBType } from "@duckdb/node-api";
import QuickLru from "quick-lru";
import { present } from "../../errors/assert.ts";
import { damagedFile } from "../../errors/codes/data.ts";
import type { OrreryError } from "../../errors/error.ts";
import { quoteText } from "../../kernel/sql.ts";
import type { DataType } from "../../types/data-type.ts";
import { fromKernelType } from "../../types/from-kernel.ts";
import type { FileVersion } from "../../volume/volume.ts";
import { type FileIo, type Workspace, withFiles } from "../file-io.ts";
import { faultOf, firstFailing, textList } from "../scan-sql.ts";

export interface ParquetColumn {
  readonly name: string;
  /** Unset where Orrery has no such type. */
  readonly type: DataType | undefined;
  /** The kernel's name for the type that it reads. */
  readonly kernelName: string;
  /** Its place among the file's leaf columns, unless it is nested. */
  readonly leaf: number | undefined;
}

/** What the row groups state about a leaf column. Null where some do not. */
export interface LeafStatistics {
  readonly min: number | null;
  readonly max: number | null;
  readonly nulls: number | null;
  /** The most distinct values in one row group. */
  readonly distinct: number | null;
}

export interface Footer {
  /** Files with equal schemas share this object. */
  readonly columns: readonly ParquetColumn[];
  readonly rows: number;
  readonly rowGroups: readonly number[];
  readonly leaves: readonly LeafStatistics[];
}

interface SchemaNode {
  readonly name: string;
  readonly children: number;
}

const footers = new QuickLru<string, Footer>({ maxSize: 20_000 });
const schemas = new QuickLru<string, readonly ParquetColumn[]>({ maxSize: 500 });

const keyOf = (name: string, file: FileVersion): string => `${name}\0${file.size}\0${file.version}`;

export function readParquet(paths: readonly string[]): string {
  return `read_parquet(${textList(paths)}, hive_partitioning = false)`;
}

/** The files' footers. Borrows a kernel only if some are new. */
export async function loadFooters(
  workspace: Workspace,
  files: readonly FileVersion[],
  signal?: AbortSignal,
): Promise<Footer[]> {
  const known = files.flatMap((file) => footers.get(keyOf(workspace.volume.describe(file.path), file)) ?? []);
  return known.length === files.length ? known : withFiles(workspace, files, { signal }, (io) => footersOf(files, io));
}

export async function footersOf(files: readonly FileVersion[], io: FileIo): Promise<Footer[]> {
  const known = files.map((file) => footers.get(keyOf(io.nameOf(file), file)));
  const unseen = files.filter((_, index) => !known[index]);
  if (unseen.length === 0) return known.map((footer) => present(footer));
  let found = new Map<string, Footer>();
  const fault = await faultOf(async () => {
    found = await queryFooters(unseen, io);
  });
  if (fault) {
    const fails = (some: readonly FileVersion[]): Promise<OrreryError | undefined> =>
      faultOf(() => queryFooters(some, io));
    const file = await firstFailing(unseen, fails);
    const cause = await fails([file]);
    throw cause ? unreadable(file, cause, io) : fault;
  }
  return files.map((file, index) => {
    const footer = known[index] ?? present(found.get(io.pathOf(file)), `the footer of ${file.path}`);
    footers.set(keyOf(io.nameOf(file), file), footer);
    return footer;
  });
}

/** The kernel's complaint about a file, as the user's error. Trouble with the disk stays a system fault. */
export function unreadable(file: FileVersion, cause: OrreryError, io: FileIo): OrreryError {
  if (/Input\/output error|Too many open files|No such file/.test(cause.message)) return cause;
  const name = io.nameOf(file);
  if (file.size === 0) return damagedFile(name, "Parquet", "it is empty");
  if (/magic bytes|too small/i.test(cause.message)) {
    return damagedFile(name, "Parquet", "it has no Parquet footer").hinting("is it cut short, or in another format?");
  }
  const detail = cause.message.replace(/^the kernel failed: /, "").replaceAll(io.pathOf(file), () => name);
  return damagedFile(name, "Parquet", detail);
}

async function queryFooters(files: readonly FileVersion[], io: FileIo): Promise<Map<string, Footer>> {
  // One JSON text per file: nested values cross into JavaScript far more slowly.
  const { rows } = await io.kernel.query(`
    SELECT parquet_file_metadata[1].file_name,
      to_json(list_transform(parquet_schema, lambda node: {'name': node.name,
        'children': coalesce(node.num_children, 0), 'type': node.duckdb_type, 'repetition': node.repetition_type})),
      to_json(list_transform(parquet_metadata, lambda chunk: [
        CAST(chunk.column_id AS VARCHAR), CAST(chunk.row_group_num_rows AS VARCHAR),
        left(coalesce(chunk.stats_min_value, chunk.stats_min), 48), left(coalesce(chunk.stats_max_value, chunk.stats_max), 48),
        CAST(chunk.stats_null_count AS VARCHAR), CAST(chunk.stats_distinct_count AS VARCHAR)]))
    FROM parquet_full_metadata(${textList(files.map((file) => io.pathOf(file)))})`);
  const found = new Map<string, Footer>();
  for (const [name, schema, chunks] of rows) {
    const columns = await columnsOf(String(name), String(schema), io);
    found.set(String(name), summarize(columns, JSON.parse(String(chunks)) ?? []));
  }
  return found;
}

async function columnsOf(path: string, schema: string, io: FileIo): Promise<readonly ParquetColumn[]> {
  const known = schemas.get(schema);
  if (known) return known;
  const { types } = await io.kernel.query(
    `SELECT * FROM read_parquet(${quoteText(path)}, hive_partitioning = false) LIMIT 0`,
  );
  // The names come from the schema, since the kernel renames those that differ only in case.
  const nodes: SchemaNode[] = JSON.parse(schema);
  let [position, leaves] = [1, 0];
  const columns = types.map((type: DuckDBType): ParquetColumn => {
    const { name, children } = present(nodes[position]);
    const leaf = children === 0 ? leaves : undefined;
    for (let pending = 1; pending > 0; position++) {
      const node = present(nodes[position]);
      pending += node.children - 1;
      if (node.children === 0) leaves++;
    }
    return { name, type: fromKernelType(type), kernelName: type.alias ?? type.toString(), leaf };
  });
  schemas.set(schema, columns);
  return columns;
}

type Cell = string | null;
type Chunk = [leaf: string, rows: string, min: Cell, max: Cell, nulls: Cell, distinct: Cell];

function summarize(columns: readonly ParquetColumn[], chunks: readonly Chunk[]): Footer {
  const leafTypes = new Map(columns.map(({ leaf, type }) => [leaf, type]));
  const rowGroups: number[] = [];
  const leaves: LeafStatistics[] = [];
  const count = (cell: Cell): number | null => (cell === null ? null : Number(cell));
  for (const [leafText, rows, min, max, nulls, distinct] of chunks) {
    const leaf = Number(leafText);
    if (leaf === 0) rowGroups.push(Number(rows));
    const type = leafTypes.get(leaf);
    const chunk = { min: onLine(min, type), max: onLine(max, type), nulls: count(nulls), distinct: count(distinct) };
    const earlier = leaves[leaf];
    leaves[leaf] = earlier ? mergeStatistics(earlier, chunk) : chunk;
  }
  return { columns, rows: rowGroups.reduce((total, rows) => total + rows, 0), rowGroups, leaves };
}

export function mergeStatistics(a: LeafStatistics, b: LeafStatistics): LeafStatistics {
  const both = (key: keyof LeafStatistics, merge: (x: number, y: number) => number): number | null => {
    const [x, y] = [a[key], b[key]];
    return x === null || y === null ? null : merge(x, y);
  };
  return {
    min: both("min", Math.min),
    max: both("max", Math.max),
    nulls: both("nulls", (x, y) => x + y),
    distinct: both("distinct", Math.max),
  };
}

const millisPerDay = 86_400_000;

/** A bound as a number, or as days since 1970. */
function onLine(bound: Cell, type: DataType | undefined): number | null {
  if (bound === null || !type) return null;
  let value = Number.NaN;
  if (/^(?:u?int\d|float|decimal)/.test(type.kind)) value = Number(bound);
  else if (type.kind === "date") value = Date.parse(bound) / millisPerDay;
  else if (type.kind.startsWith("timestamp")) value = Date.parse(`${bound.slice(0, 19)}Z`) / millisPerDay;
  return Number.isFinite(value) ? value : null;
}
