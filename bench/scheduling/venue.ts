/** A virtual cluster of the benchmark's own, on `orrery up` or on Kubernetes. */
export interface Venue {
  /** Submits an SQL script, and resolves when its submitter can see that it has succeeded. */
  run(script: string): Promise<void>;
  /** The scheduler's, in Prometheus's text form. */
  metrics(): Promise<string>;
}

export const benchVc = "bench";
export const benchTokens = 4;
