import type { JobCommit } from "#lib/cluster/job.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { JobOutput, OutputPart } from "#lib/plan/output.ts";

/** What the job manager and the vertex lend to the compiler, which may not import them. */
export interface Runtime {
  /** Runs the plan in this process. Its parts are files in `folder`. */
  run(plan: JobPlan, workspace: Workspace, folder: string, signal: AbortSignal): Promise<OutputParts>;
  /** Undefined for a part that the store does not get. */
  bytesToStore(part: OutputPart, target: JobOutput["target"]): AsyncIterable<Buffer> | undefined;
  changesOf(plan: JobPlan, parts: OutputParts): Pick<JobCommit, "catalogChanges" | "tableWrites" | "tableFiles">;
}
