// A bounded local cache of the store's files. A version and a size name bytes that never change, so nothing expires.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SparseFile } from "./cache-file.ts";
import type { FileVersion } from "./volume.ts";

interface Held {
  readonly key: string;
  readonly file: { remove(): void };
  pins: number;
  /** What it counts for against the limit. */
  weight: number;
}

export interface CacheEntry extends Held {
  readonly file: SparseFile;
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
  private readonly entries = new Map<string, Held>();
  private weight = 0;
  private lastErased = 0;
  private readonly pinned = new Set<Held>();
  /** Those that were being read when the cache was emptied. */
  private condemned = new Set<Held>();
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
    const known = this.entries.get(key) as CacheEntry | undefined;
    const entry = known ?? this.create(key, file.size);
    entry.pins++;
    this.pinned.add(entry);
    this.renew(entry);
    if (!known) this.grow(entry, bytesPerEntry);
    return entry;
  }

  unpin(entry: CacheEntry): void {
    if (--entry.pins > 0) return;
    this.pinned.delete(entry);
    this.condemned.delete(entry);
    if (this.isRetired(entry)) this.remove(entry);
  }

  /** Counts a file that was made from cached ones against the limit, and evicts it like them. */
  adopt(path: string, bytes: number, remove: () => void): void {
    const entry = { key: path, file: { remove }, pins: 0, weight: 0 };
    this.renew(entry);
    this.grow(entry, bytes);
    // It may have been made from one of those.
    if (this.condemned.size > 0) this.disown(path);
  }

  /** Empties the cache, once for each erasure. A file that is being read goes with its last reader. */
  forgetErased(lastErased = 0): void {
    if (lastErased <= this.lastErased) return;
    this.lastErased = lastErased;
    this.condemned = new Set(this.pinned);
    for (const entry of this.entries.values()) this.retire(entry);
  }

  touch(path: string): void {
    const entry = this.entries.get(path);
    if (entry) this.renew(entry);
  }

  /** For an adopted file that its maker has removed. */
  disown(path: string): void {
    const entry = this.entries.get(path);
    if (entry) this.retire(entry);
  }

  /** Gives room up, as far as it can without taking a file from a reader. */
  shrinkTo(bytes: number): void {
    for (const oldest of this.entries.values()) {
      if (this.heldBytes <= bytes) return;
      if (oldest.pins === 0) this.retire(oldest);
    }
  }

  private renew(entry: Held): void {
    this.entries.delete(entry.key);
    this.entries.set(entry.key, entry);
  }

  private create(key: string, size: number): CacheEntry {
    const file = new SparseFile(join(this.folder, namePrefix + randomUUID()), size, (bytes) => this.grow(entry, bytes));
    const entry = { key, file, pins: 0, weight: 0 };
    return entry;
  }

  private isRetired(entry: Held): boolean {
    return this.entries.get(entry.key) !== entry;
  }

  private grow(entry: Held, bytes: number): void {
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

  private retire(entry: Held): void {
    this.entries.delete(entry.key);
    this.weight -= entry.weight;
    if (entry.pins === 0) this.remove(entry);
  }

  private remove({ file, weight }: Held): void {
    this.heldBytes -= weight;
    file.remove();
  }
}
