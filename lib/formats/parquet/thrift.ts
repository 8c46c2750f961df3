// Thrift's compact protocol with every field's wire type kept, so that a footer can be changed and written again.
import { readVarInt, readZigZag, readZigZagBigInt } from "hyparquet/src/thrift.js";
import { internalError } from "../../errors/codes/evaluation.ts";

export const wire = { true: 1, false: 2, byte: 3, i16: 4, i32: 5, i64: 6, double: 7, binary: 8, list: 9, struct: 12 };

/** Bytes and doubles stay raw. */
export type Value = bigint | Uint8Array | List | Struct;

export interface List {
  readonly type: number;
  readonly items: Value[];
}

/** By field number. */
export type Struct = Map<number, { readonly type: number; readonly value: Value }>;

const isFlag = (type: number): boolean => type === wire.true || type === wire.false;
const isInteger = (type: number): boolean => type >= wire.i16 && type <= wire.i64;
const longList = 15;
const nothing = new Uint8Array();

export function decodeStruct(bytes: Uint8Array): Struct {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
  const nextByte = (): number => reader.view.getUint8(reader.offset++);
  const take = (length: number): Uint8Array => {
    reader.offset += length;
    return bytes.subarray(reader.offset - length, reader.offset);
  };
  const value = (type: number): Value => {
    if (isInteger(type)) return readZigZagBigInt(reader);
    if (type === wire.struct) return struct();
    if (type === wire.binary) return take(readVarInt(reader));
    if (type <= wire.double) return take(type === wire.double ? 8 : 1);
    if (type !== wire.list) throw internalError(`a footer holds the Thrift type ${type}`);
    const head = nextByte();
    const length = head >> 4 === longList ? readVarInt(reader) : head >> 4;
    return { type: head & 15, items: Array.from({ length }, () => value(head & 15)) };
  };
  const struct = (): Struct => {
    const fields: Struct = new Map();
    for (let id = 0, head = nextByte(); head !== 0; head = nextByte()) {
      const type = head & 15;
      id = head >> 4 ? id + (head >> 4) : readZigZag(reader);
      fields.set(id, { type, value: isFlag(type) ? nothing : value(type) });
    }
    return fields;
  };
  return struct();
}

export function encodeStruct(root: Struct): Buffer {
  let bytes = Buffer.alloc(2 ** 12);
  let length = 0;
  const put = (some: ArrayLike<number>): void => {
    if (length + some.length > bytes.length) bytes = Buffer.concat([bytes], 2 * (length + some.length));
    bytes.set(some, length);
    length += some.length;
  };
  const varint = (number: bigint): void => {
    let rest = number;
    for (; rest > 127n; rest >>= 7n) put([Number(rest & 127n) | 128]);
    put([Number(rest)]);
  };
  const write = (type: number, value: Value): void => {
    if (typeof value === "bigint") varint((value << 1n) ^ (value >> 63n));
    else if (value instanceof Map) struct(value);
    else if (value instanceof Uint8Array) {
      if (type === wire.binary) varint(BigInt(value.length));
      put(value);
    } else {
      put([(Math.min(value.items.length, longList) << 4) | value.type]);
      if (value.items.length >= longList) varint(BigInt(value.items.length));
      for (const item of value.items) write(value.type, item);
    }
  };
  const struct = (fields: Struct): void => {
    let last = 0;
    for (const [id, { type, value }] of [...fields].sort(([a], [b]) => a - b)) {
      const isNear = id - last <= 15;
      put([isNear ? ((id - last) << 4) | type : type]);
      if (!isNear) write(wire.i16, BigInt(id));
      write(type, value);
      last = id;
    }
    put([0]);
  };
  struct(root);
  return bytes.subarray(0, length);
}
