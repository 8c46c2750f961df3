import type { WorkerId } from "#lib/plan/launcher.ts";

/** The workers that have a free slot, in levels of equal load. */
export class FreeWorkers {
  /** The emptiest first. There are few, since workers have few slots. */
  readonly levels: { readonly load: number; readonly workers: Set<WorkerId> }[] = [];
  private readonly homes = new Map<WorkerId, Set<WorkerId>>();

  get size(): number {
    return this.homes.size;
  }

  /** `load` is the share of its slots that are used. */
  set(worker: WorkerId, load: number): void {
    this.homes.get(worker)?.delete(worker);
    if (load >= 1) {
      this.homes.delete(worker);
      return;
    }
    let level = this.levels.find((each) => each.load === load);
    if (!level) {
      level = { load, workers: new Set() };
      this.levels.push(level);
      this.levels.sort((a, b) => a.load - b.load);
    }
    this.homes.set(worker, level.workers.add(worker));
  }
}
