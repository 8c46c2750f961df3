import type { FileVersion } from "../volume/volume.ts";
import type { JobPlan, Stage } from "./job-plan.ts";
import type { OutputPart } from "./output.ts";

/** For each of a plan's outputs, the winning attempts' parts in vertex order. */
export type OutputParts = readonly (readonly OutputPart[])[];

/** The port through which a job manager publishes all of its job's outputs and catalog changes, or none. */
export interface Committer {
  /** A cancellation that comes after the commit is recorded has no effect. */
  commit(parts: OutputParts, signal: AbortSignal | undefined): Promise<void>;
}

export function filesScannedBy(stage: Stage): FileVersion[] {
  return stage.inputs.flatMap((input) => (input.kind === "files" ? input.scan.files : []));
}

/** Whether a job does more than return rows. */
export function changesStore(plan: JobPlan): boolean {
  return plan.catalogChanges.length > 0 || plan.outputs.some(({ target }) => target.kind !== "result");
}
