// The statistics that are written for each row group, stripe and file.
import type { DataType } from "../../types/data-type.ts";
import { message, packed } from "./protobuf.ts";

/** Integers, days, digits and microseconds are bigints, and text has a character for each byte. */
type Extreme = bigint | number | string;

export interface Tally {
  values: number;
  hasNull: boolean;
  /** Unset where there are values that they cannot bound. */
  min?: Extreme | undefined;
  max?: Extreme | undefined;
  /** Of floats, of the lengths of strings, or of booleans. */
  sum: number;
}

export function mergeTallies(tallies: readonly Tally[]): Tally {
  const merged: Tally = { values: 0, hasNull: false, sum: 0 };
  for (const { values, hasNull, min, max, sum } of tallies) {
    if (merged.values === 0) [merged.min, merged.max] = [min, max];
    else if (values > 0) {
      const isKnown = min !== undefined && max !== undefined && merged.min !== undefined && merged.max !== undefined;
      if (!isKnown || min < (merged.min as Extreme)) merged.min = isKnown ? min : undefined;
      if (!isKnown || max > (merged.max as Extreme)) merged.max = isKnown ? max : undefined;
    }
    merged.values += values;
    merged.hasNull ||= hasNull;
    merged.sum += sum;
  }
  return merged;
}

function decimalText(digits: bigint, scale: number): string {
  const text = String(digits < 0 ? -digits : digits).padStart(scale + 1, "0");
  return (digits < 0 ? "-" : "") + (scale > 0 ? `${text.slice(0, -scale)}.${text.slice(-scale)}` : text);
}

function detailOf(type: DataType, { min, max, sum }: Tally): Record<number, Buffer> {
  if (type.kind === "boolean") return { 5: message({ 1: packed([sum]) }) };
  if (type.kind === "bytes") return { 8: message({ 1: BigInt(sum) }) };
  if (typeof min === "number" && typeof max === "number")
    return { 3: message({ 1: { double: min }, 2: { double: max }, 3: { double: sum } }) };
  if (typeof min === "string" && typeof max === "string")
    return { 4: message({ 1: Buffer.from(min, "latin1"), 2: Buffer.from(max, "latin1"), 3: BigInt(sum) }) };
  if (typeof min !== "bigint" || typeof max !== "bigint") return {};
  if (type.kind === "decimal")
    return { 6: message({ 1: decimalText(min, type.scale), 2: decimalText(max, type.scale) }) };
  if (!type.kind.startsWith("timestamp")) return { [type.kind === "date" ? 7 : 2]: message({ 1: min, 2: max }) };
  const millis = (micros: bigint): bigint => (micros < 0 ? micros - 999n : micros) / 1000n;
  return { 9: message({ 3: millis(min), 4: millis(max) }) };
}

export function statisticsOf(type: DataType, tally: Tally): Buffer {
  return message({ 1: tally.values, ...detailOf(type, tally), 10: Number(tally.hasNull) });
}
