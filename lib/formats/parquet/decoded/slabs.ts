// The runs of a Parquet file's row groups that are decoded together.
import type { Footer } from "../footers.ts";

/** Rows `from` up to `to`. */
export interface Slab {
  readonly from: number;
  readonly to: number;
}

/** Each copy is a scan of its own to the kernel, so for small files one scan of all the Parquet is faster. */
export const leastDecodedRows = 100_000;
const slabRows = 2 ** 23;
/** A copy's name has a bit for each. */
const mostColumns = 512;

/** None for a file that is not worth decoding. */
export function slabsOf({ rows, rowGroups, columns }: Pick<Footer, "rows" | "rowGroups" | "columns">): Slab[] {
  if (rows < leastDecodedRows || columns.length > mostColumns) return [];
  const share = rows / Math.ceil(rows / slabRows);
  const slabs: Slab[] = [];
  let [from, to] = [0, 0];
  for (const group of rowGroups) {
    to += group;
    if (to === from || (to < rows && to < share * (slabs.length + 1))) continue;
    slabs.push({ from, to });
    from = to;
  }
  return slabs;
}

/** A set of a file's columns, with a bit for each position. */
export type ColumnMask = bigint;

export function maskOf(positions: readonly number[]): ColumnMask {
  return positions.reduce((mask, position) => mask | (1n << BigInt(position)), 0n);
}

export function covers(held: ColumnMask, wanted: ColumnMask): boolean {
  return (held & wanted) === wanted;
}

export function positionsIn(mask: ColumnMask, { columns }: Pick<Footer, "columns">): number[] {
  // A table of the kernel's cannot have a column that is always null.
  return columns.flatMap(({ type }, at) => (type && type.kind !== "null" && covers(mask, maskOf([at])) ? at : []));
}

export const allColumns: ColumnMask = -1n;
