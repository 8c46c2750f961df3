// Copies rows of a vector into plain arrays, which outlive it and can be saved.

import type { DataType } from "../../types/data-type.ts";
import { gatherStrings, stringBytes } from "./kernel-memory.ts";
import type { Vector } from "./vector.ts";

export interface Packed {
  readonly count: number;
  /** 1 for each null. */
  readonly nulls: Uint8Array | undefined;
  /** Values of a fixed width as the kernel has them. */
  readonly bytes?: Uint8Array;
  /** Where each string ends in `bytes`, or each list's start and length among its items. */
  readonly bounds?: Uint32Array;
  readonly children?: readonly Packed[];
}

export function itemTypeOf(type: Extract<DataType, { kind: "array" | "map" }>): DataType {
  if (type.kind === "array") return type.element;
  return {
    kind: "record",
    fields: [
      { name: "key", type: type.key },
      { name: "value", type: type.value },
    ],
  };
}

export function isString({ kind }: DataType): boolean {
  return kind === "text" || kind === "bytes";
}

/** The bytes that a vector has for each row. Integers of less than 32 bits and decimals of less than 10 digits do not cross. */
export function widthOf(type: DataType): number {
  if (isString(type)) return stringBytes;
  if (type.kind === "decimal") return type.precision > 18 ? 16 : 8;
  if (type.kind === "array" || type.kind === "map") return 16;
  if (type.kind === "record") return 0;
  return type.kind === "boolean" ? 1 : /32$|^date$/.test(type.kind) ? 4 : 8;
}

function nullsOf(vector: Vector, from: number, count: number, unused: Uint8Array | undefined): Uint8Array | undefined {
  const { validity } = vector;
  if (!validity || validity.every((byte) => byte === 255)) return unused;
  const nulls = new Uint8Array(count);
  for (let row = 0, at = from; row < count; row++, at++) {
    nulls[row] = (unused?.[row] ?? 0) | (~((validity[at >>> 3] as number) >> (at & 7)) & 1);
  }
  return nulls;
}

/** For each row of a list vector, where its items start and how many they are. */
export function listBounds(
  vector: Vector,
  from: number,
  count: number,
  unused?: Uint8Array,
): Packed & { bounds: Uint32Array } {
  const nulls = nullsOf(vector, from, count, unused);
  const data = vector.rows(16, from, count);
  const words = new Uint32Array(data.buffer, data.byteOffset, 4 * count);
  const bounds = Uint32Array.from({ length: 2 * count }, (_, at) => (nulls?.[at >> 1] ? 0 : (words[2 * at] as number)));
  return { count, nulls, bounds };
}

function packList(vector: Vector, item: DataType, list: Packed & { bounds: Uint32Array }): Packed {
  const { bounds } = list;
  let [first, end] = [Infinity, 0];
  const eachList = (visit: (start: number, length: number, at: number) => void): void => {
    for (let at = 0; at < bounds.length; at += 2)
      if (bounds[at + 1]) visit(bounds[at] as number, bounds[at + 1] as number, at);
  };
  eachList((start, length) => {
    [first, end] = [Math.min(first, start), Math.max(end, start + length)];
  });
  first = Math.min(first, end);
  // What no list refers to may be anything, and must not be followed as a string.
  const unused = new Uint8Array(end - first).fill(1);
  eachList((start, length, at) => {
    unused.fill(0, start - first, start - first + length);
    bounds[at] = start - first;
  });
  return { ...list, children: [pack(vector.items, item, first, end - first, unused)] };
}

/** Rows that are marked `unused` are taken for null. */
export function pack(vector: Vector, type: DataType, from: number, count: number, unused?: Uint8Array): Packed {
  if (count === 0) return { count, nulls: undefined };
  if (type.kind === "array" || type.kind === "map")
    return packList(vector, itemTypeOf(type), listBounds(vector, from, count, unused));
  const nulls = nullsOf(vector, from, count, unused);
  if (type.kind === "record") {
    const children = type.fields.map((field, at) => pack(vector.field(at), field.type, from, count, nulls));
    return { count, nulls, children };
  }
  const data = vector.rows(widthOf(type), from, count);
  if (!isString(type)) return { count, nulls, bytes: data };
  const bounds = new Uint32Array(count);
  return { count, nulls, bounds, bytes: gatherStrings(data, nulls, bounds) };
}
