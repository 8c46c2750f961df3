import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { CatalogSnapshot } from "#lib/catalog/table.ts";
import { cancelled } from "#lib/errors/codes/evaluation.ts";
import { badUsage } from "#lib/errors/codes/job.ts";
import { inputChanged } from "#lib/errors/codes/store.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { Workspace } from "#lib/formats/file-io.ts";
import { KernelPool } from "#lib/kernel/pool.ts";
import type { Committer, OutputParts } from "#lib/plan/commit.ts";
import type { JobPlan } from "#lib/plan/job-plan.ts";
import type { JobProgress, JobState, StageReport } from "#lib/plan/report.ts";
import { FolderVolume } from "#lib/volume/folder-volume.ts";
import { storeFolderName } from "#lib/volume/path.ts";
import type { JobSource, Layout } from "#services/compiler/compile.ts";
import { runJob } from "#services/job-manager/run-job.ts";
import { checkDestinations } from "#services/metadata/folder/destination.ts";
import { FolderStore } from "#services/metadata/folder/folder-store.ts";
import { firstPaths } from "#services/metadata/folder/outputs.ts";
import { InProcessLauncher } from "#services/vertex/in-process-launcher.ts";
import { defaultMemoryBytes, defaultThreads, minimumMemoryBytes, shareOf } from "./budget.ts";
import { type ResultSet, resultSet } from "./result.ts";
import { Scratch } from "./scratch.ts";

export interface EngineOptions {
  readonly root: string;
  /** For one job, shared among the vertices that run at once. */
  readonly memoryBytes?: number | undefined;
  readonly threads?: number | undefined;
  /** How many vertices may run at once. */
  readonly workers?: number | undefined;
}

export interface CompileOptions {
  readonly parameters?: ReadonlyMap<string, string> | undefined;
  readonly layout?: Partial<Layout> | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface RunOptions extends CompileOptions {
  /** A UUID for the job, where the caller needs to know it even if the job fails. */
  readonly id?: string | undefined;
  readonly onProgress?: ((progress: JobProgress) => void) | undefined;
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

const maxCompilations = 5;

/** The compiler, job manager, vertices and store in one process, on a plain folder. */
export class EmbeddedEngine {
  /** By the number of attempts that share the budget. */
  private readonly pools = new Map<number, KernelPool>();
  private readonly workers: number;
  private readonly memoryBytes: number;

  private constructor(
    private readonly options: EngineOptions,
    private readonly store: FolderStore,
    private readonly scratch: Scratch,
  ) {
    this.workers = options.workers ?? 1;
    this.memoryBytes = options.memoryBytes ?? defaultMemoryBytes();
  }

  /** Returns while the first kernel is still opening, so the caller can meanwhile load and parse. */
  static async open(options: EngineOptions): Promise<EmbeddedEngine> {
    const volume = new FolderVolume(options.root);
    if (!existsSync(volume.root) || !statSync(volume.root).isDirectory()) {
      throw badUsage(`the root ${volume.root} is not a folder`);
    }
    const engine = new EmbeddedEngine(options, new FolderStore(volume), new Scratch());
    try {
      engine.workspace(1).kernels.warm();
      Scratch.sweep();
      await engine.store.recover();
      return engine;
    } catch (error) {
      engine.close();
      throw toOrreryError(error);
    }
  }

  async catalog(): Promise<CatalogSnapshot> {
    return (await this.store.latest()).state.tables;
  }

  /** Runs and writes nothing. `catalog` stands in for the folder's own. */
  async compile(source: JobSource, options: CompileOptions & { catalog?: CatalogSnapshot } = {}): Promise<JobPlan> {
    for (let compilations = 1; ; compilations++) {
      if (options.signal?.aborted) throw cancelled();
      const view = await this.store.latest();
      const plan = await source.compile({
        catalog: options.catalog ?? view.state.tables,
        workspace: this.workspace(1),
        parameters: options.parameters ?? new Map(),
        layout: { ...options.layout, workers: options.layout?.workers ?? this.workers },
        now: new Date(),
        signal: options.signal,
      });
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
  async run(source: JobSource, options: RunOptions = {}): Promise<JobReport> {
    const started = performance.now();
    const id = options.id ?? randomUUID();
    const folder = join(this.scratch.path, id);
    const release = (): void => rmSync(folder, { recursive: true, force: true });
    try {
      const done = await this.execute(id, await this.compile(source, options), folder, options);
      if (done.results.length === 0) release();
      return { id, state: "Succeeded", ms: performance.now() - started, ...done, release };
    } catch (error) {
      release();
      throw toOrreryError(error);
    }
  }

  close(): void {
    for (const pool of this.pools.values()) pool.close();
    this.scratch.remove();
  }

  private async execute(
    id: string,
    plan: JobPlan,
    scratch: string,
    { layout, signal, onProgress }: RunOptions,
  ): Promise<Pick<JobReport, "outputs" | "stages" | "results">> {
    const isResult = (output: number): boolean => plan.outputs[output]?.target.kind === "result";
    const tokens = this.tokensFor(plan, layout?.workers ?? this.workers);
    // Refusing now saves running a job that could never commit.
    this.checkOutputs(plan);
    const job = this.store.begin(id, plan);
    try {
      const partFolder = (output: number): string => (isResult(output) ? scratch : job.partFolder);
      const launcher = new InProcessLauncher(plan, this.workspace(tokens), { scratch, partFolder });
      let parts: OutputParts = [];
      const committer: Committer = {
        commit(winning, commitSignal) {
          parts = winning;
          return job.commit(winning, commitSignal);
        },
      };
      const { failure, stages } = await runJob(plan, { launcher, committer, tokens, signal, onProgress });
      if (failure) throw Object.assign(new JobError(failure), { stages });
      const results = plan.outputs.flatMap(({ fields }, at) =>
        isResult(at) ? resultSet(fields, parts[at] ?? []) : [],
      );
      return { outputs: job.written, stages, results };
    } finally {
      await job.close();
    }
  }

  /** No more than the job's widest stage can use, so that a narrow job keeps the whole budget. */
  private tokensFor(plan: JobPlan, workers: number): number {
    const widest = plan.stages.reduce((most, stage) => Math.max(most, stage.vertices), 1);
    return Math.max(1, Math.min(workers, widest, Math.floor(this.memoryBytes / minimumMemoryBytes)));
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
    return { volume, kernels, scratch: this.scratch.path };
  }
}
