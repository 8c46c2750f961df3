// Reading and writing the numbers and strings of binary formats. A 64-bit integer is two signed halves, since a bigint is slow.
import { viewOf } from "../../kernel/vectors/kernel-memory.ts";

/** What is wrong with a file, in words that follow its name. */
export class Damage extends Error {}

export class Truncation extends Damage {
  constructor() {
    super("its data ends too early");
  }
}

/** The most that one block, chunk or value may hold once it is decompressed. */
export const maxBlockBytes = 2 ** 29;

export const noBytes: Buffer = Buffer.alloc(0);

export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}

/** Exact up to 2^53. */
export function numberOf(low: number, high: number): number {
  return high * 2 ** 32 + (low >>> 0);
}

export function bigintOf(low: number, high: number): bigint {
  return (BigInt(high) << 32n) | BigInt(low >>> 0);
}

/** A number where that is exact. */
export function integerOf(low: number, high: number): number | bigint {
  return Math.abs(high) < 2 ** 20 ? numberOf(low, high) : bigintOf(low, high);
}

export function highOf(value: number): number {
  return Math.floor(value / 2 ** 32) | 0;
}

export class Cursor {
  view: DataView;
  /** The upper half of the last 64-bit integer. Its reader returns the lower. */
  high = 0;

  constructor(
    public bytes: Buffer,
    public at = 0,
    public end = bytes.length,
  ) {
    this.view = viewOf(bytes);
  }

  get left(): number {
    return this.end - this.at;
  }

  get isDone(): boolean {
    return this.at >= this.end;
  }

  /** Called when `count` bytes are needed and fewer are left. It may move `at`. */
  protected refill(_count: number): void {
    throw new Truncation();
  }

  /** Steps over some bytes, and returns where they start. Read `bytes` and `view` only afterwards. */
  skip(count: number): number {
    if (!(count >= 0)) throw new Damage("a length is negative");
    if (count > this.end - this.at) this.refill(count);
    this.at += count;
    return this.at - count;
  }

  /** Steps over bytes that need not be read. */
  pass(count: number): void {
    this.skip(count);
  }

  take(count: number): Buffer {
    const start = this.skip(count);
    return this.bytes.subarray(start, start + count);
  }

  byte(): number {
    if (this.at >= this.end) this.refill(1);
    return this.bytes[this.at++] as number;
  }

  /** Big-endian. */
  int32(): number {
    const start = this.skip(4);
    return this.view.getInt32(start);
  }

  /** Seven bits a byte, the lowest first. */
  varint64(): number {
    let low = 0;
    let high = 0;
    for (let shift = 0; shift < 70; shift += 7) {
      const byte = this.byte();
      const bits = byte & 127;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
      if (byte < 128) {
        this.high = high;
        return low;
      }
    }
    throw new Damage("a number has more than 64 bits");
  }

  zigzag64(): number {
    const low = this.varint64();
    const { high } = this;
    const sign = -(low & 1);
    this.high = (high >>> 1) ^ sign;
    return ((low >>> 1) | (high << 31)) ^ sign;
  }

  varint(): number {
    return numberOf(this.varint64(), this.high);
  }

  zigzag(): number {
    return numberOf(this.zigzag64(), this.high);
  }

  /** Hadoop's: one byte, or else a byte with the sign and the size, and then the highest byte first. */
  vlong64(): number {
    const first = (this.byte() << 24) >> 24;
    this.high = first >> 31;
    if (first >= -112) return first;
    const sign = first < -120 ? -1 : 0;
    let low = 0;
    let high = 0;
    for (let size = (sign ? -120 : -112) - first; size > 0; size--) {
      high = (high << 8) | (low >>> 24);
      low = (low << 8) | this.byte();
    }
    this.high = high ^ sign;
    return low ^ sign;
  }

  vlong(): number {
    return numberOf(this.vlong64(), this.high);
  }

  /** The lower half of a 64-bit integer that was just read, which must be all of it. */
  narrow(low: number): number {
    if (this.high !== low >> 31) throw new Damage("an integer has more than 32 bits");
    return low;
  }
}

/** Up to this, a loop copies sooner than a call into the runtime. */
const shortCopy = 48;

export class Output {
  bytes: Buffer;
  view: DataView;
  length = 0;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = viewOf(this.bytes);
  }

  get written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  /** Adds room for some bytes, and returns where it starts. Read `bytes` and `view` only afterwards. */
  extend(count: number): number {
    if (this.length + count > this.bytes.length) this.grow(count);
    this.length += count;
    return this.length - count;
  }

  private grow(count: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(2 * this.bytes.length, this.length + count));
    larger.set(this.written);
    this.bytes = larger;
    this.view = viewOf(larger);
  }

  byte(value: number): void {
    const at = this.extend(1);
    this.bytes[at] = value;
  }

  int32(value: number): void {
    const at = this.extend(4);
    this.view.setInt32(at, value);
  }

  append(source: Uint8Array): void {
    const at = this.extend(source.length);
    this.bytes.set(source, at);
  }

  copy(source: DataView, start: number, count: number): void {
    const at = this.extend(count);
    const { view } = this;
    if (count > shortCopy) {
      this.bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, count), at);
      return;
    }
    let done = 0;
    for (; done + 4 <= count; done += 4) view.setInt32(at + done, source.getInt32(start + done, true), true);
    for (; done < count; done++) view.setUint8(at + done, source.getUint8(start + done));
  }

  varint64(low: number, high: number): void {
    let at = this.extend(10);
    const { bytes } = this;
    while (high !== 0 || low >>> 7 !== 0) {
      bytes[at++] = low | 128;
      low = (low >>> 7) | (high << 25);
      high >>>= 7;
    }
    bytes[at] = low;
    this.length = at + 1;
  }

  zigzag64(low: number, high: number): void {
    const sign = high >> 31;
    this.varint64((low << 1) ^ sign, ((high << 1) | (low >>> 31)) ^ sign);
  }

  varint(value: number): void {
    this.varint64(value | 0, highOf(value));
  }

  zigzag(value: number): void {
    this.zigzag64(value | 0, highOf(value));
  }

  vlong64(low: number, high: number): void {
    if (high === low >> 31 && low >= -112 && low <= 127) {
      this.byte(low);
      return;
    }
    const sign = high >> 31;
    low ^= sign;
    high ^= sign;
    const size = (71 - (high === 0 ? 32 + Math.clz32(low) : Math.clz32(high))) >> 3;
    const at = this.extend(size + 1);
    const { bytes } = this;
    bytes[at] = (sign ? -120 : -112) - size;
    for (let place = 0; place < size; place++)
      bytes[at + size - place] = place < 4 ? low >> (8 * place) : high >> (8 * place - 32);
  }

  vlong(value: number): void {
    this.vlong64(value | 0, highOf(value));
  }
}

/** Of big-endian two's complement. */
export function readSigned(bytes: Buffer, start: number, length: number): number | bigint {
  if (length > 32) throw new Damage("a decimal has too many digits");
  if (length <= 6) return length === 0 ? 0 : bytes.readIntBE(start, length);
  return BigInt.asIntN(8 * length, BigInt(`0x${bytes.toString("hex", start, start + length)}`));
}

/** Writes as few bytes of big-endian two's complement as hold a little-endian integer, after their count. */
export function writeSigned(
  out: Output,
  source: DataView,
  start: number,
  width: number,
  count: "vlong" | "zigzag",
): void {
  let size = width;
  while (size > 1 && source.getInt8(start + size - 1) === source.getInt8(start + size - 2) >> 7) size--;
  out[count](size);
  while (size > 0) out.byte(source.getUint8(start + --size));
}
