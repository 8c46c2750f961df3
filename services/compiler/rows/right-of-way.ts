interface Traffic {
  /** The last change that goes alone. */
  alone: Promise<unknown>;
  readonly begun: Set<Promise<unknown>>;
}

/** Changes of a table run side by side. But one that has lost to another goes alone next, or a stream of puts would starve it. */
export class RightOfWay {
  private readonly tables = new Map<string, Traffic>();

  async pass<T>(table: string, isAlone: boolean, change: () => Promise<T>): Promise<T> {
    const traffic = this.tables.get(table) ?? { alone: Promise.resolve(), begun: new Set() };
    this.tables.set(table, traffic);
    const result = Promise.allSettled(isAlone ? [...traffic.begun] : [traffic.alone]).then(change);
    traffic.begun.add(result);
    if (isAlone) traffic.alone = result;
    try {
      return await result;
    } finally {
      traffic.begun.delete(result);
      if (traffic.begun.size === 0) this.tables.delete(table);
    }
  }
}
