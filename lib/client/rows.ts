import type { Input, Output } from "../api/routes.ts";
import { badUsage } from "../errors/codes/job.ts";
import type { Cancellable, ChangeOptions } from "../volume/files.ts";
import type { Connection } from "./connection.ts";

/** A string is what PostgreSQL would read. */
export type Value = string | number | bigint | boolean | null;
type Values = readonly Value[];

/** Each bound is a key, or its first columns. `from` and `through` include it. */
export type KeyRange = Partial<Record<"from" | "after" | "through" | "before", Values | undefined>> &
  Pick<Input<"scanRows">, "limit" | "columns">;

type Columns = Pick<Input<"getRows">, "columns">;

function spelled(value: Value): string | null {
  if (value === null || typeof value === "string") return value;
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") return String(value);
  throw badUsage(`a value must be a string, number, bigint, boolean or null, and one is of the type ${typeof value}`);
}

function spelledRow(values: Values): (string | null)[] {
  if (!Array.isArray(values)) throw badUsage("each row and each key must be an array of values");
  return values.map(spelled);
}

/** The rows of tables with a primary key, without a job. */
export class KeyedRows {
  constructor(private readonly connection: Connection) {}

  /** The rows that there are, in the order of their keys. */
  async get(table: string, keys: readonly Values[], options: Columns & Cancellable = {}): Promise<Output<"getRows">> {
    return this.connection.call("getRows", { table, keys: keys.map(spelledRow), columns: options.columns }, options);
  }

  /** One page, in the order of the keys. While it has a `last`, go on `after` that. */
  async scan(table: string, range: KeyRange = {}, options?: Cancellable): Promise<Output<"scanRows">> {
    const bounds = [range.from, range.after, range.through, range.before];
    const [from, after, through, before] = bounds.map((bound) => (bound === undefined ? bound : spelledRow(bound)));
    return this.connection.call("scanRows", { ...range, table, from, after, through, before }, options);
  }

  /** Replaces whole rows, all or none. A column that `columns` leaves out gets its default. */
  async put(table: string, rows: readonly Values[], options: Columns & ChangeOptions = {}): Promise<Output<"putRows">> {
    return this.connection.call("putRows", { table, rows: rows.map(spelledRow), columns: options.columns }, options);
  }

  /** Says how many of the rows there were. */
  async delete(table: string, keys: readonly Values[], options?: ChangeOptions): Promise<Output<"deleteRows">> {
    return this.connection.call("deleteRows", { table, keys: keys.map(spelledRow) }, options);
  }
}
