// Footers made of other footers: for files that lie end to end, or for a part of one. Fields go by their numbers in parquet.thrift.
import { present } from "../../errors/assert.ts";
import { internalError } from "../../errors/codes/evaluation.ts";
import { magic, ownKey } from "./metadata.ts";
import { decodeStruct, encodeStruct, type List, type Struct, wire } from "./thrift.ts";

const file = { schema: 2, rows: 3, rowGroups: 4, pairs: 5 };
const group = { chunks: 1, rows: 3, offsets: [5], dropped: [7] };
/** Page indexes and Bloom filters lie after the data, which is all that is kept. */
const chunk = { metadata: 3, offsets: [2], dropped: [4, 5, 6, 7] };
const chunkMetadata = { offsets: [9, 10, 11], dropped: [14, 15] };

function structsOf(parent: Struct, field: number): Struct[] {
  return ((parent.get(field)?.value as List | undefined)?.items ?? []) as Struct[];
}

function move(struct: Struct, { offsets, dropped }: { offsets: number[]; dropped: number[] }, by: bigint): void {
  for (const field of dropped) struct.delete(field);
  for (const field of offsets) {
    const offset = struct.get(field)?.value as bigint | undefined;
    if (offset) struct.set(field, { type: wire.i64, value: offset + by });
  }
}

function moveGroup(rowGroup: Struct, by: bigint): void {
  move(rowGroup, group, by);
  for (const column of structsOf(rowGroup, group.chunks)) {
    move(column, chunk, by);
    move(present(column.get(chunk.metadata)).value as Struct, chunkMetadata, by);
  }
}

function list(items: Struct[]): { type: number; value: List } {
  return { type: wire.list, value: { type: wire.struct, items } };
}

/** The footer with these groups, its length and the magic. */
function closing(footer: Struct, groups: Struct[]): Buffer {
  const rows = groups.reduce((sum, rowGroup) => sum + (present(rowGroup.get(group.rows)).value as bigint), 0n);
  const bytes = encodeStruct(
    new Map([...footer, [file.rows, { type: wire.i64, value: rows }], [file.rowGroups, list(groups)]]),
  );
  const length = Buffer.alloc(4);
  length.writeUInt32LE(bytes.length);
  return Buffer.concat([bytes, length, Buffer.from(magic)]);
}

/** What ends a file that keeps only these row groups, each where it was. */
export function endingWith(footer: Struct, kept: ReadonlySet<number>): Buffer {
  const groups = structsOf(footer, file.rowGroups).filter((_, at) => kept.has(at));
  for (const rowGroup of groups) moveGroup(rowGroup, 0n);
  return closing(footer, groups);
}

/** What follows the parts to make one file. `empty` is the footer of a file with their schema and no rows. */
export function endingOf(
  empty: Uint8Array,
  parts: readonly { readonly footer: Uint8Array; readonly bytes: number }[],
  own: string,
): Buffer {
  const schemaOf = (footer: Struct): Buffer => encodeStruct(new Map([...footer].filter(([id]) => id === file.schema)));
  const merged = decodeStruct(empty);
  const schema = schemaOf(merged);
  const groups: Struct[] = [];
  let offset = 0n;
  for (const { footer, bytes } of parts) {
    const part = decodeStruct(footer);
    if (!schemaOf(part).equals(schema)) throw internalError("the parts of a stream differ in their schemas");
    for (const rowGroup of structsOf(part, file.rowGroups)) {
      moveGroup(rowGroup, offset);
      groups.push(rowGroup);
    }
    offset += BigInt(bytes);
  }
  const pair: Struct = new Map(
    [ownKey, own].map((text, at) => [at + 1, { type: wire.binary, value: Buffer.from(text) }]),
  );
  merged.set(file.pairs, list([pair]));
  // Without parts, the file begins here.
  return Buffer.concat([Buffer.from(magic), closing(merged, groups)]);
}

/** The opposite of `endingOf`: for each part, the footer that it had as a file. */
export function footersOfParts(
  whole: Uint8Array,
  parts: readonly { readonly rows: number; readonly bytes: number }[],
): Buffer[] {
  const footer = decodeStruct(whole);
  const groups = structsOf(footer, file.rowGroups);
  footer.delete(file.pairs);
  let [next, offset] = [0, 0n];
  return parts.map(({ rows, bytes }) => {
    const own: Struct[] = [];
    for (let found = 0; found < rows; next++) {
      const rowGroup = present(groups[next]);
      found += Number(present(rowGroup.get(group.rows)).value);
      moveGroup(rowGroup, -offset);
      own.push(rowGroup);
    }
    offset += BigInt(bytes);
    return encodeStruct(new Map([...footer, [file.rowGroups, list(own)]]));
  });
}
