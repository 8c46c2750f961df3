// The binary forms of values, to and from the text that PostgreSQL prints.

import { parse as parseArray } from "postgres-array";
import { present } from "#lib/errors/assert.ts";
import { notSupported } from "#lib/errors/codes/compile.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { type DataType, firstSubscript, rangeElements, rangeKinds, types } from "#lib/types/data-type.ts";
import { type PostgresTypeName, postgresTypeOf, typeOfOid } from "#lib/types/postgres-types.ts";
import { int16, int32, Message, sized, utf8 } from "./messages.ts";
import { numeric } from "./numeric.ts";
import { rangeCodec } from "./ranges.ts";
import { type Codec, fixed, int64, timeCodecs } from "./times.ts";

const text: Codec = { encode: (value) => Buffer.from(value), decode: utf8 };

function float(bytes: 4 | 8): Codec {
  return {
    encode: (value) => Buffer.from((bytes === 4 ? Float32Array : Float64Array).of(Number(value)).buffer).reverse(),
    decode(value) {
      const number = bytes === 4 ? fixed(value, 4).readFloatBE() : fixed(value, 8).readDoubleBE();
      return Object.is(number, -0) ? "-0" : String(number);
    },
  };
}

/** From either form of `bytea_output`. */
function bytesOf(value: string): Buffer {
  if (value.startsWith("\\x")) return Buffer.from(value.slice(2), "hex");
  const byte = (_: string, code: string): string => (code === "\\" ? code : String.fromCharCode(Number(`0o${code}`)));
  return Buffer.from(value.replace(/\\(\\|\d{3})/g, byte), "latin1");
}

const bits: Codec = {
  encode: (value) =>
    Buffer.concat([
      int32(value.length),
      Buffer.from((value.match(/.{1,8}/g) ?? []).map((byte) => Number(`0b${byte.padEnd(8, "0")}`))),
    ]),
  decode: (value) =>
    [...value.subarray(4)]
      .map((byte) => byte.toString(2).padStart(8, "0"))
      .join("")
      .slice(0, new Message("", value).int32()),
};

const codecs: Partial<Record<PostgresTypeName, Codec>> = {
  ...timeCodecs,
  bool: { encode: (value) => Buffer.of(Number(value[0] === "t")), decode: (value) => String(fixed(value, 1)[0] !== 0) },
  int2: { encode: (value) => int16(Number(value)), decode: (value) => String(fixed(value, 2).readInt16BE()) },
  int4: { encode: (value) => int32(Number(value)), decode: (value) => String(fixed(value, 4).readInt32BE()) },
  oid: { encode: (value) => int32(Number(value)), decode: (value) => String(fixed(value, 4).readUInt32BE()) },
  int8: { encode: (value) => int64(BigInt(value)), decode: (value) => String(fixed(value, 8).readBigInt64BE()) },
  float4: float(4),
  float8: float(8),
  numeric,
  bit: bits,
  varbit: bits,
  bytea: { encode: bytesOf, decode: (value) => `\\x${value.toString("hex")}` },
  uuid: {
    encode: (value) => Buffer.from(value.replaceAll("-", ""), "hex"),
    decode: (value) => fixed(value, 16).toString("hex"),
  },
  jsonb: { encode: (value) => Buffer.from(`\x01${value}`), decode: (value) => utf8(value.subarray(1)) },
};

for (const kind of rangeKinds)
  codecs[kind] = rangeCodec(present(codecs[postgresTypeOf(types[rangeElements[kind]]).name as PostgresTypeName]));

type Nested = string | null | Nested[];

function encodeArray(value: string, type: DataType): Buffer {
  let element = type;
  while (element.kind === "array") element = element.element;
  const first = firstSubscript(type);
  let items: Nested[] = first === 0 ? value.split(" ") : parseArray(value);
  const lengths = items.length > 0 ? [items.length] : [];
  for (; Array.isArray(items[0]); items = items.flat(1) as Nested[]) lengths.push(items[0].length);
  const values = (items as (string | null)[]).map((item) => sized(item === null ? null : toBinary(item, element)));
  const head = [
    lengths.length,
    Number(items.includes(null)),
    postgresTypeOf(element).oid,
    ...lengths.flatMap((length) => [length, first]),
  ];
  return Buffer.concat([...head.map(int32), ...values]);
}

function encodeRecord(value: string, { fields }: DataType & { kind: "record" }): Buffer {
  const items = [...value.matchAll(/[(,](?:"((?:[^"\\]|""|\\.)*)"|([^,)]*))/gs)];
  const parts = fields.flatMap(({ type }, at) => {
    const [, quoted, bare] = present(items[at]);
    const item = quoted?.replace(/"(")|\\(.)/gs, "$1$2") ?? (bare || null);
    return [int32(postgresTypeOf(type).oid), sized(item === null ? null : toBinary(item, type))];
  });
  return Buffer.concat([int32(fields.length), ...parts]);
}

export function toBinary(value: string, type: DataType): Buffer {
  if (type.kind === "array") return encodeArray(value, type);
  if (type.kind === "record") return encodeRecord(value, type);
  return (codecs[postgresTypeOf(type).name as PostgresTypeName] ?? text).encode(value);
}

function decodeArray(value: Buffer): string {
  const reader = new Message("", value);
  const [dimensions, , oid] = [reader.int32(), reader.int32(), reader.int32()];
  if (dimensions < 0 || dimensions > 6 || typeOfOid(oid)?.isArray) throw invalidValue("a binary array is malformed");
  const lengths = Array.from({ length: dimensions }, () => [reader.int32(), reader.int32()][0] ?? 0);
  if (
    lengths.some((length) => length < 0) ||
    lengths.reduce((all, length) => all * Math.max(length, 1), 1) > value.length
  )
    throw invalidValue("a binary array is malformed");
  const item = (depth: number): string => {
    const length = lengths[depth];
    if (length !== undefined) return `{${Array.from({ length }, () => item(depth + 1)).join(",")}}`;
    const bytes = reader.value();
    return bytes ? `"${fromBinary(bytes, oid).replace(/["\\]/g, "\\$&")}"` : "NULL";
  };
  return dimensions === 0 ? "{}" : item(0);
}

export function fromBinary(value: Buffer, oid: number): string {
  const type = typeOfOid(oid);
  if (!type || type.name === "record") throw notSupported(`a binary value of the type ${oid}`);
  return type.isArray ? decodeArray(value) : (codecs[type.name] ?? text).decode(value);
}
