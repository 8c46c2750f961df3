// Encodes one column of one stripe.
import type { DataType } from "../../types/data-type.ts";
import { bigintOf, highOf, Output } from "../blocks/bytes.ts";
import type { Values } from "../blocks/packed.ts";
import { Dictionary } from "./dictionary.ts";
import { epochSeconds, type Kind, type StreamName, streamsOf } from "./layout.ts";
import { writeByteRuns, writeIntegerRuns } from "./run-writers.ts";
import type { Tally } from "./statistics.ts";

/** Some rows of a chunk's column. */
export interface Selection {
  readonly values: Values;
  readonly rows: Int32Array;
}

/** The rows of one row group. */
export type Group = readonly Selection[];

export interface EncodedStream {
  readonly name: StreamName;
  readonly bytes: Buffer;
  /** For each group, its offset and its skips. Unset for the streams of a dictionary. */
  readonly positions?: readonly (readonly number[])[];
}

export interface EncodedColumn {
  readonly type: DataType;
  readonly streams: readonly EncodedStream[];
  readonly tallies: readonly Tally[];
  readonly dictionarySize?: number | undefined;
}

/** ORC cannot hold a fraction of that second. In another zone, it is another second. */
export class LastSecondOf1969 extends Error {}

const longestBound = 1024;

const sizeOf = (group: Group): number => group.reduce((size, { rows }) => size + rows.length, 0);

function withoutNulls(rows: Int32Array, nulls: Uint8Array): Int32Array {
  if (!nulls.includes(1)) return rows;
  const kept = new Int32Array(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++)
    if (!nulls[rows[index] as number]) kept[count++] = rows[index] as number;
  return kept.subarray(0, count);
}

/** Bits are packed across the groups, so a group may begin within a byte. */
function bitStream(
  name: StreamName,
  groups: readonly Group[],
  bitOf: (values: Values, row: number) => boolean,
): EncodedStream {
  const bytes = new Uint8Array(Math.ceil(sizeOf(groups.flat()) / 8));
  let count = 0;
  const starts = groups.map((group) => {
    const start = count;
    for (const { values, rows } of group) {
      for (let index = 0; index < rows.length; index++, count++)
        if (bitOf(values, rows[index] as number)) (bytes[count >>> 3] as number) |= 128 >> (count & 7);
    }
    return start;
  });
  const out = new Output();
  const positions = starts.map((start, index) => {
    const offset = out.length;
    writeByteRuns(out, bytes.subarray(start >>> 3, (starts[index + 1] ?? 8 * bytes.length) >>> 3));
    return [offset, 0, start & 7];
  });
  return { name, bytes: out.written, positions };
}

/** The column, and after it those inside it. The stripe's zone is `hoursBehind` UTC. */
export function encodeColumn(type: DataType, all: readonly Group[], hoursBehind: number): EncodedColumn[] {
  const groups = all.map((group) =>
    group.map(({ values, rows }) => ({
      values,
      rows: values.nulls ? withoutNulls(rows, values.nulls) : rows,
    })),
  );
  const tallies = groups.map((group, index): Tally => {
    const values = sizeOf(group);
    return { values, hasNull: values < sizeOf(all[index] as Group), sum: 0 };
  });
  const present = tallies.some(({ hasNull }) => hasNull)
    ? [bitStream("present", all, (values, row) => !values.isNull(row))]
    : [];
  const { streams, dictionarySize } = encodeValues(type, groups, tallies, hoursBehind);
  const own = { type, streams: [...present, ...streams], tallies, dictionarySize };
  const inside = (from: readonly Group[], position: number, child: DataType): EncodedColumn[] =>
    encodeColumn(
      child,
      from.map((group) => group.map(({ values, rows }) => ({ values: values.child(position), rows }))),
      hoursBehind,
    );
  if (type.kind === "record")
    return [own, ...type.fields.flatMap((field, position) => inside(groups, position, field.type))];
  if (type.kind !== "array" && type.kind !== "map") return [own];
  const items = groups.map((group) => group.map(itemsOf));
  return [
    own,
    ...(type.kind === "array"
      ? encodeColumn(type.element, items, hoursBehind)
      : [...inside(items, 0, type.key), ...inside(items, 1, type.value)]),
  ];
}

function itemsOf({ values, rows }: Selection): Selection {
  const items = new Int32Array(rows.reduce((total, row) => total + values.listLength(row), 0));
  let count = 0;
  for (const row of rows)
    for (let index = 0; index < values.listLength(row); index++) items[count++] = values.listStart(row) + index;
  return { values: values.child(0), rows: items };
}

/** Writes a group's values to the column's first and second stream. */
type GroupWriter = (group: Group, tally: Tally, first: Output, second: Output, index: number) => void;

function encodeValues(
  type: DataType,
  groups: readonly Group[],
  tallies: readonly Tally[],
  hoursBehind: number,
): Pick<EncodedColumn, "streams" | "dictionarySize"> {
  if (type.kind === "boolean") {
    const isTrue = (values: Values, row: number): boolean => values.view.getUint8(row) !== 0;
    for (const [index, tally] of tallies.entries())
      for (const { values, rows } of groups[index] as Group)
        for (const row of rows) tally.sum += Number(isTrue(values, row));
    return { streams: [bitStream("data", groups, isTrue)] };
  }
  const dictionary = type.kind === "text" ? Dictionary.of(groups) : undefined;
  const write = dictionary ? dictionaryWriter(dictionary) : writerOf(type, hoursBehind);
  const layout = streamsOf(type.kind as Kind, dictionary !== undefined);
  const outs = [new Output(2 ** 16), new Output()] as const;
  const offsets = groups.map((group, index) => {
    const starts = outs.map(({ length }) => length);
    write(group, tallies[index] as Tally, ...outs, index);
    return starts;
  });
  const streams: EncodedStream[] = layout.map(([name, style], at) => ({
    name,
    bytes: (outs[at] as Output).written,
    positions: offsets.map((starts) => [starts[at] as number, ...(style === "runs" ? [0] : [])]),
  }));
  if (!dictionary) return { streams };
  const lengths = new Output();
  writeIntegerRuns(
    lengths,
    Int32Array.from(dictionary.lengths.flatMap((length) => [length, 0])),
    dictionary.size,
    false,
  );
  streams.push({ name: "length", bytes: lengths.written }, { name: "dictionary", bytes: dictionary.bytes.written });
  return { streams, dictionarySize: dictionary.size };
}

let scratch = new Int32Array(0);

/** Room for a group's integers, as pairs of halves. */
function integersFor({ values }: Tally): Int32Array {
  if (scratch.length < 2 * values) scratch = new Int32Array(2 * values);
  return scratch;
}

/** Copies integers of 4 or 8 bytes, and notes the least and the greatest. */
function gather(group: Group, tally: Tally, width: number): Int32Array {
  const integers = integersFor(tally);
  let [at, least, most] = [0, 0, 0];
  for (const {
    values: { view },
    rows,
  } of group) {
    for (let index = 0; index < rows.length; index++, at += 2) {
      const start = width * (rows[index] as number);
      const low = view.getInt32(start, true);
      const high = width === 4 ? low >> 31 : view.getInt32(start + 4, true);
      integers[at] = low;
      integers[at + 1] = high;
      if ((high - (integers[least + 1] as number) || (low >>> 0) - ((integers[least] as number) >>> 0)) < 0) least = at;
      if ((high - (integers[most + 1] as number) || (low >>> 0) - ((integers[most] as number) >>> 0)) > 0) most = at;
    }
  }
  if (at > 0)
    [tally.min, tally.max] = [least, most].map((place) =>
      bigintOf(integers[place] as number, integers[place + 1] as number),
    );
  return integers;
}

function writerOf(type: DataType, hoursBehind: number): GroupWriter {
  switch (type.kind) {
    case "int8":
      return (group, tally, data) => {
        const integers = gather(group, tally, 4);
        writeByteRuns(
          data,
          Uint8Array.from({ length: tally.values }, (_, index) => integers[2 * index] as number),
        );
      };
    case "float32":
    case "float64":
      return (group, tally, data) => writeFloats(group, tally, data, type.kind === "float32" ? 4 : 8);
    case "text":
    case "bytes":
      return writeStrings;
    case "decimal":
      return (group, tally, data, scales) => {
        if (type.precision > 18) writeLargeDigits(group, tally, data);
        else {
          const digits = gather(group, tally, 8);
          for (let at = 0; at < 2 * tally.values; at += 2)
            data.zigzag64(digits[at] as number, digits[at + 1] as number);
        }
        const integers = integersFor(tally).fill(0, 0, 2 * tally.values);
        for (let at = 0; at < 2 * tally.values; at += 2) integers[at] = type.scale;
        writeIntegerRuns(scales, integers, tally.values, true);
      };
    case "timestamp":
    case "timestamptz":
      return (group, tally, data, secondary) => writeTimestamps(group, tally, data, secondary, hoursBehind);
    case "array":
    case "map":
      return (group, tally, lengths) => {
        const integers = integersFor(tally).fill(0, 0, 2 * tally.values);
        let count = 0;
        for (const { values, rows } of group) for (const row of rows) integers[2 * count++] = values.listLength(row);
        writeIntegerRuns(lengths, integers, count, false);
      };
    case "record":
      return () => undefined;
    default:
      return (group, tally, data) =>
        writeIntegerRuns(data, gather(group, tally, type.kind === "int64" ? 8 : 4), tally.values, true);
  }
}

function writeFloats(group: Group, tally: Tally, data: Output, width: number): void {
  let [min, max, sum] = [Infinity, -Infinity, 0];
  let at = data.extend(width * tally.values);
  const target = data.view;
  for (const {
    values: { view },
    rows,
  } of group) {
    for (let index = 0; index < rows.length; index++) {
      const start = width * (rows[index] as number);
      const value = width === 4 ? view.getFloat32(start, true) : view.getFloat64(start, true);
      if (width === 4) target.setFloat32(at, value, true);
      else target.setFloat64(at, value, true);
      at += width;
      min = Math.min(min, value);
      max = Math.max(max, value);
      sum += value;
    }
  }
  if (min <= max) Object.assign(tally, { min, max, sum });
}

function writeLargeDigits(group: Group, tally: Tally, data: Output): void {
  for (const {
    values: { view },
    rows,
  } of group) {
    for (const row of rows) {
      const digits = (view.getBigInt64(16 * row + 8, true) << 64n) | view.getBigUint64(16 * row, true);
      if (tally.min === undefined || digits < (tally.min as bigint)) tally.min = digits;
      if (tally.max === undefined || digits > (tally.max as bigint)) tally.max = digits;
      let rest = (digits << 1n) ^ (digits >> 127n);
      for (; rest >= 2n ** 49n; rest >>= 7n) data.byte(Number(rest & 127n) | 128);
      data.varint(Number(rest));
    }
  }
}

function writeTimestamps(group: Group, tally: Tally, data: Output, secondary: Output, hoursBehind: number): void {
  const [wholes, parts] = [gather(group, tally, 8), new Int32Array(2 * tally.values)];
  let at = 0;
  for (const { values, rows } of group) {
    for (let index = 0; index < rows.length; index++, at += 2) {
      let seconds = values.seconds(rows[index] as number);
      let nanos = 1000 * values.microsOfSecond(rows[index] as number);
      // Readers take a second off such a time before 1970.
      if (seconds + 3600 * hoursBehind < 0 && nanos > 999_999 && ++seconds + 3600 * hoursBehind === 0)
        throw new LastSecondOf1969();
      let zeros = 0;
      for (; nanos > 0 && zeros < 8 && nanos % 10 === 0; zeros++) nanos /= 10;
      wholes[at] = seconds - epochSeconds;
      wholes[at + 1] = highOf(seconds - epochSeconds);
      parts[at] = 8 * nanos + Math.max(0, zeros - 1);
      parts[at + 1] = highOf(8 * nanos);
    }
  }
  writeIntegerRuns(data, wholes, tally.values, true);
  writeIntegerRuns(secondary, parts, tally.values, false);
}

/** Finds the least and the greatest of strings that lie in one buffer. */
class StringBounds {
  private readonly least = { start: 0, length: -1 };
  private readonly most = { start: 0, length: -1 };

  add(bytes: Buffer, start: number, length: number): void {
    const { least, most } = this;
    if (least.length < 0 || compare(bytes, start, length, least) < 0) Object.assign(least, { start, length });
    if (most.length < 0 || compare(bytes, start, length, most) > 0) Object.assign(most, { start, length });
  }

  note(bytes: Buffer, tally: Tally): void {
    const both = [this.least, this.most];
    if (both.every(({ length }) => length >= 0 && length <= longestBound))
      [tally.min, tally.max] = both.map(({ start, length }) => bytes.toString("latin1", start, start + length));
  }
}

function compare(bytes: Buffer, start: number, length: number, other: { start: number; length: number }): number {
  for (let at = 0, shared = Math.min(length, other.length); at < shared; at++) {
    const difference = (bytes[start + at] as number) - (bytes[other.start + at] as number);
    if (difference !== 0) return difference;
  }
  return length - other.length;
}

function isConsecutive(rows: Int32Array): boolean {
  for (let index = 1; index < rows.length; index++) if (rows[index] !== (rows[0] as number) + index) return false;
  return true;
}

function writeStrings(group: Group, tally: Tally, data: Output, lengths: Output): void {
  const [integers, bounds] = [integersFor(tally), new StringBounds()];
  let at = 0;
  for (const { values, rows } of group) {
    if (rows.length === 0) continue;
    let start = data.length;
    const [first, last] = [rows[0] as number, rows[rows.length - 1] as number];
    const isRun = isConsecutive(rows);
    if (isRun)
      data.copy(values.view, values.stringStart(first), values.stringStart(last + 1) - values.stringStart(first));
    for (let index = 0; index < rows.length; index++, at += 2) {
      const length = values.stringLength(rows[index] as number);
      if (!isRun) data.copy(values.view, values.stringStart(rows[index] as number), length);
      bounds.add(data.bytes, start, length);
      integers[at] = length;
      integers[at + 1] = 0;
      start += length;
      tally.sum += length;
    }
  }
  bounds.note(data.bytes, tally);
  writeIntegerRuns(lengths, integers, tally.values, false);
}

function dictionaryWriter({ positions, starts, lengths, size, bytes: { bytes } }: Dictionary): GroupWriter {
  const lastGroups = new Int32Array(size).fill(-1);
  let next = 0;
  return (_, tally, data, __, group) => {
    const [integers, bounds] = [integersFor(tally), new StringBounds()];
    let sum = 0;
    for (let at = 0; at < 2 * tally.values; at += 2) {
      const position = positions[next++] as number;
      integers[at] = position;
      integers[at + 1] = 0;
      sum += lengths[position] as number;
      if (lastGroups[position] !== group) bounds.add(bytes, starts[position] as number, lengths[position] as number);
      lastGroups[position] = group;
    }
    tally.sum = sum;
    bounds.note(bytes, tally);
    writeIntegerRuns(data, integers, tally.values, false);
  };
}
