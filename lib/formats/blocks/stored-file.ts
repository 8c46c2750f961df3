import { damagedFile } from "../../errors/codes/data.ts";
import type { ByteRange, FileVersion } from "../../volume/volume.ts";
import type { FileIo } from "../file-io.ts";
import { readBytes } from "../local-bytes.ts";
import { Cursor, Damage, maxBlockBytes, Truncation } from "./bytes.ts";

/** A file of which only what is fetched may be read. */
export interface StoredFile {
  readonly name: string;
  readonly path: string;
  readonly size: number;
  /** The same for the same bytes. */
  readonly key: string;
  fetch(ranges: readonly ByteRange[]): Promise<void>;
}

export function storedFile(file: FileVersion, io: FileIo): StoredFile {
  const name = io.nameOf(file);
  const fetch = (ranges: readonly ByteRange[]): Promise<void> =>
    io.fetch(
      file,
      ranges.filter(({ start, end }) => start < end),
    );
  return { name, path: io.pathOf(file), size: file.size, key: `${name}\0${file.size}\0${file.version}`, fetch };
}

/** The user's error for what a decoder threw. */
export function blamed(error: unknown, name: string, title: string): unknown {
  if (error instanceof Damage) return damagedFile(name, title, error.message);
  const isTooDeep = error instanceof RangeError && /call stack/.test(error.message);
  return isTooDeep ? damagedFile(name, title, "it is nested too deeply") : error;
}

export async function readRange(file: StoredFile, start: number, end: number): Promise<Buffer> {
  if (!(start >= 0 && start <= end && end <= file.size)) throw new Truncation();
  if (end - start > maxBlockBytes) throw new Damage("one of its parts is larger than 512 MB");
  await file.fetch([{ start, end }]);
  return readBytes(file.path, start, end);
}

const firstReadBytes = 2 ** 14;

/** Parses something of unknown length, with more of the file each time that it runs out. */
export async function parseAt<T>(file: StoredFile, start: number, parse: (cursor: Cursor) => T): Promise<T> {
  for (let length = firstReadBytes; ; length *= 8) {
    const end = Math.min(start + length, file.size);
    try {
      return parse(new Cursor(await readRange(file, start, end)));
    } catch (error) {
      if (!(error instanceof Truncation) || end === file.size) throw error;
    }
  }
}

const searchBytes = 2 ** 16;

/** Where the marker is next found, or else the end of the file. */
async function find(file: StoredFile, marker: Uint8Array, from: number): Promise<number> {
  for (let start = from; start < file.size; start += searchBytes) {
    const found = (await readRange(file, start, Math.min(start + searchBytes + marker.length, file.size))).indexOf(
      marker,
    );
    if (found >= 0) return start + found;
  }
  return file.size;
}

export const pieceBytes = 2 ** 22;

export const lineEnds = { marker: Buffer.from("\n"), shift: 1, dataStart: 0 };

/** The first block begins at `dataStart`, and others `shift` bytes after the start of a marker. */
export interface Markers {
  readonly marker: Uint8Array;
  readonly shift: number;
  readonly dataStart: number;
}

/** Where the first block begins that is not before the offset, or else the end of the file. */
export async function blockAt(
  file: StoredFile,
  offset: number,
  { marker, shift, dataStart }: Markers,
): Promise<number> {
  if (offset <= dataStart || offset >= file.size) return Math.max(dataStart, Math.min(offset, file.size));
  return Math.min((await find(file, marker, offset - shift)) + shift, file.size);
}

/** Fetches the blocks that begin in a split, and cuts them into runs. */
export async function cutAtMarkers(file: StoredFile, split: ByteRange, markers: Markers): Promise<ByteRange[]> {
  const cutAt = (offset: number): Promise<number> => blockAt(file, offset, markers);
  await file.fetch([{ start: split.start, end: Math.min(split.end, file.size) }]);
  const [first, last] = [await cutAt(split.start), await cutAt(split.end)];
  await file.fetch([{ start: first, end: last }]);
  const runs: ByteRange[] = [];
  for (let start = first, end = first; start < last; start = end) {
    end = start + pieceBytes < last ? await cutAt(start + pieceBytes) : last;
    runs.push({ start, end });
  }
  return runs;
}

/** Reads a range of a local file a part at a time. */
export class FileCursor extends Cursor {
  constructor(
    private readonly path: string,
    private next: number,
    private readonly last: number,
  ) {
    super(Buffer.alloc(0));
  }

  override get isDone(): boolean {
    return this.left === 0 && this.next === this.last;
  }

  override pass(count: number): void {
    if (count <= this.left) this.skip(count);
    else this.read(count, 0, 0);
  }

  protected override refill(count: number): void {
    if (count > maxBlockBytes) throw new Damage("one of its blocks is larger than 512 MB");
    this.read(0, count, Math.max(count, 2 ** 18));
  }

  private read(passed: number, least: number, most: number): void {
    const start = this.next - this.left + passed;
    if (start + least > this.last) throw new Truncation();
    this.next = Math.min(start + most, this.last);
    const { bytes, view, end } = new Cursor(readBytes(this.path, start, this.next));
    if (end < least) throw new Truncation();
    Object.assign(this, { bytes, view, end, at: 0 });
  }
}
