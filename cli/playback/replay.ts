// Compiles a job's script anew, with its recorded parameters, settings and clock, and runs it in a sandbox.
import { present } from "#lib/errors/assert.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { JobRecord, StatementTrace } from "#lib/history/record.ts";
import { defaultAdaptation } from "#lib/plan/job-plan.ts";
import { parseJobs } from "#services/compiler/compile.ts";
import type { Outcome, Sandbox } from "./sandbox.ts";

export interface Played extends Outcome {
  readonly command: string;
  readonly text: string;
  /** Unset in a job with more statements than a record keeps. */
  readonly trace: StatementTrace | undefined;
}

export interface Replay {
  /** Those that succeeded. */
  readonly statements: readonly Played[];
  readonly error?: OrreryError;
}

export async function replay(record: JobRecord, sandbox: Sandbox, signal: AbortSignal): Promise<Replay> {
  const { script, job } = record;
  const { id, priority, tokens, submitted, vc: account } = job;
  const statements: Played[] = [];
  try {
    const sources = parseJobs({ name: script.name, text: script.script, files: script.files }, script.language);
    for (const { syntaxError } of sources) if (syntaxError) throw syntaxError;
    for (const [index, source] of sources.entries()) {
      const near = present(record.statements.findLast((each) => each.index <= index) ?? record.statements[0]);
      const compiled = await source.compile({
        catalog: sandbox.catalog,
        workspace: sandbox.workspace(),
        parameters: new Map(Object.entries(script.parameters ?? {})),
        arguments: script.arguments,
        settings: script.settings,
        layout: near.plan.basis?.layout ?? { workers: 1, partitions: script.partitions },
        now: new Date(near.now),
        job: { id, priority, tokens, submitted, account },
        scriptRun: id,
        endsSession: !script.settings?.session_id && index === sources.length - 1,
        signal,
      });
      const plan = near.plan.adaptation ? { ...compiled, adaptation: defaultAdaptation } : compiled;
      const trace = near.index === index ? near : undefined;
      const text = script.script.slice(source.span.start, source.span.end);
      statements.push({ ...(await sandbox.run(plan, signal)), command: source.command, text, trace });
    }
    return { statements };
  } catch (error) {
    if (signal.aborted) throw error;
    return { statements, error: toOrreryError(error) };
  }
}
