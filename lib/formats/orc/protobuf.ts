// As much of Protocol Buffers as ORC's metadata uses. Fields go by their numbers in orc_proto.proto.
import { bigintOf, Cursor, Damage, numberOf, Output } from "../blocks/bytes.ts";

type Value = number | bigint | Buffer;

export class Message {
  private readonly fields = new Map<number, Value[]>();

  constructor(bytes: Buffer) {
    for (const input = new Cursor(bytes); !input.isDone; ) {
      const tag = input.varint();
      const size = [undefined, 8, -1, undefined, undefined, 4][tag & 7];
      if (size === undefined && (tag & 7) !== 0) throw new Damage("its metadata is damaged");
      const low = size === undefined ? input.varint64() : 0;
      const value =
        size !== undefined
          ? input.take(size < 0 ? input.varint() : size)
          : input.high >>> 20 === 0
            ? numberOf(low, input.high)
            : BigInt.asUintN(64, bigintOf(low, input.high));
      const values = this.fields.get(tag >>> 3);
      if (values) values.push(value);
      else this.fields.set(tag >>> 3, [value]);
    }
  }

  has(field: number): boolean {
    return this.fields.has(field);
  }

  number(field: number, otherwise = 0): number {
    const value = this.fields.get(field)?.at(-1) ?? otherwise;
    if (typeof value !== "number") throw new Damage("its metadata is damaged");
    return value;
  }

  signed(field: number): bigint | undefined {
    const value = this.fields.get(field)?.at(-1);
    if (value === undefined || typeof value === "object") return undefined;
    return (BigInt(value) >> 1n) ^ -(BigInt(value) & 1n);
  }

  double(field: number): number | undefined {
    const [bytes] = this.buffers(field);
    return bytes?.length === 8 ? bytes.readDoubleLE() : undefined;
  }

  /** Packed or not. */
  numbers(field: number): number[] {
    const numbers: number[] = [];
    for (const value of this.fields.get(field) ?? []) {
      if (typeof value !== "object") numbers.push(Number(value));
      else for (const input = new Cursor(value); !input.isDone; ) numbers.push(input.varint());
    }
    return numbers;
  }

  buffers(field: number): Buffer[] {
    return (this.fields.get(field) ?? []).filter((value) => typeof value === "object");
  }

  text(field: number, encoding: BufferEncoding = "utf8"): string | undefined {
    return this.buffers(field)[0]?.toString(encoding);
  }

  message(field: number): Message | undefined {
    return this.messages(field)[0];
  }

  messages(field: number): Message[] {
    return this.buffers(field).map((bytes) => new Message(bytes));
  }
}

/** A number is unsigned, a bigint is signed, and an array is a repeated field. */
type Single = number | bigint | string | Uint8Array | { readonly double: number } | undefined;

export function message(fields: Readonly<Record<number, Single | readonly Single[]>>): Buffer {
  const out = new Output(64);
  for (const [field, values] of Object.entries(fields)) {
    for (const value of [values].flat()) {
      if (value === undefined) continue;
      const bytes = typeof value === "string" ? Buffer.from(value) : value;
      out.varint(8 * Number(field) + (bytes instanceof Uint8Array ? 2 : typeof bytes === "object" ? 1 : 0));
      if (typeof bytes === "number") out.varint(bytes);
      else if (typeof bytes === "bigint") out.zigzag64(Number(BigInt.asIntN(32, bytes)), Number(bytes >> 32n));
      else if (bytes instanceof Uint8Array) {
        out.varint(bytes.length);
        out.append(bytes);
      } else out.append(new Uint8Array(new Float64Array([bytes.double]).buffer));
    }
  }
  return out.written;
}

export function packed(numbers: readonly number[]): Buffer {
  const out = new Output(32);
  for (const number of numbers) out.varint(number);
  return out.written;
}
