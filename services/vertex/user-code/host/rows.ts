// Spooled rows as the plain objects that user code reads.
import type { Crossing } from "#lib/user-code/plan.ts";
import { step } from "./modules.ts";
import type { Batch, Spool } from "./spool.ts";

export type Row = Record<string, unknown>;

/** Some of a spool's columns, starting at `position`. */
export class RowReader {
  /** The row that was read last, for messages. */
  latest = -1;
  first = 0;
  end = 0;
  make: (index: number) => Row = () => ({});
  private readonly maker: (columns: unknown[][]) => (index: number) => Row;

  constructor(
    private readonly spool: Spool,
    private readonly crossings: readonly Crossing[],
    private readonly position: number,
  ) {
    // A literal `__proto__:` would set the prototype.
    const keyOf = (name: string): string => (name === "__proto__" ? `["__proto__"]` : JSON.stringify(name));
    const members = crossings.map(({ name }, at) => `${keyOf(name)}: c${at}[index]`);
    this.maker = new Function(`[${crossings.map((_, at) => `c${at}`)}]`, `return (index) => ({${members}})`) as never;
  }

  at(row: number): Row {
    if (row < this.first || row >= this.end) this.turnTo(this.spool.batchAt(row));
    this.latest = row;
    step();
    return this.make(row - this.first);
  }

  between(from: number, to: number): Iterable<Row> {
    return new Rows(this, from, to);
  }

  private turnTo(batch: Batch): void {
    this.make = this.maker(this.crossings.map((_, at) => batch.column(this.position + at)));
    [this.first, this.end] = [batch.first, batch.end];
  }
}

class Rows implements Iterable<Row> {
  readonly #reader: RowReader;
  readonly #from: number;
  readonly #to: number;

  constructor(reader: RowReader, from: number, to: number) {
    this.#reader = reader;
    this.#from = from;
    this.#to = to;
  }

  [Symbol.iterator](): Iterator<Row> {
    return new Cursor(this.#reader, this.#from, this.#to);
  }
}

class Cursor implements IterableIterator<Row> {
  constructor(
    private readonly reader: RowReader,
    private row: number,
    private readonly to: number,
  ) {}

  next(): IteratorResult<Row> {
    const done = this.row >= this.to;
    return { done, value: done ? undefined : this.reader.at(this.row++) } as IteratorResult<Row>;
  }

  [Symbol.iterator](): this {
    return this;
  }
}
