// Thrift's binary protocol. A struct is an object whose keys are its fields' ids.

/** A number is a 32-bit integer. An empty list or map is one of texts, unless it is `noStructs`. */
export type Value = boolean | number | string | Short | readonly Value[] | ReadonlyMap<string, string> | Struct;
export interface Struct {
  readonly [id: number]: Value | undefined;
}

export class Short {
  constructor(readonly value: number) {}
}

export const noStructs: readonly Struct[] = [];

const kinds = {
  stop: 0,
  bool: 2,
  byte: 3,
  double: 4,
  i16: 6,
  i32: 8,
  i64: 10,
  text: 11,
  struct: 12,
  map: 13,
  set: 14,
  list: 15,
};
const widths: Readonly<Record<number, number>> = { 3: 1, 4: 8, 6: 2, 8: 4, 10: 8 };
const [callHead, maxDepth] = [0x8001_0001 | 0, 32];

function integer(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeIntBE(value, 0, bytes);
  return buffer;
}

function encoded(value: Value): [kind: number, bytes: Buffer] {
  const joined = (head: readonly number[], items: readonly Value[], count: number): Buffer =>
    Buffer.concat([Buffer.from(head), integer(count, 4), ...items.map((item) => encoded(item)[1])]);
  if (typeof value === "boolean") return [kinds.bool, integer(Number(value), 1)];
  if (typeof value === "number") return [kinds.i32, integer(value, 4)];
  if (typeof value === "string")
    return [kinds.text, Buffer.concat([integer(Buffer.byteLength(value), 4), Buffer.from(value)])];
  if (value instanceof Short) return [kinds.i16, integer(value.value, 2)];
  if (value instanceof Map) return [kinds.map, joined([kinds.text, kinds.text], [...value].flat(), value.size)];
  if (Array.isArray(value))
    return [kinds.list, joined([encoded(value[0] ?? (value === noStructs ? {} : ""))[0]], value, value.length)];
  const fields = Object.entries(value).flatMap(([id, field]) => {
    if (field === undefined) return [];
    const [kind, bytes] = encoded(field);
    return [integer(kind, 1), integer(Number(id), 2), bytes];
  });
  return [kinds.struct, Buffer.concat([...fields, integer(kinds.stop, 1)])];
}

export function encodeCall(method: string, args: Struct): Buffer {
  return Buffer.concat([callHead, method, 0, args].map((part) => encoded(part)[1]));
}

export class NotThrift extends Error {}

/** Yields how many bytes it wants next, since nothing says how long a message is. */
type Decoding<T> = Generator<number, T, Buffer>;

function* count(): Decoding<number> {
  const found = (yield 4).readInt32BE();
  if (found < 0) throw new NotThrift("a negative length");
  return found;
}

function* decoded(kind: number | undefined, depth: number): Decoding<Value> {
  if (depth > maxDepth) throw new NotThrift("values that are nested too deeply");
  const width = widths[kind ?? kinds.stop];
  // Nothing that is read here is wider than 32 bits.
  if (width) return (yield width).readIntBE(0, Math.min(width, 4));
  switch (kind) {
    case kinds.bool:
      return (yield 1)[0] === 1;
    case kinds.text:
      return (yield yield* count()).toString();
    case kinds.struct: {
      const struct: Record<number, Value> = {};
      for (let [field] = yield 1; field !== kinds.stop; [field] = yield 1)
        struct[(yield 2).readInt16BE()] = yield* decoded(field, depth + 1);
      return struct;
    }
    case kinds.map: {
      const [[key, value], map] = [yield 2, new Map()];
      for (let left = yield* count(); left > 0; left--)
        map.set(yield* decoded(key, depth + 1), yield* decoded(value, depth + 1));
      return map;
    }
    case kinds.set:
    case kinds.list: {
      const [[item], list] = [yield 1, [] as Value[]];
      for (let left = yield* count(); left > 0; left--) list.push(yield* decoded(item, depth + 1));
      return list;
    }
    default:
      throw new NotThrift(`a value of the unknown type ${kind}`);
  }
}

export interface Reply {
  /** The call was not understood, and `fields` says why. */
  readonly isException: boolean;
  readonly fields: Struct;
}

function* reply(): Decoding<Reply> {
  const head = yield 4;
  if (head.readUInt16BE() !== 0x8001) throw new NotThrift("no message of the binary protocol");
  yield* decoded(kinds.text, 0);
  yield 4;
  return { isException: head[3] === 3, fields: (yield* decoded(kinds.struct, 0)) as Struct };
}

const maxReplyBytes = 2 ** 28;

export async function decodeReply(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<Reply> {
  const decoding = reply();
  let [step, held, heldBytes, total] = [decoding.next(), [] as Buffer[], 0, 0];
  for await (const chunk of chunks) {
    held.push(chunk);
    heldBytes += chunk.length;
    total += chunk.length;
    if (total - heldBytes + Number(step.value) > maxReplyBytes) throw new NotThrift("more than 256 MB");
    if (heldBytes < Number(step.value)) continue;
    const bytes = Buffer.concat(held);
    let at = 0;
    while (!step.done && at + step.value <= bytes.length) {
      at += step.value;
      step = decoding.next(bytes.subarray(at - step.value, at));
    }
    if (step.done) return step.value;
    [held, heldBytes] = [[bytes.subarray(at)], bytes.length - at];
  }
  throw new Error("it closed the connection, as one does that wants Kerberos or TLS");
}
