import { badUsage } from "#lib/errors/codes/job.ts";
import { didYouMean } from "#lib/errors/suggest.ts";
import type { JobSource } from "#services/compiler/compile.ts";
import { type CompileOptions, EmbeddedEngine, type JobReport } from "../embedded/engine.ts";
import { ProgressBar } from "../output/progress.ts";
import type { Script } from "./script.ts";

/** The options that every command that compiles has. */
export interface JobFlags {
  readonly root?: string;
  readonly param?: ReadonlyMap<string, string>;
  readonly memory?: number;
  readonly threads?: number;
  readonly workers?: number;
  readonly partitions?: number;
}

/** A parsed script and an engine to run it on. */
export class Session {
  readonly options: CompileOptions;

  constructor(
    readonly engine: EmbeddedEngine,
    readonly jobs: readonly JobSource[],
    flags: JobFlags,
    readonly signal: AbortSignal,
  ) {
    this.options = { parameters: flags.param, layout: { partitions: flags.partitions }, signal };
  }

  throwFirstSyntaxError(): void {
    for (const { syntaxError } of this.jobs) if (syntaxError) throw syntaxError;
  }

  async run(job: JobSource, id?: string): Promise<JobReport> {
    const bar = process.stderr.isTTY && process.env.TERM !== "dumb" ? new ProgressBar() : undefined;
    try {
      return await this.engine.run(job, { ...this.options, id, onProgress: bar && ((now) => bar.update(now)) });
    } finally {
      bar?.stop();
    }
  }
}

function checkParameters(given: Iterable<string>, jobs: readonly JobSource[]): void {
  // What a statement that does not parse would take is unknown.
  if (jobs.some((job) => job.syntaxError)) return;
  const known = new Set(jobs.flatMap((job) => job.parameters));
  for (const name of given) {
    if (known.has(name)) continue;
    const choice = known.size > 0 ? `it has ${[...known].join(", ")}` : undefined;
    throw badUsage(`the script has no parameter "${name}"`).hinting(didYouMean(name, known) ?? choice);
  }
}

const stopSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const blockedOutputMs = 500;

/** Runs `work`, which returns the exit status. The first stop signal cancels it, and a second ends the process. */
export async function withSession(
  { source, dialect }: Script,
  flags: JobFlags,
  work: (session: Session) => Promise<number>,
): Promise<number> {
  const { root = ".", memory, threads, workers } = flags;
  const engine = await EmbeddedEngine.open({ root, memoryBytes: memory, threads, workers });
  const stopper = new AbortController();
  const stop = (name: (typeof stopSignals)[number]): void => {
    for (const other of stopSignals) process.off(other, stop);
    stopper.abort();
    setInterval(() => {
      // A reader that takes no more output would hold the process for ever.
      if (process.stdout.writableLength === 0) return;
      engine.close();
      process.kill(process.pid, name);
    }, blockedOutputMs).unref();
  };
  for (const name of stopSignals) process.on(name, stop);

  try {
    // Loaded only now, while the kernel opens on another thread.
    const { parseJobs } = await import("#services/compiler/compile.ts");
    const jobs = parseJobs(source, dialect);
    checkParameters(flags.param?.keys() ?? [], jobs);
    return await work(new Session(engine, jobs, flags, stopper.signal));
  } finally {
    engine.close();
  }
}
