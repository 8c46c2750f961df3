// Reads, steps over and writes Avro's values.
import { widthOf } from "../../kernel/vectors/pack.ts";
import type { DataType } from "../../types/data-type.ts";
import { bigintOf, Cursor, Damage, numberOf, readSigned, writeSigned } from "../blocks/bytes.ts";
import type { Column } from "../blocks/column.ts";
import type { Encoder } from "../blocks/packed.ts";
import { type Schema, valuedBranches } from "./schema.ts";

export type Reader = (input: Cursor, column: Column) => void;

/** Items may take no bytes at all, so their number needs a limit of its own. */
export const maxEmptyItems = 2 ** 16;
const microsPerDay = 86_400e6;

function choice<T>(input: Cursor, choices: readonly T[]): T {
  const chosen = choices[input.zigzag()];
  if (chosen === undefined) throw new Damage("a value is none of those that its union or enum has");
  return chosen;
}

/** The items of a list come in blocks, and a negative count is followed by the block's bytes. */
function itemCount(input: Cursor): number {
  const count = input.zigzag();
  if (count < 0) input.zigzag();
  if (Math.abs(count) > input.left + maxEmptyItems) throw new Damage("a list cannot hold its items");
  return Math.abs(count);
}

export function skip(input: Cursor, schema: Schema): void {
  switch (schema.kind) {
    case "null":
      return;
    case "int":
    case "long":
    case "enum":
      input.varint64();
      return;
    case "boolean":
    case "float":
    case "double":
    case "fixed":
      input.skip(
        schema.kind === "fixed" ? schema.size : schema.kind === "double" ? 8 : schema.kind === "float" ? 4 : 1,
      );
      return;
    case "bytes":
    case "string":
      input.skip(input.zigzag());
      return;
    case "union":
      skip(input, choice(input, schema.branches));
      return;
    case "record":
      for (const field of schema.fields) skip(input, field.schema);
      return;
    default:
      for (let count = itemCount(input); count > 0; count = itemCount(input)) {
        for (; count > 0; count--) {
          if (schema.kind === "map") input.skip(input.zigzag());
          skip(input, schema.item);
        }
      }
  }
}

function momentReader(type: DataType, unitMicros: number): Reader {
  return (input, column) => {
    const low = input.zigzag64();
    const units = numberOf(low, input.high);
    if (type.kind === "time" && !(units >= 0 && units * unitMicros <= microsPerDay))
      throw column.damage("has an impossible time");
    if (unitMicros === 1) column.addInt64(low, input.high);
    else if (unitMicros > 1) column.addMicros(units, unitMicros, 0);
    else {
      const nanos = bigintOf(low, input.high);
      column.addMicros(Number(nanos / 1_000_000_000n), 1e6, Math.floor(Number(nanos % 1_000_000_000n) / 1000));
    }
  };
}

function unionReader(branches: readonly Schema[]): Reader {
  const valued = valuedBranches(branches);
  const readers = branches.map((branch): Reader => {
    const [read, tag] = [readerOf(branch), valued.indexOf(branch)];
    if (valued.length < 2 || tag < 0) return read;
    return (input, column) => {
      column.extend(1);
      column.child(0).addInt32(tag);
      for (let other = 0; other < valued.length; other++) {
        if (other === tag) read(input, column.child(other + 1));
        else column.child(other + 1).addNull();
      }
    };
  });
  return (input, column) => choice(input, readers)(input, column);
}

export function readerOf(schema: Schema): Reader {
  switch (schema.kind) {
    case "null":
      return (_, column) => column.addNull();
    case "boolean":
      return (input, column) => column.addBoolean(input.byte());
    case "int":
    case "long":
      if (schema.unitMicros) return momentReader(schema.type, schema.unitMicros);
      if (schema.kind === "int") return (input, column) => column.addInt32(input.narrow(input.zigzag64()));
      return (input, column) => column.addInt64(input.zigzag64(), input.high);
    case "float":
      return (input, column) => column.addFloat32(input.view.getFloat32(input.skip(4), true));
    case "double":
      return (input, column) => column.addFloat64(input.view.getFloat64(input.skip(8), true));
    case "string":
    case "bytes":
    case "fixed": {
      const [{ type }, size] = [schema, schema.kind === "fixed" ? schema.size : undefined];
      if (type.kind !== "decimal") return (input, column) => column.readString(input, size ?? input.zigzag());
      return (input, column) => {
        const length = size ?? input.zigzag();
        column.addDecimal(readSigned(input.bytes, input.skip(length), length), type.scale);
      };
    }
    case "enum": {
      const symbols = schema.symbols.map((symbol) => new Cursor(Buffer.from(symbol)));
      return (input, column) => {
        const symbol = choice(input, symbols);
        column.addString(symbol, 0, symbol.end);
      };
    }
    case "union":
      return unionReader(schema.branches);
    case "record": {
      const readers = schema.fields.map((field) => readerOf(field.schema));
      return (input, column) => {
        column.extend(1);
        for (let at = 0; at < readers.length; at++) (readers[at] as Reader)(input, column.child(at));
      };
    }
    default: {
      const readValue = readerOf(schema.item);
      const readEntry: Reader = (input, entries) => {
        entries.extend(1);
        entries.child(0).readString(input, input.zigzag());
        readValue(input, entries.child(1));
      };
      const readItem = schema.kind === "map" ? readEntry : readValue;
      return (input, column) => {
        const items = column.child(0);
        const start = items.count;
        for (let count = itemCount(input); count > 0; count = itemCount(input))
          for (; count > 0; count--) readItem(input, items);
        column.addList(start);
      };
    }
  }
}

const writeString: Encoder = (out, values, row) => {
  out.zigzag64(values.stringLength(row), 0);
  out.copy(values.view, values.stringStart(row), values.stringLength(row));
};

/** As a union of null and the value. */
function nullableEncoder(type: DataType): Encoder {
  const encode = encoderOf(type);
  return (out, values, row) => {
    out.byte(values.isNull(row) ? 0 : 2);
    if (!values.isNull(row)) encode(out, values, row);
  };
}

export function encoderOf(type: DataType): Encoder {
  const width = widthOf(type);
  switch (type.kind) {
    case "boolean":
    case "float32":
    case "float64":
      return (out, values, row) => out.copy(values.view, width * row, width);
    case "text":
    case "bytes":
      return writeString;
    case "decimal":
      return (out, values, row) => writeSigned(out, values.view, width * row, width, "zigzag");
    case "record": {
      const encoders = type.fields.map((field) => nullableEncoder(field.type));
      return (out, values, row) => {
        for (let at = 0; at < encoders.length; at++) (encoders[at] as Encoder)(out, values.child(at), row);
      };
    }
    case "array":
    case "map": {
      const encode = nullableEncoder(type.kind === "map" ? type.value : type.element);
      return (out, values, row) => {
        const [items, start, length] = [values.child(0), values.listStart(row), values.listLength(row)];
        if (length > 0) out.zigzag(length);
        for (let item = start; item < start + length; item++) {
          if (type.kind === "map") writeString(out, items.child(0), item);
          encode(out, type.kind === "map" ? items.child(1) : items, item);
        }
        out.byte(0);
      };
    }
    default:
      if (width === 4) return (out, values, row) => out.zigzag64(values.int32(row), values.int32(row) >> 31);
      return (out, values, row) => out.zigzag64(values.low(row), values.high(row));
  }
}
