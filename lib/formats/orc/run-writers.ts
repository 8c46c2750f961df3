// Writes ORC's runs of bytes and of integers.
import type { Output } from "../blocks/bytes.ts";
import { bitWidths, longestRun } from "./layout.ts";

export function writeByteRuns(out: Output, values: Uint8Array): void {
  let pending = 0;
  const literalsUpTo = (end: number): void => {
    for (; pending < end; pending += 128) {
      const literals = values.subarray(pending, Math.min(pending + 128, end));
      out.byte(-literals.length);
      out.append(literals);
    }
  };
  for (let at = 0; at < values.length; ) {
    let length = 1;
    while (length < 130 && values[at + length] === values[at]) length++;
    if (length >= 3) {
      literalsUpTo(at);
      out.byte(length - 3);
      out.byte(values[at] as number);
      pending = at + length;
    }
    at += length;
  }
  literalsUpTo(values.length);
}

/** Whole bytes, or fractions of one, which compress and unpack best. */
const alignedWidths = [1, 2, 4, 8, 16, 24, 32, 40, 48, 56, 64];
/** A shorter run would cost more, by cutting the values around it apart, than it saves. */
const shortestRun = 12;
const scratch = new Int32Array(2 * longestRun);

function bitsOf(low: number, high: number): number {
  const bits = high === 0 ? 32 - Math.clz32(low) : 64 - Math.clz32(high);
  return alignedWidths.find((width) => width >= bits) as number;
}

function writeHead(out: Output, style: number, width: number, length: number): void {
  out.byte((style << 6) | (Math.max(0, bitWidths.indexOf(width)) << 1) | ((length - 1) >> 8));
  out.byte(length - 1);
}

/** The first `count` values of `scratch`. */
function pack(out: Output, count: number, width: number): void {
  const size = (width * count + 7) >> 3;
  // Whole words are written, which may reach past the last value.
  let at = out.extend(size + 8);
  const { bytes, view } = out;
  out.length -= 8;
  if (width < 8) {
    bytes.fill(0, at, at + size);
    for (let index = 0, bit = 0; index < count; index++, bit += width)
      (bytes[at + (bit >> 3)] as number) |= (scratch[2 * index] as number) << (8 - width - (bit & 7));
    return;
  }
  for (let index = 0; index < 2 * count; index += 2, at += width >> 3) {
    if (width <= 32) view.setInt32(at, (scratch[index] as number) << (32 - width));
    else {
      view.setInt32(at, (scratch[index + 1] as number) << (64 - width));
      view.setInt32(at + (width >> 3) - 4, scratch[index] as number);
    }
  }
}

const noStep = -(2 ** 30);

/** The step from one value to the next, if it is below 2^30 in size. Values are pairs of halves. */
function stepAt(values: Int32Array, at: number): number {
  const low = values[at] as number;
  const next = values[at + 2] as number;
  const step = (next - low) | 0;
  const high = (values[at + 3] as number) - (values[at + 1] as number) - (next >>> 0 < low >>> 0 ? 1 : 0);
  return high === step >> 31 && step > noStep && step < -noStep ? step : noStep;
}

function writeSteps(
  out: Output,
  values: Int32Array,
  at: number,
  length: number,
  width: number,
  isSigned: boolean,
): void {
  writeHead(out, 3, width, length);
  out[isSigned ? "zigzag64" : "varint64"](values[at] as number, values[at + 1] as number);
  out.zigzag(stepAt(values, at));
}

/** Values that never fall are written as their steps, if that is shorter. */
function writeLiterals(out: Output, values: Int32Array, from: number, length: number, isSigned: boolean): void {
  let [allLow, allHigh] = [0, 0];
  for (let at = 0; at < 2 * length; at += 2) {
    const low = values[from + at] as number;
    const high = values[from + at + 1] as number;
    allLow |= scratch[at] = isSigned ? (low << 1) ^ (high >> 31) : low;
    allHigh |= scratch[at + 1] = isSigned ? ((high << 1) | (low >>> 31)) ^ (high >> 31) : high;
  }
  const width = bitsOf(allLow, allHigh);
  let [rising, allSteps] = [1, 2];
  for (; rising < length && stepAt(values, from + 2 * rising - 2) >= 0; rising++)
    allSteps |= stepAt(values, from + 2 * rising - 2);
  if (rising === length && length > shortestRun && bitsOf(allSteps, 0) < width) {
    for (let index = 2; index < length; index++) scratch[2 * index - 4] = stepAt(values, from + 2 * index - 2);
    writeSteps(out, values, from, length, bitsOf(allSteps, 0), isSigned);
    pack(out, length - 2, bitsOf(allSteps, 0));
    return;
  }
  writeHead(out, 1, width, length);
  pack(out, length, width);
}

/** `values` are `count` pairs of halves. */
export function writeIntegerRuns(out: Output, values: Int32Array, count: number, isSigned: boolean): void {
  let pending = 0;
  const literalsUpTo = (end: number): void => {
    for (; pending < end; pending += longestRun)
      writeLiterals(out, values, 2 * pending, Math.min(longestRun, end - pending), isSigned);
  };
  for (let at = 0; at + shortestRun <= count; ) {
    const step = stepAt(values, 2 * at);
    const most = Math.min(longestRun, count - at);
    let length = 2;
    while (step !== noStep && length < most && stepAt(values, 2 * (at + length - 1)) === step) length++;
    if (length < shortestRun) {
      at += length - 1;
      continue;
    }
    literalsUpTo(at);
    writeSteps(out, values, 2 * at, length, 0, isSigned);
    at += length;
    pending = at;
  }
  literalsUpTo(count);
}
