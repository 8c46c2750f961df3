// A ScopeJob's status, from what the metadata and the job manager say. Its size does not depend on the job's.
import type { JobSummary } from "#lib/cluster/job.ts";
import type { Demand } from "#lib/cluster/scheduler-api.ts";
import type { Failure } from "#lib/errors/error.ts";
import { condition, timestampOf } from "../resources/definition.ts";
import type { ScopeJobStatus } from "../resources/scope-job.ts";

const maxTextLength = 2000;

/** A status without its conditions. */
export type Standing = Omit<ScopeJobStatus, "conditions"> &
  Required<Pick<ScopeJobStatus, "phase" | "reason" | "message">>;

export interface LiveJob {
  readonly demand: Demand | undefined;
  readonly tokens: number | undefined;
  readonly timeoutSeconds: number;
}

/** SYNTAX_ERROR becomes SyntaxError. */
function reasonOf(code: string): string {
  return code.toLowerCase().replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
}

export function failedWith({ code, message, hint, place }: Failure): Standing {
  const at = place ? `line ${place.line}, column ${place.column} of ${place.file}: ` : "";
  const text = `${at}${message}${hint ? ` (${hint})` : ""}${place ? `\n${place.lineText.trim()}` : ""}`;
  return { phase: "Failed", reason: reasonOf(code), message: text };
}

function verdictOn({ state, error, waiting }: JobSummary, { demand }: LiveJob): Standing {
  if (state === "Succeeded") return { phase: state, reason: state, message: "the job is committed" };
  if (error) return { ...failedWith(error), phase: state };
  const phase = state === "Running" && !demand?.progress ? "Compiling" : state;
  if (waiting) return { phase, reason: waiting.reason, message: waiting.message };
  return { phase, reason: phase, message: `the job is ${phase.toLowerCase()}` };
}

export function standingOf(job: JobSummary, live: LiveJob, before: ScopeJobStatus | undefined): Standing {
  const { id, started, ended, waiting, outputs } = job;
  const { progress } = live.demand ?? {};
  const verdict = verdictOn(job, live);
  // A new leader, or a new job manager, knows of no plan for a moment.
  const isSilent = verdict.phase === "Compiling" && before?.phase === "Running";
  const deadline = ended ? undefined : (waiting?.until ?? (started && started + 1000 * live.timeoutSeconds));
  const time = (ms: number | undefined): string | undefined => (ms && ms < Infinity ? timestampOf(ms) : undefined);
  const { steps, rows, lateRows, watermark } = job.continuous?.tally ?? {};
  return {
    ...(isSilent ? { ...(waiting ? verdict : (before as Standing)), phase: "Running" } : verdict),
    ...{ jobId: id, deadline: time(deadline), startTime: time(started), completionTime: time(ended) },
    ...{ steps, rows, lateRows, watermark: time(watermark) },
    tokens: ended ? undefined : live.tokens,
    vertices: ended ? undefined : progress ? `${progress.finishedVertices}/${progress.vertices}` : before?.vertices,
    outputs: outputs.length > 0 ? outputs.map((path) => path.slice(0, maxTextLength)) : undefined,
  };
}

export function statusOf(standing: Standing, before: ScopeJobStatus | undefined, now: number): ScopeJobStatus {
  const { phase, reason, startTime } = standing;
  const message = standing.message.slice(0, maxTextLength);
  const outcome =
    phase === "Succeeded" ? "Complete" : phase === "Failed" || phase === "Cancelled" ? "Failed" : undefined;
  const admitted = startTime ? { reason: "Admitted", message: "the job has had a token" } : { reason, message };
  const conditions = [
    { type: "Admitted", holds: Boolean(startTime), ...admitted },
    ...(outcome ? [{ type: outcome, holds: true, reason, message }] : []),
  ].map((each) => condition(before?.conditions, each, now));
  const completionTime = outcome && (standing.completionTime ?? timestampOf(now));
  // As the API server returns it, so that the two can be compared.
  return JSON.parse(JSON.stringify({ ...standing, message, completionTime, conditions }));
}
