// What the commands need of the place where scripts run: this process, or a cluster.

import type { Wait } from "#lib/cluster/job.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Source } from "#lib/errors/source.ts";
import type { Assistance, AssistRequest } from "#lib/language/assistance.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { JobProgress, JobState, StageReport } from "#lib/plan/report.ts";
import type { Follow } from "#lib/plan/step.ts";
import type { Settings } from "#lib/session/settings.ts";
import type { ParsedStatement } from "#lib/session/statement.ts";
import type { Dialect } from "#lib/types/forms.ts";
import type { Layout } from "#services/compiler/compile.ts";
import type { ResultSet } from "./embedded/result.ts";

export interface CompileOptions {
  readonly parameters?: ReadonlyMap<string, string> | undefined;
  readonly settings?: Settings | undefined;
  /** The caller applies each statement's `sets` to `settings` once it has succeeded. Otherwise they are those before the script. */
  readonly isInSession?: boolean;
  readonly layout?: Partial<Layout> | undefined;
  /** Set to get only the next step of a continuous job. */
  readonly follow?: Follow | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface RunOptions extends CompileOptions {
  /** A UUID for the job, where the caller needs to know it even if the job fails. */
  readonly id?: string | undefined;
  readonly onProgress?: ((progress: JobProgress) => void) | undefined;
  /** Told what user code prints, and what else the vertices have to say. */
  readonly onNote?: ((message: string) => void) | undefined;
  /** Told now and then what holds a cluster's job up, if anything does. */
  readonly onWait?: ((wait: Wait | undefined) => void) | undefined;
}

export interface JobReport {
  readonly id: string;
  readonly state: JobState;
  /** From the start of compiling to the end of the commit. */
  readonly ms: number;
  /** The files written, from the root. */
  readonly outputs: readonly string[];
  readonly stages: readonly StageReport[];
  /** Readable until `release` is called or the engine closes. */
  readonly results: readonly ResultSet[];
  release(): void;
}

/** The failure of a job that got as far as running. */
export class JobError extends OrreryError {
  stages: readonly StageReport[] = [];
}

export type Statement = ParsedStatement;

export interface Explained {
  readonly command: string;
  readonly plan: JobPlan;
}

/** An engine takes only statements that it has parsed itself. */
export interface Engine<Parsed extends Statement = Statement> {
  parse(source: Source, dialect: Dialect): Promise<Parsed[]>;
  /** Compiles, runs and commits. Whatever goes wrong is thrown as an OrreryError. */
  run(statement: Parsed, options?: RunOptions): Promise<JobReport>;
  /** Of one statement. It runs nothing, and leaves no record. */
  compile(statement: Parsed, options: CompileOptions): Promise<JobPlan>;
  /** Of a whole script. Each statement sees the tables that those before it would have made. */
  explain(statements: readonly Parsed[], options: CompileOptions): AsyncIterable<Explained>;
  /** Throws what `explain` would, or why an output could not be written. */
  check(statements: readonly Parsed[], options: CompileOptions): Promise<void>;
  /** Answers an editor about a script that need not be finished. */
  assist(request: AssistRequest, options: Pick<CompileOptions, "signal">): Promise<Assistance>;
  close(): void;
}
