// A statement's trace, summed up by stage for the views of a job.
import type { AttemptTrace, Finding, StatementTrace } from "#lib/history/record.ts";
import type { Stage } from "#lib/plan/job-plan.ts";
import type { StageReport } from "#lib/plan/report.ts";
import { attemptsByStage, criticalPath } from "./critical-path.ts";

export interface StageProfile {
  readonly index: number;
  readonly plan: Stage;
  /** Unset until a vertex has finished. */
  readonly report: StageReport | undefined;
  readonly attempts: readonly AttemptTrace[];
  readonly findings: readonly Finding[];
  readonly state: "waiting" | "running" | "succeeded" | "failed" | "stopped";
  readonly vertices: number;
  readonly finished: number;
  /** The time for which its attempts have run, added up. */
  readonly workMs: number;
}

export interface Profile {
  readonly trace: StatementTrace;
  readonly stages: readonly StageProfile[];
  readonly critical: readonly AttemptTrace[];
  readonly workMs: number;
  /** When it ended, or else the present. */
  readonly end: number;
}

export function runMs({ started, ended }: AttemptTrace, end: number): number {
  return started === undefined ? 0 : (ended ?? end) - started;
}

export function profileOf(trace: StatementTrace, jobEnded: number | undefined): Profile {
  const ended = trace.ended ?? jobEnded;
  // The browser's clock may be behind the cluster's.
  const end = trace.attempts.reduce(
    (last, each) => Math.max(last, each.ended ?? each.started ?? each.ready),
    ended ?? Date.now(),
  );
  const groups = attemptsByStage(trace.plan.stages, trace.attempts);
  const stages = trace.plan.stages.map((plan, index): StageProfile => {
    const [attempts = [], report] = [groups[index], trace.stages[index]];
    const succeeded = attempts.filter(({ state }) => state === "succeeded").length;
    const { vertices, finished } = trace.dealt?.[index] ?? { vertices: plan.vertices, finished: succeeded };
    const has = (state: AttemptTrace["state"]): boolean => attempts.some((each) => each.state === state);
    const unfinished = ended
      ? has("failed")
        ? "failed"
        : "stopped"
      : has("running") || finished > 0
        ? "running"
        : "waiting";
    return {
      ...{ index, plan, attempts, vertices, finished },
      report: finished > 0 ? report : undefined,
      findings: trace.findings.filter(({ stage }) => stage === index),
      state: finished >= vertices ? "succeeded" : unfinished,
      workMs: attempts.reduce((sum, each) => sum + runMs(each, end), 0),
    };
  });
  const workMs = stages.reduce((sum, stage) => sum + stage.workMs, 0);
  return { trace, stages, end, workMs, critical: criticalPath(trace.plan.stages, trace.attempts, end) };
}
