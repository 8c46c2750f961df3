// An operator's input, kept so that the code can read it at its own pace, and any group again. Most of a large one lies in a file.
import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import QuickLru from "quick-lru";
import { present } from "#lib/errors/assert.ts";
import type { FileIo } from "#lib/formats/file-io.ts";
import { type Packed, pack } from "#lib/kernel/vectors/pack.ts";
import { Vector } from "#lib/kernel/vectors/vector.ts";
import { type Crossing, wireType } from "#lib/user-code/plan.ts";
import { decode } from "../values/decode.ts";

interface Saved {
  readonly columns: readonly Packed[];
  /** The rows at which a group begins. */
  readonly starts: Uint16Array;
}

/** The rows from `first` up to `end`. */
export class Batch {
  private readonly decoded: unknown[][] = [];

  constructor(
    readonly first: number,
    readonly end: number,
    readonly saved: Saved,
    private readonly crossings: readonly Crossing[],
  ) {}

  column(position: number): unknown[] {
    this.decoded[position] ??= decode(present(this.saved.columns[position]), present(this.crossings[position]));
    return this.decoded[position];
  }
}

const memoryBytes = 2 ** 24;

export class Spool {
  rows = 0;
  private readonly index: { first: number; end: number; held?: Buffer; position: number; bytes: number }[] = [];
  private readonly recent = new QuickLru<number, Batch>({ maxSize: 2 });
  private latest: Batch | undefined;
  private file: { readonly path: string; readonly descriptor: number } | undefined;
  private bytes = 0;

  constructor(
    private readonly crossings: readonly Crossing[],
    private readonly io: FileIo,
  ) {}

  /**
   * The query gives the columns, and at `keys.at` among them the keys, which are not kept. If it is sorted by their hash,
   * this returns false where two keys share one, so that their rows may be mixed.
   */
  async fill(
    select: string,
    keys: { readonly at: number; readonly crossings: readonly Crossing[]; readonly isHashed?: boolean },
  ): Promise<boolean> {
    const last: unknown[] = [];
    let [lastHash, isSound] = [undefined as bigint | undefined, true];
    // Sorted strings lie scattered, and a copy puts each batch's side by side.
    const items = this.crossings
      .toSpliced(keys.at, 0, ...keys.crossings)
      .map(({ type }, at) => (wireType(type).kind === "text" ? `#${at + 1} || ''` : `#${at + 1}`));
    if (keys.isHashed) items.push(`#${items.length + 1}`);
    await this.io.kernel.stream(`SELECT ${items.join(", ") || "true"} FROM (${select})`, ({ chunk, rowCount }) => {
      const packed = (position: number, { type }: Crossing): Packed =>
        pack(Vector.of(chunk, position), wireType(type), 0, rowCount);
      const begins = new Uint8Array(rowCount);
      for (const [key, crossing] of keys.crossings.entries()) {
        const values = decode(packed(keys.at + key, crossing), crossing);
        for (let row = 0, before = last[key]; row < rowCount; before = values[row++])
          if (values[row] !== before) begins[row] = 1;
        last[key] = values.at(-1);
      }
      const starts: number[] = [];
      for (let row = 0; row < rowCount; row++) if (begins[row]) starts.push(row);
      if (keys.isHashed) {
        const { buffer, byteOffset } = Vector.of(chunk, items.length - 1).rows(8, 0, rowCount);
        const hashes = new BigUint64Array(buffer, byteOffset, rowCount);
        isSound &&= starts.every((row) => hashes[row] !== (row > 0 ? hashes[row - 1] : lastHash));
        lastHash = hashes.at(-1);
      }
      const columns = this.crossings.map((crossing, at) =>
        packed(at < keys.at ? at : at + keys.crossings.length, crossing),
      );
      this.keep(serialize({ columns, starts: new Uint16Array(starts) } satisfies Saved), rowCount);
    });
    return isSound;
  }

  batchAt(row: number): Batch {
    if (this.latest && row >= this.latest.first && row < this.latest.end) return this.latest;
    let [low, high] = [0, this.index.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (row < present(this.index[middle]).end) high = middle;
      else low = middle + 1;
    }
    this.latest = this.recent.get(low) ?? this.load(low);
    return this.latest;
  }

  /** Where each group ends. Without keys, all rows are one. */
  *groupEnds(): Iterable<number> {
    for (const { first } of this.index) {
      for (const start of this.batchAt(first).saved.starts) if (first + start > 0) yield first + start;
    }
    if (this.rows > 0) yield this.rows;
  }

  /** Leaves it empty. */
  clear(): void {
    [this.rows, this.bytes, this.index.length] = [0, 0, 0];
    if (!this.file) return;
    closeSync(this.file.descriptor);
    rmSync(this.file.path);
    this.file = undefined;
  }

  private keep(saved: Buffer, rows: number): void {
    const entry = { first: this.rows, end: this.rows + rows, position: this.bytes, bytes: saved.length };
    this.rows += rows;
    this.bytes += saved.length;
    if (!this.file && this.bytes <= memoryBytes) return void this.index.push({ ...entry, held: saved });
    if (!this.file) {
      const path = this.io.temporaryPath();
      this.file = { path, descriptor: openSync(path, "wx+") };
      [entry.position, this.bytes] = [0, saved.length];
    }
    writeFileSync(this.file.descriptor, saved);
    this.index.push(entry);
  }

  private load(number: number): Batch {
    const { first, end, held, position, bytes } = present(this.index[number]);
    const saved = held ?? Buffer.allocUnsafeSlow(bytes);
    if (!held) readSync(present(this.file).descriptor, saved, 0, bytes, position);
    const batch = new Batch(first, end, deserialize(saved), this.crossings);
    this.recent.set(number, batch);
    return batch;
  }
}
