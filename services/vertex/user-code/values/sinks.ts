// Collects the values that user code gives, for one vector. Each is checked and copied at once, since the code may change it.
import { isDate, isMap, isUint8Array } from "node:util/types";
import duckdb from "@duckdb/node-bindings";
import { itemTypeOf } from "#lib/kernel/vectors/pack.ts";
import { writeNulls, writeTexts } from "#lib/kernel/vectors/texts.ts";
import type { DataType } from "#lib/types/data-type.ts";
import { wireType } from "#lib/user-code/plan.ts";
import { PreciseDate } from "./time.ts";

export class Misfit {
  constructor(
    readonly value: unknown,
    readonly expected: string,
  ) {}
}

/** About how many bytes the sinks of one batch hold. */
export interface Load {
  bytes: number;
}

export abstract class Sink {
  count = 0;
  private nulls: number[] = [];

  constructor(private readonly nullable: boolean) {}

  add(value: unknown): void {
    if (value !== null && value !== undefined) {
      this.addValue(value);
      this.count++;
    } else if (this.nullable) this.addNull();
    else throw new Misfit(value, "a value, since its type has no ?");
  }

  addNull(): void {
    this.nulls.push(this.count++);
    this.addFiller();
  }

  /** Leaves it empty. */
  flush(vector: duckdb.Vector): void {
    if (this.count === 0) return;
    this.write(vector);
    writeNulls(vector, this.count, this.nulls);
    [this.count, this.nulls] = [0, []];
  }

  protected abstract addValue(value: unknown): void;
  protected abstract addFiller(): void;
  protected abstract write(vector: duckdb.Vector): void;
}

function copy(vector: duckdb.Vector, values: Float64Array | Int32Array | Uint8Array): void {
  duckdb.copy_data_to_vector(vector, 0, values.buffer as ArrayBuffer, 0, values.byteLength);
}

class NumberSink extends Sink {
  private values: number[] = [];
  private readonly range: readonly [least: number, most: number] | undefined;

  constructor(nullable: boolean, kind: string) {
    super(nullable);
    const [, unsigned, bits] = /^(u?)int(\d+)$/.exec(kind) ?? [];
    const size = 2 ** Number(bits);
    this.range = bits === undefined ? undefined : unsigned ? [0, size - 1] : [-size / 2, size / 2 - 1];
  }

  protected addValue(given: unknown): void {
    const value = typeof given === "bigint" && Number.isSafeInteger(Number(given)) ? Number(given) : given;
    const { range } = this;
    if (typeof value !== "number") throw new Misfit(given, "a number");
    if (range && !(Number.isInteger(value) && value >= range[0] && value <= range[1])) {
      throw new Misfit(given, `a whole number from ${range[0]} to ${range[1]}`);
    }
    this.values.push(value);
  }

  protected addFiller(): void {
    this.values.push(0);
  }

  protected write(vector: duckdb.Vector): void {
    copy(vector, new Float64Array(this.values));
    this.values = [];
  }
}

class BooleanSink extends Sink {
  private values: number[] = [];

  protected addValue(value: unknown): void {
    if (typeof value !== "boolean") throw new Misfit(value, "a boolean");
    this.values.push(value ? 1 : 0);
  }

  protected addFiller(): void {
    this.values.push(0);
  }

  protected write(vector: duckdb.Vector): void {
    copy(vector, new Uint8Array(this.values));
    this.values = [];
  }
}

/** Of 64-bit integers, as their halves. */
abstract class WideSink extends Sink {
  private halves: number[] = [];

  protected addInteger(value: number | bigint): void {
    if (typeof value === "number") this.halves.push(value | 0, Math.floor(value / 2 ** 32) | 0);
    else this.halves.push(Number(BigInt.asIntN(32, value)), Number(BigInt.asIntN(32, value >> 32n)));
  }

  protected addFiller(): void {
    this.addInteger(0);
  }

  protected write(vector: duckdb.Vector): void {
    copy(vector, new Int32Array(this.halves));
    this.halves = [];
  }
}

class LongSink extends WideSink {
  constructor(
    nullable: boolean,
    private readonly isSigned: boolean,
  ) {
    super(nullable);
  }

  protected addValue(value: unknown): void {
    const fits =
      typeof value === "bigint"
        ? (this.isSigned ? BigInt.asIntN : BigInt.asUintN)(64, value) === value
        : Number.isSafeInteger(value) && (this.isSigned || (value as number) >= 0);
    if (!fits)
      throw new Misfit(
        value,
        `a whole number below 2^53, or a bigint of 64 bits${this.isSigned ? "" : ", without a sign"}`,
      );
    this.addInteger(value as number | bigint);
  }
}

class TimeSink extends WideSink {
  protected addValue(value: unknown): void {
    const milliseconds = value instanceof Date || isDate(value) ? value.getTime() : Number.NaN;
    if (Number.isNaN(milliseconds)) throw new Misfit(value, "a valid Date");
    const rest = PreciseDate.microsOf(value as Date);
    this.addInteger(
      Math.abs(milliseconds) < 9e12 ? 1000 * milliseconds + rest : 1000n * BigInt(milliseconds) + BigInt(rest),
    );
  }
}

class TextSink extends Sink {
  private values: string[] = [];

  constructor(
    nullable: boolean,
    private readonly kind: string,
    private readonly load: Load,
  ) {
    super(nullable);
  }

  protected addValue(value: unknown): void {
    const text = typeof value === "string" && this.kind === "text" ? value : this.textOf(value);
    this.load.bytes += text.length;
    this.values.push(text);
  }

  protected addFiller(): void {
    this.values.push("");
  }

  protected write(vector: duckdb.Vector): void {
    writeTexts(vector, this.values.splice(0));
  }

  private textOf(value: unknown): string {
    if (this.kind === "decimal") {
      if (typeof value === "string" || typeof value === "bigint" || Number.isFinite(value)) return String(value);
      throw new Misfit(value, "a finite number, or its digits as a string");
    }
    if (typeof value !== "string") throw new Misfit(value, "a string");
    if (this.kind === "char" && value.length !== 1) throw new Misfit(value, "one character");
    return value;
  }
}

class BytesSink extends Sink {
  private values: Uint8Array[] = [];

  constructor(
    nullable: boolean,
    private readonly load: Load,
  ) {
    super(nullable);
  }

  protected addValue(value: unknown): void {
    if (!isUint8Array(value)) throw new Misfit(value, "a Uint8Array");
    this.load.bytes += value.length;
    this.values.push(Buffer.from(value));
  }

  protected addFiller(): void {
    this.values.push(Buffer.from(""));
  }

  protected write(vector: duckdb.Vector): void {
    for (const [row, bytes] of this.values.entries()) duckdb.vector_assign_string_element_len(vector, row, bytes);
    this.values = [];
  }
}

class ListSink extends Sink {
  private entries: number[] = [];

  constructor(
    nullable: boolean,
    private readonly items: Sink,
    private readonly isMap: boolean,
    private readonly load: Load,
  ) {
    super(nullable);
  }

  protected addValue(value: unknown): void {
    const start = this.items.count;
    const isObject = typeof value === "object" && value !== null;
    if (!this.isMap) {
      if (!isObject || !(Symbol.iterator in value)) throw new Misfit(value, "an array");
      for (const item of value as Iterable<unknown>) this.items.add(item);
    } else {
      if (!isObject || (!isMap(value) && Symbol.iterator in value)) throw new Misfit(value, "a Map");
      for (const [key, item] of isMap(value) ? value : Object.entries(value)) {
        if (key === null || key === undefined) throw new Misfit(value, "a Map without a null key");
        this.items.add({ key, value: item });
      }
    }
    this.load.bytes += 8 * (this.items.count - start);
    this.entries.push(start, 0, this.items.count - start, 0);
  }

  protected addFiller(): void {
    this.entries.push(0, 0, 0, 0);
  }

  protected write(vector: duckdb.Vector): void {
    duckdb.list_vector_reserve(vector, this.items.count);
    duckdb.list_vector_set_size(vector, this.items.count);
    this.items.flush(duckdb.list_vector_get_child(vector));
    copy(vector, new Int32Array(this.entries));
    this.entries = [];
  }
}

class RecordSink extends Sink {
  constructor(
    nullable: boolean,
    private readonly fields: readonly (readonly [name: string, sink: Sink])[],
  ) {
    super(nullable);
  }

  protected addValue(value: unknown): void {
    if (typeof value !== "object") throw new Misfit(value, "an object");
    for (const [name, sink] of this.fields) sink.add((value as Record<string, unknown>)[name]);
  }

  protected addFiller(): void {
    for (const [, sink] of this.fields) sink.add(null);
  }

  protected write(vector: duckdb.Vector): void {
    for (const [at, [, sink]] of this.fields.entries()) sink.flush(duckdb.struct_vector_get_child(vector, at));
  }
}

export function sinkFor(type: DataType, nullable: boolean, load: Load): Sink {
  if (type.kind === "array" || type.kind === "map") {
    return new ListSink(nullable, sinkFor(itemTypeOf(type), true, load), type.kind === "map", load);
  }
  if (type.kind === "record")
    return new RecordSink(
      nullable,
      type.fields.map((field) => [field.name, sinkFor(field.type, true, load)]),
    );
  switch (wireType(type).kind) {
    case "text":
      return new TextSink(nullable, type.kind, load);
    case "bytes":
      return new BytesSink(nullable, load);
    case "boolean":
      return new BooleanSink(nullable);
    case "timestamp":
      return new TimeSink(nullable);
    case "float64":
      return new NumberSink(nullable, type.kind);
    default:
      return new LongSink(nullable, type.kind === "int64");
  }
}
