import { present } from "#lib/errors/assert.ts";
import { uncommitted } from "#lib/errors/codes/store.ts";
import { statementTimeout, timedOut } from "#lib/session/definitions.ts";
import { LiveSession } from "#lib/session/live-session.ts";
import type { Settings } from "#lib/session/settings.ts";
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

/** An engine, and what its statements have set. */
export class Session {
  readonly parameters: Map<string, string>;
  readonly live = new LiveSession({}, (text, settings) => this.tidy(text, settings));
  /** The open transaction has run more than queries. */
  private hasChanged = false;

  constructor(
    readonly engine: Engine,
    private readonly flags: JobFlags,
    public signal: AbortSignal,
    /** It writes nothing to the terminal. */
    private readonly isQuiet = false,
  ) {
    this.parameters = new Map(flags.param);
  }

  get settings(): Settings {
    return this.live.settings;
  }

  get isUncommitted(): boolean {
    return this.hasChanged && this.live.status === "open";
  }

  get options(): CompileOptions {
    const { parameters, settings, signal } = this;
    return { parameters, settings, layout: { partitions: this.flags.partitions }, signal };
  }

  async run(job: Statement, id?: string): Promise<JobReport> {
    const [bar, timeout] = [this.isQuiet ? undefined : progressBar("compiling"), statementTimeout(this.settings)];
    const signal = timeout ? AbortSignal.any([this.signal, timeout]) : this.signal;
    try {
      const onProgress = bar?.update.bind(bar);
      const options = {
        ...this.options,
        signal,
        id,
        onProgress,
        onWait: waitTeller(bar),
        onNote: this.isQuiet ? undefined : note,
        isInSession: true,
      };
      const report = await this.live.run(job, () => this.engine.run(job, options));
      this.hasChanged = this.live.hasWorked && (this.hasChanged || !/^(?:SELECT|SHOW|EXPLAIN|SET)$/.test(job.command));
      return report;
    } catch (error) {
      throw timedOut(error, timeout);
    } finally {
      bar?.stop();
    }
  }

  private async tidy(text: string, settings: Settings): Promise<void> {
    const [statement] = await this.engine.parse({ name: "<session>", text }, "sql");
    await this.engine.run(present(statement), { settings, signal: AbortSignal.timeout(closingMs) });
  }
}

export function throwFirstSyntaxError(jobs: readonly Statement[]): void {
  for (const { syntaxError } of jobs) if (syntaxError) throw syntaxError;
}

export async function openEngine(flags: JobFlags): Promise<Engine> {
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

/** Runs `work`, which returns the exit status. Unless a signal `stops` the whole session, `work` must handle signals. */
export async function inSession(
  flags: JobFlags,
  stops: boolean,
  work: (session: Session) => Promise<number>,
): Promise<number> {
  const engine = await openEngine(flags);
  const session = new Session(engine, flags, stops ? stopSignal(() => engine.close()) : new AbortController().signal);
  try {
    const status = await work(session);
    if (stops && session.isUncommitted) throw uncommitted();
    return status;
  } finally {
    await session.live.end();
    engine.close();
  }
}

export function withScript(
  script: Script,
  flags: JobFlags,
  work: (session: Session, jobs: readonly Statement[]) => Promise<number>,
): Promise<number> {
  return inSession(flags, true, async (session) => {
    const jobs = await session.engine.parse(await withItsFiles(script), script.dialect);
    checkParameters(session.parameters.keys(), jobs);
    return work(session, jobs);
  });
}
