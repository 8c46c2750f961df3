// The values that a decoder has read, laid out as the kernel's vectors are.
import { isUtf8 } from "node:buffer";
import { longestInline } from "../../kernel/vectors/kernel-memory.ts";
import { itemTypeOf, widthOf } from "../../kernel/vectors/pack.ts";
import { type DataType, decimal, types } from "../../types/data-type.ts";
import { type Cursor, Damage, highOf, maxBlockBytes, Output } from "./bytes.ts";

export const batchRows = 2048;
export const batchBytes = 2 ** 23;
/** In all the lists of one column of a batch. */
export const maxItems = 2 ** 24;

/** What a column is decoded as. The kernel then casts it to its own type. */
export function carriedType(type: DataType): DataType {
  if (type.kind === "decimal") return decimal(type.precision > 18 ? 38 : 18, type.scale);
  if (type.kind === "int8" || type.kind === "int16") return types.int32;
  return type;
}

export function childTypesOf(type: DataType): DataType[] {
  if (type.kind === "array" || type.kind === "map") return [itemTypeOf(type)];
  return type.kind === "record" ? type.fields.map((field) => field.type) : [];
}

const powersOfTen = Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));
const firstBytes = new Int32Array([0, 0xff, 0xffff, 0xffffff, -1]);
const nonAscii = 0x80808080 | 0;
/** The kernel's infinity. */
const maxMicros = 2n ** 63n - 1n;
/** A dictionary's longer strings are all copied for each batch if they are no more than this. */
const smallHeapBytes = 2 ** 15;

export class Column {
  count = 0;
  readonly width: number;
  readonly children: Column[];
  bytes = new Uint8Array(0);
  words = new Int32Array(0);
  private floats = new Float32Array(0);
  private doubles = new Float64Array(0);
  /** A bit for each row, cleared if it is null. */
  validity = new Uint8Array(0);
  hasNulls = false;
  /** The strings that do not fit in their rows, which hold offsets in this for addresses. */
  readonly heap = new Output(0);
  private capacity = 0;
  private readonly isText: boolean;
  readonly scale: number;
  /** No decimal reaches it. */
  private readonly limit: number;

  constructor(
    readonly type: DataType,
    /** Of the outermost column, for messages. */
    readonly name: string,
  ) {
    this.width = widthOf(type);
    this.children = childTypesOf(type).map((child) => new Column(child, name));
    this.isText = type.kind === "text";
    this.scale = type.kind === "decimal" ? type.scale : 0;
    this.limit = type.kind === "decimal" ? Math.min(10 ** type.precision, 2 ** 53) : 0;
  }

  get size(): number {
    let size = this.count * this.width + this.heap.length;
    for (const child of this.children) size += child.size;
    return size;
  }

  child(position: number): Column {
    return this.children[position] as Column;
  }

  clear(): void {
    if (this.hasNulls) this.validity.fill(255);
    this.count = this.heap.length = 0;
    this.hasNulls = false;
    for (const child of this.children) child.clear();
  }

  /** Adds rows for the caller to fill, and returns the first. Read the arrays only afterwards. */
  extend(count: number): number {
    if (this.count + count > this.capacity) this.grow(this.count + count);
    this.count += count;
    return this.count - count;
  }

  private grow(needed: number): void {
    if (needed > maxItems) throw this.damage(`has more than ${maxItems} items in a few rows`);
    this.capacity = 64 * Math.ceil(Math.max(needed, Math.min(2 * this.capacity, maxItems)) / 64);
    const bytes = new Uint8Array(this.capacity * this.width);
    const validity = new Uint8Array(this.capacity / 8).fill(255);
    bytes.set(this.bytes);
    validity.set(this.validity);
    this.bytes = bytes;
    this.validity = validity;
    this.words = new Int32Array(bytes.buffer);
    this.floats = new Float32Array(bytes.buffer);
    this.doubles = new Float64Array(bytes.buffer);
  }

  damage(problem: string): Damage {
    return new Damage(`the column "${this.name}" ${problem}`);
  }

  private setNull(row: number): void {
    this.hasNulls = true;
    (this.validity[row >>> 3] as number) &= ~(1 << (row & 7));
    const { words, width } = this;
    for (let at = (row * width) >> 2, end = at + (width >> 2); at < end; at++) words[at] = 0;
  }

  addNull(): void {
    this.setNull(this.extend(1));
    if (this.type.kind === "record") for (const child of this.children) child.addNull();
  }

  /** Moves the values apart, so that `rows` rows have them wherever `present` is 1, and null elsewhere. */
  spread(present: Uint8Array, rows: number): void {
    let from = this.count;
    this.extend(rows - from);
    const { bytes, words, width } = this;
    const size = width >> 2;
    for (let row = rows - 1; row >= from; row--) {
      if (!present[row]) this.setNull(row);
      else if (width === 1) bytes[row] = bytes[--from] as number;
      else {
        from--;
        for (let word = 0; word < size; word++) words[row * size + word] = words[from * size + word] as number;
      }
    }
  }

  addBoolean(value: number): void {
    if (value > 1) throw this.damage("has a boolean that is neither true nor false");
    const row = this.extend(1);
    this.bytes[row] = value;
  }

  addInt32(value: number): void {
    const row = this.extend(1);
    this.words[row] = value;
  }

  addInt64(low: number, high: number): void {
    const at = this.extend(1) * (this.width >> 2);
    const { words } = this;
    words[at] = low;
    words[at + 1] = high;
    if (this.width === 16) words[at + 2] = words[at + 3] = high >> 31;
  }

  addFloat32(value: number): void {
    const row = this.extend(1);
    this.floats[row] = value;
  }

  addFloat64(value: number): void {
    const row = this.extend(1);
    this.doubles[row] = value;
  }

  private addBigint(value: bigint): void {
    const size = this.width >> 2;
    const at = this.extend(1) * size;
    for (let word = 0; word < size; word++)
      this.words[at + word] = Number(BigInt.asIntN(32, value >> BigInt(32 * word)));
  }

  /** Of a timestamp or a time: `units` times `unitMicros`, and `micros` more. */
  addMicros(units: number, unitMicros: number, micros: number): void {
    const value = units * unitMicros + micros;
    if (Math.abs(value) < 2 ** 52) {
      this.addInt64(value | 0, highOf(value));
      return;
    }
    const exact = BigInt(units) * BigInt(unitMicros) + BigInt(micros);
    if (exact > maxMicros || exact < -maxMicros) throw this.damage("has a timestamp that is out of range");
    this.addBigint(exact);
  }

  /** `digits` times ten to the power of `-scale`. Decimals that the column lacks are rounded, as Hive does. */
  addDecimal(digits: number | bigint, scale: number): void {
    const shift = this.scale - scale;
    if (typeof digits === "number" && shift >= 0 && shift < powersOfTen.length) {
      const value = digits * (powersOfTen[shift] as number);
      if (Math.abs(value) < this.limit) {
        this.addInt64(value | 0, highOf(value));
        return;
      }
    }
    if (Math.abs(shift) > 80) throw this.damage("has a decimal with an impossible scale");
    const [whole, unit] = [BigInt(digits), 10n ** BigInt(Math.abs(shift))];
    const value = shift >= 0 ? whole * unit : (whole + (whole < 0 ? -unit : unit) / 2n) / unit;
    const limit = 10n ** BigInt(this.type.kind === "decimal" ? this.type.precision : 0);
    if (value >= limit || value <= -limit) throw this.damage("has a decimal with more digits than its type");
    this.addBigint(value);
  }

  /** Of the items that have been added since there were `start`. */
  addList(start: number, length = this.child(0).count - start): void {
    const at = 4 * this.extend(1);
    const { words } = this;
    words[at] = start;
    words[at + 2] = length;
    words[at + 1] = words[at + 3] = 0;
  }

  /** The next `length` bytes. */
  readString(source: Cursor, length: number): void {
    this.addString(source, source.skip(length), length);
  }

  addString({ bytes, view }: Pick<Cursor, "bytes" | "view">, start: number, length: number): void {
    const at = 4 * this.extend(1);
    const { words } = this;
    let seen = 0;
    words[at] = length;
    if (length > longestInline) {
      words[at + 1] = view.getInt32(start, true);
      words[at + 2] = this.heap.length;
      seen = this.keep(view, start, length);
    } else if (start + longestInline <= bytes.length) {
      const first = view.getInt32(start, true) & (firstBytes[Math.min(length, 4)] as number);
      const second =
        length <= 4 ? 0 : view.getInt32(start + 4, true) & (firstBytes[length < 8 ? length - 4 : 4] as number);
      const third = length <= 8 ? 0 : view.getInt32(start + 8, true) & (firstBytes[length - 8] as number);
      words[at + 1] = first;
      words[at + 2] = second;
      words[at + 3] = third;
      seen = first | second | third;
    } else {
      words[at + 1] = words[at + 2] = words[at + 3] = 0;
      for (let index = 0; index < length; index++)
        seen |= this.bytes[4 * at + 4 + index] = bytes[start + index] as number;
    }
    if (seen & nonAscii && this.isText && !isUtf8(bytes.subarray(start, start + length)))
      throw this.damage("has text that is not UTF-8");
  }

  /** Copies a string to the heap. Returns a word with a high bit in some byte, unless it is sure to be ASCII. */
  private keep(source: DataView, start: number, length: number): number {
    const { heap } = this;
    if (length > 256) {
      if (heap.length + length > maxBlockBytes) throw this.damage("has more than 512 MB in a few rows");
      heap.copy(source, start, length);
      return nonAscii;
    }
    const at = heap.extend(length);
    const { view } = heap;
    let seen = source.getInt32(start + length - 4, true);
    view.setInt32(at + length - 4, seen, true);
    for (let done = 0; done + 4 < length; done += 4) {
      const word = source.getInt32(start + done, true);
      view.setInt32(at + done, word, true);
      seen |= word;
    }
    return seen;
  }

  /** Fills an empty column with strings of another. `positions` are 64-bit. */
  addFrom(dictionary: Column, positions: Int32Array, count: number): void {
    this.extend(count);
    const [{ words, heap }, entries, size] = [this, dictionary.words, dictionary.count];
    const sharesHeap = dictionary.heap.length <= smallHeapBytes;
    if (sharesHeap) heap.append(dictionary.heap.written);
    for (let row = 0; row < count; row++) {
      const position = positions[2 * row] as number;
      if (position >>> 0 >= size || positions[2 * row + 1] !== 0) throw this.damage("refers past its dictionary");
      const length = entries[4 * position] as number;
      const third = entries[4 * position + 2] as number;
      words[4 * row] = length;
      words[4 * row + 1] = entries[4 * position + 1] as number;
      words[4 * row + 2] = third;
      words[4 * row + 3] = entries[4 * position + 3] as number;
      if (sharesHeap || length <= longestInline) continue;
      words[4 * row + 2] = heap.length;
      this.keep(dictionary.heap.view, third, length);
    }
  }

  /** The kernel trusts its input. */
  check(): void {
    if (this.type.kind === "map" && this.child(0).child(0).hasNulls) throw this.damage("has a map with a null key");
    for (const child of this.children) child.check();
  }
}

/** Some rows of the columns that a scan reads. */
export class Batch {
  rows = 0;
  private bytesRead = 0;

  constructor(readonly columns: readonly Column[]) {}

  /** Counts a row that took that many bytes of its file, and says whether the batch is now full. */
  endRow(bytes: number): boolean {
    this.bytesRead += bytes;
    return ++this.rows === batchRows || this.bytesRead > batchBytes;
  }

  clear(): void {
    this.rows = this.bytesRead = 0;
    for (const column of this.columns) column.clear();
  }
}
