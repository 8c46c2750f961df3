// Copies of Parquet files in the kernel's own format, which it scans two to four times as fast. They are only a cache.

import { statSync } from "node:fs";
import QuickLru from "quick-lru";
import { OrreryError } from "../../../errors/error.ts";
import { systemCode } from "../../../errors/system.ts";
import type { KernelPool } from "../../../kernel/pool.ts";
import type { FileCache } from "../../../volume/cache.ts";
import type { ByteRange, FileVersion } from "../../../volume/volume.ts";
import { rangesOf } from "../chunks.ts";
import { type Footer, renamedParquet } from "../footers.ts";
import { type Chore, Chores } from "./chores.ts";
import { type Copy, Shelf } from "./shelf.ts";
import { allColumns, type ColumnMask, covers, maskOf, positionsIn, type Slab, slabsOf } from "./slabs.ts";

/** The local bytes of a file. They are read for no job, so nothing more can be fetched. */
export interface Original {
  readonly path: string;
  holds(ranges: readonly ByteRange[]): boolean;
  release(): void;
}

/** What differs between a plain folder and a worker's cache. */
export interface CopySite {
  readonly folder: string;
  kernels(): KernelPool;
  /** Names the file's bytes. Undefined for a file that gets no copy. */
  contentOf(file: FileVersion): string | undefined;
  open(file: FileVersion): Original | undefined;
  /** Set where copies compete with other files for room. */
  readonly cache?: Pick<FileCache, "adopt" | "touch" | "disown">;
}

export const decodedTable = "decoded";

/** One read may be all that there will be. */
const readsWorthIdleTime = 2;
/** By then the reads have lost about as much time as decoding takes. */
const readsWorthBusyTime = 32;

interface Demand {
  reads: number;
  columns: ColumnMask;
  hasFailed?: true;
}

export class DecodedCopies {
  readonly shelf: Shelf;
  readonly chores = new Chores();
  private readonly demands = new QuickLru<string, Demand>({ maxSize: 10_000 });

  constructor(private readonly site: CopySite) {
    this.shelf = new Shelf(site.folder, (path) => site.cache?.disown(path));
  }

  slabsOf(file: FileVersion, footer: Footer): Slab[] {
    return this.site.contentOf(file) === undefined ? [] : slabsOf(footer);
  }

  find(file: FileVersion, slab: Slab, columns: ColumnMask): Copy | undefined {
    const found = this.copiesOf(file, slab).find((copy) => covers(copy.columns, columns));
    if (found) this.site.cache?.touch(found.path);
    return found;
  }

  /** Counts a read of a slab's Parquet. True if it is now to be decoded, for which the caller must fetch all its rows. */
  noteRead(file: FileVersion, footer: Footer, slab: Slab, columns: ColumnMask): boolean {
    const key = `${this.site.contentOf(file)} ${slab.from}`;
    const demand = this.demands.get(key) ?? { reads: 0, columns: 0n };
    this.demands.set(key, demand);
    demand.columns |= columns;
    if (++demand.reads < readsWorthIdleTime || demand.hasFailed) return false;
    const run: Chore["run"] = async (signal) => {
      const isDone = await this.decode(file, footer, slab, demand.columns, signal);
      if (isDone) this.demands.delete(key);
      else if (!signal.aborted) demand.hasFailed = true;
    };
    this.chores.add(key, { isUrgent: demand.reads >= readsWorthBusyTime, run });
    return true;
  }

  async decodeWhole(file: FileVersion, footer: Footer, signal: AbortSignal | undefined): Promise<void> {
    for (const slab of this.slabsOf(file, footer)) await this.decode(file, footer, slab, allColumns, signal);
  }

  /** For when a query that read the file has failed. */
  distrust(file: FileVersion): void {
    for (const { path } of this.shelf.copiesOf(this.site.contentOf(file) ?? "")) this.shelf.remove(path);
  }

  private copiesOf(file: FileVersion, { from, to }: Slab): Copy[] {
    return this.shelf.copiesOf(this.site.contentOf(file) ?? "").filter((copy) => copy.from === from && copy.to === to);
  }

  /** False if it failed. That harms nobody, as on a disk that is full or may only be read. */
  private async decode(
    file: FileVersion,
    footer: Footer,
    slab: Slab,
    wanted: ColumnMask,
    signal: AbortSignal | undefined,
  ): Promise<boolean> {
    const [content, original] = [this.site.contentOf(file), this.site.open(file)];
    if (content === undefined || !original) return true;
    try {
      const earlier = this.copiesOf(file, slab).map(({ columns }) => columns);
      const positions = positionsIn(
        earlier.reduce((all, columns) => all | columns, wanted),
        footer,
      ).filter((at) => original.holds(rangesOf(footer, file.size, slab, new Set(footer.columns[at]?.leaves))));
      const columns = maskOf(positions);
      if (columns === 0n || earlier.some((held) => covers(held, columns))) return true;
      const rows = `SELECT ${positions.map((at) => `p${at}`).join(", ")} FROM ${renamedParquet([original.path], footer)}
        WHERE file_row_number >= ${slab.from} AND file_row_number < ${slab.to}`;
      await this.write(rows, original.path, signal, (draft) => this.shelf.add(draft, content, slab, columns));
      return true;
    } catch (error) {
      if (error instanceof OrreryError || systemCode(error)) return false;
      throw error;
    } finally {
      original.release();
    }
  }

  private async write(
    rows: string,
    source: string,
    signal: AbortSignal | undefined,
    place: (draft: string) => string,
  ): Promise<void> {
    const draft = this.shelf.newDraft();
    try {
      await this.site.kernels().use([source], signal, (kernel) => kernel.saveAsDatabase(draft, decodedTable, rows));
      const path = place(draft);
      this.site.cache?.adopt(path, statSync(path).size, () => this.shelf.remove(path));
    } finally {
      this.shelf.remove(draft);
    }
  }
}
