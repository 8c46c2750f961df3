/** Takes back the changes of a command that fails halfway, so that no command needs to check everything first. */
export class Journal {
  private undos: (() => void)[] | undefined;

  note(undo: () => void): void {
    this.undos?.push(undo);
  }

  atomically<T>(work: () => T): T {
    const outer = this.undos;
    const undos = outer ?? [];
    const mark = undos.length;
    this.undos = undos;
    try {
      return work();
    } catch (error) {
      this.undos = undefined;
      for (const undo of undos.splice(mark).reverse()) undo();
      throw error;
    } finally {
      this.undos = outer;
    }
  }
}

/** Rows by id, in the order in which they came. */
export class RowTable<Row extends { readonly id: string }> {
  private readonly rows = new Map<string, Row>();

  /** `index` is told of each row that comes (1) or goes (-1). */
  constructor(
    private readonly journal: Journal,
    private readonly index?: (row: Row, change: 1 | -1) => void,
  ) {}

  get size(): number {
    return this.rows.size;
  }

  get(id: string): Row | undefined {
    return this.rows.get(id);
  }

  values(): IterableIterator<Row> {
    return this.rows.values();
  }

  set<R extends Row>(row: R): R {
    this.replace(row.id, row);
    return row;
  }

  delete(id: string): void {
    this.replace(id, undefined);
  }

  private replace(id: string, row: Row | undefined): void {
    const old = this.rows.get(id);
    this.journal.note(() => this.replace(id, old));
    if (!row) this.rows.delete(id);
    if (old) this.index?.(old, -1);
    if (row) {
      this.rows.set(id, row);
      this.index?.(row, 1);
    }
  }
}

/** Sums by a key. */
export class Totals {
  private readonly totals = new Map<string, number>();

  add(key: string, amount: number): void {
    this.totals.set(key, this.of(key) + amount);
  }

  of(key: string): number {
    return this.totals.get(key) ?? 0;
  }
}
