// Hadoop's own classes for the keys and values of a SequenceFile.
import { notSupported } from "../../errors/codes/compile.ts";
import { badField } from "../../errors/codes/data.ts";
import { type DataType, type Field, types } from "../../types/data-type.ts";
import { typeName } from "../../types/forms.ts";
import type { Encoder } from "../blocks/packed.ts";
import { binaryEncoder, binaryReader, type Reader } from "./binary-serde.ts";

export interface Writable {
  readonly type: DataType;
  readonly read: Reader;
  readonly write?: Encoder;
}

const prefix = "org.apache.hadoop.io.";
export const [textClass, bytesClass] = [`${prefix}Text`, `${prefix}BytesWritable`];

const likeHives = (type: DataType): Writable => ({ type, read: binaryReader(type), write: binaryEncoder(type) });

/** The first for a type is the one that is written. */
const writables: ReadonlyMap<string, Writable> = new Map(
  Object.entries<Writable>({
    Text: likeHives(types.text),
    BytesWritable: {
      type: types.bytes,
      read: (input, column) => column.readString(input, input.int32()),
      write(out, values, row) {
        out.int32(values.stringLength(row));
        out.copy(values.view, values.stringStart(row), values.stringLength(row));
      },
    },
    IntWritable: {
      type: types.int32,
      read: (input, column) => column.addInt32(input.int32()),
      write: (out, values, row) => out.int32(values.int32(row)),
    },
    LongWritable: {
      type: types.int64,
      read(input, column) {
        const high = input.int32();
        column.addInt64(input.int32(), high);
      },
      write(out, values, row) {
        out.int32(values.high(row));
        out.int32(values.low(row));
      },
    },
    VIntWritable: likeHives(types.int32),
    VLongWritable: likeHives(types.int64),
    BooleanWritable: likeHives(types.boolean),
    ByteWritable: likeHives(types.int8),
    ShortWritable: likeHives(types.int16),
    FloatWritable: likeHives(types.float32),
    DoubleWritable: likeHives(types.float64),
    NullWritable: { type: types.text, read: (_, column) => column.addNull() },
  }).map(([name, writable]) => [prefix + name, writable]),
);

/** Any other class gives the bytes that it wrote. The reader's input ends with the value. */
export function writableNamed(name: string): Writable {
  return writables.get(name) ?? { type: types.bytes, read: (input, column) => column.readString(input, input.left) };
}

export function writableFor({ name, type }: Field): { className: string; write: Encoder } {
  const [className, { write } = {} as Writable] = [...writables].find(([, own]) => own.type.kind === type.kind) ?? [];
  if (!className || !write) throw notSupported(`a key or a value of the type ${typeName(type)} in a SequenceFile`);
  return {
    className,
    write(out, values, row) {
      if (values.isNull(row)) throw badField("a row", name, "a key or a value of a SequenceFile cannot be null");
      write(out, values, row);
    },
  };
}
