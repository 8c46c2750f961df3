// Keeps a worker's files below a limit at which it would be evicted, with all the output that it holds.
import { diskFull, vertexTooLarge } from "#lib/errors/codes/job.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import type { FileCache } from "#lib/volume/cache.ts";
import { type Brake, bytesUnder, keepChecking, sizeText } from "../usage.ts";

/** The rest is for what is written between two looks. */
export const usableShare = 0.9;
/** With less than this taken by others, no other worker would have much more room. */
const crowdedShare = 0.1;

export class Disk {
  private readonly usable: number;
  /** Folders of running attempts, and those of ended ones with their sizes. */
  private readonly running = new Map<string, Brake>();
  private readonly kept = new Map<string, number>();
  private stopChecking: (() => void) | undefined;

  constructor(
    private readonly scratch: string,
    private readonly cache: FileCache,
    private readonly limitBytes = Infinity,
  ) {
    this.usable = usableShare * limitBytes;
  }

  /** While the disk is too full, pulls the brake of the attempt that has written most. */
  async watching<T>(folder: string, brake: Brake, work: () => Promise<T>): Promise<T> {
    if (this.limitBytes === Infinity) return work();
    this.running.set(folder, brake);
    this.stopChecking ??= keepChecking(
      () => this.relieve(),
      (error) => {
        for (const each of this.running.values()) each.pull(error);
      },
    );
    try {
      return await work();
    } finally {
      this.running.delete(folder);
      if (this.running.size === 0) {
        this.stopChecking?.();
        this.stopChecking = undefined;
      }
    }
  }

  /** Throws unless there is room for the files of an attempt that has ended, which then count until they are let go. */
  keep(folder: string): void {
    if (this.limitBytes === Infinity) return;
    if (!this.fits(0)) throw this.shortage(folder);
    this.kept.set(folder, bytesUnder(folder));
  }

  letGo(folder: string): void {
    this.kept.delete(folder);
  }

  /** Throws unless this much more fits. */
  makeRoom(bytes: number): void {
    if (this.limitBytes < Infinity && !this.fits(bytes)) throw this.shortage(this.largest());
  }

  private fits(extra: number): boolean {
    const { cache } = this;
    const files = bytesUnder(this.scratch, (path) => (path === cache.folder ? 0 : this.kept.get(path)));
    cache.shrinkTo(this.usable - files - extra);
    return files + extra + cache.heldBytes <= this.usable;
  }

  private relieve(): void {
    const folder = this.fits(0) ? undefined : this.largest();
    if (folder !== undefined) this.running.get(folder)?.pull(this.shortage(folder));
  }

  private largest(): string | undefined {
    const sizes = [...this.running.keys()].map((folder) => ({ folder, bytes: bytesUnder(folder) }));
    return sizes.sort((a, b) => b.bytes - a.bytes)[0]?.folder;
  }

  private shortage(own: string | undefined): OrreryError {
    const neighbours = [...this.running.keys()].filter((folder) => folder !== own).map((folder) => bytesUnder(folder));
    const others = [...this.kept.values(), ...neighbours].reduce((total, bytes) => total + bytes, 0);
    const limit = sizeText(this.limitBytes);
    return others > crowdedShare * this.limitBytes
      ? diskFull(limit, sizeText(others))
      : vertexTooLarge(limit).hinting("raise the virtual cluster's tokenSize.disk, or the job's partitions");
  }
}
