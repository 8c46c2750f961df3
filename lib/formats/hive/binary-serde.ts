// Hive's values in binary: LazyBinarySerDe and LazyBinaryColumnarSerDe.
import { badField } from "../../errors/codes/data.ts";
import { widthOf } from "../../kernel/vectors/pack.ts";
import { type DataType, isNested } from "../../types/data-type.ts";
import { type Cursor, Damage, readSigned, writeSigned } from "../blocks/bytes.ts";
import { type Column, carriedType } from "../blocks/column.ts";
import type { Encoder, Values } from "../blocks/packed.ts";

export type Reader = (input: Cursor, column: Column) => void;

/** An empty cell is null, so this stands for the empty string. No UTF-8 begins with it. */
export const emptyStringMark = 0xbf;

/** Nanoseconds are written backwards, so that the usual zeros at their end take no room. */
function reversed(nanos: number): number {
  let result = 0;
  for (let digit = 0, rest = nanos; digit < 9; digit++, rest = Math.floor(rest / 10))
    result = 10 * result + (rest % 10);
  return result;
}

const readTimestamp: Reader = (input, column) => {
  const first = input.int32();
  const code = first < 0 ? input.vlong() : 0;
  const [digits, upper] = code < 0 ? [-code - 1, input.vlong()] : [code, 0];
  if (digits >= 1e9) throw column.damage("has a second with too many nanoseconds");
  column.addMicros(upper * 2 ** 31 + (first & 0x7fffffff), 1e6, Math.floor(reversed(digits) / 1000));
};

/** Reads the fields of a row or a record, eight to a byte that says which are not null. Unwanted ones have no column. */
export function fieldsReader(
  types: readonly DataType[],
): (input: Cursor, columns: readonly Column[], end: number) => void {
  const readers = types.map(binaryReader);
  return (input, columns, end) => {
    for (let position = 0, flags = 0; position < readers.length; position++) {
      // A row that was written before a column was added ends early.
      if (position % 8 === 0) flags = input.at < end ? input.byte() : 0;
      if (flags & (1 << (position % 8))) (readers[position] as Reader)(input, columns[position] as Column);
      else (columns[position] as Column).addNull();
    }
  };
}

/** Of a nested value that ends at `end`. */
function nestedReader(type: DataType): (input: Cursor, column: Column, end: number) => void {
  if (type.kind === "record") {
    const read = fieldsReader(type.fields.map((field) => field.type));
    return (input, column, end) => {
      column.extend(1);
      read(input, column.children, end);
    };
  }
  const readers = (type.kind === "map" ? [type.key, type.value] : type.kind === "array" ? [type.element] : []).map(
    binaryReader,
  );
  return (input, column) => {
    const [items, count] = [column.child(0), input.vlong()];
    const [first, flags] = [items.count, input.skip(Math.ceil((count * readers.length) / 8))];
    if (count < 0) throw new Damage("a length is negative");
    if (type.kind === "map") items.extend(count);
    for (let bit = 0; bit < count * readers.length; bit++) {
      const target = type.kind === "map" ? items.child(bit % 2) : items;
      if ((input.bytes[flags + (bit >>> 3)] as number) & (1 << (bit & 7)))
        (readers[bit % readers.length] as Reader)(input, target);
      else target.addNull();
    }
    column.addList(first);
  };
}

export function misfit(column: Column): Damage {
  return column.damage("has a value that does not fit its bytes: check the SerDe and the declared types");
}

export function binaryReader(type: DataType): Reader {
  switch (type.kind) {
    case "boolean":
      return (input, column) => column.addBoolean(input.byte());
    case "int8":
      return (input, column) => column.addInt32(input.view.getInt8(input.skip(1)));
    case "int16":
      return (input, column) => column.addInt32(input.view.getInt16(input.skip(2)));
    case "int32":
    case "date":
      return (input, column) => column.addInt32(input.narrow(input.vlong64()));
    case "int64":
      return (input, column) => column.addInt64(input.vlong64(), input.high);
    case "float32":
      return (input, column) => column.addFloat32(input.view.getFloat32(input.skip(4)));
    case "float64":
      return (input, column) => column.addFloat64(input.view.getFloat64(input.skip(8)));
    case "timestamp":
    case "timestamptz":
      return readTimestamp;
    case "decimal":
      return (input, column) => {
        const scale = input.vlong();
        const length = input.vlong();
        column.addDecimal(readSigned(input.bytes, input.skip(length), length), scale);
      };
    case "text":
    case "bytes":
      return (input, column) => column.readString(input, input.vlong());
    default: {
      const read = nestedReader(type);
      return (input, column) => {
        const end = input.int32() + input.at;
        read(input, column, end);
        if (input.at !== end) throw misfit(column);
      };
    }
  }
}

/** Of an RCFile's cell, whose length is known, and which therefore does not state one. */
export function binaryCellReader(type: DataType): (input: Cursor, column: Column, start: number, end: number) => void {
  const readString = (input: Cursor, column: Column, end: number): void => {
    const isEmpty = type.kind === "text" && end === input.at + 1 && input.bytes[input.at] === emptyStringMark;
    if (isEmpty) input.skip(1);
    column.readString(input, end - input.at);
  };
  const read = isNested(type)
    ? nestedReader(type)
    : type.kind === "text" || type.kind === "bytes"
      ? readString
      : binaryReader(type);
  return (input, column, start, end) => {
    input.at = start;
    if (start === end) column.addNull();
    else read(input, column, end);
    if (input.at !== end) throw misfit(column);
  };
}

const writeTimestamp: Encoder = (out, values, row) => {
  const [seconds, digits] = [values.seconds(row), reversed(1000 * values.microsOfSecond(row))];
  const upper = Math.floor(seconds / 2 ** 31);
  out.int32((seconds & 0x7fffffff) | (upper !== 0 || digits !== 0 ? 1 << 31 : 0));
  if (upper !== 0 || digits !== 0) out.vlong(upper === 0 ? digits : -digits - 1);
  if (upper !== 0) out.vlong(upper);
};

/** A nested value, or a row, without its length. */
export function bareEncoder(type: DataType): Encoder {
  if (type.kind === "record") {
    const encoders = type.fields.map((field) => binaryEncoder(field.type));
    return (out, values, row) => {
      for (let position = 0, flags = 0; position < encoders.length; position++) {
        if (position % 8 === 0) {
          flags = out.length;
          out.byte(0);
        }
        if (values.child(position).isNull(row)) continue;
        (out.bytes[flags] as number) |= 1 << (position % 8);
        (encoders[position] as Encoder)(out, values.child(position), row);
      }
    };
  }
  const encoders = (type.kind === "map" ? [type.key, type.value] : type.kind === "array" ? [type.element] : []).map(
    binaryEncoder,
  );
  return (out, values, row) => {
    const [items, first, bits] = [values.child(0), values.listStart(row), values.listLength(row) * encoders.length];
    out.vlong(values.listLength(row));
    const flags = out.extend(Math.ceil(bits / 8));
    out.bytes.fill(0, flags, out.length);
    for (let bit = 0; bit < bits; bit++) {
      const [source, item]: [Values, number] =
        type.kind === "map" ? [items.child(bit % 2), first + (bit >> 1)] : [items, first + bit];
      if (source.isNull(item)) continue;
      (out.bytes[flags + (bit >>> 3)] as number) |= 1 << (bit & 7);
      (encoders[bit % encoders.length] as Encoder)(out, source, item);
    }
  };
}

export function binaryEncoder(type: DataType): Encoder {
  const width = widthOf(carriedType(type));
  switch (type.kind) {
    case "boolean":
    case "int8":
    case "int16":
    case "float32":
    case "float64": {
      const size = type.kind === "int8" ? 1 : type.kind === "int16" ? 2 : width;
      return (out, { view }, row) => {
        for (let place = size - 1; place >= 0; place--) out.byte(view.getUint8(width * row + place));
      };
    }
    case "int32":
    case "date":
      return (out, values, row) => out.vlong64(values.int32(row), values.int32(row) >> 31);
    case "int64":
      return (out, values, row) => out.vlong64(values.low(row), values.high(row));
    case "timestamp":
    case "timestamptz":
      return writeTimestamp;
    case "decimal":
      return (out, values, row) => {
        out.byte(type.scale);
        writeSigned(out, values.view, width * row, width, "vlong");
      };
    case "text":
    case "bytes":
      return (out, values, row) => {
        out.vlong64(values.stringLength(row), 0);
        out.copy(values.view, values.stringStart(row), values.stringLength(row));
      };
    default: {
      const encode = bareEncoder(type);
      return (out, values, row) => {
        const at = out.extend(4);
        encode(out, values, row);
        out.view.setInt32(at, out.length - at - 4);
      };
    }
  }
}

/** Also writes nulls, as nothing. */
export function binaryCellEncoder(type: DataType, name: string): Encoder {
  const writeString: Encoder = (out, values, row) => {
    const length = values.stringLength(row);
    if (length > 0) out.copy(values.view, values.stringStart(row), length);
    else if (type.kind === "text") out.byte(emptyStringMark);
    else
      throw badField("a row", name, "RCFile's binary SerDe cannot tell empty bytes from null").hinting(
        "write it with the text SerDe",
      );
  };
  const encode = isNested(type)
    ? bareEncoder(type)
    : type.kind === "text" || type.kind === "bytes"
      ? writeString
      : binaryEncoder(type);
  return (out, values, row) => {
    if (!values.isNull(row)) encode(out, values, row);
  };
}
