import { randomUUID } from "node:crypto";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import { type JobState, omittedIn, type StageReport } from "#lib/plan/report.ts";
import { JobError, type Statement } from "../engine.ts";
import { exitStatus } from "../exit-status.ts";
import { errorJson, reportError } from "../output/errors.ts";
import { jsonText, roundMs } from "../output/json.ts";
import { printReport, type ResultFormat } from "../output/results.ts";
import { note, print } from "../output/streams.ts";
import type { FollowFlags } from "./follow.ts";
import { readScript } from "./script.ts";
import { type JobFlags, type Session, throwFirstSyntaxError, withScript } from "./session.ts";

interface RunFlags extends JobFlags, FollowFlags {
  readonly json?: boolean;
  readonly format: ResultFormat;
}

/** The jobs of one file, taken together. */
class RunSummary {
  /** That of the latest job. */
  id: string = randomUUID();
  ms = 0;
  readonly outputs = new Set<string>();
  readonly stages: StageReport[] = [];
  error: OrreryError | undefined;

  toJSON(): object {
    const { id, ms, outputs, stages, error } = this;
    const state: JobState = !error ? "Succeeded" : error.code === cancelled.code ? "Cancelled" : "Failed";
    return {
      id,
      state,
      ms: roundMs(ms),
      outputs: [...outputs],
      stages,
      ...omittedIn(stages),
      error: error && errorJson(error),
    };
  }
}

async function runAll(
  session: Session,
  jobs: readonly Statement[],
  flags: RunFlags,
  summary: RunSummary,
): Promise<number> {
  throwFirstSyntaxError(jobs);
  for (const job of jobs) {
    summary.id = randomUUID();
    const started = performance.now();
    const report = await session.run(job, summary.id).finally(() => {
      summary.ms += performance.now() - started;
    });
    summary.id = report.id;
    for (const path of report.outputs) summary.outputs.add(path);
    summary.stages.push(...report.stages);
    const { rowsSkipped, valuesNulled } = omittedIn(report.stages);
    if (rowsSkipped !== undefined)
      note(`in all, silent skipped ${rowsSkipped} row(s) and made ${valuesNulled} value(s) null`);
    if (!flags.json) await printReport(job.command, report, flags.format, session.signal);
    report.release();
  }
  return exitStatus.ok;
}

export async function run(file: string, flags: RunFlags): Promise<number> {
  if (flags.follow ?? flags.drain ?? flags.close ?? flags.name ?? flags.lookup)
    return (await import("./follow.ts")).follow(file, flags);
  const summary = new RunSummary();
  const fail = (error: unknown): Promise<number> => {
    summary.error = toOrreryError(error);
    if (error instanceof JobError) summary.stages.push(...error.stages);
    return reportError(error);
  };
  const status = await readScript(file)
    .then((script) => withScript(script, flags, (session, jobs) => runAll(session, jobs, flags, summary).catch(fail)))
    .catch(fail);
  if (flags.json) await print(`${jsonText(summary)}\n`);
  return status;
}
