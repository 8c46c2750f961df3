// The end of an ORC file, which lists its types and its stripes.
import QuickLru from "quick-lru";
import { notSupported } from "../../errors/codes/compile.ts";
import { type DataType, decimal, types } from "../../types/data-type.ts";
import { Damage, Output } from "../blocks/bytes.ts";
import { readRange, type StoredFile } from "../blocks/stored-file.ts";
import { unionType } from "../blocks/values.ts";
import { decompress } from "../codecs/codecs.ts";
import type { CodecName } from "../codecs/names.ts";
import { type Kind, kinds, magic, orcCodecs } from "./layout.ts";
import { Message } from "./protobuf.ts";

export interface Compression {
  readonly codec: CodecName;
  readonly chunkBytes: number;
}

export interface OrcType {
  readonly id: number;
  readonly kind: Kind;
  readonly type: DataType;
  readonly children: readonly OrcType[];
}

export interface Stripe {
  readonly start: number;
  readonly footerStart: number;
  readonly end: number;
  /** Its rows among the file's. */
  readonly from: number;
  readonly to: number;
}

export interface Footer extends Compression {
  readonly root: OrcType;
  readonly stripes: readonly Stripe[];
  readonly rows: number;
  /** Rows between the entries of the row index, or 0. */
  readonly stride: number;
  /** By column, not yet parsed. */
  readonly statistics: readonly Buffer[];
  readonly stripeStatistics: { readonly start: number; readonly end: number };
  readonly isJavas: boolean;
  readonly writerVersion: number;
  /** Days before October 1582 are Julian. */
  readonly isHybrid: boolean;
}

const tailBytes = 2 ** 14;
const maxMetadataBytes = 2 ** 28;
const maxDepth = 100;
const footers = new QuickLru<string, Footer>({ maxSize: 2000 });

/** Each chunk has three bytes for its length, whose lowest bit says that it is not compressed. */
export function chunkAt(bytes: Buffer, at: number): { length: number; isPlain: boolean } {
  if (at + 3 > bytes.length) throw new Damage("a stream ends within a chunk");
  const head = bytes.readUIntLE(at, 3);
  return { length: head >> 1, isPlain: (head & 1) === 1 };
}

export async function readMessage(
  file: StoredFile,
  { codec, chunkBytes }: Compression,
  start: number,
  end: number,
): Promise<Message> {
  const stored = await readRange(file, start, end);
  if (codec === "none") return new Message(stored);
  const out = new Output();
  for (let at = 0; at < stored.length; ) {
    const { length, isPlain } = chunkAt(stored, at);
    const chunk = stored.subarray(at + 3, at + 3 + length);
    if (chunk.length < length) throw new Damage("a stream ends within a chunk");
    out.append(isPlain ? chunk : decompress(codec, chunk, chunkBytes));
    if (out.length > maxMetadataBytes) throw new Damage("its metadata is larger than 256 MB");
    at += 3 + length;
  }
  return new Message(out.written);
}

export async function footerOf(file: StoredFile): Promise<Footer> {
  const footer = footers.get(file.key) ?? (await readFooter(file));
  footers.set(file.key, footer);
  return footer;
}

async function readFooter(file: StoredFile): Promise<Footer> {
  const tail = await readRange(file, Math.max(0, file.size - tailBytes), file.size);
  const postscriptBytes = 1 + (tail.at(-1) as number);
  if (tail.toString("latin1", tail.length - 4, tail.length - 1) !== magic || postscriptBytes > tail.length) {
    const begins = (await readRange(file, 0, Math.min(3, file.size))).toString("latin1") === magic;
    throw new Damage(begins ? "its footer is missing, so it may have been cut short" : "it is not an ORC file");
  }
  const postscript = new Message(tail.subarray(-postscriptBytes, -1));
  const codec = orcCodecs[postscript.number(2)];
  if (!codec) throw notSupported(`the compression of ${file.name}, which has ORC's number ${postscript.number(2)}`);
  if (postscript.numbers(4)[0]) throw notSupported(`the experimental version of ORC in ${file.name}`);
  const compression = { codec, chunkBytes: postscript.number(3, 2 ** 18) };
  if (compression.chunkBytes > 2 ** 23) throw new Damage("its chunks are larger than ORC allows");
  const end = file.size - postscriptBytes - postscript.number(1);
  const footer = await readMessage(file, compression, end, file.size - postscriptBytes);
  if (footer.has(10)) throw notSupported(`the encrypted columns of ${file.name}`);

  const stripeStatistics = { start: end - postscript.number(5), end };
  let [rows, earlierEnd] = [0, 0];
  const stripes = footer.messages(3).map((stripe): Stripe => {
    const [start, from] = [stripe.number(1), rows];
    const footerStart = start + stripe.number(2) + stripe.number(3);
    if (start < earlierEnd) throw new Damage("its stripes overlap");
    earlierEnd = footerStart + stripe.number(4);
    rows += stripe.number(5);
    // No encoding has so many values in a byte.
    if (rows - from > 2 ** 24 * (earlierEnd - start)) throw new Damage("a stripe cannot hold its rows");
    return { start, footerStart, end: earlierEnd, from, to: rows };
  });
  if (earlierEnd > stripeStatistics.start) throw new Damage("a stripe lies past its data");
  if (rows !== footer.number(6, rows)) throw new Damage("its stripes do not add up to its rows");
  const isJavas = footer.number(9) === 0;
  return {
    ...{ ...compression, root: typeTree(footer.messages(4)), stripes, rows, stride: footer.number(8) },
    ...{ statistics: footer.buffers(7), stripeStatistics, isJavas, writerVersion: postscript.number(6) },
    isHybrid: footer.number(11, isJavas ? 1 : 2) !== 2,
  };
}

/** The types are listed parents first. */
function typeTree(list: readonly Message[]): OrcType {
  let next = 0;
  const build = (id: number, depth: number): OrcType => {
    const own = list[id];
    const kind = own && kinds[own.number(1)];
    if (id !== next++ || !own || !kind) throw new Damage("its list of types is damaged");
    if (depth > maxDepth) throw new Damage(`its types are nested more than ${maxDepth} deep`);
    const children = own.numbers(2).map((child) => build(child, depth + 1));
    return {
      id,
      kind,
      children,
      type: typeOf(
        kind,
        own,
        children.map(({ type }) => type),
      ),
    };
  };
  return build(0, 0);
}

function typeOf(kind: Kind, own: Message, children: readonly DataType[]): DataType {
  const names = own.buffers(3).map(String);
  const expected = kind === "array" ? 1 : kind === "map" ? 2 : kind === "union" ? children.length || 1 : names.length;
  if (children.length !== expected) throw new Damage("its list of types is damaged");
  // Spark and Orrery note some of their types in an attribute.
  const isMarked = (name: string): boolean => own.messages(7).some((attribute) => attribute.text(2) === name);
  const [first = types.null, second = types.null] = children;
  switch (kind) {
    case "array":
      return { kind, element: first };
    case "map":
      return { kind, key: first, value: second };
    case "record":
      return { kind, fields: children.map((type, position) => ({ name: names[position] as string, type })) };
    case "union":
      return unionType(children);
    case "decimal": {
      // Hive 0.11 stated neither.
      const [precision, scale] = own.number(5) > 0 ? [own.number(5), own.number(6)] : [38, 10];
      if (precision > 38 || scale > precision) throw new Damage("the type of a decimal is impossible");
      return decimal(precision, scale);
    }
    case "varchar":
    case "char":
      return types.text;
    case "int64":
      return isMarked("timestamp_ntz") ? types.timestamp : types.int64;
    case "timestamp":
      return isMarked("timestamptz") ? types.timestamptz : types.timestamp;
    default:
      return types[kind];
  }
}
