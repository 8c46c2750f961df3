import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ClientOptions, type JobInfo, OrreryClient, type RowsHead } from "#lib/client/index.ts";
import { hasEnded } from "#lib/cluster/job.ts";
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import type { OrreryError } from "#lib/errors/error.ts";
import { placeOf, type Source } from "#lib/errors/source.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { Assistance, AssistRequest } from "#lib/language/assistance.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { type ResultSet, resultSet } from "../embedded/result.ts";
import { Scratch } from "../embedded/scratch.ts";
import {
  type CompileOptions,
  type Engine,
  type Explained,
  JobError,
  type JobReport,
  type RunOptions,
} from "../engine.ts";
import { scriptOf } from "../statement-script.ts";
import { originOf, parseStatements, placeInFile, type RemoteStatement } from "./statements.ts";

const pollMs = { progress: 300, wait: 1000 };
/** How long a cancellation may take to be confirmed, and how often it is tried for a job that is still on its way. */
const cancelling = { forMs: 5000, everyMs: 50 };

/** Nothing is printed until all rows are here, so that a query whose rows are lost on the way can run again. */
async function saveRows({ results }: RowsHead, lines: AsyncIterable<Buffer>, folder: string): Promise<ResultSet[]> {
  mkdirSync(folder, { recursive: true });
  const files = results.map(({ bytes }, at) => ({ descriptor: openSync(join(folder, `${at}`), "w"), left: bytes }));
  try {
    for await (let chunk of lines) {
      for (const file of files) {
        const own = chunk.subarray(0, file.left);
        writeFileSync(file.descriptor, own);
        file.left -= own.length;
        chunk = chunk.subarray(own.length);
      }
    }
  } finally {
    for (const { descriptor } of files) closeSync(descriptor);
  }
  return results.map(({ fields, rowCount: rows, bytes }, output) =>
    resultSet(fields, [{ output, location: join(folder, `${output}`), rows, bytes }]),
  );
}

/** Runs each statement as an interactive job of a cluster. */
export class RemoteEngine implements Engine<RemoteStatement> {
  private readonly client: OrreryClient;
  /** For asides, which must not hold the command up while the cluster is away. */
  private readonly impatient: OrreryClient;
  private readonly scratch: Scratch;

  constructor(options: ClientOptions) {
    this.client = new OrreryClient(options);
    this.impatient = new OrreryClient({ ...options, persistMs: 0 });
    Scratch.sweep();
    this.scratch = new Scratch();
  }

  async parse(source: Source, dialect: Dialect): Promise<RemoteStatement[]> {
    return parseStatements(source, dialect);
  }

  async run(statement: RemoteStatement, options: RunOptions = {}): Promise<JobReport> {
    const { signal, onProgress, onWait } = options;
    if (statement.syntaxError) throw statement.syntaxError;
    if (signal?.aborted) throw cancelled();
    const started = performance.now();
    let id = options.id ?? randomUUID();
    const folder = join(this.scratch.path, id);
    const release = (): void => rmSync(folder, { recursive: true, force: true });

    const onSubmit = (submitted: string): void => {
      id = submitted;
    };
    const leaving = new AbortController();
    const stop = async (): Promise<void> => {
      // A change whose commit came first has succeeded, and is reported so.
      const job = await this.cancel(id);
      if (job?.state !== "Succeeded" || statement.command === "SELECT") leaving.abort();
    };
    signal?.addEventListener("abort", stop);
    const poll = async (): Promise<void> => {
      const job = await this.peek(id);
      if (job) onWait?.(job.waiting);
      if (job?.progress && !job.waiting) onProgress?.(job.progress);
    };
    const polling = (onProgress ?? onWait) && setInterval(poll, onProgress ? pollMs.progress : pollMs.wait);

    try {
      return await this.client.streamQuery(
        { ...scriptOf([statement], statement.span.start, options), origin: originOf(statement), id },
        async (head, lines) => {
          const { outputs, stages } = head.job;
          await this.passOnNotes(head.job, options);
          const ms = performance.now() - started;
          return { id, state: "Succeeded", ms, outputs, stages, results: await saveRows(head, lines, folder), release };
        },
        { signal: leaving.signal, onSubmit },
      );
    } catch (thrown) {
      release();
      const error = placeInFile(toOrreryError(thrown), statement);
      throw await this.withOutcome(error, id, options);
    } finally {
      signal?.removeEventListener("abort", stop);
      clearInterval(polling);
    }
  }

  async compile(statement: RemoteStatement, options: CompileOptions): Promise<JobPlan> {
    try {
      const plans = await this.client.explain(scriptOf([statement], statement.span.start, options), options);
      return present(plans.at(-1), "a plan").plan;
    } catch (error) {
      throw placeInFile(toOrreryError(error), statement);
    }
  }

  async *explain(statements: readonly RemoteStatement[], options: CompileOptions): AsyncIterable<Explained> {
    if (statements.length === 0) return;
    try {
      yield* await this.client.explain(scriptOf(statements, 0, options), options);
    } catch (error) {
      // The statements before the faulty one still have their plans.
      const { place } = toOrreryError(error);
      const faulty = statements.findLastIndex(({ source, span }) => {
        const { line, column } = placeOf(source, span);
        return place && (line < place.line || (line === place.line && column <= place.column));
      });
      if (faulty > 0) yield* this.explain(statements.slice(0, faulty), options);
      throw error;
    }
  }

  async check(statements: readonly RemoteStatement[], options: CompileOptions): Promise<void> {
    if (statements.length > 0) await this.client.check(scriptOf(statements, 0, options), options);
  }

  assist(request: AssistRequest, options: Pick<CompileOptions, "signal">): Promise<Assistance> {
    return this.impatient.assist(request, options);
  }

  close(): void {
    this.scratch.remove();
  }

  private async passOnNotes({ id, hasNotes }: JobInfo, { onNote }: RunOptions): Promise<void> {
    if (!hasNotes || !onNote) return;
    const log = await this.impatient.jobs.logs(id).catch(() => onNote(`see the log of job ${id}`));
    for (const { message, fromScript } of log?.events ?? []) if (fromScript) onNote(message);
  }

  private peek(id: string): Promise<JobInfo | undefined> {
    return this.impatient.jobs.show(id, { signal: AbortSignal.timeout(2000) }).catch(() => undefined);
  }

  private async cancel(id: string): Promise<JobInfo | undefined> {
    const signal = AbortSignal.timeout(cancelling.forMs);
    while (!signal.aborted) {
      const job = await this.impatient.jobs.cancel(id, { signal }).catch(() => undefined);
      if (job) return job;
      await sleep(cancelling.everyMs, undefined, { ref: false });
    }
    return undefined;
  }

  private async withOutcome(error: OrreryError, id: string, options: RunOptions): Promise<OrreryError> {
    const job = await this.peek(id);
    if (job) await this.passOnNotes(job, options);
    if (job && hasEnded(job.state)) return Object.assign(new JobError(error.toFailure()), { stages: job.stages });
    return error.code === cancelled.code ? error.hinting(`the cluster has not confirmed it: see job ${id}`) : error;
  }
}
