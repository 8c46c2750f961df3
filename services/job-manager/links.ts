import type { WorkerId } from "#lib/plan/launcher.ts";

const complaintsPerWorker = 2;
const cutOffMs = 30_000;

/** Keeps a job on one side of a network partition. Running a producer again on the far side would help nobody. */
export class BrokenLinks {
  private readonly complaints = new Map<WorkerId, number>();
  private readonly cutOffUntil = new Map<WorkerId, number>();

  cutOff(now: number): WorkerId[] {
    return [...this.cutOffUntil].flatMap(([worker, until]) => (until > now ? worker : []));
  }

  /** Returns the worker to leave from now on, if there is one: the end that has been in more broken links. */
  broke(reader: WorkerId | undefined, holder: WorkerId | undefined, now: number): WorkerId | undefined {
    if (reader === undefined || holder === undefined || reader === holder) return undefined;
    // Leaving both ends would leave the job with neither side.
    if (this.cutOff(now).some((worker) => worker === reader || worker === holder)) return undefined;
    const countOf = (worker: WorkerId): number => this.complaints.get(worker) ?? 0;
    for (const end of [reader, holder]) this.complaints.set(end, countOf(end) + 1);
    const blamed = countOf(reader) > countOf(holder) ? reader : holder;
    if (countOf(blamed) < complaintsPerWorker) return undefined;
    this.cutOffUntil.set(blamed, now + cutOffMs);
    return blamed;
  }

  /** Its death explains all that. */
  forget(worker: WorkerId): void {
    this.complaints.delete(worker);
    this.cutOffUntil.delete(worker);
  }
}
