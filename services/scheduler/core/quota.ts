// What the scheduling core knows of virtual clusters and jobs.
import type { JobSummary } from "#lib/cluster/job.ts";

/** Tokens of different sizes are lent by what they take up. */
export interface Size {
  readonly cpu: number;
  readonly memory: number;
}

export interface Quota {
  readonly tokens: number;
  readonly maxTokens: number;
  /** How many interactive queries hold a token at once. */
  readonly queries: number;
  readonly size: Size;
}

export interface Quotas {
  /** A virtual cluster that is not here runs nothing. */
  readonly byVc: ReadonlyMap<string, Quota>;
  /** What there is to lend from. Guarantees hold even where they add up to more. */
  readonly capacity: Size;
}

export function byUrgency(a: Pick<JobSummary, "priority" | "submitted">, b: typeof a): number {
  return (b.priority ?? 0) - (a.priority ?? 0) || a.submitted - b.submitted;
}
