// A few row groups of a large file, as a file of their own. The kernel spends 12 µs on each group that it skips, in each scan.
import { closeSync, openSync, readSync, writeSync } from "node:fs";
import QuickLru from "quick-lru";
import { present } from "../../errors/assert.ts";
import type { ByteRange, FileVersion } from "../../volume/volume.ts";
import type { FileIo } from "../file-io.ts";
import { chunksOf } from "./chunks.ts";
import { type Footer, keyOf } from "./footers.ts";
import { endingWith } from "./merge.ts";
import { magic, writtenFooter } from "./metadata.ts";
import { decodeStruct, type Struct } from "./thrift.ts";

/** Copying this much takes as long as skipping one group. */
const bytesPerSkip = 2 ** 14;
const leastGroups = 64;
const mostBytes = 2 ** 26;

const decoded = new QuickLru<string, Struct>({ maxSize: 8 });
/** Reused, as faulting in new memory takes longer than the copy. */
const passing = Buffer.allocUnsafeSlow(2 ** 17);

/** The groups that hold exactly these rows, if there are such. */
function groupsIn({ rowGroups }: Footer, stretches: readonly { from: number; to: number }[]): Set<number> | undefined {
  const groups = new Set<number>();
  let [end, rows] = [0, 0];
  for (const [group, count] of rowGroups.entries()) {
    end += count;
    if (!stretches.some(({ from, to }) => from <= end - count && end <= to)) continue;
    groups.add(group);
    rows += count;
  }
  return rows === stretches.reduce((sum, { from, to }) => sum + to - from, 0) ? groups : undefined;
}

/** Its path, where making it pays. The chunks must have been fetched. They keep their offsets, so the file has holes. */
export function excerptOf(
  file: FileVersion,
  footer: Footer,
  stretches: readonly { from: number; to: number }[],
  leaves: ReadonlySet<number>,
  io: FileIo,
): string | undefined {
  const groups = footer.rowGroups.length >= leastGroups && footer.chunks.length > 0 && groupsIn(footer, stretches);
  if (!groups) return undefined;
  const chunks: ByteRange[] = chunksOf(footer.chunks, (group, leaf) => groups.has(group) && leaves.has(leaf));
  const skips = stretches.length * (footer.rowGroups.length - groups.size);
  if (chunks.reduce((sum, { start, end }) => sum + end - start, 0) > Math.min(mostBytes, skips * bytesPerSkip)) return;

  const [source, key, path] = [io.pathOf(file), keyOf(io.nameOf(file), file), io.temporaryPath()];
  if (!decoded.has(key)) decoded.set(key, decodeStruct(writtenFooter(source, file.size)));
  const [descriptor, original] = [openSync(path, "w"), openSync(source, "r")];
  const write = (bytes: Uint8Array, at: number): void => {
    for (let done = 0; done < bytes.length; )
      done += writeSync(descriptor, bytes, done, bytes.length - done, at + done);
  };
  try {
    write(Buffer.from(magic), 0);
    for (const { start, end } of chunks) {
      for (let at = start; at < end; at += passing.length)
        write(passing.subarray(0, readSync(original, passing, 0, Math.min(passing.length, end - at), at)), at);
    }
    write(endingWith(present(decoded.get(key)), groups), footer.dataEnd);
  } finally {
    closeSync(descriptor);
    closeSync(original);
  }
  return path;
}
