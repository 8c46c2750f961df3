import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { VolumeReader } from "../../volume/volume.ts";
import { readBytes } from "../local-bytes.ts";

/** Would pass for rows of text, and is no page or Bloom filter. */
const garbage = "666,hole\n";

/** Another volume's files as a cluster's cache gives them, but with garbage wherever nothing is fetched. */
export class HoleyVolume implements VolumeReader {
  readonly cached = true;
  /** Each byte counts once until `forget`. */
  fetchedBytes = 0;
  private readonly copies = new Map<string, { path: string; held: Uint8Array }>();

  constructor(
    private readonly source: VolumeReader,
    private readonly folder: string,
  ) {
    mkdirSync(folder, { recursive: true });
  }

  stat = (path) => this.source.stat(path);
  list = (folder) => this.source.list(folder);
  describe = (path) => this.source.describe(path);

  async localPath(file) {
    await this.source.localPath(file);
    return this.copyOf(file).path;
  }

  async fetch(file, ranges) {
    const original = await this.source.localPath(file);
    // Whoever does not wait for the bytes reads garbage.
    await setImmediate();
    const { path, held } = this.copyOf(file);
    const descriptor = openSync(path, "r+");
    for (const { start, end } of ranges) {
      if (!(start >= 0 && start < end && end <= file.size)) throw new Error(`${start}-${end} is not in ${file.path}`);
      if (!held.subarray(start, end).includes(0)) continue;
      for (let at = start; at < end; at++) this.fetchedBytes += 1 - held[at];
      held.fill(1, start, end);
      writeSync(descriptor, readBytes(original, start, end), 0, end - start, start);
    }
    closeSync(descriptor);
  }

  /** Empties every copy and keeps its name, as a cache may between two attempts. */
  forget() {
    for (const { path, held } of this.copies.values()) {
      if (held.includes(1)) writeFileSync(path, Buffer.alloc(held.fill(0).length, garbage));
    }
    this.fetchedBytes = 0;
  }

  private copyOf({ path, version, size }) {
    const key = `${path}\0${version}`;
    if (!this.copies.has(key)) {
      const local = join(this.folder, randomUUID());
      writeFileSync(local, Buffer.alloc(size, garbage));
      this.copies.set(key, { path: local, held: new Uint8Array(size) });
    }
    return this.copies.get(key);
  }
}
