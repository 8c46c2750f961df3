// The scripts that the console runs in a folder. As on the command line, each statement of one is a job.
import { randomUUID } from "node:crypto";
import type { Input, RowsHead } from "#lib/api/routes.ts";
import type { JobInfo } from "#lib/cluster/job.ts";
import { alreadyExists } from "#lib/errors/codes/cluster.ts";
import { uncommitted } from "#lib/errors/codes/store.ts";
import { checkParameters } from "#services/compiler/parameters.ts";
import type { StreamedAnswer } from "#services/frontend/call.ts";
import { withDefaults } from "#services/frontend/jobs.ts";
import { Session, throwFirstSyntaxError } from "../commands/session.ts";
import type { EmbeddedEngine } from "../embedded/engine.ts";
import type { JobReport } from "../engine.ts";

interface Run {
  readonly stopper: AbortController;
  /** The job of the statement that it has got to. */
  job: string;
  ended?: Promise<unknown>;
}

const remembered = 1000;

export class Runs {
  private readonly runs = new Map<string, Run>();

  constructor(private readonly engine: EmbeddedEngine) {}

  /** A script's id is that of its last statement's job. Before that runs, it stands for the one that does, or that failed. */
  jobOf(id: string): string {
    return this.runs.get(id)?.job ?? id;
  }

  async cancel(id: string): Promise<void> {
    const run = this.runs.get(id) ?? [...this.runs.values()].find(({ job }) => job === id);
    run?.stopper.abort();
    await run?.ended;
  }

  async cancelAll(): Promise<void> {
    await Promise.all([...this.runs.keys()].map((id) => this.cancel(id)));
  }

  async query({ id = randomUUID(), ...input }: Input<"query">, departure: AbortSignal): Promise<StreamedAnswer> {
    if (this.runs.has(id)) throw alreadyExists(`a job with the id ${id}`);
    const [run, { name, language }, submitted]: [Run, ReturnType<typeof withDefaults>, number] = [
      { stopper: new AbortController(), job: id },
      withDefaults(input),
      Date.now(),
    ];
    this.runs.set(id, run);
    for (const old of [...this.runs.keys()].slice(0, -remembered)) this.runs.delete(old);
    const running = this.run(id, input, run, AbortSignal.any([departure, run.stopper.signal]));
    run.ended = running.then(
      () => undefined,
      () => undefined,
    );
    const reports = await running;
    const [last, outputs] = [reports.at(-1), reports.flatMap((report) => report.outputs)];
    const job: JobInfo = {
      id,
      vc: "default",
      name,
      language,
      state: "Succeeded",
      submitted,
      ended: Date.now(),
      epoch: 1,
      statements: reports.length,
      outputs,
      stages: [...(last?.stages ?? [])],
    };
    const results = last?.results ?? [];
    const head: RowsHead = {
      job,
      results: results.map(({ fields, rowCount, bytes }) => ({ fields: [...fields], rowCount, bytes })),
    };
    const headLine = Buffer.from(`${JSON.stringify(head)}\n`);
    async function* all(): AsyncIterable<Uint8Array> {
      try {
        yield headLine;
        for (const result of results) yield* result.lines();
      } finally {
        last?.release();
      }
    }
    return { length: results.reduce((sum, { bytes }) => sum + bytes, headLine.length), bytes: all() };
  }

  private async run(id: string, input: Input<"query">, run: Run, signal: AbortSignal): Promise<JobReport[]> {
    const { name, language, script: text, files, parameters = {}, partitions } = withDefaults(input);
    const session = new Session(
      this.engine,
      { param: new Map(Object.entries(parameters)), ...(partitions && { partitions }) },
      signal,
      true,
    );
    const statements = await this.engine.parse({ name, text, files }, language);
    throwFirstSyntaxError(statements);
    checkParameters(Object.keys(parameters), statements);
    const reports: JobReport[] = [];
    try {
      for (const statement of statements) {
        reports.at(-1)?.release();
        run.job = statement === statements.at(-1) ? id : randomUUID();
        reports.push(await session.run(statement, run.job));
      }
      if (!session.isUncommitted) return reports;
      reports.at(-1)?.release();
      throw uncommitted();
    } finally {
      await session.live.end();
    }
  }
}
