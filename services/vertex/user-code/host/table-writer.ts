// Appends the rows that an operator yields to a table of the kernel.
import { type DuckDBAppender, DuckDBDataChunk, type DuckDBType } from "@duckdb/node-api";
import duckdb from "@duckdb/node-bindings";
import { badUserValue } from "#lib/errors/codes/user-code.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import { translateKernelError } from "#lib/kernel/errors.ts";
import type { Kernel } from "#lib/kernel/kernel.ts";
import { type Operator, wireSql } from "#lib/user-code/plan.ts";
import { type Load, Misfit, type Sink, sinkFor } from "../values/sinks.ts";
import { shown, step } from "./modules.ts";

const [batchRows, batchBytes] = [2048, 2 ** 23];

export class TableWriter {
  rows = 0;
  /** The values of the carried columns, for the rows that follow. */
  readonly carried: unknown[] = [];
  private pending = 0;
  private readonly load: Load = { bytes: 0 };
  private readonly sinks: Sink[];
  private readonly chunk: DuckDBDataChunk;
  private readonly addValues: (row: unknown) => void;

  private constructor(
    private readonly operator: Operator,
    private readonly appender: DuckDBAppender,
    types: readonly DuckDBType[],
  ) {
    const { carried, produced } = operator;
    this.chunk = DuckDBDataChunk.create(types);
    this.sinks = [...carried, ...produced].map(({ type, nullable }) => sinkFor(type, nullable, this.load));
    const additions = [
      ...carried.map((_, at) => `s${at}.add(carried[${at}]);`),
      ...produced.map(({ name }, at) => {
        const key = JSON.stringify(name);
        return `at = ${at}; value = row[${key}]; if (value === undefined && !(${key} in row)) throw null; s${carried.length + at}.add(value);`;
      }),
    ];
    const body = `return (row) => { let at, value; try { ${additions.join("\n")} } catch (thrown) { throw refuse(thrown, at, row); } }`;
    const refuse = this.refusalOf.bind(this);
    this.addValues = new Function(`[${this.sinks.map((_, at) => `s${at}`)}], carried, refuse`, body)(
      this.sinks,
      this.carried,
      refuse,
    );
  }

  static async open(kernel: Kernel, table: string, operator: Operator): Promise<TableWriter> {
    const nulls = [...operator.carried, ...operator.produced].map(({ type }) => wireSql("NULL", type));
    const columns = nulls.length > 0 ? nulls : ["true"];
    await kernel.query(
      `CREATE TEMPORARY TABLE ${table} AS SELECT ${columns.map((sql, at) => `${sql} AS u${at}`)} LIMIT 0`,
    );
    return new TableWriter(
      operator,
      await kernel.connection.createAppender(table, "main", "temp"),
      await kernel.typesOf(columns),
    );
  }

  add(row: unknown): void {
    if (typeof row !== "object" || row === null) throw new Misfit(row, "a row, which is an object");
    this.addValues(row);
    this.count();
  }

  /** For a row of an OUTER APPLY that nothing came of. */
  addNulls(): void {
    for (const [at, sink] of this.sinks.entries()) {
      if (at < this.operator.carried.length) sink.add(this.carried[at]);
      else sink.addNull();
    }
    this.count();
  }

  finish(): void {
    this.flush();
    this.onKernel(() => this.appender.closeSync());
  }

  private count(): void {
    step();
    this.rows++;
    if (++this.pending === batchRows || this.load.bytes > batchBytes) this.flush();
  }

  private flush(): void {
    if (this.pending === 0) return;
    this.chunk.reset();
    this.chunk.rowCount = this.pending;
    for (const [at, sink] of this.sinks.entries()) sink.flush(duckdb.data_chunk_get_vector(this.chunk.chunk, at));
    this.onKernel(() => this.appender.appendDataChunk(this.chunk));
    [this.pending, this.load.bytes] = [0, 0];
  }

  private onKernel(work: () => void): void {
    try {
      work();
    } catch (error) {
      throw translateKernelError(error);
    }
  }

  /** Null was thrown for a column that the row lacks. */
  private refusalOf(thrown: unknown, at: number, row: object): unknown {
    const [{ call, produced }, text] = [this.operator, shown(row)];
    const name = produced[at]?.name ?? "";
    if (thrown instanceof Misfit) {
      return badUserValue(`${call.name} gave ${shown(thrown.value)} for "${name}", not ${thrown.expected}, in ${text}`);
    }
    if (thrown !== null) return thrown;
    return badUserValue(`${call.name} gave a row without "${name}": ${text}`).hinting(
      didYouMean(name, Object.keys(row)) ?? "give it, as null if need be, or carry it with READONLY",
    );
  }
}
