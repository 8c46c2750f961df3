import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { takingSnapshot } from "#lib/catalog/change.ts";
import type { CatalogSnapshot } from "#lib/catalog/editor.ts";
import { compactingSql, isCompactionDue } from "#lib/catalog/keyed/compaction.ts";
import { previewCatalog } from "#lib/catalog/state.ts";
import type { Script } from "#lib/cluster/job.ts";
import { Connectors } from "#lib/connectors/connectors.ts";
import { beginReading } from "#lib/connectors/reading.ts";
import { withRemotes } from "#lib/connectors/volume.ts";
import { present } from "#lib/errors/assert.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import type { Source } from "#lib/errors/source.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import type { DecodedCopies } from "#lib/formats/parquet/decoded/copies.ts";
import type { FolderHistory } from "#lib/history/folder-history.ts";
import { Tracer } from "#lib/history/tracer.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import type { Assistance, AssistRequest } from "#lib/language/assistance.ts";
import { type Committer, changesStore, type OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import { analysisLines, planField } from "#lib/plan/plan-lines.ts";
import { retryingConflicts } from "#lib/plan/retry.ts";
import type { Dialect } from "#lib/types/forms.ts";
import { FileCache } from "#lib/volume/cache.ts";
import { storeFolderName } from "#lib/volume/path.ts";
import type { JobSource } from "#services/compiler/compile.ts";
import { PlanCache } from "#services/compiler/plan-cache.ts";
import { JobMachine } from "#services/job-manager/machine.ts";
import { failureLimits, JobRun, traceOf } from "#services/job-manager/run-job.ts";
import { checkDestinations } from "#services/metadata/folder/destination.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { firstPaths } from "#services/metadata/folder/outputs.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";
import {
  type CompileOptions,
  type Engine,
  type Explained,
  JobError,
  type JobReport,
  type RunOptions,
} from "../engine.ts";
import { scriptOf } from "../statement-script.ts";
import { defaultMemoryBytes, defaultThreads, minimumMemoryBytes, shareOf } from "./budget.ts";
import { folderConnectors } from "./connections.ts";
import { decodeLoaded, folderCopies, sweepCopies } from "./decoding.ts";
import { Recording } from "./recording.ts";
import { listedResult, resultSet } from "./result.ts";
import { recoverFolder, volumeAt } from "./root.ts";
import { Scratch } from "./scratch.ts";

export interface EngineOptions {
  readonly root: string;
  /** For one job, shared among the vertices that run at once. */
  readonly memoryBytes?: number | undefined;
  readonly threads?: number | undefined;
  /** How many vertices may run at once. */
  readonly workers?: number | undefined;
  /** Which jobs the history gets. Unset: those in a folder that has `.orrery` by the time they end. */
  readonly records?: "all" | "none" | undefined;
}

const maxCompilations = 5;

/** The compiler, job manager, vertices and store in one process, on a plain folder. */
export class EmbeddedEngine implements Engine<JobSource> {
  /** By the number of attempts that share the budget. */
  private readonly pools = new Map<number, KernelPool>();
  private readonly memoryBytes: number;
  private readonly decoded: DecodedCopies | undefined;
  private readonly origins = new WeakMap<JobSource, { source: Source; dialect: Dialect }>();
  private readonly plans = new PlanCache();
  private readonly running = new Set<Recording>();
  private compiler: typeof import("#services/compiler/compile.ts") | undefined;
  private remoteCache: FileCache | undefined;
  private folderHistory: FolderHistory | undefined;

  private constructor(
    private readonly options: EngineOptions,
    private readonly store: FolderStore,
    private readonly scratch: Scratch,
  ) {
    this.memoryBytes = options.memoryBytes ?? defaultMemoryBytes();
    this.decoded = folderCopies(store, () => this.workspace(1).kernels);
  }

  /** Returns while the first kernel is still opening, so the caller can meanwhile load and parse. */
  static async open(options: EngineOptions): Promise<EmbeddedEngine> {
    const volume = volumeAt(options.root);
    const engine = new EmbeddedEngine(options, new FolderStore(volume), new Scratch());
    try {
      engine.workspace(1).kernels.warm();
      Scratch.sweep();
      await recoverFolder(engine.store);
      return engine;
    } catch (error) {
      engine.close();
      throw toOrreryError(error);
    }
  }

  async catalog(): Promise<CatalogSnapshot> {
    return (await this.store.latest()).state;
  }

  async parse(source: Source, dialect: Dialect): Promise<JobSource[]> {
    // Loaded only now, while the kernel opens on another thread.
    this.compiler ??= await import("#services/compiler/compile.ts");
    const jobs = this.compiler.parseJobs(source, dialect);
    for (const job of jobs) this.origins.set(job, { source, dialect });
    return jobs;
  }

  /** The folder's history, together with the jobs that this engine is running. */
  async history(): Promise<FolderHistory> {
    const { FolderHistory } = await import("#lib/history/folder-history.ts");
    this.folderHistory ??= new FolderHistory(this.store.volume.root, () =>
      [...this.running].map(({ record }) => record),
    );
    return this.folderHistory;
  }

  async *explain(statements: readonly JobSource[], options: CompileOptions): AsyncIterable<Explained> {
    let catalog = await this.catalog();
    for (const statement of statements) {
      const plan = await this.compile(statement, { ...options, catalog });
      catalog = previewCatalog(catalog, plan.catalogChanges);
      yield { command: statement.command, plan };
    }
  }

  async check(statements: readonly JobSource[], options: CompileOptions): Promise<void> {
    for await (const { plan } of this.explain(statements, options)) this.checkOutputs(plan);
  }

  async assist(request: AssistRequest, { signal }: Pick<CompileOptions, "signal"> = {}): Promise<Assistance> {
    const { assist } = await import("#services/compiler/language/assist.ts");
    const [catalog, parameters] = [await this.catalog(), new Map(Object.entries(request.parameters ?? {}))];
    const { settings, files } = request;
    return assist(request, {
      catalog,
      settings,
      files,
      explain: (jobs) => this.explain(jobs, { parameters, settings, signal }),
    });
  }

  /** Runs and writes nothing. `catalog` stands in for the folder's own. */
  async compile(
    source: JobSource,
    options: CompileOptions & { catalog?: CatalogSnapshot; id?: string; now?: Date } = {},
  ): Promise<JobPlan> {
    for (let compilations = 1; ; compilations++) {
      if (options.signal?.aborted) throw cancelled();
      const view = await this.store.latest();
      const connectors = folderConnectors(this.store.volume.root);
      const workspace = this.reaching(connectors, 1, this.scratch.path, options.signal);
      const environment = {
        ...{ catalog: options.catalog ?? view.state, workspace, connectors },
        parameters: options.parameters ?? new Map(),
        layout: { ...options.layout, ...this.widthOf(options) },
        now: options.now ?? new Date(),
        settings: options.settings,
        isInSession: options.isInSession,
        follow: options.follow,
        plans: this.plans,
        job: { id: options.id, submitter: `${process.env.USER ?? process.getuid?.()}@${hostname()}` },
        signal: options.signal,
      };
      const plan = await source.compile(environment).finally(workspace.close);
      const touched = await this.store.inputTouchedSince(view, plan);
      if (touched === undefined) return plan;
      if (compilations === maxCompilations) throw inputChanged(this.store.volume.describe(touched));
    }
  }

  /** Throws if the plan's files could not be written as the folder now stands. */
  checkOutputs(plan: JobPlan): void {
    checkDestinations(this.store.volume, firstPaths(plan.outputs));
  }

  /** Compiles, runs and commits one job. Whatever goes wrong is thrown as an OrreryError. */
  run(source: JobSource, options: RunOptions = {}): Promise<JobReport> {
    const job = async (): Promise<JobReport> => {
      const report = await this.runJob(source, options);
      if (!/^(?:SELECT|SHOW|EXPLAIN|SET|VACUUM)$/.test(source.command)) await this.compactWhatIsDue(options.signal);
      return report;
    };
    return this.decoded?.chores.yieldingTo(job) ?? job();
  }

  /** A folder has no background, so the command that has lengthened a log does this. If it fails, the next one will. */
  private async compactWhatIsDue(signal: AbortSignal | undefined): Promise<void> {
    try {
      for (const table of [...(await this.catalog()).tables.values()].filter(isCompactionDue))
        for (const job of await this.parse({ name: `compaction of ${table.name}`, text: compactingSql(table) }, "sql"))
          await this.runJob(job, { signal });
    } catch (error) {
      if (!(error instanceof OrreryError)) throw error;
    }
  }

  private async runJob(source: JobSource, options: RunOptions): Promise<JobReport> {
    const started = performance.now();
    const id = options.id ?? randomUUID();
    const folder = join(this.scratch.path, id);
    const release = (): void => rmSync(folder, { recursive: true, force: true });
    const origin = this.origins.get(source);
    // Only an error needs the statement's place in its file, which takes a pass over all before it.
    let hasFailed = false;
    const script = (): Script => scriptOf([{ ...source, ...present(origin) }], source.span.start, options, hasFailed);
    const recording = new Recording(id, script);
    if (origin) this.running.add(recording);
    try {
      const done = await retryingConflicts(async (compiled) => {
        release();
        recording.now = new Date();
        const compile = (): Promise<JobPlan> => this.compile(source, { ...options, id, now: recording.now });
        const first = await compile();
        const plan = (await this.tookSnapshot(id, first)) ? await compile() : first;
        return this.execute(recording, compiled(plan), folder, options);
      }, options.signal);
      if (done.results.length === 0) release();
      recording.succeed(done.outputs);
      return { id, state: "Succeeded", ms: performance.now() - started, ...done, release };
    } catch (thrown) {
      release();
      const error = toOrreryError(thrown);
      hasFailed = true;
      recording.fail(error);
      throw error;
    } finally {
      const { records } = this.options;
      if (this.running.delete(recording) && records !== "none")
        recording.save(this.store.volume.root, records === "all");
    }
  }

  close(): void {
    this.decoded?.chores.close();
    for (const pool of this.pools.values()) pool.close();
    this.scratch.remove();
  }

  private async tookSnapshot(id: string, { version, awaitsSnapshot }: JobPlan): Promise<boolean> {
    if (!awaitsSnapshot) return false;
    const catalogChanges = [takingSnapshot(awaitsSnapshot)];
    const job = this.store.begin(id, { version, stages: [], outputs: [], catalogChanges });
    await job.commit([], undefined).finally(() => job.close());
    return true;
  }

  private async execute(
    recording: Recording,
    plan: JobPlan,
    scratch: string,
    { layout, signal, onProgress, onNote }: RunOptions,
  ): Promise<Pick<JobReport, "outputs" | "stages" | "results">> {
    const isResult = (output: number): boolean => plan.outputs[output]?.target.kind === "result";
    const { workers, cores } = this.widthOf({ layout });
    const tokens = this.tokensFor(plan, plan.code ? cores : workers);
    // Refusing now saves running a job that could never commit.
    this.checkOutputs(plan);
    const tell = (message: string): void => {
      recording.note(message, true);
      onNote?.(message);
    };
    for (const warning of plan.warnings ?? []) tell(warning);
    const [job, started] = [this.store.begin(recording.id, plan), performance.now()];
    const connectors = folderConnectors(this.store.volume.root);
    const cleanUps: (() => void)[] = [];
    try {
      const reading = await beginReading(plan, connectors, signal);
      const workspace = this.reaching(new Connectors(async () => reading.connections), tokens, scratch, signal);
      cleanUps.push(reading.release, workspace.close);
      // Rows for PostgreSQL may be needed again after the commit.
      const partFolder = (output: number): string =>
        isResult(output) || plan.outputs[output]?.target.kind === "postgres" ? scratch : job.partFolder;
      const launcher = new InProcessLauncher(plan, workspace, { scratch, partFolder });
      let [parts, remoteOutputs]: [OutputParts, string[]] = [[], []];
      const committer: Committer = {
        async commit(winning, commitSignal) {
          parts = winning;
          reading.release();
          if (!plan.connections) return job.commit(winning, commitSignal);
          remoteOutputs = await (await import("./publishing.ts")).commitWithRemotes(
            job,
            plan,
            winning,
            connectors,
            commitSignal,
          );
        },
      };
      const [machine, tracer] = [new JobMachine(plan, { tokens, ...failureLimits }), new Tracer("local")];
      const traced = { index: 0, now: recording.now.getTime(), plan, started: Date.now() };
      recording.trace = () => traceOf(traced, machine, tracer);
      recording.progress = () => ({
        share: machine.finishedCount / (machine.vertexCount || 1),
        finishedVertices: machine.finishedCount,
        vertices: machine.vertexCount,
      });
      const { failure, stages } = await new JobRun(machine, {
        launcher,
        committer,
        tracer,
        signal,
        onProgress,
        onNote: (message) => recording.note(message),
        onScriptNote: tell,
      }).outcome.finally(() => launcher.close());
      if (failure) throw Object.assign(new JobError(failure), { stages });
      if (this.decoded && changesStore(plan)) {
        await sweepCopies(this.decoded, this.store);
        await decodeLoaded(plan, job.tableWrites, { store: this.store, workspace: this.workspace(1), signal });
      }
      const results = plan.outputs.flatMap(({ fields }, at) =>
        isResult(at) ? resultSet(fields, parts[at] ?? []) : [],
      );
      const analysis = plan.analyzed && analysisLines(plan, stages, performance.now() - started);
      return {
        outputs: [...job.written, ...remoteOutputs],
        stages,
        results: analysis ? [listedResult(planField, analysis)] : results,
      };
    } finally {
      for (const cleanUp of cleanUps) cleanUp();
      await job.close();
    }
  }

  private widthOf({ layout }: CompileOptions): { workers: number; cores: number } {
    const chosen = layout?.workers ?? this.options.workers;
    return { workers: chosen ?? 1, cores: chosen ?? this.options.threads ?? defaultThreads() };
  }

  /** No more than the job's widest stage can use, so that a narrow job keeps the whole budget. */
  private tokensFor(plan: JobPlan, workers: number): number {
    const widest = plan.stages.reduce((most, stage) => Math.max(most, stage.vertices), 1);
    return Math.max(1, Math.min(workers, widest, Math.floor(this.memoryBytes / minimumMemoryBytes)));
  }

  private reaching(
    connectors: Connectors,
    attempts: number,
    folder: string,
    signal: AbortSignal | undefined,
  ): Workspace & { close(): void } {
    const cache = (): FileCache => {
      this.remoteCache ??= new FileCache(join(this.scratch.path, "remote"), this.scratch.freeBytes / 2);
      return this.remoteCache;
    };
    const volume = withRemotes(this.store.volume, { connectors, cache, folder, signal });
    return { ...this.workspace(attempts), volume, close: volume.close };
  }

  private workspace(attempts: number): Workspace {
    const { volume } = this.store;
    let kernels = this.pools.get(attempts);
    if (!kernels) {
      const threads = this.options.threads ?? defaultThreads();
      const whole = { memoryBytes: this.memoryBytes, threads, spillBytes: 0.9 * this.scratch.freeBytes };
      // Granting the root, not its files one by one, lets one kernel serve every query. The store may be a link.
      const folders = [volume.root, join(volume.root, storeFolderName)].filter((folder) => existsSync(folder));
      const realFolders = folders.map((folder) => realpathSync.native(folder));
      kernels = new KernelPool(shareOf(whole, attempts), this.scratch.path, realFolders);
      this.pools.set(attempts, kernels);
    }
    return { volume, kernels, scratch: this.scratch.path, decoded: this.decoded };
  }
}
