import { randomUUID } from "node:crypto";
import { present } from "#lib/errors/assert.ts";
import { closingStatement } from "#lib/session/settings.ts";
import { checkParameters } from "#services/compiler/parameters.ts";
import type { CompileOptions, Engine, JobReport, Statement } from "../engine.ts";
import { progressBar } from "../output/progress.ts";
import { note } from "../output/streams.ts";
import { waitTeller } from "../output/waiting.ts";
import { type PlaceFlags, placeOf } from "../place.ts";
import { stopSignal } from "../signals.ts";
import type { Script } from "./script.ts";
import { withItsFiles } from "./script.ts";

/** The options that every command that compiles has. */
export interface JobFlags extends PlaceFlags {
  readonly param?: ReadonlyMap<string, string>;
  readonly memory?: number;
  readonly threads?: number;
  readonly workers?: number;
  readonly partitions?: number;
}

const closingMs = 5000;

/** A parsed script and an engine to run it on. */
export class Session {
  readonly options: CompileOptions;
  private hasTemporary = false;

  constructor(
    readonly engine: Engine,
    readonly jobs: readonly Statement[],
    flags: JobFlags,
    readonly signal: AbortSignal,
  ) {
    const settings = { session_id: randomUUID() };
    this.options = { parameters: flags.param, settings, layout: { partitions: flags.partitions }, signal };
  }

  /** What stays behind if this fails is swept a week later. */
  async end(): Promise<void> {
    if (!this.hasTemporary) return;
    const [closing] = await this.engine.parse({ name: "<session>", text: closingStatement }, "sql");
    const options = { settings: this.options.settings, signal: AbortSignal.timeout(closingMs) };
    await this.engine.run(present(closing), options).catch(() => undefined);
  }

  throwFirstSyntaxError(): void {
    for (const { syntaxError } of this.jobs) if (syntaxError) throw syntaxError;
  }

  async run(job: Statement, id?: string): Promise<JobReport> {
    this.hasTemporary ||= job.makesTemporary;
    const bar = progressBar("compiling");
    try {
      const onProgress = bar?.update.bind(bar);
      return await this.engine.run(job, { ...this.options, id, onProgress, onWait: waitTeller(bar), onNote: note });
    } finally {
      bar?.stop();
    }
  }
}

async function openEngine(flags: JobFlags): Promise<Engine> {
  const { memory, threads, workers } = flags;
  const place = placeOf(flags);
  if (place.kind === "folder") {
    const { EmbeddedEngine } = await import("../embedded/engine.ts");
    return EmbeddedEngine.open({ root: place.root, memoryBytes: memory, threads, workers });
  }
  if (memory ?? threads ?? workers) note("--memory, --threads and --workers are ignored: a cluster has its own");
  const { RemoteEngine } = await import("../remote/engine.ts");
  return new RemoteEngine(place);
}

/** Runs `work`, which returns the exit status. */
export async function withSession(
  { source, dialect }: Script,
  flags: JobFlags,
  work: (session: Session) => Promise<number>,
): Promise<number> {
  const engine = await openEngine(flags);
  const signal = stopSignal(() => engine.close());
  try {
    const jobs = await engine.parse(await withItsFiles({ source, dialect }), dialect);
    checkParameters(flags.param?.keys() ?? [], jobs);
    const session = new Session(engine, jobs, flags, signal);
    return await work(session).finally(() => session.end());
  } finally {
    engine.close();
  }
}
