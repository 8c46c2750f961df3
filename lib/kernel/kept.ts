// What a kernel keeps between its users: open database files with their blocks in memory, and small tables.
import { existsSync } from "node:fs";
import { quoteText } from "./sql.ts";

export type Run = (sql: string) => Promise<unknown>;

interface Sort {
  readonly prefix: string;
  readonly most: number;
  readonly mostWeight: number;
  drop(name: string): string;
  isStale(key: string): boolean;
}

export interface Wanted {
  readonly key: string;
  readonly weight: number;
  /** The keys of all that the same user's queries name. */
  readonly inUse: Set<string>;
  create(name: string): Promise<unknown>;
}

export class Kept {
  /** The least recently used comes first. */
  private readonly held = new Map<string, { readonly name: string; readonly weight: number }>();
  private weight = 0;
  private count = 0;

  constructor(private readonly sort: Sort) {}

  get size(): number {
    return this.held.size;
  }

  /** What queries call it. Undefined if there is no room beside what is in use. */
  async nameOf({ key, weight, inUse, create }: Wanted, run: Run): Promise<string | undefined> {
    let entry = this.held.get(key);
    if (!entry) {
      const isFull = (): boolean => this.held.size >= this.sort.most || this.weight + weight > this.sort.mostWeight;
      for (const [other, { name, weight }] of this.held) {
        if (inUse.has(other) || !(isFull() || this.sort.isStale(other))) continue;
        this.held.delete(other);
        this.weight -= weight;
        await run(this.sort.drop(name));
      }
      if (isFull()) return undefined;
      entry = { name: `${this.sort.prefix}${this.count++}`, weight };
      await create(entry.name);
      this.weight += weight;
    }
    this.held.delete(key);
    this.held.set(key, entry);
    inUse.add(key);
    return entry.name;
  }
}

/** By path. Each holds a file descriptor. */
export function keptDatabases(): Kept {
  const isStale = (path: string): boolean => !existsSync(path);
  return new Kept({ prefix: "d", most: 256, mostWeight: Infinity, drop: (name) => `DETACH ${name}`, isStale });
}

export function attachSql(path: string, name: string): string {
  return `ATTACH ${quoteText(path)} AS ${name} (TYPE duckdb, READ_ONLY)`;
}

export function keptTables(mostBytes: number): Kept {
  const drop = (name: string): string => `DROP TABLE ${name}`;
  return new Kept({ prefix: "kept", most: 256, mostWeight: mostBytes, drop, isStale: () => false });
}
