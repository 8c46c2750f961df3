// Decodes the streams of a column into the kernel's vectors.
import { type Cursor, Damage, highOf, noBytes, numberOf } from "../blocks/bytes.ts";
import { Column, maxItems } from "../blocks/column.ts";
import { Clock, firstGregorianDay, fromJulian, secondsPerDay } from "./clock.ts";
import type { Compression, OrcType } from "./footer.ts";
import type { StreamName } from "./layout.ts";
import { BitRuns, ByteRuns, IntegerRuns } from "./run-readers.ts";
import { type LastChunk, Stream } from "./stream.ts";
import type { ColumnStreams } from "./stripe.ts";

/** Some rows of one stripe. */
export interface StripeWork extends Compression {
  readonly types: readonly OrcType[];
  /** By the column's id. */
  readonly columns: Readonly<Record<number, ColumnStreams>>;
  readonly rows: number;
  /** How many rows come first that are not wanted, where there is no index to seek by. */
  readonly skippedRows: number;
  readonly batchRows: number;
  readonly zone: string | undefined;
  readonly isJavas: boolean;
  readonly isHybrid: boolean;
}

/** Fills an empty column. Where `wanted` is 0, the enclosing value is null, and the streams have nothing for the row. */
export type ColumnReader = (column: Column, rows: number, wanted?: Uint8Array) => void;

/** Adds `count` values that are not null. They belong where `present` is 1 among `rows` rows. */
type ValueReader = (column: Column, count: number, rows: number, present: Uint8Array | undefined) => void;

const nanoUnits = [1, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];

function lengthAt(values: Int32Array, index: number): number {
  const length = values[2 * index] as number;
  if (length < 0 || values[2 * index + 1] !== 0) throw new Damage("a length is impossible");
  return length;
}

function readStrings(column: Column, count: number, data: Cursor, lengths: IntegerRuns): void {
  const values = lengths.read(count);
  for (let index = 0; index < count; index++) column.readString(data, lengthAt(values, index));
}

/** A zigzag number of any length. */
function readDigits(data: Cursor): number | bigint {
  let byte = data.byte();
  const isNegative = byte & 1;
  let value = (byte & 127) >> 1;
  for (let unit = 64; byte >= 128 && unit < 2 ** 45; unit *= 128) {
    byte = data.byte();
    value += (byte & 127) * unit;
  }
  if (byte < 128) return isNegative ? -value - 1 : value;
  let large = BigInt(value);
  for (let shift = 48n; byte >= 128; shift += 7n) {
    if (shift > 256n) throw new Damage("a decimal has too many digits");
    byte = data.byte();
    large |= BigInt(byte & 127) << shift;
  }
  return isNegative ? ~large : large;
}

const smallUnits = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7];

function readDecimals(column: Column, count: number, data: Cursor, scales: Int32Array): void {
  while (column.count < count) {
    if (column.width === 8) readSmallDecimals(column, count, data, scales);
    if (column.count < count) column.addDecimal(readDigits(data), scales[2 * column.count] as number);
  }
}

/** The usual case, for as long as it lasts: at most four bytes of digits, which lie within a chunk. */
function readSmallDecimals(column: Column, count: number, data: Cursor, scales: Int32Array): void {
  let [row, at] = [column.extend(count - column.count), data.at];
  const [{ words, scale }, { bytes }, end] = [column, data, data.end - 4];
  for (; row < count && at <= end; row++) {
    let next = at;
    let byte = bytes[next++] as number;
    let code = byte & 127;
    for (let shift = 7; byte >= 128 && shift < 28; shift += 7) {
      byte = bytes[next++] as number;
      code |= (byte & 127) << shift;
    }
    const shift = scale - (scales[2 * row] as number);
    if (byte >= 128 || shift < 0 || shift >= smallUnits.length) break;
    const digits = (code >>> 1) ^ -(code & 1);
    const value = digits * (smallUnits[shift] as number);
    words[2 * row] = value;
    words[2 * row + 1] = shift === 0 ? digits >> 31 : highOf(value);
    at = next;
  }
  column.count = row;
  data.at = at;
}

export class StripeReader {
  constructor(
    private readonly path: string,
    private readonly work: StripeWork,
    private readonly kept: Map<string, unknown>,
  ) {}

  readerOf(type: OrcType): ColumnReader {
    const range = this.streamsOf(type).streams.present;
    const bits = range && new BitRuns(this.stream(type, "present"), range.skips);
    const readValues = this.valueReader(type);
    let mask = new Uint8Array(0);
    return (column, rows, wanted) => {
      let [present, count] = [wanted, wanted ? sum(wanted, rows) : rows];
      if (bits) {
        const own = bits.read(count);
        count = sum(own, count);
        if (wanted && mask.length < rows) mask = new Uint8Array(rows);
        if (wanted)
          for (let row = 0, next = 0; row < rows; row++) mask[row] = wanted[row] ? (own[next++] as number) : 0;
        present = wanted ? mask : own;
      }
      readValues(column, count, rows, count < rows ? present : undefined);
      if (present && count < rows) column.spread(present, rows);
    };
  }

  private streamsOf({ id }: OrcType): ColumnStreams {
    return this.work.columns[id] as ColumnStreams;
  }

  private keep<T>(key: string, make: () => T): T {
    if (!this.kept.has(key)) this.kept.set(key, make());
    return this.kept.get(key) as T;
  }

  private stream(type: OrcType, name: StreamName): Stream {
    const range = this.streamsOf(type).streams[name] ?? { start: 0, end: 0, offset: 0, skips: [] };
    const last = this.keep<LastChunk>(`${type.id} ${name}`, () => ({ end: 0, bytes: noBytes }));
    return new Stream(this.path, this.work, range, last);
  }

  private integers(type: OrcType, name: StreamName, isSigned: boolean): IntegerRuns {
    const { isV2, streams } = this.streamsOf(type);
    return new IntegerRuns(this.stream(type, name), isSigned, isV2, streams[name]?.skips[0]);
  }

  private valueReader(type: OrcType): ValueReader {
    const skips = this.streamsOf(type).streams.data?.skips ?? [];
    const children = type.children.map((child) => this.readerOf(child));
    switch (type.kind) {
      case "boolean": {
        const bits = new BitRuns(this.stream(type, "data"), skips);
        return (column, count) => {
          column.extend(count);
          column.bytes.set(bits.read(count).subarray(0, count));
        };
      }
      case "int8": {
        const bytes = new ByteRuns(this.stream(type, "data"), skips[0]);
        return (column, count) => {
          column.extend(count);
          column.words.set(new Int8Array(bytes.read(count).buffer, 0, count));
        };
      }
      case "int16":
      case "int32":
      case "date":
        return this.narrowReader(type);
      case "int64": {
        const integers = this.integers(type, "data", true);
        return (column, count) => {
          column.extend(count);
          column.words.set(integers.read(count).subarray(0, 2 * count));
        };
      }
      case "float32":
      case "float64": {
        const data = this.stream(type, "data");
        return (column, count) => {
          column.extend(count);
          column.bytes.set(data.take(count * column.width));
        };
      }
      case "decimal": {
        const [data, scales] = [this.stream(type, "data"), this.integers(type, "secondary", true)];
        return (column, count) => readDecimals(column, count, data, scales.read(count));
      }
      case "timestamp":
      case "timestamptz":
        return this.timestampReader(type);
      case "array":
      case "map":
        return this.listReader(type, children);
      case "record":
        return (column, count, rows, present) => {
          column.extend(count);
          for (const [position, read] of children.entries()) read(column.child(position), rows, present);
        };
      case "union":
        return unionReader(new ByteRuns(this.stream(type, "data"), skips[0]), children);
      default:
        return this.stringReader(type);
    }
  }

  private narrowReader(type: OrcType): ValueReader {
    const integers = this.integers(type, "data", true);
    const earliest = type.kind === "date" && this.work.isHybrid ? firstGregorianDay : -(2 ** 31);
    return (column, count) => {
      column.extend(count);
      const [values, { words }] = [integers.read(count), column];
      for (let index = 0; index < count; index++) {
        const value = values[2 * index] as number;
        if (values[2 * index + 1] !== value >> 31) throw column.damage("has an integer of more than 32 bits");
        words[index] = value < earliest ? fromJulian(value) : value;
      }
    };
  }

  private stringReader(type: OrcType): ValueReader {
    const { dictionarySize, streams } = this.streamsOf(type);
    const lengths = this.integers(type, "length", false);
    if (dictionarySize === undefined) {
      const data = this.stream(type, "data");
      return (column, count) => readStrings(column, count, data, lengths);
    }
    const positions = this.integers(type, "data", false);
    const [place, last] = [
      `${streams.length?.start} ${this.path}`,
      this.keep<{ place?: string; dictionary?: Column }>(`${type.id}`, () => ({})),
    ];
    return (column, count) => {
      if (count === 0) return;
      if (!last.dictionary || last.place !== place) {
        const [dictionary, data] = [new Column(column.type, column.name), this.stream(type, "dictionary")];
        for (let left = dictionarySize; left > 0; left -= 4096)
          readStrings(dictionary, Math.min(left, 4096), data, lengths);
        [last.place, last.dictionary] = [place, dictionary];
      }
      column.addFrom(last.dictionary, positions.read(count), count);
    };
  }

  private timestampReader(type: OrcType): ValueReader {
    const [allSeconds, allNanos] = [this.integers(type, "data", true), this.integers(type, "secondary", false)];
    const { isJavas, isHybrid } = this.work;
    const zone = type.kind === "timestamp" ? this.work.zone : undefined;
    const clock = this.keep(`clock ${isJavas} ${zone}`, () => new Clock(zone, isJavas));
    return (column, count) => {
      const [wholes, parts] = [allSeconds.read(count), allNanos.read(count)];
      for (let at = 0; at < 2 * count; at += 2) {
        // The lowest three bits say how many zeros were left off.
        const code = parts[at] as number;
        const nanos = (((parts[at + 1] as number) << 29) | (code >>> 3)) * (nanoUnits[code & 7] as number);
        if (Math.abs(nanos) >= 1e9) throw column.damage("has a second with too many nanoseconds");
        let seconds = numberOf(wholes[at] as number, wholes[at + 1] as number) + clock.epoch;
        // Java's writer rounded milliseconds towards zero.
        if (seconds < 0 && nanos > 999_999) seconds--;
        seconds += clock.offsetAt(seconds);
        if (isHybrid && seconds < firstGregorianDay * secondsPerDay) {
          const day = Math.floor(seconds / secondsPerDay);
          seconds += (fromJulian(day) - day) * secondsPerDay;
        }
        column.addMicros(seconds, 1e6, Math.floor(nanos / 1000));
      }
    };
  }

  private listReader(type: OrcType, children: readonly ColumnReader[]): ValueReader {
    const lengths = this.integers(type, "length", false);
    return (column, count) => {
      const [values, items] = [lengths.read(count), column.child(0)];
      let total = 0;
      for (let index = 0; index < count; index++) {
        column.addList(total, lengthAt(values, index));
        total += lengthAt(values, index);
      }
      if (total > maxItems) throw column.damage(`has more than ${maxItems} items in a few rows`);
      if (type.kind === "map") items.extend(total);
      for (const [position, read] of children.entries())
        read(type.kind === "map" ? items.child(position) : items, total);
    };
  }
}

function sum(bits: Uint8Array, count: number): number {
  let total = 0;
  for (let index = 0; index < count; index++) total += bits[index] as number;
  return total;
}

function unionReader(allTags: ByteRuns, children: readonly ColumnReader[]): ValueReader {
  return (column, count, rows, present) => {
    const [tags, tagColumn] = [allTags.read(count), column.child(0)];
    const masks = children.map(() => new Uint8Array(rows));
    column.extend(count);
    for (let row = 0, next = 0; row < rows; row++) {
      if (present && !present[row]) {
        tagColumn.addNull();
        continue;
      }
      const tag = tags[next++] as number;
      const mask = masks[tag];
      if (!mask) throw column.damage("has a union with an unknown tag");
      mask[row] = 1;
      tagColumn.addInt32(tag);
    }
    for (const [tag, read] of children.entries()) read(column.child(tag + 1), rows, masks[tag]);
  };
}
