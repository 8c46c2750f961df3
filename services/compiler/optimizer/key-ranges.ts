// Ranges of a key by which Parquet files are sorted, or nearly.
import { present } from "#lib/errors/assert.ts";
import { isInteger } from "#lib/types/data-type.ts";
import { type Ordinal, printOrdinal } from "#lib/types/ordinal.ts";
import { type Column, type Literal, literal } from "../plan/expr.ts";
import type { Scan } from "../plan/plan.ts";
import type { PassContext } from "./pass.ts";
import { bySection, type RowGroup, rowGroupsOf } from "./row-groups.ts";

export interface BoundedGroup {
  readonly group: RowGroup;
  readonly min: Ordinal;
  readonly max: Ordinal;
}

/** How many times each row may be read, on average, for lying in a group that straddles ranges. */
const toleratedRereads = 1.35;
const millisecondsPerDay = 86_400_000;

export function canRange({ type }: Column): boolean {
  return isInteger(type) || type.kind === "date";
}

/** For each file, the groups that the scan reads. */
export async function groupsRead(scan: Scan, context: PassContext): Promise<RowGroup[][] | undefined> {
  const { files } = scan.source;
  const all = await rowGroupsOf(files, scan, context);
  if (all.includes(undefined)) return undefined;
  return files.map((file, at) => bySection(file, present(all[at])).flatMap(([, groups]) => groups));
}

/** Undefined if a group may hold any key, or null. */
export function boundedOn(key: Column, groups: readonly RowGroup[]): BoundedGroup[] | undefined {
  const bounded = groups.flatMap((group) => {
    const { min, max, nulls } = group.boundsOf(key);
    return min !== undefined && max !== undefined && nulls === 0 ? { group, min, max } : [];
  });
  return bounded.length === groups.length ? bounded : undefined;
}

/** Undefined for a day that is not spelled with four digits of year. */
export function boundLiteral(bound: Ordinal, { type }: Column): Literal | undefined {
  const steps = printOrdinal(bound, type);
  if (type.kind !== "date") return literal(steps, type);
  const day = /^(?!0000)\d{4}-\d\d-\d\d/.exec(new Date(Number(steps) * millisecondsPerDay).toJSON() ?? "");
  return day ? literal(day[0], type) : undefined;
}

/** The lowest key of each range but the first, for up to `wanted` ranges of about equal rows. */
export function evenBounds(groups: readonly BoundedGroup[], wanted: number): Ordinal[] {
  const sorted = groups.toSorted((a, b) => (a.min < b.min ? -1 : Number(a.min > b.min)));
  const share = groups.reduce((sum, { group }) => sum + group.rows, 0) / wanted;
  const bounds: Ordinal[] = [];
  let rows = 0;
  for (const { group, min } of sorted) {
    const isAbove = min > (bounds.at(-1) ?? present(sorted[0]).min);
    if (isAbove && rows + group.rows / 2 >= share * (bounds.length + 1)) bounds.push(min);
    rows += group.rows;
  }
  return bounds.slice(0, wanted - 1);
}

export function rangeOf(key: Ordinal, bounds: readonly Ordinal[]): number {
  let [low, high] = [0, bounds.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key >= present(bounds[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whether reading each range on its own reads little twice. `readerOf` tells which ranges are read together. */
export function liesIn(
  groups: readonly BoundedGroup[],
  bounds: readonly Ordinal[],
  readerOf = (range: number): number => range,
): boolean {
  let [rows, read] = [0, 0];
  for (const { group, min, max } of groups) {
    rows += group.rows;
    read += group.rows * (readerOf(rangeOf(max, bounds)) - readerOf(rangeOf(min, bounds)) + 1);
  }
  return read <= toleratedRereads * rows;
}
