// Writes ORC: a stripe for each block, with a row index and statistics.

import { notSupported } from "../../errors/codes/compile.ts";
import type { DataType, Field } from "../../types/data-type.ts";
import type { Appender, Chunk } from "../blocks/block-format.ts";
import { Output } from "../blocks/bytes.ts";
import { carriedType } from "../blocks/column.ts";
import { rowsOf } from "../blocks/packed.ts";
import { carriedValue, hiveType, withLeaves } from "../blocks/values.ts";
import { compressorOf } from "../codecs/codecs.ts";
import type { OrcFormat } from "../format.ts";
import { type EncodedColumn, encodeColumn, type Group, LastSecondOf1969, type Selection } from "./column-writer.ts";
import { type Kind, kinds, magic, orcCodecs, streamKinds } from "./layout.ts";
import { message, packed } from "./protobuf.ts";
import { mergeTallies, statisticsOf, type Tally } from "./statistics.ts";

export interface StripeSummary {
  /** Of the index, the data and the footer. */
  readonly lengths: readonly [number, number, number];
  /** By column. */
  readonly tallies: readonly Tally[];
}

const gregorian = 2;
/** Tells readers that none of the known faults of earlier writers' statistics applies. */
const writerVersion = 9;

function childrenOf(type: DataType): DataType[] {
  if (type.kind === "record") return type.fields.map((field) => field.type);
  return type.kind === "array" ? [type.element] : type.kind === "map" ? [type.key, type.value] : [];
}

/** Parents first, as the columns are numbered. */
function listTypes(type: DataType, list: { type: DataType; children: number[] }[] = []): typeof list {
  const children: number[] = [];
  list.push({ type, children });
  for (const child of childrenOf(type)) {
    children.push(list.length);
    listTypes(child, list);
  }
  return list;
}

function rowGroups(chunks: readonly Chunk[], groupRows: number): Group[] {
  const groups: Selection[][] = [];
  let room = 0;
  for (const values of chunks.map(rowsOf)) {
    const { count } = values;
    const rows = new Int32Array(count);
    for (let row = 0; row < count; row++) rows[row] = row;
    for (let from = 0; from < count; ) {
      if (room === 0) groups.push([]);
      const taken = Math.min(room || groupRows, count - from);
      groups.at(-1)?.push({ values, rows: rows.subarray(from, from + taken) });
      room = (room || groupRows) - taken;
      from += taken;
    }
  }
  return groups;
}

function encodeStripe(root: DataType, groups: readonly Group[]): { encoded: EncodedColumn[]; zone: string } {
  for (let hoursBehind = 0; hoursBehind <= 12; hoursBehind++) {
    try {
      return {
        encoded: encodeColumn(root, groups, hoursBehind),
        zone: hoursBehind > 0 ? `Etc/GMT+${hoursBehind}` : "UTC",
      };
    } catch (error) {
      if (!(error instanceof LastSecondOf1969)) throw error;
    }
  }
  throw notSupported("ORC with a fraction of the last second of each of the last 13 hours of 1969");
}

export function orcAppender(format: OrcFormat, fields: readonly Field[]): Appender<StripeSummary> {
  const { codec = "zstd", stripeBytes = 2 ** 25, chunkBytes = 2 ** 18, groupRows = 10_000 } = format;
  const held = fields.map(({ name, type }) => ({ name, type: withLeaves(type, hiveType) }));
  const root: DataType = { kind: "record", fields: held };
  const columns = listTypes(root);

  /** Appends a stream, and returns where each of its chunks begins in it. */
  const chunker = async (): Promise<(out: Output, bytes: Buffer) => number[]> => {
    const compress = await compressorOf(codec);
    return (out, bytes) => {
      const [starts, first] = [[0], out.length];
      if (codec === "none") out.append(bytes);
      for (let at = 0; codec !== "none" && at < bytes.length; at += chunkBytes) {
        const plain = bytes.subarray(at, at + chunkBytes);
        const small = compress(plain);
        const stored = small.length < plain.length ? small : plain;
        const head = out.extend(3);
        out.bytes.writeUIntLE(2 * stored.length + Number(stored === plain), head, 3);
        out.append(stored);
        starts.push(out.length - first);
      }
      return starts;
    };
  };

  return {
    blockBytes: stripeBytes,
    select: (values) =>
      fields.map(({ type }, at) =>
        carriedValue(
          values[at] as string,
          type,
          withLeaves(type, (leaf) => carriedType(hiveType(leaf))),
        ),
      ),
    header: () => Buffer.from(magic),

    async encode(chunks) {
      const [append, { encoded, zone }] = [await chunker(), encodeStripe(root, rowGroups(chunks, groupRows))];
      const [index, data, footer] = [new Output(), new Output(2 ** 20), new Output()];
      const [indexStreams, dataStreams]: [Buffer[], Buffer[]] = [[], []];
      const add = (out: Output, list: Buffer[], kind: number, id: number, bytes: Buffer): number[] => {
        const [before, starts] = [out.length, append(out, bytes)];
        list.push(message({ 1: kind, 2: id, 3: out.length - before }));
        return starts;
      };
      for (const [id, { type, streams, tallies }] of encoded.entries()) {
        const positions = tallies.map((): number[] => []);
        for (const stream of streams) {
          const starts = add(data, dataStreams, streamKinds[stream.name], id, stream.bytes);
          for (const [group, [offset = 0, ...skips]] of (stream.positions ?? []).entries()) {
            const place =
              codec === "none" ? [offset] : [starts[Math.floor(offset / chunkBytes)] as number, offset % chunkBytes];
            positions[group]?.push(...place, ...skips);
          }
        }
        const entries = tallies.map((tally, group) =>
          message({ 1: packed(positions[group] ?? []), 2: statisticsOf(type, tally) }),
        );
        add(index, indexStreams, streamKinds.index, id, message({ 1: entries }));
      }
      const encodings = encoded.map(({ type, dictionarySize }) => {
        const hasIntegers = !/^(?:record|boolean|int8|float\d+)$/.test(type.kind);
        return message({ 1: dictionarySize !== undefined ? 3 : hasIntegers ? 2 : 0, 2: dictionarySize });
      });
      append(footer, message({ 1: [...indexStreams, ...dataStreams], 2: encodings, 3: zone }));
      const tallies = encoded.map((column) => mergeTallies(column.tallies));
      const bytes = Buffer.concat([index.written, data.written, footer.written]);
      return { bytes, summary: { lengths: [index.length, data.length, footer.length], tallies } };
    },

    async footer(summaries) {
      const [append, out] = [await chunker(), new Output()];
      const statistics = (tallyOf: (id: number) => Tally): Buffer[] =>
        columns.map(({ type }, id) => statisticsOf(type, tallyOf(id)));
      const total = (id: number): Tally => mergeTallies(summaries.map(({ tallies }) => tallies[id] as Tally));
      append(
        out,
        message({ 1: summaries.map(({ tallies }) => message({ 1: statistics((id) => tallies[id] as Tally) })) }),
      );
      const metadataBytes = out.length;
      let offset = magic.length;
      const stripes = summaries.map(({ lengths: [index, data, footer], tallies }) => {
        offset += index + data + footer;
        return message({ 1: offset - index - data - footer, 2: index, 3: data, 4: footer, 5: tallies[0]?.values });
      });
      const types = columns.map(({ type, children }) =>
        message({
          1: kinds.indexOf(type.kind === "timestamptz" ? "timestamp" : (type.kind as Kind)),
          // Spark cannot read ORC's own type for instants.
          ...(type.kind === "timestamptz" && { 7: message({ 1: "orrery.type", 2: type.kind }) }),
          2: children.length > 0 ? packed(children) : undefined,
          ...(type.kind === "record" && { 3: type.fields.map(({ name }) => name) }),
          ...(type.kind === "decimal" && { 5: type.precision, 6: type.scale }),
        }),
      );
      const sizes = { 1: magic.length, 2: offset, 6: total(0).values, 8: groupRows };
      append(out, message({ ...sizes, 3: stripes, 4: types, 7: statistics(total), 11: gregorian, 12: "Orrery" }));
      const compression = { 2: orcCodecs.indexOf(codec), 3: chunkBytes };
      const postscript = message({
        1: out.length - metadataBytes,
        ...compression,
        4: packed([0, 12]),
        5: metadataBytes,
        6: writerVersion,
        8000: magic,
      });
      out.append(postscript);
      out.byte(postscript.length);
      return out.written;
    },
  };
}
