import {
  type DuckDBConnection,
  type DuckDBDataChunk,
  DuckDBInstance,
  type DuckDBType,
  type DuckDBValue,
  version,
} from "@duckdb/node-api";
import { cancelled } from "../errors/codes/evaluation.ts";
import { OrreryError } from "../errors/error.ts";
import { systemCode } from "../errors/system.ts";
import { maxCodeDepth, translateKernelError } from "./errors.ts";
import { runningQueries } from "./exit.ts";
import { attachSql, type Kept, keptDatabases, keptTables } from "./kept.ts";
import { registerRoutines } from "./routines.ts";
import { quoteText, routineFunction } from "./sql.ts";

export const kernelVersion = version;

export interface KernelBudget {
  /** For the whole attempt. The kernel's own limit is lower, since that covers only its buffers. */
  readonly memoryBytes: number;
  readonly threads: number;
  readonly spillBytes: number;
}

/** All that a kernel may read or write, as real paths. */
export interface KernelGrants {
  readonly folders: readonly string[];
  readonly files: readonly string[];
}

/** It breaks the plan where statistics have shown a side of a join to be empty. */
const faultyOptimizers = "partial_aggregate_pushdown";

const bufferShare = 0.7;
const minimumBytesPerThread = 125 * 2 ** 20;
/** Of a shuffle, before a thread writes them. The bytes are for wide rows, in a fraction of the memory. */
const [maxBufferedRows, bufferedRowBytes] = [2 ** 19, 2 ** 11];
const rowGroupsPerThread = 16;
const maxRowGroupBytes = 64 * 2 ** 20;
const [maxKeptBytes, keptShare] = [2 ** 28, 0.05];

type KeptByKernel = Readonly<Record<"databases" | "tables", Kept>>;

/** A DuckDB instance that can load no extension, reach only its grants, and not be configured again. */
export class KernelInstance {
  private readonly functions = new Set<string>();

  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly threads: number,
    private readonly rowGroupBytes: number,
    private readonly spillFolder: string,
    readonly kept: KeptByKernel,
  ) {}

  static async open(budget: KernelBudget, grants: KernelGrants, spillFolder: string): Promise<KernelInstance> {
    const buffers = Math.floor(budget.memoryBytes * bufferShare);
    const threads = Math.max(1, Math.min(budget.threads, Math.floor(buffers / minimumBytesPerThread)));
    const instance = await DuckDBInstance.create(":memory:", {
      threads: String(threads),
      memory_limit: `${buffers}B`,
      temp_directory: spillFolder,
      max_temp_directory_size: `${Math.floor(budget.spillBytes)}B`,
      disabled_optimizers: faultyOptimizers,
      // It would keep the holes of a partly fetched file, and serve them after they are filled.
      enable_external_file_cache: "false",
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      allow_community_extensions: "false",
      allow_persistent_secrets: "false",
    });
    const list = (paths: readonly string[]): string => `[${paths.map(quoteText).join(", ")}]`;
    const connection = await instance.connect();
    // The order matters: each of the last three forbids changing what comes before it.
    await connection.run(`
      SET GLOBAL TimeZone = 'UTC';
      SET GLOBAL Calendar = 'gregorian';
      SET GLOBAL parquet_metadata_cache = true;
      SET GLOBAL partitioned_write_flush_threshold = ${Math.min(maxBufferedRows, Math.ceil(buffers / threads / bufferedRowBytes))};
      SET GLOBAL max_expression_depth = ${maxCodeDepth};
      SET allowed_configs = ['enable_progress_bar', 'enable_progress_bar_print', 'late_materialization_max_rows'];
      SET allowed_paths = ${list(grants.files)};
      SET allowed_directories = ${list(grants.folders)};
      SET enable_external_access = false;
      SET lock_configuration = true`);
    connection.closeSync();
    return new KernelInstance(
      instance,
      threads,
      Math.min(maxRowGroupBytes, Math.floor(buffers / threads / rowGroupsPerThread)),
      spillFolder,
      { databases: keptDatabases(), tables: keptTables(Math.min(maxKeptBytes, buffers * keptShare)) },
    );
  }

  async connect(signal?: AbortSignal): Promise<Kernel> {
    const { threads, rowGroupBytes, spillFolder, functions, kept } = this;
    const connection = await this.instance.connect();
    return new Kernel(connection, threads, rowGroupBytes, spillFolder, functions, kept, signal);
  }

  close(): void {
    this.instance.closeSync();
  }
}

export interface KernelRows {
  readonly names: string[];
  readonly types: DuckDBType[];
  readonly rows: DuckDBValue[][];
}

const interruptRepeatMs = 20;

/** One user's session on an instance. Its temporary tables are its own, and go when it closes. */
export class Kernel {
  private readonly cleanups: (() => void)[] = [];
  private readonly inUse = new Set<string>();

  constructor(
    readonly connection: DuckDBConnection,
    readonly threads: number,
    /** For Parquet's ROW_GROUP_SIZE_BYTES. A row group cannot spill, and by default only its rows are limited. */
    readonly rowGroupBytes: number,
    readonly spillFolder: string,
    /** The names of those that have been registered, which belong to the instance. */
    readonly functions: Set<string>,
    private readonly kept: KeptByKernel,
    private readonly signal?: AbortSignal,
  ) {}

  /** Runs generated SQL whose result is small. Fails with one of our errors. */
  query(sql: string): Promise<KernelRows> {
    return this.running(sql, async () => {
      const reader = await this.connection.runAndReadAll(sql);
      return { names: reader.columnNames(), types: reader.columnTypes(), rows: reader.getRows() };
    });
  }

  async typesOf(expressions: readonly string[]): Promise<DuckDBType[]> {
    return (await this.query(`SELECT ${expressions.join(", ")}`)).types;
  }

  /** For a result of any size, which comes in order. */
  stream(sql: string, take: (chunk: DuckDBDataChunk) => unknown): Promise<void> {
    return this.running(sql, async () => {
      const result = await this.connection.stream(sql);
      for (let next = result.fetchChunk(), chunk = await next; chunk?.rowCount; chunk = await next) {
        next = result.fetchChunk();
        next.catch(() => undefined);
        await take(chunk);
      }
    });
  }

  private async running<T>(sql: string, work: () => Promise<T>): Promise<T> {
    const query = { interrupt: () => this.connection.interrupt(), callsBack: sql.includes(routineFunction) };
    if (query.callsBack && !this.functions.has(routineFunction)) {
      await registerRoutines(this.connection);
      this.functions.add(routineFunction);
    }
    if (this.signal?.aborted) throw cancelled();
    let repeat: NodeJS.Timeout | undefined;
    // An interrupt that arrives before the query has started is lost, so keep sending it.
    const interrupt = (): void => {
      repeat = setInterval(() => this.connection.interrupt(), interruptRepeatMs);
    };
    this.signal?.addEventListener("abort", interrupt);
    runningQueries.add(query);
    try {
      return await work();
    } catch (error) {
      if (error instanceof OrreryError || systemCode(error)) throw error;
      throw this.signal?.aborted ? cancelled() : translateKernelError(error);
    } finally {
      this.signal?.removeEventListener("abort", interrupt);
      clearInterval(repeat);
      runningQueries.delete(query);
    }
  }

  /** What queries call a database file. Undefined if this user has as many as a kernel may hold. */
  attach(path: string): Promise<string | undefined> {
    const create = (name: string): Promise<unknown> => this.unstoppable(attachSql(path, name));
    return this.kept.databases.nameOf({ key: path, weight: 0, inUse: this.inUse, create }, this.unstoppable);
  }

  /** The name of a table with the rows of `select`, which must never change. Undefined if there is no room for it. */
  keep(select: string, bytes: number): Promise<string | undefined> {
    const create = (name: string): Promise<unknown> => this.query(`CREATE OR REPLACE TABLE ${name} AS ${select}`);
    return this.kept.tables.nameOf({ key: select, weight: bytes, inUse: this.inUse, create }, this.unstoppable);
  }

  /** Makes a database file with one table, whose row ids follow the order of the rows. */
  async saveAsDatabase(path: string, table: string, select: string): Promise<void> {
    await this.unstoppable(`ATTACH ${quoteText(path)} AS saved (TYPE duckdb, RECOVERY_MODE no_wal_writes)`);
    try {
      await this.query(`CREATE TABLE saved.${table} AS ${select}; CHECKPOINT saved`);
    } finally {
      await this.unstoppable("DETACH saved");
    }
  }

  /** For what the instance's next user counts on. */
  private readonly unstoppable = (sql: string): Promise<unknown> =>
    this.connection.run(sql).catch((error) => Promise.reject(translateKernelError(error)));

  /** Makes the kernel count its work. The function returned gives the share of the running query that is done. */
  async trackProgress(): Promise<() => number> {
    await this.query("SET enable_progress_bar_print = false; SET enable_progress_bar = true");
    return () => Math.min(1, Math.max(0, this.connection.progress.percentage / 100));
  }

  /** Call before filtering on `file_row_number`: under a limit, the kernel's late materialisation fails on that. */
  async allowRowRanges(): Promise<void> {
    await this.query("SET SESSION late_materialization_max_rows = 0");
  }

  onClose(cleanup: () => void): void {
    this.cleanups.push(cleanup);
  }

  close(): void {
    for (const cleanup of this.cleanups) cleanup();
    this.connection.closeSync();
  }
}
