// A bounded local cache of the store's files. A version and a size name bytes that never change, so nothing expires.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SparseFile } from "./cache-file.ts";
import type { FileVersion } from "./volume.ts";

export interface CacheEntry {
  readonly key: string;
  readonly file: SparseFile;
  pins: number;
  /** What it counts for against the limit. */
  weight: number;
}

/** So that the number of entries is bounded too. */
const bytesPerEntry = 4096;
const namePrefix = "cached-";

export function contentKey({ version, size }: FileVersion): string {
  return `${size} ${version}`;
}

/** Holds at most `limitBytes`, beside what running readers have pinned. */
export class FileCache {
  readonly folder: string;
  /** The least recently used comes first. An entry that is not here is retired, and goes with its last pin. */
  private readonly entries = new Map<string, CacheEntry>();
  private weight = 0;
  /** All that is on the disk, with the retired entries that are still pinned. */
  heldBytes = 0;

  constructor(
    folder: string,
    private readonly limitBytes: number,
  ) {
    mkdirSync(folder, { recursive: true });
    this.folder = realpathSync(folder);
    // Which blocks an earlier process held is unknown.
    for (const name of readdirSync(folder)) if (name.startsWith(namePrefix)) rmSync(join(folder, name));
  }

  pin(file: FileVersion): CacheEntry {
    const key = contentKey(file);
    const known = this.entries.get(key);
    const entry = known ?? this.create(key, file.size);
    entry.pins++;
    this.entries.delete(key);
    this.entries.set(key, entry);
    if (!known) this.grow(entry, bytesPerEntry);
    return entry;
  }

  unpin(entry: CacheEntry): void {
    if (--entry.pins === 0 && this.isRetired(entry)) this.remove(entry);
  }

  /** Gives room up, as far as it can without taking a file from a reader. */
  shrinkTo(bytes: number): void {
    for (const oldest of this.entries.values()) {
      if (this.heldBytes <= bytes) return;
      if (oldest.pins === 0) this.retire(oldest);
    }
  }

  private create(key: string, size: number): CacheEntry {
    const file = new SparseFile(join(this.folder, namePrefix + randomUUID()), size, (bytes) => this.grow(entry, bytes));
    const entry = { key, file, pins: 0, weight: 0 };
    return entry;
  }

  private isRetired(entry: CacheEntry): boolean {
    return this.entries.get(entry.key) !== entry;
  }

  private grow(entry: CacheEntry, bytes: number): void {
    const isRetired = this.isRetired(entry);
    if (isRetired && entry.pins === 0) return;
    entry.weight += bytes;
    this.heldBytes += bytes;
    if (isRetired) return;
    this.weight += bytes;
    // A pinned entry is retired like any other. Else a huge file that always has a reader would only ever grow.
    for (const oldest of this.entries.values()) {
      if (this.weight <= this.limitBytes) break;
      this.retire(oldest);
    }
  }

  private retire(entry: CacheEntry): void {
    this.entries.delete(entry.key);
    this.weight -= entry.weight;
    if (entry.pins === 0) this.remove(entry);
  }

  private remove({ file, weight }: CacheEntry): void {
    this.heldBytes -= weight;
    file.remove();
  }
}
