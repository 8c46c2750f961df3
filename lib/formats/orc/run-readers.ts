// ORC's runs of bytes, bits and integers. What `read` returns begins with the values, and is good until the next call.
import { type Cursor, Damage } from "../blocks/bytes.ts";
import { bitWidths, longestRun } from "./layout.ts";

function checkedSkip(count = 0): number {
  if (count > 4 * longestRun) throw new Damage("its row index is damaged");
  return count;
}

export class ByteRuns {
  private values = new Uint8Array(0);
  private have = 0;
  private used = 0;
  private skipped: number;

  constructor(
    private readonly input: Cursor,
    skipped: number | undefined,
  ) {
    this.skipped = checkedSkip(skipped);
  }

  read(count: number): Uint8Array {
    const { input, skipped } = this;
    if (skipped > 0 && count > 0) {
      this.skipped = 0;
      this.read(skipped);
    }
    const left = this.values.subarray(this.used, this.have);
    if (this.values.length < count + longestRun) this.values = new Uint8Array(count + longestRun);
    const { values } = this;
    values.set(left);
    let have = left.length;
    while (have < count) {
      const head = input.byte();
      const length = head < 128 ? head + 3 : 256 - head;
      if (head < 128) values.fill(input.byte(), have, have + length);
      else for (let at = 0; at < length; at++) values[have + at] = input.byte();
      have += length;
    }
    this.have = have;
    this.used = count;
    return values;
  }
}

/** Gives a byte for each bit. */
export class BitRuns {
  private readonly bytes: ByteRuns;
  private values = new Uint8Array(0);
  private current = 0;
  private bitsLeft = 0;
  private skipped: number;

  constructor(input: Cursor, [bytes, bits]: readonly number[]) {
    this.bytes = new ByteRuns(input, bytes);
    this.skipped = checkedSkip(bits);
  }

  read(count: number): Uint8Array {
    const { skipped } = this;
    if (skipped > 0 && count > 0) {
      this.skipped = 0;
      this.read(skipped);
    }
    if (this.values.length < count) this.values = new Uint8Array(count);
    let { current, bitsLeft } = this;
    const [{ values }, bytes] = [this, this.bytes.read(Math.max(0, Math.ceil((count - bitsLeft) / 8)))];
    for (let at = 0, next = 0; at < count; at++) {
      if (bitsLeft === 0) {
        current = bytes[next++] as number;
        bitsLeft = 8;
      }
      values[at] = (current >> --bitsLeft) & 1;
    }
    this.current = current;
    this.bitsLeft = bitsLeft;
    return values;
  }
}

const padded = new Uint8Array(8 * longestRun + 8);
const paddedView = new DataView(padded.buffer);
const patches = new Int32Array(64);

/** Reads big-endian values of `width` bits into the halves from `to` on. */
function unpack(input: Cursor, width: number, count: number, values: Int32Array, to: number): void {
  const size = (width * count + 7) >> 3;
  let start = input.skip(size);
  let { view } = input;
  // Whole words are read, which may reach past the last value.
  if (start + size + 8 > input.bytes.length) {
    for (let at = 0; at < size; at++) padded[at] = input.bytes[start + at] as number;
    view = paddedView;
    start = 0;
  }
  const end = to + 2 * count;
  if (width > 32) {
    for (let at = to, size = width >> 3; at < end; at += 2, start += size) {
      values[at] = view.getInt32(start + size - 4);
      values[at + 1] = view.getUint32(start) >>> (64 - width);
    }
    return;
  }
  for (let at = to, bit = 0; at < end; at += 2, bit += width) {
    let word = view.getInt32(start + (bit >> 3)) << (bit & 7);
    if (width === 30) word |= view.getUint8(start + (bit >> 3) + 4) >> (8 - (bit & 7));
    values[at] = word >>> (32 - width);
    values[at + 1] = 0;
  }
}

/** Gives each integer as its lower and its upper half. */
export class IntegerRuns {
  private values = new Int32Array(0);
  private have = 0;
  private used = 0;
  private skipped: number;

  constructor(
    private readonly input: Cursor,
    private readonly isSigned: boolean,
    private readonly isV2: boolean,
    skipped: number | undefined,
  ) {
    this.skipped = checkedSkip(skipped);
  }

  read(count: number): Int32Array {
    const { skipped } = this;
    if (skipped > 0 && count > 0) {
      this.skipped = 0;
      this.read(skipped);
    }
    const left = this.values.subarray(this.used, this.have);
    if (this.values.length < 2 * (count + longestRun)) this.values = new Int32Array(2 * (count + longestRun));
    this.values.set(left);
    let have = left.length;
    while (have < 2 * count) have += 2 * (this.isV2 ? this.runV2(have) : this.runV1(have));
    this.have = have;
    this.used = 2 * count;
    return this.values;
  }

  private varint(at: number): void {
    const { input, values } = this;
    values[at] = this.isSigned ? input.zigzag64() : input.varint64();
    values[at + 1] = input.high;
  }

  /** Continues from the value at `at` in equal steps, up to `length` values. */
  private step(at: number, length: number, stepLow: number, stepHigh: number): void {
    const { values } = this;
    let low = values[at] as number;
    let high = values[at + 1] as number;
    for (let to = at + 2, end = at + 2 * length; to < end; to += 2) {
      low = (low + stepLow) | 0;
      high = (high + stepHigh + (low >>> 0 < stepLow >>> 0 ? 1 : 0)) | 0;
      values[to] = low;
      values[to + 1] = high;
    }
  }

  private runV1(at: number): number {
    const head = this.input.byte();
    if (head >= 128) {
      for (let index = 0; index < 256 - head; index++) this.varint(at + 2 * index);
      return 256 - head;
    }
    const step = (this.input.byte() << 24) >> 24;
    this.varint(at);
    this.step(at, head + 3, step, step >> 31);
    return head + 3;
  }

  private runV2(at: number): number {
    const { input, values } = this;
    const head = input.byte();
    if (head < 64) {
      this.bigEndian(at, (head >> 3) + 1);
      if (this.isSigned) this.unzigzag(at, 1);
      this.step(at, (head & 7) + 3, 0, 0);
      return (head & 7) + 3;
    }
    const code = (head >> 1) & 31;
    const width = bitWidths[code] as number;
    const length = (((head & 1) << 8) | input.byte()) + 1;
    if (head >= 192) this.deltas(at, length, code === 0 ? 0 : width);
    else if (head >= 128) this.patched(at, length, width);
    else {
      unpack(input, width, length, values, at);
      if (this.isSigned) this.unzigzag(at, length);
    }
    return length;
  }

  private bigEndian(at: number, size: number): void {
    let low = 0;
    let high = 0;
    for (let left = size; left > 0; left--) {
      high = (high << 8) | (low >>> 24);
      low = (low << 8) | this.input.byte();
    }
    this.values[at] = low;
    this.values[at + 1] = high;
  }

  private unzigzag(from: number, length: number): void {
    const { values } = this;
    for (let at = from, end = from + 2 * length; at < end; at += 2) {
      const low = values[at] as number;
      const high = values[at + 1] as number;
      const sign = -(low & 1);
      values[at] = ((low >>> 1) | (high << 31)) ^ sign;
      values[at + 1] = (high >>> 1) ^ sign;
    }
  }

  /** The first step has a sign, which the others share. */
  private deltas(at: number, length: number, width: number): void {
    const { input, values } = this;
    this.varint(at);
    const first = input.zigzag64();
    const sign = input.high >> 31;
    this.step(at, width === 0 ? length : 2, first, input.high);
    if (width === 0) return;
    if (length < 2) throw new Damage("a run of integers is damaged");
    unpack(input, width, length - 2, values, at + 4);
    // To subtract is to add to the complement.
    let low = (values[at + 2] as number) ^ sign;
    let high = (values[at + 3] as number) ^ sign;
    for (let to = at + 4, end = at + 2 * length; to < end; to += 2) {
      const step = values[to] as number;
      low = (low + step) | 0;
      high = (high + (values[to + 1] as number) + (low >>> 0 < step >>> 0 ? 1 : 0)) | 0;
      values[to] = low ^ sign;
      values[to + 1] = high ^ sign;
    }
  }

  /** Distances from a base, of which a few get their higher bits from a list. */
  private patched(at: number, length: number, width: number): void {
    const { input, values } = this;
    const [third, fourth] = [input.byte(), input.byte()];
    const [baseBits, patchBits, count] = [8 * (third >> 5) + 8, bitWidths[third & 31] as number, fourth & 31];
    const entryBits = bitWidths.find((bits) => bits >= patchBits + (fourth >> 5) + 1);
    if (!entryBits || width === 64) throw new Damage("a run of integers is damaged");
    this.bigEndian(at, baseBits >> 3);
    // The base has a bit for its sign, and then its size.
    const [signAt, signBit] = [baseBits > 32 ? at + 1 : at, 1 << ((baseBits - 1) & 31)];
    const isNegative = ((values[signAt] as number) & signBit) !== 0;
    (values[signAt] as number) &= ~signBit;
    const [sizeLow, sizeHigh] = [values[at] as number, values[at + 1] as number];
    const baseLow = isNegative ? -sizeLow | 0 : sizeLow;
    const baseHigh = isNegative ? (~sizeHigh + (sizeLow === 0 ? 1 : 0)) | 0 : sizeHigh;

    unpack(input, width, length, values, at);
    unpack(input, entryBits, count, patches, 0);
    for (let entry = 0, index = 0; entry < 2 * count; entry += 2) {
      let low = patches[entry] as number;
      let high = patches[entry + 1] as number;
      if (patchBits < 32) {
        index += (low >>> patchBits) | (high << (32 - patchBits));
        low &= (1 << patchBits) - 1;
        high = 0;
      } else {
        index += high >>> (patchBits - 32);
        high &= (1 << (patchBits - 32)) - 1;
      }
      if (!(index >= 0 && index < length)) throw new Damage("a run of integers is damaged");
      if (width < 32) (values[at + 2 * index] as number) |= low << width;
      (values[at + 2 * index + 1] as number) |=
        width < 32 ? (high << width) | (low >>> (32 - width)) : low << (width - 32);
    }
    for (let to = at, end = at + 2 * length; to < end; to += 2) {
      const low = ((values[to] as number) + baseLow) | 0;
      values[to] = low;
      (values[to + 1] as number) += baseHigh + (low >>> 0 < baseLow >>> 0 ? 1 : 0);
    }
  }
}
