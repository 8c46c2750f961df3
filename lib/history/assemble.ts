import { hasEnded } from "../cluster/job.ts";
import { storeTooNew } from "../errors/codes/store.ts";
import { findingsOfJob, findingsOfStatement } from "./findings.ts";
import type { JobRecord, StoredRecord, StoredTrace } from "./record.ts";
import { jobRecordVersion } from "./version.ts";

export function checkRecordVersion(version: number): void {
  if (version > jobRecordVersion) throw storeTooNew("the job's record", version, jobRecordVersion);
}

/** What was last seen running of a job that has ended was stopped by that end. */
function closed(trace: StoredTrace, end: number): StoredTrace {
  if (trace.ended !== undefined) return trace;
  const attempts = trace.attempts.map((each) =>
    each.ended === undefined ? { ...each, state: "discarded" as const, ended: Math.max(end, each.ready) } : each,
  );
  return { ...trace, ended: end, attempts };
}

/** Findings are not stored, so that no job spends time on them and old jobs get the newest. */
export function assembleRecord({ version, job, script, statements, events }: StoredRecord): JobRecord {
  checkRecordVersion(version);
  const traces = statements.map((trace) => (hasEnded(job.state) ? closed(trace, job.ended ?? 0) : trace));
  const record = { job, script, events: events.toSorted((a, b) => a.time - b.time) };
  return {
    version: jobRecordVersion,
    ...record,
    statements: traces.map((trace) => ({ ...trace, findings: findingsOfStatement(trace) })),
    findings: findingsOfJob({ ...record, statements: traces }, Date.now()),
  };
}
