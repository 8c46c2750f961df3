// Which bytes of a Parquet file a scan needs.
import { present } from "../../errors/assert.ts";
import type { ByteRange } from "../../volume/volume.ts";
import { type Metadata, magic } from "./metadata.ts";

/** For each column chunk in the order of the file: its start, end, row group and leaf column. */
export type ChunkMap = Float64Array;

const entryLength = 4;

/** Empty where chunks overlap or lie outside the data, so that such a file is fetched whole. */
export function chunkMapOf({ rowGroups }: Metadata, dataEnd: number): ChunkMap {
  const entries = rowGroups
    .flatMap(({ chunks }, group) => chunks.map(({ start, end }, leaf) => ({ start, end, group, leaf })))
    .sort((a, b) => a.start - b.start);
  const map = new Float64Array(entries.length * entryLength);
  for (const [index, { start, end, group, leaf }] of entries.entries()) {
    if (!(start >= magic.length && start <= end && end <= (entries[index + 1]?.start ?? dataEnd))) {
      return new Float64Array();
    }
    map.set([start, end, group, leaf], index * entryLength);
  }
  return map;
}

export function chunksOf(map: ChunkMap, wanted: (group: number, leaf: number) => boolean): ByteRange[] {
  const ranges: ByteRange[] = [];
  for (let at = 0; at < map.length; at += entryLength) {
    if (wanted(present(map[at + 2]), present(map[at + 3])))
      ranges.push({ start: present(map[at]), end: present(map[at + 1]) });
  }
  return ranges;
}

/**
 * All of the file but the chunks that are not wanted. The kernel believes whatever it finds in place of a Bloom filter
 * or a page index, so those must never be holes. Only the magic that begins a file or a partition is left out too.
 */
export function neededRanges(
  map: ChunkMap,
  size: number,
  wanted: (group: number, leaf: number) => boolean,
): ByteRange[] {
  const ranges: ByteRange[] = [];
  let [start, holdsChunk] = [0, false];
  for (let at = 0; at < map.length; at += entryLength) {
    if (wanted(present(map[at + 2]), present(map[at + 3]))) holdsChunk = true;
    else {
      const end = present(map[at]);
      if (end - start > (holdsChunk ? 0 : magic.length)) ranges.push({ start, end });
      [start, holdsChunk] = [present(map[at + 1]), false];
    }
  }
  return [...ranges, { start, end: size }];
}

/** What it takes to read some leaf columns of the rows `from` up to `to`. */
export function rangesOf(
  { chunks, rowGroups }: { readonly chunks: ChunkMap; readonly rowGroups: readonly number[] },
  size: number,
  { from, to }: { readonly from: number; readonly to: number },
  leaves: ReadonlySet<number>,
): ByteRange[] {
  let end = 0;
  const isRead = rowGroups.map((rows) => {
    end += rows;
    return end > from && end - rows < to;
  });
  return neededRanges(chunks, size, (group, leaf) => isRead[group] === true && leaves.has(leaf));
}
