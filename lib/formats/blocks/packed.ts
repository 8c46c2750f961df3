// Reading the values that an appender is given.
import { viewOf } from "../../kernel/vectors/kernel-memory.ts";
import type { Packed } from "../../kernel/vectors/pack.ts";
import type { Output } from "./bytes.ts";
import { integerOf, noBytes } from "./bytes.ts";

const nothing: Packed = { count: 0, nulls: undefined };

/** Writes one row's value, which is not null. */
export type Encoder = (out: Output, values: Values, row: number) => void;

/** One column of a chunk. Every one has the same shape, which keeps the loops over them fast. */
export class Values {
  readonly count: number;
  readonly nulls: Uint8Array | undefined;
  readonly view: DataView;
  readonly bounds: Uint32Array;
  private readonly children: Values[];

  constructor({ count, nulls, bytes = noBytes, bounds = new Uint32Array(0), children = [] }: Packed) {
    this.count = count;
    this.nulls = nulls;
    this.view = viewOf(bytes);
    this.bounds = bounds;
    this.children = children.map((child) => new Values(child));
  }

  child(position: number): Values {
    return this.children[position] ?? new Values(nothing);
  }

  isNull(row: number): boolean {
    return this.nulls !== undefined && this.nulls[row] === 1;
  }

  int32(row: number): number {
    return this.view.getInt32(4 * row, true);
  }

  low(row: number): number {
    return this.view.getInt32(8 * row, true);
  }

  high(row: number): number {
    return this.view.getInt32(8 * row + 4, true);
  }

  stringStart(row: number): number {
    return row === 0 ? 0 : (this.bounds[row - 1] as number);
  }

  stringLength(row: number): number {
    return (this.bounds[row] as number) - this.stringStart(row);
  }

  listStart(row: number): number {
    return this.bounds[2 * row] as number;
  }

  listLength(row: number): number {
    return this.bounds[2 * row + 1] as number;
  }

  /** Of a timestamp, rounded down. */
  seconds(row: number): number {
    const micros = integerOf(this.low(row), this.high(row));
    const rest = this.microsOfSecond(row);
    return typeof micros === "number" ? (micros - rest) / 1e6 : Number((micros - BigInt(rest)) / 1_000_000n);
  }

  microsOfSecond(row: number): number {
    const rest = ((this.high(row) % 1e6) * (2 ** 32 % 1e6) + (this.low(row) >>> 0)) % 1e6;
    return rest < 0 ? rest + 1e6 : rest;
  }
}

/** A chunk as one column of records. */
export function rowsOf(children: readonly Packed[]): Values {
  return new Values({ count: children[0]?.count ?? 0, nulls: undefined, children });
}
